"""How a quantity's numbers are shown."""

import math
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from symerr.arrays import Array, Numbers, Shape
from symerr.document.model import Block, Inline, Measure, Number, Paragraph, Style, Symbol, Table, Text, Words, style_of
from symerr.document.specification import specification
from symerr.document.text import TextWriter
from symerr.errors import SymerrError, counted, listed
from symerr.units.unit import conversion, parse_unit

_ROWS_SHOWN, _ROWS_AT_EACH_END, _ROWS_ON_A_LINE = 30, 5, 5
_COLUMNS_SHOWN = 8
_STYLES = ("plain", "concise", "scientific", "engineering", "relative", "expanded", "latex", "siunitx")
_BY_DEFAULT = TextWriter(Style())


def format_measure(measure: Measure, style: str, options: dict[str, Any]) -> str:
    if style == "plain" and options == {"digits": 2}:
        return _BY_DEFAULT.inline_math(measure)
    if style not in _STYLES:
        raise SymerrError(f"there is no style {style!r}", hint=f"the styles are {listed(_STYLES)}")
    chosen = style_of(options | ({style: True} if style not in ("plain", "latex", "siunitx") else {}))
    if style not in ("latex", "siunitx"):
        return TextWriter(chosen).inline_math(measure)
    from symerr.document.latex import LatexMath, siunitx

    return LatexMath(chosen).math(measure) if style == "latex" else siunitx(measure, chosen)


def format_numbers(value: Numbers, u: Numbers, unit: str, style: str, options: dict[str, Any], k: Numbers = 1.0) -> str:
    if isinstance(value, float):
        return format_measure(Measure(value, float(u), unit, float(k)), style, options)
    us, ks = np.asarray(u), np.broadcast_to(k, value.shape)

    def cell(row: int) -> str:
        return format_measure(Measure(value.item(row), us.item(row), "", ks.item(row)), style, options)

    return _array_text(value, cell, unit, "; " if options.get("decimal_comma") else ", ")


def _array_text(value: Array, cell: Callable[[int], str], unit: str, separator: str = ", ") -> str:
    rows, cells = np.arange(value.size).reshape(value.shape), cast(Any, {"int": cell})
    return f"{np.array2string(rows, 100, separator=separator, formatter=cells, threshold=_ROWS_SHOWN)} {unit}".rstrip()


def format_by_spec(value: Numbers, u: Numbers, unit: str, text: str) -> str:
    """By a format specification, as in an f-string."""
    spec = specification(text)
    if spec.kind == "%":
        scale = conversion(parse_unit(unit), parse_unit("%"))[0]
        value, u, unit = value * scale, u * scale, "%"
    if isinstance(value, float):
        return format(spec.pair(value, float(u), unit), spec.padding)
    us = np.asarray(u)
    return format(_array_text(value, lambda row: spec.pair(value.item(row), us.item(row), ""), unit), spec.padding)


def shown(value: float, u: float, unit: str = "", k: float | Callable[[], float] | None = None) -> Measure | Number:
    """An exact number is shown without its ± 0."""
    if not u or math.isnan(value):
        return Number(value, None, unit)
    return Measure(value, u, unit, k) if k else Measure(value, u, unit)


def factor_in(row: int, factors: Callable[[], Numbers]) -> Callable[[], float]:
    """For `shown`, which asks for it only in an expanded style."""
    return lambda: float(np.ravel(factors())[row])


def quantity_blocks(
    name: str | None,
    value: Numbers,
    u: Numbers,
    unit: str,
    remark: str | None,
    dof: float,
    factors: Callable[[], Numbers],
    groups: Sequence[str] = (),
) -> list[Block]:
    remarks = [remark] if remark else []
    if dof < 1000:
        remarks.append(f"{round(dof, 1):g} dof")
    aside: Inline = f"  ({'; '.join(remarks)})" if remarks else ""
    if remarks:
        aside = Words(aside, ["  (", Symbol("nu"), " = ", Number(round(dof, 1)), ")"] if dof < 1000 else "")
    label: list[Inline] = [Symbol(name), " = "] if name else []
    values, us = np.ravel(value), np.ravel(u)

    def cell(row: int, unit: str = "") -> Measure | Number:
        return shown(values.item(row), us.item(row), unit, factor_in(row, factors))

    if isinstance(value, float):
        return [Paragraph([*label, cell(0, unit), aside])]
    if value.ndim == 2 and value.size > 0 and len(value) <= _ROWS_SHOWN and value.shape[1] <= _COLUMNS_SHOWN:
        return [_matrix(label, value.shape, cell, unit, aside)]
    if not groups and value.ndim == 1 and value.size <= (_ROWS_ON_A_LINE if us.any() else _ROWS_SHOWN):
        cells: list[Inline] = [part for row in range(value.size) for part in (", ", cell(row))]
        return [Paragraph([*label, "[", *cells[1:], f"] {unit}".rstrip(), aside])]
    everything = range(value.size)
    ends = [*everything[:_ROWS_AT_EACH_END], None, *everything[-_ROWS_AT_EACH_END:]]
    rows: list[list[Text]] = [
        ["...", "..."] if row is None else [groups[row] if groups else str(row), cell(row)]
        for row in (everything if value.size <= _ROWS_SHOWN else ends)
    ]
    noun = "group" if groups else "row"
    header: Text = [Symbol(name or "value"), f" ({unit})" if unit else ""]
    return [Table([noun, header], rows, caption=[counted(value.size, noun), aside], align="lr" if groups else "rr")]


def _matrix(label: list[Inline], shape: Shape, cell: Callable[[int], Inline], unit: str, aside: Inline) -> Block:
    height, width = shape
    rows: list[list[Text]] = [[str(at), *map(cell, range(at * width, (at + 1) * width))] for at in range(height)]
    caption = [*label, f"{height}×{width}", Words(" matrix"), Words(f" in {unit}", f" ({unit})") if unit else "", aside]
    return Table([Words("row"), *map(str, range(width))], rows, caption, align="r" * len(rows[0]))
