"""What the language writes with signs and brackets: ±, columns and indexing."""

from collections.abc import Callable
from typing import Any

import numpy as np

from symerr.algebra.complex_parts import part_names
from symerr.algebra.program import Builder
from symerr.arrays import Numbers
from symerr.errors import SymerrError
from symerr.graph.node import unit_of
from symerr.graph.sources import Source, new_source
from symerr.graph.walk import ancestry, sources_of
from symerr.inputs.complex_values import parts_of
from symerr.inputs.rows import chosen_rows, position_of
from symerr.inputs.stated_power import power_of_width
from symerr.inputs.text import is_text
from symerr.kernels.rows import common_shape
from symerr.primitives.elementwise import Operation
from symerr.quantities.arguments import as_measurement
from symerr.quantities.complex import ComplexQuantity, as_complex
from symerr.quantities.labels import aligned_labels, with_labels
from symerr.quantities.operations import apply, apply_elementary, stack
from symerr.quantities.quantity import Quantity
from symerr.units.unit import PLAIN, Unit
from symerr.units.widths import absolute_width, is_relative, unit_of_measurement


def is_exact(quantity: Quantity) -> bool:
    origin = quantity.origin
    return origin.is_exact if type(origin) is Source else not np.any(quantity.u > 0)


def width_in(width: Quantity, unit: Unit, of: Numbers | None = None) -> Numbers:
    """An uncertainty or a half-width as numbers in its value's unit. One in % or ppm is a share of that value, `of`."""
    return absolute_width(width.value, unit_of(width), unit, of)


def _unit_after(value: Quantity, width: Quantity, is_written_out: bool) -> Unit:
    """In 400 ± 20 [ppm] the unit follows the whole measurement, while in k ± 20 [ppm] it is a share of k."""
    own = unit_of(width)
    if unit_of(value) or str(own) == "%" or not (is_written_out and is_relative(own, PLAIN)):
        return unit_of_measurement(unit_of(value), own)
    if np.any((value.value != 0) & (np.abs(value.value) <= width.value)):  # as a factor of 1 ± 4 [ppm] is
        hint = f"write (v ± u) [{own}] for a value in {own}, or measured(v, u [{own}]) for a share"
        raise SymerrError(f"{own} could be the unit of the value too, or a share of it", hint=hint)
    return own


def _quantities(*args: object) -> None:
    if not all(isinstance(arg, Quantity | ComplexQuantity) for arg in args):
        raise SymerrError("only numbers and quantities can stand here")


def _measure(
    is_written_out: bool, name: str | None, value: Quantity | ComplexQuantity, *widths: Quantity | ComplexQuantity
) -> Quantity | ComplexQuantity:
    """On a complex value, a real uncertainty holds for each part, and a complex one gives that of each."""
    _quantities(value, *widths)
    if not isinstance(value, ComplexQuantity):
        if any(isinstance(width, ComplexQuantity) for width in widths):
            hint = "for an uncertain imaginary number, write (4 ± 0.1)j"
            raise SymerrError("the uncertainty of a real value cannot be complex", hint=hint)
        return _measure_real(is_written_out, name, value, *[parts_of(width)[0] for width in widths])
    if any(is_relative(unit_of(parts_of(width)[0]), unit_of(value.real)) for width in widths):
        hint = "for the magnitude, multiply by (1 ± 2%); for each part, write ± (0.02*abs(z))"
        raise SymerrError("a relative uncertainty of a complex value could be meant in several ways", hint=hint)
    real, imag = (
        _measure_real(is_written_out, own, parts_of(value)[part], *[parts_of(width)[part] for width in widths])
        for part, own in zip((0, -1), part_names(name))
    )
    return ComplexQuantity(real, imag, name)


def _measure_real(is_written_out: bool, name: str | None, value: Quantity, *widths: Quantity) -> Quantity:
    labels, as_given = aligned_labels([value, *widths]), value
    common_shape([each.shape for each in (value, *widths)], ["the value", *["the uncertainty"] * len(widths)])
    for width in reversed(widths):
        if (stated := _unit_after(value, width, is_written_out)) != unit_of(value):
            value = apply_elementary("unit", value, data=stated)
    unit = unit_of(value)
    us = [width_in(width, unit, value.value) for width in widths]
    parts = [value] if sources_of(ancestry([value])) else []
    single = len(parts) + len(us) == 1
    for count, u in enumerate(us, 1):
        label = name if single or not name else f"{name} (± {count})" if len(us) > 1 else f"{name} (±)"
        centre, own_unit = (value.value - value.value, unit.as_difference()) if parts else (value.value, unit)
        power = power_of_width(widths[0], as_given, unit) if single else 0.0
        source = new_source(*as_measurement(centre, u, name), name=label, unit=own_unit, power=power)
        parts.append(with_labels(Quantity.of(source), labels))
    if single:
        return parts[0]
    builder = Builder()
    inputs = builder.inputs(len(parts))
    total = builder.finish(inputs, [builder.total(inputs)])
    return apply(Quantity, Operation(total, list(map(unit_of, parts)), name, stated=parts[0] is not value), parts)


def _cells(cells: tuple[tuple[float, float], ...], name: str | None) -> Quantity:
    values, us = np.array(cells).T
    return Quantity.of(new_source(*as_measurement(values, us if us.any() else 0.0, name)))


def _column(_: None, name: str | None, *cells: Any) -> object:
    """Of numbers or of text; or, of columns, a matrix that has them as its rows."""
    if all(isinstance(cell, str) for cell in cells):
        return np.array(cells, dtype=object)
    if any(map(is_text, cells)):
        raise SymerrError("a column holds either numbers or single pieces of text")
    _quantities(*cells)
    if len({cell.shape for cell in cells}) > 1:
        raise SymerrError("each cell of a column must be a single number, and the rows of a matrix equally long")
    if any(isinstance(cell, ComplexQuantity) for cell in cells):
        return as_complex(list(cells))
    return np.stack(cells) if cells[0].shape else stack(cells)


def _index(_: None, name: str | None, column: object, *subscripts: object) -> object:
    return chosen_rows(column, *subscripts)


def _slice(given: tuple[bool, ...], name: str | None, *bounds: object) -> slice:
    positions = map(position_of, bounds)
    rows = slice(*[next(positions) if present else None for present in given])
    if rows.step == 0:
        raise SymerrError("a step cannot be zero")
    return rows


def _matmul(
    _: None, name: str | None, left: Quantity | ComplexQuantity, right: Quantity | ComplexQuantity
) -> Quantity | ComplexQuantity:
    _quantities(left, right)
    return left @ right


def _text(text: str, name: str | None) -> str:
    return text


# Each takes the call's literal, the name being defined, and then its arguments.
NOTATION: dict[str, Callable[..., Any]] = {
    "<measure>": _measure,
    "<cells>": _cells,
    "<column>": _column,
    "<index>": _index,
    "<slice>": _slice,
    "<matmul>": _matmul,
    "<text>": _text,
}
