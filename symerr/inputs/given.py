"""Whatever a caller gives for an input, as numbers in one unit or as a quantity."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import TypeVar, cast

import numpy as np

from symerr.algebra.translate import Translator
from symerr.arrays import Numbers
from symerr.errors import SymerrError, did_you_mean
from symerr.exchange.arrays import from_library
from symerr.exchange.lazy.quantity import lazily
from symerr.graph.node import unit_of
from symerr.graph.sources import new_source
from symerr.inputs.constants import constant
from symerr.inputs.interpreter import Model
from symerr.inputs.notation import is_exact, width_in
from symerr.inputs.stated_power import power_of_width
from symerr.quantities.arguments import as_dof, as_stated
from symerr.quantities.foreign import Contents, is_lazy
from symerr.quantities.labels import Labels, labels_of, library_of, with_labels
from symerr.quantities.quantity import Quantity, operand
from symerr.syntax.asymmetric import as_asymmetric_call, refuse_asymmetric
from symerr.syntax.nodes import simplest_measurement
from symerr.syntax.parser import parse_expression
from symerr.units.unit import Unit, parse_unit
from symerr.units.widths import unit_of_measurement

F = TypeVar("F", bound=Callable[..., object])

INPUTS: dict[str, Callable[..., object]] = {"constant": constant}  # those that the language can call


def in_the_language(function: F) -> F:
    INPUTS[function.__name__] = function
    return function


def as_quantity(given: object, name: str | None = None) -> Quantity:
    """Any input: a number or array (exact), a (value, u) pair, measurement text, or a quantity."""
    if type(given) is Quantity:
        return given
    if isinstance(given, str):
        return from_text(given, name)
    if type(given) is tuple and len(given) == 2 and any([isinstance(part, str | Quantity) for part in given]):
        return stated_input(*given, 1, None, math.inf, name, "normal")
    if isinstance(given, list) and given and isinstance(given[0], str | tuple):
        return operand([as_quantity(cell) for cell in given])
    return from_library(given, name)


def from_text(given: str, name: str | None) -> Quantity:
    if numbers := simplest_measurement(given):
        return Quantity.of(new_source(*numbers, name=name))
    translator = Translator(procedures=INPUTS)
    body = parse_expression(as_asymmetric_call(given) or given)
    refuse_asymmetric(body, is_measurement=True)
    output = translator.translate(body)
    for unknown, step in translator.inputs.items():
        hint = did_you_mean(unknown, ["pi"]) or "write a measurement such as 9.81 ± 0.05 m/s^2"
        raise SymerrError(f"{unknown} has no value here", translator.builder.spans.get(step), hint)
    result = Model(translator.builder, {}, output, name, INPUTS).evaluate({})
    if not isinstance(result, Quantity):
        raise SymerrError("expected a measurement, such as 9.81 ± 0.05")
    return result


def plain_number(given: object) -> object:
    """An option such as dof = 9, which the language passes as an exact quantity."""
    if not isinstance(given, Quantity):
        return given
    if not is_exact(given):
        raise SymerrError(f"{given.name or 'this option'} must be an exact number")
    return given.to("").value


def _widths(cells: list[object], values: Numbers, unit: Unit) -> Quantity:
    """Each may be relative or not, as in ["2%", 0.5]."""
    widths = list(map(as_quantity, cells))
    if np.shape(values) not in ((), (len(cells),)) or any(width.shape for width in widths):
        raise SymerrError(f"the input has {np.size(values)} values but {len(cells)} uncertainties")
    if len(units := set(map(unit_of, widths))) == 1:
        return Quantity.of(new_source(np.array([width.value for width in widths]), 0.0, unit=units.pop()))
    unit = reduce(unit_of_measurement, map(unit_of, widths), unit)
    rows = [width_in(width, unit, row) for width, row in zip(widths, np.broadcast_to(values, len(cells)))]
    return Quantity.of(new_source(np.array(rows), 0.0, unit=unit))


def _contents(given: object) -> object:
    return Contents(given.value, unit_of(given), labels_of(given)) if isinstance(given, Quantity) else given


def _read(value: object, width: object, own: Unit, name: str | None) -> tuple[object, object]:
    """With quantities for whatever is text."""
    if isinstance(value, Quantity | str):
        value = as_quantity(value)
        if not is_exact(value):
            raise SymerrError("the value of a new input must be exact", hint="to add to an uncertainty, write x ± 0.1")
    if isinstance(width, list) and any(issubclass(kind, str | Quantity) for kind in set(map(type, width))):
        width = _widths(width, *as_stated(_contents(value), 0.0, name, own)[::2])
    return value, as_quantity(width) if isinstance(width, str) or library_of(width) == "pint" else width


def with_width(
    value: object, width: object, unit: str | Unit | None, name: str | None
) -> tuple[Numbers, Numbers, Unit, Labels]:
    """An exact value and a width in any of their forms, as numbers in one unit."""
    value, width = _read(value, width, own := parse_unit(unit), name)
    return as_stated(_contents(value), _contents(width), name, own)


def stated_input(
    value: object,
    width: object,
    divisor: Numbers,
    unit: str | Unit | None,
    dof: object,
    name: str | None,
    distribution: str,
) -> Quantity:
    if is_lazy((value, width)):
        stated = partial(stated_input, divisor=divisor, unit=unit, dof=dof, name=name, distribution=distribution)
        return cast(Quantity, lazily(stated, value, width))
    value, width = _read(value, width, own := parse_unit(unit), name)
    centre, size, own, labels = as_stated(_contents(value), _contents(width), name, own)
    if distribution == "lognormal" and np.any(centre <= 0):
        raise SymerrError("a lognormal input needs a positive value")
    u, dof = size if divisor == 1 else size / divisor, as_dof(plain_number(dof))
    power = power_of_width(width, value, own)
    source = new_source(centre, u, name=name, unit=own, distribution=distribution, dof=dof, power=power)
    if distribution == "normal" and divisor != 1:
        source = source.replaced(divisor=divisor)
    return with_labels(Quantity.of(source), labels)
