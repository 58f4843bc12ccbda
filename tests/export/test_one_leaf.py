"""Every view works on a tree with no split. SQL and ONNX are tested with their engines."""

import numpy as np
import pytest
from export_cases import ONE_LEAF, one_leaf

import cart

pytest.importorskip("matplotlib").use("agg")
pyplot = pytest.importorskip("matplotlib.pyplot")
pytestmark = pytest.mark.parametrize("name", ONE_LEAF)


def test_the_text_views_show_one_leaf_with_all_rows(name):
    model, X, y = one_leaf(name)
    [line] = cart.export_text(model, show_weights=True).splitlines()
    assert f"({len(X)} row" in line
    dot = cart.export_graphviz(model, filled=True, leaves_parallel=True, proportion=True)
    assert "100.0% of rows" in dot
    assert "->" not in dot
    assert f"1 leaf, {len(X)} row" in cart.export_html(model)
    assert cart.explain(model, X) == [[]] * len(X)
    for [segment] in (cart.segments(model), cart.segments(model, X, y)):
        assert (segment.rule, segment.rows, segment.share) == ("all rows", len(X), 1)
        assert np.ravel(segment.prediction).tolist() == pytest.approx(
            model.predict(X)[:1].ravel().tolist()
        )


def test_the_plots_draw_one_leaf(name):
    model, X, y = one_leaf(name)
    figure, (left, middle, right) = pyplot.subplots(1, 3)
    texts = [text.get_text() for text in cart.plot_tree(model, ax=left, node_ids=True)]
    assert texts.count("node 0") == 1
    if name == "empty column":
        with pytest.raises(ValueError, match="only ids or missing values"):
            cart.plot_partition(model, X, y, ax=middle)
    else:
        assert len(cart.plot_partition(model, X, y, ax=middle).collections[0].get_paths()) == 1
    if "CV" in name:
        assert cart.plot_pruning(model, ax=right).lines[-1].get_xdata().tolist() == [1]
    figure.draw_without_rendering()
    pyplot.close(figure)


def test_one_leaf_is_saved_and_converted(name, tmp_path):
    model, X, _ = one_leaf(name)
    cart.save(model, tmp_path / "model.json")
    np.testing.assert_array_equal(cart.load(tmp_path / "model.json").predict(X), model.predict(X))
    zeros = np.zeros(X.shape) if isinstance(X, np.ndarray) else X.isna() * 0.0
    np.testing.assert_array_equal(cart.to_sklearn(model).predict(zeros), model.predict(X))
