"""Predict the progress of diabetes, and report MSE and R² on held-out rows."""

import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split

import cart

X, y = load_diabetes(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=1)
model = cart.DecisionTreeRegressor(max_depth=3, min_samples_leaf=20).fit(X_train, y_train)
print(f"MSE {np.mean((model.predict(X_test) - y_test) ** 2):.0f}")
print(f"R² {model.score(X_test, y_test):.3f}")
