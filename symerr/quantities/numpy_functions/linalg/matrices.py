"""What the functions of `numpy.linalg` share: their arguments as matrices, and the checks on those."""

from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from symerr.arrays import Array
from symerr.errors import SymerrError
from symerr.graph.node import unit_of
from symerr.graph.primitive import Primitive
from symerr.graph.walk import Degree, as_trial, degrees
from symerr.primitives.inverses import is_square
from symerr.quantities.complex import ComplexQuantity, real_or_complex
from symerr.quantities.numpy_functions import H, call, handles
from symerr.quantities.numpy_functions.operands import called
from symerr.quantities.quantity import Quantity

RealOrComplex: TypeAlias = Quantity | ComplexQuantity
Q = TypeVar("Q", bound=RealOrComplex)

EPSILON = float(np.finfo(float).eps)


class MatrixError(SymerrError, np.linalg.LinAlgError):
    """Also a LinAlgError, as NumPy raises."""


def in_linalg(handler: H) -> H:
    """Register it under its own name, for real and for complex quantities."""
    return handles(f"linalg.{handler.__name__}", f"complex linalg.{handler.__name__}")(handler)


def parts_of(x: RealOrComplex) -> list[Quantity]:
    return [x.real, x.imag] if isinstance(x, ComplexQuantity) else [x]


def require_values(x: RealOrComplex, what: str) -> None:
    """Every cell counts in every result, so none can be left out."""
    if np.count_nonzero(np.isnan(x.value)):
        place = np.argwhere(np.isnan(np.atleast_1d(x.value)))[0].tolist()
        raise SymerrError(f"{what} needs every value, but the one at {place} is missing")
    if (unit := unit_of(parts_of(x)[0])).offset:
        raise SymerrError(f"{what} cannot take temperatures in {unit}", hint="convert to K, or subtract a reference")


def computed(origin: Primitive, *args: Quantity, value: Array | None = None) -> Quantity:
    if value is None:
        values = [as_trial(arg.value) for arg in args]
        with np.errstate(all="ignore"):
            value = origin.replay(values, values)[..., 0]
    if np.count_nonzero(np.isinf(value)):
        raise SymerrError("the result is too large: sizes up to 1.8e308 can be held")
    return Quantity.made(np.ascontiguousarray(value) if value.ndim else float(value), origin, args)


def matrices(given: object, name: str, square: bool = False, alone: bool = False) -> RealOrComplex:
    a = real_or_complex(given)
    if len(shape := a.shape) < 2 or not all(shape) or (square and not is_square(shape)) or (alone and len(shape) > 2):
        wanted = f"{'one' if alone else 'a'} {'square ' * square}matrix"
        raise MatrixError(f"{name} needs {wanted}, but gets {f'an array of shape {shape}' if shape else 'a number'}")
    require_values(a, name)
    return a


def real_matrices(given: object, name: str, square: bool = False) -> Quantity:
    if isinstance(a := matrices(given, name, square), ComplexQuantity):
        raise SymerrError(f"numpy.linalg.{name} gives this only for real quantities")
    return a


def which(is_wrong: ArrayLike) -> str:
    return f"the matrix at {np.argwhere(is_wrong)[0].tolist()} of the stack" if np.ndim(is_wrong) else "the matrix"


def is_exact(x: RealOrComplex) -> bool:
    found = degrees(parts_of(x))
    return all([found[part] is Degree.EXACT for part in parts_of(x)])


def of_same_kind(name: str, x: Q, *settings: object) -> Q:
    """By the function of NumPy that has this name, which leaves a quantity real or complex as it was."""
    found: Q = call(name, (x, *settings), {})
    return found


def adjoint(a: Q) -> Q:
    turned = of_same_kind("swapaxes", a, -1, -2)
    return of_same_kind("conjugate", turned) if isinstance(turned, ComplexQuantity) else turned


def as_real(a: ComplexQuantity) -> Quantity:
    """The real matrix of twice the size that acts as a complex one does."""
    rows = [called("concatenate", row, -1) for row in ([a.real, -a.imag], [a.imag, a.real])]
    return called("concatenate", rows, -2)
