"""Answers to questions about a fitted tree."""
