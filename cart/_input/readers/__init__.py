"""Readers for each kind of container: arrays, lists, data frames and sparse matrices."""
