"""The columns that a fit reads, from whatever holds them, and the rows that its condition chooses."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from symerr.arrays import Index, Mask
from symerr.errors import SymerrError, counted
from symerr.graph.sources import new_source
from symerr.inputs.given import as_quantity
from symerr.inputs.rows import is_condition
from symerr.quantities.arguments import is_complex
from symerr.quantities.labels import aligned_labels, library_of
from symerr.quantities.quantity import Quantity, operand
from symerr.regression.model.calls import have_no_rows, with_calls
from symerr.regression.model.equation import Equation
from symerr.regression.model.labels import Label, Labelled, labelled
from symerr.regression.model.names import names_in
from symerr.regression.model.request import Condition, Request
from symerr.syntax.nodes import normalised


class Columns(NamedTuple):
    """Each is a quantity, or text as an array."""

    given: dict[str, Any]
    unused: list[str]  # the data's other names
    labelled: dict[str, Labelled]  # those that choose levels and groups
    rows: Index | None = None  # the index in the data of each row, if some were chosen
    spoilt: Mapping[Label, str] = {}  # the groups that hold a row that cannot be used, with the cause

    def of_rows(self, rows: Index, count: int) -> "Columns":
        """Of the columns that have so many rows."""
        given = {name: each[rows] if np.shape(each)[:1] == (count,) else each for name, each in self.given.items()}
        labels = {
            name: each.of_rows(rows) if each.codes.size == count else each for name, each in self.labelled.items()
        }
        return Columns(given, self.unused, labels, rows if self.rows is None else self.rows[rows], self.spoilt)


def as_mapping(data: Any, wanted: Collection[str], labels: Collection[str] = ()) -> Mapping[str, Any]:
    """A frame's columns are read as a file's are. Those of `labels` are also there as they are, under "name labels"."""
    if hasattr(type(data), "data_vars"):  # xarray's dataset, whose coordinates are data too
        return _normalised({name: data[name] for name in data.variables})
    if isinstance(data, Mapping):
        return data if _has_plain_names(data) else _normalised(data)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return {name: data[name] for name in data.dtype.names}
    if hasattr(type(data), "colnames"):  # astropy's table
        return _normalised(data.columns)
    from symerr.tables.frames import as_frame, frame_columns
    from symerr.tables.headers import read_headers

    frame = as_frame(data)
    names = {header.name: frame.columns[header.position] for header in read_headers(list(map(str, frame.columns)))[0]}
    own = {f"{name} labels": frame.get_column(names[name]).to_native() for name in labels if name in names}
    return dict.fromkeys(names) | frame_columns(frame, wanted) | own


def _has_plain_names(data: Mapping[Any, Any]) -> bool:
    return all([type(name) is str and name.isascii() for name in data])


def _normalised(data: Mapping[Any, Any]) -> dict[str, Any]:
    return {normalised(str(name)): column for name, column in data.items()}


def as_variable(given: Any, name: str) -> Quantity:
    if type(given) is np.ndarray and given.dtype == np.float64 and given.ndim == 1:
        return Quantity.of(new_source(given.copy(), 0.0, name=name))  # an infinite row is found when the fit fails
    if type(given) is np.ndarray and given.size and isinstance(given.flat[0], str):
        hint = f"for a parameter of each label write a[{name}], and for some rows: where {name} == ..."
        raise SymerrError(f"the column {name} holds text, such as {str(given.flat[0])!r}, not numbers", hint=hint)
    quantity = as_quantity(list(given) if type(given) is tuple and len(given) != 2 else given, name)
    if len(quantity.shape) > 1:
        raise SymerrError(f"{name} must be one column, not an array of shape {quantity.shape}")
    return quantity


def _as_text_or_numbers(given: Any, name: str) -> Any:
    if isinstance(given, str):
        return given
    if isinstance(given, list | tuple) or (hasattr(given, "__array__") and not isinstance(given, Quantity)):
        is_plain = (
            library_of(given) not in ("pint", "astropy")
            and getattr(getattr(given, "dtype", None), "kind", "O") in "OUST"
        )
        if is_plain and any([isinstance(cell, str) for cell in given]):
            return np.array(given, dtype=object)
    return as_variable(given, name)


def columns_for(request: Request, data: Any) -> tuple[Equation, Columns]:
    """The equation with the levels that these data give it, and its columns in the rows that are asked for.

    A call such as mean(x) is worked out on all the rows, as it would be anywhere else.
    """
    if not (type(data) is dict and _has_plain_names(data)):
        data = as_mapping(data, request.reads, [*request.equation.subscripted.values(), *filter(None, [request.by])])
    equation, present, in_formulas, labels, unused = names_in(request, data)
    given = {name: _read(name, data[name], equation) for name in in_formulas}
    if unlike_arrays := [name for name in present if type(data[name]) is not np.ndarray]:
        aligned_labels([given[name] if isinstance(given.get(name), Quantity) else data[name] for name in unlike_arrays])
    holds = _holding(request.where, given) if request.where else None
    groups = {name: labelled(data.get(f"{name} labels", data[name]), name) for name in labels}
    spoilt: dict[Label, str] = {}
    if equation.calls or request.weights:
        formulas = [equation, *filter(None, [request.weights])]
        given, spoilt = with_calls(given, formulas, holds, groups.get(request.by or ""))
        given |= {name: as_variable(given[name], name) for name in equation.calls}
    columns = Columns(given, unused, groups, None, spoilt)
    if holds is None:
        return equation, columns
    sizes = {name: len(given[name]) for name in equation.names if name in given and given[name].shape}
    for name, size in (sizes | {name: each.codes.size for name, each in columns.labelled.items()}).items():
        if size != holds.size:
            raise SymerrError(f"the condition has {counted(holds.size, 'row')}, but {name} has {size:,}", equation.span)
    return equation, columns.of_rows(np.flatnonzero(holds), holds.size)


def _read(name: str, column: object, equation: Equation) -> Any:
    is_numeric = name in equation.names or (name in equation.reads and _holds_no_words(column))
    try:
        return as_variable(column, name) if is_numeric else _as_text_or_numbers(column, name)
    except SymerrError:
        if not is_complex(column):
            raise
    hint = f"define X = re({name}) and Y = im({name}), and fit those, as in X = re(...), Y = im(...)"
    raise SymerrError(f"{name} is complex, and a fit takes real columns and constants", equation.reads.get(name), hint)


def _holds_no_words(column: object) -> bool:
    """A list of text such as "9.8 ± 0.1" holds numbers."""
    return isinstance(column, list | tuple) and not any(
        [isinstance(cell, str) and cell[:1].isalpha() for cell in column]
    )


def _holding(where: Condition, given: Mapping[str, Any]) -> Mask:
    own = {name: given[name] for name in where.reads}
    holds = operand(np.empty(0)) if have_no_rows(own) else where.model.evaluate(own)
    is_column = isinstance(holds, Quantity) and holds.ndim == 1
    if not is_column or not (is_condition(holds) or np.isin(holds.value, (0, 1)).all()):
        raise SymerrError("where takes a condition on columns", where.span, "write, for example, where x > 2")
    return np.asarray(holds.value == 1)
