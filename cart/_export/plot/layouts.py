"""The two layouts of `plot_tree`. Text is measured first, and the figure is sized to hold it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from cart._export.colours import Colours
from cart._export.plot.canvas import FAINT_INK, LINE, Canvas
from cart._inspect.conditions import fallback_note
from cart._inspect.splits import Splits

THINNEST, THICKEST = 0.8, 11  # Edges, in points.


@dataclass
class Shown:
    """A node in the picture. Its point is where its edge ends."""

    node: int
    parent: "Shown | None"
    label: list[str]  # On the edge that leads to it.
    details: list[str]
    children: list["Shown"] = field(default_factory=list)
    x: float = 0
    y: float = 0


class Picture(ABC):
    """Each subtree has a band of its own across the picture, so that nothing can overlap."""

    label_characters: int

    def __init__(
        self,
        canvas: Canvas,
        shown: list[Shown],
        splits: Splits,
        colours: Colours,
        filled: bool,
        rounded: bool,
    ) -> None:
        self.canvas, self.shown, self.splits, self.colours = canvas, shown, splits, colours
        self.node_values, self.filled, self.rounded = colours.node_values, filled, rounded
        self.leaves = [own for own in shown if not own.children]
        self.em, self.line = canvas.font_size, canvas.line
        self.titles = {own.node: self.node_values.prediction_text(own.node) for own in self.leaves}

    @abstractmethod
    def arrange(self) -> tuple[float, float]:
        """Give each node its point, and return the width and height of the tree."""

    @abstractmethod
    def draw_edge(self, own: Shown, width: float) -> None: ...

    @abstractmethod
    def draw_leaf(self, own: Shown) -> None: ...

    def draw(self, may_shrink: bool) -> None:
        canvas, em, rows = self.canvas, self.em, self.node_values.rows
        width, height = self.arrange()
        notes = ["Thicker lines carry more rows. " + fallback_note(self.splits)]
        if len(self.leaves) < self.splits.tree.n_leaves:
            notes.append(
                f"Dashed boxes split further: the tree has {self.splits.tree.n_leaves:,} leaves."
            )
        width = max(width, canvas.width(*notes) * 0.9 + 2 * em)
        heading = (
            "Class:" if self.node_values.labels else f"{self.node_values.statistic.capitalize()}:"
        )
        top = height + 1.5 * self.line
        x, y, keys = 2 * em + canvas.width(heading), top, []
        for name, colour in self.colours.legend:
            room = canvas.width(name) + 3 * em
            if x + room > width and x > em:
                x, y = em, y + self.line
            keys.append((x, y, name, colour))
            x, width = x + room, max(width, room)
        canvas.fit(width, y + (len(notes) + 1.3) * self.line, may_shrink)
        for own in self.shown:
            self.draw_edge(own, THINNEST + (THICKEST - THINNEST) * rows[own.node] / rows[0])
        for own in self.leaves:
            self.draw_leaf(own)
        canvas.text(em, top, heading, "left")
        for key_x, key_y, name, colour in keys:
            canvas.box(key_x, key_y - em / 2, em, em, facecolor=colour)
            canvas.text(key_x + 1.4 * em, key_y, name, "left")
        for number, note in enumerate(notes):
            place = y + (number + 1.4) * self.line
            canvas.text(em, place, note, "left", color=FAINT_INK, fontsize=0.9 * em)

    def spread(self, axis: int, leaf_size: float, gap: float) -> tuple[dict[int, float], float]:
        """Each node's place along the axis that the leaves line up on, and the length of that."""
        sizes = {own.node: self.label_size(own)[axis] + gap for own in self.shown}
        bands: dict[int, float] = {}
        for own in reversed(self.shown):
            inner = sum(bands[child.node] for child in own.children) or leaf_size + gap
            bands[own.node] = max(inner, sizes[own.node])
        starts = {0: gap / 2}
        for own in self.shown:
            inner = sum(bands[child.node] for child in own.children)
            start = starts[own.node] + (bands[own.node] - inner) / 2
            for child in own.children:
                starts[child.node], start = start, start + bands[child.node]
        places: dict[int, float] = {}
        for own in reversed(self.shown):
            start, band, half = starts[own.node], bands[own.node], sizes[own.node] / 2
            middle = sum(places[child.node] for child in own.children) / 2 or start + band / 2
            places[own.node] = min(max(middle, start + half), start + band - half)
        return places, bands[0] + gap

    def label_size(self, own: Shown) -> tuple[float, float]:
        width = self.canvas.width(*own.label, is_bold=not own.parent)
        return width + 0.6 * self.em, len(own.label) * self.line + 0.2 * self.em

    def draw_label(self, own: Shown, x: float, y: float) -> None:
        width, height = self.label_size(own)
        self.canvas.box(x - width / 2, y - height / 2, width, height, facecolor="white")
        weight = "normal" if own.parent else "bold"
        self.canvas.text(x, y, "\n".join(own.label), weight=weight, linespacing=1.15)

    def draw_frame(self, own: Shown, x: float, y: float, width: float, height: float) -> None:
        is_stub = not self.splits.is_leaf(own.node)
        self.canvas.box(
            *(x, y, width, height, 0.4 * self.em * self.rounded),
            facecolor=self.colours.tint(own.node) if self.filled else "white",
            edgecolor=FAINT_INK if is_stub else LINE,
            linestyle="--" if is_stub else "-",
            linewidth=0.8,
        )


