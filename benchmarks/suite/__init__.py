"""The asv suite: asv run --environment existing"""
