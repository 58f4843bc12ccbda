"""An estimator's parameters, checked and turned into the numbers that the kernels use."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._engine.criteria.problem import Criterion, Gaps
from cart._engine.data.sample import Extent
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

MAX_SURROGATES = 2**15 - 1
MAX_LEVEL_CELLS = 2**26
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
    max_p_value: float = 0.0
    gaps: Gaps = Gaps.LEARN
    max_surrogates: int = 0
    level_penalty: float = 0.0
    one_vs_rest: bool = False
    cuts_at_random: bool = False
    directions: NDArray[np.int8] | None = None
    # For a subtree: the limits that constraints above it set.
    lowest: float = -math.inf
    highest: float = math.inf


def make_rules(
    parameters: Mapping[str, Any], criteria: Mapping[str, Criterion], extent: Extent, schema: Schema
) -> Rules:
    def number(name: str, most: float = math.inf) -> float:
        return check_number(name, parameters[name], most)

    def is_second(name: str, *choices: str) -> bool:
        return check_choice(name, parameters[name], choices) == choices[1]

    n_rows, n_columns = extent.n_rows, schema.n_features
    min_leaf_rows = _row_limit("min_samples_leaf", parameters, 1, n_rows)
    min_leaf_weight = number("min_weight_fraction_leaf", 0.5) * extent.total_weight * ALMOST_ONE
    if not extent.is_weighted:
        min_leaf_rows, min_leaf_weight = max(min_leaf_rows, math.ceil(min_leaf_weight)), 0
    max_features = _max_features(parameters["max_features"], n_columns, extent.n_classes > 0)
    criterion = criteria[check_choice("criterion", parameters["criterion"], criteria)]
    cuts_at_random = is_second("splitter", "best", "random")
    if not is_count(parameters["max_surrogates"], 0):
        refuse("max_surrogates", parameters["max_surrogates"], "an int of at least 0")
    if extent.n_classes * extent.n_outputs > MAX_CLASSES:
        raise ValueError(
            f"y has {extent.n_classes:,} classes in {extent.n_outputs:,} column(s). The limit on "
            f"their product is {MAX_CLASSES:,}. Merge some, or use DecisionTreeRegressor."
        )
    if not schema.is_numeric:
        _check_levels(extent, schema)
    max_depth = _optional_count("max_depth", parameters, 1) or MAX_ROWS
    max_leaves = _optional_count("max_leaf_nodes", parameters, 2)
    return Rules(
        criterion,
        max_depth if max_leaves is None else min(max_depth, max_leaves - 1),
        max_features,
        max_leaves,
        max(_row_limit("min_samples_split", parameters, 2, n_rows), 2 * min_leaf_rows),
        min_leaf_rows,
        min_leaf_weight,
        number("min_impurity_decrease"),
        _seed(parameters["random_state"], is_needed=max_features < n_columns or cuts_at_random),
        _max_p_value(parameters.get("max_p_value"), criterion, extent),
        Gaps.SKIP if is_second("missing", "learn", "surrogate") else Gaps.LEARN,
        min(int(parameters["max_surrogates"]), n_columns - 1, MAX_SURROGATES),
        number("categorical_penalty"),
        is_second("categorical_split", "subset", "one_vs_rest"),
        cuts_at_random,
        _directions(parameters["monotonic_cst"], extent, schema),
    )


def check_counts(lowest: float, highest: float, name: str = "criterion") -> None:
    """Of the targets, where the parameter `name` is "poisson"."""
    if lowest < 0:
        raise ValueError(f"Some value(s) of y are negative, which {name}='poisson' does not allow.")
    if highest == 0:
        raise ValueError(f"Sum of y is not positive, which {name}='poisson' needs.")


def _check_levels(extent: Extent, schema: Schema) -> None:
    width = max(extent.n_classes, 1) * extent.n_outputs
    widest = int(schema.n_categories.argmax())
    if int(schema.n_categories[widest]) * width > MAX_LEVEL_CELLS:
        raise ValueError(
            f"{schema.title(widest)} has {schema.n_categories[widest]:,} levels and y has {width:,} "
            f"classes or outputs. The limit on their product is {MAX_LEVEL_CELLS:,}. Merge some."
        )


def _max_p_value(value: Any, criterion: Criterion, extent: Extent) -> float:
    if value is None:
        return 0.0
    if not (is_number(value) and 0 < value <= 1):
        refuse("max_p_value", value, "None or a number above 0 and at most 1")
    if criterion is not Criterion.CHI_SQUARE or extent.n_outputs > 1:
        raise ValueError("max_p_value needs criterion='chi_square' and a y with one column.")
    return float(value)


def in_order(directions: Any, schema: Schema) -> list[Any]:
    """`monotonic_cst`, from its form by name."""
    by_name = {str(name): direction for name, direction in directions.items()}
    if unknown := set(by_name) - set(schema.names):
        raise ValueError(f"monotonic_cst names {sorted(unknown)}, which X lacks.")
    return [by_name.get(name, 0) for name in schema.names]


def _directions(given: Any, extent: Extent, schema: Schema) -> NDArray[np.int8] | None:
    if given is None:
        return None
    if is_by_name(given):
        given = in_order(given, schema)
    if np.shape(given) != (schema.n_features,) or not np.isin(given, (-1, 0, 1)).all():
        refuse(
            "monotonic_cst", given, f"None, or -1, 0 or 1 for each of {schema.n_features} columns"
        )
    if extent.n_outputs > 1 or extent.n_classes > 2:
        raise ValueError(
            "monotonic_cst is not supported with multiclass classification or multiple outputs."
        )
    directions = np.array(given, np.int8)
    for index in () if schema.is_numeric else np.flatnonzero(directions).tolist():
        if schema.features[index].kind == "category":
            raise ValueError(
                f"monotonic_cst constrains {schema.title(index)}, whose levels have no order. "
                "Make it an ordered category, or set its constraint to 0."
            )
    return directions if directions.any() else None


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
        # Hashed, so that neighbouring seeds share no draws.
        sequence = np.random.SeedSequence(int(random_state)) if is_needed else None
        return 0 if sequence is None else int(sequence.generate_state(1, np.uint64)[0])
    if random_state is None:
        # NumPy's global state, so that np.random.seed repeats a fit as it does in scikit-learn.
        return int.from_bytes(np.random.bytes(8)) if is_needed else 0  # noqa: NPY002
    if not isinstance(random_state, np.random.RandomState | np.random.Generator):
        refuse("random_state", random_state, "None, an int from 0, a RandomState or a Generator")
    return int.from_bytes(random_state.bytes(8)) if is_needed else 0
