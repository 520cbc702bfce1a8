"""Whether one fit's model is a special case of another's."""

import numpy as np

from symerr.arrays import Array
from symerr.primitives.weights import whitened
from symerr.regression.results.estimates import Estimates
from symerr.regression.solvers.descent import descend
from symerr.regression.solvers.triangles import spans, triangle

_NEAR_ENOUGH = 1e-3  # of one row's scatter
_LOST_IN_A_LIMIT = 1e-5  # of the left side's spread, where terms grow and cancel
_MOST_STEPS = 300


def is_nested(smaller: Estimates, larger: Estimates) -> bool:
    """A nonlinear model counts as the larger if it can take the shape of the smaller's curve, perhaps as a limit."""
    if smaller.curve.is_linear and larger.curve.is_linear:
        own, other = smaller.problem.columns(None), larger.problem.columns(None)
        is_spanned = spans(other[:-1], np.vstack([own[:-1], own[-1] - other[-1]]))
        if not (is_spanned and larger.bounds.are_set):  # bounds may keep it from the smaller's curve
            return is_spanned
    left = larger.problem.points[-1]
    rounding = _LOST_IN_A_LIMIT * np.linalg.norm(whitened(left - left.mean(), larger.at_solution.weights))
    by_name = np.array([smaller.estimates.get(name, own).value for name, own in larger.estimates.items()])
    with np.errstate(all="ignore"):
        distances = (_distance(smaller, larger, start) for start in (larger.solution.values, by_name))
        return any(distance <= max(_NEAR_ENOUGH * smaller.s, rounding) for distance in distances)


def _distance(smaller: Estimates, larger: Estimates, start: Array) -> float:
    """The larger model's least misfit to the smaller's curve.

    Its linear parameters are solved for at each step, or a limit such as a line from an exponential would be too far.
    """
    bounds = larger.bounds
    linear = [at for at in larger.curve.linear_parameters if not bounds.of([at]).are_set]
    others, start = [at for at in range(start.size) if at not in linear], np.clip(start, *bounds)

    def triangle_at(values: Array) -> Array:
        columns = larger.problem.columns(values)
        columns[-1] -= smaller.residuals
        return triangle(whitened(columns[[*linear, *others, -1]], larger.at_solution.weights))

    def projected(given: Array) -> Array:
        values, count = start.copy(), len(linear)
        values[others] = given
        if linear and np.isfinite(first := triangle_at(values)).all():
            values[linear] += np.linalg.lstsq(first[:count, :count], first[:count, -1], rcond=0)[0]
        return triangle_at(values)[count:, count:]

    return descend(projected, start[others], bounds.of(others), _MOST_STEPS).misfit
