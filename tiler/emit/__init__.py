"""Files for users to keep, one module per format."""
