"""Periods and ISO 8601 text are read as times, and times are compared exactly."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import assert_same_tree

import cart

Y = [1] * 8 + [5] * 4
PERIOD_FRAMES = {
    "period": lambda periods: pd.DataFrame({"t": periods}),
    "object": lambda periods: pd.DataFrame({"t": periods.astype(object)}),
    "category": lambda periods: pd.DataFrame({"t": pd.Categorical(periods)}),
    "ordered": lambda periods: pd.DataFrame({"t": pd.Categorical(periods, ordered=True)}),
    "arrow": lambda periods: pa.table(pd.DataFrame({"t": periods})),
    "polars": lambda periods: pl.from_pandas(pd.DataFrame({"t": periods})),
    "dicts": lambda periods: [{"t": period} for period in periods],
}


def fit(X, y, **options):
    return cart.DecisionTreeRegressor(**options).fit(X, y)


@pytest.mark.parametrize("frame", PERIOD_FRAMES)
@pytest.mark.parametrize("frequency", ["Y", "Q", "Q-MAR", "M", "W", "2D", "h", "ns"])
def test_periods_are_their_start_times(frequency, frame):
    periods, make = pd.period_range("2020-01-01", periods=13, freq=frequency), PERIOD_FRAMES[frame]
    training = periods[:12].insert(12, pd.NaT)
    model = fit(make(training), [*Y, 9])
    assert_same_tree(fit({"t": training.start_time}, [*Y, 9]), model)
    assert model.predict(make(periods[7:])).tolist() == [1, 5, 5, 5, 5, 5]


def test_periods_that_a_model_holds_as_categories_match_by_their_text():
    X = pd.DataFrame({"t": pd.period_range("2020Q1", periods=3, freq="Q")})
    model = fit(X, [1, 2, 1], categorical_features=["t"])
    assert model.tree_.left_categories(0) == ("2020Q1", "2020Q3")
    assert model.predict(X).tolist() == model.predict(X.astype(str)).tolist() == [1, 2, 1]


def test_a_model_that_learned_arrows_periods_as_integers_still_reads_them():
    periods = pd.period_range("2020Q1", periods=12, freq="Q")
    model = fit({"t": [period.ordinal for period in periods]}, Y)
    assert model.predict(PERIOD_FRAMES["arrow"](periods)).tolist() == Y


@pytest.mark.parametrize("missing", [None, np.nan, "", " ", "NaT", "NA"])
@pytest.mark.parametrize(
    ("frequency", "zone", "spelling"),
    [
        ("D", None, "%Y-%m-%d"),
        ("D", None, " %Y-%m-%d "),
        ("MS", None, "%Y-%m"),
        ("W-MON", None, "%G-W%V"),
        ("h", None, "%Y-%m-%d %H:%M"),
        ("us", None, "%Y-%m-%dT%H:%M:%S.%f"),
        ("s", "UTC", "%Y%m%dT%H%M%SZ"),
        ("s", "UTC", "%Y-%m-%d %H:%M:%S UTC"),
        ("30min", "Europe/Paris", "%Y-%m-%dT%H:%M:%S%z"),  # The clocks go back on this night.
    ],
)
def test_iso_text_gives_the_same_tree_as_times(frequency, zone, spelling, missing):
    times = pd.date_range("2024-10-27", periods=13, freq=frequency, tz=zone)
    texts, y = times.strftime(spelling).tolist(), [*range(12), -5]
    expected = fit({"t": [*times[:12], None]}, y)
    model = fit(pd.DataFrame({"t": [*texts[:12], missing]}), y)
    assert_same_tree(expected, model)
    rows = [{"t": text} for text in [*texts, missing]]
    assert expected.predict(rows).tolist() == [*range(12), 11, -5]
    assert expected.predict({"t": missing}).tolist() == [-5]
    assert model.predict({"t": times}).tolist() == [*range(12), 11]


def test_text_keeps_its_nanoseconds():
    texts = [f"2024-03-01T00:00:00.{digits}" for digits in ("0", "000000001", "00000001", "1")]
    times = np.array(texts, "M8[ns]")
    assert fit({"t": texts}, range(4)).predict({"t": times}).tolist() == [0, 1, 2, 3]


def test_text_and_objects_may_share_a_column():
    values = ["2024-03-01", dt.date(2024, 3, 2), "2024-03-02T12:00", dt.datetime(2024, 3, 3)]
    assert fit({"t": values}, range(4)).predict({"t": "2030-01-01"}).tolist() == [3]


def test_times_of_day_may_be_text():
    model = fit({"t": ["09:00", "10:30:00", "23:00"]}, range(3))
    assert model.predict({"t": [dt.time(8), dt.time(11)]}).tolist() == [0, 1]
    assert model.predict({"t": "23:59:59.5"}).tolist() == [2]


def test_a_deleted_row_does_not_stop_text_from_being_times():
    X = {"t": ["2024-03-01", "2024-03-05", "never"]}
    model = cart.DecisionTreeRegressor().fit(X, [0, 1, 2], [1, 1, 0])
    assert model.predict({"t": "2024-03-09"}).tolist() == [1]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["2024-03-01", "01/03/2024"], r"holds text here \(row 1: '01/03/2024'\)"),
        (["", "2024-02-30"], r"holds text here \(row 1: '2024-02-30'\)"),
        (["20240301"], "holds text here"),
        (["2024-03-01T00:00Z"], "holds times with a zone"),
        (["2024-03-01T00:00Z", "2024-03-01T00:00"], "have a zone and some do not"),
        ([dt.datetime.max, pd.Timestamp(1)], "Round the column to microseconds"),
    ],
)
def test_what_cannot_be_read_as_the_same_kind_of_time_is_named(values, message):
    with pytest.raises(ValueError, match=message):
        fit({"t": ["2024-03-01", "2024-03-05"]}, [0, 1]).predict({"t": values})


def test_a_stray_value_among_iso_dates_is_named():
    texts = [f"2024-03-{day}" for day in range(10, 30)]
    with pytest.raises(ValueError, match=r"looks like dates .* and also '1/3/2024'"):
        fit({"t": [*texts, "1/3/2024"]}, range(21))


@pytest.mark.parametrize("kind", "Mm")
@pytest.mark.parametrize("apart", [1, 2])
@pytest.mark.parametrize("start", [-1, 0, 1_709_251_200_000_001, 2**53 + 1, -(2**53) - 3])
def test_nanoseconds_beside_a_threshold_in_microseconds_go_the_right_way(start, apart, kind):
    model = fit({"t": np.array([start, start + apart], f"{kind}8[us]")}, [0, 1])
    offsets = np.array([-1001, -1000, -499, -1, 0, 1, 499, 1000, 1001])
    times = (start * 1000 + apart * 500 + offsets).view(f"{kind}8[ns]")
    assert model.predict({"t": times}).tolist() == (offsets > 0).tolist()
