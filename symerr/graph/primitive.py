"""All that the graph knows of an operation."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

from symerr.arrays import Array, Index, Numbers, Shape
from symerr.graph.maps import LinearMap
from symerr.graph.sources import Source
from symerr.units.unit import Unit


class Expansion(NamedTuple):
    """A primitive about the values of its arguments. Rows are flat positions, and a scalar has one."""

    slopes: Sequence[LinearMap | None]  # from each argument's rows to the result's; None for one that is exact
    # Bounds on what the slopes leave out, as each argument moves by its radius. NaN or infinity means no bound.
    remainder: Numbers = 0.0
    scatter: Numbers | None = None  # the part of it that counts against u, if that is not all
    # Smaller bounds, as (remainder, scatter), that hold if the rows of each argument are independent.
    apart: Callable[[], tuple[Numbers, Numbers]] | None = None


class Summand(NamedTuple):
    """Some rows of an argument, times their weights."""

    position: int
    rows: Index
    weights: Numbers = 1.0


class Primitive(ABC):
    """An operation with its settings. Whatever makes its node works out the value and the unit."""

    kind: ClassVar[str]  # its name in saved results, which never changes
    since: ClassVar[int] = 3  # the first version of that format that has it

    unit: Unit
    name: str | None
    input_names: Sequence[str | None] = ()
    work: int = 0  # of one trial, in rows, beyond one pass over its result
    draws_rows = False  # whether some arguments are sources that only stand for their rows, which it draws itself

    @abstractmethod
    def replay(self, args: Sequence[Array], centres: Sequence[Array]) -> Array:
        """Its value in many trials, which run along the last axis of every array.

        That axis has length 1 for an exact argument, and for the `centres`, which are the arguments' own values.
        """

    @abstractmethod
    def expansion(self, value: Numbers, args: Sequence[Numbers], radii: Sequence[Numbers | None]) -> Expansion:
        """A radius says how far each row of an argument moves. It is None if exact, and only a scale if linear."""

    def cost(self, rows: int) -> int:
        """Of one trial of so many of its rows, counted in passes over one row."""
        return rows + self.work

    def is_linear_in(self, varying: tuple[bool, ...]) -> bool:
        return False

    def drawing(self, chance: Any, numbers: Mapping[Source, int]) -> "Primitive":
        """If it `draws_rows`: itself, for one block of trials. Each source among its arguments has a number."""
        return self

    def for_rows(self, rows: Index, shape: Shape, shapes: Sequence[Shape]) -> tuple["Primitive", list[Index]] | None:
        """A primitive that gives just these rows, in order, and the rows of each argument that it takes for that.

        None means that it needs every row.
        """
        return None

    def summands(self, rows: Index, shapes: Sequence[Shape], most: int) -> list[Summand] | None:
        """These rows, of one `pattern`, as a sum of at most so many terms; None if they cannot be written so."""
        return None

    def pattern(self, rows: Index, shapes: Sequence[Shape]) -> Index | None:
        """A label for each row, shared by those whose summands are of one form; None if all are."""
        return None

    @abstractmethod
    def saved(self) -> dict[str, object]:
        """Its settings, as numbers, arrays, text and programs. The keys never change."""

    @classmethod
    @abstractmethod
    def restored(cls, saved: Mapping[str, Any], shape: Shape, shapes: Sequence[Shape]) -> Self:
        """From `saved`, with its `unit` and `name`. Settings that do not fit these shapes are a ValueError."""


def require(condition: object, otherwise: str) -> None:
    """For `restored`, which trusts nothing."""
    if not condition:
        raise ValueError(otherwise)
