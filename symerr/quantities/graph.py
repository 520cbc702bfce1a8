"""How a quantity remembers its model: a node is a source, or an origin applied to other nodes."""

import itertools
import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from symerr.algebra.derivatives import is_linear
from symerr.algebra.program import Program
from symerr.graph.sources import Source, new_source
from symerr.kernels.operations import Numbers
from symerr.kernels.source import on_floats
from symerr.kernels.variance import slopes_program, value_program
from symerr.units.dimensions import resolve
from symerr.units.unit import Unit

# Programs are equal whatever their spans, so only those without any can share what they resolve to.
_resolved = lru_cache(maxsize=256)(resolve)


class Operation:
    """A row-by-row program, for arguments in given units."""

    remarks: Sequence[Any] = ()  # blocks to show with a result, such as a prediction in the original variable

    def __init__(
        self,
        written: Program,
        units: Sequence[Unit],
        name: str | None = None,
        input_names: Sequence[str | None] = (),
        exact: Mapping[int, float] | None = None,
        stated: bool = False,
    ) -> None:
        self.written = written  # as its author typed it
        self.units = tuple(units)
        self.name = name
        self.input_names = tuple(input_names) or (None,) * written.arity
        self.exact = exact
        self.stated = stated  # it only adds the parts of one measurement, as in 12.1 ± 0.3 ± 0.2
        resolved = resolve(written, units, exact) if written.spans or exact else _resolved(written, self.units)
        self.program, self.unit = resolved.program, resolved.units[written.outputs[0]]
        self.meetings = resolved.meetings  # of plain numbers with angles in degrees

    @cached_property
    def value_of(self) -> Callable[..., tuple[float, ...]]:
        return on_floats(value_program(self.program))

    @cached_property
    def slopes_of(self) -> Callable[..., tuple[float, ...]]:
        return on_floats(slopes_program(self.program))

    @cached_property
    def is_linear(self) -> bool:
        return is_linear(self.program, range(self.program.arity))

    def __copy__(self) -> "Operation":
        twin = object.__new__(Operation)
        twin.__dict__.update(self.__dict__)
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return Operation, (self.written, self.units, self.name, self.input_names, self.exact, self.stated)


@dataclass(eq=False, slots=True)
class Pick:
    """Rows of its one argument, by flat position."""

    rows: int | Numbers
    unit: Unit
    name: str | None = None


@dataclass(frozen=True, eq=False)
class Reduction:
    """Weighted sums of its one argument's rows: row i goes to result groups[i], or all go to one."""

    kind: str  # "sum", "mean", "weighted_mean" or "combination"
    weights: Numbers
    groups: Numbers | None
    unit: Unit
    name: str | None = None


@dataclass(frozen=True, eq=False)
class Stack:
    """A column made of the rows of its arguments, one argument after another."""

    starts: list[int]  # the first row of each argument, and then the number of rows
    unit: Unit
    name: str | None = None

    @staticmethod
    def of(args: Sequence["Node"], unit: Unit, name: str | None = None) -> "Stack":
        return Stack(list(itertools.accumulate([math.prod(arg.shape) for arg in args], initial=0)), unit, name)


Origin = Source | Operation | Pick | Reduction | Stack


@dataclass(slots=True)
class Notes:
    """What has been worked out about a node."""

    method: str = "linear"
    sensitivity: Any = None


UNBUILT: Any = object()  # in place of notes: the arguments are still the numbers and (value, u) pairs of a call
EXACT = new_source(0.0, 0.0)  # the origin of every unnamed exact number
_building = threading.Lock()
countdown = itertools.count(0, -1)


class Node:
    __slots__ = ("_args", "_labels", "_notes", "_origin", "_turn", "_u", "_value")

    _value: Numbers
    _u: Numbers  # None until it is needed
    _origin: Any
    _args: tuple[Any, ...]
    _notes: Any
    _labels: Any  # set only if its rows came with labels; see labels.py
    _turn: int  # from `countdown`, so a node's is lower than those of the operations beneath it

    @classmethod
    def made(cls, value: Numbers, origin: Origin, args: tuple["Node", ...] = (), u: Numbers = None) -> Self:
        if type(value) is not float:
            value.setflags(False)
        node = cls()
        node._value, node._u, node._origin, node._args, node._notes = value, u, origin, args, None
        node._turn = next(countdown)
        return node

    @classmethod
    def of(cls, source: Source) -> Self:
        return cls.made(source.value, source, (), source.u)

    @property
    def origin(self) -> Any:
        return self._origin

    @property
    def arguments(self) -> tuple[Self, ...]:
        if self._notes is UNBUILT:
            self._build_arguments()
        return self._args

    @property
    def shape(self) -> tuple[int, ...]:
        return () if type(self._value) is float else self._value.shape

    def _build_arguments(self) -> None:
        """A scalar call makes its sources only now, so that it need not pay for what most calls never use."""
        given = self._args
        if self._notes is UNBUILT:
            pairs = [item if type(item) is tuple else (item, 0.0) for item in given]
            names = self._origin.input_names
            built = tuple(self.of(new_source(float(v), float(u), name=n)) for (v, u), n in zip(pairs, names))
            with _building:
                if self._notes is UNBUILT:
                    self._args, self._notes = built, None


def unit_of(node: Node) -> Unit:
    return node._origin.unit


def ancestry(roots: Sequence[Node], descend: Callable[[Node], bool] | None = None) -> list[Node]:
    """These nodes and all that they come from, each after its arguments, looking only beneath those that `descend`."""
    order: list[Node] = []
    seen: set[Node] = set()
    pending: list[Node | None] = list(reversed(roots))
    while pending:
        node = pending.pop()
        if node is None:  # the arguments of the node beneath this marker are done
            order.append(pending.pop())  # type: ignore[arg-type]
        elif node not in seen:
            seen.add(node)
            if node._args and (descend is None or descend(node)):
                pending += node, None, *node.arguments[::-1]
            else:
                order.append(node)
    return order


def stated_dofs(root: Node) -> Iterator[float]:
    yield from (node._origin.dof for node in ancestry([root]) if type(node._origin) is Source)


def row_of(shape: tuple[int, ...], within: tuple[int, ...], row: int) -> int:
    """The flat position in an array of `shape` that broadcasts to this flat position in one of shape `within`."""
    if shape == within or not shape:
        return row if shape else 0
    position = np.unravel_index(row, within)[len(within) - len(shape) :]
    return int(np.ravel_multi_index(position, shape, mode="clip"))


def named_inputs(root: Node) -> list[tuple[str, Node]]:
    """Every name that a node beneath this one goes by: its own, and then any keyword under which it was passed."""
    nodes = ancestry([root])
    found = [(node._origin.name, node) for node in nodes]
    for node in nodes:
        found += zip(getattr(node._origin, "input_names", ()), node._args)
    return [(name, node) for name, node in found if name]


def beneath_names(node: Node) -> Node:
    """The node that this one only renames, or itself."""
    while type(node._origin) is Operation and len(node._origin.written.steps) == 1 and node._args:
        (node,) = node.arguments
    return node
