"""Recognise handwritten digits, and report the accuracy on held-out rows."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import cart

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
model = cart.DecisionTreeClassifier(criterion="entropy").fit(X_train, y_train)
print(f"{model.get_n_leaves()} leaves, accuracy {model.score(X_test, y_test):.3f}")
