"""What the driver knows of one column in one node, and how it asks to know more."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._engine.data.binning import edges_of
from cart._model.class_table import Floats

MAX_FLOAT = np.finfo(np.float64).max
MAX_LISTED_ROWS = 1 << 15  # Ranges in doubt with so few rows are requested value by value.
MAX_PIECES = 1 << 13  # For all the ranges in doubt together, but each gets at least 16.


class Ranges(NamedTuple):
    """Sorted, closed ranges of values with their records, and then the missing rows' record."""

    lows: Floats
    highs: Floats
    records: Floats
    has_exact_ends: bool = False  # Whether the ends are values that rows have.
    n_refinements: int = 0


class Query(NamedTuple):
    """Ranges whose records are wanted: one for each range, or one for each distinct value."""

    lows: Floats
    highs: Floats
    by_value: bool = False


def ranges_from_histogram(layout: Floats, histogram: Floats) -> list[Ranges]:
    """Return each column's bins as its first ranges."""
    result = []
    for column in range(len(layout)):
        edges, is_single = edges_of(layout, column)
        records, histogram = histogram[: len(edges) + 1], histogram[len(edges) + 1 :]
        with np.errstate(under="ignore"):
            lows = np.append(-np.inf, np.nextafter(edges[:-1], np.inf))
        result.append(Ranges(np.where(is_single, edges, lows), edges, records))
    return result


def make_query(
    ranges: Ranges, wanted: list[int] | float | None, n_categories: int, fraction: float
) -> Query:
    """`wanted` comes from `RangeSearch`. `fraction` is this column's part of a round's budget."""
    if n_categories:
        categories = np.arange(n_categories, dtype=np.float64)
        return Query(categories, categories)
    if wanted is None:
        return Query(
            np.array([-np.inf, -MAX_FLOAT, np.inf]), np.array([-np.inf, MAX_FLOAT, np.inf])
        )
    if isinstance(wanted, float):
        with np.errstate(under="ignore"):
            above = np.nextafter(wanted, np.inf)
        return Query(np.array([-MAX_FLOAT, above]), np.array([wanted, MAX_FLOAT]))
    lows, highs = ranges.lows[wanted], ranges.highs[wanted]
    if ranges.records[wanted, 0].sum() <= max(MAX_LISTED_ROWS * fraction, 1):
        return Query(lows, highs, by_value=True)
    n_pieces = max(16, int(MAX_PIECES * fraction) // len(wanted))
    # Equal widths suit most columns. Dividing the floats' bits at times bounds the rounds.
    by_bits = ranges.n_refinements % 3 == 2
    with np.errstate(all="ignore"):
        steps = np.arange(n_pieces) / n_pieces
        starts = lows[:, None] + (highs - lows)[:, None] * steps
        first, last = _ordered_bits(lows), _ordered_bits(highs)
        offsets = (last - first)[:, None] // n_pieces * np.arange(n_pieces, dtype=np.uint64)
        is_by_bits = ~np.isfinite(starts) | by_bits
        starts[is_by_bits] = _from_bits(first[:, None] + offsets)[is_by_bits]
        starts = np.unique(np.append(starts.clip(lows[:, None], highs[:, None]), highs) + 0.0)
        own_highs = highs[np.searchsorted(lows, starts, "right") - 1]
        ends = np.minimum(np.append(np.nextafter(starts[1:], -np.inf), np.inf), own_highs)
    return Query(starts, ends)


def apply_answer(
    ranges: Ranges, query: Query, answer: Sequence[Floats], n_categories: int
) -> Ranges:
    """Put the answer to a query in place of the ranges that it covered."""
    (lows, highs, records), missing = answer[:3], ranges.records[-1:]
    if n_categories:
        return Ranges(query.lows, query.highs, np.concatenate([records, missing]), True)
    last = np.searchsorted(query.lows, ranges.highs, "right") - 1
    is_kept = (last < 0) | (query.highs[last] < ranges.lows)
    lows, highs, records = (
        np.concatenate([old[is_kept], new])
        for old, new in ((ranges.lows, lows), (ranges.highs, highs), (ranges.records[:-1], records))
    )
    order = lows.argsort()
    order = order[records[order, 0] > 0]
    records = np.concatenate([records[order], missing])
    return Ranges(lows[order], highs[order], records, True, ranges.n_refinements + 1)


def _ordered_bits(values: Floats) -> NDArray[np.uint64]:
    bits = values.view(np.uint64)
    return np.where(bits >> 63, ~bits, bits | np.uint64(1 << 63))


def _from_bits(bits: NDArray[np.uint64]) -> Floats:
    return np.where(bits >> 63, bits ^ np.uint64(1 << 63), ~bits).view(np.float64)
