"""Plain templates: zero-mean normalised correlation of pixel values."""
