"""The tree as a SQL expression."""
