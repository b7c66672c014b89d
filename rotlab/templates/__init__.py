"""What a user marks and keeps: regions, templates and the `.rotlab` file."""
