"""Readers for the containers of other libraries: data frames, their columns, sparse matrices."""
