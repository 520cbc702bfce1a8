"""The way back from a sensitivity to a quantity."""

import numpy as np

from symerr.algebra.program import Builder
from symerr.quantities.graph import Operation, unit_of
from symerr.quantities.operations import apply, reduction
from symerr.quantities.quantity import Quantity, operand
from symerr.quantities.sensitivity import Sensitivity
from symerr.units.unit import PLAIN


def shifted_by(own: Quantity, found: Sensitivity, name: str | None) -> Quantity:
    """`own`, with its value kept, moving also with these sources. Only a scalar takes array sources."""
    args = [own]
    for source, weight in found.shared.items():
        args += Quantity.of(source), operand(weight / source.u)
    for source in dict.fromkeys(path.source for path in found.per_row):
        weights = found.spread_over(source)
        slopes = np.divide(weights, np.ravel(source.u), out=weights, where=weights != 0)
        args += reduction(Quantity.of(source), "combination", weights=slopes), operand(1.0)
    builder = Builder()
    inputs = builder.inputs(len(args))
    shifts = [
        builder.add("mul", slope, builder.add("sub", step, builder.const(term.value)))
        for step, slope, term in zip(inputs[1::2], inputs[2::2], args[1::2])
    ]
    total = builder.total([inputs[0], *shifts])
    result = builder.add("unit", total, data=unit_of(own)) if unit_of(own) else total
    return apply(Quantity, Operation(builder.finish(inputs, [result]), [PLAIN] * len(args), name, stated=True), args)
