"""The SQL export, run in SQLite, DuckDB and the PostgreSQL that CART_TEST_POSTGRES names."""

import datetime as dt
import json
import os
import sqlite3

import numpy as np
import pandas as pd
import pytest
from export_cases import ALLOWS_UNSEEN, CASES, HOSTILE, deep, fitted, pooled, probes

import cart

pytestmark = pytest.mark.filterwarnings(ALLOWS_UNSEEN)
TYPES = {
    bool: "BOOLEAN",
    int: "BIGINT",
    float: "DOUBLE PRECISION",
    str: "TEXT",
    dt.date: "DATE",
    dt.time: "TIME",
    pd.Timestamp: "TIMESTAMP",
    pd.Timedelta: "INTERVAL",
}


class Database:
    def __init__(self, engine, dialect, connection):
        self.engine, self.dialect, self.connection = engine, dialect, connection

    def fill(self, frame, types=None, keeps_nan=False):
        columns = {"row_number": range(len(frame))}
        types = {"row_number": "BIGINT"} | (types or {})
        for name, series in frame.items():
            values = series.tolist()
            sample = next(value for value in values if not pd.isna(value))
            zone = " WITH TIME ZONE" if getattr(sample, "tzinfo", None) else ""
            types.setdefault(name, TYPES[type(sample)] + zone)
            is_kept = keeps_nan and type(sample) is float
            columns[name] = [None if pd.isna(v) and not is_kept else self.cell(v) for v in values]
        listed = ", ".join('"' + name.replace('"', '""') + '" ' + types[name] for name in columns)
        self.connection.execute("DROP TABLE IF EXISTS probes")
        self.connection.execute(f"CREATE TEMPORARY TABLE probes ({listed})")
        if self.engine == "duckdb":
            import pyarrow as pa

            self.connection.from_arrow(pa.table(columns)).insert_into("probes")
            return
        marks = ", ".join(["?" if self.engine == "sqlite" else "%s"] * len(columns))
        rows = zip(*columns.values(), strict=True)
        self.connection.cursor().executemany(f"INSERT INTO probes VALUES ({marks})", rows)

    def cell(self, value):
        if self.engine == "sqlite" and isinstance(value, pd.Timedelta):
            return value // pd.Timedelta(1, "us")
        if self.engine == "sqlite" and isinstance(value, dt.date | dt.time):
            return value.isoformat()
        return value

    def score(self, model, **options):
        expression = cart.export_sql(model, dialect=self.dialect, **options)
        rows = self.connection.execute(f"SELECT {expression} FROM probes ORDER BY row_number")
        is_json = self.engine == "sqlite" and "json_array" in expression
        return np.array([json.loads(row[0]) if is_json else row[0] for row in rows.fetchall()])


@pytest.fixture(params=["sqlite", "duckdb", "postgres", "duckdb ansi", "postgres ansi"])
def database(request):
    engine, dialect = request.param.split()[0], request.param.split()[-1]
    if engine == "sqlite":
        connection = sqlite3.connect(":memory:")
    elif engine == "duckdb":
        connection = pytest.importorskip("duckdb").connect(config={"threads": 1})
    elif address := os.environ.get("CART_TEST_POSTGRES"):
        connection = pytest.importorskip("psycopg").connect(address, options="-c jit=off")
    else:
        pytest.skip("CART_TEST_POSTGRES names no server")
    yield Database(engine, dialect, connection)
    connection.close()


@pytest.mark.parametrize("name", CASES)
def test_sql_scores_cuts_gaps_and_new_levels_like_the_model(database, name):
    model, X = fitted(name)[0], probes(name)
    database.fill(X, keeps_nan=database.dialect != "ansi")
    np.testing.assert_array_equal(database.score(model, output="leaf"), model.apply(X))
    if "classes_" not in vars(model):
        np.testing.assert_allclose(database.score(model).astype(float), model.predict(X), 1e-14)
        return
    np.testing.assert_array_equal(database.score(model), model.predict(X))
    target = HOSTILE[0] if HOSTILE[0] in list(np.ravel(model.classes_)) else None
    shares = database.score(model, output="proba", target_class=target).astype(float)
    expected = np.array(model.predict_proba(X))[..., 0 if target else 1].T
    np.testing.assert_allclose(shares, expected, 1e-14)


def test_sql_runs_for_a_tree_five_thousand_deep(database):
    model, x, y = deep()
    database.fill(pd.DataFrame({"x0": x[::49, 0]}))
    np.testing.assert_array_equal(database.score(model), y[::49])
    assert len(cart.export_sql(model, dialect="ansi")) < 50 * model.get_n_leaves()


def test_sql_runs_for_a_balanced_tree_past_the_nesting_limit(database):
    x = np.arange(2048.0)[:, None]
    model = cart.DecisionTreeRegressor().fit(x, x[:, 0])
    assert model.get_depth() == 11
    database.fill(pd.DataFrame({"x0": x[::5, 0]}))
    np.testing.assert_array_equal(database.score(model).astype(float), x[::5, 0])


def test_sql_parts_neighbouring_values_of_a_float32_column(database):
    x = (np.float32(0.1).view(np.int32) + np.arange(20, dtype=np.int32)).view(np.float32)
    X, y = pd.DataFrame({"x": x}), np.arange(20) % 2
    database.fill(X, {"x": "REAL"})
    np.testing.assert_array_equal(database.score(cart.DecisionTreeClassifier().fit(X, y)), y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dialect": "oracle"}, "dialect must be"),
        ({"output": "score"}, "output must be"),
        ({"output": "proba"}, "target_class must be"),
        ({"output": "proba", "target_class": "no such"}, "target_class must be"),
        ({"target_class": HOSTILE[0]}, "needs output='proba'"),
    ],
)
def test_sql_names_a_bad_option(options, message):
    with pytest.raises(ValueError, match=message):
        cart.export_sql(fitted("classes")[0], **{"dialect": "ansi"} | options)


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
def test_sql_pools_ids_like_the_model(database, missing):
    model, X = pooled(missing)
    database.fill(X, keeps_nan=database.dialect != "ansi")
    np.testing.assert_array_equal(database.score(model, output="leaf"), model.apply(X))


@pytest.mark.parametrize("listed", [None, ["x"]])
@pytest.mark.parametrize(
    "column",
    [
        [dt.time(0), dt.time(9), dt.time(9, 0, 0, 5000), dt.time(17, 30)],
        [dt.date(2024, 1, day) for day in (1, 2, 3, 4)],
        pd.to_datetime([0, 5000, 86400 * 10**6, 10**15], unit="us"),
        pd.to_datetime([0, 5000, 86400 * 10**6, 10**15], unit="us", utc=True),
        pd.to_timedelta([-(10**11), 0, 5000, 2 * 86400 * 10**6], unit="us"),
    ],
)
def test_sql_reads_times_of_day_and_times_used_as_levels(database, column, listed):
    X, y = pd.DataFrame({"x": column}), [0, 1, 0, 1]
    database.fill(X)
    model = cart.DecisionTreeClassifier(categorical_features=listed).fit(X, y)
    assert database.score(model).tolist() == y


def test_sql_warns_where_a_database_would_confuse_two_names():
    model = cart.DecisionTreeClassifier().fit(pd.DataFrame({"a": [0, 0], "A": [0, 1]}), [0, 1])
    with pytest.warns(UserWarning, match="ignores the case.*'A'"):
        cart.export_sql(model, dialect="duckdb")
