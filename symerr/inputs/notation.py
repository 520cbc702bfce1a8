"""What the language writes with signs and brackets: ±, columns and indexing."""

from collections.abc import Callable
from typing import Any

import numpy as np

from symerr.algebra.program import Builder
from symerr.errors import SymerrError
from symerr.graph.sources import Source, new_source
from symerr.kernels.operations import Numbers
from symerr.kernels.rows import common_shape
from symerr.quantities.arguments import as_count, as_measurement
from symerr.quantities.graph import Operation, unit_of
from symerr.quantities.operations import apply, apply_elementary, stack
from symerr.quantities.quantity import Quantity
from symerr.units.unit import Unit, conversion, described


def is_exact(quantity: Quantity) -> bool:
    origin = quantity.origin
    return origin.is_exact if type(origin) is Source else not np.any(quantity.u > 0)


def width_in(width: Quantity, unit: Unit, of: Numbers = None) -> Numbers:
    """An uncertainty or a half-width as numbers in its value's unit. With no unit of its own, it is in that one.

    One in ppm or percent beside a value with a dimension is relative to that value, `of`.
    """
    own = unit_of(width)
    if of is not None and unit.dimension and own and not own.dimension and not own.factors[0][0].angular:
        return abs(of) * width.value * own.scale
    if own and own.dimension != unit.dimension:
        raise SymerrError(f"the uncertainty is in {own}, but the value is {'in ' if unit else ''}{described(unit)}")
    return width.value * conversion(own, unit)[0] if own else width.value


def _measure(in_percent: tuple[bool, ...], name: str | None, value: Quantity, *widths: Quantity) -> Quantity:
    stated = [unit_of(w) for w, relative in zip(widths, in_percent) if unit_of(w) and not relative]
    if stated and not unit_of(value):
        value = apply_elementary("unit", value, data=stated[-1])
    unit = unit_of(value)
    common_shape([each.shape for each in (value, *widths)], ["the value", *["the uncertainty"] * len(widths)])
    us = [
        abs(value.value) * w.value / 100 if relative else width_in(w, unit, value.value)
        for w, relative in zip(widths, in_percent)
    ]
    parts = [] if is_exact(value) else [value]
    single = len(parts) + len(us) == 1
    for count, u in enumerate(us, 1):
        label = name if single or not name else f"{name} (± {count})" if len(us) > 1 else f"{name} (±)"
        centre, own_unit = (0.0 * abs(value.value), unit.as_difference()) if parts else (value.value, unit)
        parts.append(Quantity.of(new_source(*as_measurement(centre, u, name), name=label, unit=own_unit)))
    if single:
        return parts[0]
    builder = Builder()
    inputs = builder.inputs(len(parts))
    total = builder.finish(inputs, [builder.total(inputs)])
    return apply(Quantity, Operation(total, list(map(unit_of, parts)), name, stated=parts[0] is not value), parts)


def _cells(cells: tuple[tuple[float, float], ...], name: str | None) -> Quantity:
    values, us = np.array(cells).T
    return Quantity.of(new_source(*as_measurement(values, us if us.any() else 0.0, name)))


def _column(_: None, name: str | None, *cells: Quantity) -> Quantity:
    return stack(cells)


def _position(given: Quantity) -> int:
    if not is_exact(given):
        raise SymerrError("a row's index must be exact")
    return as_count(given.value, "a row's index", -(2**53), 2**53)


def _index(_: None, name: str | None, column: Quantity, position: Quantity) -> Quantity:
    return column[_position(position)]


def _slice(given: tuple[bool, bool], name: str | None, column: Quantity, *bounds: Quantity) -> Quantity:
    positions = map(_position, bounds)
    return column[slice(*[next(positions) if present else None for present in given])]


def _text(text: str, name: str | None) -> str:
    return text


# Each takes the call's literal, the name being defined, and then its arguments.
NOTATION: dict[str, Callable[..., Any]] = {
    "<measure>": _measure,
    "<cells>": _cells,
    "<column>": _column,
    "<index>": _index,
    "<slice>": _slice,
    "<text>": _text,
}