class TopDown(Picture):
    label_characters = 22

    def arrange(self) -> tuple[float, float]:
        canvas, em = self.canvas, self.em
        details = [line for own in self.leaves for line in own.details]
        widest = max(canvas.width(*self.titles.values(), is_bold=True), canvas.width(*details))
        self.box_width = max(widest, 4 * em) + 1.2 * em
        self.box_height = (max(len(own.details) for own in self.leaves) + 2.7) * self.line
        places, width = self.spread(0, self.box_width, em)
        for own in self.shown:
            own.x = places[own.node]
            own.y = (
                own.parent.y + self.drop(own.parent)
                if own.parent
                else self.label_size(own)[1] + 2.3 * em
            )
        bottom = max(own.y for own in self.shown)
        for own in self.leaves:
            own.y = bottom
        return width, bottom + self.box_height

    def drop(self, parent: Shown) -> float:
        return max(self.label_size(child)[1] for child in parent.children) + 3 * self.em

    def draw_edge(self, own: Shown, width: float) -> None:
        if own.parent is None:
            middle = self.label_size(own)[1] / 2 + self.em
            self.canvas.path([own.x] * 2, [middle, own.y], width)
        else:
            middle = own.parent.y + self.drop(own.parent) / 2
            xs, ys = [own.parent.x, own.x, own.x], [own.parent.y, own.parent.y, own.y]
            self.canvas.path(xs, ys, width)
        self.draw_label(own, own.x, middle)

    def draw_leaf(self, own: Shown) -> None:
        canvas, left, inset = self.canvas, own.x - self.box_width / 2, 0.6 * self.em
        self.draw_frame(own, left, own.y, self.box_width, self.box_height)
        canvas.text(own.x, own.y + 0.9 * self.line, self.titles[own.node], weight="bold")
        bar = self.colours.bar(own.node)
        canvas.bar(left + inset, own.y + 1.9 * self.line, self.box_width - 2 * inset, bar)
        for number, line in enumerate(own.details):
            canvas.text(own.x, own.y + (number + 2.9) * self.line, line)


class Sideways(Picture):
    label_characters = 30
    bar_width = 6  # In font sizes.

    def arrange(self) -> tuple[float, float]:
        canvas, em = self.canvas, self.em
        n_columns = max(len(own.details) for own in self.leaves)
        self.title_width = canvas.width(*self.titles.values(), is_bold=True)
        self.widths = [
            canvas.width(*(own.details[column] for own in self.leaves if column < len(own.details)))
            for column in range(n_columns)
        ]
        self.box_width = self.title_width + sum(self.widths) + (self.bar_width + n_columns + 2) * em
        self.box_height = self.line + 0.5 * em
        places, height = self.spread(1, self.box_height, 0.4 * em)
        for own in self.shown:
            own.x = (own.parent.x + 2.6 * em if own.parent else 2 * em) + self.label_size(own)[0]
            own.y = places[own.node]
        right = max(own.x for own in self.shown)
        for own in self.leaves:
            own.x = right
        return right + self.box_width + em, height

    def draw_edge(self, own: Shown, width: float) -> None:
        half = self.label_size(own)[0] / 2
        if own.parent is None:
            middle = half + self.em / 2
            self.canvas.path([middle, own.x], [own.y] * 2, width)
        else:
            middle = own.parent.x + 1.3 * self.em + half
            xs, ys = [own.parent.x, own.parent.x, own.x], [own.parent.y, own.y, own.y]
            self.canvas.path(xs, ys, width)
        self.draw_label(own, middle, own.y)

    def draw_leaf(self, own: Shown) -> None:
        canvas, em, x = self.canvas, self.em, own.x + self.em / 2
        self.draw_frame(own, own.x, own.y - self.box_height / 2, self.box_width, self.box_height)
        canvas.text(x, own.y, self.titles[own.node], "left", weight="bold")
        x += self.title_width + em
        canvas.bar(x, own.y, self.bar_width * em, self.colours.bar(own.node))
        x += self.bar_width * em
        for line, width in zip(own.details, self.widths, strict=False):
            x += width + em
            canvas.text(x, own.y, line, "right")
