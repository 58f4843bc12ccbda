"""Lazy predictions for Dask collections."""

import copy
from typing import Any

import dask.array as da
import numpy as np

from cart._dask.cluster import share, task
from cart._dask.partitions import pieces_of, row_blocks


def predict_lazily(model: Any, method: str, X: Any) -> Any:
    is_array = isinstance(X, da.Array)
    # No rows, so that a wrong column is named now rather than in a task.
    empty = getattr(model, method)(np.empty((0, *X.shape[1:]), X.dtype) if is_array else X._meta)
    model = copy.copy(model).set_params(n_jobs=model.n_jobs or 1)  # Dask has its own threads.
    shared, pieces = share(model), pieces_of(X)
    lengths = row_blocks(X).chunks[0] if is_array else [np.nan] * len(pieces)
    blocks = [
        da.from_delayed(
            task(_predict, shared, method, piece), (length, *empty.shape[1:]), meta=empty
        )
        for piece, length in zip(pieces, lengths, strict=True)
    ]
    return da.concatenate(blocks, allow_unknown_chunksizes=True)


def _predict(model: Any, method: str, X: Any) -> Any:
    return getattr(model, method)(X)
