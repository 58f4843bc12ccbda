"""The estimators that choose their own size by cross-validation."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cart._engine.held_out import sums_by_step
from cart._engine.parameters import Rules, check_counts
from cart._engine.training import Training
from cart._estimators.base import BaseTree
from cart._estimators.get_set_params import with_parameters
from cart._estimators.prediction import Classifier, Regressor
from cart._estimators.trees import DecisionTreeClassifier, DecisionTreeRegressor
from cart._model.pruning import SMALLEST, WeakestLinks
from cart._model.tree import TIE, Floats, Tree
from cart._utils.checks import check_choice
from cart._utils.progress import Report


class FoldScore(NamedTuple):
    alphas: Floats  # Of the fold's own path, in units of 2 ** exponent.
    exponent: int
    sums: Floats  # Of the losses and of their squares, at each alpha.
    weight: float
    n_rows: int


@with_parameters
class CrossValidatedTree(BaseTree):
    cv: Any = 5
    rule: str = "1se"
    cv_loss: str | None = None

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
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
        work = partial(self._cross_validate, self._checked_loss(), (X, y, groups))
        tree, classes, rules, learned = self._train(work, X, y, sample_weight, groups)
        self._adopt(tree, classes, rules, **learned)
        return self

    def _cross_validate(
        self, loss: str, given: tuple[Any, Any, Any], training: Training, report: Report
    ) -> tuple[Tree, list[NDArray[Any]], Rules, dict[str, Any]]:
        n_folds, (lowest, highest) = training.make_folds(self.cv, *given), training.target_range()
        if loss == "poisson":
            check_counts(lowest, highest, "criterion" if self.cv_loss is None else "cv_loss")
        exponent = 0 if training.classes else math.frexp(max(-lowest, highest))[1]
        tree, rules = training.grow(
            vars(self), self._criteria, lambda share: report(share / (n_folds + 1))
        )
        links, scores = self._score_folds(
            tree, training, n_folds, rules.seed, loss, exponent, report
        )

        means, errors = _pool(links, scores, training.n_rows)
        best = np.flatnonzero(means <= means.min() * (1 + TIE))[-1]
        bar = means[best] * (1 + TIE) + (errors[best] if self.rule == "1se" else 0)
        step = int(np.flatnonzero(means <= bar)[-1])
        exponent *= 1 if loss in ("absolute_error", "poisson") else 2
        with np.errstate(over="ignore", under="ignore"):
            results = {
                "ccp_alpha": links.true_alphas,
                "n_leaves": links.n_leaves,
                "mean_loss": np.ldexp(means, exponent),
                "std_error": np.ldexp(errors, exponent),
            }
        learned = {"ccp_alpha_": float(links.true_alphas[step]), "cv_results_": results}
        return links.tree_at(step), training.classes, rules, learned

    def _checked_loss(self) -> str:
        if isinstance(self, Classifier):
            return check_choice("cv_loss", self.cv_loss, ("brier", "error", "log_loss"))
        name = "criterion" if self.cv_loss is None else "cv_loss"
        return check_choice(name, getattr(self, name), self._criteria)

    def _score_folds(
        self,
        tree: Tree,
        training: Training,
        n_folds: int,
        seed: int,
        loss: str,
        exponent: int,
        report: Report,
    ) -> tuple[WeakestLinks, list[FoldScore]]:
        # Folds run abreast, because a fold's serial steps then overlap another's.
        n_threads, has_ended = training.n_threads, Event()
        n_abreast = max(1, min(n_threads, n_folds))

        def stop_if_ended(share: float) -> None:
            if has_ended.is_set():
                raise InterruptedError
            report((1 + len(scores)) / (1 + n_folds))  # It raises after Ctrl-C.

        def score(fold: int) -> FoldScore:
            parameters = vars(self) | {"random_state": seed}
            grown, _ = training.grow(
                parameters, self._criteria, stop_if_ended, fold, n_threads // n_abreast
            )
            own, held_out = self._links(grown), training.score(grown, fold, loss, exponent)
            return FoldScore(
                own.alphas, own.exponent, sums_by_step(own, held_out.sums), *held_out[1:]
            )

        scores: list[FoldScore] = []
        with ThreadPoolExecutor(n_abreast) as pool:
            try:
                run = map if n_abreast == 1 else pool.map
                results = run(score, range(n_folds))
                links = self._links(tree)
                for result in results:
                    scores.append(result)
                    report((1 + len(scores)) / (1 + n_folds))
            finally:
                has_ended.set()
                pool.shutdown(cancel_futures=True)
        return links, scores


def _pool(links: WeakestLinks, scores: list[FoldScore], n_rows: int) -> tuple[Floats, Floats]:
    """The mean loss and its standard error at each step of the whole tree's path."""
    weight = sum(score.weight for score in scores)
    if scores and not weight:
        raise ValueError("cv holds out no row of positive weight.")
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
        A count gives shuffled, stratified folds, the same on every run of the same rows.
    rule : {"1se", "min"}, default="1se"
        Take the smallest tree within one standard error of the least loss, or the least loss.
    cv_loss : {"brier", "error", "log_loss"}, default="brier"
        The loss on held-out rows. "error" is the cost, given a `cost_matrix`.
    **parameters
        Those of `DecisionTreeClassifier`, less `ccp_alpha`.

    Attributes
    ----------
    ccp_alpha_ : float
        The alpha of the chosen tree.
    cv_results_ : dict of ndarray
        `ccp_alpha`, `n_leaves`, `mean_loss` and `std_error` for each tree on the pruning path.
    classes_, tree_, ...
        As for `DecisionTreeClassifier`.
    """

    cv_loss: str | None = "brier"

    def _unfitted_plain(self) -> BaseTree:
        return DecisionTreeClassifier()


@with_parameters
class DecisionTreeRegressorCV(Regressor, CrossValidatedTree):
    """An exact regression tree, pruned to the size that cross-validation picks.

    Parameters
    ----------
    cv, rule
        As for `DecisionTreeClassifierCV`, but a count's folds are not stratified.
    cv_loss : {"squared_error", "absolute_error", "poisson"}, optional
        The loss on held-out rows. By default the criterion's own.
    **parameters
        Those of `DecisionTreeRegressor`, less `ccp_alpha`.

    Attributes
    ----------
    ccp_alpha_, cv_results_
        As for `DecisionTreeClassifierCV`.
    tree_, ...
        As for `DecisionTreeRegressor`.
    """

    def _unfitted_plain(self) -> BaseTree:
        return DecisionTreeRegressor()
