"""A fit of a Dask frame. Each partition gives its R factor, and these merge as blocks do."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from symerr.arrays import Array, Index, Numbers
from symerr.errors import SymerrError
from symerr.exchange.lazy.combinations import combinations
from symerr.graph.maps import at
from symerr.graph.sources import Group, key_for, new_source
from symerr.inputs.overlap import Observed, Sketch, merged_sketch, sketches_of
from symerr.kernels.operations import extremes
from symerr.primitives.implicit import LeastSquares
from symerr.primitives.weights import row_weights, whitened
from symerr.quantities.quantity import Quantity
from symerr.regression.estimation.domain import require_inside, require_limits_at_zero
from symerr.regression.estimation.estimator import Estimate, checked_triangle, first_solution, score_root
from symerr.regression.estimation.likelihood import Likelihood, counted_likelihood
from symerr.regression.estimation.stated_laws import Pattern, following_shown, kinds_from, spreads
from symerr.regression.estimation.weighting import ONE_GROUP, Weighting
from symerr.regression.fit import Fit
from symerr.regression.model.columns import columns_for
from symerr.regression.model.data import Snapshot, snapshot
from symerr.regression.model.request import Request
from symerr.regression.model.row_errors import column_beneath
from symerr.regression.results.prediction import Scope
from symerr.regression.single import explained, no_row_chosen, require_rows, starts_and_bounds
from symerr.regression.solvers.descent import Point, only
from symerr.regression.solvers.linear import Dependent, solve_linear
from symerr.regression.solvers.nonlinear import accepted, close_enough
from symerr.regression.solvers.triangles import merged, triangle

if TYPE_CHECKING:
    import dask.dataframe as dd
    import pandas as pd

T = TypeVar("T")

_SAMPLE = 5000  # rows, which give the start
_AS_STATED = Pattern()


class _Column(NamedTuple):
    """A partition's rows of the column on the left, by their hashes."""

    name: str
    size: int
    total: int
    moment: int  # each hash times its position
    sketches: dict[str, Sketch]


class _Survey(NamedTuple):
    """What a first pass finds in a partition."""

    column: _Column
    rows: int
    left_out: int
    sample: "pd.DataFrame | None" = None
    is_known: bool = False
    ranges: Sequence[tuple[float, float]] = ()
    spreads: Array | None = None
    triangle: Array | None = None  # of a linear model, with the weights as they are stated


def require_row_by_row(request: Request, frame: "dd.DataFrame") -> None:
    parts = (request.equation, request.weights, request.where and request.where.model)
    if not hasattr(frame, "columns") or not all([each.is_row_by_row for each in parts if each]):
        raise SymerrError("on Dask, a fit takes a data frame, and formulas that go row by row, with no mean or sum")


def _rows_of(request: Request, frame: "pd.DataFrame") -> Snapshot:
    return snapshot(request, *columns_for(request, frame))


def _left_column(data: Snapshot) -> tuple[Quantity, Index | None, Numbers]:
    return column_beneath(data.quantities[-1], list(data.predictors.values()))


def _hashed(data: Snapshot) -> _Column:
    from pandas.util import hash_array

    column, rows, _ = _left_column(data)
    hashes = hash_array(np.ravel(column.value))
    moment = hashes @ np.arange(hashes.size, dtype=np.uint64)
    predictors = {name: np.asarray(each.value) for name, each in data.predictors.items()}
    sketches = sketches_of(predictors, at(np.ravel(column.value), rows)) if len(data.target) else {}
    return _Column(column.name or "", hashes.size, int(hashes.sum()), int(moment), sketches)


def _key_of(parts: Sequence[_Column]) -> int:
    """The same for every fit of this column, however it is partitioned."""
    starts = accumulate([part.size for part in parts], initial=0)
    moment = sum([part.moment + (start + 1) * part.total for start, part in zip(starts, parts)])
    return key_for("scatter of partitions", parts[0].name, moment % 2**64)


