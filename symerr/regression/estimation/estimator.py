"""The one estimator: the root of the score equation Σ w²·J·r = 0, whose weights may follow the curve."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array
from symerr.errors import SymerrError
from symerr.regression.estimation.domain import require_inside, require_limits_at_zero
from symerr.regression.estimation.weighting import Weighting
from symerr.regression.estimation.widening import widened, widened_for_scatters
from symerr.regression.solvers.descent import Bounds, Point, descend, length, only, remaining
from symerr.regression.solvers.errors_in_variables import ErrorsInVariables
from symerr.regression.solvers.linear import Solution, solve_linear
from symerr.regression.solvers.nonlinear import MANY_ROWS, accepted, close_enough, solve_nonlinear
from symerr.regression.solvers.problem import Problem
from symerr.regression.solvers.projection import sample_of, some_rows
from symerr.regression.solvers.triangles import Triangle, lapack

_MOST_ROUNDS, _MOST_SETBACKS = 5000, 200  # Huber's weights may close in by only a hundredth each round
_ROWS_WORTH_A_SAMPLE = 5 * MANY_ROWS
_STALLED = 1e-6  # of the residual, or of a standard error


class Estimate(NamedTuple):
    weighting: Weighting
    problem: Problem  # with the last weights, but without Huber's
    solution: Solution
    bounds: Bounds


def estimated(weighting: Weighting, start: dict[int, float], bounds: Bounds) -> Estimate:
    problem = weighting.first_problem()
    solution = first_solution(problem, start, bounds, is_final=not weighting.is_reweighted)
    if weighting.in_doubt():
        fitted = problem.likeliest_left if isinstance(problem, ErrorsInVariables) else weighting.fitted
        weighting.follow(fitted(solution.values))
    if weighting.follows_curve(problem, solution.values):
        problem, solution = _reweighted(weighting, problem, solution.values, bounds)
    if isinstance(problem, ErrorsInVariables):
        solution = widened(problem, solution)
    if weighting.has_own_scatter and len(weighting.runs) > 1:
        solution = widened_for_scatters(weighting, problem, solution)
    if problem.curve.singular_at_zero:
        require_limits_at_zero(problem, solution.values)
    return Estimate(weighting, problem, solution, bounds)


@np.errstate(all="ignore")
def _reweighted(weighting: Weighting, first: Problem, start: Array, bounds: Bounds) -> tuple[Problem, Solution]:
    """Some rows take off the bias of the first weights, which spares two passes over them all."""
    if first.rows > _ROWS_WORTH_A_SAMPLE and weighting.takes_one_pass:
        rows = sample_of(first, MANY_ROWS)
        weighted, held_at = partial(weighting.triangle, rows=rows), partial(weighting.held_at, rows=rows)
        near, settled = score_root(weighted, held_at, start, bounds, rows.size**-0.5)  # to within a standard error
        if settled:
            with suppress(SymerrError):  # the rows that were left out may be the ones that decide
                return _at_root(weighting, near.values, bounds)
    return _at_root(weighting, start, bounds)


def _at_root(weighting: Weighting, start: Array, bounds: Bounds) -> tuple[Problem, Solution]:
    rows = len(weighting.data.target)
    point, settled = score_root(weighting.triangle, weighting.held_at, start, bounds, close_enough(rows))
    problem = weighting.problem(point.values, robust=False)
    require_inside(weighting, problem, point, bounds, rows)
    if not settled:
        hint = "give start values nearer the answer, or fit with weights = observed"
        raise SymerrError("the fit did not converge: its weights and its curve keep changing each other", hint=hint)
    point = Point(point.values, problem.triangle(point.values)) if weighting.robust else point
    return problem, accepted(problem.curve, point, bounds)


def first_solution(problem: Problem, start: dict[int, float], bounds: Bounds, is_final: bool) -> Solution:
    if not is_final and problem.rows > MANY_ROWS:
        try:
            return first_solution(some_rows(problem, MANY_ROWS // 2), start, bounds, is_final)
        except SymerrError:
            pass  # the rows that were left out may be the ones that decide
    if problem.curve.is_linear and type(problem) is Problem and not bounds.are_set:
        return solve_linear(checked_triangle(problem), problem.curve.parameters, problem)
    return solve_nonlinear(problem, start, bounds, is_final)


def checked_triangle(problem: Problem) -> Array:
    found = problem.triangle(None)
    if not math.isfinite(found.item(-1)):
        problem.refuse_rows_outside_domain(None)
        raise SymerrError("the weighted data are too large to hold")
    return found


def score_root(
    weighted: Triangle, fixed: Callable[[Array], Triangle], start: Array, bounds: Bounds, enough: float
) -> tuple[Point, bool]:
    """Fisher's scoring, and whether it settled. `weighted` has each point's own weights, and `fixed` one point's.

    Where a step does not bring the score down, the whole way is gone with the weights held; or less, if it swings.
    """
    point, share, last_move = Point(start, weighted(start)), 1.0, np.zeros(len(start))

    def towards(target: Array) -> Point:
        values = np.clip(point.values + share * (target - point.values), *bounds)
        return Point(values, weighted(values))

    setbacks = 0
    for _ in range(_MOST_ROUNDS):
        free = bounds.unpressed_at(point)
        left, reduced = remaining(point, free), only(point.triangle, free)
        if not left < np.inf:
            break
        step, is_singular = lapack().dtrtrs(reduced[:-1, :-1], reduced[:-1, -1]) if free else (np.empty(0), 0)
        if is_singular:
            break
        target = point.values + np.bincount(free, step, len(start))
        rounding = 1e-13 * length(abs(point.triangle[:, :-1]) @ abs(point.values))
        if left <= enough * point.misfit + rounding:
            return point.moved_to(np.clip(target, *bounds)), True
        stepped = towards(target)
        if not remaining(stepped, bounds.unpressed_at(stepped)) < left:
            if (setbacks := setbacks + 1) > _MOST_SETBACKS:
                break
            target = descend(fixed(point.values), point.values, bounds, 200).values
            if length(point.triangle[:, :-1] @ (target - point.values)) <= _STALLED * point.misfit + rounding:
                return point, True
            turns_back = (point.triangle[:, :-1] @ (target - point.values)) @ (point.triangle[:, :-1] @ last_move) < 0
            share = max(share / 2, 1 / 64) if turns_back else min(2 * share, 1.0)
            stepped = towards(target)
        if not stepped.misfit < np.inf:
            break
        point, last_move = stepped, stepped.values - point.values
    return point, False
