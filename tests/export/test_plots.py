"""The Matplotlib pictures, measured as they are drawn."""

import itertools

import numpy as np
import pandas as pd
import pytest
from export_cases import CASES, CONVERTED, HOSTILE, converted, deep, fitted

import cart

pytest.importorskip("matplotlib").use("agg")
pyplot = pytest.importorskip("matplotlib.pyplot")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def assert_legible(texts):
    axes = texts[0].axes
    axes.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in texts]
    assert min(text.get_fontsize() for text in texts) >= 9
    for box in boxes:
        assert axes.bbox.padded(1).count_contains(box.corners()) == 4
    for (first, box), (second, other) in itertools.combinations(zip(texts, boxes, strict=True), 2):
        assert not box.overlaps(other), (first, second)


@pytest.mark.parametrize("n_leaves", [1, 8, 30, 200])
@pytest.mark.parametrize("name", ["classes", "numbers"])
def test_no_text_overlaps_and_the_leaves_account_for_every_row(name, n_leaves):
    model, X, y = fitted(name)
    model = type(model)(max_leaf_nodes=max(n_leaves, 2), ccp_alpha=9 * (n_leaves == 1)).fit(X, y)
    texts = cart.plot_tree(model, filled=True, node_ids=True)
    assert_legible(texts)
    words = [text.get_text().split() for text in texts]
    sizes = [int(own[0]) for own in words if own[1:] in (["row"], ["rows"])]
    stubs = [int(own[1]) for own in words if own[:1] == ["+"]]
    assert (len(sizes), sum(sizes)) == (min(n_leaves, 30), len(X))
    assert len(sizes) - len(stubs) + sum(stubs) == model.get_n_leaves()


@pytest.mark.parametrize("name", CASES)
def test_the_figure_grows_until_given_axes_hold_the_tree(name):
    _, (other, ax) = pyplot.subplots(1, 2, figsize=(3, 2))
    assert_legible(cart.plot_tree(fitted(name)[0], ax=ax, max_depth=2, proportion=True))
    assert not other.texts


def test_a_tree_five_thousand_deep_is_drawn_in_part():
    texts = [text.get_text() for text in cart.plot_tree(deep()[0])]
    assert "+ 4,972 leaves" in texts


def test_names_are_not_typeset_as_maths():
    name = r"$\nosuch$"  # As maths, this would fail to draw.
    X, y = pd.DataFrame({name: [name, "z", "z"]}), [name, "_z", "_z"]
    model = cart.DecisionTreeClassifier().fit(X, y)
    texts = cart.plot_tree(model)
    assert_legible(texts)
    assert name in [text.get_text() for text in texts]
    ax = cart.plot_partition(model, X, y, ax=pyplot.subplots()[1])
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [name, "_z"]


def test_long_lists_of_categories_are_shortened():
    X = pd.DataFrame({"town": [f"town {index}" for index in range(200)] * 2})
    texts = cart.plot_tree(cart.DecisionTreeClassifier().fit(X, np.arange(400) % 2))
    assert max(len(text.get_text()) for text in texts if "town" in text.get_text()) < 80
    assert any("more}" in text.get_text() for text in texts)


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
@pytest.mark.parametrize("features", [["u"], ["u", "v"], ["town", "u"]])
def test_each_region_has_the_colour_of_what_is_predicted_in_it(features, missing):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"u": rng.random(201), "v": rng.random(201), "town": rng.integers(0, 5, 201)})
    model = cart.DecisionTreeClassifier(categorical_features=["town"], missing=missing)
    y = rng.integers(0, 3, 201)
    regions = cart.plot_partition(model.fit(X, y), X, y, features).collections[0]
    corners = np.array([path.vertices[:4] for path in regions.get_paths()])
    points = pd.DataFrame(
        {"u": X.u.median(), "v": X.v.median(), "town": X.town.mode()[0]}, range(len(corners))
    )
    points[features] = corners.mean(axis=1)[:, : len(features)]
    predicted = model.predict(points.assign(town=points.town.round()))
    pairs = set(zip(predicted, map(tuple, regions.get_facecolors()), strict=True))
    assert len(pairs) == len({colour for _, colour in pairs}) == len(set(predicted)) > 1
    limits = [np.ptp(regions.axes.get_xlim()), np.ptp(regions.axes.get_ylim())]
    area = np.ptp(corners, axis=1).prod(axis=1).sum()
    assert area == pytest.approx(np.prod(limits[: len(features)]))


@pytest.mark.parametrize("other", [np.nan, -np.inf, 0.0, 5.0])
def test_a_column_that_is_not_plotted_follows_predict(other):
    X = pd.DataFrame({"u": [0, 1] * 4, "v": np.repeat([np.nan, -np.inf, 0, 5], 2)})
    model, X = cart.DecisionTreeRegressor().fit(X, range(8)), X.assign(v=other)
    steps = cart.plot_partition(model, X, range(8), "u").collections[1].get_segments()
    assert sorted(left[1] for left, _ in steps) == model.predict(X[:2]).tolist()


@pytest.mark.parametrize("features", [["zoned", "size"], "span", [HOSTILE[1], "day"], "code"])
@pytest.mark.parametrize("name", ["classes", "two numbers", "surrogates"])
def test_a_partition_shows_the_rows_with_a_finite_value(name, features):
    model, X, y = fitted(name)
    ax = cart.plot_partition(model, X, y, features)
    ax.figure.draw_without_rendering()
    shown = pd.DataFrame(X[features]).replace([np.inf, -np.inf], np.nan).dropna()
    points = ax.collections[-1].get_offsets()
    assert len(points) == len(shown)
    assert ax.get_xlim()[0] < points[:, 0].min() < points[:, 0].max() < ax.get_xlim()[1]


def test_the_pruning_plot_marks_the_chosen_size():
    x = np.random.default_rng(0).random((200, 2))
    model = cart.DecisionTreeRegressorCV().fit(x, (x[:, 0] > 0.5) + x[::-1, 1])
    curve, *_, chosen = cart.plot_pruning(model).lines
    curve.figure.draw_without_rendering()
    np.testing.assert_array_equal(curve.get_ydata(), model.cv_results_["mean_loss"])
    assert chosen.get_xdata().tolist() == [model.get_n_leaves()]


def test_bad_input_is_named():
    model, X, y = fitted("classes")
    with pytest.raises(TypeError, match="DecisionTreeClassifierCV"):
        cart.plot_pruning(model)
    with pytest.raises(ValueError, match="features must be"):
        cart.plot_partition(model, X, y, ["no such"])
    with pytest.raises(ValueError, match="fill_colors must be"):
        cart.plot_tree(model, fill_colors=["red"])


@pytest.mark.parametrize("name", CONVERTED)
def test_a_partition_of_a_converted_column_puts_each_row_under_its_prediction(name):
    model, X, y = converted(name)
    _, steps, points = cart.plot_partition(model, X[["x"]].to_dict("records"), y).collections
    assert len(points.get_offsets()) == (X.x != "").sum()
    for x, target in points.get_offsets():
        lines = steps.get_segments()
        assert [left[1] for left, right in lines if left[0] <= x <= right[0]] == [target]


@pytest.mark.parametrize("function", [cart.plot_partition, cart.segments, cart.error_bound])
def test_y_in_another_order_than_x_is_refused(function):
    model, X, y = fitted("classes")
    with pytest.raises(ValueError, match="order"):
        function(model, X, pd.Series(y)[::-1])
