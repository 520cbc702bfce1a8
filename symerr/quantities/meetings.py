"""What units alone leave open in an operation, settled by its arguments' names, values and histories."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from symerr.arrays import Numbers
from symerr.graph.node import EXACT, Node, unit_of
from symerr.kernels.careful import careful_value
from symerr.primitives.elementwise import Operation
from symerr.units.kelvins import Kelvins, has_kelvins
from symerr.units.radians import minds_pi, power_of_pi


def minding_pi(operation: Operation, args: Sequence[Node]) -> Operation:
    """For a product or a quotient. In Python's 2*np.pi*f, the number is an argument, which units do not see."""
    for at, arg in enumerate(args):
        if arg.origin is EXACT and isinstance(arg.value, float) and minds_pi(operation.unit) and power_of_pi(arg.value):
            return _with_constant(operation, at, arg.value)
    return operation


@lru_cache(maxsize=256)
def _with_constant(operation: Operation, at: int, number: float) -> Operation:
    return Operation(operation.written, operation.units, operation.name, exact={at: number})


def refuse_temperatures(operation: Operation, args: Sequence[Node | None]) -> None:
    """Where kelvins meet a coefficient per °C. An argument is None if it has no value yet, as a fit's parameter."""
    for kelvins in [each for each in operation.meetings if isinstance(each, Kelvins)]:
        if not isinstance(kelvins.value, int):
            values = [math.nan if arg is None else arg.value for arg in args]
            kelvins.require_difference(_largest(careful_value(kelvins.value, values)) if kelvins.value else math.inf)
        elif (arg := args[kelvins.value]) is not None:
            for node in _temperatures_in(arg):
                name = operation.input_names[kelvins.value] if node is arg else None
                own = kelvins._replace(unit=unit_of(node), name=name or node.origin.name)
                own.require_difference(_largest(node.value))


def _largest(value: Numbers) -> float:
    """Infinite if no row is known, as for rows that are still in Dask."""
    return math.inf if np.isnan(value).all() else float(np.nanmax(np.abs(value)))


def _temperatures_in(root: Node) -> list[Node]:
    """The node, or the factors that gave it its kelvins, as T did to R0·T."""
    found, pending, seen = [], [root], {root}
    while pending:
        node = pending.pop()
        below = [arg for arg in node.arguments if has_kelvins(unit_of(arg))]
        if unit_of(node).is_temperature and (node.origin.name or not below):
            found.append(node)
        else:
            pending += [arg for arg in below if arg not in seen]
            seen.update(below)
    return found
