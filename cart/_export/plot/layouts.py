"""The two layouts of `plot_tree`. Text is measured first, and the figure is sized to hold it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from itertools import zip_longest

from cart._export.colours import Colours
from cart._export.plot.canvas import GREY, LINE_COLOUR, Canvas
from cart._inspect.conditions import fallback_note
from cart._inspect.splits import Splits

THINNEST, THICKEST = 0.8, 11  # The widths of edges, in points.


@dataclass
class DrawnNode:
    """A node in the plot. `x` and `y` are where the edge to it ends."""

    node: int
    parent: DrawnNode | None
    label: list[str]  # The text on the edge that leads to it.
    title: str
    details: list[str]
    children: list[DrawnNode] = field(default_factory=list)
    x: float = 0
    y: float = 0


@dataclass
class Layout(ABC):
    """Each subtree has its own band of the plot, so that nothing can overlap."""

    canvas: Canvas
    shown: list[DrawnNode]
    splits: Splits
    colours: Colours
    filled: bool
    rounded: bool

    def __post_init__(self) -> None:
        self.nodes = self.colours.nodes
        self.leaves = [item for item in self.shown if not item.children]
        self.em, self.line = self.canvas.font_size, self.canvas.line
        self.title_width = self.canvas.width(*(item.title for item in self.leaves), is_bold=True)

    @abstractmethod
    def arrange(self) -> tuple[float, float]:
        """Set each node's position, and return the width and height of the tree."""

    @abstractmethod
    def draw_edge(self, item: DrawnNode, width: float) -> None: ...

    @abstractmethod
    def draw_leaf(self, item: DrawnNode) -> None: ...

    def draw(self, may_shrink: bool) -> None:
        canvas, em, rows = self.canvas, self.em, self.nodes.rows
        width, height = self.arrange()
        notes = ["Thicker lines carry more rows. " + fallback_note(self.splits)]
        if len(self.leaves) < (n_leaves := self.splits.tree.n_leaves):
            notes.append(f"Dashed boxes split further: the tree has {n_leaves:,} leaves.")
        width = max(width, canvas.width(*notes) * 0.9 + 2 * em)
        heading = "Class:" if self.nodes.labels else f"{self.nodes.statistic.capitalize()}:"
        top = height + 1.5 * self.line
        x, y, legend = 2 * em + canvas.width(heading), top, []
        for name, colour in self.colours.legend:
            room = canvas.width(name) + 3 * em
            if x + room > width and x > em:
                x, y = em, y + self.line
            legend.append((x, y, name, colour))
            x, width = x + room, max(width, room)
        canvas.fit(width, y + (len(notes) + 1.3) * self.line, may_shrink)
        for item in self.shown:
            self.draw_edge(item, THINNEST + (THICKEST - THINNEST) * rows[item.node] / rows[0])
        for item in self.leaves:
            self.draw_leaf(item)
        canvas.text(em, top, heading, "left")
        for key_x, key_y, name, colour in legend:
            canvas.box(key_x, key_y - em / 2, em, em, facecolor=colour)
            canvas.text(key_x + 1.4 * em, key_y, name, "left")
        for number, note in enumerate(notes):
            note_y = y + (number + 1.4) * self.line
            canvas.text(em, note_y, note, "left", color=GREY, fontsize=0.9 * em)

    def spread(self, axis: int, leaf_size: float, spacing: float) -> tuple[dict[int, float], float]:
        """Return each node's position along the axis of the leaves, and that axis's length."""
        sizes = {item.node: self.label_size(item)[axis] + spacing for item in self.shown}
        bands: dict[int, float] = {}
        for item in reversed(self.shown):
            inner = sum(bands[child.node] for child in item.children) or leaf_size + spacing
            bands[item.node] = max(inner, sizes[item.node])
        starts = {0: spacing / 2}
        for item in self.shown:
            inner = sum(bands[child.node] for child in item.children)
            start = starts[item.node] + (bands[item.node] - inner) / 2
            for child in item.children:
                starts[child.node], start = start, start + bands[child.node]
        positions: dict[int, float] = {}
        for item in reversed(self.shown):
            start, band, half = starts[item.node], bands[item.node], sizes[item.node] / 2
            below = [positions[child.node] for child in item.children]
            middle = sum(below) / 2 if below else start + band / 2
            positions[item.node] = min(max(middle, start + half), start + band - half)
        return positions, bands[0] + spacing

    def label_size(self, item: DrawnNode) -> tuple[float, float]:
        width = self.canvas.width(*item.label, is_bold=not item.parent)
        return width + 0.6 * self.em, len(item.label) * self.line + 0.2 * self.em

    def draw_label(self, item: DrawnNode, x: float, y: float) -> None:
        width, height = self.label_size(item)
        self.canvas.box(x - width / 2, y - height / 2, width, height, facecolor="white")
        weight = "normal" if item.parent else "bold"
        self.canvas.text(x, y, "\n".join(item.label), weight=weight, linespacing=1.15)

    def draw_frame(self, item: DrawnNode, x: float, y: float, width: float, height: float) -> None:
        is_truncated = not self.splits.is_leaf(item.node)
        self.canvas.box(
            *(x, y, width, height, 0.4 * self.em if self.rounded else 0),
            facecolor=self.colours.tint(item.node) if self.filled else "white",
            edgecolor=GREY if is_truncated else LINE_COLOUR,
            linestyle="--" if is_truncated else "-",
            linewidth=0.8,
        )


