"""Operations that choose rows by value. The derivative is that of the rows chosen, and each trial chooses again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np

from symerr.arrays import Array, Index, Mask, Numbers, Shape
from symerr.graph.maps import Selection
from symerr.graph.primitive import Expansion, Primitive, require
from symerr.units.unit import Unit

RADII_APART = 4  # rows that differ by so many radii keep their order
_ROUNDING = 1e-9


def _differ(a: Array, b: Array) -> Mask:
    return abs(a - b) > _ROUNDING * np.maximum(a, b)


def _unequal_ties(steps: Array, radii: Array, axis: int) -> Mask:
    """For sorted rows, with the steps around them: whether the rows of the same value differ in their radii."""
    starts, along = np.moveaxis(np.delete(steps, -1, axis), axis, -1) != 0, np.moveaxis(radii, axis, -1)
    if starts.all():
        return np.zeros(radii.shape, dtype=bool)
    firsts, runs = np.flatnonzero(starts), np.cumsum(starts).reshape(starts.shape) - 1
    least, most = (extreme.reduceat(along.ravel(), firsts) for extreme in (np.fmin, np.fmax))
    return cast(Mask, np.moveaxis(_differ(least, most)[runs], -1, axis))


@dataclass(eq=False)
class Ranked(Primitive):
    """The least, the greatest, or all in order, along an axis. A missing row ranks last."""

    kind = "ranked"

    choice: str  # "min", "max" or "sort"
    axis: int
    unit: Unit
    name: str | None = None

    def replay(self, args: Sequence[Array], centres: Sequence[Array]) -> Array:
        if self.choice == "sort":
            return np.sort(args[0], self.axis)
        return cast(Array, (np.min if self.choice == "min" else np.max)(args[0], self.axis))

    def positions(self, values: Array) -> Index:
        """The flat position of each row that it chooses, with the axis kept."""
        if self.choice == "sort":
            chosen = np.argsort(values, self.axis, kind="stable")
        else:
            chosen = (np.argmin if self.choice == "min" else np.argmax)(values, self.axis, keepdims=True)
        return np.take_along_axis(np.arange(values.size).reshape(values.shape), chosen, self.axis)

    def expansion(self, value: Numbers, args: Sequence[Numbers], radii: Sequence[Numbers | None]) -> Expansion:
        """A row that may trade places with another can move by as much as that one can.

        There is no slope at a tie of rows that differ in their u, since only their order would choose between them.
        """
        values, axis = np.asarray(args[0]), self.axis
        radius, positions = np.broadcast_to(np.asarray(radii[0]), values.shape), self.positions(values)
        reach = RADII_APART * (values.ravel()[positions] * 0 + radius.ravel()[positions])
        if self.choice == "sort":
            widest = np.fmax.reduce(radius, axis, keepdims=True, initial=0.0)
            steps = np.diff(np.asarray(value), axis=axis, prepend=-np.inf, append=np.inf)
            gaps = np.fmin(np.delete(steps, 0, axis), np.delete(steps, -1, axis))
            remainder = np.where(gaps < reach + RADII_APART * widest, widest, 0.0)
            is_tied = _unequal_ties(steps, radius.ravel()[positions], axis)
        else:
            is_rival = ~(abs(values - values.ravel()[positions]) >= reach + RADII_APART * radius)
            is_rival.put(positions, False)
            remainder = np.where(is_rival, radius, 0.0).max(axis)
            is_tied = ((values == values.ravel()[positions]) & _differ(radius, radius.ravel()[positions])).any(axis)
        slopes = np.where(is_tied, np.nan, 1.0).ravel() if is_tied.any() else 1.0
        return Expansion([Selection((positions.size, values.size), slopes, positions.ravel())], np.ravel(remainder))

    def saved(self) -> dict[str, object]:
        return {"choice": self.choice, "axis": self.axis}

    @classmethod
    def restored(cls, saved: Mapping[str, Any], shape: Shape, shapes: Sequence[Shape]) -> Self:
        (own,), choice, axis = shapes, saved["choice"], int(saved["axis"])
        require(choice in ("min", "max", "sort") and axis in range(len(own)), "the choice or the axis is unknown")
        require(shape == (own if choice == "sort" else own[:axis] + own[axis + 1 :]), "sizes differ")
        return cls(choice, axis, saved["unit"], saved["name"])
