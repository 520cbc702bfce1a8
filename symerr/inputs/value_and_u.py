"""A quantity's value and its uncertainty, each as an exact number in its unit."""

from collections.abc import Callable
from functools import partial

from symerr.graph.node import unit_of
from symerr.inputs.constructors import measured
from symerr.inputs.given import as_quantity
from symerr.quantities.complex import ComplexQuantity
from symerr.quantities.quantity import Quantity


def _u(quantity: Quantity) -> Quantity:
    return measured(quantity.u, unit=str(unit_of(quantity).as_difference()))


def _value(quantity: Quantity) -> Quantity:
    return measured(quantity.value, unit=quantity.unit)


def _of_each_part(take: Callable[[Quantity], Quantity], /, quantity: object) -> Quantity | ComplexQuantity:
    return quantity.by_part(take) if isinstance(quantity, ComplexQuantity) else take(as_quantity(quantity))


VALUE_AND_U: dict[str, Callable[..., Quantity | ComplexQuantity]] = {
    "u": partial(_of_each_part, _u),
    "value": partial(_of_each_part, _value),
}
