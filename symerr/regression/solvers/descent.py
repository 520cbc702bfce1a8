"""From a start to the nearest minimum.

The solvers are given only the R factor of [Jacobian | residual], which has the same normal equations and the same norm.
So their work does not grow with the rows.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array
from symerr.regression.solvers.triangles import Triangle, lapack, triangle

_FAR_WORSE = 1e100
_POLISHING_STEPS = 200
_BEST_RATE = 0.01  # the last step is trusted to leave this share of what it promises to remove, at the least
_SEEN_IN_THE_MISFIT = 1e-6  # a step that removes less of the residual changes its length only by rounding


class Bounds(NamedTuple):
    low: Array
    high: Array

    @property
    def are_set(self) -> bool:
        return self is not no_bounds(self.low.size) and any(map(math.isfinite, self.low.tolist() + self.high.tolist()))

    def of(self, positions: int | list[int]) -> "Bounds":
        return Bounds(self.low[positions], self.high[positions])

    def free_at(self, point: "Point") -> list[int]:
        """The parameters that do not sit at a bound, where the way to it would change the fit by next to nothing."""
        if not self.are_set:
            return list(range(len(self.low)))
        room = np.minimum(point.values - self.low, self.high - point.values)
        touches = room * np.linalg.norm(point.triangle[:, :-1], axis=0) <= 1e-7 * point.misfit
        return np.flatnonzero(~touches).tolist()

    def unpressed_at(self, point: "Point") -> list[int]:
        """Those, and any that the residual draws away from its bound."""
        free = self.free_at(point)
        if len(free) == len(self.low):
            return free
        inwards = np.sign((self.high - point.values) - (point.values - self.low))
        return sorted({*free, *np.flatnonzero(inwards * (point.triangle[:, -1] @ point.triangle[:, :-1]) > 0).tolist()})


@cache
def no_bounds(count: int) -> Bounds:
    return Bounds(np.broadcast_to(-np.inf, count), np.broadcast_to(np.inf, count))


class Point:
    """`misfit` is the length of the residual, and `removable` that of the part that a Gauss–Newton step removes."""

    __slots__ = ("misfit", "removable", "triangle", "values")

    def __init__(self, values: Array, triangle: Array) -> None:
        self.values, self.triangle = values, triangle
        residual = triangle[:, -1].tolist()  # a cell that is not finite, in any column, spoils this one
        self.misfit, self.removable = math.hypot(*residual), math.hypot(*residual[:-1])
        if not self.misfit < math.inf:
            self.misfit = self.removable = math.inf

    def moved_to(self, values: Array) -> "Point":
        """By a step so short that it leaves the Jacobian as it is."""
        moved = self.triangle.copy("F")
        residual = moved[:, -1]
        residual -= moved[:, :-1].dot(values - self.values)
        return Point(values, moved)


def length(vector: Array) -> float:
    return math.hypot(*vector.tolist())


def only(found: Array, positions: Sequence[int]) -> Array:
    """The R of these columns of the Jacobian, in this order, and the residual."""
    return found if [*positions] == [*range(len(found) - 1)] else triangle(found.T[[*positions, -1]])


def descend(at: Triangle, start: Array, bounds: Bounds, most_steps: int = 2000, enough: float = 1e-7) -> Point:
    """Gauss–Newton steps while they do as they promise, which is all that most fits need; then a trust region.

    It stops when, at the rate of its steps so far, the last will leave only `enough` of the residual to remove.
    """
    first = Point(start, at(start))
    if not bounds.are_set and start.size:
        point = polish(at, first, bounds, enough, must_descend=True)
        if point.removable <= enough * point.misfit < math.inf:
            return point
    return polish(at, _in_trust_region(at, first, bounds, most_steps, max(enough**2, 1e-14)), bounds, enough)


def _in_trust_region(at: Triangle, last: Point, bounds: Bounds, most_steps: int, tolerance: float) -> Point:
    from scipy.optimize import least_squares, leastsq

    start = last.values
    if not 0 < (scale := last.misfit) < np.inf or not start.size:
        return last

    def evaluated(values: Array) -> Point:
        nonlocal last
        if values.tolist() != last.values.tolist():
            last = Point(values.copy(), at(values))
        return last

    def residual(values: Array) -> Array:
        point = evaluated(values)
        return (
            point.triangle[:, -1] / scale if point.misfit / scale < _FAR_WORSE else np.full(len(start) + 1, _FAR_WORSE)
        )

    def slopes(values: Array) -> Array:
        point = evaluated(values)
        return point.triangle[:, :-1] / -scale if point.misfit < np.inf else np.zeros((len(start) + 1, len(start)))

    if bounds.are_set:
        options = {"x_scale": "jac", "ftol": tolerance, "xtol": tolerance, "max_nfev": most_steps}
        # This solver measures steps in absolute terms, so it works on the parameters over their natural sizes.
        size = np.where(start != 0, np.abs(start), 1.0)
        within = (bounds.low / size, bounds.high / size)
        scaled = (lambda x: residual(x * size)), start / size, (lambda x: slopes(x * size) * size)
        return evaluated(np.clip(least_squares(*scaled, within, "trf", gtol=None, **options).x * size, *bounds))
    options = {"ftol": tolerance, "xtol": tolerance, "gtol": tolerance, "maxfev": most_steps, "full_output": True}
    return evaluated(leastsq(residual, start, Dfun=slopes, **options)[0])


def remaining(point: Point, free: Sequence[int]) -> float:
    """How much of the residual a Gauss–Newton step in the free parameters could still remove."""
    if len(free) == len(point.values) or point.misfit == math.inf:
        return point.removable
    return length(only(point.triangle, free)[:-1, -1])


def polish(at: Triangle, point: Point, bounds: Bounds, enough: float, must_descend: bool = False) -> Point:
    """Gauss–Newton steps, for as long as they shrink. They gain digits that the sum of squares no longer shows."""
    free, are_bounded = bounds.free_at(point), bounds.are_set
    left, rate, solve = remaining(point, free), 1.0, lapack().dtrtrs
    for _ in range(_POLISHING_STEPS):
        if not 0 < left < math.inf:
            break
        reduced = only(point.triangle, free) if are_bounded else point.triangle
        step, is_singular = solve(reduced[:, :-1], reduced[:-1, -1])
        if is_singular:
            break
        if are_bounded:
            values = np.clip(point.values + np.bincount(free, step, len(point.values)), *bounds)
        else:
            values = point.values + step
        if left * rate <= enough * point.misfit:
            return point.moved_to(values)
        stepped = Point(values, at(values))
        if must_descend and left > _SEEN_IN_THE_MISFIT * point.misfit and not _gains_enough(point, stepped, 1.0):
            values = point.values + step / 2
            if not _gains_enough(point, stepped := Point(values, at(values)), 0.5):
                break
        still = remaining(stepped, free) if are_bounded else stepped.removable
        if not (still < 0.98 * left and stepped.misfit <= point.misfit + left):
            break
        point, left, rate = stepped, still, max(still / left, _BEST_RATE)
    return point


def _gains_enough(point: Point, stepped: Point, share: float) -> bool:
    """Whether this share of a step took off half of the squares that it promised to."""
    promised = share * (2 - share) * (point.removable / point.misfit) ** 2
    return stepped.misfit <= point.misfit * math.sqrt(1 - promised / 2)
