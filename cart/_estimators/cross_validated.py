"""The estimators that choose their own size by cross-validation."""

import math
from threading import get_ident
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np

from cart._engine.criteria.table import CRITERIA
from cart._engine.folds import check_cv
from cart._engine.held_out import sums_by_step
from cart._engine.parameters import REGRESSION, RegressionCriterion, check_targets
from cart._engine.training import Training
from cart._estimators.alignment import aligned_rows
from cart._estimators.base import BaseTree
from cart._estimators.parameters import with_parameters
from cart._estimators.trees import Classifier, Regressor
from cart._model.arrays import TIE
from cart._model.class_table import Floats
from cart._model.pruning import SMALLEST, WeakestLinks
from cart._model.tree import Tree
from cart._utils.checks import check_choice
from cart._utils.progress import Report, progress_bar
from cart._utils.thread_pool import ThreadPool


class FoldScore(NamedTuple):
    alphas: Floats  # The pruning path of the fold's tree, in units of 2 ** exponent.
    exponent: int
    sums: Floats  # The sums of the losses and of their squares, at each alpha.
    weight: float
    n_rows: int


@with_parameters
class CrossValidatedTree(BaseTree):
    cv: Any = 5
    rule: Literal["1se", "min"] = "1se"
    cv_loss: str | None = None

    if TYPE_CHECKING:

        def _declare_fitted_attributes(self) -> None:
            self.ccp_alpha_: float
            self.cv_results_: dict[str, Any]

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow a tree, prune it to the size that cross-validation picks, and return the estimator.

        Parameters
        ----------
        X, y, sample_weight
            As for `DecisionTreeClassifier.fit`.
        groups : array-like of shape (n_rows,), optional
            Rows of one group stay in one fold. A splitter given as `cv` is passed these.

        Returns
        -------
        self
        """
        check_choice("rule", self.rule, ("1se", "min"))
        check_cv(self.cv)
        if isinstance(self, Classifier):
            check_choice("cv_loss", self.cv_loss, ("brier", "error", "log_loss"))
        elif self.cv_loss is not None:
            check_choice("cv_loss", self.cv_loss, REGRESSION)
        loss = self.cv_loss or self.criterion
        y, sample_weight, groups = aligned_rows(X, y, sample_weight, groups)
        data = self._training(X, y, sample_weight, groups)
        with data as training, progress_bar(self.verbose) as report:
            n_folds = training.make_folds(self.cv, X, y, groups)
            if self.cv_loss in REGRESSION:
                check_targets(loss, training.target_range, "cv_loss")
            tree = training.grow(lambda fraction: report(fraction / (n_folds + 1)))
            exponent = _loss_exponent(tree, loss, max(map(abs, training.target_range())))
            links, scores = self._score_folds(tree, training, n_folds, loss, exponent, report)

        means, errors = _mean_losses(links, scores, training.n_rows)
        best = np.flatnonzero(means <= means.min() * (1 + TIE))[-1]
        limit = means[best] * (1 + TIE) + (errors[best] if self.rule == "1se" else 0)
        step = int(np.flatnonzero(means <= limit)[-1])
        exponent *= CRITERIA[loss].degree if loss in REGRESSION else 1
        with np.errstate(over="ignore", under="ignore"):
            results = {
                "ccp_alpha": links.ccp_alphas,
                "n_leaves": links.n_leaves,
                "mean_loss": np.ldexp(means, exponent),
                "std_error": np.ldexp(errors, exponent),
            }
        chosen, alpha = links.tree_at(step), float(links.ccp_alphas[step])
        self._set_fitted(chosen, y, training, ccp_alpha_=alpha, cv_results_=results)
        return self

    def _score_folds(
        self, tree: Tree, training: Training, n_folds: int, loss: str, exponent: int, report: Report
    ) -> tuple[WeakestLinks, list[FoldScore]]:
        # Folds run in parallel, because one fold's serial steps then overlap another's.
        n_parallel = max(1, min(training.n_threads, n_folds))
        finished: list[int] = []

        def report_folds(fraction: float = 0) -> None:
            if get_ident() == caller:
                report((1 + len(finished)) / (1 + n_folds))

        def score(fold: int) -> FoldScore:
            grown = training.grow(report_folds, fold, training.n_threads // n_parallel)
            path, held_out = self._links(grown), training.score(grown, fold, loss, exponent)
            sums = sums_by_step(path, held_out.sums)
            finished.append(fold)
            report_folds()
            return FoldScore(path.alphas, path.exponent, sums, held_out.weight, held_out.n_rows)

        def run(job: int) -> Any:
            return score(job) if job < n_folds else self._links(tree)

        caller = get_ident()
        with ThreadPool(n_parallel) as pool:
            *scores, links = pool.map(run, range(n_folds + 1))
        return links, scores


def _loss_exponent(tree: Tree, loss: str, largest_target: float) -> int:
    """The power of two to divide targets or costs by, so that squared losses stay in range."""
    factors = tree._class_factors
    if loss == "error" and factors is not None and factors.cost_matrix is not None:
        return math.frexp(factors.cost_matrix.max())[1]
    return 0 if tree._n_classes else math.frexp(largest_target)[1]


def _mean_losses(
    links: WeakestLinks, scores: list[FoldScore], n_rows: int
) -> tuple[Floats, Floats]:
    """The mean loss and its standard error at each step of the whole tree's path."""
    weight = sum(score.weight for score in scores)
    if scores and not weight:
        raise ValueError("cv holds out no row of positive weight.")
    # Each step is scored by the folds' trees at the geometric mean of its alpha and the next.
    roots = np.sqrt(links.alphas)
    between = np.append(roots[:-1] * roots[1:], np.inf)
    sums = np.zeros((2, len(between)))
    for score in scores:
        with np.errstate(over="ignore", under="ignore"):
            alphas = np.ldexp(between, links.exponent - score.exponent) * (1 + TIE / 4)
        alphas[1:] = alphas[1:].clip(SMALLEST)
        sums += score.sums[:, np.searchsorted(score.alphas, alphas, "right") - 1]
    means, squares = sums / (weight or 1)
    n_scored = max(1, min(n_rows, sum(score.n_rows for score in scores)))
    return means, np.sqrt((squares - means**2).clip(0) / n_scored)


