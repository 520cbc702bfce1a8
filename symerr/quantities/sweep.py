"""A scalar's derivatives by one reverse sweep of its operations, in plain floats. Python loops live on its speed."""

from heapq import heappop, heappush

from symerr.graph.sources import Source
from symerr.kernels.operations import HUGE
from symerr.quantities.graph import UNBUILT, Node, Operation


def sweep(root: Node) -> tuple[dict[Source, float], dict[Node, float], bool, bool]:
    """The weight on each scalar source; the derivative by each other node at which the sweep ends, such as a mean or a
    result whose sensitivity is known; whether the numbers can be relied on; and whether every step was linear.
    """
    weights: dict[Source, float] = {}
    ends: dict[Node, float] = {}
    adjoints, waiting = {root: 1.0}, [(root._turn, root)]
    reliable, is_linear = -HUGE < root._value < HUGE, True
    while waiting:
        node = heappop(waiting)[1]  # the newest, so all that read it have been swept
        origin, notes, adjoint = node._origin, node._notes, adjoints.pop(node)
        if notes is UNBUILT:
            node._build_arguments()
        elif type(origin) is not Operation or (notes and notes.sensitivity and notes.method == "linear"):
            ends[node] = adjoint
            continue
        args = node._args
        try:
            if len(args) == 2:
                slopes = origin.slopes_of(args[0]._value, args[1]._value)
            else:
                slopes = origin.slopes_of(*[arg._value for arg in args])
        except (ArithmeticError, ValueError):
            slopes, reliable = [0.0] * len(args), False
        if not -HUGE < adjoint < HUGE:  # it could make much of a slope that has underflowed
            reliable = False
        if is_linear:
            is_linear = origin.is_linear
        for arg, slope in zip(args, slopes):
            if not -HUGE < arg._value < HUGE:  # a slope by it may have underflowed
                reliable = False
            if type(source := arg._origin) is Source:
                if source.u:
                    weights[source] = weights.get(source, 0.0) + adjoint * slope * source.u
            elif arg in adjoints:
                adjoints[arg] += adjoint * slope
            elif arg._args:
                adjoints[arg] = adjoint * slope
                heappush(waiting, (arg._turn, arg))
    return weights, ends, reliable, is_linear
