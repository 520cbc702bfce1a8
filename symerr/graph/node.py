"""A node is a source, or a primitive applied to other nodes. It never changes, but it keeps notes of what is found."""

import itertools
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Self, TypeVar

from symerr.arrays import Numbers, Shape
from symerr.graph.primitive import Primitive
from symerr.graph.sources import Source, new_source
from symerr.units.unit import PLAIN, Unit

Origin = Source | Primitive
N = TypeVar("N", bound="Node")

LINEAR = "linear"
EXACT = new_source(0.0, 0.0)  # the origin of every unnamed exact number

_building = threading.Lock()
_turns = itertools.count()


@dataclass(slots=True)
class Notes:
    """What the layers above have worked out about a node. This layer does not know the types of their results."""

    method: str = LINEAR
    trials: int = 0  # of the draws behind u, if it rests on any
    first_order: Any = None
    coverage: Any = None  # the last that was asked for
    description: str = ""  # from the comment after its definition


# In place of notes, so that a call or a fit need not pay for nodes that are seldom used: each argument is still a
# number, a (value, u) pair, or a function that gives it.
UNBUILT = Notes()


class Node:
    __slots__ = ("args", "known_u", "known_value", "notes", "origin", "plain", "radius", "row_labels", "turn")

    origin: Origin
    args: tuple[Any, ...]  # read `arguments`, unless the notes are known not to be UNBUILT
    known_u: Numbers | None
    notes: Notes | None
    plain: float | None  # its value, if that is one float with no unit
    radius: Numbers | None  # how far a scalar can move: a source's u, or the last bound that a sweep found for it
    row_labels: tuple[Any, ...]  # set only if its rows came from another library with labels
    turn: int  # it counts up, so a node's is higher than those of the nodes beneath it
    known_value: Numbers  # as `value`, which cannot be assigned to but is slower to read

    if TYPE_CHECKING:

        @property
        def value(self) -> Numbers: ...

    else:
        value = property(attrgetter("known_value"), doc="The model at the values of its inputs.")

    @classmethod
    def made(cls, value: Numbers, origin: Origin, args: tuple["Node", ...] = (), u: Numbers | None = None) -> Self:
        if not isinstance(value, float):
            value.setflags(False)  # type: ignore[call-arg]  # the stubs ask for a keyword, which is slower
        node = cls()
        node.known_value, node.origin, node.args = value, origin, args
        node.known_u = node.radius = u
        node.plain = value if type(value) is float and origin.unit is PLAIN else None
        node.notes, node.turn = None, next(_turns)
        return node

    @classmethod
    def unbuilt(cls, value: float, origin: Primitive, given: tuple[Any, ...], u: float) -> Self:
        node = cls.made(value, origin, given, u)
        node.notes = UNBUILT
        return node

    @classmethod
    def of(cls, source: Source) -> Self:
        return cls.made(source.value, source, (), source.u)

    @property
    def arguments(self) -> tuple[Self, ...]:
        if self.notes is UNBUILT:
            self._build_arguments()
        return self.args

    @property
    def shape(self) -> Shape:
        """The shape of its value, which is () for a scalar."""
        return () if isinstance(self.known_value, float) else self.known_value.shape

    @property
    def size(self) -> int:
        """The number of its rows."""
        return 1 if isinstance(self.known_value, float) else self.known_value.size

    def noted(self) -> Notes:
        """Its own notes, to write in."""
        if self.notes is UNBUILT:
            self._build_arguments()
        if self.notes is None:
            self.notes = Notes()
        return self.notes

    def _build_arguments(self) -> None:
        given = self.args
        if self.notes is UNBUILT and isinstance(self.origin, Primitive):
            built = tuple(map(self._built, given, [*self.origin.input_names, None]))
            with _building:
                if self.notes is UNBUILT:
                    self.args, self.notes = built, None

    def _built(self, given: Callable[[], Self] | tuple[float, float] | float, name: str | None) -> Self:
        if callable(given):
            return given()
        value, u = given if isinstance(given, tuple) else (given, 0.0)
        return self.of(new_source(float(value), float(u), name=name))


def unit_of(node: Node) -> Unit:
    return node.origin.unit


def unbuilt_node_source(value: str, u: str, args: str, unit: Unit) -> tuple[str, dict[str, object]]:
    """Python that makes `node`, a `kind` of this `origin`, inside a generated function; and the names that it reads."""
    fields = {"known_value": value, "known_u": u, "origin": "origin", "args": args, "notes": "UNBUILT"}
    fields |= {"plain": "node.known_value" if unit is PLAIN else "None", "turn": "next(turns)"}
    lines = ["node = kind()", *(f"node.{name} = {text}" for name, text in fields.items())]
    return "; ".join(lines), {"UNBUILT": UNBUILT, "turns": _turns}


def arguments_source(arity: int, uses: Sequence[int]) -> list[str]:
    """Python that reads x0, x1, ... from the arguments of a scalar `node`: their values, and then their radii.

    It reads only the numbers that have `uses`.
    """
    fields = [f"n{at}.{field}" for field in ("known_value", "radius") for at in range(arity)]
    reading = [f"x{at} = {field}" for at, (field, count) in enumerate(zip(fields, uses)) if count]
    return [f"[{', '.join(f'n{at}' for at in range(arity))}] = node.args", *reading] if reading else []


def quick_operator(
    origin: Primitive,
    compute: Callable[[float, float], float],
    reflected: bool,
    exact: Mapping[float, N],
    coerce: Callable[[object], N | None],
    general: Callable[[N, N], N],
    declined: Callable[[N, object], N],
) -> Callable[[N, object], N]:
    """An operator method that makes a node of two plain finite floats itself, since Python loops live on its speed."""

    def method(self: N, other: Any) -> N:
        kind = type(self)
        if type(other) is not kind:
            if type(other) is float or type(other) is int:
                other = exact[other]
            elif (coerced := coerce(other)) is None:
                return declined(self, other)
            else:
                other = coerced
        if reflected:
            self, other = other, self
        a = self.plain
        b = other.plain
        if a is not None and b is not None:
            try:
                value = compute(a, b)
            except ZeroDivisionError:
                return general(self, other)
            if value - value == 0.0:
                node = kind()
                node.known_value = node.plain = value
                node.origin = origin
                node.args = self, other
                node.known_u = node.notes = None
                node.turn = next(_turns)
                return node
        return general(self, other)

    return method
