"""What the basis and manifold explorers share, and the scripts that draw them."""
