"""The columns that a model was fitted on, and the reading of any table in their terms."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from sys import _getframe
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._input.features import Cells, Feature, Reading, learn_feature
from cart._input.small_frames import as_matrix
from cart._input.sources import Source, is_sparse, open_source
from cart._input.sparse import table_by_columns, table_by_rows
from cart._input.table import Table
from cart._input.wide import is_rounded_by_float64, rank_if_blurred
from cart._utils.checks import is_by_name, refuse
from cart._utils.errors import UnseenCategoryWarning
from cart._utils.threads import Threads, map_columns

MAX_ROWS = 2**30
MAX_COLUMNS = 2**27
PACKAGE = str(Path(__file__).parents[1])


class Schema:
    """`features` is None for unnamed columns that are all numbers.

    `naming` is "text" if the columns had names, "other" if they had labels such as integers,
    and None if X was no frame.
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
            return np.zeros(self.n_features, np.int32)
        return np.array([len(feature.categories) for feature in self.features], np.int32)

    @cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    def title(self, index: int) -> str:
        return title_of(index, self.naming and self.features[index].name)

    def read(self, X: Any, owner: str, threads: Threads, used: NDArray[np.intp]) -> Table:
        """Columns other than those `used` may be left empty."""
        if self.is_numeric and type(X) is np.ndarray:
            if X.shape[1:] == (self.n_features,) and X.dtype.kind in "fiub" and X.dtype.isnative:
                return matrix_table(X, None)
        elif self.is_numeric and self.naming and (matrix := as_matrix(X, self.names)) is not None:
            return matrix_table(matrix, None)
        elif self.is_numeric and is_sparse(X) and X.shape[1:] == (self.n_features,):
            return table_by_rows(X, used)
        source = open_source(X)
        positions = self._positions(source, owner, used)
        if self.is_numeric and source.matrix is not None:
            return matrix_table(source.matrix, source.mask)

        def read_column(index: int) -> Cells | None:
            feature, title = self.features[index], self.title(index)
            if self._ignores(index, used):
                return None
            return feature.read(source.read_column(positions[index], title), title)

        table, news = Table(source.shape[0], self.n_features), []
        shape = 0 if self.is_numeric else table.n_rows, self.n_features
        for index, column in enumerate(map_columns(read_column, shape, threads)):
            if column is not None:
                table.set_column(index, column.cells, column.mask, column.lookup)
                if column.unseen:
                    more = f" and {len(column.unseen) - 3:,} more" * (len(column.unseen) > 3)
                    examples = ", ".join(map(repr, column.unseen[:3]))
                    news.append(f"{self.title(index)} ({examples}{more})")
        if news:
            warnings.warn(
                f"Levels that the model never saw follow the heavier child: {'; '.join(news)}.",
                UnseenCategoryWarning,
                stacklevel=_callers_level(),
            )
        return table

    def _ignores(self, index: int, used: NDArray[np.intp]) -> bool:
        feature = self.features[index]
        return feature.kind == "id" or (feature.pools and index not in used)

    def _positions(self, source: Source, owner: str, used: NDArray[np.intp]) -> Sequence[int]:
        if self.naming and source.labels is not None:
            position_of = {str(label): index for index, label in enumerate(source.labels)}
            absent = [
                name
                for index, name in enumerate(self.names)
                if name not in position_of and not self._ignores(index, used)
            ]
            if not absent:
                return [position_of.get(feature.name, -1) for feature in self.features]
            # Labels that only count the columns, as pandas gives an array, are no names.
            are_counted = self.names == [*map(str, range(self.n_features))]
            if self.naming == "text" or not (
                are_counted and position_of.keys().isdisjoint(self.names)
            ):
                names = "s" * (len(absent) > 1) + " " + ", ".join(map(repr, absent[:20]))
                raise ValueError(
                    f"X lacks the column{names}, which the model was fitted on. "
                    "Add it, empty if need be."
                )
        if source.shape[1] != self.n_features:
            raise ValueError(
                f"X has {source.shape[1]} features, but {owner} is expecting "
                f"{self.n_features} features as input. Pass the columns it was fitted on."
            )
        return range(self.n_features)

    def state(self) -> dict[str, Any]:
        features = [
            _renamed(asdict(feature), SAVED_KEYS) for feature in self._features or ()
        ] or None
        return {"n_features": self.n_features, "features": features, "naming": self.naming}


