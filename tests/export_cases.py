"""Models with every kind of column, and rows that probe their splits."""

import math
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import cart

HOSTILE = ["R&D <5%", "cost $ in $", 'a"b', "</script>", "it's \\N `x` &amp;", "_é, ü"]
TIMES = ["day", "stamp", "zoned", "span"]
SIZES = ["XS", "S", "M", "L", "XL", "XXL"]
DAYS = np.array([0, 1], "m8[D]")
FIXTURES = Path(__file__).parent / "fixtures"
ALLOWS_UNSEEN = "ignore::cart.UnseenCategoryWarning"


def make_frame(n_rows=500, seed=0):
    rng = np.random.default_rng(seed)
    start = pd.Timestamp("2024-03-01").as_unit("us")

    def spans(most):
        return pd.to_timedelta(rng.integers(-most, most, n_rows), unit="us").as_unit("us")

    frame = pd.DataFrame(
        {
            HOSTILE[0]: rng.normal(size=n_rows),
            HOSTILE[1]: rng.choice([-np.inf, -1e300, 1e-300, 2.4, 2.5, 7, np.inf], n_rows),
            HOSTILE[2]: rng.choice(HOSTILE, n_rows),
            HOSTILE[3]: pd.array(rng.integers(-5, 40, n_rows), "Int64"),
            HOSTILE[4]: pd.array(rng.random(n_rows) < 0.5, "boolean"),
            "wide": pd.array(2**62 + rng.integers(0, 9, n_rows), "Int64"),
            "size": pd.Categorical(rng.choice(SIZES, n_rows), SIZES, ordered=True),
            "code": pd.Categorical(rng.choice([1, 2.1, 30, -4], n_rows)),
            "label": rng.choice(["", "missing", "b", "c"], n_rows),
            "day": (start + pd.to_timedelta(rng.integers(0, 60, n_rows), unit="D")).date,
            "stamp": start + spans(10**12),
            "zoned": (start + spans(10**10)).tz_localize("UTC").tz_convert("Asia/Kolkata"),
            "span": spans(10**12),
        }
    )
    for name in frame.columns.drop(["label", "stamp"]):
        frame.loc[rng.random(n_rows) < 0.15, name] = None
    return frame


@cache
def fitted(name):
    """A full tree on noise, so that every column is split on, with its X and y."""
    X, rng = make_frame(), np.random.default_rng(1)
    labels, numbers = rng.choice(HOSTILE[:3], len(X)), rng.normal(size=len(X))
    if name == "surrogates":
        X = X.assign(
            twin=X[HOSTILE[0]].fillna(0) * -2, mirror=X[HOSTILE[2]].fillna("z").str.upper()
        )
    model, y = {
        "classes": (cart.DecisionTreeClassifier(), labels),
        "numbers": (cart.DecisionTreeRegressor(min_samples_leaf=2), numbers),
        "surrogates": (cart.DecisionTreeRegressor(missing="surrogate", max_depth=6), numbers),
        "costs": (
            cart.DecisionTreeClassifier(
                class_weight={0: 1, 1: 3},
                priors=[0.7, 0.3],
                cost_matrix=[[0, 1], [3, 0]],
                max_depth=5,
            ),
            (numbers > 0).astype(int),
        ),
        "two classes": (
            cart.DecisionTreeClassifier(max_depth=4),
            np.c_[numbers > 0, numbers > 1] * 1,
        ),
        "two numbers": (cart.DecisionTreeRegressor(max_depth=4), np.c_[numbers, numbers**2]),
        "one leaf": (cart.DecisionTreeClassifier(min_samples_split=1000), labels),
    }[name]
    return model.set_params(categorical_penalty=0).fit(X, y), X, y


CASES = ["classes", "numbers", "surrogates", "costs", "two classes", "two numbers", "one leaf"]


@cache
def deep():
    x, y = np.arange(5001.0)[:, None], np.arange(5001) % 2
    return cart.DecisionTreeClassifier().fit(x, y), x, y


@cache
def probes(name):
    """The training rows, and for each split one of its rows moved to and beside the threshold, to
    a missing value, and to each category and a new one."""
    model, X, _ = fitted(name)
    X = X.astype({"size": object, "code": float})
    tree, paths = model.tree_, model.decision_path(X).tocsc()
    changes = {column: [] for column in X}
    for node in np.flatnonzero(tree.feature >= 0):
        feature, row = tree._schema.features[tree.feature[node]], paths[:, node].indices[0]
        for value in [None, *_values_near(feature, tree._nodes[node])]:
            changes[feature.name].append((row, value))
    parts = [X]
    for column, pairs in changes.items():
        if pairs:
            rows, values = zip(*pairs, strict=True)
            part = X.iloc[list(rows)].reset_index(drop=True)
            parts.append(part.assign(**{column: pd.Series(values, dtype=X[column].dtype)}))
    return pd.concat(parts, ignore_index=True)


def _values_near(feature, node):
    threshold = float(node["threshold"])
    if feature.categories:
        return [*feature.categories, "new" if isinstance(feature.categories[0], str) else 99]
    if feature.kind == "boolean" or (threshold == math.inf and feature.is_whole):
        return []
    if feature.kind == "number" and not feature.is_whole:
        return [
            math.nextafter(threshold, -math.inf),
            threshold,
            math.nextafter(threshold, math.inf),
        ]
    if threshold == math.inf:
        return []
    floor = math.floor(Fraction(threshold) + Fraction(float(node["residual"])))
    if feature.kind == "number":
        return [floor, floor + 1]
    if feature.kind == "date":
        return [(np.datetime64(floor, "us").astype("M8[D]") + step).item() for step in DAYS]
    if feature.kind == "duration":
        return [pd.Timedelta(np.timedelta64(floor + step, "us")) for step in (0, 1)]
    times = [pd.Timestamp(np.datetime64(floor + step, "us")) for step in (0, 1)]
    return [time.tz_localize("UTC") for time in times] if feature.zone else times


