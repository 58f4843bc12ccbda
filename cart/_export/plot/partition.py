"""The decision regions of a tree in one or two columns."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from cart._estimators.base import BaseTree
from cart._export.colours import Colours
from cart._export.plot.canvas import BLACK, GREY, PLAIN_TEXT, matplotlib
from cart._input.features import Feature
from cart._input.raw import TIMES
from cart._inspect.columns import Column, read_columns
from cart._inspect.formatting import DAY, PER_SECOND, printable
from cart._inspect.node_values import NodeValues, read_y
from cart._inspect.splits import Rule, Splits
from cart._utils.checks import is_count, refuse

MAX_POINTS = 3000
MAX_TICKS = 30
JITTER = 0.3
MAX_DRAWN = 1e305  # Matplotlib overflows on wider axes.

Spans = list[tuple[float, float]]  # Category i spans from i - 0.5 to i + 0.5.
Region = dict[int, Spans]  # By column. A column that is not plotted has a single value.


def plot_partition(model: BaseTree, X: Any, y: Any, features: Any = None, *, ax: Any = None) -> Any:
    """Draw the tree's regions in one or two columns under the rows of X, and return the axes.

    Any other column that the tree splits on is held at its median or most frequent category in X.

    Parameters
    ----------
    model : fitted estimator
    X, y
        The rows to draw, of which at most 3,000 are shown. With several outputs, the first is.
    features : name, index or a list of one or two, optional
        By default the two most important columns.
    ax : matplotlib.axes.Axes, optional
        By default the current axes.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import cart
    >>> X, y = [[1, 5], [2, 6], [3, 4]], ["no", "yes", "no"]
    >>> ax = cart.plot_partition(cart.DecisionTreeClassifier().fit(X, y), X, y)
    """
    splits, nodes = Splits(model), NodeValues(model)
    plotted = _plotted_columns(splits, features)
    columns = read_columns(splits, X, [*plotted, *splits.used_features])
    leaves, y = model._call_aligned("apply", X, y)
    targets = read_y(nodes, y, len(leaves))[:, 0]
    scales = [Scale(splits.feature(index), columns[index]) for index in plotted]
    colours = Colours(nodes, splits.tree.feature < 0)
    ax = ax or matplotlib("pyplot").gca()
    random = np.random.default_rng(0)
    rows = np.flatnonzero(np.all([np.isfinite(scale.codes) for scale in scales], axis=0))
    rows = random.permutation(rows)[:MAX_POINTS]

    whole = {index: [_typical_span(splits.feature(index), own)] for index, own in columns.items()}
    whole |= {index: [scale.limits] for index, scale in zip(plotted, scales, strict=True)}
    corners, tints, steps = [], [], []
    for leaf, region in _regions(splits, whole):
        for span in region[plotted[0]]:
            left, right = scales[0].position(np.array(span))
            for y_span in region[plotted[1]] if len(plotted) > 1 else [(0, 1)]:
                low, high = scales[1].position(np.array(y_span)) if len(plotted) > 1 else y_span
                corners.append([(left, low), (right, low), (right, high), (left, high)])
                tints.append(colours.tint(leaf))
            steps.append((nodes.predictions[leaf, 0], left, right))
    style = {"facecolors": tints, "edgecolors": GREY, "linewidths": 0.5}
    style["transform"] = ax.transData if len(plotted) > 1 else ax.get_xaxis_transform()
    ax.add_collection(matplotlib("collections").PolyCollection(corners, **style), autolim=False)

    points = [scale.scatter(rows, random) for scale in scales]
    if len(plotted) == 1 and nodes.labels:
        points.append(targets[rows] + random.uniform(-JITTER, JITTER, len(rows)))
        _name_ticks(ax.yaxis, nodes.names[0])
    elif len(plotted) == 1:
        points.append(targets[rows])
        ax.hlines(*zip(*steps, strict=True), color=BLACK, linewidth=2, zorder=3)
        ax.set_ylabel("Target, and the prediction as a line")
    fills = [colours.of_value(target) for target in targets[rows].tolist()]
    edges = "white" if nodes.labels else GREY
    ax.scatter(*points, c=fills or None, s=16, edgecolors=edges, linewidths=0.3, zorder=2)
    for scale, axis in zip(scales, (ax.xaxis, ax.yaxis), strict=False):
        scale.label(axis)
        ax.set(**{f"{axis.axis_name}lim": scale.position(np.array(scale.limits))})

    keys = [matplotlib("patches").Patch(color=colour) for _, colour in colours.legend]
    legend = ax.legend(keys, [name for name, _ in colours.legend], framealpha=0.9, loc="best")
    for text in legend.get_texts():
        text.set(**PLAIN_TEXT)
    if not np.isin(splits.tree.feature[splits.internal_nodes], plotted).all():
        note = "Regions are for the median or most frequent value of the other columns"
        ax.set_title(note, loc="left", fontsize="small", color=GREY)
    return ax


class Scale:
    """One plotted column. Times are measured in days, as Matplotlib's dates are."""

    def __init__(self, feature: Feature, column: Column) -> None:
        self.feature = feature
        self.codes = np.where(column.is_missing, np.nan, column.codes).astype(np.float64)
        known = self.codes[np.isfinite(self.codes)]
        if feature.categories:
            self.codes[self.codes == len(feature.categories)] = np.nan  # Unseen ones are not drawn.
            self.limits = -0.5, len(feature.categories) - 0.5
        elif np.abs(known).max(initial=0) > MAX_DRAWN:
            raise ValueError(f"Column {feature.name!r} holds values too large to draw. Rescale it.")
        elif len(known):
            room = 0.04 * (np.ptp(known) or abs(known[0]) or 1)
            self.limits = known.min() - room, known.max() + room
        else:
            raise ValueError(f"X has no finite value in column {feature.name!r} to plot.")

    def position(self, codes: Any) -> Any:
        if self.feature.kind not in TIMES:
            return codes
        epoch = matplotlib("dates").date2num(np.datetime64(0, "D"))
        start = 0 if self.feature.kind == "duration" else epoch
        return start + codes / (DAY * PER_SECOND[self.feature.unit])

    def scatter(self, rows: Any, random: np.random.Generator) -> Any:
        jitter = random.uniform(-JITTER, JITTER, len(rows)) if self.feature.categories else 0
        return self.position(self.codes[rows]) + jitter

    def label(self, axis: Any) -> None:
        feature = self.feature
        unit = " (days)" if feature.kind == "duration" else " (UTC)" if feature.zone else ""
        axis.set_label_text(printable(feature.name) + unit, **PLAIN_TEXT)
        if feature.categories:
            _name_ticks(axis, list(map(printable, feature.categories)))
        elif feature.kind in ("date", "datetime"):
            dates = matplotlib("dates")
            axis.set_major_locator(dates.AutoDateLocator(tz="UTC"))
            axis.set_major_formatter(dates.ConciseDateFormatter(axis.get_major_locator(), tz="UTC"))


