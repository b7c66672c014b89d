"""Reading images and tables, and writing results."""
