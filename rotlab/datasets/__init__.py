"""Training sets for a network, cut from an image and its reviewed hits."""
