"""An estimator's parameters: checked before X is read, and then resolved against the data."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from cart._engine.criteria.table import CRITERIA
from cart._input.class_weights import check_class_parameters
from cart._input.schema import MAX_ROWS, Schema
from cart._input.targets import MAX_CLASSES
from cart._utils.checks import (
    check_choice,
    check_number,
    is_by_name,
    is_count,
    is_fraction,
    is_number,
    refuse,
)
from cart._utils.threads import check_n_jobs

MAX_SURROGATES = 2**15 - 1
MAX_CATEGORY_VALUES = 2**26  # A column's categories, times the classes, times the outputs.
CLASSIFICATION = [name for name, entry in CRITERIA.items() if not entry.is_regression]
REGRESSION = [name for name, entry in CRITERIA.items() if entry.is_regression]
# The same names for type checkers, which cannot read the table.
ClassCriterion = Literal["gini", "entropy", "log_loss", "chi_square", "error_rate"]
RegressionCriterion = Literal["squared_error", "friedman_mse", "absolute_error", "poisson"]
DIRECTIONS = "None, or -1, 0 or 1 for each column"


class Parameters(NamedTuple):
    """These have the names and meanings that they have on the estimators."""

    criterion: str
    splitter: str = "best"
    max_depth: Any = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: Any = None
    random_state: Any = 0
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    monotonic_cst: Any = None
    categorical_features: Any = None
    categorical_split: str = "subset"
    categorical_penalty: float = 0.0
    missing: str = "learn"
    max_surrogates: int = 0
    n_jobs: int | None = None
    class_weight: Any = None
    priors: Any = None
    cost_matrix: Any = None
    max_p_value: float | None = None

    def features_drawn(self, n_columns: int) -> int:
        if self.max_features is None or is_count(self.max_features, 1):
            return min(int(self.max_features or n_columns), n_columns)
        if is_fraction(self.max_features):
            return max(1, int(self.max_features * n_columns))
        if self.max_features == "log2":
            return max(1, n_columns.bit_length() - 1)
        return math.isqrt(n_columns)

    def resolve(self, schema: Schema, n_rows: int, n_classes: int, n_outputs: int) -> Parameters:
        """Return a copy for the kernels, with counts in place of fractions, names and None."""
        _check_sizes(schema, n_classes, n_outputs)
        if self.max_p_value is not None and n_outputs > 1:
            raise ValueError("max_p_value needs a y with one column.")
        max_leaves = self.max_leaf_nodes and min(int(self.max_leaf_nodes), MAX_ROWS)
        n_drawn, seed = self.features_drawn(schema.n_features), 0
        if n_drawn < schema.n_features or self.splitter == "random":
            # Hashing makes the draws of neighbouring seeds independent.
            seed = int(np.random.SeedSequence(self.random_state).generate_state(1, np.uint64)[0])
        return self._replace(
            max_depth=min(int(self.max_depth or MAX_ROWS), (max_leaves or MAX_ROWS) - 1),
            max_leaf_nodes=max_leaves,
            min_samples_split=_count_rows(self.min_samples_split, n_rows),
            min_samples_leaf=_count_rows(self.min_samples_leaf, n_rows),
            max_features=n_drawn,
            random_state=seed,
            max_surrogates=min(int(self.max_surrogates), schema.n_features - 1, MAX_SURROGATES),
            monotonic_cst=_directions(self.monotonic_cst, schema, n_classes > 2 or n_outputs > 1),
        )


def check_parameters(attributes: Mapping[str, Any], is_classifier: bool) -> Parameters:
    """Return an estimator's parameters after every check that needs no data."""
    own = Parameters(
        **{name: attributes[name] for name in Parameters._fields if name in attributes}
    )
    check_choice("criterion", own.criterion, CLASSIFICATION if is_classifier else REGRESSION)
    check_choice("splitter", own.splitter, ("best", "random"))
    check_choice("missing", own.missing, ("learn", "surrogate"))
    check_choice("categorical_split", own.categorical_split, ("subset", "one_vs_rest"))
    check_number("min_weight_fraction_leaf", own.min_weight_fraction_leaf, 0.5)
    check_number("min_impurity_decrease", own.min_impurity_decrease)
    check_number("categorical_penalty", own.categorical_penalty)
    check_n_jobs(own.n_jobs)
    check_class_parameters(own.class_weight, own.priors, own.cost_matrix)
    for name, least in (("max_depth", 1), ("max_leaf_nodes", 2)):
        if not ((value := attributes[name]) is None or is_count(value, least)):
            refuse(name, value, f"None or an int of at least {least}")
    for name, least in (("min_samples_leaf", 1), ("min_samples_split", 2)):
        if not (
            is_count(value := attributes[name], least) or (is_fraction(value) and value != least)
        ):
            refuse(name, value, f"an int of at least {least} or a fraction between 0 and 1")
    if not is_count(own.max_surrogates, 0):
        refuse("max_surrogates", own.max_surrogates, "an int of at least 0")
    value, names = own.max_features, ("sqrt", "log2", "auto") if is_classifier else ("sqrt", "log2")
    is_named = isinstance(value, str) and value in names
    if not (value is None or is_count(value, 1) or is_fraction(value) or is_named):
        refuse("max_features", value, f"None, a positive int, a fraction or one of {names}")
    if own.max_p_value is not None:
        if not (is_number(own.max_p_value) and 0 < own.max_p_value <= 1):
            refuse("max_p_value", own.max_p_value, "None or a number above 0 and at most 1")
        if own.criterion != "chi_square":
            raise ValueError("max_p_value needs criterion='chi_square'.")
    if (value := own.monotonic_cst) is not None:
        directions = list(dict(value).values()) if is_by_name(value) else value
        if not np.iterable(directions) or not all(
            np.ndim(d) == 0 and d in (-1, 0, 1) for d in directions
        ):
            refuse("monotonic_cst", value, DIRECTIONS)
    value = own.categorical_features
    if not (
        value == "from_dtype" if isinstance(value, str) else value is None or np.iterable(value)
    ):
        allowed = "'from_dtype', None, or a list of names, indices or one boolean for each column"
        refuse("categorical_features", value, allowed)
    is_random = own.max_features is not None or own.splitter == "random"
    return own._replace(random_state=_seed(own.random_state, is_random))


