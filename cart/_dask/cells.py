"""What the driver knows of one column in one node, and how it asks to know more."""

from typing import NamedTuple

import numpy as np

from cart._model.tree import Floats

MAX_FLOAT = np.finfo(np.float64).max
MAX_LISTED_ROWS = 1 << 15  # Up to here, the cells in doubt are asked for value by value.
MAX_PIECES = 1 << 13  # Of all the cells in doubt together, unless each would get under 16.


class Cells(NamedTuple):
    """Sorted, closed ranges of values with their records, and last the missing rows' record."""

    lows: Floats
    highs: Floats
    records: Floats
    is_tight: bool = False  # Whether the ends are values that rows have.
    n_refinements: int = 0


class Query(NamedTuple):
    """Ranges to tally: each as one cell, or value by value."""

    lows: Floats
    highs: Floats
    by_value: bool = False


def from_histogram(edges: Floats, is_single: Floats, records: Floats) -> Cells:
    with np.errstate(under="ignore"):
        lows = np.append(-np.inf, np.nextafter(edges[:-1], np.inf))
    return Cells(np.where(is_single, edges, lows), edges, records)


def ask(cells: Cells, wanted: list[int] | float | None, n_categories: int, share: float) -> Query:
    """`wanted` is as the arbiter gives it, and `share` this column's part of a round's budget."""
    if n_categories:
        levels = np.arange(n_categories, dtype=np.float64)
        return Query(levels, levels)
    if wanted is None:
        return Query(
            np.array([-np.inf, -MAX_FLOAT, np.inf]), np.array([-np.inf, MAX_FLOAT, np.inf])
        )
    if isinstance(wanted, float):
        with np.errstate(under="ignore"):
            above = np.nextafter(wanted, np.inf)
        return Query(np.array([-MAX_FLOAT, above]), np.array([wanted, MAX_FLOAT]))
    lows, highs = cells.lows[wanted], cells.highs[wanted]
    if cells.records[wanted, 0].sum() <= max(MAX_LISTED_ROWS * share, 1):
        return Query(lows, highs, by_value=True)
    n_pieces = max(16, int(MAX_PIECES * share) // len(wanted))
    # Even pieces suit most columns. Pieces of the floats' bits cannot fail for long.
    by_bits = cells.n_refinements % 3 == 2
    with np.errstate(all="ignore"):
        steps = np.arange(n_pieces) / n_pieces
        starts = lows[:, None] + (highs - lows)[:, None] * steps
        first, last = _ordered_bits(lows), _ordered_bits(highs)
        offsets = (last - first)[:, None] // n_pieces * np.arange(n_pieces, dtype=np.uint64)
        is_odd = ~np.isfinite(starts) | by_bits
        starts[is_odd] = _from_bits(first[:, None] + offsets)[is_odd]
        starts = np.unique(np.append(starts.clip(lows[:, None], highs[:, None]), highs) + 0.0)
        own_highs = highs[np.searchsorted(lows, starts, "right") - 1]
        ends = np.minimum(np.append(np.nextafter(starts[1:], -np.inf), np.inf), own_highs)
    return Query(starts, ends)


def refine(
    cells: Cells, query: Query, lows: Floats, highs: Floats, records: Floats, n_categories: int
) -> Cells:
    """Puts the answer to a query in place of the cells that it covered."""
    missing = cells.records[-1:]
    if n_categories:
        return Cells(query.lows, query.highs, np.concatenate([records, missing]), True)
    last = np.searchsorted(query.lows, cells.highs, "right") - 1
    is_kept = (last < 0) | (query.highs[last] < cells.lows)
    lows, highs, records = (
        np.concatenate([old[is_kept], new])
        for old, new in ((cells.lows, lows), (cells.highs, highs), (cells.records[:-1], records))
    )
    order = lows.argsort()
    order = order[records[order, 0] > 0]
    records = np.concatenate([records[order], missing])
    return Cells(lows[order], highs[order], records, True, cells.n_refinements + 1)


def _ordered_bits(values: Floats) -> np.ndarray[tuple[int], np.dtype[np.uint64]]:
    bits = values.view(np.uint64)
    return np.where(bits >> 63, ~bits, bits | np.uint64(1 << 63))


def _from_bits(bits: np.ndarray[tuple[int, ...], np.dtype[np.uint64]]) -> Floats:
    return np.where(bits >> 63, bits ^ np.uint64(1 << 63), ~bits).view(np.float64)
