"""A model without its `if`s, for a derivation at given values."""

from collections.abc import Sequence

import numpy as np

from symerr.algebra.program import Builder, Program
from symerr.graph.node import unit_of
from symerr.kernels.careful import careful_value
from symerr.quantities.quantity import Quantity
from symerr.units.dimensions import exponent_inputs, resolve


def with_branches_taken(written: Program, inputs: Sequence[Quantity]) -> Program:
    """Each `if` gives way to the branch that holds for these scalars."""
    units, values = list(map(unit_of, inputs)), [each.value for each in inputs]
    exact = {at: float(values[at]) for at in exponent_inputs(written) if not inputs[at].u}
    whole, builder = Builder(), Builder()
    whole.steps, at = list(written.steps), builder.inputs(written.arity)

    def holds(step: int) -> bool:
        condition = resolve(whole.finish(range(written.arity), [step]), units, exact).program
        return bool(np.any(careful_value(condition, values)))

    for op, args, data in written.steps[written.arity :]:
        if op == "if":
            at.append(at[args[1 if holds(args[0]) else 2]])
        elif op in ("and", "or") and holds(args[0]) == (op == "or"):  # its right side may have no value
            at.append(builder.const(op == "or"))
        else:
            at.append(builder.add(op, *[at[arg] for arg in args], data=data))
    builder.labels = {at[index]: label for index, label in written.labels.items() if at[index] >= written.arity}
    return builder.finish(at[: written.arity], [at[written.outputs[0]]])
