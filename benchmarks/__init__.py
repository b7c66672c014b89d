"""Speed and accuracy against peers, on real scenes."""
