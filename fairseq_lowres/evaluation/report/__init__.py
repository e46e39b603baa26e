"""One HTML file that compares systems."""
