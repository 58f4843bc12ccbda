"""Data and patches that the Dask tests share."""

from unittest import mock

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from cart._dask.growth import Growth
from cart._engine import tuning

RNG = np.random.default_rng(0)
N = 3000
FRAME = pd.DataFrame(
    {
        "sorted": np.sort(RNG.normal(size=N)),
        "patchy": np.where(
            (np.arange(N) < 500) | (RNG.random(N) < 0.2), np.nan, RNG.normal(size=N)
        ),
        "town": np.r_[RNG.choice(list("abcd"), N - 20), ["rare"] * 20],
        "many": [f"k{code}xy" for code in RNG.integers(0, 300, N)],
        "who": [f"row {row}" for row in range(N)],
        "when": pd.Timestamp("2024-01-01").as_unit("ns")
        + pd.to_timedelta(RNG.integers(0, 10**17, N)),
        "size": pd.Categorical.from_codes(RNG.integers(-1, 3, N), ["s", "m", "l"], ordered=True),
    }
)
NUMBERS = (
    FRAME["sorted"] + (FRAME["town"] > "b") + FRAME["patchy"].fillna(1) + FRAME["when"].dt.year / 2
).to_numpy() + RNG.normal(size=N)
LABELS = np.r_[np.where(np.median(NUMBERS) < NUMBERS, "high", "low")[:-9], ["last"] * 9]

# y is a function of a alone, so a tree has two leaves only if X and y are in step.
ROWS = pd.DataFrame(RNG.normal(size=(300, 6)), columns=list("abcdef"))
ROWS = ROWS.assign(key=RNG.integers(0, 7, 300), y=ROWS["a"] > 0)
KEYS = pd.DataFrame({"key": range(7), "z": 1})
REORDERINGS = {
    "shuffle": lambda table: table.shuffle("key"),
    "merge": lambda table: table.merge(dd.from_pandas(KEYS, 3), on="key", broadcast=False),
    "broadcast": lambda table: table.merge(dd.from_pandas(KEYS, 2), on="key", broadcast=True),
    "small left": lambda table: dd.from_pandas(KEYS, 1).merge(table, on="key"),
    "sort": lambda table: table.sort_values("key"),
    "set_index": lambda table: table.set_index("key"),
}
SAME_ORDER = {
    "filter": lambda table: table[table["key"] > 2],
    "empty partitions": lambda table: table.map_partitions(lambda rows: rows.loc[160:]),
    "repartition": lambda table: table.repartition(npartitions=3),
    "lookup": lambda table: table.merge(KEYS, on="key", how="left"),
}


def in_partitions(frame, ends):
    """Cut a frame at these rows, with its types left as they are."""
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(lambda a, b: frame[a:b], [0, *ends], [*ends, len(frame)], meta=frame[:0])


def lazy_frame(y, n_partitions):
    """Return FRAME and y in uneven partitions, the first of them empty."""
    rng = np.random.default_rng(n_partitions)
    ends = [0, *np.sort(rng.integers(0, N, n_partitions - 2))] if n_partitions > 1 else []
    table = in_partitions(FRAME.assign(y=y), ends)
    return table.drop(columns="y"), table["y"]


def distributed_above(task_values, **options):
    """Split even small nodes across partitions, as only large ones would be."""
    return mock.patch.object(tuning, "TUNING", tuning.Tuning(task_values=task_values, **options))


def after_two_levels(action):
    expand, calls = Growth._expand, []

    def expand_then_act(*arguments):
        calls.append(None)
        nodes = expand(*arguments)
        if len(calls) == 3:  # The first call only finds the root's statistics.
            action()
        return nodes

    return mock.patch.object(Growth, "_expand", expand_then_act)
