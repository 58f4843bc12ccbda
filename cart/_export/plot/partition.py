"""The rectangles that a tree cuts in one or two columns."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from cart._export.colours import Colours
from cart._export.plot.canvas import AS_TYPED, FAINT_INK, INK, axes_or_current
from cart._input.features import Feature
from cart._input.raw import TIMES
from cart._inspect.columns import Column, Columns
from cart._inspect.formatting import DAY, PER_SECOND, printable
from cart._inspect.node_values import NodeValues, read_outcomes
from cart._inspect.splits import Rule, Splits
from cart._utils.checks import is_count, refuse
from cart._utils.optional_imports import import_extra

MAX_POINTS = 3000
MAX_TICKS = 30
JITTER = 0.3
MAX_DRAWN = 1e305  # Matplotlib overflows on wider axes.

Spans = list[tuple[float, float]]  # Category i spans from i - 0.5 to i + 0.5.
Region = dict[int, Spans]  # By plotted column.


def plot_partition(model: Any, X: Any, y: Any, features: Any = None, *, ax: Any = None) -> Any:
    """Draw the tree's regions in one or two columns under the rows of X, and return the axes.

    Any other column that the tree splits on is held at its median or commonest level in X.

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
    """
    splits, node_values = Splits(model), NodeValues(model)
    plotted = _plotted_columns(splits, features)
    columns, n_rows = Columns(splits, X), len(model.apply(X))
    outcomes = read_outcomes(node_values, y, n_rows)[:, 0]
    scales = [Scale(splits.feature(index), columns[index]) for index in plotted]
    colours = Colours(node_values, splits.tree.feature < 0)
    ax = axes_or_current(ax, "plot_partition")
    patches = import_extra("matplotlib.patches", "plot", "plot_partition")
    random = np.random.default_rng(0)
    rows = np.flatnonzero(np.all([np.isfinite(scale.codes) for scale in scales], axis=0))
    rows = random.permutation(rows)[:MAX_POINTS]

    whole = {index: [scale.limits] for index, scale in zip(plotted, scales, strict=True)}
    corners, tints, steps = [], [], []
    for leaf, region in _regions(splits, columns, whole):
        for span in region[plotted[0]]:
            left, right = scales[0].place(np.array(span))
            for rise in region[plotted[1]] if len(plotted) > 1 else [(0, 1)]:
                low, high = scales[1].place(np.array(rise)) if len(plotted) > 1 else rise
                corners.append([(left, low), (right, low), (right, high), (left, high)])
                tints.append(colours.tint(leaf))
            steps.append((node_values.predictions[leaf, 0], left, right))
    collections = import_extra("matplotlib.collections", "plot", "plot_partition")
    style = {"facecolors": tints, "edgecolors": FAINT_INK, "linewidths": 0.5}
    style["transform"] = ax.transData if len(plotted) > 1 else ax.get_xaxis_transform()
    ax.add_collection(collections.PolyCollection(corners, **style), autolim=False)

    points = [scale.scatter(rows, random) for scale in scales]
    if len(plotted) == 1 and node_values.labels:
        points.append(outcomes[rows] + random.uniform(-JITTER, JITTER, len(rows)))
        _name_ticks(ax.yaxis, node_values.names[0])
    elif len(plotted) == 1:
        points.append(outcomes[rows])
        ax.hlines(*zip(*steps, strict=True), color=INK, linewidth=2, zorder=3)
        ax.set_ylabel("Outcome, and the prediction as a line")
    colour_of = colours.of_class.__getitem__ if node_values.labels else colours.of_number
    fills = [colour_of(outcome) for outcome in outcomes[rows].tolist()]
    edges = "white" if node_values.labels else FAINT_INK
    ax.scatter(*points, c=fills or None, s=16, edgecolors=edges, linewidths=0.3, zorder=2)
    for scale, axis, set_limits in zip(
        scales, (ax.xaxis, ax.yaxis), (ax.set_xlim, ax.set_ylim), strict=False
    ):
        scale.label(axis)
        set_limits(*scale.place(np.array(scale.limits)))

    keys = [patches.Patch(color=colour) for _, colour in colours.legend]
    legend = ax.legend(keys, ["key"] * len(keys), framealpha=0.9, loc="best")
    for text, (name, _) in zip(legend.get_texts(), colours.legend, strict=True):
        text.set(text=name, **AS_TYPED)
    if set(splits.used_columns) - set(plotted):
        note = "Regions are for the median or commonest value of the other columns"
        ax.set_title(note, loc="left", fontsize="small", color=FAINT_INK)
    return ax


class Scale:
    """One plotted column. Times are placed in days, as Matplotlib's dates are."""

    def __init__(self, feature: Feature, column: Column) -> None:
        self.feature = feature
        self.codes = np.where(column.is_missing, np.nan, column.codes).astype(np.float64)
        known = self.codes[np.isfinite(self.codes)]
        if feature.categories:
            self.codes[self.codes == len(feature.categories)] = np.nan  # New levels have no place.
            self.limits = -0.5, len(feature.categories) - 0.5
        elif np.abs(known).max(initial=0) > MAX_DRAWN:
            raise ValueError(f"Column {feature.name!r} holds values too large to draw. Rescale it.")
        elif len(known):
            room = 0.04 * (np.ptp(known) or abs(known[0]) or 1)
            self.limits = known.min() - room, known.max() + room
        else:
            raise ValueError(f"X has no finite value in column {feature.name!r} to plot.")

    def place(self, codes: Any) -> Any:
        if self.feature.kind not in TIMES:
            return codes
        dates = import_extra("matplotlib.dates", "plot", "plot_partition")
        start = 0 if self.feature.kind == "duration" else dates.date2num(np.datetime64(0, "D"))
        return start + codes / (DAY * PER_SECOND[self.feature.unit])

    def scatter(self, rows: Any, random: "np.random.Generator") -> Any:
        jitter = random.uniform(-JITTER, JITTER, len(rows)) if self.feature.categories else 0
        return self.place(self.codes[rows]) + jitter

    def label(self, axis: Any) -> None:
        feature = self.feature
        unit = " (days)" if feature.kind == "duration" else " (UTC)" if feature.zone else ""
        axis.set_label_text(printable(feature.name) + unit, **AS_TYPED)
        if feature.categories:
            _name_ticks(axis, list(map(printable, feature.categories)))
        elif feature.kind in ("date", "datetime"):
            dates = import_extra("matplotlib.dates", "plot", "plot_partition")
            axis.set_major_locator(dates.AutoDateLocator(tz="UTC"))
            axis.set_major_formatter(dates.ConciseDateFormatter(axis.get_major_locator(), tz="UTC"))


