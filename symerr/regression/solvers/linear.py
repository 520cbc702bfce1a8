"""Least squares from an R factor, refined in extended precision when the condition or the residual calls for it."""

import math
from collections.abc import Sequence
from itertools import starmap
from operator import mul
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array
from symerr.errors import SymerrError, listed
from symerr.primitives.weights import own_weights
from symerr.regression.solvers.extended import Pair, apply_to_pairs, row_sums
from symerr.regression.solvers.problem import Problem
from symerr.regression.solvers.triangles import lapack, merged, triangle

MOST_CONDITION = 1e13  # of the basis with its columns scaled; beyond it they are dependent, to rounding

_EPSILON = 2.0**-53
_WANTED_ERROR = 3e-13
_FEW_ROWS = 10_000  # with more, refining is kept for errors that could show beside a parameter's uncertainty
_LITTLE_WORK = 10**7  # the same, for rows times the square of the parameters
_REFINED_CELLS = 100_000


class Solution(NamedTuple):
    values: Array
    factor: Array  # factor·factorᵀ is the inverse of JᵀJ, weighted
    misfit: float  # the root of the weighted sum of squared residuals
    triangle: Array  # of [design | left side] if the model is linear, else of [Jacobian | residual]
    held: tuple[str, ...] = ()  # the parameters that sit at a bound
    wider: Array | None = None  # a factor of the parameters' covariance, where `factor` would understate it


class Dependent(SymerrError):
    def __init__(self, message: str, parameters: list[str]) -> None:
        super().__init__(message)
        self.parameters = parameters


def _lengths(matrix: Array) -> list[float]:
    return list(starmap(math.hypot, matrix.tolist()))


def inverse_of(found: Array, names: Sequence[str]) -> tuple[Array, list[float], list[float], float]:
    """From the R of [basis | residual]: the inverse of the basis's part, the lengths of that one's rows, the lengths of
    the columns, and the scaled condition. Dependent columns are an error.
    """
    upper = found[:-1, :-1]
    inverse, singular = lapack().dtrtri(upper)
    spreads, sizes = _lengths(inverse), _lengths(found.T)
    condition = sum(map(mul, spreads, sizes))
    if singular or not condition < MOST_CONDITION:
        raise _dependence(upper, names)
    return inverse, spreads, sizes, condition


def _dependence(upper: Array, names: Sequence[str]) -> Dependent:
    sizes = np.array(_lengths(upper.T))
    if idle := [name for name, size in zip(names, sizes) if size < 1e-300]:
        return Dependent(f"on these data, {listed(idle)} would have no effect on the model", idle)
    _, strengths, directions = np.linalg.svd(upper / sizes)
    weak = np.abs(directions[strengths <= max(strengths[-1], 100 / MOST_CONDITION)]).max(axis=0)
    involved = [name for name, part in zip(names, weak) if part > 1e-6]
    return Dependent(f"the data cannot tell {listed(involved)} apart: their terms are linearly dependent", involved)


def solve_linear(found: Array, names: Sequence[str], problem: Problem | None = None) -> Solution:
    """From the R of [design | left side]. With the problem's rows at hand, a doubtful solution is refined."""
    inverse, spreads, sizes, condition = inverse_of(found, names)
    solution = Solution(lapack().dtrtrs(found[:-1, :-1], found[:-1, -1])[0], inverse, abs(found.item(-1)), found)
    if problem is None or (problem.weights is not None and problem.weights.ndim > 1):
        return solution
    # Rounding moves the left side by `noise`; the classical bound then gives each parameter's error.
    values, misfit = list(map(abs, solution.values.tolist())), solution.misfit
    noise = _EPSILON * sum(map(mul, sizes, values), sizes[-1])
    error = noise + _EPSILON * condition * misfit
    if problem.rows <= _FEW_ROWS and problem.rows * len(values) ** 2 <= _LITTLE_WORK:
        good = all([spread * error <= _WANTED_ERROR * value for spread, value in zip(spreads, values)])
        good = good and max(noise, _EPSILON * condition * misfit) <= 30 * _WANTED_ERROR * misfit
    else:
        scatter = misfit / math.sqrt(problem.rows)
        good = all([s * error <= max(1e-12 * value, 1e-7 * s * scatter) for s, value in zip(spreads, values)])
    return solution if good else _refined(problem, solution)


def _refined(problem: Problem, rough: Solution) -> Solution:
    """With M the rough inverse of R, A·M is nearly orthonormal. It and the residual are formed in extended precision,
    and what remains to be solved has lost no digits.
    """
    count = len(rough.values)
    change = np.block([[rough.factor, -rough.values[:, None]], [np.zeros(count), 1.0]])
    program, points = problem.program_and_inputs(None)
    size, triangles, sums = max(64, _REFINED_CELLS // (count + 1)), [], []
    with np.errstate(all="ignore"):
        for start in range(0, problem.rows, size):
            part = slice(start, start + size)
            steps = program.run([Pair(each[part] if each.ndim else each) for each in points], apply_to_pairs)
            mixed = Pair(np.zeros((count + 1, len(points[-1][part]))))
            for output, row in zip(program.outputs, change):
                mixed = mixed.plus(steps[output].times(Pair(row[:, None])))
            if (weights := own_weights(problem.weights)) is not None:
                mixed = mixed.times(Pair(weights[part]))
            high, low = map(np.asarray, mixed)
            if not np.isfinite(high).all():  # splitting a double overflows near the top of its range
                return rough
            basis, residual = (Pair(high[rows], low[rows]) for rows in (slice(-1), -1))
            sums.append(row_sums(basis.times(residual)))
            triangles.append(triangle(high))
        second = merged(triangles)
        inverse = lapack().dtrtri(second[:-1, :-1])[0]
        slope = np.array([math.fsum(x for block in sums for x in block[column]) for column in range(count)])
        factor = rough.factor @ inverse
        values = rough.values + factor @ (inverse.T @ slope)
    return Solution(values, factor, abs(second.item(-1)), rough.triangle) if np.isfinite(values).all() else rough
