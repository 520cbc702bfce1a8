"""Quantities as tables: single ones a row each, or columns side by side."""

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from symerr.arrays import Array, Index, Numbers
from symerr.document.math import EQUALS, Fenced, Glyph, Math, Script, applied, digits, row
from symerr.document.model import Inline, Measure, Number, Style, Symbol, Table, Text, Words, as_given, uncertainty
from symerr.document.numbers import NEVER_RELATIVE
from symerr.document.rounding import TYPED_DIGITS, is_typed
from symerr.document.tabular import PADDING, fitted
from symerr.document.widths import room
from symerr.graph.node import unit_of
from symerr.quantities.labels import group_labels
from symerr.quantities.quantity import Quantity
from symerr.reports import layout
from symerr.tables.column_types import DataColumn

Named = tuple[str, Any]  # a quantity, or an array of text

_ROWS_AT_EACH_END, _LEAST_IN_A_FOLD, _MOST_FOLDS, _MOST_ACROSS = 5, 5, 5, 3
_EXACT_DIGITS, _MOST_DECIMALS = 6, 7
_BETWEEN_FOLDS, _MISSING = "\u00a0", "–"
_PREFIXES = {-12: "p", -9: "n", -6: "µ", -3: "m", 3: "k", 6: "M", 9: "G"}
_TAKE_A_PREFIX = ("m", "s", "A", "V", "W", "J", "N", "Pa", "Hz", "Ω", "F", "H", "T", "C", "eV", "mol", "Bq")
_K, _U, _EXPANDED = (Glyph(letter, "italic") for letter in "kuU")
_VALUE = Words("value", Symbol("x_i"))


class _Column(NamedTuple):
    header: Text
    cells: Sequence[Text]
    side: str = "r"


def _table(columns: Sequence[_Column], caption: Text, notes: Sequence[Text]) -> Table:
    headers, cells, sides = zip(*columns)
    return Table(headers, list(zip(*cells)), caption, "".join(sides), notes=notes)


def factor(quantity: Quantity, style: Style) -> Numbers | None:
    """By which this style expands u, if it does."""
    return style.k or (quantity.coverage_factor() if style.expanded else None)


def _coverage(style: Style) -> list[Text]:
    if not (style.k or style.expanded):
        return []
    level: Inline = row(_K, EQUALS, Number(style.k, 3)) if style.k else "95%"
    return [[_EXPANDED, Words([" is the expanded uncertainty for ", level], [" (", level, ")"])]]


def exact(value: float, unit: str = "") -> Number:
    return as_given(value, _EXACT_DIGITS, unit)


def _value(value: float, u: float) -> Text:
    return _MISSING if math.isnan(value) else Number(value, None, u=u) if u > 0 else exact(value)


def _spread(u: float) -> Text:
    return _MISSING if math.isnan(u) else uncertainty(u) if u else Number(0)


def _is_in_one_cell(style: Style) -> bool:
    """Whether the style writes a value and its u in a way of its own."""
    return (style.concise or style.relative) and not (style.k or style.expanded)


def _cell(value: float, u: float, unit: str, style: Style) -> Text:
    """Among relative uncertainties, one that stays absolute has its unit with it."""
    return Measure(value, u, unit * (style.relative and unit in NEVER_RELATIVE)) if u > 0 else _value(value, u)


