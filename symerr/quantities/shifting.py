"""The way back from a Jacobian to a quantity."""

from collections.abc import Sequence

import numpy as np

from symerr.algebra.program import Builder
from symerr.arrays import Numbers
from symerr.first_order.jacobian import Jacobian
from symerr.graph.node import unit_of
from symerr.primitives.elementwise import Operation
from symerr.quantities.operations import apply, reduction
from symerr.quantities.quantity import Quantity, operand
from symerr.units.unit import PLAIN


def shifted_by(own: Quantity, found: Jacobian, name: str | None) -> Quantity:
    """`own`, with its value kept, moving also with these sources. Only a scalar takes array sources."""
    terms = [(Quantity.of(source), weight / source.u) for source, weight in found.shared.items()]
    for source, block in found.per_row.items():
        (weights,) = block.written()
        slopes = np.divide(weights, np.ravel(source.u), out=weights, where=weights != 0)
        terms.append((reduction(Quantity.of(source), "combination", weights=slopes), 1.0))
    return moving_with(own, terms, name)


def moving_with(own: Quantity, terms: Sequence[tuple[Quantity, Numbers]], name: str | None) -> Quantity:
    """`own`, plus each slope times the change in its term. A term has one value in all its rows."""
    args = [own, *(each for term, slope in terms for each in (term, operand(slope)))]
    builder = Builder()
    inputs = builder.inputs(len(args))
    shifts = [
        builder.add("mul", slope, builder.add("sub", step, builder.const(np.ravel(term.value)[:1].sum())))
        for step, slope, term in zip(inputs[1::2], inputs[2::2], args[1::2])
    ]
    total = builder.total([inputs[0], *shifts])
    result = builder.add("unit", total, data=unit_of(own)) if unit_of(own) else total
    return apply(Quantity, Operation(builder.finish(inputs, [result]), [PLAIN] * len(args), name, stated=True), args)
