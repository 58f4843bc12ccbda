"""Scripts that time cart against other libraries."""
