"""A scalar's derivatives by one reverse sweep of its operations, in plain floats. Python loops live on its speed.

So the types that the walk ensures are declared, and not checked again.
"""

import math
from collections.abc import Container
from heapq import heappop, heappush

from symerr.arrays import Numbers
from symerr.graph.node import Node
from symerr.graph.sources import Source
from symerr.kernels.operations import HUGE, LEAST_U
from symerr.primitives.elementwise import Operation

_HUGE_SQUARE = HUGE**2


class Sweep:
    """It ends at scalar sources, at nodes that are no operation, and at those whose Jacobian is known or `planned`."""

    __slots__ = ("_adjoints", "_steps", "ends", "is_linear", "is_reliable", "weights")

    def __init__(self, root: Node, planned: Container[Node] = ()) -> None:
        weights: dict[Source, Numbers] = {}  # of each scalar source
        ends: dict[Node, float] = {}  # the derivative by each other end
        steps: list[Node] = []
        adjoints: list[float] = []  # the derivative by each step; pairs would keep the garbage collector busy
        waiting: dict[Node, float] = {}
        queue: list[tuple[int, Node]] = []
        node, adjoint, onward, is_linear, is_in_range = root, 1.0, 0.0, True, True
        while True:
            origin = node.origin
            newest = None
            value: float = node.known_value  # type: ignore[assignment]
            if not adjoint * adjoint + value * value < _HUGE_SQUARE:
                is_in_range = False  # a huge number could make much of a slope that underflowed
            if (
                type(origin) is not Operation
                or (node.notes is not None and node.noted().first_order)  # asking for them builds its arguments
                or (planned and node in planned)
            ):
                ends[node] = adjoint
            else:
                steps.append(node)
                adjoints.append(adjoint)
                if is_linear:
                    is_linear = origin.is_linear
                try:
                    slopes = origin.slopes_at(node)
                except (ArithmeticError, ValueError):
                    is_in_range = False
                    break
                position = -1
                for arg in node.args:
                    slope = slopes[position := position + 1]
                    if not arg.args:
                        if u := arg.known_u:
                            source: Source = arg.origin
                            weights[source] = weights.get(source, 0.0) + adjoint * slope * u
                            if u > HUGE or abs(slope) > HUGE:
                                is_in_range = False
                    elif newest is None and not queue:
                        newest = arg
                        onward = adjoint * slope
                    elif arg is newest:
                        onward += adjoint * slope
                    elif arg in waiting:
                        waiting[arg] += adjoint * slope
                    else:
                        waiting[arg] = adjoint * slope
                        heappush(queue, (-arg.turn, arg))
            # The newest goes next, since all that read it have been swept. A plain chain never needs the queue.
            if queue:
                if newest is not None:
                    waiting[newest] = onward
                    heappush(queue, (-newest.turn, newest))
                node = heappop(queue)[1]
                adjoint = waiting.pop(node)
            elif newest is None:
                break
            else:
                node = newest
                adjoint = onward
        self.weights, self.ends, self.is_linear, self._steps, self._adjoints = weights, ends, is_linear, steps, adjoints
        size = math.hypot(*weights.values(), *ends.values())
        self.is_reliable = is_in_range and (LEAST_U < size < HUGE or not (weights or ends))

    def remainder(self) -> float:
        """The bound on what these operations add beyond first order. Each end must have been given its radius."""
        total = 0.0
        try:
            for node, adjoint in zip(reversed(self._steps), reversed(self._adjoints)):
                node.radius, own = node.origin.bound_at(node)  # type: ignore[union-attr]
                if own:  # where the slope on the way up is zero, the steps above count this one through its radius
                    total += abs(adjoint) * own
        except (ArithmeticError, ValueError):
            return math.nan
        return total