def of_single(named: Sequence[Named], style: Style, caption: Text = "") -> Table:
    """With U, a value is rounded to that."""
    quantities: list[Quantity] = [quantity for _, quantity in named]
    values, us = [float(each.value) for each in quantities], [float(each.u) for each in quantities]
    ks = [float(factor(each, style) or 1) for each in quantities]
    columns = [_Column(Words("quantity", Symbol("X_i")), [Symbol(name) for name, _ in named], "l")]
    if _is_in_one_cell(style):
        columns.append(_Column(_VALUE, [_cell(x, u, each.unit, style) for x, u, each in zip(values, us, quantities)]))
    else:
        columns.append(_Column(_VALUE, [_value(x, k * u) for x, u, k in zip(values, us, ks)]))
    if any(us) and not _is_in_one_cell(style):
        spreads = [_spread(u) if u else Words("exact", Number(0)) for u in us]
        columns.append(_Column(_U if _coverage(style) else Words("standard uncertainty", _U), spreads))
        columns += [_Column(_K, [Number(k, decimals=2) for k in ks])] * (style.expanded and not style.k)
        columns += [_Column(_EXPANDED, [_spread(k * u) for k, u in zip(ks, us)])] * bool(_coverage(style))
    if any(each.unit for each in quantities):
        columns.append(_Column(Words("unit", Fenced(Symbol("X_i"), "square")), [each.unit for each in quantities], "l"))
    return _table(columns, caption, _coverage(style) * any(us))


def _exact_cells(values: list[float]) -> list[Text]:
    """They get one count of decimals: all that were typed, or those that the largest needs."""
    finite = list(filter(math.isfinite, values))
    kept = TYPED_DIGITS if all(map(is_typed, finite)) else _EXACT_DIGITS - 1
    numbers = [Decimal(f"{value:.{kept}g}").normalize() for value in finite if value]
    decimals = max([0, *(-int(number.as_tuple().exponent) for number in numbers)])
    if kept != TYPED_DIGITS and numbers:
        sizes = [number.adjusted() for number in numbers]
        decimals = max(0, kept - 1 - max(sizes), 2 - min(sizes))
    is_even = decimals < _MOST_DECIMALS and max(map(abs, finite), default=0) < 1e9
    return [Number(x, decimals=decimals) if is_even and math.isfinite(x) else _value(x, 0) for x in values]


def _prefixed(unit: str, power: int) -> str | None:
    return _PREFIXES[power] + unit if power in _PREFIXES and unit in _TAKE_A_PREFIX else None


def _headed(symbol: Math, unit: str, power: int) -> Text:
    if prefixed := _prefixed(unit, power):
        unit = prefixed
    elif power:
        return [symbol, " (", Script(digits(10), above=layout.number(power).math), f" {unit})" if unit else ")"]
    return [symbol, f" ({unit})"] if unit else symbol


def _shared_power(*numbers: Array) -> int:
    """The power of ten, a multiple of three, that a column's header takes if its cells would each need one."""
    sizes = np.abs(np.concatenate(numbers))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    if not sizes.size or (sizes.min() >= 1e-4 and sizes.max() < 1e6) or not 1e-300 < sizes.max() < 1e300:
        return 0
    power = 3 * math.floor(math.log10(sizes.max()) / 3)
    return power if sizes.min() >= 1e-4 * 10.0**power else 0


def _columns(name: str, column: DataColumn, rows: Index, style: Style, notes: list[Text] | None) -> list[_Column]:
    """A u that is the same in every row goes into `notes`, if there are any."""
    if not isinstance(column, Quantity):
        return [_Column(name or Words("group"), ["" if cell is None else str(cell) for cell in column[rows]], "l")]
    symbol, unit = Symbol(name), str(unit_of(column).as_difference())
    chosen, us = np.asarray(column.value)[rows], np.asarray(column.u)[rows]
    power = 0 if style.relative and column.unit in NEVER_RELATIVE else _shared_power(chosen, us)
    values, us = (chosen / 10.0**power).tolist(), us / 10.0**power
    header = _headed(symbol, column.unit, power)
    present = np.asarray(column.u)[~np.isnan(column.value)]
    if not present.any():
        return [_Column(header, _exact_cells(values))]
    if _is_in_one_cell(style):
        return [_Column(header, [_cell(x, u, column.unit, style) for x, u in zip(values, us.tolist())])]
    k = factor(column, style)
    ks = np.broadcast_to(1.0 if k is None else k, column.shape)[rows]
    spreads = np.where(np.isnan(values), np.nan, ks * us).tolist()
    own, label = _Column(header, list(map(_value, values, spreads))), applied(_U if k is None else _EXPANDED, symbol)
    if notes is not None and k is None and np.ptp(present) <= 1e-9 * present[0]:
        prefixed = _prefixed(unit, power)
        u = uncertainty(float(present[0]) / 10.0**power, prefixed) if prefixed else uncertainty(float(present[0]), unit)
        notes.append(row(label, EQUALS, u))
        return [own]
    factors = [_Column(_K, [Number(k, decimals=2) for k in ks.tolist()])] * (style.expanded and not style.k)
    further = 0 if power else _shared_power(np.array(spreads))  # as for a u in µV beside a value in V
    cells = [_spread(spread / 10.0**further) for spread in spreads]
    return [own, _Column(_headed(label, unit, power or further), cells), *factors]


