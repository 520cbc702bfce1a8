"""A function from outside, on whole arrays. Its slopes are found once, by differences; each trial calls it again."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from symerr.algebra.differences import TOLERANCE, Slope, first_step, slope_of
from symerr.algebra.host import ONE_AT_A_TIME, OUTSIDE_ITS_DOMAIN, UNSETTLED
from symerr.arrays import Array, Mask, Numbers, Shape
from symerr.errors import SymerrError
from symerr.graph.maps import Dense, LinearMap, Selection
from symerr.graph.primitive import Expansion, Primitive
from symerr.units.unit import Unit

MAX_ROWS, MAX_SLOPES = 20_000, 25_000_000  # of an argument whose rows must be moved one at a time

_FEW_ROWS = 4  # moving each of them costs no more than finding out whether that is needed
_REACH, _PROBES = 4, 4  # so many radii out, in so many directions, the slopes are held against the function
_RESIDUE = 1e-12
_WORK_OF_A_CALL = 1000


@dataclass(eq=False)
class Outside(Primitive):
    """`function` takes a float or an array for each argument, and gives the rows of all its results as one array."""

    title: str
    function: Callable[..., Array]
    value: Array
    shapes: Sequence[Shape]  # of its results
    unit: Unit
    is_by_row: bool = False  # whether it is known to work row by row
    name: str | None = None
    slopes: list[LinearMap | None] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.work = _WORK_OF_A_CALL

    def _at(self, args: Sequence[Numbers]) -> Array:
        """Away from the values given, it may have no value."""
        try:
            with ONE_AT_A_TIME, np.errstate(all="ignore"):
                found = self.function(*args)
        except OUTSIDE_ITS_DOMAIN:
            return np.full(self.value.size, np.nan)
        if found.size != self.value.size:
            raise SymerrError(f"the function {self.title} gives another number of rows when its arguments move")
        return found.ravel()

    def _with(self, args: Sequence[Numbers], position: int, moved: Array) -> Array:
        return self._at([*args[:position], moved.reshape(np.shape(args[position])), *args[position + 1 :]])

    def differentiate(self, args: Sequence[Numbers], us: Sequence[Numbers | None]) -> None:
        """Each row's error counts against that row's uncertainty, so that noise in a slope of no weight is no fault."""
        centre = self.value.ravel()
        errors, sizes = np.zeros((len(args), centre.size)), np.zeros(centre.size)
        self.slopes = [None] * len(args)
        for position, u in enumerate(us):
            if u is not None:
                self.slopes[position], errors[position], size = self._slopes(args, position, u)
                sizes += size
        is_settled = (errors.sum(axis=0) <= TOLERANCE * sizes) | self._is_residue(abs(centre) + sizes)
        if (unsettled := np.isfinite(centre) & ~is_settled).any():
            position = int(errors[:, unsettled.argmax()].argmax())
            by = self.input_names[position] or f"argument {position + 1}"
            where = (
                f"in row {unsettled.argmax()} of its result" if np.ndim(args[position]) else f"at {args[position]:g}"
            )
            raise SymerrError(f"the derivative of {self.title} by {by} does not settle {where}", hint=UNSETTLED)

    def _is_residue(self, sizes: Array) -> Mask:
        """Rows that are only the rounding of larger ones in the same result, such as the zeros of a transform."""
        parts = np.split(sizes, np.cumsum(list(map(math.prod, self.shapes)))[:-1])
        return np.concatenate([part < _RESIDUE * np.fmax.reduce(part, initial=0.0) for part in parts])

    def _slopes(self, args: Sequence[Numbers], position: int, u: Numbers) -> tuple[LinearMap, Array, Array]:
        """The slopes by one argument; and for each row of the result, their errors and sizes times u."""
        x, centre = np.ravel(args[position]), self.value.ravel()
        radius = np.where(np.isnan(x), 0.0, np.ravel(u))
        radius = np.where(np.isfinite(radius), radius, first_step(x, 1e-4))
        first = np.where(radius > 0, radius / 16, first_step(np.nan_to_num(x), 1e-5))
        if self._works_by_row(args, position, radius):
            count = len(self.shapes)

            def all_moved(to: Array) -> Array:
                return self._with(args, position, np.where(radius > 0, to, x)).reshape(count, -1)

            found = slope_of(all_moved, x, np.where(radius > 0, centre.reshape(count, -1), np.nan), first)
            slopes, error, size = (each.ravel() for each in _weighted(found, radius))
            picks = None if count == 1 else np.tile(np.arange(x.size), count)
            return Selection((centre.size, x.size), slopes, picks), error, size
        if x.size > MAX_ROWS or x.size * centre.size > MAX_SLOPES:
            message = f"the function {self.title} mixes {x.size:,} rows into {centre.size:,}, which is too many"
            raise SymerrError(message, hint=f"the most is {MAX_ROWS:,} rows, and {MAX_SLOPES:,} for the product")
        matrix, errors, sizes = np.zeros((centre.size, x.size)), np.zeros(centre.size), np.zeros(centre.size)
        for row in np.flatnonzero(radius):

            def one_moved(to: Array, row: int = int(row)) -> Array:
                moved = x.copy()
                moved[row] = to
                return self._with(args, position, moved)

            matrix[:, row], error, size = _weighted(slope_of(one_moved, x[row], centre, first[row]), radius[row])
            errors, sizes = errors + error, sizes + size
        return Dense(matrix), errors, sizes

    def _works_by_row(self, args: Sequence[Numbers], position: int, radius: Array) -> bool:
        """Any two rows differ in some bit of their positions, so moving rows by bit shows every link between two."""
        x, shape = np.ravel(args[position]), np.shape(args[position])
        if x.size <= _FEW_ROWS or any(each != shape for each in self.shapes):
            return False
        if self.is_by_row:
            return True
        centre, generator = self.value.reshape(len(self.shapes), -1), np.random.default_rng(0)
        steps = np.where(radius > 0, np.fmax(radius, 1e-6 * abs(x)), 0.0)
        for bit in range((x.size - 1).bit_length()):
            is_set = (np.arange(x.size) >> bit) % 2 == 1
            for still in (is_set, ~is_set):
                moved = np.where(still, x, x + steps * generator.uniform(0.5, 1, x.size))
                found = self._with(args, position, moved).reshape(centre.shape)
                if not np.array_equal(found[:, still], centre[:, still], equal_nan=True):
                    return False
        return True

    def expansion(self, value: Numbers, args: Sequence[Numbers], radii: Sequence[Numbers | None]) -> Expansion:
        """The remainder is an estimate, from how far the function leaves its tangent well out in a few directions."""
        centre, generator = self.value.ravel(), np.random.default_rng(0)
        reaches = [np.full(np.shape(arg), 0.0 if r is None else _REACH * r) for arg, r in zip(args, radii)]
        remainder = np.zeros(centre.size)
        for probe in range(1 if sum(map(np.count_nonzero, reaches)) == 1 else _PROBES):
            moves = [
                np.nan_to_num(reach) * (generator.choice([-1, -0.7, 0.7, 1], reach.shape) if probe else 1)
                for reach in reaches
            ]
            line = sum(step.dot(move.reshape(-1, 1))[:, 0] for step, move in zip(self.slopes, moves) if step)
            for side in (-1, 1):
                found = self._at([arg + side * move for arg, move in zip(args, moves)])
                remainder = np.maximum(remainder, abs(found - centre - side * line) / (2 * _REACH))
        return Expansion(self.slopes, np.where(np.isnan(centre), 0.0, remainder))

    def replay(self, args: Sequence[Array], centres: Sequence[Array]) -> Array:
        again = self._at([centre[..., 0] for centre in centres])
        if not np.allclose(again, self.value.ravel(), rtol=1e-6, atol=0, equal_nan=True):
            hint = "pass whatever changes as an argument"
            raise SymerrError(f"the function {self.title} no longer gives what it gave for this result", hint=hint)
        count = max(arg.shape[-1] for arg in args)
        whole = [np.broadcast_to(arg, (*arg.shape[:-1], count)) for arg in args]
        found = np.empty((self.value.size, count))
        for trial in range(count):
            found[:, trial] = self._at([arg[..., trial] for arg in whole])
        return found.reshape(*self.value.shape, count)

    def saved(self) -> NoReturn:
        hint = "pickle it, or save se.measured(q.value, q.u), which forgets its correlations"
        raise SymerrError(f"a result of the wrapped function {self.title} cannot be saved as JSON", hint=hint)

    @classmethod
    def restored(cls, saved: Mapping[str, Any], shape: Shape, shapes: Sequence[Shape]) -> NoReturn:
        raise ValueError("it is never saved")


def _weighted(found: Slope, radius: Numbers) -> tuple[Array, Array, Array]:
    """A row with no value has no slope."""
    slopes, size = (np.where(np.isfinite(each), each, 0.0) for each in (found.value, found.size))
    error = np.where(np.isnan(found.error), math.inf, found.error)
    with np.errstate(invalid="ignore"):
        return slopes, np.where(radius > 0, error * radius, 0.0), size * radius
