"""Fit Parquet files on two workers: python benchmarks/peers/compare_dask.py FOLDER [ROWS ...]"""

import argparse
import sys
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import cart

# Last on the path, so that the source folder does not hide the installed cart.
sys.path.append(str(Path(__file__).resolve().parents[2]))

from benchmarks.datasets import make_table
from benchmarks.measure import process_memory

FILE_ROWS = 1_000_000
COLUMNS = [f"x{index}" for index in range(20)]
DEPTH = 10


def write_files(folder, rows):
    paths = [folder / f"{index}.parquet" for index in range(rows // FILE_ROWS)]
    for seed, path in enumerate(paths):
        if not path.exists():
            X, y = make_table(FILE_ROWS, len(COLUMNS), 2, seed=2 * seed)
            noise = np.random.default_rng(seed).permutation(y)
            frame = pd.DataFrame(X, columns=COLUMNS).assign(signal=y, noise=noise)
            frame.to_parquet(path, compression=None, use_dictionary=False)
    return list(map(str, paths))


def fit_cart(client, paths, target):
    table = dd.read_parquet(paths, columns=[*COLUMNS, target])
    cart.DecisionTreeClassifier(max_depth=DEPTH).fit(table[COLUMNS], table[target])


def fit_xgboost(client, paths, target):
    from xgboost import dask as xgboost

    table = dd.read_parquet(paths).persist()  # Otherwise X and y come in different partitions.
    data = xgboost.DaskQuantileDMatrix(client, table[COLUMNS], table[target])
    xgboost.train(client, {"eta": 1.0, "lambda": 0.0, "max_depth": DEPTH}, data, num_boost_round=1)


def fit_spark(client, paths, target):
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.feature import VectorAssembler
    from pyspark.sql import SparkSession

    options = {
        "spark.driver.memory": "10g",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    with SparkSession.builder.master("local[2]").config(map=options).getOrCreate() as spark:
        start = time.perf_counter()  # Without the start of the JVM.
        table = VectorAssembler(inputCols=COLUMNS, outputCol="X").transform(
            spark.read.parquet(*paths)
        )
        DecisionTreeClassifier(featuresCol="X", labelCol=target, maxDepth=DEPTH).fit(table)
        return time.perf_counter() - start


FITTERS = {"cart": fit_cart, "xgboost.dask": fit_xgboost, "Spark": fit_spark}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the files, at 0.1 GB a million rows")
    parser.add_argument("rows", type=int, nargs="*", default=[10_000_000])
    parser.add_argument("--libraries", nargs="*", choices=FITTERS, default=list(FITTERS))
    parser.add_argument("--target", choices=["signal", "noise"], default="signal")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        for rows in arguments.rows:
            paths = client.submit(write_files, arguments.folder, rows).result()
            for library in arguments.libraries:
                if library != "Spark":
                    FITTERS[library](client, paths[:1], arguments.target)  # Imports, and warms up.
                start = time.perf_counter()
                seconds = FITTERS[library](client, paths, arguments.target)
                seconds = seconds or time.perf_counter() - start
                peak = process_memory("VmHWM") / 1e6
                print(
                    f"{rows:,} rows, {library}: {seconds:.1f} s, driver's peak {peak:.0f} MB",
                    flush=True,
                )


if __name__ == "__main__":
    main()
