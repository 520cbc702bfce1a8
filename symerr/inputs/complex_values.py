"""Complex quantities as the language names and shows them."""

from collections.abc import Callable
from typing import Any

from symerr.algebra.complex_parts import part_names
from symerr.document.model import Block
from symerr.errors import SymerrError
from symerr.quantities.complex import ComplexQuantity
from symerr.quantities.quantity import Quantity


def parts_of(given: Any) -> tuple[Any, ...]:
    """The real and the imaginary part of a complex quantity. Anything else is its own only part."""
    return (given.real, given.imag) if isinstance(given, ComplexQuantity) else (given,)


def by_part(
    change: Callable[[Quantity, str | None], Quantity], z: ComplexQuantity, name: str | None
) -> ComplexQuantity:
    """`change` takes a part and the name for it."""
    real, imag = map(change, parts_of(z), part_names(name))
    return type(z)(real, imag, name)


class InPolarForm(ComplexQuantity):
    """The same quantity, shown as its magnitude and angle."""

    __slots__ = ()

    def blocks(self, polar: bool = True) -> list[Block]:
        return super().blocks(polar)

    def __repr__(self) -> str:
        return self.format(polar=True)

    def named(self, name: str) -> "InPolarForm":
        return InPolarForm(self.real, self.imag, name)


def in_polar_form(z: object) -> InPolarForm:
    if not isinstance(z, ComplexQuantity):
        raise SymerrError("polar takes a magnitude and an angle, or one complex quantity to show in that form")
    return InPolarForm(z.real, z.imag)
