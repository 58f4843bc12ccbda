"""The colour of each node, and the legend for it. Several outputs are coloured by the first."""

from typing import Any

import numpy as np

from cart._inspect.formatting import number_text
from cart._inspect.node_values import NodeValues
from cart._utils.checks import refuse
from cart._utils.optional_imports import import_extra

# Okabe and Ito's palette, whose colours stay apart in each common form of colour blindness.
CLASS_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")
OTHER = "#999999"
# Numbers run from light to dark in one hue, which needs no colour vision.
LOWEST, HIGHEST = "#dcecf7", "#08457e"
N_SHADES_IN_LEGEND = 5


def blend(start: str, end: str, fraction: float) -> str:
    pairs = zip(bytes.fromhex(start[1:]), bytes.fromhex(end[1:]), strict=True)
    return "#" + bytes(round(low + (high - low) * fraction) for low, high in pairs).hex()


class Colours:
    """Colours that are scaled to the nodes that a view shows as `leaves`."""

    def __init__(self, nodes: NodeValues, leaves: Any, given: Any = None) -> None:
        self.nodes, values = nodes, nodes.predictions[leaves, 0]
        self.of_class: list[str] = []
        if nodes.labels:
            self.of_class = self._class_colours(values, given)
            pairs = list(zip(nodes.names[0], self.of_class, strict=True))
            self.legend = [pair for pair in pairs if pair[1] != OTHER or given is not None]
            if len(self.legend) < len(pairs):
                self.legend.append(("other", OTHER))
        else:
            self.low, self.high = float(values.min()), float(values.max())
            self.darkest = HIGHEST if given is None else _as_hex(given, 1)[0]
            n_shades = N_SHADES_IN_LEGEND if self.low < self.high else 1
            fractions = np.linspace(0, 1, n_shades).tolist()
            steps = [self.low * (1 - fraction) + self.high * fraction for fraction in fractions]
            self.legend = [(number_text(step, 0), self.of_value(step)) for step in steps]

    def position(self, value: float) -> float:
        """Return 0 for the lowest leaf and 1 for the highest. Halving avoids overflow."""
        span = self.high / 2 - self.low / 2
        return min(max((value / 2 - self.low / 2) / span, 0), 1) if span else 0.5

    def of_value(self, value: Any) -> str:
        """Return the colour of a class's index or of a number."""
        if self.of_class:
            return self.of_class[int(value)]
        return blend(LOWEST, self.darkest, self.position(float(value)))

    def tint(self, node: int) -> str:
        """Return the node's colour, made pale enough for black text."""
        colour = self.of_value(self.nodes.predictions[node, 0])
        return blend("#ffffff", colour, 0.22 if self.of_class else 0.4)

    def bar(self, node: int) -> list[tuple[float, str]]:
        """Return the length and colour of each part of a node's bar, whose full length is 1."""
        if not self.of_class:
            value = float(self.nodes.predictions[node, 0])
            return [(0.04 + 0.96 * self.position(value), self.of_value(value))]
        lengths: dict[str, float] = {}
        for colour, rate in zip(self.of_class, self.nodes.rates[node, 0].tolist(), strict=False):
            lengths[colour] = lengths.get(colour, 0) + rate
        parts = [(length, colour) for colour, length in lengths.items() if length]
        # The rate that is printed for two classes is the second's, so its part comes first.
        return parts[::-1] if len(self.of_class) == 2 else parts

    def _class_colours(self, predicted: Any, given: Any) -> list[str]:
        n_classes = len(self.nodes.names[0])
        if given is not None:
            return _as_hex(given, n_classes)
        usage = np.bincount(predicted, minlength=n_classes) + self.nodes.rates[0, 0, :n_classes]
        chosen = np.sort(np.argsort(-usage, kind="stable")[: len(CLASS_COLOURS)])
        colours = dict(zip(chosen.tolist(), CLASS_COLOURS, strict=False))
        return [colours.get(index, OTHER) for index in range(n_classes)]


def _as_hex(given: Any, count: int) -> list[str]:
    to_hex = import_extra("matplotlib.colors", "plot", "fill_colors").to_hex
    try:
        colours = [to_hex(colour) for colour in ([given] if isinstance(given, str) else given)]
    except TypeError, ValueError:
        colours = []
    if len(colours) < count:
        refuse("fill_colors", given, f"a list of {count} Matplotlib colours")
    return colours[:count]
