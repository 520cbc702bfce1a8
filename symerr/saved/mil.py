"""The angle `mil`, which release 0.1.0 took from pint. pint has since made it ten times as large.

A file does not say which size it was written with, but the values of its steps do.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from symerr.errors import SymerrError
from symerr.kernels.careful import careful_value
from symerr.primitives.elementwise import Operation
from symerr.quantities.quantity import Quantity
from symerr.units.names import Base

MIL_SIZES = (math.pi / 3200, math.pi / 32000)  # in radians: the true one, as in pint 0.26.2, and that of pint 0.25


@dataclass(frozen=True)
class WithMil:
    """A lookup of units in which a mil has this size."""

    lookup: Callable[[str], Base]
    size: float

    def __call__(self, word: str) -> Base:
        base = self.lookup(word)
        return replace(base, scale=self.size) if base.pint_name == "mil" else base


def as_written(first: list[Quantity], second: list[Quantity]) -> list[Quantity]:
    """Of a file's nodes as read with each size, those whose steps give the values that were saved."""
    differing = [at for at, (a, b) in enumerate(zip(first, second)) if _formula(a) != _formula(b)]
    fitting = [nodes for nodes in (first, second) if _give_their_values([nodes[at] for at in differing])]
    if differing and len(fitting) != 1:
        hint = "compute them again with their angles in deg or mrad"
        raise SymerrError("these saved results do not show whether a turn had 6,400 or 64,000 of their mil", hint=hint)
    return fitting[0]


def _formula(node: Quantity) -> object:
    return node.origin.program if isinstance(node.origin, Operation) else None


def _give_their_values(nodes: Sequence[Quantity]) -> bool:
    def gives_its_value(node: Quantity) -> bool:
        assert isinstance(node.origin, Operation)
        found = careful_value(node.origin.program, np.broadcast_arrays(*[arg.value for arg in node.arguments]))
        return np.allclose(found, node.value, rtol=1e-9, atol=0, equal_nan=True)

    return all(map(gives_its_value, nodes))
