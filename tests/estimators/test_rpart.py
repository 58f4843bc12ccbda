"""The reference fits of rpart in ../shared/rpart. Its README says what can be compared."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import shared_file

import cart

CASES = [
    *("airquality", "car90", "carseats_high_weighted", "carseats_sales"),
    *("carseats_shelf_priors_loss", "cu_price", "cu_reliability_gini", "cu_type"),
    *("hitters_all", "hitters_islr", "iris", "kyphosis_gini", "kyphosis_information"),
    *("kyphosis_loss", "penguins", "solder", "stagec", "titanic_counts"),
]
CRITERIA = {"gini": "gini", "information": "entropy", "anova": "squared_error"}


class Reference:
    def __init__(self, name):
        self.fit = json.loads(shared_file(f"rpart/{name}.json").read_text())
        table = pd.read_csv(shared_file(f"rpart/{name}.csv"), keep_default_na=False, na_values=[""])
        self.names = [feature["name"] for feature in self.fit["features"]]
        self.X, self.y = table[self.names], table[self.fit["target"]]
        self.weights = table.get("case_weight")
        control = self.fit["control"]
        self.parameters = {
            "criterion": CRITERIA[self.fit["criterion"]],
            "min_samples_split": control["minsplit"],
            "min_samples_leaf": control["minbucket"],
            "max_depth": control["maxdepth"],
            "min_impurity_decrease": 1e-12,  # rpart makes no split of zero gain.
            "missing": "surrogate",
            "categorical_penalty": 0,
            "categorical_features": [f["name"] for f in self.fit["features"] if "levels" in f],
        }
        self.kind = "DecisionTreeRegressor"
        if self.fit["criterion"] != "anova":
            self.kind = "DecisionTreeClassifier"
            self.y = self.y.astype(str).map(self.fit["classes"].index)
            self.parameters.update(
                priors=self.fit["priors"], cost_matrix=self.fit["loss"], ccp_risk="error"
            )
        self.model = getattr(cart, self.kind)(**self.parameters).fit(self.X, self.y, self.weights)

    def matching_nodes(self):
        """Each of rpart's nodes and ours with the same rows, down to any tie of partitions."""
        ours = {
            rows.tobytes(): node
            for node, rows in enumerate(self.model.decision_path(self.X).toarray().T > 0)
        }
        grown = self.fit["grown"]
        leaves = np.array(grown["train_node"])
        depths = np.frexp(leaves)[1] - 1
        for node in grown["nodes"]:
            above = {node["id"] >> steps for steps in range(1, 32)}
            if not above & set(grown["tied_nodes_different_rows"]):
                rows = leaves >> (depths - node["depth"]).clip(0) == node["id"]
                yield node, ours[rows.tobytes()]


@pytest.mark.parametrize("name", CASES)
def test_nodes_hold_the_same_rows_and_predictions(name):
    reference = Reference(name)
    tree, grown = reference.model.tree_, reference.fit["grown"]
    for node, ours in reference.matching_nodes():
        assert (tree.children_left[ours] < 0) == node["leaf"]
        assert tree.n_node_samples[ours] == node["n"]
        np.testing.assert_allclose(
            tree.value[ours, 0], node.get("proba") or node["prediction"], 1e-9
        )
    if "priors" in reference.parameters:
        labels = np.array(reference.fit["classes"])[reference.model.predict(reference.X)]
        assert labels.tolist() == grown["prediction"]


@pytest.mark.parametrize("name", CASES)
def test_surrogates_agree_as_much(name):
    reference = Reference(name)
    tree = reference.model.tree_
    for node, ours in reference.matching_nodes():
        if node["leaf"] or node["tie"] != "none":
            continue
        assert reference.names[tree.feature[ours]] == node["variable"]
        # rpart wrongly drops a categorical surrogate with under two rows that disagree.
        surrogates = [
            surrogate
            for surrogate in tree.surrogates(ours)
            if not surrogate.left_categories or (1 - surrogate.agreement) * node["n_present"] > 1.5
        ]
        expected = node["surrogates"][: len(surrogates) if len(tree.surrogates(ours)) == 5 else 5]
        assert [s.agreement for s in surrogates] == pytest.approx(
            [s["agreement"] for s in expected]
        )
        assert [s.adjusted_agreement for s in surrogates] == pytest.approx(
            [s["adj"] for s in expected]
        )


@pytest.mark.parametrize(
    "name",
    [
        "airquality",
        "carseats_sales",
        "hitters_islr",
        "kyphosis_gini",
        "kyphosis_information",
        "kyphosis_loss",
        "titanic_counts",
    ],
)
def test_importances_count_surrogates_alike(name):
    reference = Reference(name)
    expected = np.array(
        [reference.fit["grown"]["variable_importance"].get(n, 0) for n in reference.names]
    )
    np.testing.assert_allclose(
        reference.model.feature_importances_, expected / expected.sum(), 1e-9
    )


@pytest.mark.parametrize("name", CASES)
def test_the_pruning_path_is_the_textbook_one(name):
    reference = Reference(name)
    path, expected = (
        reference.model.pruning_path(),
        reference.fit["checks"]["weakest_link_path"][::-1],
    )
    root = path.impurities[-1]
    ours = slice(-len(expected), None)  # rpart's path starts with zero gains collapsed.
    assert (path.n_leaves[ours] - 1).tolist() == [row["nsplit"] for row in expected]
    assert path.ccp_alphas[ours] / root == pytest.approx([row["cp"] for row in expected], abs=1e-12)
    assert path.impurities[ours] / root == pytest.approx([row["rel_error"] for row in expected])


@pytest.mark.parametrize(
    "name", ["titanic_counts", "stagec", "airquality", "carseats_sales", "kyphosis_loss"]
)
def test_the_cross_validated_error_is_the_same(name):
    reference = Reference(name)
    folds, checks = np.array(reference.fit["folds"]), reference.fit["checks"]
    pairs = [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds)]
    loss = "error" if "priors" in reference.parameters else None
    model = getattr(cart, reference.kind + "CV")(cv=pairs, cv_loss=loss, **reference.parameters)
    # Mirrored, because rpart sends a held-out value that equals a threshold to the higher side.
    numeric = set(reference.names) - set(reference.parameters["categorical_features"])
    mirrored = reference.X.assign(**{name: -reference.X[name] for name in numeric})
    results = model.fit(mirrored, reference.y, reference.weights).cv_results_
    root, count = reference.model.pruning_path().impurities[-1], len(checks["refit_xerror"])
    assert results["mean_loss"][::-1][:count] / root == pytest.approx(checks["refit_xerror"])
    if reference.weights is None:
        assert results["std_error"][::-1][:count] / root == pytest.approx(checks["refit_xstd"])
