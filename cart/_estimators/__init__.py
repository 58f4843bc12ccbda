"""The estimators, and the parts of scikit-learn's protocol that they follow."""
