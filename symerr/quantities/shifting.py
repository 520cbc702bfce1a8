"""The way back from a Jacobian to a quantity."""

import numpy as np

from symerr.algebra.program import Builder
from symerr.first_order.jacobian import Jacobian
from symerr.graph.node import unit_of
from symerr.primitives.elementwise import Operation
from symerr.quantities.operations import apply, reduction
from symerr.quantities.quantity import Quantity, operand
from symerr.units.unit import PLAIN


def shifted_by(own: Quantity, found: Jacobian, name: str | None) -> Quantity:
    """`own`, with its value kept, moving also with these sources. Only a scalar takes array sources."""
    args = [own]
    for source, weight in found.shared.items():
        args += Quantity.of(source), operand(weight / source.u)
    for source, block in found.per_row.items():
        (weights,) = block.written()
        slopes = np.divide(weights, np.ravel(source.u), out=weights, where=weights != 0)
        args += reduction(Quantity.of(source), "combination", weights=slopes), operand(1.0)
    builder = Builder()
    inputs = builder.inputs(len(args))
    shifts = [
        builder.add("mul", slope, builder.add("sub", step, builder.const(float(term.value))))
        for step, slope, term in zip(inputs[1::2], inputs[2::2], args[1::2])
    ]
    total = builder.total([inputs[0], *shifts])
    result = builder.add("unit", total, data=unit_of(own)) if unit_of(own) else total
    return apply(Quantity, Operation(builder.finish(inputs, [result]), [PLAIN] * len(args), name, stated=True), args)
