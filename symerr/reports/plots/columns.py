"""Columns of data, and curves that are given as formulas, as series."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from symerr.arrays import Array
from symerr.document.model import Symbol, Text
from symerr.errors import SymerrError, counted, listed
from symerr.graph.node import unit_of
from symerr.graph.walk import ancestry
from symerr.inputs.constructors import measured
from symerr.inputs.given import as_quantity
from symerr.inputs.text import TextResult
from symerr.primitives.elementwise import Operation
from symerr.primitives.linear import Gather
from symerr.propagation.formula import Formula, formula
from symerr.quantities.labels import group_labels
from symerr.quantities.operations import apply
from symerr.quantities.quantity import Quantity
from symerr.reports import layout
from symerr.reports.as_typed import is_printable, typeset
from symerr.reports.layout import Piece
from symerr.reports.plots.labels import name_of
from symerr.reports.plots.series import Column, Curve, Series, index_of
from symerr.reports.plots.tracing import Path
from symerr.units.unit import PLAIN

_MOST_STEPS, _MOST_CATEGORIES = 8, 40


def _formula_of(quantity: Quantity) -> Text:
    """What Python computed from named columns, such as 1/T, goes by its formula if that is short."""
    shown: dict[Quantity, Piece] = {}
    for node in ancestry([quantity], lambda node: not node.name):
        origin = node.origin
        if len(shown) == _MOST_STEPS:
            return ""
        if node.name:
            shown[node] = Piece(name_of(node.name))
        elif isinstance(origin, Operation) and is_printable(origin.written):
            shown[node] = typeset(origin.written, [shown[arg] for arg in node.arguments])(origin.written.outputs[0])
        elif node.shape:
            return ""
        else:
            shown[node] = layout.number(float(node.value), 4, node.unit)
    return shown[quantity].math


def _name(quantity: Quantity) -> Text:
    return name_of(quantity.name) if quantity.name else _formula_of(quantity)


def _categories(text: TextResult) -> Column:
    """In the order in which they first come."""
    places = {label: place for place, label in enumerate(dict.fromkeys(text.value))}
    if len(places) > _MOST_CATEGORIES:
        raise SymerrError(f"an axis can name {_MOST_CATEGORIES} labels, but this column has {len(places):,}")
    values = np.array([places[label] for label in text.value], dtype=float)
    return Column(name_of(text.name) if text.name else " ", PLAIN, values, categories=list(map(str, places)))


def column_of(quantity: Quantity | TextResult) -> Column:
    if isinstance(quantity, TextResult):
        return _categories(quantity)
    if quantity.ndim != 1:
        what = "a single number" if not quantity.shape else f"an array of shape {quantity.shape}"
        raise SymerrError(f"a plot of data takes columns, but {quantity.name or 'this'} is {what}")
    return Column(_name(quantity), unit_of(quantity), np.asarray(quantity.value), quantity.u)


def _are_pairs(columns: Sequence[Column]) -> bool:
    """Whether they are x1, y1, x2, y2 and so on, as their lengths or their units show."""
    xs, ys = columns[::2], columns[1::2]
    if len(columns) < 4 or [x.value.size for x in xs] != [y.value.size for y in ys]:
        return False
    across, up = ({each.unit.dimension for each in side} for side in (xs, ys))
    return len({x.value.size for x in xs}) > 1 or (len(across) == 1 == len(up) and across != up)


def _series(xs: Sequence[Column], ys: Sequence[Column]) -> list[Series]:
    names = [y.name or (Symbol(f"y_{place}") if len(ys) > 1 else "") for place, y in enumerate(ys, 1)]
    return [
        Series(name, replace(x, name=x.name or Symbol("x")), replace(y, name=name or Symbol("y")))
        for name, x, y in zip(names, xs, ys)
    ]


def _places_of(column: Quantity | TextResult) -> Column:
    labels = group_labels(column) if isinstance(column, Quantity) else None
    if labels and len(set(labels)) == len(labels) <= _MOST_CATEGORIES:
        return Column(" ", PLAIN, np.arange(float(len(labels))), categories=list(map(str, labels)))
    return index_of(np.arange(np.size(column.value)))


def of_columns(quantities: Sequence[Quantity | TextResult]) -> list[Series]:
    """The others against the first, or one alone against its index or its groups."""
    columns = list(map(column_of, quantities))
    if any(each.categories for each in columns[1:] or columns):
        raise SymerrError("a column of text can only be the x of a plot", hint="name it first, and then the numbers")
    if len(columns) == 1:
        columns.insert(0, _places_of(quantities[0]))
    if _are_pairs(columns):
        return _series(columns[::2], columns[1::2])
    x, *ys = columns
    if any(y.value.size != x.value.size for y in ys):
        sizes = (f"{each.name or 'one'} has {counted(np.size(each.value), 'row')}" for each in quantities)
        raise SymerrError(f"the columns of a plot must be of the same length: {listed(sizes)}")
    return _series([x] * len(ys), ys)


def _is_row_by_row(node: Quantity) -> bool:
    return bool(node.shape) and isinstance(node.origin, Operation)


def _as_function(result: Quantity, of: Quantity) -> Callable[[Quantity], Quantity] | None:
    """The result for other values of a column, if it follows row by row from that alone. Single numbers stay as they
    are, so a mean of the column is still that of its rows.
    """
    nodes = [node for node in ancestry([result], lambda node: node is not of and _is_row_by_row(node)) if node.shape]
    if not all(node is of or _is_row_by_row(node) for node in nodes):
        return None

    def function(column: Quantity) -> Quantity:
        moved = {of: column}
        for node in nodes:
            if node is not of and isinstance(node.origin, Operation):
                moved[node] = apply(Quantity, node.origin, [moved.get(arg, arg) for arg in node.arguments])
        return moved.get(result, result)

    return function


def _origins(x: Quantity) -> Iterator[tuple[Quantity, Quantity, Array]]:
    """Each column that x may be a function of: it, x in its terms, and its rows that x has. A slice is its column."""
    yield x, x, np.asarray(x.value)
    beneath = [arg for arg in x.arguments if arg.shape]
    if isinstance(x.origin, Gather) and beneath[0].ndim == 1:
        yield from ((base, whole, rows[x.origin.rows]) for base, whole, rows in _origins(beneath[0]))
    elif _is_row_by_row(x) and len(set(beneath)) == 1 and beneath[0].shape == x.shape:
        is_x = np.array_equal(x.value, beneath[0].value, equal_nan=True) and unit_of(x) == unit_of(beneath[0])
        for base, whole, rows in _origins(beneath[0]):
            if is_x or whole is beneath[0]:
                yield base, whole if is_x else x, rows


def _values(result: Quantity, grid: Array) -> Array:
    return np.broadcast_to(result.value, grid.shape)


def _path(base: Quantity, *sides: Callable[[Quantity], Quantity]) -> Path:
    def path(grid: Array) -> tuple[Array, Array]:
        x, y = (_values(side(measured(grid, unit=base.unit)), grid) for side in sides)
        return x, y

    return path


def _of_quantity(y: Quantity, x: Quantity) -> Curve | None:
    """None if it is known only at the rows."""
    for base, whole, rows in _origins(x):
        if (y_of := _as_function(y, base)) and (x_of := _as_function(whole, base)):
            return Curve(rows, _path(base, x_of, y_of))
    if y.shape != x.shape:
        hint = f"write it as a formula in {x.name or 'the first column'}"
        raise SymerrError(f"the curve has {counted(y.size, 'row')}, but the x axis has {x.size:,}", hint=hint)
    return None


def _of_formula(model: Formula, x: Quantity, known: Mapping[str, Quantity]) -> Callable[[Quantity], Quantity]:
    free = [name for name in model.inputs if name not in known or name == x.name]
    if len(free) > 1:
        hint = "give a function, such as lambda x: a*x + b"
        raise SymerrError(f"a curve has one variable, but this has {listed(free)}", hint=hint)
    return lambda column: model(**{name: column if name in free else known[name] for name in model.inputs})


def of_curve(given: Any, x: Quantity, known: Mapping[str, Quantity]) -> Series:
    """A quantity, or a function of x. A formula, or its text, may also use the `known` names."""
    name: Text = ""
    if isinstance(given, str | Formula):
        model = formula(given) if isinstance(given, str) else given
        name, given = name_of(model.name or model.text), _of_formula(model, x, known)
    if x.ndim != 1:
        raise SymerrError("a curve needs a column along the x axis")
    curve: Curve | None
    if callable(given):

        def at(grid: Array) -> Quantity:
            return as_quantity(given(measured(grid, unit=x.unit) if x.unit else grid))

        y = at(np.asarray(x.value))
        curve = Curve(np.asarray(x.value), lambda grid: (grid, _values(at(grid), grid)))
    else:
        y = as_quantity(given)
        name, curve = _name(y), _of_quantity(y, x)
    if y.ndim > 1 or (callable(given) and y.shape not in ((), x.shape)):
        raise SymerrError("a curve has one value for each x")
    across = Column(_name(x) or Symbol("x"), unit_of(x), np.asarray(x.value))
    up = Column(name if isinstance(name, Symbol) else Symbol("y"), unit_of(y), np.asarray(y.value))
    return Series(name, across, up, has_points=False, curve=curve)
