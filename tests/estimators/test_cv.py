"""Cross-validation against slow refitting, and priors and costs against arithmetic."""

import threading

import numpy as np
import pytest
from helpers import assert_same_splits, assert_same_tree
from scipy import sparse, special
from sklearn import datasets, model_selection

import cart
from cart._engine.folds import Folds
from cart._input.targets import read_targets
from cart._model import class_table as _class_table

RNG = np.random.default_rng(0)
X = RNG.normal(size=(150, 3))
NUMBERS = np.exp(X[:, 0] + 0.5 * RNG.normal(size=len(X)))
LABELS = np.digitize(NUMBERS, [0.7, 2])
X[RNG.random(X.shape) < 0.1] = np.nan
WEIGHTS = RNG.integers(0, 4, len(X)) / 3
COSTS = np.array([[0, 1, 5], [2, 0, 1], [1, 3, 0]])
PRIORS = np.array([0.2, 0.3, 0.5])


def row_losses(model, cv_loss, X, y):
    if cv_loss == "error":
        costs = 1 - np.eye(3) if model.cost_matrix is None else model.cost_matrix
        return costs[y, model.predict(X)]
    if cv_loss == "log_loss":
        n_rows = model.tree_.n_node_samples[model.apply(X)]
        counts = n_rows * model.predict_proba(X)[np.arange(len(y)), y]
        return -np.log((counts + 1 / 3) / (n_rows + 1))
    if cv_loss == "brier":
        return ((model.predict_proba(X) - np.eye(3)[y]) ** 2).sum(axis=1)
    if model.criterion == "poisson":
        return special.kl_div(y, model.predict(X))
    errors = abs(model.predict(X) - y).reshape(len(y), -1)
    return (errors if model.criterion == "absolute_error" else errors**2).mean(axis=1)


@pytest.mark.parametrize("weights", [np.ones(len(X)), WEIGHTS])
@pytest.mark.parametrize(
    ("y", "cv_loss", "options", "cv"),
    [
        (LABELS, "brier", {}, model_selection.KFold(4)),
        (LABELS, "log_loss", {"class_weight": "balanced"}, model_selection.KFold(4)),
        (LABELS, "error", {"ccp_risk": "error", "missing": "surrogate"}, model_selection.KFold(3)),
        (LABELS, "error", {"priors": PRIORS, "cost_matrix": COSTS}, model_selection.KFold(3)),
        (
            LABELS,
            "brier",
            {"max_features": 1, "random_state": 0},
            model_selection.TimeSeriesSplit(3),
        ),
        (NUMBERS, None, {"min_samples_leaf": 0.03}, model_selection.TimeSeriesSplit(3)),
        (NUMBERS, None, {"criterion": "absolute_error", "max_depth": 4}, model_selection.KFold(3)),
        (NUMBERS, None, {"criterion": "poisson", "max_depth": 4}, model_selection.KFold(3)),
        (np.c_[NUMBERS, LABELS], None, {"max_depth": 4}, model_selection.KFold(3)),
    ],
)
def test_results_equal_slow_refitting(y, cv_loss, options, cv, weights):
    name = "DecisionTreeClassifier" if cv_loss else "DecisionTreeRegressor"
    model = getattr(cart, name + "CV")(cv=cv, cv_loss=cv_loss, **options).fit(X, y, weights)
    whole = getattr(cart, name)(**options).fit(X, y, weights)
    alphas = whole.pruning_path().ccp_alphas
    means, errors = [], []
    for alpha in np.append(np.sqrt(alphas[:-1]) * np.sqrt(alphas[1:]), 1e300):
        losses, held_weights = [], []
        for train, test in cv.split(X):
            fold = getattr(cart, name)(ccp_alpha=alpha, **options).fit(
                X[train], y[train], weights[train]
            )
            losses.extend(row_losses(fold, cv_loss, X[test], y[test]))
            factors = 1
            if "priors" in options or "class_weight" in options:
                proportions = np.bincount(y[train], weights[train]) / weights[train].sum()
                factors = (options.get("priors", 1 / 3) / proportions)[y[test]]
            held_weights.extend(weights[test] * factors)
        means.append(np.average(losses, weights=held_weights))
        variance = np.average((losses - means[-1]) ** 2, weights=held_weights)
        errors.append(np.sqrt(variance / np.count_nonzero(held_weights)))
    np.testing.assert_array_equal(model.cv_results_["ccp_alpha"], alphas)
    np.testing.assert_allclose(model.cv_results_["mean_loss"], means, 1e-9)
    np.testing.assert_allclose(model.cv_results_["std_error"], errors, 1e-9, 1e-7)
    best = np.flatnonzero(means <= min(means) + 1e-12)[-1]
    assert model.ccp_alpha_ == alphas[np.flatnonzero(means <= means[best] + errors[best])[-1]]
    assert_same_tree(model, whole.prune(ccp_alpha=model.ccp_alpha_))
    assert model.set_params(rule="min").fit(X, y, weights).ccp_alpha_ == alphas[best]


