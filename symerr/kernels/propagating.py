"""A program's value, slopes or u over many rows: a tuned kernel first, and then care for the rows that need it."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from symerr.algebra.program import Program
from symerr.arrays import Array, Index, Numbers, Shape
from symerr.errors import SymerrError
from symerr.kernels.careful import careful_components, careful_remainder, careful_value
from symerr.kernels.failures import Failures
from symerr.kernels.operations import array_form, extremes, least, reports_its_range
from symerr.kernels.rows import BLOCK_ROWS, flat, on_few_rows, over_rows
from symerr.kernels.variance import MOST_REMAINDER, expansion_program, value_program, variance_program

_CAREFUL_CELLS = 2**20
NO_ROWS: Index = np.empty(0, dtype=np.intp)
_NO_BOUNDS = np.empty(0)


def gathered(columns: Sequence[Array], rows: Index) -> Array:
    """These rows of each kernel input, as a matrix."""
    return np.array([column[rows] if column.ndim else np.full(rows.size, column) for column in columns])


def _in_batches(rows: Index, program: Program) -> list[Index]:
    size = max(1, _CAREFUL_CELLS // len(program.steps))
    return [rows[start : start + size] for start in range(0, rows.size, size)]


def _present(rows: Index, values: Sequence[Array], outputs: Sequence[Array]) -> Index:
    """Those of these rows that have all their values. The others need no care: their outputs become NaN."""
    missing = reduce(np.logical_or, [np.isnan(column[rows]) for column in values if column.ndim], rows < 0)
    for output in outputs:
        output[rows[missing]] = np.nan
    return rows[~missing]


def _split(given: Array, arity: int, uncertain: Sequence[int]) -> tuple[Array, Array]:
    """The values, and the u or radius of every input."""
    us = np.zeros((arity, given.shape[1]))
    us[list(uncertain)] = given[arity:]
    return given[:arity], us


@lru_cache(maxsize=256)
def _as_one_ufunc(program: Program) -> Callable[..., Array] | None:
    """For a program that is one of NumPy's own functions: that, set to raise at anything that needs care."""
    last = program.steps[-1]
    if len(program.steps) > program.arity + 1 or last.args != tuple(range(program.arity)) or not last.args:
        return None
    return np.errstate(all="raise")(array_form(last)) if reports_its_range(program) else None


