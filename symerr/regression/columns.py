"""The columns that a fit reads, from whatever holds them, and the rows that its condition chooses."""

import datetime
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from symerr.arrays import Index, Mask
from symerr.errors import Span, SymerrError, counted, did_you_mean, listed
from symerr.graph.sources import new_source
from symerr.inputs.constructors import as_quantity
from symerr.inputs.rows import is_condition
from symerr.inputs.text import is_text
from symerr.quantities.grouping import groups_of
from symerr.quantities.labels import aligned_labels, library_of
from symerr.quantities.quantity import Quantity
from symerr.regression.equation import Equation, Terms
from symerr.regression.request import Condition, Request
from symerr.regression.row_errors import with_errors_of_its_column
from symerr.syntax.nodes import normalised

Label = Any  # text, a number or a date, as the data have it


class Labelled(NamedTuple):
    """Rows by their labels, which are in sorted order. A row with no label has the code -1."""

    codes: Index
    labels: list[Label]

    def of_rows(self, rows: Index) -> "Labelled":
        return Labelled(self.codes[rows], self.labels)


class Columns(NamedTuple):
    """Each is a quantity, or text as an array."""

    given: dict[str, Any]
    unused: list[str]  # the data's other names
    rows: Index | None = None  # the index in the data of each row, if some were chosen

    def of_rows(self, rows: Index, count: int) -> "Columns":
        """Of the columns that have so many rows."""
        given = {name: each[rows] if np.shape(each)[:1] == (count,) else each for name, each in self.given.items()}
        return Columns(given, self.unused, rows if self.rows is None else self.rows[rows])

    def labelled(self, name: str) -> Labelled:
        column = self.given[name]
        if not np.shape(column):
            raise SymerrError(f"{name} is a single value, where a column of labels is needed")
        cells = column if is_text(column) else column.value
        if not is_text(column) and np.any(column.known_u if column.known_u is not None else column.u):
            raise SymerrError(f"{name} has an uncertainty, so it cannot label rows", hint=f"take value({name})")
        codes, count = _ranks(cells)
        examples = np.zeros(count, dtype=np.intp)
        examples[codes] = np.arange(codes.size)
        labels = cells[examples].tolist()
        if not is_text(column):
            labels = [int(each) if each.is_integer() else each for each in labels]
        if not (gaps := [at for at, label in enumerate(labels) if _is_missing(label)]):
            return Labelled(codes, labels)
        is_there = ~np.isin(np.arange(count), gaps)
        renumbered = np.where(is_there, np.cumsum(is_there) - 1, -1)
        return Labelled(renumbered[codes], [label for label, there in zip(labels, is_there) if there])


def _ranks(cells: Any) -> tuple[Index, int]:
    """Labels mostly come in runs, and then only the first of each needs sorting."""
    if cells.dtype == object:
        return groups_of(cells)
    firsts = np.flatnonzero(np.concatenate([[True], cells[1:] != cells[:-1]])[: cells.size])
    codes, count = groups_of(cells[firsts])
    return np.repeat(codes, np.diff(firsts, append=cells.size)), count


def _is_missing(label: Label) -> bool:
    return label is None or type(label).__name__ == "NAType" or label != label or label == ""


def as_mapping(data: Any, wanted: Collection[str]) -> Mapping[str, Any]:
    if hasattr(type(data), "data_vars"):  # xarray's dataset, whose coordinates are data too
        return _normalised({name: data[name] for name in data.variables})
    if type(data) is dict or isinstance(data, Mapping):
        return data if all([type(name) is str and name.isascii() for name in data]) else _normalised(data)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return {name: data[name] for name in data.dtype.names}
    if hasattr(type(data), "colnames"):  # astropy's table
        return _normalised(data.columns)
    from symerr.tables.frames import as_frame, column_names, frame_columns

    frame = as_frame(data)
    return dict.fromkeys(column_names(frame.columns)) | frame_columns(frame, wanted)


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


