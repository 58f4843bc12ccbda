"""Grows trees from a table, its targets and checked parameters."""
