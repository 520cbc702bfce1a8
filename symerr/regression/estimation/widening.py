"""Where the usual covariance of the parameters is too small."""

import numpy as np

from symerr.arrays import Array, ramp
from symerr.errors import SymerrError
from symerr.primitives.weights import whitened
from symerr.regression.estimation.weighting import Weighting
from symerr.regression.solvers.errors_in_variables import ErrorsInVariables
from symerr.regression.solvers.linear import Solution
from symerr.regression.solvers.problem import Problem

_LEAST_NOISE = 0.05  # of the variance of a column; with less, nothing would change
_WIDENING = 1.1, 1.2  # up to the first, the usual figures stand, which other programs give too
_STEP = 0.05  # standard errors


def widened(problem: ErrorsInVariables, solution: Solution) -> Solution:
    """With errors in variables, the adjusted points keep some of their noise, which passes for spread in x.

    With H half the Hessian of χ², the sandwich H⁻¹·JᵀJ·H⁻¹ is free of that.
    """
    if solution.held or problem.noise_share() < _LEAST_NOISE:  # at a bound, χ² has no minimum to expand about
        return solution
    factor = solution.factor

    def slope(values: Array) -> Array:
        found = problem.triangle(values)
        return -factor.T @ found[:, :-1].T @ found[:, -1]

    # Along the columns of the factor, JᵀJ is the identity.
    changes = [slope(solution.values + step) - slope(solution.values - step) for step in _STEP * factor.T]
    hessian = np.array(changes) / (2 * _STEP)
    if not (np.isfinite(hessian).all() and np.linalg.eigvalsh(hessian)[0] > 0):
        raise SymerrError("the right side's columns vary too little beyond their uncertainty to fix the parameters")
    sandwich = np.linalg.solve(hessian, factor.T).T.astype(np.float64, copy=False)
    share = ramp(widening(solution._replace(wider=sandwich)), *_WIDENING)
    return solution._replace(wider=factor + share * (sandwich - factor)) if share else solution


def widening(solution: Solution) -> float:
    """The most by which a standard error exceeds that of the usual formula."""
    if solution.wider is None:
        return 1.0
    return float(np.max(np.hypot.reduce(solution.wider, 1, initial=0) / np.hypot.reduce(solution.factor, 1, initial=0)))


def widened_for_scatters(weighting: Weighting, problem: Problem, solution: Solution) -> Solution:
    """Equations that are weighted by their own estimated scatters have chance in their weights (Kenward and Roger)."""
    problem, growth = problem.at(solution.values), np.eye(len(solution.values))
    basis = solution.factor.T @ whitened(problem.columns(solution.values)[:-1], problem.weights)
    for number, scatter in weighting.scatters(solution.values).items():
        own = basis[:, weighting.runs[number][1]]
        share = own @ own.T
        growth += 4 * (share - share @ share) / scatter.dof
    sizes, axes = np.linalg.eigh(growth)
    usual = solution.factor if solution.wider is None else solution.wider
    return solution._replace(wider=usual @ (axes * np.sqrt(sizes)) @ axes.T)