def test_threads_sparseness_and_scale_do_not_change_the_choice():
    big_X, y = np.tile(X, (100, 1)) + RNG.normal(size=(15_000, 3)), np.tile(NUMBERS, 100)
    expected = cart.DecisionTreeRegressorCV(n_jobs=1).fit(big_X, y)
    assert expected.get_n_leaves() > 2
    assert_same_tree(expected, cart.DecisionTreeRegressorCV(n_jobs=3).fit(big_X, y))
    assert_same_tree(expected, cart.DecisionTreeRegressorCV().fit(sparse.csr_array(big_X), y))
    assert_same_splits(expected, cart.DecisionTreeRegressorCV().fit(big_X, y * 1e290))


def test_groups_stay_in_one_fold():
    # Each row has a copy. With copies on both sides of a fold, the full tree looks perfect.
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 2)).repeat(2, axis=0), rng.integers(0, 2, 300).repeat(2)
    groups = np.arange(600) // 2
    assert cart.DecisionTreeClassifierCV().fit(X, y).get_n_leaves() > 30
    for cv in (5, model_selection.GroupKFold(5)):
        assert cart.DecisionTreeClassifierCV(cv=cv).fit(X, y, groups=groups).get_n_leaves() == 1


@pytest.mark.parametrize("options", [{}, {"class_weight": "balanced"}, {"priors": [1, 1, 1, 1]}])
def test_a_class_rarer_than_the_fold_count_works(options):
    model = cart.DecisionTreeClassifierCV(cv_loss="log_loss", **options).fit(
        X, np.r_[3, LABELS[1:]]
    )
    assert np.isfinite(model.cv_results_["mean_loss"]).all()
    assert model.predict_proba(X).shape == (len(X), 4)


def test_pruning_a_cv_model_gives_a_plain_one():
    model = cart.DecisionTreeClassifierCV(rule="min").fit(X, LABELS)
    small = model.prune(n_leaves=2)
    assert type(small) is cart.DecisionTreeClassifier
    assert_same_tree(small, cart.DecisionTreeClassifier(**small.get_params()).fit(X, LABELS))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("cv", 1),
        ("cv", []),
        ("cv", [([0], [999])]),
        ("rule", "2se"),
        ("cv_loss", "hinge"),
        ("priors", [1, 1]),
        ("cost_matrix", np.ones((3, 3))),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        cart.DecisionTreeClassifierCV(**{name: value}).fit(X, LABELS)


def test_priors_shape_the_probabilities_and_costs_only_the_prediction():
    X, y = np.zeros((4, 1)), ["a", "a", "a", "b"]
    model = cart.DecisionTreeClassifier(priors={"b": 0.4, "a": 0.6}, cost_matrix=[[0, 1], [2, 0]])
    np.testing.assert_allclose(model.fit(X, y).predict_proba(X[:1]), [[0.6, 0.4]])
    assert model.predict(X[:1]).tolist() == ["b"]


def led(rng, n_rows):
    digits = [
        "1110111",
        "0010010",
        "1011101",
        "1011011",
        "0111010",
        "1101011",
        "1101111",
        "1010010",
        "1111111",
        "1111011",
    ]
    y = rng.integers(0, 10, n_rows)
    lights = np.array([list(map(int, digit)) for digit in digits])[y] ^ (
        rng.random((n_rows, 7)) < 0.1
    )
    return np.hstack([lights, rng.integers(0, 2, (n_rows, 17))]), y


