"""The columns that a model was fitted on, and how any table is read to match them."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._input.features import Cells, ColumnOptions, Feature, UndeclaredTextError, learn_feature
from cart._input.readers.small_frames import as_matrix
from cart._input.readers.sparse import table_by_columns, table_by_rows
from cart._input.sources import Source, is_sparse, open_source
from cart._input.table import Table
from cart._input.wide import is_rounded_by_float64, rank_if_rounded
from cart._utils.checks import is_by_name, refuse
from cart._utils.errors import UnseenCategoryWarning
from cart._utils.thread_pool import ThreadPool
from cart._utils.threads import Threads

MIN_THREADED_ROWS = 1 << 16
MAX_ROWS = 2**30
MAX_COLUMNS = 2**27
PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep  # Warnings point outside it.

type Positions = Mapping[int, int] | range


class Schema:
    """`features` is None for unnamed columns that are all numbers.

    `naming` is "text" if the columns had names, "other" if they had labels such as integers,
    and None if X was not a frame.
    """

    def __init__(
        self, n_features: int, features: Sequence[Feature] | None = None, naming: str | None = None
    ) -> None:
        self.n_features, self.naming, self._features = n_features, naming, features
        self.is_numeric = all(own.kind in ("number", "boolean", "id") for own in features or ())

    @cached_property
    def features(self) -> Sequence[Feature]:
        return self._features or [Feature(f"x{index}") for index in range(self.n_features)]

    @cached_property
    def n_categories(self) -> NDArray[np.int32]:
        if self.is_numeric:
            return np.broadcast_to(np.int32(0), self.n_features)
        return np.array([len(feature.categories) for feature in self.features], np.int32)

    @cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    def title(self, index: int) -> str:
        return title_of(index, self.naming and self.features[index].name)

    def open(self, X: Any, used: NDArray[np.intp]) -> Source:
        if self.naming and isinstance(X, list) and not X:  # A list of no dicts.
            X = dict.fromkeys(self.names, ())
        if isinstance(X, Mapping) and not is_sparse(X):
            return open_source(X, {self.names[index] for index in used.tolist()})
        return open_source(X)

    def read(self, X: Any, owner: str, threads: Threads, used: NDArray[np.intp]) -> Table:
        """Encode X for prediction. Columns other than those `used` may be left empty."""
        if self.is_numeric:
            if type(X) is np.ndarray:
                is_plain = X.dtype.kind in "fiub" and X.dtype.isnative
                if is_plain and X.shape[1:] == (self.n_features,) and self.naming != "text":
                    return matrix_table(X, None)
            elif self.naming and (matrix := as_matrix(X, self.names, len(used))) is not None:
                return matrix_table(matrix, None)
        source = self.open(X, used)
        positions = self._positions(source, owner, used)
        if self.naming == "text" and source.labels is None:
            warnings.warn(
                f"X does not have valid feature names, but {owner} was fitted with feature names",
                skip_file_prefixes=(PACKAGE,),
            )
        if self.is_numeric and source.sparse is not None:
            return table_by_rows(source.sparse, used)
        if self.is_numeric and source.matrix is not None:
            return matrix_table(source.matrix, source.mask)
        return self._read_columns(source, positions, threads, used.tolist())

    def _read_columns(
        self, source: Source, positions: Positions, threads: Threads, used: list[int]
    ) -> Table:
        def read_column(at: int) -> Cells | None:
            index, title = used[at], self.title(used[at])
            return self.features[index].read(source.read_column(positions[index], title), title)

        table, unseen = Table(source.shape[0], self.n_features), []
        shape = 0 if self.is_numeric else table.n_rows, len(used)  # Numbers need no threads.
        for index, column in zip(used, map_columns(read_column, shape, threads), strict=True):
            if column is None:
                continue
            table.set_column(index, column.cells, column.mask, column.lookup, 0, column.residuals)
            if column.unseen:
                examples = ", ".join(map(repr, column.unseen[:3]))
                more = f" and {len(column.unseen) - 3:,} more" if len(column.unseen) > 3 else ""
                unseen.append(f"{self.title(index)} ({examples}{more})")
        if unseen:
            warnings.warn(
                "Categories that the model never saw go to the child with more training weight: "
                f"{'; '.join(unseen)}.",
                UnseenCategoryWarning,
                skip_file_prefixes=(PACKAGE,),
            )
        return table

    def _positions(self, source: Source, owner: str, used: NDArray[np.intp]) -> Positions:
        """Where each feature is in `source`. One that is not `used` may have no entry."""
        if source.labels is not None and (self.naming or source.is_dict):
            given = list(map(str, source.labels))
            position_of = {name: position for position, name in enumerate(given)}
            # The labels 0, 1, 2... that pandas gives an array do not stop a match by position.
            if source.is_dict or not (
                self._has_default_labels and position_of.keys().isdisjoint(self.names)
            ):
                self._check_names(given, [self.names[index] for index in used.tolist()])
                return {
                    i: position_of[name] for i, name in enumerate(self.names) if name in position_of
                }
        if source.shape[1] != self.n_features:
            raise ValueError(
                f"X has {source.shape[1]} features, but {owner} is expecting "
                f"{self.n_features} features as input. Pass the columns it was fitted on."
            )
        return range(self.n_features)

    @cached_property
    def _has_default_labels(self) -> bool:
        return self.naming == "other" and self.names == list(map(str, range(self.n_features)))

    def _check_names(self, given: list[str], needed: list[str]) -> None:
        present = set(given)
        if absent := [name for name in needed if name not in present]:
            if not self.naming:
                raise ValueError(
                    "X has dicts, but the model was fitted without column names. "
                    "Pass a list of rows, each with its values in the order of training."
                )
            names = ", ".join(map(repr, absent[:20])) + (" and more" if len(absent) > 20 else "")
            raise ValueError(
                f"X lacks the column{'s' if len(absent) > 1 else ''} {names}, which the model "
                "uses. Add each, filled with None if its values are unknown."
            )
        if len(present) < len(given):
            wanted = set(needed)
            _refuse_duplicates([name for name in given if name in wanted])

    def state(self) -> dict[str, Any]:
        features = [
            {"levels" if key == "categories" else key: value for key, value in asdict(own).items()}
            for own in self._features or ()
        ]
        return {"n_features": self.n_features, "features": features or None, "naming": self.naming}


def restore_schema(state: dict[str, Any]) -> Schema:
    n_features, features = int(state["n_features"]), state["features"]
    if not 0 < n_features <= MAX_COLUMNS or (features and len(features) != n_features):
        raise ValueError("The model is damaged: its columns are miscounted.")
    if features:
        features = [_restore_feature(**fields) for fields in features]
    return Schema(n_features, features, state["naming"])


def _restore_feature(levels: Sequence[Any], **fields: Any) -> Feature:
    return Feature(categories=tuple(levels), **fields)


def learn_schema(
    source: Source,
    parameters: Mapping[str, Any],
    threads: Threads,
    is_kept: NDArray[np.bool_] | None,
) -> tuple[Schema, Table]:
    """Learn the features and encode X. Categories come only from the rows that are kept."""
    n_rows, n_columns = source.shape
    listed = listed_columns(parameters["categorical_features"], source)
    if not listed and source.sparse is not None:
        return Schema(n_columns), table_by_columns(source.sparse)
    if not listed and source.matrix is not None and not is_rounded_by_float64(source.matrix):
        return Schema(n_columns), matrix_table(source.matrix, source.mask)
    schema, columns = learn_columns(source, parameters, threads, is_kept)
    return schema, training_table(schema, n_rows, columns)


def learn_columns(
    source: Source,
    parameters: Mapping[str, Any],
    threads: Threads = lambda: 1,
    is_kept: NDArray[np.bool_] | None = None,
) -> tuple[Schema, list[Cells | None]]:
    n_columns, labels, naming = source.shape[1], source.labels, None
    listed = listed_columns(parameters["categorical_features"], source)
    pools_ids = bool(parameters["categorical_penalty"] > 0) and n_columns > 1
    if labels is not None:
        naming = "text" if all(isinstance(label, str) for label in labels) else "other"

    names = [f"x{index}" if labels is None else str(labels[index]) for index in range(n_columns)]
    _refuse_duplicates(names)
    text_errors: dict[int, str] = {}

    def learn(index: int) -> tuple[Feature, Cells | None]:
        title = title_of(index, labels and names[index])
        is_listed = None if listed is None else index in listed
        options = ColumnOptions(
            names[index], title, is_listed, listed != set(), pools_ids and not is_listed, is_kept
        )
        try:
            return learn_feature(source.read_column(index, title), options)
        except UndeclaredTextError as error:
            text_errors[index] = str(error)
            return Feature(names[index], "id"), None

    features, columns = map(list, zip(*map_columns(learn, source.shape, threads), strict=True))
    if text_errors:
        # A list turns off categorical dtypes that are not text, so the remedy includes them.
        declared = {
            i
            for i, own in enumerate(features)
            if own.categories and own.origin not in (None, "mixed")
        }
        indices = sorted({*text_errors, *declared, *(listed or ())})
        remedy = [names[index] for index in indices] if naming == "text" else indices
        raise ValueError(
            " ".join(text_errors[index] for index in sorted(text_errors)[:20])
            + " Convert such text to numbers or times or, if it is labels, pass "
            f"categorical_features={remedy}."
        )
    return Schema(n_columns, features, naming), columns


def _refuse_duplicates(names: list[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"X has duplicate column names: {repeated}. Rename or drop the extra ones."
        )


def title_of(index: int, name: Any) -> str:
    return f"column {index}" if name is None else f"column {name!r}"


def training_table(
    schema: Schema, n_rows: int, columns: Sequence[Cells | None], ranks_rounded: bool = True
) -> Table:
    """With `ranks_rounded`, columns that float64 would round are searched by their ranks."""
    table = Table(n_rows, len(columns))
    for index, (feature, column) in enumerate(zip(schema.features, columns, strict=True)):
        if column is not None:
            n_unordered = len(feature.categories) if feature.kind == "category" else 0
            table.set_column(index, column.cells, column.mask, column.lookup, n_unordered)
            if column.lookup is None and ranks_rounded:
                rank_if_rounded(table, index, column.cells, column.mask, schema.title(index))
    return table


def matrix_table(matrix: NDArray[Any], mask: NDArray[np.bool_] | None) -> Table:
    table = Table(*matrix.shape)
    table.set_matrix(matrix, mask)
    return table


def check_shape(shape: tuple[int, ...], max_rows: int) -> tuple[int, int]:
    n_rows, n_columns = shape
    for size, what, most in ((n_rows, "sample", max_rows), (n_columns, "feature", MAX_COLUMNS)):
        if size == 0:
            raise ValueError(f"X has 0 {what}(s) (shape={shape}) while a minimum of 1 is required.")
        if size > most:
            raise ValueError(f"X has {size:,} {what}s. The limit is {most:,}.")
    return n_rows, n_columns


def map_columns[T](read: Callable[[int], T], shape: tuple[int, ...], threads: Threads) -> list[T]:
    """Read the columns of a long table on several threads, as the libraries release the GIL."""
    if shape[0] < MIN_THREADED_ROWS:
        return list(map(read, range(shape[1])))
    with ThreadPool(threads()) as pool:
        return pool.map(read, range(shape[1]))


def listed_columns(given: Any, source: Source) -> set[int] | None:
    """The positions that `categorical_features` lists, or None if each column's dtype decides."""
    if isinstance(given, str) and given == "from_dtype":
        return None
    if is_by_name(given) and all(isinstance(item, bool | np.bool_) for _, item in given.items()):
        given = [name for name, is_listed in given.items() if is_listed]
    items, n_columns = [] if given is None else list(given), source.shape[1]
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != n_columns:
            refuse("categorical_features", given, f"a mask of {n_columns} columns")
        return set(np.flatnonzero(items).tolist())
    labels = [] if source.labels is None else list(source.labels)
    for item in items:
        is_index = isinstance(item, int | np.integer) and 0 <= item < n_columns
        if not (is_index or (isinstance(item, str) and item in labels)):
            raise ValueError(
                f"categorical_features names {item!r}, which is not a column of X. "
                f"Use the name of a column, or a position from 0 to {n_columns - 1}."
            )
    return {labels.index(item) if isinstance(item, str) else int(item) for item in items}
