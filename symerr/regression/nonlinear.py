"""Nonlinear least squares: which starts to try, and whether what they lead to is a solution."""

import math
from collections.abc import Iterator

import numpy as np

from symerr.arrays import Array
from symerr.errors import SymerrError, listed
from symerr.primitives.weights import whitened
from symerr.regression.descent import Bounds, Point, descend, length, polish, remaining
from symerr.regression.linear import Solution, inverse_of
from symerr.regression.problem import Problem
from symerr.regression.search import Projection, some_rows, starts
from symerr.regression.twins import plainest

_ROWS_TO_WARM_UP = 2000
_MANY_ROWS = 10_000
_SHORT_OF_THE_MINIMUM = 5e-3  # standard errors, before the last step, which takes off nearly all of that
_STATIONARY = 1e-5  # of the residual may be left for a Gauss–Newton step to remove
_MOST_STARTS = 4
_WORST_CONDITION = 1e11  # beyond it, parameters have run off together rather than converged


def solve_nonlinear(problem: Problem, given: dict[int, float], bounds: Bounds) -> Solution:
    names = problem.model.parameters
    failures: list[tuple[Point, SymerrError]] = []
    with np.errstate(all="ignore"):
        for start in _starts(problem, given, bounds):
            point = minimum(problem, start, bounds)
            if failures and point.misfit > failures[0][0].misfit * 1.001:
                continue  # a lower valley is known, and it has no floor
            try:
                solution = _accepted(problem, point, bounds)
                plain = plainest(problem, point.values, [at for at in range(len(names)) if at not in given], bounds)
                return (
                    solution if plain is point.values else _accepted(problem, minimum(problem, plain, bounds), bounds)
                )
            except SymerrError as error:
                failures = sorted([*failures, (point, error)], key=lambda failure: failure[0].misfit)
        if failures and failures[0][0].misfit < np.inf:
            raise failures[0][1]
        problem.refuse_rows_outside_domain(np.array([given.get(at, 1.0) for at in range(len(names))]))
    raise SymerrError(
        "the model has no finite value at any start that was tried", hint=f"give a start for {listed(names)}"
    )


def _starts(problem: Problem, given: dict[int, float], bounds: Bounds) -> Iterator[Array]:
    count = len(bounds.low)
    if len(given) == count:
        yield np.array([given[at] for at in range(count)])
    projection = Projection(some_rows(problem, _ROWS_TO_WARM_UP), bounds)
    if set(projection.others) <= set(given):
        yield projection.descend(np.array([given[at] for at in projection.others]), 500).values
    elif given:
        yield from starts(problem, bounds, given)[:2]
    yield from starts(problem, bounds, {})[:_MOST_STARTS]


def minimum(problem: Problem, start: Array, bounds: Bounds) -> Point:
    if problem.rows <= _MANY_ROWS:
        return descend(problem.triangle, start, bounds, enough=1e-11)
    # Some rows bring the start so close that a few plain steps on all of them finish the work.
    near = descend(some_rows(problem, _ROWS_TO_WARM_UP).triangle, start, bounds, 200, 1e-2).values
    enough = _SHORT_OF_THE_MINIMUM / math.sqrt(problem.rows)
    point = polish(problem.triangle, Point(near, problem.triangle(near)), bounds, enough)
    if _is_stationary(problem, point, bounds):
        return point
    return descend(problem.triangle, start, bounds, 300, enough)


def _is_stationary(problem: Problem, point: Point, bounds: Bounds) -> bool:
    left = remaining(point, bounds.free_at(point))
    if left <= _STATIONARY * point.misfit:
        return left < np.inf
    return left <= 1e-13 * length(whitened(problem.points[-1], problem.weights))  # the data fit to rounding


def _accepted(problem: Problem, point: Point, bounds: Bounds) -> Solution:
    names = problem.model.parameters
    try:
        if point.misfit < np.inf:
            inverse, _, _, condition = inverse_of(point.triangle, names)
        if point.misfit == np.inf or condition > _WORST_CONDITION or not _is_stationary(problem, point, bounds):
            raise SymerrError("the fit did not converge")
    except SymerrError as error:
        reached = listed(f"{name} = {value:.3g}" for name, value in zip(names, point.values))
        error.hint = f"it stopped at {reached}; give start values nearer the answer, set bounds, or try a simpler model"
        raise
    free = bounds.free_at(point)
    held = [name for at, name in enumerate(names) if at not in free]
    notes = tuple(f"{name} is held at its bound, which its u and interval do not allow for." for name in held)
    return Solution(point.values, inverse, point.misfit, point.triangle, notes)
