"""A scalar's derivatives by one reverse sweep of its operations, in plain floats. Python loops live on its speed.

So the types that the walk ensures are declared, and not checked again.
"""

import math
from collections.abc import Container
from heapq import heappop, heappush

from symerr.arrays import Numbers
from symerr.graph.node import UNBUILT, Node
from symerr.graph.sources import Source
from symerr.kernels.operations import HUGE, LEAST_U
from symerr.primitives.elementwise import Operation


class Sweep:
    """It ends at scalar sources, at nodes that are no operation, and at those whose Jacobian is known or `planned`."""

    __slots__ = ("_adjoints", "_swept", "ends", "is_linear", "is_reliable", "weights")

    def __init__(self, root: Node, planned: Container[Node] = ()) -> None:
        weights: dict[Source, Numbers] = {}  # of each scalar source
        ends: dict[Node, float] = {}  # the derivative by each other end
        adjoints, swept = {root: 1.0}, []
        waiting: list[tuple[int, Node]] = []
        node, is_linear = root, True
        # Of the values and adjoints; a huge one could make much of a slope that underflowed.
        largest: float = abs(root.value)  # type: ignore[assignment]
        while True:
            origin, notes, adjoint = node.origin, node.notes, adjoints[node]
            if type(origin) is not Operation or (notes and notes.first_order) or (planned and node in planned):
                ends[node] = adjoint
            else:
                args = node.arguments if notes is UNBUILT else node.args
                swept.append(node)
                values = (args[0].value, args[1].value) if len(args) == 2 else [arg.value for arg in args]
                try:
                    slopes = origin.slopes_of(*values)
                except (ArithmeticError, ValueError):
                    slopes, largest = (0.0,) * len(args), math.inf
                if not -HUGE < adjoint < HUGE:
                    largest = math.inf
                if is_linear:
                    is_linear = origin.is_linear
                for position, arg in enumerate(args):
                    if not -HUGE < values[position] < HUGE:
                        largest = math.inf
                    if arg.args:
                        if arg in adjoints:
                            adjoints[arg] += adjoint * slopes[position]
                        else:
                            adjoints[arg] = adjoint * slopes[position]
                            heappush(waiting, (arg.turn, arg))
                    elif u := arg.known_u:
                        source: Source = arg.origin  # type: ignore[assignment]
                        weights[source] = weights.get(source, 0.0) + adjoint * slopes[position] * u
            if not waiting:
                break
            node = heappop(waiting)[1]  # the newest, so all that read it have been swept
        self.weights, self.ends, self._adjoints, self._swept, self.is_linear = weights, ends, adjoints, swept, is_linear
        size = math.hypot(*weights.values(), *ends.values())
        self.is_reliable = largest < HUGE and (LEAST_U < size < HUGE or not (weights or ends))

    def remainder(self, radii: dict[Node, float]) -> float:
        """The bound on what these operations add beyond first order, given the radius of each end."""
        total, adjoints, radius_of = 0.0, self._adjoints, radii.get
        try:
            for node in reversed(self._swept):
                args = node.args
                origin: Operation = node.origin  # type: ignore[assignment]
                if len(args) == 2:
                    a, b = args
                    radius, own = origin.bound_of(a.value, b.value, radius_of(a, a.known_u), radius_of(b, b.known_u))
                else:
                    given = [radius_of(arg, arg.known_u) for arg in args]
                    radius, own = origin.bound_of(*[arg.value for arg in args], *given)
                radii[node] = radius
                if own:
                    # Where the slope on the way up is zero, the steps above count this one through its radius.
                    total += abs(adjoints[node]) * own
        except (ArithmeticError, ValueError):
            return math.nan
        return total
