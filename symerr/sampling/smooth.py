"""A model as it is just around its values, where no row trades places with another or crosses a kink or a step.

Among very many rows some do so at any scale, and that would pass for curvature.
"""

from functools import lru_cache

import numpy as np

from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.functions import COMPARISONS
from symerr.algebra.program import Program
from symerr.arrays import Numbers
from symerr.graph.node import Node
from symerr.graph.sources import new_source
from symerr.graph.walk import ancestry
from symerr.primitives.elementwise import Operation
from symerr.primitives.linear import Gather
from symerr.primitives.selecting import Ranked
from symerr.primitives.stepwise import Stepwise

_STEPS = ("floor", "ceil", "sign", *COMPARISONS)
_WHOLE_NUMBERS = ("round", "trunc", "floor_divide")
_KINKS = ("abs", "min", "max")


def with_choices_fixed(root: Node) -> Node:
    new: dict[Node, Node] = {}
    for node in ancestry([root]):
        origin, args = node.origin, tuple([new.get(arg, arg) for arg in node.args])
        if isinstance(origin, Stepwise) and origin.function in _WHOLE_NUMBERS:
            new[node] = _exact(node.value)
        elif isinstance(origin, Stepwise):  # a remainder
            whole = _exact(np.rint(np.divide(args[0].value - node.value, args[1].value)))
            new[node] = node.made(node.value, _remainder(), (*args, whole))
        elif isinstance(origin, Ranked):
            rows = origin.positions(np.asarray(args[0].value)).reshape(node.shape)
            new[node] = node.made(node.value, Gather(rows, origin.unit), args)
        elif isinstance(origin, Operation) and (fixed := _choosing_by_centres(origin.program)):
            new[node] = node.made(node.value, fixed, (*args, *[_exact(arg.value) for arg in args]))
        elif any([arg in new for arg in node.args]):
            new[node] = node.made(node.value, origin, args)
    return new.get(root, root)


def _exact(value: Numbers) -> Node:
    return Node.of(new_source(value if np.ndim(value) else float(value), 0.0))


def _remainder() -> Operation:
    builder = FoldingBuilder()
    x, divisor, whole = inputs = builder.inputs(3)
    return Operation.of(builder.finish(inputs, [builder.add("sub", x, builder.add("mul", whole, divisor))]))


@lru_cache(maxsize=128)
def _choosing_by_centres(program: Program) -> Operation | None:
    """Of the inputs and then their centres; None if the program makes no choice."""
    if not any([step.op in _STEPS or step.op in _KINKS for step in program.steps]):
        return None
    builder = FoldingBuilder()
    inputs = builder.inputs(2 * program.arity)
    moved, centre = inputs[: program.arity], inputs[program.arity :]
    for op, args, data in program.steps[program.arity :]:
        given, at_centre = [moved[arg] for arg in args], [centre[arg] for arg in args]
        centre.append(builder.add(op, *at_centre, data=data))
        if op in _STEPS:
            moved.append(centre[-1])
        elif op == "abs":
            moved.append(builder.add("mul", builder.add("sign", *at_centre), *given))
        elif op in _KINKS:
            is_first = builder.add("eq", centre[-1], at_centre[0])
            shares = is_first, builder.add("sub", builder.const(1), is_first)
            moved.append(builder.total([builder.add("mul", *each) for each in zip(shares, given)]))
        else:
            moved.append(builder.add("mul" if op == "when" else op, *given, data=data))
    return Operation.of(builder.finish(inputs, [moved[program.outputs[0]]]))
