"""The SQL export, run in SQLite, DuckDB and the PostgreSQL that CART_TEST_POSTGRES names."""

import datetime as dt
import json
import os
import sqlite3
import time

import numpy as np
import pandas as pd
import pytest
from export_cases import (
    ALLOWS_UNSEEN,
    CASES,
    CONVERTED,
    HOSTILE,
    ONE_LEAF,
    converted,
    deep,
    fitted,
    old_model,
    old_tables,
    one_leaf,
    pooled,
    probes,
    zero_and_its_text,
)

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
            sample = next((value for value in values if not pd.isna(value)), 0.0)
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


def only(*databases):
    return pytest.mark.parametrize("database", databases, indirect=True)


def leaf_for_each_value(column, **options):
    """A model that predicts the position of each value."""
    X = pd.DataFrame({"x": column})
    return cart.DecisionTreeRegressor(**options).fit(X, np.arange(len(X)))


@pytest.fixture(params=["sqlite", "duckdb", "postgres", "duckdb ansi", "postgres ansi"])
def database(request):
    engine, dialect = request.param.split()[0], request.param.split()[-1]
    if engine == "sqlite":
        connection = sqlite3.connect(":memory:")
    elif engine == "duckdb":
        connection = pytest.importorskip("duckdb").connect(config={"threads": 1})
    elif address := os.environ.get("CART_TEST_POSTGRES"):
        connection = pytest.importorskip("psycopg").connect(address, autocommit=True)
        if dialect == "ansi":
            connection.execute("SET jit = off")
    else:
        pytest.skip("CART_TEST_POSTGRES names no server")
    if engine != "sqlite":
        connection.execute("SET TIME ZONE 'America/New_York'")  # No result may depend on this.
    yield Database(engine, dialect, connection)
    connection.close()


@pytest.mark.parametrize("name", CASES)
def test_sql_scores_thresholds_missing_values_and_new_categories_like_the_model(database, name):
    model, X = fitted(name)[0], probes(name)
    database.fill(X, keeps_nan=database.dialect != "ansi")
    np.testing.assert_array_equal(database.score(model, output="leaf"), model.apply(X))
    if "classes_" not in vars(model):
        np.testing.assert_allclose(database.score(model).astype(float), model.predict(X), 1e-14)
        return
    np.testing.assert_array_equal(database.score(model), model.predict(X))
    target = HOSTILE[0] if HOSTILE[0] in list(np.ravel(model.classes_)) else None
    probabilities = database.score(model, output="proba", target_class=target).astype(float)
    expected = np.array(model.predict_proba(X))[..., 0 if target else 1].T
    np.testing.assert_allclose(probabilities, expected, 1e-14)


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


def test_sql_separates_neighbouring_values_of_a_float32_column(database):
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
def test_sql_reads_times_of_day_and_times_used_as_categories(database, column, listed):
    X, y = pd.DataFrame({"x": column}), [0, 1, 0, 1]
    database.fill(X)
    model = cart.DecisionTreeClassifier(categorical_features=listed).fit(X, y)
    assert database.score(model).tolist() == y


def test_sql_warns_where_a_database_would_confuse_two_names():
    model = cart.DecisionTreeClassifier().fit(pd.DataFrame({"a": [0, 0], "A": [0, 1]}), [0, 1])
    with pytest.warns(UserWarning, match="ignores the case.*'A'"):
        cart.export_sql(model, dialect="duckdb")


def test_sql_refuses_to_use_two_names_that_a_database_confuses():
    X = pd.DataFrame({"a": [0, 0, 1, 1], "A": [0, 1, 0, 1]})
    with pytest.raises(ValueError, match="ignores the case"):
        cart.export_sql(cart.DecisionTreeRegressor().fit(X, range(4)), dialect="sqlite")


def test_sql_has_no_default_dialect():
    with pytest.raises(TypeError, match=r"dialect.*'ansi', 'sqlite', 'duckdb', 'postgres'"):
        cart.export_sql(fitted("classes")[0])


@pytest.mark.parametrize("name", ONE_LEAF)
def test_sql_scores_one_leaf(database, name):
    model, X, _ = one_leaf(name)
    database.fill(pd.DataFrame({"other": range(len(X))}))
    expected = model.predict(X)
    np.testing.assert_array_equal(database.score(model).astype(expected.dtype), expected)
    leaf = cart.export_sql(model, dialect=database.dialect, output="leaf")
    query = f"SELECT count(*) FROM probes GROUP BY {leaf}"
    assert database.connection.execute(query).fetchall() == [(len(X),)]


