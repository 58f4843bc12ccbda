"""Cross-validated loss against the size of the tree."""

from typing import Any

from cart._estimators.cross_validated import CrossValidatedTree
from cart._export.colours import CLASS_COLOURS
from cart._export.plot.canvas import GREY, matplotlib
from cart._inspect.formatting import leaves_text
from cart._inspect.splits import fitted_tree

MAX_MARKED_SIZES = 40


def plot_pruning(cv_model: CrossValidatedTree, *, ax: Any = None) -> Any:
    """Draw the held-out loss of each tree on the pruning path, and return the axes.

    Parameters
    ----------
    cv_model : fitted DecisionTreeClassifierCV or DecisionTreeRegressorCV
    ax : matplotlib.axes.Axes, optional
        By default the current axes.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import cart
    >>> model = cart.DecisionTreeClassifierCV().fit([[1], [2]] * 10, ["no", "yes"] * 10)
    >>> ax = cart.plot_pruning(model)
    """
    n_chosen = fitted_tree(cv_model).n_leaves
    if not isinstance(cv_model, CrossValidatedTree):
        raise TypeError(
            "plot_pruning needs a DecisionTreeClassifierCV or DecisionTreeRegressorCV, "
            f"not a {type(cv_model).__name__}."
        )
    results = cv_model.cv_results_
    sizes, losses, errors = results["n_leaves"], results["mean_loss"], results["std_error"]
    ax, (blue, orange, *_) = ax or matplotlib("pyplot").gca(), CLASS_COLOURS
    marker = "." if len(sizes) <= MAX_MARKED_SIZES else None
    ax.plot(sizes, losses, color=blue, marker=marker, label="Held-out loss")
    band = {"color": blue, "alpha": 0.18, "linewidth": 0, "label": "± 1 standard error"}
    ax.fill_between(sizes, losses - errors, losses + errors, **band)
    if cv_model.rule == "1se":
        limit = (losses + errors)[losses.argmin()]
        ax.axhline(limit, color=GREY, linestyle=":", label="Lowest loss + 1 standard error")
    label = f"Chosen: {leaves_text(n_chosen)}"
    ax.plot(n_chosen, losses[sizes == n_chosen][0], "o", color=orange, markersize=9, label=label)
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:,g}")
    has_room = sizes.max() < 300
    ax.xaxis.set_minor_formatter(
        lambda size, _: f"{size:g}" if has_room and size in (2, 5, 20, 50, 200) else ""
    )
    loss = (cv_model.cv_loss or cv_model.criterion).replace("_", " ")
    ax.set(xlabel="Leaves", ylabel=f"Cross-validated loss ({loss})")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    return ax
