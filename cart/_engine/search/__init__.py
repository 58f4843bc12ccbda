"""The searches for the best split of some columns."""
