"""The fitted tree: its arrays, prediction, pruning and saved state."""
