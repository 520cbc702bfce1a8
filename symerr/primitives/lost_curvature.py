"""What a table leaves out of a column that is curved in the sources that its rows share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from symerr.arrays import Array, Index, Numbers, Shape
from symerr.graph.maps import Selection
from symerr.graph.primitive import Expansion, Primitive, Summand, require
from symerr.units.unit import PLAIN, Unit


@dataclass(eq=False)
class LostCurvature(Primitive):
    """A function of one such source, of which all that is known is that it has no slope and stays within 1.

    It counts as zero, and a result in which it could matter is refused.
    """

    kind = "lost_curvature"

    column: str
    key: int  # shared by those that count as one function, and so can cancel
    unit: Unit = PLAIN
    name: str | None = None

    def replay(self, args: Sequence[Array], centres: Sequence[Array]) -> Array:
        return np.zeros_like(args[0])

    def expansion(self, value: Numbers, args: Sequence[Numbers], radii: Sequence[Numbers | None]) -> Expansion:
        return Expansion([Selection((1, 1), 0.0)], 1.0)

    def summands(self, rows: Index, shapes: Sequence[Shape], most: int) -> list[Summand]:
        return [Summand(0, rows, 0.0)]

    def saved(self) -> dict[str, object]:
        return {"column": self.column, "key": f"{self.key:x}"}

    @classmethod
    def restored(cls, saved: Mapping[str, Any], shape: Shape, shapes: Sequence[Shape]) -> Self:
        require(shape == () and list(shapes) == [()], "sizes differ")
        return cls(str(saved["column"]), int(saved["key"], 16))