def labelled(named: Sequence[Named]) -> list[Named]:
    """With the labels of the groups that these rows stand for, unless a column already gives them."""
    labels = next(filter(None, (group_labels(column) for _, column in named)), ())

    def gives_them(column: DataColumn) -> bool:
        cells = np.asarray(column.value).tolist() if isinstance(column, Quantity) else column
        return all(
            label in (cell, f"{cell:g}" if isinstance(cell, float) else "") for label, cell in zip(labels, cells)
        )

    is_needed = bool(labels) and not any(gives_them(column) for _, column in named)
    return [*[("", np.array(labels))] * is_needed, *named]


def of_columns(named: Sequence[Named], style: Style, caption: Text, most_rows: int, is_brief: bool = False) -> Table:
    """Beyond `most_rows` only its ends are shown. A brief one states a u that all rows have just once."""
    count, ends = len(named[0][1]), _ROWS_AT_EACH_END
    rows = np.arange(count) if count <= most_rows else np.r_[:ends, count - ends : count]
    notes: list[Text] = []
    parts = [_columns(name, each, rows, style, notes if is_brief else None) for name, each in labelled(named)]
    columns = [column for part in parts for column in part]
    notes += _coverage(style) * any(len(part) > 1 for part in parts)
    if count > most_rows:
        columns = [each._replace(cells=[*each.cells[:ends], "…", *each.cells[ends:]]) for each in columns]
        whole = row(Glyph("n", "italic"), EQUALS, Number(count, decimals=0))
        notes.append(Words(f"{2 * ends} of the {count:,} rows are shown", whole))
    return _table(columns, caption, notes)


def on_its_side(table: Table, style: Style) -> Table:
    """A table of few rows and fewer columns reads better across, if it fits so."""
    across = replace(table, header=(), rows=list(zip(table.header, *table.rows)), align="l" + "c" * len(table.rows))
    is_short = len(table.sides) <= min(_MOST_ACROSS, len(table.rows) - 1) and len(table.rows) < 2 * _LEAST_IN_A_FOLD
    return across if is_short and fitted(across, style).scale == 1 else table


def folded(table: Table, style: Style) -> Table:
    """A long, narrow table in parts that stand side by side, each to be read downwards."""
    count, width = len(table.rows), sum(fitted(table, style).widths) + PADDING + 1
    folds = max(1, min(int(room(style) / width), count // _LEAST_IN_A_FOLD, _MOST_FOLDS))
    if folds == 1 or "…" in table.rows[_ROWS_AT_EACH_END]:
        return table
    height = -(-count // folds)
    folds = -(-count // height)
    rows = [*table.rows, *[[""] * len(table.sides)] * (height * folds - count)]
    lines = [[cell for part in rows[at::height] for cell in (_BETWEEN_FOLDS, *part)][1:] for at in range(height)]
    header = ([_BETWEEN_FOLDS, *table.header] * folds)[1:]
    return replace(table, header=header, rows=lines, align=(f"l{table.sides}" * folds)[1:])
