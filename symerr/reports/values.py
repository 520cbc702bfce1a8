"""A result's value as mathematics: at the end of its equation, or within a sentence."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from symerr.document.math import EQUALS, GAP, MINUS, PLUS, Fenced, Glyph, Math, Matrix, Row, row
from symerr.document.model import Block, Equation, Inline, Measure, Number, Symbol, Text, said
from symerr.document.widths import LINE_WIDTH, width_of
from symerr.errors import SymerrError, counted
from symerr.graph.node import LINEAR
from symerr.inputs.complex_values import InPolarForm
from symerr.inputs.text import TextResult
from symerr.primitives.elementwise import beneath_names
from symerr.quantities.complex import ComplexQuantity
from symerr.quantities.quantity import Quantity
from symerr.reports import layout
from symerr.reports.tables import exact

_MOST_IN_A_SENTENCE, _LARGEST_MATRIX = 12, 6


def _number(value: float, u: float, unit: str, k: float) -> Measure | Number:
    return exact(value, unit) if not u or np.isnan(value) else Measure(value, u, unit, k)


def _cells(quantity: Quantity, unit: str = "") -> list[Math]:
    values, us = np.ravel(quantity.value).tolist(), np.ravel(quantity.u).tolist()
    return [
        _number(value, u, unit, k) for value, u, k in zip(values, us, np.ravel(quantity.coverage_factor()).tolist())
    ]


def has_a_line(result: object) -> bool:
    """Whether its value can be written in an equation."""
    if isinstance(result, Quantity) and result.ndim == 2 and result.size > 0:
        return max(result.shape) <= _LARGEST_MATRIX
    return isinstance(result, Quantity | ComplexQuantity) and not result.shape


def value_of(result: Quantity | ComplexQuantity) -> Math:
    if isinstance(result, ComplexQuantity):
        return _complex(result)
    if not result.shape:
        return _number(float(result.value), float(result.u), result.unit, float(result.coverage_factor()))
    cells, width = _cells(result), result.shape[1]
    return row(
        Matrix([cells[at : at + width] for at in range(0, len(cells), width)]),
        *[Glyph(result.unit, "unit")] * bool(result.unit),
    )


def _complex(result: ComplexQuantity) -> Math:
    def part(quantity: Quantity) -> Math:
        number = _number(float(quantity.value), float(quantity.u), "", float(quantity.coverage_factor()))
        return Fenced(number) if isinstance(number, Measure) else number

    unit = [Glyph(result.unit, "unit")] * bool(result.unit)
    if isinstance(result, InPolarForm):
        angle = Fenced(row(layout.J.math, GAP, part(result.angle())), "square")
        return row(part(abs(result)), GAP, Glyph("exp", "function"), angle, *unit)
    is_below = float(result.imag.value) < 0
    imaginary = part(-result.imag if is_below else result.imag)
    both = row(part(result.real), MINUS if is_below else PLUS, layout.J.math, GAP, imaginary)
    return row(Fenced(both, "square"), *unit) if unit else both


def stated(
    name: str, formula: Equation | None, result: Quantity | ComplexQuantity | None, with_dof: bool
) -> Iterator[Block]:
    """The formula, or else the name, and then the value if there is one."""
    lines: list[tuple[Math | None, Math]] = list(formula.lines) if formula else [(Symbol(name), Row([]))]
    if result is not None:
        is_single = isinstance(result, Quantity) and not result.shape
        ending = row(EQUALS, value_of(result))
        if with_dof and is_single and (dof := float(result.dof)) < 1000:
            freedom = row(Glyph("ν", "italic"), EQUALS, Number(round(dof, 1)))
            ending = row(ending, Glyph("  ", "text"), Fenced(freedom))
        left, right = lines[-1]
        if formula and left != Symbol(name) and not any(own == Symbol(name) for own, _ in lines):
            lines.append((Symbol(name), ending))  # it is the root of the equation
        elif formula and (left is None or width_of(row(left, right, ending)) > LINE_WIDTH - 6):
            lines.append((None, ending))
        else:
            lines[-1] = left, row(right, ending)
    yield Equation(lines)
    if isinstance(result, Quantity) and not result.shape:
        if result.method != LINEAR:
            yield said(f"This uncertainty comes from {result.method}, since first order does not hold here.")
        yield from getattr(beneath_names(result).origin, "remarks", ())


def in_a_sentence(result: Any) -> Text:
    if isinstance(result, TextResult):
        return result.value if isinstance(result.value, str) else ", ".join(map(str, result.value))
    if has_a_line(result):
        return value_of(result)
    if not isinstance(result, Quantity) or result.ndim > 1 or result.size > _MOST_IN_A_SENTENCE:
        raise SymerrError(f"this has {counted(result.size, 'value')}, too many for a sentence", hint="use show")
    listed: list[Inline] = [part for cell in _cells(result, result.unit) for part in ("; ", cell)]
    return listed[1:]
