"""One fit, from its request and its columns."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from symerr.errors import SymerrError, counted, did_you_mean, listed
from symerr.regression.estimation.estimator import estimated
from symerr.regression.estimation.weighting import Weighting
from symerr.regression.fit import Fit
from symerr.regression.model.columns import Columns
from symerr.regression.model.data import Snapshot, snapshot
from symerr.regression.model.equation import Equation
from symerr.regression.model.labels import unquoted
from symerr.regression.model.request import Condition, Request
from symerr.regression.results.estimates import in_unit_of
from symerr.regression.solvers.descent import Bounds, no_bounds
from symerr.regression.solvers.linear import Dependent
from symerr.syntax.nodes import normalised


def fit_columns(request: Request, equation: Equation, columns: Columns) -> Fit:
    require_rows_chosen(request, columns)
    data = snapshot(request, equation, columns)
    require_rows(data, len(data.target), data.left_out, spare=0)
    weighting = Weighting(data, request)
    if weighting.is_rescaled or not weighting.is_known:
        require_rows(data, len(data.target), data.left_out, spare=1)
    start, bounds = starts_and_bounds(request, data)
    try:
        require_a_predictor(data)
        result = Fit(estimated(weighting, start, bounds))
    except Dependent as error:
        raise explained(error, data) from None
    result.left_out, result.where = data.left_out, request.where.text if request.where else None
    return result


def require_rows_chosen(request: Request, columns: Columns) -> None:
    if request.where and columns.rows is not None and not columns.rows.size:
        raise no_row_chosen(request.where)


def no_row_chosen(where: Condition) -> SymerrError:
    return SymerrError(f"no row has {where.span.excerpt}", where.span)


def require_rows(data: Snapshot, rows: int, left_out: int, spare: int) -> None:
    """A row to spare shows the scatter."""
    names = data.curve.parameters
    if rows < max(len(names), 1) + spare:
        missing = f" after leaving out {left_out:,} with missing values" if left_out else ""
        enough = f"{'more than' if spare else 'at least'} {counted(len(names), 'row')}"
        needed = f"{listed(names or data.model.parameters)} needs {enough}"
        hint = _misspelling(names, data.unused) or "with known uncertainties, no row need be spare" * spare
        raise SymerrError(
            f"fitting {needed}, but there {'is' if rows == 1 else 'are'} {rows}{missing}",
            data.model.equation.span,
            hint or None,
        )


def explained(error: Dependent, data: Snapshot) -> Dependent:
    general = "drop a term; for a polynomial far from zero, subtract a round number from x first"
    if any("[" in name for name in error.parameters):
        needs = "a level needs as many distinct rows as it has parameters"
        error.hint = f"{needs}; a second factor needs terms for all its labels but one, as in c*(plate == 2)"
    error.hint = _misspelling(error.parameters, data.unused) or error.hint or general
    error.span = data.model.equation.span
    return error


def _misspelling(parameters: Sequence[str], unused: list[str]) -> str | None:
    for name in parameters:
        if mend := did_you_mean(name, unused):
            return f"{name} is not in the data, so it was taken as a parameter; {mend}"
    return None


def require_a_predictor(data: Snapshot) -> None:
    names = list(data.curve.parameters)
    if not data.curve.is_linear and not any(data.curve.is_column) and len(names) > 1:
        error = Dependent(f"the right side holds no column, so the data cannot tell {listed(names)} apart", names)
        error.hint = f"the data also have {listed(data.unused)}" if data.unused else "check the names of the columns"
        raise error


def starts_and_bounds(request: Request, data: Snapshot) -> tuple[dict[int, float], Bounds]:
    """By position. What is given for a parameter holds for each of its levels."""
    count = len(data.curve.parameters)
    start = {at: _number(data, at, request.start[name]) for name, at in _named(data, request.start, "start")}
    if not request.bounds:
        return start, no_bounds(count)
    limits = Bounds(*map(np.array, no_bounds(count)))
    for position, ends in {at: request.bounds[name] for name, at in _named(data, request.bounds, "bounds")}.items():
        name = data.curve.parameters[position]
        if not isinstance(ends, list | tuple) or len(ends) != 2:
            raise SymerrError(f"the bounds of {name} are a pair, low and high")
        for side, end in zip(limits, ends):
            if end is not None and not (isinstance(end, float) and end == side[position]):
                side[position] = _number(data, position, end)
        low, high = limits.of(position)
        if not low < high:
            raise SymerrError(f"the lower bound of {name} must be below the upper")
        if not low <= start.get(position, low) <= high:
            raise SymerrError(f"the start of {name} lies outside its bounds")
    return start, limits


def _named(data: Snapshot, given: object, what: str) -> list[tuple[str, int]]:
    if not isinstance(given, (dict, Mapping)):
        raise SymerrError(f"{what} is a mapping from the parameters' names")
    return _positions(data.curve.parameters, tuple(given), what)


@lru_cache(maxsize=256)
def _positions(parameters: tuple[str, ...], names: tuple[str, ...], what: str) -> list[tuple[str, int]]:
    """What each name stands for. That of one level comes last, so that it overrides that of all."""
    found = []
    for name in sorted(names, key=lambda name: "[" in name):
        own = unquoted(normalised(name))
        positions = [at for at, each in enumerate(parameters) if unquoted(each) == own or each.startswith(f"{own}[")]
        if not positions:
            hint = did_you_mean(own, parameters) or f"the parameters are {listed(parameters)}"
            raise SymerrError(f"{what} names {own}, which is not a parameter", hint=hint)
        found += [(name, at) for at in positions]
    return found


def _number(data: Snapshot, position: int, given: object) -> float:
    if (type(given) is float or type(given) is int) and abs(given) < 1e308:
        return float(given)
    name = data.curve.parameters[position]
    value = in_unit_of(given, data.model.units[name.partition("[")[0]], name).value
    if type(value) is not float:
        raise SymerrError(f"a start or a bound of {name} is one number")
    return value