@cache
def pooled(missing="learn"):
    """A model on columns of ids that have missing and common values too, and rows with new ids."""
    rng = np.random.default_rng(0)

    def make(first):
        numbers = np.arange(first, first + 300.0)
        kinds = rng.integers(0, 6, (3, 300))
        return pd.DataFrame(
            {
                "who": np.select(
                    [kinds[0] == 0, kinds[0] == 1],
                    ["guest", "staff"],
                    "user" + numbers.astype(str).astype(object),
                ),
                "ticket": np.where(
                    kinds[1] < 4, None, "ticket" + numbers.astype(str).astype(object)
                ),
                "account": pd.Categorical(
                    np.select([kinds[2] == 0, kinds[2] == 1], [-1, np.nan], numbers)
                ),
            }
        ).mask(kinds[:1].T.repeat(3, axis=1) == [2, 9, 9])

    X = make(0)
    model = cart.DecisionTreeRegressor(missing=missing).fit(X, rng.normal(size=len(X)))
    return model, make(1000).astype({"account": float})


def old_tables():
    """The training rows of each fixture `format_2/<name>.json`, and the rows that release 0.2.0
    predicted for `format_2/answers.json`. The fixtures never change, so neither may these."""
    quarters = pd.period_range("2020Q1", periods=5, freq="Q")
    days = [f"2024-03-0{day}" for day in range(1, 6)]
    columns = {
        "mixed": ([0] * 6 + ["0"] * 3 + ["a"] * 4, [0, "0", "a", 0.0, "0.0", 1, None]),
        "mixed_distinct": ([1] * 3 + [2.5] * 3 + ["a"] * 3, [1, 2.5, "a", "b", None]),
        "periods": (quarters[:4].repeat(3), quarters),
        "iso_text": (np.repeat(days[:4], 3), [*days, "2024-03-01T00:00:00"]),
        "listed_times": (pd.to_datetime(days[:4]).repeat(3), pd.to_datetime(days)),
    }
    tables = {name: [pd.DataFrame({"x": x}) for x in pair] for name, pair in columns.items()}
    return tables | {"kinds": [make_frame(200), make_frame(40, seed=1)]}


def old_model(name):
    return cart.load(FIXTURES / "format_2" / f"{name}.json")


# Columns that are not read as their dtype suggests. Each has four distinct values.
CONVERTED = {
    "dates as text": ["2024-02-28", "2024-02-29", "2024-03-01", "2024-03-02"],
    "months as text": ["2023-11", "2023-12", "2024-01", "2024-02"],
    "blank dates": ["2024-02-28", "", "2024-03-01", "2024-03-02"],
    "times as text": [f"2024-03-01T09:00:{second}" for second in ("00", "00.25", "00.5", "01")],
    "zoned text": [f"2024-03-01T09:00:00{zone}" for zone in ("+05:30", "+01:00", "Z", "-04:00")],
    "clock text": ["09:00:00", "09:30:00", "10:00:00", "17:00:00"],
    "periods": pd.period_range("2024Q1", periods=4, freq="Q"),
    "mixed": [0, "1", "a", 2.5],
}


@cache
def converted(name):
    """A model with a leaf for each of the four values, its X, and its y."""
    X, y = pd.DataFrame({"unused": 0.0, "x": CONVERTED[name]}), [0.0, 1.0, 2.0, 3.0]
    return cart.DecisionTreeRegressor().fit(X, y), X, y


def zero_and_its_text():
    """0 and "0" are one category, so they get the mean of their targets."""
    X = pd.DataFrame({"x": [0] * 6 + ["0"] * 3 + ["a"] * 4})
    model = cart.DecisionTreeRegressor().fit(X, [10] * 6 + [20] * 3 + [0] * 4)
    return model, X, [120 / 9] * 9 + [0] * 4


NUMBERS = np.zeros((20, 2))
FRAME = pd.DataFrame({"town": "a", "day": pd.Timestamp("2024-03-01"), "n": 1.0}, range(20))
ALTERNATING = np.arange(20) % 2
ONE_LEAF = {
    "classes": (cart.DecisionTreeClassifier, NUMBERS, ALTERNATING),
    "one class": (cart.DecisionTreeClassifier, np.arange(40.0).reshape(20, 2), ["a"] * 20),
    "one row": (cart.DecisionTreeRegressor, NUMBERS[:1], [3.0]),
    "numbers": (cart.DecisionTreeRegressor, NUMBERS, ALTERNATING),
    "two labels": (cart.DecisionTreeClassifier, NUMBERS, np.c_[ALTERNATING, [7] * 20]),
    "two numbers": (cart.DecisionTreeRegressor, NUMBERS, np.c_[ALTERNATING, [7] * 20]),
    "classes by CV": (cart.DecisionTreeClassifierCV, NUMBERS, ALTERNATING),
    "numbers by CV": (cart.DecisionTreeRegressorCV, NUMBERS, [5.0] * 20),
    "frame": (cart.DecisionTreeClassifier, FRAME, ALTERNATING),
    "times": (cart.DecisionTreeRegressor, FRAME[["day"]], ALTERNATING),
    "empty column": (cart.DecisionTreeRegressor, pd.DataFrame({"x": [np.nan] * 20}), ALTERNATING),
}


@cache
def one_leaf(name):
    estimator, X, y = ONE_LEAF[name]
    model = estimator().fit(X, y)
    assert model.get_n_leaves() == 1
    return model, X, y
