"""A linear fit of a Dask frame. Each partition gives its R factor, and these merge as blocks do."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from symerr.arrays import Array
from symerr.errors import SymerrError
from symerr.kernels.operations import extremes
from symerr.regression.data import as_mapping, snapshot
from symerr.regression.equation import Equation, parse_equation
from symerr.regression.fit import Fit
from symerr.regression.fitting import checked_triangle, require_dof
from symerr.regression.linear import solve_linear
from symerr.regression.noise import noise_of, weighted_problem
from symerr.regression.prediction import Scope
from symerr.regression.problem import Problem
from symerr.regression.triangles import merged


class _Part(NamedTuple):
    rows: int
    left_out: int
    triangle: Array = np.empty((0, 0))
    weighted: bool = False
    ranges: Sequence[tuple[float, float]] = ()


def _reduce(frame: Any, text: str, parameters: Collection[str]) -> _Part:
    data = snapshot(parse_equation(text), frame, parameters)
    if not len(data.target):
        return _Part(0, data.left_out)
    noise = noise_of(data)
    problem = weighted_problem(data, noise)
    if noise.shared or type(problem) is not Problem:
        raise SymerrError("a fit of a Dask frame takes only independent uncertainties, of its left side")
    ranges = [extremes(data.given[name].value) for name in data.model.columns]
    return _Part(problem.rows, data.left_out, checked_triangle(problem), bool(noise.own), ranges)


def fit_partitions(equation: Equation, frame: Any, rescale: bool, parameters: Collection[str]) -> Fit:
    import dask

    if not hasattr(frame, "columns") or equation.calls:
        raise SymerrError("on Dask, a fit takes a data frame, and a model with no mean, sum or ± in it")
    empty = snapshot(equation, as_mapping(frame._meta, equation.names), parameters)
    model = empty.model
    if not model.is_linear:
        raise SymerrError("on Dask, only models that are linear in their parameters are fitted")
    found = dask.compute(*[dask.delayed(_reduce)(part, equation.text, parameters) for part in frame.to_delayed()])
    parts, left_out = [part for part in found if part.rows], sum(part.left_out for part in found)
    rows = sum(part.rows for part in parts)
    require_dof(model, rows, left_out, empty.unused)
    if len({part.weighted for part in parts}) > 1:
        raise SymerrError("some partitions have uncertainties and others have none")
    solution = solve_linear(merged([part.triangle for part in parts]), model.parameters)
    result = Fit(model, solution, rows, problem=None, weighted=parts[0].weighted, rescaled=rescale)
    ends = np.array([part.ranges for part in parts])
    result.scope = Scope({}, dict(zip(model.columns, zip(ends[..., 0].min(axis=0), ends[..., 1].max(axis=0)))))
    result.left_out = left_out
    return result
