"""Walks of the graph. Each is a loop, so that a long chain needs no recursion."""

from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from symerr.arrays import Array, Numbers
from symerr.graph.node import N, Node
from symerr.graph.sources import Source


def ancestry(roots: Sequence[N], descend: Callable[[N], bool] | None = None) -> list[N]:
    """These nodes and all that they come from, each after its arguments, looking only beneath those that `descend`."""
    order: list[N] = []
    seen: set[N] = set()
    pending: list[Any] = list(reversed(roots))
    while pending:
        node = pending.pop()
        if node is None:  # the arguments of the node beneath this marker are done
            order.append(pending.pop())
        elif node not in seen:
            seen.add(node)
            if node.args and (descend is None or descend(node)):
                pending += node, None, *node.arguments[::-1]
            else:
                order.append(node)
    return order


def sources_of(nodes: Iterable[Node]) -> list[Source]:
    """The uncertain sources among these nodes, each once."""
    origins = [node.origin for node in nodes]
    return list({origin: None for origin in origins if isinstance(origin, Source) and not origin.is_exact})


class Degree(IntEnum):
    """How a node depends on the uncertain sources beneath it."""

    EXACT = 0
    STRAIGHT = 1
    CURVED = 2


def degrees(roots: Sequence[Node]) -> dict[Node, Degree]:
    """Of the whole ancestry, in its order."""
    found: dict[Node, Degree] = {}
    for node in ancestry(roots):
        if isinstance(origin := node.origin, Source):
            found[node] = Degree.EXACT if origin.is_exact else Degree.STRAIGHT
            continue
        beneath = [found[arg] for arg in node.args]
        highest = max(beneath, default=Degree.CURVED)
        bends = highest is Degree.STRAIGHT and not origin.is_linear_in(tuple(map(bool, beneath)))
        found[node] = Degree.CURVED if bends else highest
    return found


def as_trial(value: Numbers) -> Array:
    """A value as the one trial that stands for all."""
    return np.asarray(value)[..., None]


def rebuilt(roots: Sequence[N], replacement: Callable[[N], N | None]) -> list[N]:
    """The same models with some nodes replaced. What depends on a value that has changed is computed again."""
    new: dict[N, N | None] = {}

    def is_kept(node: N) -> bool:
        new[node] = replacement(node)
        return new[node] is None

    def latest(node: N) -> N:
        return node if (found := new[node]) is None else found

    for node in ancestry(roots, is_kept):
        if not node.args:
            new[node] = replacement(node)
        elif new[node] is None and any([new[arg] is not None for arg in node.args]):
            new[node] = _remade(node, tuple(map(latest, node.args)))
    return list(map(latest, roots))


def _remade(node: N, args: tuple[N, ...]) -> N:
    value, origin = node.value, node.origin
    if not isinstance(origin, Source) and any([new.value is not old.value for new, old in zip(args, node.args)]):
        values = [as_trial(arg.value) for arg in args]
        with np.errstate(all="ignore"):
            trial = origin.replay(values, values)[..., 0]
        value = np.array(trial) if trial.ndim else float(trial)
    return node.made(value, origin, args)


def named_inputs(root: N) -> list[tuple[str, N]]:
    """Every name that a node beneath this one goes by: its own, and then any keyword under which it was passed."""
    nodes = ancestry([root])
    found = [(node.origin.name, node) for node in nodes]
    for node in nodes:
        found += zip(getattr(node.origin, "input_names", ()), node.args)
    return [(name, node) for name, node in found if name]
