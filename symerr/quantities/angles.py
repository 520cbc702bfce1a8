"""Plain quantities beside angles in degrees, judged by how they were computed."""

from collections.abc import Mapping, Sequence

import numpy as np

from symerr.graph.node import Node, unit_of
from symerr.graph.sources import Source
from symerr.graph.walk import ancestry
from symerr.primitives.elementwise import Operation
from symerr.quantities.meetings import refuse_temperatures
from symerr.units import angles
from symerr.units.angles import Plain
from symerr.units.unit import Unit


def plain_kind(root: Node) -> Plain:
    found: dict[Node, Plain] = {}
    for node in ancestry([root], lambda each: not unit_of(each)):
        origin = node.origin
        if origin.unit:
            found[node] = angles.of_unit(origin.unit)
        elif type(origin) is Source:
            is_exact = not np.any(origin.u)
            stated = angles.of_numbers(node.value) if is_exact else angles.BARE
            found[node] = getattr(origin, "plain_kind", stated)
        elif type(origin) is Operation:
            steps = angles.traced(origin.written, [found[arg] for arg in node.arguments])
            found[node] = steps[origin.written.outputs[0]]
        else:
            found[node] = angles.of_either([found[arg] for arg in node.arguments])
    return found[root]


def refuse_bare_arguments(operation: Operation, args: Sequence[Node]) -> None:
    angles.refuse_bare(operation.written, operation.meetings, list(map(plain_kind, args)))
    refuse_temperatures(operation, args)


def refuse_bare_data(side: Operation, given: Mapping[str, Node]) -> None:
    """For a side of a fit's model, whose parameters are not among the `given`."""
    if side.meetings:
        kinds = [plain_kind(given[name]) if name in given else angles.RATIO for name in map(str, side.input_names)]
        angles.refuse_bare(side.written, side.meetings, kinds)
        refuse_temperatures(side, [given.get(str(name)) for name in side.input_names])


def refuse_bare_rows(parts: Sequence[Node]) -> None:
    """For parts that are to be rows of one column."""
    if unit := next(filter(angles.is_unlike_radians, map(unit_of, parts)), None):
        for part in parts:
            if not unit_of(part) and not plain_kind(part).adds_to_degrees:
                raise angles.two_readings(part.origin.name or (None if part.shape else f"{part.value:g}"), unit)


def is_in_radians(plain: Node, wanted: Unit) -> bool:
    """Whether a plain quantity, given where one in `wanted` is expected, is in radians rather than in that unit."""
    if not angles.is_unlike_radians(wanted):
        return False
    kind = plain_kind(plain)
    if not (kind.is_bare or kind.is_radians):
        raise angles.two_readings(plain.origin.name, wanted)
    return kind.is_radians
