"""Threads, buffers, errors and optional imports."""