def _survey(request: Request, sampled: int, frame: "pd.DataFrame") -> _Survey:
    data = _rows_of(request, frame)
    if not (rows := len(data.target)):
        return _Survey(_hashed(data), 0, data.left_out)
    weighting = Weighting(data, request, whole=_AS_STATED)
    if not weighting.is_plain or weighting.noise.shared or weighting.is_carried:
        raise SymerrError("a fit of a Dask frame takes only independent, well-known uncertainties, of its left side")
    drawn = np.random.default_rng(0).choice(rows, min(rows, sampled), replace=False)
    drawn = np.unique(np.append(drawn, [data.target.argmin(), data.target.argmax()]))
    return _Survey(
        _hashed(data),
        rows,
        data.left_out,
        frame.iloc[drawn if data.kept is None else data.kept[drawn]],
        weighting.is_known,
        [extremes(np.asarray(data.given[name].value)) for name in data.model.columns],
        spreads(data.target, weighting.us[weighting.left], ONE_GROUP) if weighting.is_known else None,
        checked_triangle(weighting.first_problem()) if data.curve.is_linear else None,
    )


def _triangle(request: Request, whole: Pattern, values: Array, held: Array | None, frame: "pd.DataFrame") -> Array:
    """With the weights of these parameters, or of those that are `held`."""
    if not len((data := _rows_of(request, frame)).target):
        return np.zeros((len(values) + 1,) * 2)
    weighting = Weighting(data, request, whole=whole)
    return weighting.triangle(values) if held is None else weighting.problem(held).triangle(values)


def _last_look(
    request: Request, whole: Pattern, point: Point, rows: int, frame: "pd.DataFrame"
) -> tuple[Array, Likelihood]:
    """It refuses what a fit in memory would. It gives the R of [1 | left side], and the likelihood of any counts."""
    if not len((data := _rows_of(request, frame)).target):
        return np.zeros((2, 2)), Likelihood(0.0, 0.0)
    weighting = Weighting(data, request, whole=whole)
    problem = weighting.problem(point.values)
    problem.refuse_rows_outside_domain(point.values)
    require_inside(weighting, problem, point, starts_and_bounds(request, data)[1], rows)
    if problem.curve.singular_at_zero:
        require_limits_at_zero(problem, point.values)
    counted = [
        (law, data.target, weighting.fitted(point.values))
        for law in weighting.laws
        if law and weighting.family != "normal"
    ]
    return triangle(whitened(np.array([np.ones(problem.rows), data.target]), problem.weights)), counted_likelihood(
        counted
    )


def _basis(request: Request, whole: Pattern, values: Array, factor: Array, frame: "pd.DataFrame") -> "pd.DataFrame":
    """The partition's rows of the Q factor. A row that was left out has zeros."""
    import pandas as pd

    data, basis = _rows_of(request, frame), np.zeros((len(frame), len(factor)))
    if len(data.target):
        problem = Weighting(data, request, whole=whole).problem(values)
        design = whitened(problem.columns(values)[:-1], problem.weights) * _left_column(data)[2]
        basis[slice(None) if data.kept is None else data.kept] = design.T @ factor
    return pd.DataFrame(basis, frame.index, list(map(str, range(len(factor)))))


def _bends(fit: Fit) -> Array:
    """How far the model's curvature can move each parameter."""
    if fit.curve.is_linear:
        return np.zeros(len(fit.solution.values))
    problem, solution = fit.estimate.problem, fit.solution
    weights, variables = row_weights(problem.weights, problem.rows), problem.points[:-1]
    origin = LeastSquares(fit.curve.program, solution.values, problem.rows, None, solution.factor)
    return origin.bend(variables, fit.scale / weights, weights) * math.sqrt(fit.n / problem.rows)


def _parameters(
    result: Fit,
    frame: "dd.DataFrame",
    basis_of: Callable[["pd.DataFrame"], "pd.DataFrame"],
    columns: Sequence[_Column],
    bends: Array,
) -> list[Quantity]:
    """As functions of the left side's errors. Their rows are read again only if they meet those of another fit."""
    model, solution, key = result.model, result.solution, _key_of(columns)
    name = f"{columns[0].name} (scatter)" if result.from_scatter else columns[0].name
    own_key = key_for(key, model.text, solution.triangle.tobytes())
    errors = new_source(np.zeros(1), np.ones(1), name=name, dof=result.scale_dof, group=Group(np.ones((1, 1)), key))
    parts = [each.sketches for each in columns if each.sketches]
    sketches = {name: merged_sketch([part[name] for part in parts]) for name in parts[0]}
    errors = errors.replaced(
        key_for(own_key, result.pool), pool=result.pool, observed=Observed(columns[0].name, sketches.copy)
    )
    basis = frame.map_partitions(basis_of, meta=basis_of(frame._meta))
    labels = [(model.units[name], name) for name in model.parameters]
    return combinations(
        errors, [basis[each] for each in basis.columns], own_key, solution.values, result.factor, labels, bends
    )


