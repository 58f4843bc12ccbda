"""The sweep's ratios as one picture."""

from matplotlib.figure import Figure

GOAL = 2  # Every case should be this many times as fast as the fastest peer.


def _duration(seconds):
    unit, size = next(pair for pair in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)) if seconds >= pair[1])
    return f"{seconds / size:.3g} {unit}"


def _draw_group(axes, title, results):
    names = sorted(results, key=lambda name: results[name].ratio)
    ratios = [results[name].ratio for name in names]
    colours = ["#c0392b" if ratio < GOAL else "#2a6f97" for ratio in ratios]
    bars = axes.barh(names, [ratio - 1 for ratio in ratios], left=1, color=colours)
    labels = [
        f"{result.ratio:.1f}× {result.peer_name}, {_duration(result.own)}"  # noqa: RUF001
        for result in map(results.get, names)
    ]
    axes.bar_label(bars, labels, padding=3, fontsize=8)
    axes.axvline(GOAL, color="grey", linewidth=0.8, linestyle=":")
    axes.set(xscale="log", xlim=(0.8, 1500), ylim=(-0.7, len(names) - 0.3))
    axes.set_xticks([1, 2, 5, 10, 20, 50, 100], ["1", "2", "5", "10", "20", "50", "100"])
    axes.set_title(title, loc="left", fontweight="bold")
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)


def draw(groups, results, path):
    """`groups` maps each of four titles to the names of its cases."""
    figure, titles = Figure(figsize=(12, 12.5), layout="constrained"), list(groups)
    figure.suptitle("cart's speed over that of the fastest peer, and cart's time")
    for half, pair in zip(figure.subfigures(1, 2), (titles[:2], titles[2:]), strict=True):
        heights = [len(groups[title]) + 1 for title in pair]
        for axes, title in zip(half.subplots(2, height_ratios=heights), pair, strict=True):
            _draw_group(axes, title, {name: results[name] for name in groups[title]})
    figure.savefig(path, dpi=90)
