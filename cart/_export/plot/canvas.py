"""Drawing on Matplotlib axes in points. Text is never interpreted as maths or TeX."""

from typing import Any

from cart._utils.optional_imports import import_extra

BLACK, GREY, LINE_COLOUR, BAR_BACKGROUND = "#1c2329", "#5a646d", "#aab3bb", "#e6e9ec"
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
LINE_HEIGHT = 1.3  # In font sizes.
POINTS_PER_INCH = 72
TITLE_ROOM = 30  # Points left above the axes, if the figure has no others.
TEXT_WIDTH_MARGIN = 1.06  # On screen, text may be this much wider than its outline.


def matplotlib(module: str) -> Any:
    return import_extra(f"matplotlib.{module}", "plot", "Plotting")


class Canvas:
    """Axes whose unit is the point, with y running down."""

    def __init__(self, ax: Any, font_size: float) -> None:
        self.ax, self.font_size, self.line = ax, font_size, LINE_HEIGHT * font_size
        self.texts: list[Any] = []

    def width(self, *lines: str, is_bold: bool = False) -> float:
        weight = "bold" if is_bold else "normal"
        font = matplotlib("font_manager").FontProperties(size=self.font_size, weight=weight)
        measure = matplotlib("textpath").text_to_path.get_text_width_height_descent
        widths = [float(measure(line, font, False)[0]) for line in lines]
        return TEXT_WIDTH_MARGIN * max(widths, default=0)

    def fit(self, width: float, height: float, may_shrink: bool) -> None:
        """Clear the axes, and grow the figure until a drawing of this size fits in them."""
        ax, figure = self.ax, self.ax.figure.figure  # The first may be a subfigure.
        title = ax.get_title()
        ax.clear()
        ax.set_title(title)
        ax.set_axis_off()
        if figure.axes == [ax] and ax.figure is figure:
            size = [width / POINTS_PER_INCH, (height + TITLE_ROOM) / POINTS_PER_INCH]
            figure.set_size_inches(size if may_shrink else figure.get_size_inches().clip(size))
            ax.set_position((0, 0, 1, 1 - TITLE_ROOM / POINTS_PER_INCH / figure.get_figheight()))
        room = ax.bbox.size * POINTS_PER_INCH / figure.dpi
        growth = ((width, height) / room).clip(1)
        figure.set_size_inches(figure.get_size_inches() * growth)
        spare_width, spare_height = room * growth - (width, height)
        ax.set_xlim(-spare_width / 2, width + spare_width / 2)
        ax.set_ylim(height + spare_height / 2, -spare_height / 2)

    def text(self, x: float, y: float, text: str, align: str = "center", **style: Any) -> None:
        """Draw text that is vertically centred on `y`."""
        style = {"color": BLACK, "fontsize": self.font_size, "zorder": 4} | PLAIN_TEXT | style
        self.texts.append(self.ax.text(x, y, text, ha=align, va="center", **style))

    def box(
        self, x: float, y: float, width: float, height: float, rounding: float = 0, **style: Any
    ) -> None:
        shape = f"round,pad=0,rounding_size={rounding}" if rounding else "square,pad=0"
        style = {"linewidth": 0, "zorder": 3, "clip_on": False} | style
        kind = matplotlib("patches").FancyBboxPatch
        self.ax.add_artist(kind((x, y), width, height, shape, **style))

    def path(self, xs: list[float], ys: list[float], width: float) -> None:
        style = {"color": LINE_COLOUR, "solid_capstyle": "butt", "solid_joinstyle": "round"}
        self.ax.add_artist(matplotlib("lines").Line2D(xs, ys, linewidth=width, zorder=1, **style))

    def bar(self, x: float, y: float, width: float, parts: list[tuple[float, str]]) -> None:
        height = 0.7 * self.font_size
        self.box(x, y - height / 2, width, height, facecolor=BAR_BACKGROUND)
        for length, colour in parts:
            self.box(x, y - height / 2, length * width, height, facecolor=colour)
            x += length * width
