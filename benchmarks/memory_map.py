"""Fit from a memory map of 20 float32 columns: python benchmarks/memory_map.py FILE [ROWS ...]"""

import sys
import time
from pathlib import Path

import numpy as np

import cart

# Last on the path, so that the source folder does not hide the installed cart.
sys.path.append(str(Path(__file__).resolve().parents[1]))

from benchmarks.datasets import make_table
from benchmarks.measure import added_peak, memory_budget

COLUMNS, BLOCK_ROWS = 20, 1_000_000


def main(path, *sizes):
    sizes = list(map(int, sizes or [5_000_000, 50_000_000]))
    X = np.lib.format.open_memmap(path, "w+", np.float32, (max(sizes), COLUMNS))
    y = np.empty(len(X), np.int8)
    for first in range(0, len(X), BLOCK_ROWS):
        rows = slice(first, first + BLOCK_ROWS)
        X[rows], y[rows] = make_table(len(y[rows]), COLUMNS, 2, seed=first)
    X.flush()
    for labels, target in (
        ("signal", y),
        ("random labels", np.random.default_rng(0).permutation(y)),
    ):
        for size in sizes:
            start = time.perf_counter()
            fit = cart.DecisionTreeClassifier(max_depth=10).fit
            _, peak = added_peak(lambda fit=fit, rows=size, y=target: fit(X[:rows], y[:rows]))
            seconds, fraction = time.perf_counter() - start, peak / memory_budget(size, COLUMNS)
            print(
                f"{size:,} rows, {labels}: {seconds:.1f} s, {fraction:.0%} of the budget",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
