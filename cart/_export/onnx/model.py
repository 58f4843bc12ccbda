"""The tree as an ONNX model.

The graph is a loop that takes every row down one split. ONNX's own tree operators cannot compare
64-bit integers, and onnxruntime has mishandled their sets of categories.
"""

import math
from collections.abc import Container
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._estimators.base import BaseTree
from cart._export.categories import check_distinct, has_text
from cart._export.onnx.graph import Graph
from cart._input.features import Feature
from cart._input.raw import TIMES
from cart._input.wide import MAX_EXACT_INTEGER
from cart._inspect.node_values import classes_of
from cart._inspect.splits import Rule, Splits
from cart._utils.optional_imports import import_extra

LOW_RANGE = 2**32
DOUBLE, INT64, UINT64, TEXT = map(np.dtype, ("f8", "i8", "u8", "O"))
MISSING_INTEGERS = {INT64: np.int64(-(2**63)), UINT64: np.uint64(2**64 - 1)}  # The first is NaT.
SECOND_AXIS = np.array([1], np.int64)


class Operand(NamedTuple):
    """A column as doubles of shape [N, 1]. A missing value is NaN, and a category is its index."""

    value: str
    low: str | None = None  # For 64-bit integers, the low 32 bits, which `value` then lacks.


def export_onnx(model: BaseTree) -> Any:
    """Return an `onnx.ModelProto` that scores rows as the model does, at full precision.

    A model fitted on an array has one input, ``X``. One fitted on a frame has a vector for each
    column that it splits on, whose `doc_string` says how to mark a missing value. The outputs are
    ``label`` and ``probabilities``, or for regression ``prediction``, and then ``leaf``.

    Parameters
    ----------
    model : fitted estimator
        Without surrogate splits.

    Returns
    -------
    onnx.ModelProto

    Examples
    --------
    >>> import cart
    >>> model = cart.DecisionTreeClassifier().fit([[1], [2]], ["no", "yes"])
    >>> [output.name for output in cart.export_onnx(model).graph.output]
    ['label', 'probabilities', 'leaf']
    """
    splits = Splits(model)
    tree = splits.tree
    if splits.has_surrogates:
        raise ValueError(
            "export_onnx cannot express surrogate splits. "
            "Fit with missing='learn', or use export_sql."
        )
    features = splits.used_features or {0: splits.feature(0)}  # One leaf still needs a row count.
    types = {column: _input_type(splits, column) for column in features}
    names, prefix = {feature.name for feature in features.values()}, "_"
    while any(name.startswith(prefix) for name in names):
        prefix += "_"
    graph = Graph(import_extra("onnx", "onnx", "export_onnx"), prefix)
    if tree._schema.naming:
        operands = {}
        for column, feature in features.items():
            name = feature.name or _unique_name("unnamed", names)
            graph.add_input(name, types[column], ["N"], _note(feature, types[column]))
            cells = graph.op("Unsqueeze", name, SECOND_AXIS)
            operands[column] = _operand(graph, cells, feature, types[column])
    else:
        operands = _matrix_operands(graph, splits, types)
    leaves = _descend(graph, splits, operands)
    _add_outputs(graph, model, graph.op("Squeeze", leaves, SECOND_AXIS), names)
    return graph.build_model()


def _input_type(splits: Splits, column: int) -> np.dtype[Any]:
    feature = splits.feature(column)
    if feature.kind in TIMES:
        return INT64
    if has_text(feature) or feature.kind == "id" or (feature.pools and feature.origin != "number"):
        return TEXT
    integers: list[Any] = [category for category in feature.categories if isinstance(category, int)]
    if feature.is_whole:
        thresholds = splits.tree.threshold[splits.tree.feature == column]
        integers = thresholds[np.isfinite(thresholds)].tolist()
    has_floats = any(isinstance(category, float) for category in feature.categories)
    if has_floats or max(map(abs, integers), default=0) < MAX_EXACT_INTEGER:
        return DOUBLE
    return INT64 if max(integers) < 2**63 else UINT64


def _unique_name(name: str, taken: Container[Any]) -> str:
    while name in taken:
        name += "_"
    return name