def waveform(rng, n_rows):
    waves = (6 - abs(np.arange(1, 22) - np.array([[7], [15], [11]]))).clip(0)
    y, mix = rng.integers(0, 3, n_rows), rng.random((n_rows, 1))
    first, second = waves[np.array([[0, 1], [0, 2], [1, 2]])[y].T]
    return mix * first + (1 - mix) * second + rng.normal(size=(n_rows, 21)), y


@pytest.mark.parametrize(("draw", "n_rows", "reported"), [(led, 200, 0.30), (waveform, 300, 0.28)])
def test_breimans_problems_come_within_five_points(draw, n_rows, reported):
    rng = np.random.default_rng(0)
    model = cart.DecisionTreeClassifierCV(cv=10, cv_loss="error", ccp_risk="error")  # As he did.
    errors = [1 - model.fit(*draw(rng, n_rows)).score(*draw(rng, 5000)) for _ in range(20)]
    assert abs(np.mean(errors) - reported) < 0.05


@pytest.mark.parametrize("step", [100, 1e7])
def test_one_large_effect_does_not_hide_the_others(step):
    x, group = np.random.default_rng(0).normal(size=200), np.arange(200) % 2
    model = cart.DecisionTreeRegressorCV(rule="min").fit(np.c_[x, group], x + step * group)
    losses = model.cv_results_["mean_loss"]
    assert losses[model.cv_results_["n_leaves"] == model.get_n_leaves()] == losses.min() < 0.01


@pytest.mark.parametrize("outlier", [1e100, -1e300])
def test_a_row_of_no_weight_is_ignored_however_extreme(outlier):
    weights = np.r_[0, np.ones(len(X) - 1)]
    model = cart.DecisionTreeRegressorCV().fit(X, np.r_[outlier, NUMBERS[1:]], weights)
    assert_same_tree(cart.DecisionTreeRegressorCV().fit(X[1:], NUMBERS[1:]), model)


def test_class_weights_of_several_outputs_weigh_the_held_out_rows():
    y, cv = np.c_[LABELS, LABELS > 0], model_selection.KFold(3)
    by_class = cart.DecisionTreeClassifierCV(cv=cv, class_weight=[{0: 5}, {1: 2}]).fit(X, y)
    by_row = cart.DecisionTreeClassifierCV(cv=cv).fit(X, y, np.where(LABELS == 0, 5, 2))
    np.testing.assert_allclose(by_class.cv_results_["mean_loss"], by_row.cv_results_["mean_loss"])


@pytest.mark.parametrize("costs", [None, COSTS])
@pytest.mark.parametrize("cv_loss", ["brier", "error", "log_loss"])
def test_classes_taken_a_few_at_a_time_give_the_same_losses(cv_loss, costs, monkeypatch):
    model = cart.DecisionTreeClassifierCV(cv_loss=cv_loss, ccp_risk="error", cost_matrix=costs)
    expected = model.fit(X, LABELS, WEIGHTS).cv_results_
    monkeypatch.setattr(_class_table, "MAX_BLOCK_CELLS", 1)
    for name, column in model.fit(X, LABELS, WEIGHTS).cv_results_.items():
        np.testing.assert_allclose(column, expected[name], 1e-12)


def test_the_default_folds_are_stratified_and_shuffled():
    y = np.repeat([0, 1], [40, 10])
    folds = Folds(5, None, y, None, read_targets(y, len(y), are_labels=True), None)
    assert [np.bincount(y[folds[fold][1]]).tolist() for fold in range(5)] == [[8, 2]] * 5
    assert len(set(np.diff(folds[0][1][:8]))) > 1


def test_the_poisson_loss_refuses_negative_targets():
    with pytest.raises(ValueError, match="cv_loss='poisson'"):
        cart.DecisionTreeRegressorCV(cv_loss="poisson").fit(X, NUMBERS - 1)