def _as_labels(given: Any, name: str) -> Any:
    """Text, dates and whole numbers too long for a float stay as they are. Anything else is a quantity."""
    if isinstance(given, str):
        return given
    if isinstance(given, Quantity) or not (isinstance(given, list | tuple) or hasattr(given, "__array__")):
        return as_variable(given, name)
    if library_of(given) in ("pint", "astropy") or getattr(getattr(given, "dtype", None), "kind", "") == "f":
        return as_variable(given, name)
    cells = np.array(given, dtype=object) if isinstance(given, list | tuple) else np.array(given)
    if cells.dtype.kind in "iu":
        return cells if abs(cells).max(initial=0) > 2**53 else as_variable(given, name)
    kinds = set(map(type, cells.ravel())) if cells.dtype == object else ()
    are_labels = cells.dtype.kind in "USTM" or any([issubclass(kind, str | datetime.date) for kind in kinds])
    return cells if are_labels and cells.ndim == 1 else as_variable(given, name)


def columns_for(request: Request, data: Any) -> tuple[Equation, Columns]:
    """The equation with the levels that these data give it, and its columns in the rows that are asked for.

    A call such as mean(x) is worked out on all the rows, as it would be anywhere else.
    """
    equation, reads = request.equation, request.reads
    data, fitted = as_mapping(data, reads), (*request.parameters, *equation.coefficients)
    if levels := [name for name in equation.subscripted if name not in data or name in fitted]:
        equation = equation.with_levels(frozenset(levels))
    needs = request.needs | dict.fromkeys(equation.levels.values())
    given, unused = {}, [name for name in data if name not in reads]
    for name in reads:
        if name in data and name not in fitted:
            is_number = name in equation.names or (name not in needs and _holds_no_words(data[name]))
            given[name] = as_variable(data[name], name) if is_number else _as_labels(data[name], name)
    aligned_labels([data[name] if is_text(each) else each for name, each in given.items()])
    for name in request.parameters:
        if name not in equation.reads and name not in equation.coefficients:
            raise SymerrError(f"the model has no parameter {name}", equation.span, did_you_mean(name, equation.names))
    if needs or equation.coefficients or not equation.needs_data <= given.keys():
        _refuse_misspelt(equation, needs, Columns(given, unused), request.parameters)
    holds = request.where and _holding(request.where, given)
    if equation.calls or request.weights:
        given = _with_calls(given, [equation, *filter(None, [request.weights])])
    if holds is None:
        return equation, Columns(given, unused)
    for name in filter(lambda name: np.shape(given.get(name)) not in ((), holds.shape), equation.names):
        raise SymerrError(f"the condition has {counted(holds.size, 'row')}, but {name} has {len(given[name]):,}")
    return equation, Columns(given, unused).of_rows(np.flatnonzero(holds), holds.size)


def _holds_no_words(column: Any) -> bool:
    """A list of text such as "9.8 ± 0.1" holds numbers."""
    return isinstance(column, list | tuple) and not any(
        [isinstance(cell, str) and cell[:1].isalpha() for cell in column]
    )


def _refuse_misspelt(
    equation: Equation, needs: Mapping[str, Span | None], columns: Columns, fitted: Collection[str]
) -> None:
    """A name with no value is a parameter only where one can stand."""
    for name, span in {**needs, **equation.reads}.items():
        is_needed = name in needs or name in equation.needs_data or equation.coefficients
        if is_needed and name not in columns.given and name not in equation.coefficients:
            cause = "is to be fitted, so it cannot stand here" if name in fitted else "is not in the data"
            others = f"the data also have {listed(columns.unused)}" if columns.unused else None
            hint = did_you_mean(name, columns.unused) or others
            raise SymerrError(f"{name} {cause}", span, hint or "a parameter can stand only on the right of an equation")


def _with_calls(given: Mapping[str, Any], several: Sequence[Terms]) -> dict[str, Any]:
    found = dict(given)
    for terms in several:
        for name, (call, inputs) in terms.calls.items():
            result = as_variable(call.evaluate({each: given[each] for each in inputs}), name)
            found[name] = (
                with_errors_of_its_column(result, inputs[0], {n: given[n] for n in given if n not in inputs})
                if inputs
                else result
            )
    return found


def _holding(where: Condition, given: Mapping[str, Any]) -> Mask:
    holds = where.model.evaluate({name: given[name] for name in where.reads})
    is_column = isinstance(holds, Quantity) and holds.ndim == 1
    if not is_column or not (is_condition(holds) or np.isin(holds.value, (0, 1)).all()):
        raise SymerrError("where takes a condition on columns", where.span, "write, for example, where x > 2")
    return holds.value == 1