@pytest.mark.parametrize("name", CONVERTED)
def test_sql_scores_a_converted_column_that_is_stored_as_text(database, name):
    model, X, y = converted(name)
    database.fill(pd.DataFrame({"x": X.x.dt.start_time if name == "periods" else X.x}).astype(str))
    assert database.score(model).tolist() == y


@pytest.mark.parametrize("name", ["dates as text", "times as text", "zoned text"])
def test_sql_scores_times_that_were_text_only_in_training(database, name):
    model, X, y = converted(name)
    times = pd.to_datetime(X.x, format="ISO8601", utc=name == "zoned text")
    database.fill(pd.DataFrame({"x": times.dt.date if name == "dates as text" else times}))
    assert database.score(model).tolist() == y


def test_sql_treats_a_number_and_its_text_as_one_category(database):
    model, X, expected = zero_and_its_text()
    database.fill(X.astype(str))
    assert database.score(model).astype(float) == pytest.approx(expected)


@only("sqlite")
@pytest.mark.parametrize("column_type", ["", "TEXT", "NUMERIC"])
def test_sqlite_matches_categories_whatever_the_type_of_their_column(database, column_type):
    X = pd.DataFrame({"x": [0, "1", "a", 2.5, "b", "b"]})
    model = cart.DecisionTreeRegressor(categorical_penalty=0).fit(X, [0, 1, 2, 3, 4, 4])
    database.fill(X, {"x": column_type})
    assert database.score(model).tolist() == [0, 1, 2, 3, 4, 4]


@pytest.mark.parametrize("name", ["mixed_distinct", "periods", "iso_text"])
def test_sql_scores_an_old_model_as_it_was_trained(database, name):
    model, X = old_model(name), old_tables()[name][1]
    database.fill(X.astype(str))
    np.testing.assert_array_equal(database.score(model).astype(float), model.predict(X))


@pytest.mark.parametrize("dialect", ["ansi", "sqlite", "duckdb", "postgres"])
def test_sql_refuses_an_old_model_with_a_number_and_its_text(dialect):
    with pytest.raises(ValueError, match="categories 0 and '0' of column 'x'"):
        cart.export_sql(old_model("mixed"), dialect=dialect)


def test_sql_compares_times_with_the_exact_threshold_of_a_model_of_dates(database):
    model = leaf_for_each_value([dt.date(2024, 3, 1), dt.date(2024, 3, 2)])
    database.fill(pd.DataFrame({"x": pd.to_datetime(["2024-03-01 11:00", "2024-03-01 13:00"])}))
    assert database.score(model).tolist() == [0, 1]


def test_sql_takes_columns_named_true_and_false(database):
    X = pd.DataFrame({"True": [False, True] * 2, "False": [False, False, True, True]})
    database.fill(X)
    for listed in (None, ["True", "False"]):
        model = cart.DecisionTreeClassifier(categorical_features=listed)
        y = [False, True, True, False]
        assert database.score(model.fit(X, y)).tolist() == y


@pytest.mark.parametrize("column_type", ["REAL", "DOUBLE PRECISION", "NUMERIC(5, 2)"])
def test_sql_matches_fractional_categories_in_any_numeric_column(database, column_type):
    database.fill(pd.DataFrame({"x": [0.1, 0.2, 0.3]}), {"x": column_type})
    model = leaf_for_each_value([0.1, 0.2, 0.3], categorical_features=["x"])
    assert database.score(model).tolist() == [0, 1, 2]


def test_sql_matches_float32_categories(database):
    x = np.array([0.1, 0.2, 0.3], np.float32)
    database.fill(pd.DataFrame({"x": x}), {"x": "REAL"})
    assert database.score(leaf_for_each_value(x, categorical_features=["x"])).tolist() == [0, 1, 2]


@only("sqlite", "duckdb")
@pytest.mark.parametrize("zone", [None, "UTC"])
def test_sql_separates_times_a_nanosecond_apart(database, zone):
    types = {"x": "TIMESTAMPTZ_NS" if zone else "TIMESTAMP_NS"}
    times = pd.to_datetime(1_700_000_000 * 10**9 + np.arange(1, 5)).tz_localize(zone)
    database.fill(pd.DataFrame({"x": [each.isoformat() for each in times]}), types)
    model = leaf_for_each_value(times)
    assert database.score(model).tolist() == [0, 1, 2, 3]
    with pytest.raises(ValueError, match="'x' that are nanoseconds apart"):
        cart.export_sql(model, dialect="ansi")
    # A model of microseconds has its threshold exactly at the first of these times.
    times = pd.to_datetime(1_700_000_000 * 10**9 + np.arange(2)).tz_localize(zone)
    model = leaf_for_each_value(times[0] + pd.to_timedelta([-1, 1], "s"))
    database.fill(pd.DataFrame({"x": [each.isoformat() for each in times]}), types)
    assert database.score(model).tolist() == [0, 1]