STEP_X, STEP_Y = np.arange(80.0)[:, None], np.repeat([0, 1], 40)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (cart.DecisionTreeClassifierCV(cv_loss="log_loss"), STEP_Y),
        (cart.DecisionTreeClassifierCV(cv_loss="log_loss"), np.r_[2, STEP_Y[1:]]),
        (cart.DecisionTreeClassifierCV(cv_loss="log_loss"), np.c_[STEP_Y, 1 - STEP_Y, 0 * STEP_Y]),
        (cart.DecisionTreeRegressorCV(cv_loss="poisson"), 5 * STEP_Y),
        (cart.DecisionTreeRegressorCV(criterion="poisson"), 5 * STEP_Y + 1e-12),
        (cart.DecisionTreeRegressorCV(cv_loss="poisson"), 5e-100 * STEP_Y[::-1]),
        (cart.DecisionTreeRegressorCV(cv_loss="poisson", criterion="absolute_error"), STEP_Y),
        (cart.DecisionTreeRegressorCV(cv_loss="poisson"), np.c_[5 * STEP_Y, STEP_X == 70]),
    ],
)
def test_one_confident_mistake_does_not_hide_a_step(model, y, scale):
    model.fit(STEP_X, y, np.full(80, scale))
    assert model.tree_.threshold.tolist() == [39.5, -2, -2]
    assert np.isfinite([model.cv_results_["mean_loss"], model.cv_results_["std_error"]]).all()


def test_the_log_loss_finds_each_species_of_iris():
    X, y = datasets.load_iris(return_X_y=True)
    model = cart.DecisionTreeClassifierCV(cv_loss="log_loss").fit(X, y)
    assert model.get_n_leaves() in (3, 4, 5)
    assert model.score(X, y) > 0.95


def test_the_log_loss_of_several_outputs_smooths_each_by_its_own_classes():
    y = np.array([[0, 0], [0, 1], [0, 1], [1, 2]])
    model = cart.DecisionTreeClassifierCV(cv=[([0, 1, 2], [3])], cv_loss="log_loss")
    losses = model.fit(np.zeros((4, 1)), y).cv_results_["mean_loss"]
    assert losses == pytest.approx([-(np.log(1 / 2 / 4) + np.log(1 / 3 / 4)) / 2])


def test_a_prediction_of_zero_borrows_one_row_from_its_parent():
    # The fold's tree splits off the 90s, and then the two zeros from a parent whose mean is 2.
    X, y = np.array([[0], [1], [2], [3], [4], [5], [0]]), [0, 0, 4, 4, 90, 90, 3]
    model = cart.DecisionTreeRegressorCV(cv=[(range(6), [6])], cv_loss="poisson").fit(X, y)
    assert model.cv_results_["mean_loss"][0] == pytest.approx(special.kl_div(3, 2 / 3))


def test_a_fold_of_zeros_does_not_sway_the_poisson_loss():
    model = cart.DecisionTreeRegressorCV(criterion="poisson", cv=model_selection.TimeSeriesSplit(7))
    y = np.where(STEP_X[:, 0] < 10, 0, np.tile([1, 9], 40))
    assert model.fit(STEP_X % 2, y).get_n_leaves() == 2


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_scale_of_the_costs_scales_only_the_losses(scale):
    expected, scaled = (
        cart.DecisionTreeClassifierCV(cv_loss="error", cost_matrix=costs).fit(X, LABELS)
        for costs in (COSTS, COSTS * scale)
    )
    assert_same_tree(expected, scaled)
    for name in ("mean_loss", "std_error"):
        np.testing.assert_allclose(scaled.cv_results_[name] / scale, expected.cv_results_[name])


def test_a_splitter_runs_on_the_callers_thread():
    threads = []

    class Splitter:
        def split(self, X, y):
            for rows in (np.arange(100), np.arange(100, 200)):
                threads.append(threading.current_thread())
                yield rows, rows + 1

    model = cart.DecisionTreeClassifierCV(cv=Splitter(), n_jobs=2)
    model.fit(np.zeros((1 << 18, 1)), np.arange(1 << 18) % 2)
    assert threads == [threading.current_thread()] * 2
