"""The tree as one SQL expression."""

import math
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any

from cart._export.sql.dialects import DIALECTS, Dialect
from cart._inspect.node_values import NodeValues
from cart._inspect.splits import Rule, Split, Splits
from cart._utils.checks import check_choice, refuse

# SQLite's parser runs out of stack at about 16 nested CASEs.
MAX_NESTING = 8


def export_sql(
    model: Any, *, dialect: str = "ansi", output: str = "predict", target_class: Any = None
) -> str:
    """Return one SQL expression over the model's columns that scores a row as the model does.

    Parameters
    ----------
    model : fitted estimator
    dialect : {"ansi", "sqlite", "duckdb", "postgres"}, default="ansi"
    output : {"predict", "proba", "leaf"}, default="predict"
        What `predict`, one column of `predict_proba`, or `apply` gives. A model with several
        outputs gives an array, which in SQLite is JSON.
    target_class : label, optional
        The class for "proba", or a list with one for each output. By default the second of two.

    Returns
    -------
    str
    """
    language = DIALECTS[check_choice("dialect", dialect, DIALECTS)]()
    check_choice("output", output, ("predict", "proba", "leaf"))
    if target_class is not None and output != "proba":
        raise ValueError("target_class needs output='proba'.")
    splits = Splits(model)
    if language.ignores_case:
        _warn_of_case(splits, dialect)
    result = _results(NodeValues(model), language, output, target_class)
    return result(0) if splits.is_leaf(0) else "\n".join(_case(splits, language, result))


def _warn_of_case(splits: Splits, dialect: str) -> None:
    counts = Counter(feature.name.lower() for feature in splits.tree._schema._features or ())
    names = [splits.feature(column).name for column in splits.tree._used.tolist()]
    if unclear := [name for name in names if counts[name.lower()] > 1]:
        warnings.warn(
            f"{dialect} ignores the case of names, so it may take another column for "
            f"{', '.join(map(repr, unclear))}. Rename such columns and refit.",
            stacklevel=3,
        )


def _case(splits: Splits, dialect: Dialect, result: Callable[[int], str]) -> list[str]:
    # A split nests its smaller side and leaves the larger to the later arms of the same CASE, so
    # n leaves nest at most log2(n) deep. Past MAX_NESTING, tests are joined by AND instead.
    lines = ["CASE"]
    stack: list[tuple[int, int, tuple[str, ...]] | str] = ["END", (0, 1, ())]
    while stack:
        item = stack.pop()
        if isinstance(item, str):
            lines.append(item)
            continue
        node, nesting, tests = item
        indent = "  " * nesting
        if splits.is_leaf(node):
            arm = f"WHEN {' AND '.join(tests)} THEN" if tests else "ELSE"
            lines.append(f"{indent}{arm} {result(node)}")
            continue
        is_left = splits.n_leaves[node + 1] <= splits.n_leaves[splits.rights[node]]
        smaller, test = splits.child(node, is_left), _goes(splits[node], is_left, dialect)
        stack.append((splits.child(node, not is_left), nesting, tests))
        if splits.is_leaf(smaller) or nesting == MAX_NESTING:
            stack.append((smaller, nesting, (*tests, test)))
        else:
            lines.append(f"{indent}WHEN {test} THEN CASE")
            stack += [f"{indent}END", (smaller, nesting + 1, ())]
    return lines


def _goes(split: Split, is_left: bool, dialect: Dialect) -> str:
    """True for just the rows that go that way. For the others it may be false or NULL."""
    rule, takes_missing = split.rule, is_left == split.missing_left
    takes_unseen, is_missing = is_left == split.unseen_left, dialect.is_missing(rule.feature)
    if split.surrogates:
        arms = [
            f"WHEN {test} THEN {int(side == is_left)}"
            for each in (rule, *split.surrogates)
            for side in (True, False)
            if (test := _places(each, side, dialect))
        ]
        arms.append(f"WHEN {is_missing} THEN {int(takes_missing)} ELSE {int(takes_unseen)}")
        return f"CASE {' '.join(arms)} END = 1"
    if rule.feature.categories and takes_unseen:
        test = dialect.is_among(rule.feature, rule.categories(not is_left), is_negated=True)
    else:
        test = _places(rule, is_left, dialect)
    if not test:
        return f"({is_missing})" if takes_missing else "1 = 0"
    return f"({test} OR {is_missing})" if takes_missing else test


def _places(rule: Rule, is_left: bool, dialect: Dialect) -> str:
    """True for the values that the rule itself sends that way. Empty if there are none."""
    if rule.feature.categories:
        return (
            dialect.is_among(rule.feature, rule.categories(is_left))
            if rule.categories(is_left)
            else ""
        )
    is_below = is_left == rule.below_left
    if rule.threshold == math.inf:
        return dialect.is_among(rule.feature, (), is_negated=True) if is_below else ""
    return dialect.compare(rule, is_below)


def _results(
    node_values: NodeValues, dialect: Dialect, output: str, target_class: Any
) -> Callable[[int], str]:
    if output == "leaf":
        return str
    values, spellings = node_values.predictions, None
    if output == "proba":
        indices = _target_indices(node_values.labels, target_class)
        values = node_values.tree.value[:, range(len(indices)), indices]
    elif node_values.labels:
        literals = iter(dialect.literals([label for own in node_values.labels for label in own]))
        spellings = [[next(literals) for _ in own] for own in node_values.labels]

    def result(node: int) -> str:
        own = values[node].tolist()
        if spellings is None:
            texts = list(map(dialect.result, own))
        else:
            texts = [labels[index] for labels, index in zip(spellings, own, strict=True)]
        return texts[0] if len(texts) == 1 else dialect.array.format(", ".join(texts))

    return result


def _target_indices(labels: list[list[Any]], given: Any) -> list[int]:
    if not labels:
        raise ValueError("output='proba' needs a classifier. Use output='predict'.")
    if given is None and all(len(own) <= 2 for own in labels):
        return [len(own) - 1 for own in labels]
    try:
        wanted = [given] if len(labels) == 1 else given
        return [own.index(label) for own, label in zip(labels, wanted, strict=True)]
    except (TypeError, ValueError):
        allowed = f"one of {labels[0][:20]}" if len(labels) == 1 else "a label for each output"
        refuse("target_class", given, allowed)
