"""The training data, encoded for the searches."""
