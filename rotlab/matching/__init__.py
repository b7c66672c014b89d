"""Templates, the rotation basis of Uenohara and Kanade, and the searches built on it."""
