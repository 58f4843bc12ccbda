"""The tree as one SQL expression."""

import inspect
import math
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any, Literal

from cart._estimators.base import BaseTree
from cart._export.sql.dialects import DIALECTS, Dialect
from cart._inspect.node_values import NodeValues
from cart._inspect.splits import Rule, Split, Splits
from cart._utils.checks import check_choice, refuse

# SQLite's parser runs out of stack at about 16 nested CASEs.
MAX_NESTING = 8
# As a default, this shows no default in the signature, and lets the error list the choices.
REQUIRED: Any = inspect.Parameter.empty


def export_sql(
    model: BaseTree,
    *,
    dialect: Literal["ansi", "sqlite", "duckdb", "postgres"] = REQUIRED,
    output: Literal["predict", "proba", "leaf"] = "predict",
    target_class: Any = None,
) -> str:
    """Return one SQL expression over the model's columns that scores a row as the model does.

    Parameters
    ----------
    model : fitted estimator
    dialect : {"ansi", "sqlite", "duckdb", "postgres"}
        Required. None of them suits MySQL or MariaDB, which read ``"x"`` as a string. With
        "postgres", a tree of over 200 leaves is wrapped in a subquery to avoid slow JIT
        compilation. To run "ansi" on PostgreSQL, first run ``SET jit = off``.
    output : {"predict", "proba", "leaf"}, default="predict"
        The result of `predict`, one column of `predict_proba`, or the result of `apply`. A model
        with several outputs gives an array, which in SQLite is JSON.
    target_class : label, optional
        The class for "proba", or a list with one for each output. By default the second of two.

    Returns
    -------
    str

    Examples
    --------
    >>> import cart
    >>> model = cart.DecisionTreeClassifier().fit([[1], [2]], ["no", "yes"])
    >>> print(cart.export_sql(model, dialect="postgres"))
    CASE
      WHEN "x0" <= 1.5 THEN 'no'
      ELSE 'yes'
    END
    """
    if dialect is REQUIRED:
        refuse("dialect", None, f"given, as one of {', '.join(map(repr, DIALECTS))}")
    writer = DIALECTS[check_choice("dialect", dialect, DIALECTS)]()
    check_choice("output", output, ("predict", "proba", "leaf"))
    if target_class is not None and output != "proba":
        raise ValueError("target_class needs output='proba'.")
    splits = Splits(model)
    if writer.ignores_case:
        _check_case_of_names(splits, dialect)
    result = _leaf_writer(NodeValues(model), writer, output, target_class)
    if splits.is_leaf(0):
        # In ORDER BY and GROUP BY, a bare integer would refer to a column by its position.
        return f"CASE WHEN 1 = 1 THEN {result(0)} END"
    return writer.finish("\n".join(_case_lines(splits, writer, result)), splits.tree.n_leaves)


def _check_case_of_names(splits: Splits, dialect: str) -> None:
    def folded(name: str) -> bytes:
        return name.encode(errors="replace").lower()  # The databases fold only ASCII letters.

    used = [feature.name for feature in splits.used_features.values()]
    counts = Counter(folded(feature.name) for feature in splits.tree._schema._features or ())
    if ambiguous := [name for name in used if counts[folded(name)] > 1]:
        message = (
            f"{dialect} ignores the case of names, so it may read another column for "
            f"{', '.join(map(repr, ambiguous))}. Rename such columns and refit."
        )
        if len(set(map(folded, used))) < len(used):  # No table can have all the used columns.
            raise ValueError(message)
        warnings.warn(message, stacklevel=3)


def _case_lines(splits: Splits, dialect: Dialect, result: Callable[[int], str]) -> list[str]:
    # A split nests its smaller side and leaves the larger to the later arms of the same CASE, so
    # n leaves nest at most log2(n) deep. Past MAX_NESTING, tests are joined by AND instead.
    features = splits.used_features.values()
    lines = ["CASE", *(f"  {arm}" for feature in features for arm in dialect.type_checks(feature))]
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
        smaller, test = splits.child(node, is_left), _branch_test(splits[node], is_left, dialect)
        stack.append((splits.child(node, not is_left), nesting, tests))
        if splits.is_leaf(smaller) or nesting == MAX_NESTING:
            stack.append((smaller, nesting, (*tests, test)))
        else:
            lines.append(f"{indent}WHEN {test} THEN CASE")
            stack += [f"{indent}END", (smaller, nesting + 1, ())]
    return lines


def _branch_test(split: Split, is_left: bool, dialect: Dialect) -> str:
    """Return a test that is true for the rows that go this way, and else false or NULL."""
    rule, takes_missing = split.rule, is_left == split.missing_left
    takes_unseen, is_missing = is_left == split.unseen_left, dialect.is_missing(rule.feature)
    if split.surrogates:
        arms = [
            f"WHEN {test} THEN {int(side == is_left)}"
            for each in (rule, *split.surrogates)
            for side in (True, False)
            if (test := _rule_test(each, side, dialect))
        ]
        arms.append(f"WHEN {is_missing} THEN {int(takes_missing)} ELSE {int(takes_unseen)}")
        return f"CASE {' '.join(arms)} END = 1"
    if rule.feature.categories and takes_unseen:
        test = dialect.is_among(rule.feature, rule.categories(not is_left), negate=True)
    else:
        test = _rule_test(rule, is_left, dialect) or "1 = 0"
    return f"({test} OR {is_missing})" if takes_missing else test


def _rule_test(rule: Rule, is_left: bool, dialect: Dialect) -> str:
    """Return a test for the values that one rule sends this way, or "" if there are none."""
    if rule.feature.categories:
        indices = rule.categories(is_left)
        return dialect.is_among(rule.feature, indices) if indices else ""
    is_below = is_left == rule.below_left
    if rule.threshold == math.inf:
        return dialect.is_present(rule.feature) if is_below else ""
    return dialect.compare(rule, is_below)


def _leaf_writer(
    nodes: NodeValues, dialect: Dialect, output: str, target_class: Any
) -> Callable[[int], str]:
    if output == "leaf":
        return str
    values, labels = nodes.predictions, None
    if output == "proba":
        indices = _target_indices(nodes.labels, target_class)
        values = nodes.tree.value[:, range(len(indices)), indices]
    elif nodes.labels:
        literals = iter(dialect.literals([label for own in nodes.labels for label in own]))
        labels = [[next(literals) for _ in own] for own in nodes.labels]

    def write(node: int) -> str:
        if labels is None:
            texts = list(map(dialect.prediction, values[node].tolist()))
        else:
            texts = [own[index] for own, index in zip(labels, values[node], strict=True)]
        return texts[0] if len(texts) == 1 else dialect.array.format(", ".join(texts))

    return write


def _target_indices(labels: list[list[Any]], given: Any) -> list[int]:
    if not labels:
        raise ValueError("output='proba' needs a classifier. Use output='predict'.")
    if given is None and all(len(own) <= 2 for own in labels):
        return [len(own) - 1 for own in labels]
    try:
        wanted = [given] if len(labels) == 1 else given
        return [own.index(label) for own, label in zip(labels, wanted, strict=True)]
    except TypeError, ValueError:
        allowed = f"one of {labels[0][:20]}" if len(labels) == 1 else "a label for each output"
        refuse("target_class", given, allowed)
