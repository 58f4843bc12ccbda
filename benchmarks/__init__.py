"""Benchmarks: `suite` tracks cart with asv, and `peers` compares it with other libraries."""
