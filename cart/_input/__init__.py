"""What users pass as X, y and weights, checked and put in the form that the kernels read."""
