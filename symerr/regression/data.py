"""A fit's snapshot of its data: each name's role, and the rows that are complete."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from symerr.arrays import Array, Index, Numbers
from symerr.errors import SymerrError, did_you_mean, listed
from symerr.graph.sources import new_source
from symerr.inputs.constructors import as_quantity
from symerr.kernels.careful import careful_value, domain_error
from symerr.kernels.operations import extremes, least
from symerr.kernels.rows import over_rows
from symerr.quantities.angles import refuse_bare_data
from symerr.quantities.labels import aligned_labels
from symerr.quantities.quantity import Quantity
from symerr.regression.equation import Equation
from symerr.regression.model import FitModel, compiled
from symerr.sampling.uncertainty import uncertainty
from symerr.syntax.nodes import normalised


class Snapshot(NamedTuple):
    model: FitModel
    given: dict[str, Quantity]  # the columns, cut to the complete rows, and the constants
    target: Array  # the left side
    kept: Index | None  # the index in the data of each row, if any were left out
    left_out: int
    unused: list[str]  # names in the data that the model does not use

    def index_of(self, row: int) -> int:
        return int(row if self.kept is None else self.kept[row])

    def place(self, row: int) -> str:
        values = [f"{name} = {np.asarray(self.given[name].value)[row]:.6g}" for name in self.model.columns[:6]]
        return f"row {self.index_of(row) + 1} (index {self.index_of(row)}), where {listed(values)}"

    def outside_domain(self, program: Any, inputs: Sequence[Numbers], row: int) -> SymerrError:
        error = domain_error(program, [np.asarray(each)[row] if np.ndim(each) else each for each in inputs])
        return SymerrError(f"in {self.place(row)}: {error.message}", error.span or self.model.equation.span)


def as_mapping(data: Any, wanted: Collection[str]) -> Mapping[str, Any]:
    if hasattr(type(data), "data_vars"):  # xarray's dataset, whose coordinates are data too
        return _normalised({name: data[name] for name in data.variables})
    if type(data) is dict or isinstance(data, Mapping):
        return data if all([type(name) is str and name.isascii() for name in data]) else _normalised(data)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return {name: data[name] for name in data.dtype.names}
    if hasattr(type(data), "colnames"):  # astropy's table
        return _normalised(data.columns)
    from symerr.tables.frames import as_frame, frame_columns

    frame = as_frame(data)
    return dict.fromkeys(map(str, frame.columns)) | frame_columns(frame, wanted)


def _normalised(data: Mapping[Any, Any]) -> dict[str, Any]:
    return {normalised(str(name)): column for name, column in data.items()}


def as_variable(given: Any, name: str) -> Quantity:
    if type(given) is np.ndarray and given.dtype == np.float64 and given.ndim == 1:
        return Quantity.of(new_source(given.copy(), 0.0, name=name))  # an infinite row is found when the fit fails
    if type(given) is np.ndarray and given.size and isinstance(given.flat[0], str):
        raise SymerrError(f"the column {name} holds text, such as {given.flat[0]!r}, not numbers")
    quantity = as_quantity(list(given) if type(given) is tuple and len(given) != 2 else given, name)
    if len(quantity.shape) > 1:
        raise SymerrError(f"{name} must be one column, not an array of shape {quantity.shape}")
    return quantity


def snapshot(equation: Equation, data: Any, parameters: Collection[str] = ()) -> Snapshot:
    """Names in `parameters` are fitted even if the data have them."""
    data, names = as_mapping(data, equation.names), equation.names
    for name in parameters:
        if name not in names:
            raise SymerrError(f"the model has no parameter {name}", equation.span, did_you_mean(name, names))
    given, unused = {}, []
    for name in data:
        if name not in names:
            unused.append(name)
        elif name not in parameters and name not in equation.coefficients:
            given[name] = as_variable(data[name], name)
    if equation.coefficients or not equation.needs_data <= given.keys():
        _refuse_misspelt(equation, given, unused, parameters)
    for name, (call, inputs) in equation.calls.items():
        given[name] = as_variable(call.evaluate({each: given[each] for each in inputs}), name)
    aligned_labels(given.values())
    roles = [(type(given[n].value) is not float, given[n].origin.unit) if n in given else None for n in names]
    model = compiled(equation, tuple(roles))
    for side in (model.left, model.right):
        refuse_bare_data(side, given)
    kept, left_out = _complete_rows(model.columns, given)
    if kept is not None:
        given = {name: each[kept] if name in model.columns else each for name, each in given.items()}
    found = Snapshot(model, given, np.asarray(given[model.left_names[0]].value), kept, left_out, unused)
    return found._replace(target=_left_side(found)) if model.is_transformed else found


def _refuse_misspelt(equation: Equation, given: Collection[str], unused: list[str], fitted: Collection[str]) -> None:
    """A name with no value is a parameter only where one can stand."""
    for position, name in enumerate(equation.names):
        if name in given or name in equation.calls or name in equation.coefficients:
            continue
        span = equation.written.spans.get(position)
        if name in equation.needs_data or equation.coefficients:
            cause = "is to be fitted, so it cannot stand here" if name in fitted else "is not in the data"
            hint = did_you_mean(name, unused) or (f"the data also have {listed(unused)}" if unused else None)
            raise SymerrError(f"{name} {cause}", span, hint or "a parameter can stand only on the right of an equation")


def _complete_rows(names: list[str], given: dict[str, Quantity]) -> tuple[Index | None, int]:
    rows, missing = given[names[0]].size, None
    for name in names:
        column = given[name]
        if column.size != rows:
            raise SymerrError(f"the numbers of rows differ: {listed(f'{n} has {len(given[n])}' for n in names)}")
        for numbers in (column.value, uncertainty(column)):
            if not isinstance(numbers, float) and rows and math.isnan(least(numbers)):
                missing = np.isnan(numbers) if missing is None else missing | np.isnan(numbers)
    return (None, 0) if missing is None else (np.flatnonzero(~missing), int(missing.sum()))


def _left_side(found: Snapshot) -> Array:
    program, values = found.model.left.program, [found.given[name].value for name in found.model.left_names]
    (target,) = over_rows(program, values, found.given[found.model.columns[0]].shape)
    if target.size and not all(map(math.isfinite, extremes(target))):
        target = careful_value(program, values)
        for row in np.flatnonzero(np.isnan(target))[:1]:
            raise found.outside_domain(program, values, row)
    return target
