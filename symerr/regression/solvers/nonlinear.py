"""Nonlinear least squares: which starts to try, and whether what they lead to is a solution."""

import math
from collections.abc import Iterator

import numpy as np

from symerr.arrays import Array
from symerr.errors import SymerrError, listed
from symerr.primitives.weights import whitened
from symerr.regression.model.curve import Curve
from symerr.regression.solvers.descent import Bounds, Point, descend, length, only, polish, remaining
from symerr.regression.solvers.linear import Solution, inverse_of
from symerr.regression.solvers.mirrors import chosen_mirror
from symerr.regression.solvers.problem import Problem
from symerr.regression.solvers.projection import Projection, some_rows
from symerr.regression.solvers.search import starts
from symerr.regression.solvers.signs import plainest

_ROWS_TO_WARM_UP = 2000
MANY_ROWS = 10_000
_SHORT_OF_THE_MINIMUM = 5e-3  # standard errors, before the last step, which takes off nearly all of that
_LEFT_OF_THE_RESIDUAL, _LEFT_IN_ERRORS = 1e-8, 2e-4  # after the last step, with few rows and with many
_STATIONARY = 1e-5  # of the residual may be left for a Gauss–Newton step to remove
_MOST_STARTS = 4
_WORST_CONDITION = 1e11  # beyond it, parameters have run off together rather than converged


@np.errstate(all="ignore")
def solve_nonlinear(problem: Problem, given: dict[int, float], bounds: Bounds, is_final: bool = True) -> Solution:
    """Unless it `is_final`, a point that is no minimum will do too: other weights will take it from there."""
    names = problem.curve.parameters
    failures: list[tuple[Point, SymerrError]] = []
    for start in _starts(problem, given, bounds):
        point = minimum(problem, start, bounds)
        if failures and point.misfit > failures[0][0].misfit * 1.001:
            continue  # a lower valley is known, and it has no floor
        try:
            solution = _at_minimum(problem, point, bounds)
            return solution if len(given) == len(names) else _of_equal_minima(problem, solution, given, bounds)
        except SymerrError as error:
            failures = sorted([*failures, (point, error)], key=lambda failure: failure[0].misfit)
    if failures and failures[0][0].misfit < np.inf and not is_final:
        point = failures[0][0]
        return Solution(point.values, np.eye(len(names)), point.misfit, point.triangle)
    if failures and failures[0][0].misfit < np.inf:
        raise failures[0][1]
    problem.refuse_rows_outside_domain(np.array([given.get(at, 1.0) for at in range(len(names))]))
    raise SymerrError(
        "the model has no finite value at any start that was tried", hint=f"give a start for {listed(names)}"
    )


def _of_equal_minima(problem: Problem, solution: Solution, given: dict[int, float], bounds: Bounds) -> Solution:
    values = plainest(problem, solution.values, [at for at in range(len(solution.values)) if at not in given], bounds)
    if given.keys().isdisjoint(problem.curve.other_parameters):
        values = chosen_mirror(problem, values, np.linalg.norm(solution.factor, axis=1), bounds)
    return solution if values is solution.values else _at_minimum(problem, minimum(problem, values, bounds), bounds)


def close_enough(rows: int) -> float:
    """The share of the residual that a step may still be able to remove, before a last one is taken."""
    return 1e-11 if rows <= MANY_ROWS else _SHORT_OF_THE_MINIMUM / math.sqrt(rows)


def off_any_kink(curve: Curve, start: Array) -> Array:
    """A line that broke just at a row would have no slope there."""
    return start * (1 + 1e-9) + 1e-100 if curve.has_kinks else start


def _starts(problem: Problem, given: dict[int, float], bounds: Bounds) -> Iterator[Array]:
    count = len(bounds.low)
    if len(given) == count:
        yield off_any_kink(problem.curve, np.array([given[at] for at in range(count)]))
    projection = Projection(some_rows(problem, _ROWS_TO_WARM_UP), bounds)
    if set(projection.others) <= set(given):
        yield projection.descend(
            off_any_kink(problem.curve, np.array([given[at] for at in projection.others])), 500
        ).values
    elif given:
        yield from starts(problem, bounds, given)[:2]
    yield from starts(problem, bounds, {})[:_MOST_STARTS]


def minimum(problem: Problem, start: Array, bounds: Bounds) -> Point:
    enough = _LEFT_OF_THE_RESIDUAL if problem.rows <= MANY_ROWS else _LEFT_IN_ERRORS / math.sqrt(problem.rows)
    if problem.rows <= MANY_ROWS:
        return descend(problem.triangles(), start, bounds, enough=enough)
    # Some rows bring the start so close that a few plain steps on all of them finish the work.
    near = descend(some_rows(problem, _ROWS_TO_WARM_UP).triangles(), start, bounds, 200, 1e-2).values
    point = polish(problem.triangle, Point(near, problem.triangle(near)), bounds, enough)
    if _is_stationary(problem, point, bounds):
        return point
    return descend(problem.triangle, start, bounds, 300, enough)


def _is_stationary(problem: Problem, point: Point, bounds: Bounds) -> bool:
    left = remaining(point, bounds.free_at(point)) if bounds.are_set else point.removable
    if left <= _STATIONARY * point.misfit:
        return left < np.inf
    return left <= 1e-13 * length(whitened(problem.points[-1], problem.weights))  # the data fit to rounding


def _with_one_held(problem: Problem, start: Array, position: int, value: float, bounds: Bounds) -> Point:
    others = [at for at in range(len(start)) if at != position]

    def of_the_others(rest: Array) -> Array:
        return only(problem.triangle(np.insert(rest, position, value)), others)

    values = np.insert(descend(of_the_others, start[others], bounds.of(others), 200).values, position, value)
    return Point(values, problem.triangle(values))


def _at_a_kink(problem: Problem, point: Point, bounds: Bounds) -> Point | None:
    """Where a broken line breaks at one of the rows, the sum of squares has a corner and no level floor."""
    for position in problem.curve.other_parameters:
        value, size = point.values[position], length(point.triangle[:, position]) or np.inf
        reach = 1e-2 * point.misfit / size / math.sqrt(problem.rows)
        here, *sides = (
            _with_one_held(problem, point.values, position, value + move, bounds) for move in (0, -reach, reach)
        )
        left = remaining(here, [at for at in range(len(point.values)) if at != position])
        if left <= _STATIONARY * here.misfit and min(side.misfit for side in sides) >= here.misfit:
            return here
    return None


def _at_minimum(problem: Problem, point: Point, bounds: Bounds) -> Solution:
    if point.misfit == np.inf or _is_stationary(problem, point, bounds):
        return accepted(problem.curve, point, bounds)
    corner = _at_a_kink(problem, point, bounds) if problem.curve.has_kinks else None
    return accepted(problem.curve, corner or point, bounds, corner is not None)


def accepted(curve: Curve, point: Point, bounds: Bounds, has_settled: bool = True) -> Solution:
    names = curve.parameters
    try:
        if point.misfit < np.inf:
            inverse, _, _, condition = inverse_of(point.triangle, names)
        if point.misfit == np.inf or not has_settled or (condition > _WORST_CONDITION and not curve.is_linear):
            raise SymerrError("the fit did not converge")
    except SymerrError as error:
        reached = listed(f"{name} = {value:.3g}" for name, value in zip(names, point.values))
        error.hint = f"it stopped at {reached}; give start values nearer the answer, set bounds, or try a simpler model"
        raise
    held = tuple(np.delete(names, bounds.free_at(point)).tolist()) if bounds.are_set else ()
    return Solution(point.values, inverse, point.misfit, point.triangle, held)
