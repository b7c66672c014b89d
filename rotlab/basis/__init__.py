"""The optimal basis of a template's rotations (Uenohara and Kanade), and its maps."""