def check_targets(
    criterion: str, target_range: Callable[[], tuple[float, float]], name: str = "criterion"
) -> None:
    """Check the range of y, which matters to some criteria. `name` is the parameter's."""
    if not CRITERIA[criterion].needs_positive_mean:
        return
    lowest, highest = target_range()
    if lowest < 0:
        raise ValueError(
            f"Some value(s) of y are negative, which {name}={criterion!r} does not allow."
        )
    if highest == 0:
        raise ValueError(f"Sum of y is not positive, which {name}={criterion!r} needs.")


def directions_by_position(directions: Any, schema: Schema) -> list[Any]:
    """Return `monotonic_cst` as a list, given it by name."""
    by_name = {str(name): direction for name, direction in directions.items()}
    if unknown := set(by_name) - set(schema.names):
        raise ValueError(f"monotonic_cst names {sorted(unknown)}, which X lacks.")
    return [by_name.get(name, 0) for name in schema.names]


def _seed(random_state: Any, is_needed: bool) -> int:
    if is_count(random_state, 0):
        return int(random_state)
    if not isinstance(random_state, np.random.RandomState | np.random.Generator | None):
        refuse("random_state", random_state, "None, an int from 0, a RandomState or a Generator")
    # None uses NumPy's global state, so np.random.seed repeats a fit as it does in scikit-learn.
    return int.from_bytes((random_state or np.random).bytes(8)) if is_needed else 0


def _count_rows(limit: float, n_rows: int) -> int:
    return min(int(limit), n_rows + 1) if is_count(limit, 1) else int(math.ceil(limit * n_rows))  # noqa: RUF046


def _check_sizes(schema: Schema, n_classes: int, n_outputs: int) -> None:
    if n_classes * n_outputs > MAX_CLASSES:
        raise ValueError(
            f"y has {n_classes:,} classes in {n_outputs:,} column(s). The limit on their product "
            f"is {MAX_CLASSES:,}. Merge some, or use DecisionTreeRegressor."
        )
    if schema.is_numeric:
        return
    width, widest = max(n_classes, 1) * n_outputs, int(schema.n_categories.argmax())
    if int(schema.n_categories[widest]) * width > MAX_CATEGORY_VALUES:
        raise ValueError(
            f"{schema.title(widest)} has {schema.n_categories[widest]:,} categories and y has "
            f"{width:,} classes or outputs. The limit on their product is "
            f"{MAX_CATEGORY_VALUES:,}. Merge some."
        )


def _directions(given: Any, schema: Schema, has_many_targets: bool) -> Any:
    if given is None:
        return None
    directions = np.array(directions_by_position(given, schema) if is_by_name(given) else given)
    if directions.shape != (schema.n_features,):
        refuse("monotonic_cst", given, f"{DIRECTIONS}, and X has {schema.n_features} columns")
    if has_many_targets:
        raise ValueError(
            "monotonic_cst is not supported with multiclass classification or multiple outputs."
        )
    for index in () if schema.is_numeric else np.flatnonzero(directions).tolist():
        if schema.features[index].kind == "category":
            raise ValueError(
                f"monotonic_cst constrains {schema.title(index)}, whose categories have no order. "
                "Make it an ordered category, or set its constraint to 0."
            )
    return directions.astype(np.int8) if directions.any() else None
