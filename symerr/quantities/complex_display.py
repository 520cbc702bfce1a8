"""How a complex quantity is shown: as its real and imaginary parts or, if `polar`, as its magnitude and angle."""

import math
import re
from typing import Any, cast

import numpy as np

from symerr.document.model import Block, Inline, Paragraph, Symbol, Table, Text
from symerr.errors import counted
from symerr.quantities.display import factor_in, format_by_spec, format_numbers, shown
from symerr.quantities.quantity import Quantity

_ROWS_SHOWN, _ROWS_AT_EACH_END = 30, 5
_PADDING = re.compile(r"(?:[ _*]?[<>^])?(?:[1-9]\d{0,5})?")


def _rows(part: Quantity) -> tuple[np.ndarray, np.ndarray]:
    return np.ravel(part.value), np.ravel(part.u)


def format_pair(
    first: Quantity, second: Quantity, polar: bool, style: str, options: dict[str, Any], spec: str | None = None
) -> str:
    is_tex, is_expanded = style in ("latex", "siunitx"), style == "expanded" or options.get("expanded")
    padding = found[0] if (found := _PADDING.match(spec or "")) else ""
    values, us = zip(_rows(first), _rows(second))
    ks = [np.broadcast_to(each.coverage_factor() if is_expanded else 1.0, each.shape) for each in (first, second)]
    unit = first.unit

    def number(part: int, row: int, sign: float = 1.0, unit: str = "") -> str:
        value, u = sign * values[part].item(row) + 0.0, us[part].item(row)
        if spec is not None:
            return format_by_spec(value, u, unit, spec.removeprefix(padding))
        return format_numbers(value, u, unit, style, options, ks[part].item(row))

    def cell(row: int) -> str:
        if polar:
            sign = r"\angle" if is_tex else "at" if options.get("ascii") else "∠"
            return f"{number(0, row, unit=unit)} {sign} {number(1, row, unit='rad')}"
        is_below = values[1].item(row) < 0
        imag = number(1, row, -1.0 if is_below else 1.0, unit * is_tex)
        return f"({number(0, row, unit=unit * is_tex)}) {'-' if is_below else '+'} ({imag})j"

    ending = "" if polar or is_tex or not unit else f" {unit}"
    if not first.shape:
        return format(f"({cell(0)}){ending}" if ending else cell(0), padding)
    rows, cells = np.arange(first.size).reshape(first.shape), cast(Any, {"int": cell})
    separator = "; " if options.get("decimal_comma") else ", "
    return format(
        np.array2string(rows, 100, separator=separator, formatter=cells, threshold=_ROWS_SHOWN) + ending, padding
    )


def complex_blocks(name: str | None, first: Quantity, second: Quantity, polar: bool, dof: float) -> list[Block]:
    (a, u_a), (b, u_b), unit = _rows(first), _rows(second), first.unit

    def cell(row: int, unit: str) -> list[Inline]:
        k_a, k_b = (factor_in(row, part.coverage_factor) for part in (first, second))
        if polar:
            return [shown(a.item(row), u_a.item(row), unit, k_a), " ∠ ", shown(b.item(row), u_b.item(row), "rad", k_b)]
        real, imag = shown(a.item(row) + 0.0, u_a.item(row), "", k_a), shown(abs(b.item(row)), u_b.item(row), "", k_b)
        parts: list[Inline] = ["(", real, ")"] if u_a[row] else [real]
        parts.append(" - " if b[row] < 0 else " + ")
        parts += ["(", imag, ")j"] if u_b[row] else [imag, "j"]
        return ["(", *parts, f") {unit}"] if unit else parts

    if not first.shape:
        label: list[Inline] = [Symbol(name), " = "] if name else []
        return [Paragraph([*label, *cell(0, unit), f"  ({round(dof, 1):g} dof)" if dof < 1000 else ""])]
    everything = range(first.size)
    ends = [*everything[:_ROWS_AT_EACH_END], None, *everything[-_ROWS_AT_EACH_END:]]
    rows: list[list[Text]] = [
        ["...", "..."] if row is None else [str(row), cell(row, "")]
        for row in (everything if first.size <= _ROWS_SHOWN else ends)
    ]
    header: Text = [Symbol(name or "value"), f" ({unit})" if unit else ""]
    return [Table(["row", header], rows, caption=counted(math.prod(first.shape), "row"), align="rr")]
