"""The tree as a web page."""
