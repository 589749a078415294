"""One module per format, oldest first."""