@with_parameters
class DecisionTreeClassifierCV(Classifier, CrossValidatedTree):
    """An exact classification tree, pruned to the size that cross-validation picks.

    Parameters
    ----------
    cv : int, splitter or iterable of (training, held-out) index pairs, default=5
        An int gives shuffled, stratified folds, the same on every run of the same rows.
    rule : {"1se", "min"}, default="1se"
        Take the smallest tree within one standard error of the least loss, or the least loss.
    cv_loss : {"brier", "error", "log_loss"}, default="brier"
        The loss on held-out rows. "error" is the cost, given a `cost_matrix`. For "log_loss",
        each leaf is smoothed by one extra row that is divided equally among the classes.
    **parameters
        Those of `DecisionTreeClassifier`, except `ccp_alpha`.

    Attributes
    ----------
    ccp_alpha_ : float
        The alpha of the chosen tree.
    cv_results_ : dict of ndarray
        `ccp_alpha`, `n_leaves`, `mean_loss` and `std_error` for each tree on the pruning path.
    classes_, tree_, ...
        As for `DecisionTreeClassifier`.

    Examples
    --------
    >>> import cart
    >>> X, y = [[x] for x in range(40)], [1] + [0] * 19 + [1] * 20  # The first label is noise.
    >>> cart.DecisionTreeClassifierCV().fit(X, y).get_n_leaves()
    2
    """

    cv_loss: Literal["brier", "error", "log_loss"] = "brier"


@with_parameters
class DecisionTreeRegressorCV(Regressor, CrossValidatedTree):
    """An exact regression tree, pruned to the size that cross-validation picks.

    Parameters
    ----------
    cv, rule
        As for `DecisionTreeClassifierCV`, but the folds for an int are not stratified.
    cv_loss : {"squared_error", "absolute_error", "poisson"}, optional
        The loss on held-out rows. By default the criterion's own.
    **parameters
        Those of `DecisionTreeRegressor`, except `ccp_alpha`.

    Attributes
    ----------
    ccp_alpha_, cv_results_
        As for `DecisionTreeClassifierCV`.
    tree_, ...
        As for `DecisionTreeRegressor`.

    Examples
    --------
    >>> import cart
    >>> X, y = [[x] for x in range(40)], [0, 1] * 10 + [8, 9] * 10
    >>> cart.DecisionTreeRegressorCV().fit(X, y).predict([[5], [25]])
    array([0.5, 8.5])
    """

    cv_loss: RegressionCriterion | None = None
