"""From a start to the nearest minimum, on SciPy's solvers.

They are given only the R factor of [Jacobian | residual], which has the same normal equations and the same norm.
So their work does not grow with the rows.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from symerr.kernels.operations import Numbers
from symerr.regression.triangles import triangle

Triangle = Callable[[Numbers], Numbers]

_FAR_WORSE = 1e100
_POLISHING_STEPS = 200


class Bounds(NamedTuple):
    low: Numbers
    high: Numbers

    def of(self, positions: Numbers) -> "Bounds":
        return Bounds(self.low[positions], self.high[positions])

    def touched_by(self, values: Numbers, found: Numbers) -> Numbers:
        """Which parameters sit at a bound: the way to it changes the fit by next to nothing."""
        room = np.minimum(values - self.low, self.high - values) * np.linalg.norm(found[:, :-1], axis=0)
        return room <= 1e-7 * length(found[:, -1])


class Point(NamedTuple):
    values: Numbers
    triangle: Numbers

    @property
    def misfit(self) -> float:
        return length(self.triangle[:, -1]) if math.isfinite(self.triangle.sum()) else np.inf


def length(vector: Numbers) -> float:
    return math.hypot(*vector.tolist())


def only(found: Numbers, positions: Numbers) -> Numbers:
    """The R of these columns of the Jacobian, in this order, and the residual."""
    return triangle(found[:, [*positions, -1]].T.copy())


def descend(at: Triangle, start: Numbers, bounds: Bounds, most_steps: int = 2000, tolerance: float = 1e-14) -> Point:
    from scipy.optimize import least_squares, leastsq

    last = Point(start, at(start))
    if not 0 < (scale := last.misfit) < np.inf or not start.size:
        return last

    def evaluated(values: Numbers) -> Point:
        nonlocal last
        if values.tolist() != last.values.tolist():
            last = Point(values.copy(), at(values))
        return last

    def residual(values: Numbers) -> Numbers:
        point = evaluated(values)
        return (
            point.triangle[:, -1] / scale if point.misfit / scale < _FAR_WORSE else np.full(len(start) + 1, _FAR_WORSE)
        )

    def slopes(values: Numbers) -> Numbers:
        point = evaluated(values)
        return point.triangle[:, :-1] / -scale if point.misfit < np.inf else np.zeros((len(start) + 1, len(start)))

    if np.isfinite(bounds).any():
        options = {"x_scale": "jac", "ftol": tolerance, "xtol": tolerance, "max_nfev": most_steps}
        # This solver measures steps in absolute terms, so it works on the parameters over their natural sizes.
        size = np.where(start != 0, np.abs(start), 1.0)
        within = (bounds.low / size, bounds.high / size)
        scaled = (lambda x: residual(x * size)), start / size, (lambda x: slopes(x * size) * size)
        return evaluated(np.clip(least_squares(*scaled, within, "trf", gtol=None, **options).x * size, *bounds))
    options = {"ftol": tolerance, "xtol": tolerance, "gtol": tolerance, "maxfev": most_steps, "full_output": True}
    return evaluated(leastsq(residual, start, Dfun=slopes, **options)[0])


def remaining(point: Point, free: Numbers) -> float:
    """How much of the residual a Gauss–Newton step in the free parameters could still remove."""
    return length(only(point.triangle, free)[:-1, -1]) if point.misfit < np.inf else np.inf


def polish(at: Triangle, point: Point, bounds: Bounds, enough: float) -> Point:
    """Gauss–Newton steps, for as long as they shrink. They gain digits that the sum of squares no longer shows."""
    free = np.flatnonzero(~bounds.touched_by(point.values, point.triangle))
    for _ in range(_POLISHING_STEPS):
        left = remaining(point, free)
        if not 0 < left < np.inf:
            break
        reduced, values = only(point.triangle, free), point.values.copy()
        try:
            values[free] += np.linalg.solve(reduced[:-1, :-1], reduced[:-1, -1])
        except np.linalg.LinAlgError:
            break
        values = np.clip(values, *bounds)
        if left <= enough * point.misfit:  # so short a step leaves the Jacobian as it is
            moved = point.triangle.copy()
            moved[:, -1] -= moved[:, :-1] @ (values - point.values)
            return Point(values, moved)
        stepped = Point(values, at(values))
        if not (remaining(stepped, free) < 0.98 * left and stepped.misfit <= point.misfit + left):
            break
        point = stepped
    return point
