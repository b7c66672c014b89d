"""Where things lie: poses, oriented boxes, map coordinates and the square view of an image."""