def _missing_marker(feature: Feature, dtype: np.dtype[Any]) -> Any:
    if dtype == TEXT:
        return _unique_name("", feature.index_of)
    return MISSING_INTEGERS.get(dtype, math.nan)


def _note(feature: Feature, dtype: np.dtype[Any]) -> str:
    marker = _missing_marker(feature, dtype)
    unit = f"A count of {feature.unit}. " if feature.kind in TIMES else ""
    unit = "Booleans are 0 and 1. " if feature.kind == "boolean" else unit
    if dtype == TEXT and feature.origin and feature.named_categories:
        unit = f"Values are written like {str(feature.categories[0])!r}. "
    return f"{unit}A missing value is {repr(marker) if dtype == TEXT else marker}."


def _matrix_operands(graph: Graph, splits: Splits, types: dict[int, Any]) -> dict[int, Operand]:
    """Add the one input of an array, as text if no other type fits. Return its columns."""
    integers = set(types.values()) & set(MISSING_INTEGERS)
    are_whole = (splits.feature(own).is_whole or types[own] in integers for own in types)
    if len(integers) == 1 and all(are_whole):
        types = dict.fromkeys(types, integers.pop())
    distinct = set(types.values())
    shared = distinct.pop() if len(distinct) == 1 else TEXT
    operands, notes = {}, []
    for column, dtype in types.items():
        feature = splits.feature(column)
        notes.append(f"{feature.name}: {_note(feature, dtype)}")
        cells = graph.op("Gather", "X", np.array([column], np.int64), axis=1)
        cells = cells if dtype == shared else graph.cast(cells, dtype)
        operands[column] = _operand(graph, cells, feature, dtype)
    graph.add_input("X", shared, ["N", splits.tree.n_features], " ".join(notes))
    return operands


def _operand(graph: Graph, cells: str, feature: Feature, dtype: np.dtype[Any]) -> Operand:
    op, n_categories = graph.op, len(feature.categories)
    named = feature.named_categories  # Any other value gets the next index.
    low = None
    if dtype == DOUBLE and not n_categories:
        return Operand(cells)
    marker = np.array(_missing_marker(feature, dtype), dtype)
    is_missing = op("IsNaN", cells) if dtype == DOUBLE else op("Equal", cells, marker)
    if n_categories or dtype == TEXT:
        categories: list[Any] = [*map(str, named)] if dtype == TEXT else [*named]
        keys = np.array(categories or [marker.item()], dtype)
        check_distinct(feature, keys[: len(named)].tolist(), "export_onnx")
        if marker.item() in named:
            raise ValueError(
                f"export_onnx marks a missing value as {marker}, which is a category of column "
                f"{feature.name!r}. Convert the column to text and refit."
            )
        if dtype == UINT64:  # The hash table takes only signed keys.
            cells, keys = graph.cast(cells, INT64), keys.view(INT64)
        value = graph.cast(graph.look_up(cells, keys, range(len(keys)), len(named)), DOUBLE)
    else:
        rest = op("Mod", cells, np.array(LOW_RANGE, dtype))
        value, low = graph.cast(op("Sub", cells, rest), DOUBLE), graph.cast(rest, DOUBLE)
    return Operand(op("Where", is_missing, np.float64(np.nan), value), low)


def _threshold_parts(rule: Rule, operand: Operand) -> tuple[float, float]:
    if operand.low is None or math.isinf(rule.threshold):
        return rule.float_threshold, 0
    threshold = math.floor(rule.exact_threshold)
    return threshold - threshold % LOW_RANGE, threshold % LOW_RANGE


