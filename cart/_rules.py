"""An estimator's parameters, checked and turned into the numbers that the kernels use."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from cart._checks import check_choice, is_count, is_fraction, is_number, refuse
from cart._input.sample import MAX_ROWS, Sample
from cart._problem import Criterion

# So that a leaf with exactly the least share of the weight passes, however the sums round.
ALMOST_ONE = 1 - 2.0**-44


class Rules(NamedTuple):
    criterion: Criterion
    max_depth: int
    max_features: int
    max_leaves: int | None
    min_split_rows: int
    min_leaf_rows: int
    min_leaf_weight: float
    min_impurity_decrease: float
    seed: int


def make_rules(
    parameters: Mapping[str, Any], criteria: Mapping[str, Criterion], sample: Sample, n_columns: int
) -> Rules:
    n_rows = len(sample.ids)
    min_leaf_rows = _row_limit("min_samples_leaf", parameters, 1, n_rows)
    min_leaf_weight = _number("min_weight_fraction_leaf", parameters, 0.5) * sample.total_weight
    min_leaf_weight *= ALMOST_ONE
    if sample.weights is None:
        min_leaf_rows, min_leaf_weight = max(min_leaf_rows, math.ceil(min_leaf_weight)), 0
    max_features = _max_features(parameters["max_features"], n_columns, sample.n_classes > 0)
    return Rules(
        criteria[check_choice("criterion", parameters["criterion"], criteria)],
        _optional_count("max_depth", parameters, 1) or MAX_ROWS,
        max_features,
        _optional_count("max_leaf_nodes", parameters, 2),
        max(_row_limit("min_samples_split", parameters, 2, n_rows), 2 * min_leaf_rows),
        min_leaf_rows,
        min_leaf_weight,
        _number("min_impurity_decrease", parameters, math.inf),
        _seed(parameters["random_state"], is_needed=max_features < n_columns),
    )


def _optional_count(name: str, parameters: Mapping[str, Any], least: int) -> int | None:
    value = parameters[name]
    if value is None:
        return None
    if not is_count(value, least):
        refuse(name, value, f"None or an int of at least {least}")
    return min(int(value), MAX_ROWS)


def _row_limit(name: str, parameters: Mapping[str, Any], least: int, n_rows: int) -> int:
    value = parameters[name]
    if is_count(value, least):
        return min(int(value), n_rows + 1)
    if not is_fraction(value) or value == least:
        refuse(name, value, f"an int of at least {least} or a fraction between 0 and 1")
    return int(math.ceil(value * n_rows))  # noqa: RUF046


def _number(name: str, parameters: Mapping[str, Any], most: float) -> float:
    value = parameters[name]
    if not (is_number(value) and 0 <= value <= most and value < math.inf):
        refuse(name, value, f"a number from 0 to {most}" if most < math.inf else "0 or more")
    return float(value)


def _max_features(value: Any, n_columns: int, is_classifier: bool) -> int:
    if value is None:
        return n_columns
    if is_count(value, 1):
        return min(int(value), n_columns)
    if is_fraction(value):
        return max(1, int(value * n_columns))
    named = {"sqrt": math.isqrt(n_columns), "log2": n_columns.bit_length() - 1}
    if is_classifier:
        named["auto"] = named["sqrt"]
    if not (isinstance(value, str) and value in named):
        names = ", ".join(map(repr, named))
        refuse("max_features", value, f"None, a positive int, a fraction or one of {names}")
    return max(1, named[value])


def _seed(random_state: Any, is_needed: bool) -> int:
    if is_count(random_state, 0):
        return int(random_state) % 2**64
    if random_state is None:
        # NumPy's global state, so that np.random.seed repeats a fit as it does in scikit-learn.
        return int.from_bytes(np.random.bytes(8)) if is_needed else 0  # noqa: NPY002
    if not isinstance(random_state, np.random.RandomState | np.random.Generator):
        refuse("random_state", random_state, "None, an int from 0, a RandomState or a Generator")
    return int.from_bytes(random_state.bytes(8)) if is_needed else 0