def test_sql_takes_a_time_beyond_the_range_of_nanoseconds(database):
    model = leaf_for_each_value(pd.to_datetime([1, 10**15 + 1]))
    database.fill(pd.DataFrame({"x": np.array(["1600-01-01", "9999-12-31"], "M8[us]")}))
    assert database.score(model).tolist() == [0, 1]


def test_sql_separates_categories_that_are_microseconds_apart(database):
    times = pd.to_datetime([1, 2, 3], unit="us")
    database.fill(pd.DataFrame({"x": times}))
    model = leaf_for_each_value(times, categorical_features=["x"])
    assert database.score(model).tolist() == [0, 1, 2]


@only("sqlite")
@pytest.mark.parametrize(
    "pattern",
    [
        *(f"2024-03-01 09:00:00.{{}}{offset}" for offset in ("", "Z", "+00", "+0000", " +00:00")),
        *(f"2024-03-01T14:30:00.{{}}{offset}" for offset in ("+0530", "+05:30")),
        "2024-02-29 23:00:00.{}-10",
    ],
)
@pytest.mark.parametrize("listed", [None, ["x"]])
def test_sqlite_reads_each_way_to_write_an_offset(database, pattern, listed):
    times = pd.Timestamp("2024-03-01 09:00Z") + pd.to_timedelta([0, 500_000, 999_999], "us")
    database.fill(pd.DataFrame({"x": [pattern.format(digits) for digits in (0, 5, 999_999)]}))
    model = leaf_for_each_value(times, categorical_features=listed)
    assert database.score(model).tolist() == [0, 1, 2]


@only("sqlite")
@pytest.mark.parametrize("listed", [None, ["x"]])
def test_sqlite_reads_numbers_in_a_text_column(database, listed):
    database.fill(pd.DataFrame({"x": ["-3", "9.0", "10", "1e2"]}))
    model = leaf_for_each_value([-3, 9, 10, 100], categorical_features=listed)
    assert database.score(model).tolist() == [0, 1, 2, 3]


@only("sqlite")
@pytest.mark.parametrize(
    ("column", "stored"),
    [
        ([1.0, 2.0], ["", "NA", "1,5"]),
        ([False, True], ["True"]),
        (pd.to_timedelta([1, 2], "s"), ["0 days 00:00:01"]),
        (
            pd.to_datetime([0, 10**9], unit="s"),
            [
                10**9,
                2460000.5,
                "3/1/2024",
                "2024-03-01 9:00",
                "2024-03-01 09:00+01",
                "2024-03-01 09:00:00+01",
                "now",
            ],
        ),
        (
            pd.to_datetime([0, 10**9], unit="s", utc=True),
            ["2024-03-01 09:00:00 EST", "2024-03-01 09:00+0530"],
        ),
        ([dt.time(9), dt.time(17)], ["9:00", "09:00 PM", 900]),
    ],
)
def test_sqlite_raises_an_error_for_a_value_that_it_cannot_read(database, column, stored):
    for value in stored:
        database.fill(pd.DataFrame({"x": [value]}))
        with pytest.raises(sqlite3.OperationalError, match="column x must hold"):
            database.score(leaf_for_each_value(column))


@only("postgres")
def test_postgres_scores_a_large_tree_quickly_with_jit_on(database):
    x = np.arange(3000.0)[:, None]
    model = cart.DecisionTreeRegressor().fit(x, x[:, 0])
    query = f"SELECT sum({cart.export_sql(model, dialect='postgres')}) FROM probes"
    run = database.connection.execute
    rows = "SELECT (i % 3000)::float8 AS x0 FROM generate_series(1, 100000) AS i"
    run(f"CREATE TEMPORARY TABLE probes AS {rows}")
    run("SET jit = on")
    start = time.perf_counter()
    assert run(query).fetchone()[0] == (np.arange(1, 100_001) % 3000).sum()
    assert time.perf_counter() - start < 5  # Compiling the expression takes over 40 s.


def test_sqlite_refuses_integers_that_it_would_round():
    model = leaf_for_each_value(np.array([2**64 - 2, 2**64 - 1], np.uint64))
    with pytest.raises(ValueError, match=r"above 2\*\*63 in column 'x'"):
        cart.export_sql(model, dialect="sqlite")
