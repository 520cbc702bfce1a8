"""The power of its value that a u was stated to follow: 1 for y ± 5% and for y ± (s*y), and 0 for a plain number.

The numbers alone may not show it, and a fit or a weighted mean that missed it would be biased.
"""

import numpy as np

from symerr.algebra.derivatives import jacobian
from symerr.graph.node import unit_of
from symerr.graph.sources import Source
from symerr.graph.walk import ancestry, sources_of
from symerr.kernels.operations import interpret
from symerr.primitives.elementwise import Operation, fused
from symerr.primitives.linear import Concatenate, Gather
from symerr.quantities.quantity import Quantity
from symerr.units.unit import Unit
from symerr.units.widths import is_relative


def power_of_width(width: object, value: object, unit: Unit) -> float:
    """For a value in this unit. Where it differs between rows, as for 2% of y + 0.3, it is their mean."""
    if not isinstance(width, Quantity):
        return 0.0
    if is_relative(unit_of(width), unit):
        return 1.0
    if type(width.origin) is not Operation or not isinstance(value, Quantity):
        return 0.0
    operation, leaves = fused(width, lambda node: node is value)
    if not (by_value := tuple([position for position, leaf in enumerate(leaves) if leaf is value])):
        return 0.0
    with np.errstate(all="ignore"):
        size, slope = interpret(jacobian(operation.program, by_value), [np.asarray(leaf.value) for leaf in leaves])
        powers = np.ravel(slope * value.value / size)
    powers = powers[np.isfinite(powers)]
    return float(np.clip(powers.mean(), 0, 1)) if powers.size else 0.0


def stated_power(column: Quantity) -> float:
    """That of the inputs whose rows these are, also after they were chosen, joined, named or scaled."""
    if not any([source.power for source in sources_of(ancestry([column]))]):
        return 0.0  # and no step on the way need find its u
    nodes = ancestry([column], _only_passes_rows_on)
    inputs = [node for node in nodes if not _only_passes_rows_on(node) and np.any(node.u)]
    powers = [node.origin.power if isinstance(node.origin, Source) else 0.0 for node in inputs]
    return float(np.average(powers, weights=[node.size for node in inputs])) if any(powers) else 0.0


def _only_passes_rows_on(node: Quantity) -> bool:
    if not isinstance(node.origin, Operation):
        return isinstance(node.origin, Gather | Concatenate)
    is_uncertain = tuple([bool(np.any(arg.u)) for arg in node.arguments])
    if sum(is_uncertain) != 1 or not node.origin.is_linear_in(is_uncertain):
        return False
    arg = node.arguments[is_uncertain.index(True)]
    return np.allclose(np.abs(node.value * arg.u), np.abs(arg.value * node.u), rtol=1e-9, atol=0, equal_nan=True)
