"""Weakest-link pruning, against a search over all subtrees."""

import numpy as np
import pytest
from helpers import CRITERIA, assert_same_tree, estimator, random_case

import cart


def all_subtrees(tree, risks, node=0):
    """{leaves: least risk}"""
    best = {1: risks[node]}
    if tree.children_left[node] >= 0:
        left = all_subtrees(tree, risks, tree.children_left[node])
        for n_right, right in all_subtrees(tree, risks, tree.children_right[node]).items():
            for n_left, risk in left.items():
                best[n_left + n_right] = min(risk + right, best.get(n_left + n_right, np.inf))
    return best


def node_risks(model):
    tree = model.tree_
    impurity = tree.impurity
    if getattr(model, "ccp_risk", None) == "error":
        impurity = np.sort(tree.value, axis=2)[:, :, :-1].sum(axis=2).mean(axis=1)
    return impurity * tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    ("criterion", "options"), [*((name, {}) for name in CRITERIA), ("gini", {"ccp_risk": "error"})]
)
def test_the_path_holds_the_best_subtree_for_every_alpha(criterion, options, seed):
    X, y, weights, parameters = random_case(np.random.default_rng(seed), criterion, "plain", 40)
    model = estimator(criterion, **options, **parameters).fit(X, y, weights)
    path, risks = model.pruning_path(), node_risks(model)
    best = all_subtrees(model.tree_, risks)
    sizes, least = np.array(list(best)), np.array(list(best.values()))
    slack = 1e-11 * risks[0]
    assert path.ccp_alphas[0] == 0
    assert (np.diff(path.ccp_alphas) > 0).all()
    assert path.n_leaves[[0, -1]].tolist() == [model.get_n_leaves(), 1]
    for step, (alpha, n_leaves, risk) in enumerate(
        zip(path.ccp_alphas, path.n_leaves, path.impurities, strict=True)
    ):
        # Optimal at both ends of its range of alpha, and so throughout.
        for end in path.ccp_alphas[step : step + 2]:
            assert risk + end * n_leaves <= (least + end * sizes).min() + slack
        pruned = model.prune(ccp_alpha=alpha)
        assert pruned.get_n_leaves() == n_leaves
        assert abs(node_risks(pruned)[pruned.tree_.children_left < 0].sum() - risk) <= slack
        assert_same_tree(pruned, model.prune(n_leaves=n_leaves))
        assert_same_tree(pruned, estimator(**pruned.get_params()).fit(X, y, weights))


def test_tied_branches_go_in_one_step():
    X, y = np.arange(4)[:, None], [0, 1, 10, 11]
    path = cart.DecisionTreeRegressor(ccp_alpha=9).cost_complexity_pruning_path(X, y)
    assert path.ccp_alphas.tolist() == [0, 0.125, 25]
    assert path.impurities.tolist() == [0, 0.25, 25.25]
    assert cart.DecisionTreeRegressor().fit(X, y).prune(n_leaves=3).get_n_leaves() == 2


def test_branches_of_zero_gain_collapse_at_the_smallest_float():
    model = cart.DecisionTreeClassifier().fit([[0], [0], [1], [1]], [0, 1, 0, 1])
    assert model.pruning_path().ccp_alphas.tolist() == [0, 5e-324]
    assert [model.prune(ccp_alpha=alpha).get_n_leaves() for alpha in (0, 5e-324)] == [2, 1]


@pytest.mark.parametrize("option", ["categories", "outputs", "monotonic", "surrogates"])
@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_a_pruned_tree_predicts_what_its_nodes_did(criterion, option):
    X, y, weights, parameters = random_case(np.random.default_rng(5), criterion, option, 300)
    model = estimator(criterion, **parameters).fit(X, y, weights)
    pruned = model.prune(n_leaves=max(model.get_n_leaves() // 2, 1))
    depths = pruned.tree_.compute_node_depths()[pruned.apply(X)]
    paths = model.decision_path(X)
    nodes = paths.indices[paths.indptr[:-1] + depths - 1]
    np.testing.assert_allclose(pruned.tree_.value[pruned.apply(X)], model.tree_.value[nodes], 1e-12)


@pytest.mark.parametrize("size", [1e-300, 1e300])
def test_pruning_to_a_size_is_scale_free(size):
    X, y = np.arange(4)[:, None], np.array([0, 1, 10, 11]) * size
    assert cart.DecisionTreeRegressor().fit(X, y).prune(n_leaves=2).get_n_leaves() == 2


@pytest.mark.parametrize(
    "arguments", [{}, {"ccp_alpha": 1, "n_leaves": 2}, {"ccp_alpha": -1}, {"n_leaves": 0}]
)
def test_prune_names_a_bad_argument(arguments):
    with pytest.raises(ValueError, match=r"ccp_alpha|n_leaves"):
        cart.DecisionTreeRegressor().fit([[0]], [0]).prune(**arguments)
