"""Saving and loading models as JSON."""
