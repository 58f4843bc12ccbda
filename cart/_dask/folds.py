"""The folds of cross-validation, made and kept on a worker."""

from operator import getitem
from typing import Any, NoReturn

import dask
import numpy as np
from numpy.typing import NDArray

from cart._dask.alignment import concatenate
from cart._dask.blocks import Block
from cart._dask.cluster import Keeper, compute, map_tasks, share, task
from cart._dask.reading import Partitions
from cart._engine.folds import Folds, Indices
from cart._input.sources import is_lazy
from cart._input.targets import Targets


def keep_folds(keeper: Keeper, data: Partitions, cv: Any, X: Any, y: Any, groups: Any) -> Any:
    """Return a task that holds the `Folds`."""
    # A splitter is the user's code, so it runs here and not on a worker.
    if hasattr(cv, "split"):
        if is_lazy(y) or is_lazy(groups):
            y_pieces, group_pieces = zip(*compute(data.cv_inputs), strict=True)
            y = concatenate(y_pieces) if is_lazy(y) else y
            groups = concatenate(group_pieces) if is_lazy(groups) else groups
        X = _ShapeOnly(X, sum(data.lengths))
        cv = cv.split(X, y) if groups is None else cv.split(X, y, groups)
    cv = list(cv) if np.iterable(cv) else cv
    pieces = map_tasks(_fold_inputs, data.blocks, data.cv_inputs)
    # The splitter's indices are large by nature, and the user cannot act on Dask's warning.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        (folds,) = keeper.keep([task(_make_folds, share(cv), share(data.digest.classes), *pieces)])
    keeper.release(data.cv_inputs)
    return folds


def fold_rows(folds: Any, fold: int, side: int, lengths: list[int]) -> list[Any]:
    """Return a task for each partition's training rows (side 0) or held-out rows (side 1)."""
    pieces = task(_split_by_partition, folds, fold, side, share(np.cumsum([0, *lengths[:-1]])))
    return [task(getitem, pieces, index) for index in range(len(lengths))]


class _ShapeOnly:
    """The X that a `cv` splitter gets. The real one may not fit in this process."""

    def __init__(self, X: Any, n_rows: int) -> None:
        self.shape, self.ndim, self._meta = (n_rows, X.shape[1]), 2, X._meta

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(
            "cv reads X, but with a Dask X a splitter gets only its shape, y and groups. Pass the "
            "column that it needs as groups, or give cv a list of (training, held-out) positions."
        )

    __array__ = __iter__ = __getitem__

    def __getattr__(self, name: str) -> NoReturn:
        if not name.startswith("_") and hasattr(self._meta, name):
            self[name]
        raise AttributeError(name)


def _fold_inputs(block: Block, cv_inputs: tuple[Any, Any]) -> list[Any]:
    _, groups = cv_inputs
    return [block.targets, block.weights, None if groups is None else np.asarray(groups)]


def _make_folds(cv: Any, classes: list[NDArray[Any]], *pieces: list[Any]) -> Folds:
    y, weights, groups = (
        None if own[0] is None else np.concatenate(own) for own in zip(*pieces, strict=True)
    )
    assert y is not None
    return Folds(cv, None, None, groups, Targets(y, classes), weights)


def _split_by_partition(folds: Folds, fold: int, side: int, starts: Indices) -> list[Indices]:
    rows = folds[fold][side]
    pieces = np.split(rows, np.searchsorted(rows, starts[1:]))
    return [own - start for own, start in zip(pieces, starts, strict=True)]
