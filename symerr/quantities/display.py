"""How a quantity's numbers are shown."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from symerr.document.model import Block, Inline, Measure, Number, Paragraph, Style, Symbol, Table, Text
from symerr.document.text import measure_text
from symerr.errors import SymerrError, counted
from symerr.kernels.operations import Numbers

_ROWS_SHOWN, _ROWS_AT_EACH_END = 30, 5
_SPEC = re.compile(r"(?P<pad>(?:.?[<>^])?\d*)(?:\.(?P<digits>\d+))?(?P<kind>[ufeg]?)(?P<style>[SLP]?)")
_STYLE_LETTERS = {"": "plain", "P": "plain", "S": "concise", "L": "latex"}


def format_measure(measure: Measure, digits: Any, style: str) -> str:
    if style not in ("plain", "concise"):
        raise SymerrError(f"there is no style {style!r}")
    return measure_text(measure, Style(digits, concise=style == "concise"))


def format_numbers(value: Numbers, u: Numbers, unit: str, digits: Any, style: str) -> str:
    if type(value) is float:
        return format_measure(Measure(value, u, unit), digits, style)
    cells: Any = {"int": lambda row: format_measure(Measure(value.item(row), u.item(row)), digits, style)}
    rows = np.arange(value.size).reshape(value.shape)
    return f"{np.array2string(rows, 100, separator=', ', formatter=cells, threshold=_ROWS_SHOWN)} {unit}".rstrip()


def format_by_spec(value: Numbers, u: Numbers, unit: str, spec: str) -> str:
    """`.1u` gives digits of the uncertainty, and S or L after it the concise or LaTeX style; `.3f` is as for floats."""
    match = _SPEC.fullmatch(spec)
    if not match or (match["kind"] in tuple("feg") and (match["style"] or type(value) is not float)):
        raise SymerrError(f"cannot format a quantity by {spec!r}", hint="use .1u, .2uS or .3f")
    if match["kind"] in tuple("feg"):
        each = spec[match.end("pad") :]
        text = f"{value:{each}} ± {u:{each}} {unit}".rstrip()
    else:
        text = format_numbers(value, u, unit, int(match["digits"] or 2), _STYLE_LETTERS[match["style"]])
    return format(text, match["pad"])


def shown(value: float, u: float, unit: str = "") -> Measure | Number:
    """An exact number is shown without its ± 0."""
    return Measure(value, u, unit) if u else Number(value, None, unit)


def quantity_blocks(name: str | None, value: Numbers, u: Numbers, unit: str, remarks: Sequence[str]) -> list[Block]:
    aside = f"  ({'; '.join(remarks)})" if remarks else ""
    if type(value) is float:
        label: list[Inline] = [Symbol(name), " = "] if name else []
        return [Paragraph([*label, shown(value, u, unit), aside])]
    everything = range(value.size)
    ends = [*everything[:_ROWS_AT_EACH_END], None, *everything[-_ROWS_AT_EACH_END:]]
    rows: list[list[Text]] = [
        ["...", "..."] if row is None else [str(row), shown(value.item(row), u.item(row))]
        for row in (everything if value.size <= _ROWS_SHOWN else ends)
    ]
    header: Text = [Symbol(name or "value"), f" ({unit})" if unit else ""]
    return [Table(["row", header], rows, caption=counted(value.size, "row") + aside, align="rr")]
