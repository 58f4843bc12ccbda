"""The impurity criteria, one to a file."""
