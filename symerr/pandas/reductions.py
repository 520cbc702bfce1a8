"""pandas' reductions and running totals, of a whole column or of its groups."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from symerr.arrays import Index, Mask
from symerr.graph.node import unit_of
from symerr.graph.sources import new_source
from symerr.quantities.operations import require_summable, take, total
from symerr.quantities.quantity import Quantity
from symerr.units.unit import PLAIN

AlongRows = Callable[..., Any]


def _spread(function: AlongRows) -> AlongRows:
    return lambda rows, ddof=1: function(rows, axis=1, ddof=ddof) if rows.shape[1] > ddof else None


def _standard_error(rows: Any, axis: int, ddof: int) -> Any:
    return np.std(rows, axis=axis, ddof=ddof) / rows.shape[axis] ** 0.5


def _running(choice: AlongRows, rows: Any) -> Any:
    """In steps that double, so that each trial chooses again."""
    step, length = 1, rows.shape[1]
    while step < length:
        rows, step = np.concatenate([rows[:, :step], choice(rows[:, step:], rows[:, :-step])], axis=1), 2 * step
    return rows


# Each takes a matrix with a group in each row, and gives None if the groups are too short.
REDUCTIONS: dict[str, AlongRows] = {
    **{name: partial(getattr(np, name), axis=1) for name in ("sum", "mean", "prod", "min", "max", "median")},
    "var": _spread(np.var),
    "std": _spread(np.std),
    "sem": _spread(_standard_error),
    "quantile": partial(np.quantile, axis=1),
}
RUNNING: dict[str, AlongRows] = {
    "cumsum": partial(np.cumsum, axis=1),
    "cumprod": partial(np.cumprod, axis=1),
    "cummin": partial(_running, np.minimum),
    "cummax": partial(_running, np.maximum),
}


def _by_size(groups: Index, counts: Index, counted: Mask) -> Iterator[tuple[Index, Index]]:
    """For each size of group: those groups, and a matrix of their rows. There are few sizes, however many groups."""
    rows = np.flatnonzero(counted)
    rows, starts = rows[np.argsort(groups[rows], kind="stable")], np.cumsum(counts) - counts
    for size in np.unique(counts[counts > 0]):
        own = np.flatnonzero(counts == size)
        yield own, rows[starts[own, None] + np.arange(size)]


def reduced(
    column: Quantity, how: str, groups: Index, count: int, skipna: bool = True, min_count: int = 0, **options: object
) -> Iterator[tuple[Index, Quantity]]:
    """Some groups at a time, with their results. Group -1 is left out, and so is any group that has no result."""
    is_missing, is_wanted = np.isnan(column.value), np.ones(count + 1, dtype=bool)
    is_wanted[-1] = False
    if not skipna:
        is_wanted[groups[is_missing]] = False
    counts = np.bincount(groups[is_wanted[groups] & ~is_missing], minlength=count)
    is_wanted[:-1] &= counts >= min_count
    counted, counts = is_wanted[groups] & ~is_missing, counts * is_wanted[:-1]
    if how not in ("sum", "mean"):
        for own, rows in _by_size(groups, counts, counted):
            if (found := REDUCTIONS[how](take(column, rows), **options)) is not None:
                yield own, found
    elif counted.any():
        terms = column if counted.all() else take(column, np.flatnonzero(counted))
        yield np.flatnonzero(counts), total(terms, kind=how, by=groups[counted] if count > 1 else None)
    if how in ("sum", "prod") and (empty := np.flatnonzero(is_wanted[:-1] & (counts == 0))).size:
        neutral, unit = (1.0, PLAIN) if how == "prod" else (0.0, unit_of(require_summable(column)))
        yield empty, Quantity.of(new_source(np.full(empty.size, neutral), 0.0, unit=unit))


def accumulated(
    column: Quantity, how: str, groups: Index, count: int, skipna: bool
) -> Iterator[tuple[Index, Quantity]]:
    """Some rows at a time, with their results."""
    counted = (groups >= 0) & ~np.isnan(column.value)
    if not skipna:
        gaps, first_gap = np.flatnonzero(~counted), np.full(count + 1, groups.size)
        np.minimum.at(first_gap, groups[gaps], gaps)
        counted &= np.arange(groups.size) < first_gap[groups]
    for _, rows in _by_size(groups, np.bincount(groups[counted], minlength=count), counted):
        yield rows.ravel(), RUNNING[how](take(column, rows)).ravel()
