"""The row count, prediction and class rates of each node, as numbers and as text."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._input.targets import read_targets
from cart._inspect.formatting import number_text, percent_text, printable
from cart._inspect.splits import fitted_tree
from cart._model.class_table import Floats
from cart._utils.checks import is_count, refuse


def classes_of(model: Any) -> list[NDArray[Any]]:
    """Return the labels of each output, or an empty list for regression."""
    if not model.tree_._n_classes:
        return []
    return [model.classes_] if model.tree_.n_outputs == 1 else list(model.classes_)


def plain_labels(classes: NDArray[Any]) -> list[Any]:
    # tolist would turn times in nanoseconds into integers.
    return list(classes) if classes.dtype.kind in "mM" else list(classes.tolist())


def per_output(by_output: list[Any]) -> Any:
    """Return the value of a single output, or a tuple for several."""
    return by_output[0] if len(by_output) == 1 else tuple(by_output)


def check_view_options(max_depth: Any, **counts: Any) -> None:
    if max_depth is not None and not is_count(max_depth, 0):
        refuse("max_depth", max_depth, "None or an int of at least 0")
    for name, count in counts.items():
        if not is_count(count, 0):
            refuse(name, count, "an int of at least 0")


class NodeValues:
    def __init__(self, model: Any, class_names: Any = None, decimals: int = 2) -> None:
        self.tree = tree = fitted_tree(model)
        self.decimals = decimals
        # Chi-square is not an impurity, so such a tree stores Gini.
        self.criterion = printable(model.criterion).replace("chi_square", "gini")
        self.statistic = "median" if model.criterion == "absolute_error" else "mean"
        self.rows: list[int] = tree.n_node_samples.tolist()
        self.labels = [plain_labels(classes) for classes in classes_of(model)]
        self.names = self._checked_names(class_names)
        # A number, or the index of a class, for each node and output.
        self.predictions = tree._predictions.reshape(tree.node_count, tree.n_outputs)

    @cached_property
    def rates(self) -> Floats:
        """Class proportions by node, output and class, without class weights or priors."""
        weights, factors = self.tree._classes.weights(), self.tree._class_factors
        with np.errstate(under="ignore"):
            for factor in (factors.class_weight, factors.priors) if factors else ():
                weights /= np.where(factor > 0, factor, 1)
            return np.asarray(weights / weights.sum(axis=2, keepdims=True))

    def prediction(self, node: int) -> Any:
        values = self.predictions[node].tolist()
        if self.labels:
            values = [labels[index] for labels, index in zip(self.labels, values, strict=True)]
        return per_output(values)

    def by_label(self, rates: Floats) -> Any:
        """Return one node's rates as a dict, or as a dict for each of several outputs."""
        pairs = zip(self.labels, rates.tolist(), strict=True)
        return per_output([dict(zip(labels, own, strict=False)) for labels, own in pairs])

    def prediction_text(self, node: int) -> str:
        values = self.predictions[node].tolist()
        if self.labels:
            return ", ".join(names[index] for names, index in zip(self.names, values, strict=True))
        return ", ".join(number_text(value, self.decimals) for value in values)

    def rate_text(self, node: int, decimals: int = 0) -> str:
        """Show the second of two classes, so that leaves can be compared, or else the predicted."""
        texts = []
        for output, names in enumerate(self.names):
            index = 1 if len(names) == 2 else self.predictions[node, output]
            rate = self.rates[node, output, index]
            texts.append(f"{percent_text(rate, decimals)} {names[index]}")
        return ", ".join(texts)

    def size_text(self, node: int) -> str:
        return "1 row" if self.rows[node] == 1 else f"{self.rows[node]:,} rows"

    def details(
        self, node: int, label: str, impurity: bool, node_ids: bool, proportion: bool
    ) -> list[str]:
        """Return the lines under a node's prediction. The options are scikit-learn's."""
        is_named = label == "all" or (label == "root" and node == 0)
        lines = [self.rate_text(node)] if self.labels else []
        if proportion:
            percent = percent_text(self.rows[node] / self.rows[0], 1)
            lines.append(f"{percent} of rows" if is_named else percent)
        else:
            lines.append(self.size_text(node) if is_named else f"{self.rows[node]:,}")
        if impurity:
            value = number_text(float(self.tree.impurity[node]), self.decimals)
            lines.append(f"{self.criterion.replace('_', ' ')} {value}" if is_named else value)
        if node_ids:
            lines.append(f"node {node}" if is_named else f"#{node}")
        return lines

    def _checked_names(self, given: Any) -> list[list[str]]:
        if given is None or isinstance(given, bool) or not self.labels:
            names = self.labels
        elif isinstance(given, str) or not np.iterable(given):
            refuse("class_names", given, "a list with a name for each class")
        else:
            names = [list(given)] if len(self.labels) == 1 else [list(own) for own in given]
            if list(map(len, names)) != self.tree._n_classes:
                refuse("class_names", given, f"{per_output(self.tree._n_classes)} names")
        return [[printable(name) for name in own] for own in names]


def read_y(nodes: NodeValues, y: Any, n_rows: int) -> NDArray[Any]:
    """Return y by row and output, as numbers or as indices into the model's classes."""
    targets = read_targets(y, n_rows, are_labels=bool(nodes.labels))
    if targets.n_outputs != nodes.tree.n_outputs:
        raise ValueError(
            f"y has {targets.n_outputs} outputs, but the model has {nodes.tree.n_outputs}."
        )
    values = targets.values.reshape(n_rows, targets.n_outputs)
    if not nodes.labels:
        return values
    indices = values.astype(np.intp)
    for output, (known, given) in enumerate(zip(nodes.labels, targets.classes, strict=True)):
        index_of = {label: index for index, label in enumerate(known)}
        try:
            lookup = np.array([index_of[label] for label in plain_labels(given)], np.intp)
        except KeyError as unknown:
            message = f"y holds the label {unknown}, which the model never saw. Drop such rows."
            raise ValueError(message) from None
        indices[:, output] = lookup[indices[:, output]]
    return indices