def over_partitions(work: Callable[["pd.DataFrame"], T], frame: "dd.DataFrame") -> list[T]:
    import dask

    return list(dask.compute(*[dask.delayed(work)(part) for part in frame.to_delayed()]))


def _pattern_of(request: Request, parts: Sequence[_Survey], sample: Snapshot) -> Pattern:
    if len({part.is_known for part in parts}) > 1:
        raise SymerrError("some partitions have uncertainties and others have none")
    if not parts[0].is_known or request.as_observed:
        return _AS_STATED
    least, most = np.stack([np.asarray(part.spreads) for part in parts], axis=1)
    if kind := kinds_from(np.array([np.fmin.reduce(least), np.fmax.reduce(most)])).pop():
        return Pattern(kind)
    if not (weighting := Weighting(sample, request, whole=_AS_STATED)).in_doubt():
        return _AS_STATED
    try:
        near = first_solution(weighting.first_problem(), *starts_and_bounds(request, sample), is_final=True)
    except Dependent:  # the rows that were left out may be the ones that decide
        return _AS_STATED
    residuals, rows = sample.target - weighting.fitted(near.values), sum(part.rows for part in parts)
    stated = sample.quantities[-1], weighting.us[weighting.left], ONE_GROUP
    return Pattern(None, following_shown(*stated, residuals, rows / residuals.size))


def fit_partitions(request: Request, frame: "dd.DataFrame") -> Fit:
    import pandas as pd

    require_row_by_row(request, frame)
    empty = snapshot(request, *columns_for(request, frame._meta))
    if request.robust or empty.parts or empty.labelled:
        raise SymerrError("on Dask, a fit is of one equation, with no levels and no robust loss", hint="by works there")
    start, bounds = starts_and_bounds(request, empty)
    found = over_partitions(partial(_survey, request, max(50, _SAMPLE // frame.npartitions)), frame)
    parts, left_out = [part for part in found if part.rows], sum(part.left_out for part in found)
    rows = sum(part.rows for part in parts)
    if request.where and not rows + left_out:
        raise no_row_chosen(request.where)
    require_rows(empty, rows, left_out, spare=int(request.rescale or not parts or not parts[0].is_known))
    sample = _rows_of(request, pd.concat([part.sample for part in parts], ignore_index=True))
    whole = _pattern_of(request, parts, sample)
    weighting = Weighting(sample, request, whole=whole)
    problem, total = weighting.first_problem(), math.nan
    try:
        if empty.curve.is_linear and not weighting.is_reweighted and not bounds.are_set:
            solution = solve_linear(merged([np.asarray(part.triangle) for part in parts]), empty.curve.parameters)
            total = abs(
                only(solution.triangle, [] if empty.curve.intercept is None else [empty.curve.intercept]).item(-1)
            )
        else:

            def triangle_at(held: Array | None, values: Array) -> Array:
                return merged(over_partitions(partial(_triangle, request, whole, values, held), frame))

            with np.errstate(all="ignore"):
                near = first_solution(problem, start, bounds, is_final=False).values
                point, settled = score_root(
                    partial(triangle_at, None),
                    lambda held: partial(triangle_at, held),
                    near,
                    bounds,
                    close_enough(rows),
                )
            triangles, likelihoods = zip(*over_partitions(partial(_last_look, request, whole, point, rows), frame))
            about = merged(triangles)
            is_centred = not empty.curve.is_linear or empty.curve.intercept is not None
            solution, total = accepted(empty.curve, point, bounds, settled), abs(only(about, [0] * is_centred).item(-1))
    except Dependent as error:
        raise explained(error, empty) from None
    result = Fit(Estimate(weighting, weighting.problem(solution.values), solution, bounds), rows)
    ends = np.array([part.ranges for part in parts])
    result.scope = Scope({}, dict(zip(empty.model.columns, zip(ends[..., 0].min(axis=0), ends[..., 1].max(axis=0)))))
    result.left_out, result.where, result.total = left_out, request.where.text if request.where else None, total
    if result.family != "normal":
        result.likelihood = Likelihood(*np.sum(likelihoods, axis=0).tolist())
    basis_of = partial(_basis, request, whole, solution.values, solution.factor)
    made = _parameters(result, frame, basis_of, [part.column for part in found], _bends(result))
    result.estimates = dict(zip(empty.curve.parameters, made))
    return result
