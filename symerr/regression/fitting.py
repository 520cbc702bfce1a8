"""From a model and data to a fit."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from symerr.errors import SymerrError, counted, did_you_mean, listed
from symerr.primitives.weights import whitened
from symerr.propagation.weighting import MOST_ROUNDS
from symerr.quantities.foreign import is_lazy
from symerr.regression.data import Snapshot, snapshot
from symerr.regression.descent import Bounds
from symerr.regression.equation import Equation, parse_equation
from symerr.regression.estimates import in_unit_of, spans
from symerr.regression.fit import Fit
from symerr.regression.linear import Dependent, Solution, solve_linear
from symerr.regression.model import FitModel
from symerr.regression.noise import Noise, noise_of, shared_variables, weighted_problem
from symerr.regression.nonlinear import solve_nonlinear
from symerr.regression.problem import ErrorsInVariables, Problem
from symerr.regression.widening import widened
from symerr.syntax.nodes import normalised

_SETTLED = 1e-6  # standard errors


def fit(
    model: str,
    data: Any,
    *,
    start: Mapping[str, Any] | None = None,
    bounds: Mapping[str, Any] | None = None,
    rescale: bool = False,
    parameters: Collection[str] = (),
) -> Fit:
    """Fit an equation, or a list of basis functions, to a mapping of columns or a data frame.

    Names that the data lack are the parameters, with any listed in `parameters`. `bounds` gives (low, high) by name,
    with None for no limit. Known uncertainties are absolute unless `rescale` scales them to the scatter.
    """
    if not isinstance(model, str):
        raise SymerrError('a model is text, such as "y = a + b*x"')
    if type(data) is not dict and is_lazy(data):
        from symerr.regression.partitions import fit_partitions

        if bounds:
            raise SymerrError("a fit of a Dask frame takes no bounds")
        return fit_partitions(parse_equation(model), data, rescale, parameters)
    return fit_equation(parse_equation(model), data, start, bounds, rescale, parameters)


def fit_equation(
    equation: Equation,
    data: Any,
    start: Mapping[str, Any] | None,
    bounds: Mapping[str, Any] | None,
    rescale: bool,
    parameters: Collection[str],
) -> Fit:
    rows = snapshot(equation, data, parameters)
    model, limits = rows.model, None
    require_dof(model, len(rows.target), rows.left_out, rows.unused)
    noise = noise_of(rows)
    problem = weighted_problem(rows, noise)
    given = (
        {at: _number(model, at, value) for at, value in _by_position(model, start, "start").items()} if start else {}
    )
    try:
        if not model.is_linear or bounds or type(problem) is not Problem:
            _require_a_predictor(rows)
            limits = _bounds(model, bounds or {}, given)
        solution = _solved(problem, given, limits)
        if noise.own and noise.shared:
            problem, solution = _with_shared_sources(problem, solution, noise, limits)
        if isinstance(problem, ErrorsInVariables):
            solution = widened(problem, solution)
    except Dependent as error:
        general = "drop a term; for a polynomial far from zero, subtract a round number from x first"
        error.hint = _misspelling(error.parameters, rows.unused) or error.hint or general
        error.span = equation.span
        raise
    result = Fit(
        model, solution, problem.rows, problem=problem, weighted=bool(noise.own), rescaled=rescale, noise=noise
    )
    result.bounds, result.left_out = limits, rows.left_out
    return result


def _solved(problem: Problem, start: dict[int, float], limits: Bounds | None) -> Solution:
    if limits is None:
        return solve_linear(checked_triangle(problem), problem.model.parameters, problem)
    return solve_nonlinear(problem, start, limits)


def _with_shared_sources(
    problem: Problem, solution: Solution, noise: Noise, limits: Bounds | None
) -> tuple[Problem, Solution]:
    """Generalised least squares on the whole covariance, which depends on the curve that it gives."""
    for count in range(MOST_ROUNDS):
        shared, at = shared_variables(problem, noise, solution.values), problem.at(solution.values)
        if not count and (
            not shared.size
            or spans(*(whitened(each, at.weights) for each in (at.columns(solution.values)[:-1], shared.T)))
        ):
            return problem, solution  # the parameters take it all up, so it would change neither them nor χ²
        problem, before = problem.sharing(shared), solution.values
        solution = _solved(problem, dict(enumerate(before.tolist())), limits)
        if np.all(abs(solution.values - before) <= _SETTLED * np.hypot.reduce(solution.factor, axis=1, initial=0.0)):
            return problem, solution
    raise SymerrError("the fit did not converge: its weights and its curve keep changing each other")


def checked_triangle(problem: Problem) -> Any:
    found = problem.triangle(None)
    if not math.isfinite(found.item(-1)):
        problem.refuse_rows_outside_domain(None)
        raise SymerrError("the weighted data are too large to hold")
    return found


def require_dof(model: FitModel, rows: int, left_out: int, unused: list[str]) -> None:
    if rows <= len(model.parameters):
        missing = f" after leaving out {left_out:,} with missing values" if left_out else ""
        needed = f"{listed(model.parameters)} needs more than {counted(len(model.parameters), 'row')}"
        hint = _misspelling(model.parameters, unused)
        raise SymerrError(f"fitting {needed}, but there are {rows}{missing}", model.equation.span, hint)


def _misspelling(parameters: list[str], unused: list[str]) -> str | None:
    for name in parameters:
        if mend := did_you_mean(name, unused):
            return f"{name} is not in the data, so it was taken as a parameter; {mend}"
    return None


def _require_a_predictor(rows: Snapshot) -> None:
    model = rows.model
    if not model.predictors and len(model.parameters) > 1:
        message = f"the right side holds no column, so the data cannot tell {listed(model.parameters)} apart"
        error = Dependent(message, model.parameters)
        error.hint = f"the data also have {listed(rows.unused)}" if rows.unused else "check the names of the columns"
        raise error


def _by_position(model: FitModel, given: Any, what: str) -> dict[int, Any]:
    if not isinstance(given, Mapping):
        raise SymerrError(f"{what} is a mapping from the parameters' names")
    for name in set(map(normalised, given)) - set(model.parameters):
        hint = did_you_mean(name, model.parameters) or f"the parameters are {listed(model.parameters)}"
        raise SymerrError(f"{what} names {name}, which is not a parameter", hint=hint)
    return {model.parameters.index(normalised(name)): value for name, value in given.items()}


def _number(model: FitModel, position: int, given: Any) -> float:
    name = model.parameters[position]
    value = in_unit_of(given, model.units[name], name).value
    if type(value) is not float:
        raise SymerrError(f"a start or a bound of {name} is one number")
    return value


def _bounds(model: FitModel, given: Mapping[str, Any], start: dict[int, float]) -> Bounds:
    limits = np.outer([-np.inf, np.inf], np.ones(len(model.parameters)))
    for position, ends in _by_position(model, given, "bounds").items():
        name = model.parameters[position]
        if not isinstance(ends, list | tuple) or len(ends) != 2:
            raise SymerrError(f"the bounds of {name} are a pair, low and high")
        for side, end in enumerate(ends):
            if end is not None and not (isinstance(end, float) and end == limits[side, position]):
                limits[side, position] = _number(model, position, end)
        low, high = limits[:, position]
        if not low < high:
            raise SymerrError(f"the lower bound of {name} must be below the upper")
        if not low <= start.get(position, low) <= high:
            raise SymerrError(f"the start of {name} lies outside its bounds")
    return Bounds(*limits)
