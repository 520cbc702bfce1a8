"""Profile intervals, which follow the sum of squares where a nonlinear model bends."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from symerr.arrays import Array
from symerr.document.model import Block, Number, Symbol, Table, Text
from symerr.document.result import Result
from symerr.quantities.arguments import as_probability
from symerr.quantities.quantity import Quantity
from symerr.regression.descent import Bounds, Point, descend, length, only
from symerr.regression.estimates import Estimates
from symerr.regression.linear import Solution
from symerr.regression.problem import Problem
from symerr.regression.summary import first_order_interval
from symerr.sampling.distributions import coverage_factor


@dataclass(frozen=True, repr=False)
class Profile(Result):
    """Intervals by parameter name. An end that the data do not set is infinite, or is the parameter's bound."""

    p: float
    intervals: dict[str, tuple[float, float]]
    _params: Mapping[str, Quantity]

    def __getitem__(self, name: str) -> tuple[float, float]:
        return self.intervals[name]

    def blocks(self) -> list[Block]:
        def between(ends: tuple[float, float], u: float) -> Text:
            low, high = ("unbounded" if np.isinf(end) else Number(end, u=u) for end in ends)
            return [low, " to ", high]

        rows: list[list[Text]] = [
            [
                Symbol(name),
                Number(float(q.value), None, q.unit, float(q.u)),
                between(self[name], float(q.u)),
                between(first_order_interval(q, self.p), float(q.u)),
            ]
            for name, q in self._params.items()
        ]
        return [Table(["parameter", "estimate", "profile", "first order"], rows, f"{100 * self.p:g}% intervals")]


def profile(fit: Estimates, names: Sequence[str], p: float) -> Profile:
    chosen = {name: fit.parameter(name) for name in names or fit.params}
    k = coverage_factor(as_probability(p), fit.scale_dof)
    bounds = fit.bounds or Bounds(*np.outer([-np.inf, np.inf], np.ones(len(fit.params))))
    intervals: dict[str, tuple[float, float]] = {}
    for name in chosen:
        position, centre = fit.model.parameters.index(name), float(chosen[name].value)
        own = math.hypot(*fit.factor[position])  # which holds the shared sources too, if they are in the weights
        shared = k * math.sqrt(max(0.0, chosen[name].u ** 2 - own**2)) if fit.shared else 0.0
        ends = {side: profile_end(fit.problem, fit.solution, bounds, position, k * fit.scale, side) for side in (-1, 1)}
        low, high = (centre + side * math.hypot(end - centre, shared) if shared else end for side, end in ends.items())
        intervals[name] = low, high
    return Profile(p, intervals, chosen)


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