def _descend(graph: Graph, splits: Splits, operands: dict[int, Operand]) -> str:
    """Return each row's leaf, with shape [N, 1]."""
    n_nodes, positions = splits.tree.node_count, {key: i for i, key in enumerate(operands)}
    children = np.arange(n_nodes, dtype=np.int64).repeat(2)  # A leaf leads to itself.
    operand_index, missing_right = np.zeros(n_nodes, np.int64), np.zeros(n_nodes, bool)
    thresholds, offsets = np.zeros((2, n_nodes)), np.full(n_nodes, np.nan)
    exceptions: list[int] = []
    stride = 1 + max(len(splits.feature(column).categories) for column in operands)
    for node in splits.internal_nodes.tolist():
        split = splits[node]
        rule = split.rule
        children[2 * node : 2 * node + 2] = splits.children(node)
        operand_index[node], missing_right[node] = positions[rule.column], not split.missing_left
        if rule.feature.categories:
            # The threshold sends all categories where unseen ones go. A table lists exceptions.
            thresholds[0, node] = np.inf if split.unseen_left else -np.inf
            offsets[node] = node * stride
            listed = rule.categories(not split.unseen_left)
            exceptions += [node * stride + category for category in listed]
        else:
            thresholds[:, node] = _threshold_parts(rule, operands[rule.column])

    first = next(iter(operands.values()))
    roots = graph.op("Expand", np.int64(0), graph.op("Shape", first.value))
    body = Graph(graph.onnx, f"{graph.prefix}step")
    op = body.op
    body.add_input(f"{body.prefix}_index", INT64, [])
    keep_going = body.add_input(f"{body.prefix}_keep_going", bool, [])
    at = body.add_input(f"{body.prefix}_node", INT64, ["N", 1])
    position, threshold = op("Gather", operand_index, at), op("Gather", thresholds[0], at)
    values = graph.op("Concat", *(each.value for each in operands.values()), axis=1)
    value = op("GatherElements", values, position, axis=1)
    right = op("Greater", value, threshold)
    if any(each.low for each in operands.values()):
        zeros = graph.cast(roots, DOUBLE)
        lows = graph.op("Concat", *(each.low or zeros for each in operands.values()), axis=1)
        low = op("GatherElements", lows, position, axis=1)
        is_over = op("Greater", low, op("Gather", thresholds[1], at))
        right = op("Or", right, op("And", op("Equal", value, threshold), is_over))
    if exceptions:
        key = op("Add", op("Gather", offsets, at), value)
        key = body.cast(op("Where", op("IsNaN", key), np.float64(-1), key), INT64)
        is_listed = body.look_up(key, np.array(exceptions, np.int64), [1] * len(exceptions), 0)
        right = op("Xor", right, body.cast(is_listed, bool))
    right = op("Or", right, op("And", op("IsNaN", value), op("Gather", missing_right, at)))
    child = op("Gather", children, op("Add", op("Add", at, at), body.cast(right, INT64)))
    body.add_output(f"{body.prefix}_keep_going_out", keep_going, bool, [])
    body.add_output(f"{body.prefix}_child", child, INT64, ["N", 1])
    n_steps = np.int64(max(splits.tree.max_depth, 1))
    return graph.op("Loop", n_steps, np.True_, roots, body=body.build("step"))


def _add_outputs(graph: Graph, model: Any, leaves: str, taken: set[str]) -> None:
    tree = model.tree_

    def add(name: str, table: NDArray[Any], indices: str) -> None:
        value = graph.op("Gather", table, indices)
        graph.add_output(_unique_name(name, taken), value, table.dtype, ["N", *table.shape[1:]])

    for output, classes in enumerate(classes_of(model)):
        suffix = f"_{output}" if tree.n_outputs > 1 else ""
        predicted = tree._predictions.reshape(tree.node_count, -1)[:, output].astype(np.int64)
        add(f"label{suffix}", _labels(classes), graph.op("Gather", predicted, leaves))
        add(f"probabilities{suffix}", tree.value[:, output, : len(classes)], leaves)
    if not tree._n_classes:
        add("prediction", tree._predictions, leaves)
    graph.add_output(_unique_name("leaf", taken), leaves, INT64, ["N"])


def _labels(classes: NDArray[Any]) -> NDArray[Any]:
    known = np.array(classes.tolist()) if classes.dtype == object else classes
    if known.dtype.kind in "biuf":
        return known.astype(DOUBLE) if known.dtype.itemsize > 8 else known
    texts = [label.decode() if isinstance(label, bytes) else str(label) for label in classes]
    return np.array(texts, object)