def _name_ticks(axis: Any, names: list[str]) -> None:
    step = -(-len(names) // MAX_TICKS)
    is_crowded = axis.axis_name == "x" and sum(map(len, names[::step])) > 50
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axis.set_ticks(range(0, len(names), step), names[::step], **AS_TYPED, **slant)


def _plotted_columns(splits: Splits, given: Any) -> list[int]:
    tree = splits.tree
    if given is None:
        importances = tree.compute_feature_importances()
        best = sorted(splits.used_columns, key=lambda index: -importances[index])[:2]
        usable = (index for index in range(tree.n_features) if splits.feature(index).kind != "id")
        given = sorted(best) or list(islice(usable, 1))
    items = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
    names = {feature.name: index for index, feature in enumerate(tree._schema.features)}
    indices: list[Any] = [
        names.get(item, item) if isinstance(item, str) else item for item in items
    ]
    if not (
        all(is_count(index, 0) and index < tree.n_features for index in indices)
        and len(set(indices)) == len(indices) in (1, 2)
        and all(splits.feature(index).kind != "id" for index in indices)
    ):
        refuse("features", given, "the names or indices of one or two of the model's columns")
    return list(map(int, indices))


def _regions(splits: Splits, columns: Columns, whole: Region) -> Iterator[tuple[int, Region]]:
    typical: dict[int, float] = {}
    stack = [(0, whole)]
    while stack:
        node, region = stack.pop()
        if splits.is_leaf(node):
            yield node, region
            continue
        split = splits[node]
        is_left, rest = split.unseen_left, region
        for rule in (split.rule, *split.surrogates):
            if rule.column in region:
                *sides, unplaced = _part(rule, rest[rule.column])
                for child, spans in zip((node + 1, splits.rights[node]), sides, strict=True):
                    stack += [(child, rest | {rule.column: spans})] * bool(spans)
                rest = rest | {rule.column: unplaced}
                if not unplaced:
                    break
                continue
            if rule.column not in typical:
                typical[rule.column] = _typical(rule.feature, columns[rule.column])
            side = _side(rule, typical[rule.column])
            if side is not None:
                is_left = side
                break
            if rule is split.rule and np.isnan(typical[rule.column]):
                is_left = split.missing_left
        if all(rest.values()):
            stack.append((splits.child(node, is_left), rest))


def _typical(feature: Feature, column: Column) -> float:
    codes = column.codes[~column.is_missing]
    if not len(codes):
        return np.nan
    if feature.categories:
        return int(np.bincount(codes.astype(np.intp)).argmax())
    return float(np.quantile(codes.astype(np.float64), 0.5, method="lower"))


def _side(rule: Rule, code: float) -> bool | None:
    """Whether a value goes left, or None if the rule cannot place it."""
    if rule.feature.categories:
        return True if code in rule.left else False if code in rule.right else None
    return None if np.isnan(code) else (code <= rule.threshold) == rule.below_left


def _part(rule: Rule, spans: Spans) -> tuple[Spans, Spans, Spans]:
    """What goes left, what goes right, and what the rule cannot place."""
    if not rule.feature.categories:
        cut = rule.threshold
        below = [(low, min(high, cut)) for low, high in spans if low < cut]
        above = [(max(low, cut), high) for low, high in spans if high > cut]
        return (below, above, []) if rule.below_left else (above, below, [])
    parts: tuple[Spans, Spans, Spans] = [], [], []
    sides = dict.fromkeys(rule.left, 0) | dict.fromkeys(rule.right, 1)
    for low, high in spans:
        for level in range(round(low + 0.5), round(high + 0.5)):
            own = parts[sides.get(level, 2)]
            start = own.pop()[0] if own and own[-1][1] == level - 0.5 else level - 0.5
            own.append((start, level + 0.5))
    return parts
