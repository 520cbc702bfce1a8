"""A linear fit of a Dask frame. Each partition gives its R factor, and these merge as blocks do."""

from collections.abc import Collection, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from symerr.arrays import Array, Index, Numbers
from symerr.errors import SymerrError
from symerr.exchange.lazy.combinations import combinations
from symerr.graph.sources import Group, key_for, new_source
from symerr.kernels.operations import extremes
from symerr.primitives.weights import whitened
from symerr.quantities.quantity import Quantity
from symerr.regression.data import Snapshot, as_mapping, snapshot
from symerr.regression.equation import Equation, parse_equation
from symerr.regression.fit import Fit
from symerr.regression.fitting import checked_triangle, require_dof
from symerr.regression.linear import solve_linear
from symerr.regression.node import column_beneath
from symerr.regression.noise import noise_of, points_of, weighted_problem
from symerr.regression.prediction import Scope
from symerr.regression.problem import Problem
from symerr.regression.triangles import merged


class _Part(NamedTuple):
    rows: int
    left_out: int
    triangle: Array = np.empty((0, 0))
    weighted: bool = False
    ranges: Sequence[tuple[float, float]] = ()


class _Column(NamedTuple):
    """A partition's rows of the column on the left, by their hashes."""

    name: str
    size: int
    total: int
    moment: int  # each hash times its position


def _left_column(data: Snapshot) -> tuple[Quantity, Index | None, Numbers]:
    return column_beneath(points_of(data)[-1], [data.given[name] for name in data.model.predictors])


def _hashed(data: Snapshot) -> _Column:
    from pandas.util import hash_array

    column = _left_column(data)[0]
    hashes = hash_array(np.ravel(column.value))
    moment = hashes @ np.arange(hashes.size, dtype=np.uint64)
    return _Column(column.name or "", hashes.size, int(hashes.sum()), int(moment))


def _key_of(parts: Sequence[_Column]) -> int:
    """The same for every fit of this column, however it is partitioned."""
    starts = accumulate([part.size for part in parts], initial=0)
    moment = sum([part.moment + (start + 1) * part.total for start, part in zip(starts, parts)])
    return key_for("scatter of partitions", parts[0].name, moment % 2**64)


def _basis(frame: Any, text: str, parameters: Collection[str], factor: Array) -> Any:
    """The partition's rows of the Q factor. A row that was left out has zeros."""
    import pandas as pd

    data, basis = snapshot(parse_equation(text), frame, parameters), np.zeros((len(frame), len(factor)))
    if len(data.target):
        problem = weighted_problem(data, noise_of(data))
        design = whitened(problem.columns(None)[:-1], problem.weights) * _left_column(data)[2]
        basis[slice(None) if data.kept is None else data.kept] = design.T @ factor
    return pd.DataFrame(basis, frame.index, list(map(str, range(len(factor)))))


def _parameters(result: Fit, frame: Any, parameters: Collection[str], columns: Sequence[_Column]) -> list[Quantity]:
    """As functions of the left side's errors. Their rows are read again only if they meet those of another fit."""
    model, solution, key = result.model, result.solution, _key_of(columns)
    text, name = model.equation.text, f"{columns[0].name} (scatter)" if result.from_scatter else columns[0].name
    errors = new_source(np.zeros(1), np.ones(1), name=name, dof=result.scale_dof, group=Group(np.ones((1, 1)), key))
    errors = errors.replaced(key_for(key, result.pool), pool=result.pool)
    of_partition = partial(_basis, text=text, parameters=parameters, factor=solution.factor)
    basis = frame.map_partitions(of_partition, meta=of_partition(frame._meta))
    labels = [(model.units[name], name) for name in model.parameters]
    own_key, series = key_for(key, text, solution.triangle.tobytes()), [basis[each] for each in basis.columns]
    return combinations(errors, series, own_key, solution.values, result.factor, labels)


def _reduce(frame: Any, text: str, parameters: Collection[str]) -> tuple[_Part, _Column]:
    data = snapshot(parse_equation(text), frame, parameters)
    if not len(data.target):
        return _Part(0, data.left_out), _hashed(data)
    noise = noise_of(data)
    problem = weighted_problem(data, noise)
    if noise.shared or type(problem) is not Problem:
        raise SymerrError("a fit of a Dask frame takes only independent uncertainties, of its left side")
    ranges = [extremes(np.asarray(data.given[name].value)) for name in data.model.columns]
    return _Part(problem.rows, data.left_out, checked_triangle(problem), bool(noise.own), ranges), _hashed(data)


def fit_partitions(equation: Equation, frame: Any, rescale: bool, parameters: Collection[str]) -> Fit:
    import dask

    if not hasattr(frame, "columns") or equation.calls:
        raise SymerrError("on Dask, a fit takes a data frame, and a model with no mean, sum or ± in it")
    empty = snapshot(equation, as_mapping(frame._meta, equation.names), parameters)
    model = empty.model
    if not model.is_linear:
        raise SymerrError("on Dask, only models that are linear in their parameters are fitted")
    tasks = [dask.delayed(_reduce)(part, equation.text, parameters) for part in frame.to_delayed()]
    found, columns = zip(*dask.compute(*tasks))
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
    result.params = dict(zip(model.parameters, _parameters(result, frame, parameters, columns)))
    return result
