"""What text and other objects stand for: categories, times, or numbers that were never parsed."""