SAVED_KEYS = {"categories": "levels"}


def _renamed(fields: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    return {names.get(name, name): value for name, value in fields.items()}


def restore_schema(state: dict[str, Any]) -> Schema:
    n_features, features = int(state["n_features"]), state["features"]
    if not 0 < n_features <= MAX_COLUMNS or (features and len(features) != n_features):
        raise ValueError("The model is damaged: its columns are miscounted.")
    features = features and [
        Feature(**_renamed({**f, "levels": tuple(f["levels"])}, {"levels": "categories"}))
        for f in features
    ]
    return Schema(n_features, features, state["naming"])


def learn_schema(
    source: Source,
    parameters: Mapping[str, Any],
    threads: Threads,
    is_kept: NDArray[np.bool_] | None,
) -> tuple[Schema, Table]:
    """Only the rows that are kept, if not all, have a say in the levels."""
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

    def learn(index: int) -> tuple[Feature, Cells | None]:
        name = f"x{index}" if labels is None else str(labels[index])
        title = title_of(index, labels and name)
        is_listed = None if listed is None else index in listed
        reading = Reading(name, title, is_listed, pools_ids and not is_listed, is_kept)
        return learn_feature(source.read_column(index, title), reading)

    features, columns = map(list, zip(*map_columns(learn, source.shape, threads), strict=True))
    if len({feature.name for feature in features}) < n_columns:
        raise ValueError("X has duplicate column names, once they are text. Rename them.")
    return Schema(n_columns, features, naming), columns


def title_of(index: int, name: Any) -> str:
    return f"column {index}" if name is None else f"column {name!r}"


def training_table(
    schema: Schema, n_rows: int, columns: Sequence[Cells | None], ranks_blurred: bool = True
) -> Table:
    table = Table(n_rows, len(columns))
    for index, (feature, column) in enumerate(zip(schema.features, columns, strict=True)):
        if column is not None:
            n_unordered = len(feature.categories) if feature.kind == "category" else 0
            table.set_column(index, column.cells, column.mask, column.lookup, n_unordered)
            if column.lookup is None and ranks_blurred:
                rank_if_blurred(table, index, column.cells, column.mask, schema.title(index))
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


def listed_columns(given: Any, source: Source) -> set[int] | None:
    """None means that each column's type decides."""
    if isinstance(given, str) and given == "from_dtype":
        return None
    if is_by_name(given) and all(isinstance(item, bool | np.bool_) for _, item in given.items()):
        given = [name for name, is_listed in given.items() if is_listed]
    allowed = "'from_dtype', None, or a list of names, indices or one boolean a column"
    if given is not None and (isinstance(given, str) or not np.iterable(given)):
        refuse("categorical_features", given, allowed)
    items, n_columns = [] if given is None else list(given), source.shape[1]
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != n_columns:
            refuse("categorical_features", given, f"a mask of {n_columns} columns")
        return set(np.flatnonzero(items).tolist())
    labels = [] if source.labels is None else list(source.labels)
    for item in items:
        is_index = isinstance(item, int | np.integer) and 0 <= item < n_columns
        if not (is_index or (isinstance(item, str) and item in labels)):
            raise ValueError(f"categorical_features names {item!r}, which is no column of X.")
    return {labels.index(item) if isinstance(item, str) else int(item) for item in items}


def _callers_level() -> int:
    level = 1
    while _getframe(level).f_code.co_filename.startswith(PACKAGE):
        level += 1
    return level
