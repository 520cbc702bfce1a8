"""What an integral, a derivative or an equation inside a model says of the units of its parameters."""

from collections.abc import Callable, Sequence
from typing import Protocol, Self, TypeVar

from symerr.algebra.constructs import Construct, Derivative, Differential, Integral
from symerr.algebra.program import Program


class Guess(Protocol):
    def times(self, other: Self, power: int = 1) -> Self: ...


G = TypeVar("G", bound=Guess)


def unit_of_construct(
    construct: Construct, given: Sequence[G], equate: Callable[[G, G], None], run: Callable[[Program, list[G]], list[G]]
) -> G:
    """`run` gives the units of a program's outputs, from those of its inputs."""
    own, parameters = list(given[: construct.own]), given[construct.own :]
    if isinstance(construct, Differential):
        equate(own[0], own[1])
        units = {construct.variables[0]: own[0], **dict(zip(construct.states, own[2:]))}
        for state in construct.states:
            rate = units[state].times(own[0], -1)
            equate(units.setdefault(f"{state}'", rate), rate)
        run(construct.program, [*(units[name] for name in construct.variables), *parameters])
        return units[construct.name]
    if isinstance(construct, Integral):
        equate(own[0], own.pop())
    outputs = run(construct.program, [*own, *parameters])
    if isinstance(construct, Integral | Derivative):
        return outputs[0].times(own[0], 1 if isinstance(construct, Integral) else -1)
    return own[construct.which]