def values_over_rows(program: Program, values: Sequence[Numbers], shape: Shape) -> Array:
    if (step := _as_one_ufunc(program)) and math.prod(shape) <= BLOCK_ROWS:
        try:
            return step(*values)
        except FloatingPointError:
            pass
    failures = Failures()

    def repair(start: int, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        (value,) = outputs
        if not all(map(math.isfinite, extremes(value))):
            for rows in _in_batches(_present(np.flatnonzero(~np.isfinite(value)), inputs, outputs), program):
                given = gathered(inputs, rows)
                value[rows] = careful_value(program, given)
                failures.note(start + rows, given, np.isnan(value[rows]))

    (value,) = over_rows(value_program(program), values, shape, repair)
    failures.warn(program, math.prod(shape))
    return value


class Propagated(NamedTuple):
    value: Array
    u: Array  # to first order
    doubtful: Index  # the rows whose u needs a second look
    remainder: Array  # its bound in those rows


def propagate_rows(
    program: Program,
    values: Sequence[Numbers],
    us: dict[int, Numbers],
    shape: Shape,
    *,
    unchecked_names: Sequence[str | None] = (),
    warn: bool = True,
) -> Propagated:
    """`us` holds the u of each uncertain input, by position. The inputs are independent.

    With `unchecked_names`, the us come straight from a caller, and a negative one is an error under its name.
    """
    uncertain, inputs = tuple(us), [*values, *us.values()]
    tuned = variance_program(program, uncertain)
    if (found := on_few_rows(tuned, inputs, shape)) is not None:
        return Propagated(found[0], found[1], NO_ROWS, _NO_BOUNDS)
    failures = Failures()
    doubts: dict[int, tuple[Index, Array]] = {}

    def repair(start: int, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        value, u = outputs
        if least(u) >= 0:
            return
        left = np.flatnonzero(np.isnan(u))
        for position, column in zip(uncertain, inputs[program.arity :] if unchecked_names else ()):
            _refuse_bad_uncertainties(column, left, unchecked_names[position], start)
        for rows in _in_batches(_present(left, inputs[: program.arity], outputs), program):
            given = gathered(inputs, rows)
            centres, spreads = _split(given, program.arity, uncertain)
            value[rows] = careful_value(program, centres)
            known = ~np.isnan(value[rows]) & ~np.isnan(spreads).any(axis=0)
            first = np.hypot.reduce(careful_components(program, centres, spreads), initial=0.0)
            remainder = careful_remainder(program, centres, spreads, uncertain)
            doubtful = known & ~(remainder <= MOST_REMAINDER * first) & ~np.isinf(first)
            doubts[start + rows[0]] = start + rows[doubtful], remainder[doubtful]
            u[rows] = np.where(known & ~np.isinf(first), first, np.nan)
            failures.note(start + rows, given, np.isnan(u[rows]) & ~doubtful & (known | warn))

    value, u = over_rows(tuned, inputs, shape, repair)
    failures.warn(program, math.prod(shape))
    if not doubts:
        return Propagated(value, u, NO_ROWS, _NO_BOUNDS)
    return Propagated(value, u, *map(np.concatenate, zip(*[doubts[first] for first in sorted(doubts)])))


def _refuse_bad_uncertainties(us: Array, rows: Index, name: str | None, start: int) -> None:
    """A u that is one number was checked when it was given."""
    if us.ndim and (bad := rows[((given := us[rows]) < 0) | (given == np.inf)]).size:
        found = f"u({name}) is {us[bad[0]]:g} at index {start + bad[0]}"
        raise SymerrError(f"an uncertainty must be finite and not negative, but {found}")


class Slopes(NamedTuple):
    remainder: Array
    slopes: list[Array]  # by each uncertain input
    scales: dict[int, Numbers] | None  # if given, each slope is by its input over this, to keep it within range


def slopes_over_rows(program: Program, values: Sequence[Numbers], radii: dict[int, Numbers], shape: Shape) -> Slopes:
    """All are flat. `radii` holds that of each uncertain input, by position."""
    uncertain, inputs = tuple(radii), [*values, *radii.values()]
    tuned = expansion_program(program, uncertain)
    if (found := on_few_rows(tuned, inputs, shape)) is not None:
        return Slopes(found[0], list(found[1:]), None)
    columns = [flat(column, shape) for column in inputs]
    remainder, *slopes = outputs = over_rows(tuned, columns, (math.prod(shape),))
    with np.errstate(all="ignore"):
        total = reduce(np.add, slopes)
        if not total.size or all(map(math.isfinite, extremes(total))):
            return Slopes(remainder, slopes, None)
        left = _present(np.flatnonzero(~np.isfinite(total)), columns[: program.arity], outputs)
        if not left.size:
            return Slopes(remainder, slopes, None)
        scales = [np.where((radius > 0) & (radius < np.inf), radius, 1.0) for radius in map(np.asarray, radii.values())]
        flat_scales = [flat(scale, shape) for scale in scales]
        slopes = [slope * scale for slope, scale in zip(slopes, flat_scales)]
        for rows in _in_batches(left, program):
            centres, spreads = _split(gathered(columns, rows), program.arity, uncertain)
            remainder[rows] = careful_remainder(program, centres, spreads, uncertain)
            spreads[list(uncertain)] = gathered(flat_scales, rows) * (spreads[list(uncertain)] != 0)
            for slope, component in zip(slopes, careful_components(program, centres, spreads)[list(uncertain)]):
                slope[rows] = component
    return Slopes(
        remainder, slopes, {at: scale.ravel() if scale.ndim else float(scale) for at, scale in zip(radii, scales)}
    )
