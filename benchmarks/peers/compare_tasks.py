"""Time tasks other than a single fit: python benchmarks/peers/compare_tasks.py"""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from sklearn import ensemble, tree

import cart

# Last on the path, so that the source folder does not hide the installed cart.
sys.path.append(str(Path(__file__).resolve().parents[2]))

from benchmarks.datasets import load_flights, make_table
from benchmarks.measure import fastest

RPART = """
library(rpart)
arguments <- commandArgs(TRUE)
flights <- read.csv(arguments[1], stringsAsFactors = TRUE, na.strings = "")
control <- rpart.control(
  cp = 0, minsplit = 2, minbucket = 1, maxdepth = 10, xval = 10, maxcompete = 0,
  maxsurrogate = as.integer(arguments[2])
)
cat(system.time(rpart(target ~ ., flights, method = "class", control = control))[["elapsed"]])
"""


def seconds(call, *arguments):
    return fastest(partial(call, *arguments), 1)[1]


def report(task, own, other, other_name):
    print(f"{task}: {own:.3g} s; {other_name} {other:.3g} s; ratio {other / own:.3g}", flush=True)


def compare_rpart():
    X, y = load_flights()
    with tempfile.TemporaryDirectory() as folder:
        X.assign(target=y).to_csv(Path(folder) / "flights.csv", index=False)
        (Path(folder) / "fit.R").write_text(RPART)
        for missing, n_surrogates in (("learn", "0"), ("surrogate", "5")):
            command = ["Rscript", "fit.R", "flights.csv", n_surrogates]
            peer = float(subprocess.check_output(command, cwd=folder))
            model = cart.DecisionTreeClassifierCV(max_depth=10, cv=10, missing=missing)
            report(f"Ten folds on flights, {missing=}", seconds(model.fit, X, y), peer, "rpart")


def compare_with_one_fit():
    for name, classes in (("DecisionTreeClassifier", 2), ("DecisionTreeRegressor", 0)):
        X, y = make_table(200_000, 20, classes)
        for depth in (10, None):
            plain = seconds(getattr(cart, name)(max_depth=depth).fit, X, y)
            folds = seconds(getattr(cart, name + "CV")(max_depth=depth, cv=10).fit, X, y)
            report(f"One {name} fit, {depth=}", plain, folds, "ten folds")
    model = cart.DecisionTreeRegressor()
    growing = seconds(model.fit, *make_table(1_000_000, 20, 0))
    report("The path of a million leaves", seconds(model.pruning_path), growing, "growing them")


def compare_bagging():
    X, y = make_table(10_000, 20, 2)
    own, peer = (
        seconds(ensemble.BaggingClassifier(module.DecisionTreeClassifier(), 100).fit, X, y)
        for module in (cart, tree)
    )
    report("100 bagged trees on 10,000 x 20", own, peer, "scikit-learn")


def compare_reading():
    X, y = make_table(1_000_000, 20, 2)
    model, reading = cart.DecisionTreeClassifier(max_depth=10, n_jobs=1), seconds(X.max)
    report("Reading 1M x 20 on one thread", reading, seconds(model.fit, X, y), "fitting")
    report("The same", reading, seconds(model.predict, X), "predicting")


def compare_one_row():
    X, y = make_table(10_000, 20, 2)
    own, peer = (
        seconds(module.DecisionTreeClassifier(max_depth=10).fit(X, y).predict, X[:1])
        for module in (cart, tree)
    )
    report("Predicting one row", own, peer, "scikit-learn")


if __name__ == "__main__":
    compare_one_row()
    compare_reading()
    compare_with_one_fit()
    compare_bagging()
    if shutil.which("Rscript"):
        compare_rpart()
