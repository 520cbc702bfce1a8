"""A result whose model is lost. It has its value and u, but whatever needs its correlations is refused."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from symerr.arrays import Array, Numbers, Shape
from symerr.errors import SymerrError
from symerr.graph.primitive import Primitive
from symerr.units.unit import Unit


@dataclass(eq=False)
class Opaque(Primitive):
    cause: str
    hint: str
    unit: Unit
    name: str | None = None

    def _refuse(self) -> NoReturn:
        raise SymerrError(self.cause, hint=self.hint)

    def replay(self, args: Sequence[Array], centres: Sequence[Array]) -> NoReturn:
        self._refuse()

    def expansion(self, value: Numbers, args: Sequence[Numbers], radii: Sequence[Numbers | None]) -> NoReturn:
        self._refuse()

    def saved(self) -> NoReturn:
        self._refuse()

    @classmethod
    def restored(cls, saved: Mapping[str, Any], shape: Shape, shapes: Sequence[Shape]) -> NoReturn:
        raise ValueError("it is never saved")
