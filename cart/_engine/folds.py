"""`cv` as pairs of training and held-out rows."""

from collections.abc import Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._engine.data.sorting import argsort
from cart._input.chunks import slices, take
from cart._input.targets import Targets, read_vector
from cart._input.weights import Weights
from cart._utils.checks import is_count, refuse

type Indices = NDArray[np.intp]
MAX_PERMUTED = 1 << 21
ALLOWED = "an int of at least 2, a splitter, or pairs of training and held-out indices"


def check_cv(cv: Any) -> None:
    if isinstance(cv, str) or not (is_count(cv, 2) or hasattr(cv, "split") or np.iterable(cv)):
        refuse("cv", cv, ALLOWED)


class Folds:
    """An int gives shuffled folds. They keep groups whole, or else are stratified by class."""

    def __init__(
        self, cv: Any, X: Any, y: Any, groups: Any, targets: Targets, weights: Weights
    ) -> None:
        self._n_rows = len(targets.values)
        self._pairs = None
        if is_count(cv, 2):
            self._fold_of = np.full(self._n_rows, -1, np.int32)
            rows = np.arange(self._n_rows) if weights is None else np.flatnonzero(weights)
            if groups is None:
                self._fold_of[rows] = _assign_rows(int(cv), rows, targets)
            else:
                groups = read_vector(groups, "groups", self._n_rows)[rows]
                self._fold_of[rows] = _assign_groups(int(cv), groups)
            # A single row cannot be both trained on and held out, so it gives no folds.
            self.count = int(self._fold_of.max()) + 1 if self._fold_of.max() else 0
            return
        arguments = (X, y) if groups is None else (X, y, groups)
        self._pairs = list(cv.split(*arguments) if hasattr(cv, "split") else cv)
        if not self._pairs or not all(isinstance(p, Sized) and len(p) == 2 for p in self._pairs):
            refuse("cv", cv, ALLOWED + "; a generator serves only one fit")
        self.count = len(self._pairs)

    def __getitem__(self, fold: int) -> tuple[Indices, Indices]:
        if self._pairs is None:
            is_held = self._fold_of == fold
            return np.flatnonzero(~is_held & (self._fold_of >= 0)), np.flatnonzero(is_held)
        training, held_out = map(self._as_rows, self._pairs[fold])
        if not len(training):
            raise ValueError(f"Fold {fold} of cv has no training rows.")
        return training, held_out

    def _as_rows(self, given: Any) -> Indices:
        rows = np.asarray(given)
        if rows.dtype == bool and rows.shape == (self._n_rows,):
            return np.flatnonzero(rows)
        if rows.ndim != 1 or (
            len(rows)
            and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= self._n_rows)
        ):
            raise ValueError(f"cv must give row positions from 0 to {self._n_rows - 1}.")
        return np.sort(rows).astype(np.intp)


def _shuffled(count: int) -> NDArray[Any]:
    # RandomState's stream is the same in every release of NumPy.
    random = np.random.RandomState(0)
    # A long permutation would keep Ctrl-C waiting, since it holds the GIL.
    if count > MAX_PERMUTED:
        return argsort(random.random_sample(count))
    return random.permutation(count)


def _assign_rows(count: int, rows: Indices, targets: Targets) -> Indices:
    order = _shuffled(len(rows))
    if len(targets.classes) == 1:
        order = take(order, argsort(take(targets.values, take(rows, order))))
    folds = np.empty(len(rows), np.intp)
    for part in slices(len(rows)):
        folds[order[part]] = np.arange(*part.indices(len(rows))) % count
    return folds


def _assign_groups(count: int, groups: NDArray[Any]) -> Indices:
    try:
        _, indices, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    except TypeError as error:
        raise TypeError(f"groups must be of one type, with none missing ({error}).") from None
    if len(sizes) < 2:
        raise ValueError("groups has only one group. Cross-validation needs at least two.")
    order = _shuffled(len(sizes))
    order = order[(-sizes[order]).argsort(kind="stable")]
    # Largest first, to folds 0, 1, 2, 2, 1, 0 and so on, so that their sizes are about equal.
    turn, place = np.divmod(np.arange(len(sizes)), count)
    folds = np.empty(len(sizes), np.intp)
    folds[order] = np.where(turn % 2, count - 1 - place, place)
    return folds[indices]