def _name_ticks(axis: Any, names: list[str]) -> None:
    step = -(-len(names) // MAX_TICKS)
    is_crowded = axis.axis_name == "x" and sum(map(len, names[::step])) > 50
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axis.set_ticks(range(0, len(names), step), names[::step], **PLAIN_TEXT, **slant)


def _plotted_columns(splits: Splits, given: Any) -> list[int]:
    tree = splits.tree
    if given is None:
        importances = tree.compute_feature_importances()
        used = np.unique(tree.feature[splits.internal_nodes]).tolist()
        best = sorted(used, key=lambda index: -importances[index])[:2]
        usable = (index for index in range(tree.n_features) if splits.feature(index).kind != "id")
        given = sorted(best) or list(islice(usable, 1))
        if not given:
            raise ValueError("Every column held only ids or missing values. Use plot_tree instead.")
    items = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
    names = {feature.name: index for index, feature in enumerate(tree._schema.features)}
    indices: list[Any] = [names.get(item) if isinstance(item, str) else item for item in items]
    if not (
        all(is_count(index, 0) and index < tree.n_features for index in indices)
        and len(set(indices)) == len(indices) in (1, 2)
        and all(splits.feature(index).kind != "id" for index in indices)
    ):
        refuse("features", given, "the names or indices of one or two of the model's columns")
    return list(map(int, indices))


def _regions(splits: Splits, whole: Region) -> Iterator[tuple[int, Region]]:
    """Yield each leaf that part of the region reaches, with that part."""
    stack = [(0, whole)]
    while stack:
        node, region = stack.pop()
        if splits.is_leaf(node):
            yield node, region
            continue
        split = splits[node]
        for rule in (split.rule, *split.surrogates):
            *sides, undecided = _split_spans(rule, region[rule.column])
            for child, spans in zip(splits.children(node), sides, strict=True):
                if spans:
                    stack.append((child, region | {rule.column: spans}))
            region = region | {rule.column: undecided}
            if not undecided:
                break
        else:
            is_missing = np.isnan(region[split.rule.column][0][0])
            is_left = split.missing_left if is_missing else split.unseen_left
            stack.append((splits.child(node, is_left), region))


def _typical_span(feature: Feature, column: Column) -> tuple[float, float]:
    """Return a span that holds only the median or the most frequent category."""
    codes = column.codes[~column.is_missing].astype(np.float64)
    if not len(codes):
        return np.nan, np.nan
    if feature.categories:
        index = int(np.bincount(codes.astype(np.intp)).argmax())
        return index - 0.5, index + 0.5
    median = float(np.sort(codes)[(len(codes) - 1) // 2])
    return median, median


def _split_spans(rule: Rule, spans: Spans) -> tuple[Spans, Spans, Spans]:
    """Return the spans that go left, that go right, and that the rule does not apply to."""
    if np.isnan(spans[0][0]):
        return [], [], spans
    if not rule.feature.categories:
        limit = rule.threshold
        below = [(low, min(high, limit)) for low, high in spans if low < limit or high <= limit]
        above = [(max(low, limit), high) for low, high in spans if high > limit]
        return (below, above, []) if rule.below_left else (above, below, [])
    parts: tuple[Spans, Spans, Spans] = [], [], []
    sides = dict.fromkeys(rule.left, 0) | dict.fromkeys(rule.right, 1)
    for low, high in spans:
        for category in range(round(low + 0.5), round(high + 0.5)):
            part = parts[sides.get(category, 2)]
            start = part.pop()[0] if part and part[-1][1] == category - 0.5 else category - 0.5
            part.append((start, category + 0.5))
    return parts