class TopDown(Layout):
    label_characters = 22

    def arrange(self) -> tuple[float, float]:
        canvas, em = self.canvas, self.em
        details = [line for item in self.leaves for line in item.details]
        self.box_width = max(self.title_width, canvas.width(*details), 4 * em) + 1.2 * em
        self.box_height = (max(len(item.details) for item in self.leaves) + 2.7) * self.line
        positions, width = self.spread(0, self.box_width, em)
        root_y = self.label_size(self.shown[0])[1] + 2.3 * em
        for item in self.shown:
            item.x = positions[item.node]
            item.y = item.parent.y + self.edge_height(item.parent) if item.parent else root_y
        bottom = max(item.y for item in self.shown)
        for item in self.leaves:
            item.y = bottom
        return width, bottom + self.box_height

    def edge_height(self, parent: DrawnNode) -> float:
        return max(self.label_size(child)[1] for child in parent.children) + 3 * self.em

    def draw_edge(self, item: DrawnNode, width: float) -> None:
        if item.parent is None:
            middle = self.label_size(item)[1] / 2 + self.em
            self.canvas.path([item.x] * 2, [middle, item.y], width)
        else:
            middle = item.parent.y + self.edge_height(item.parent) / 2
            xs, ys = [item.parent.x, item.x, item.x], [item.parent.y, item.parent.y, item.y]
            self.canvas.path(xs, ys, width)
        self.draw_label(item, item.x, middle)

    def draw_leaf(self, item: DrawnNode) -> None:
        canvas, left, inset = self.canvas, item.x - self.box_width / 2, 0.6 * self.em
        self.draw_frame(item, left, item.y, self.box_width, self.box_height)
        canvas.text(item.x, item.y + 0.9 * self.line, item.title, weight="bold")
        bar = self.colours.bar(item.node)
        canvas.bar(left + inset, item.y + 1.9 * self.line, self.box_width - 2 * inset, bar)
        for number, line in enumerate(item.details):
            canvas.text(item.x, item.y + (number + 2.9) * self.line, line)


class Sideways(Layout):
    label_characters = 30
    bar_width = 6  # In font sizes.

    def arrange(self) -> tuple[float, float]:
        canvas, em = self.canvas, self.em
        columns = list(zip_longest(*(item.details for item in self.leaves), fillvalue=""))
        self.widths, n_columns = [canvas.width(*column) for column in columns], len(columns)
        self.box_width = self.title_width + sum(self.widths) + (self.bar_width + n_columns + 2) * em
        self.box_height = self.line + 0.5 * em
        positions, height = self.spread(1, self.box_height, 0.4 * em)
        for item in self.shown:
            start = item.parent.x + 2.6 * em if item.parent else 2 * em
            item.x, item.y = start + self.label_size(item)[0], positions[item.node]
        right = max(item.x for item in self.shown)
        for item in self.leaves:
            item.x = right
        return right + self.box_width + em, height

    def draw_edge(self, item: DrawnNode, width: float) -> None:
        half = self.label_size(item)[0] / 2
        if item.parent is None:
            middle = half + self.em / 2
            self.canvas.path([middle, item.x], [item.y] * 2, width)
        else:
            middle = item.parent.x + 1.3 * self.em + half
            xs, ys = [item.parent.x, item.parent.x, item.x], [item.parent.y, item.y, item.y]
            self.canvas.path(xs, ys, width)
        self.draw_label(item, middle, item.y)

    def draw_leaf(self, item: DrawnNode) -> None:
        canvas, em, x = self.canvas, self.em, item.x + self.em / 2
        self.draw_frame(item, item.x, item.y - self.box_height / 2, self.box_width, self.box_height)
        canvas.text(x, item.y, item.title, "left", weight="bold")
        x += self.title_width + em
        canvas.bar(x, item.y, self.bar_width * em, self.colours.bar(item.node))
        x += self.bar_width * em
        for line, width in zip(item.details, self.widths, strict=False):
            x += width + em
            canvas.text(x, item.y, line, "right")
