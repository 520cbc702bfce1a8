"""Profile intervals, which follow the sum of squares where a nonlinear model bends."""

from functools import cache

import numpy as np

from symerr.arrays import Array
from symerr.regression.descent import Bounds, Point, descend, length, only
from symerr.regression.linear import Solution
from symerr.regression.problem import Problem


def profile_end(problem: Problem, best: Solution, bounds: Bounds, position: int, rise: float, side: int) -> float:
    """How far one parameter can go, with the others refitted, before the sum of squares grows by rise²."""
    from scipy.optimize import brentq

    others = [at for at in range(len(best.values)) if at != position]
    centre, edge = best.values[position], (bounds.high if side > 0 else bounds.low)[position]
    reach = side * rise * length(best.factor[position])
    inside = Point(best.values, best.triangle)

    @cache  # at the very end, a second descent could round to the other sign
    def excess(value: float) -> float:
        nonlocal inside

        def at(rest: Array) -> Array:
            return only(problem.triangle(np.insert(rest, position, value)), others)

        found = descend(at, inside.values[others], bounds.of(others), 300)
        gap = min(found.misfit, 1e150) / np.hypot(best.misfit, rise) - 1
        if gap < 0:
            inside = Point(np.insert(found.values, position, value), found.triangle)
        return gap

    with np.errstate(all="ignore"):
        for step in np.concatenate([np.arange(0.25, 2, 0.25), np.geomspace(2, 1e7, 30)]):
            last, value = inside.values[position], np.clip(centre + step * reach, *bounds.of(position))
            if not reach or excess(value) >= 0:
                return float(brentq(excess, last, value, xtol=1e-10 * abs(reach))) if reach else float(centre)
            if value == edge:
                break
    return float(edge)
