"""Rounding, whole quotients and remainders: straight between their steps, which each trial takes again."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from symerr.arrays import Array, Index, Numbers, Shape
from symerr.graph.maps import Selection
from symerr.graph.primitive import Expansion, Primitive, require
from symerr.primitives.selecting import RADII_APART
from symerr.units.unit import Unit

_ARITIES = {"round": 1, "trunc": 1, "floor_divide": 2, "remainder": 2, "fmod": 2}


def _beneath(own: Shape, shape: Shape) -> Index:
    return np.broadcast_to(np.arange(math.prod(own)).reshape(own), shape).ravel()


@dataclass(eq=False)
class Stepwise(Primitive):
    kind = "stepwise"

    function: str  # NumPy's name for it
    decimals: int
    unit: Unit
    name: str | None = None

    def replay(self, args: Sequence[Array], centres: Sequence[Array]) -> Array:
        if self.function == "round":
            rounded = np.round(args[0], self.decimals)
            return np.where(np.isfinite(rounded), rounded, args[0])  # NumPy's scaling can overflow
        with np.errstate(all="ignore"):
            found = getattr(np, self.function)(*args)
        return np.where(np.isinf(found), np.nan, found)

    def _step(self, x: Numbers, divisor: Numbers = 1.0) -> Array:
        """The whole number that says which piece each row is on."""
        if self.function == "round":
            return np.rint(x * 10.0**self.decimals)
        return np.trunc(np.divide(x, divisor)) if self.function == "trunc" else self._quotient(x, divisor)

    def _quotient(self, x: Numbers, divisor: Numbers) -> Array:
        return np.rint((x - np.fmod(x, divisor)) / divisor) if self.function == "fmod" else np.floor_divide(x, divisor)

    def expansion(self, value: Numbers, args: Sequence[Numbers], radii: Sequence[Numbers | None]) -> Expansion:
        """There is no bound for a row that is near a step."""
        shape, step = np.shape(value), self._step(*args)
        reaches = [0.0 if radius is None else RADII_APART * radius for radius in radii]
        stays = np.ones(shape, dtype=bool)
        for sides in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            stays &= self._step(*[arg + side * reach for arg, side, reach in zip(args, sides, reaches)]) == step
        slopes: Sequence[Numbers] = (1.0, -np.ravel(step)) if self.function in ("remainder", "fmod") else (0.0, 0.0)
        maps = [
            Selection((stays.size, np.size(arg)), slope, _beneath(np.shape(arg), shape))
            for arg, slope in zip(args, slopes)
        ]
        return Expansion(maps, np.where(stays, 0.0, np.nan).ravel())

    def for_rows(self, rows: Index, shape: Shape, shapes: Sequence[Shape]) -> tuple[Primitive, list[Index]]:
        return self, [rows if own == shape else _beneath(own, shape)[rows] for own in shapes]

    def saved(self) -> dict[str, Any]:
        return {"function": self.function, "decimals": self.decimals}

    @classmethod
    def restored(cls, saved: Mapping[str, Any], shape: Shape, shapes: Sequence[Shape]) -> Self:
        require(_ARITIES.get(saved["function"]) == len(shapes), "the function is unknown")
        require(np.broadcast_shapes(*shapes) == shape and abs(saved["decimals"]) <= 300, "sizes differ")
        return cls(saved["function"], int(saved["decimals"]), saved["unit"], saved["name"])
