"""A complex quantity: a pair of real ones, so that every Jacobian stays real."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symerr.algebra.complex_parts import LARGEST_MULTIPLIED_POWER
from symerr.arrays import Array, Numbers, Shape
from symerr.document.model import Block
from symerr.document.result import Result
from symerr.document.rounding import Digits
from symerr.errors import SymerrError
from symerr.graph.node import unit_of
from symerr.graph.sources import Source, new_source
from symerr.kernels.rows import common_shape
from symerr.quantities import numpy_functions
from symerr.quantities.arguments import is_complex
from symerr.quantities.array_methods import ArrayMethods
from symerr.quantities.complex_display import complex_blocks, format_pair
from symerr.quantities.complex_dof import pair_dof
from symerr.quantities.complex_pairs import Multiply, Pair, Part, difference_of, product_of, quotient_of, sum_of
from symerr.quantities.operations import apply_elementary, in_unit
from symerr.quantities.quantity import Quantity, operand
from symerr.units.unit import Unit


def _is_zero(part: Part) -> bool:
    if isinstance(part, float):
        return part == 0
    return type(part.origin) is Source and part.origin.is_exact and not part.name and not np.any(part.value)


def _pair(given: object) -> Pair:
    """A zero is a float, unless both are zero: one part must carry the shape and the unit."""
    real: Part
    imag: Part
    if type(given) is ComplexQuantity:
        real, imag = given.real, given.imag
        if real.args and imag.args:
            return real, imag
    elif isinstance(given, complex) and given and math.isfinite(abs(given)):
        return float(given.real), float(given.imag)
    elif type(given) is not Quantity and is_complex(given):
        if type(given) is tuple and len(given) == 2:
            hint = "write se.measured(value, u), or give a column as a list"
            raise SymerrError("a complex pair could be a value with its u, or two rows", hint=hint)
        real, imag = map(operand, _split(given))
    else:
        return operand(given), 0.0
    return (real, 0.0) if _is_zero(imag) else (0.0, imag) if _is_zero(real) else (real, imag)


def _split(given: Any) -> tuple[Any, Any]:
    """The real and the imaginary parts of numbers, of another library's array, or of a list with quantities in it."""
    if isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.dtype == object):
        if all([isinstance(cell, int | float | complex) for cell in given]):
            return _split(np.array(given, dtype=complex))
        cells = [as_complex(cell) for cell in given]
        unit = next((unit_of(cell.real) for cell in cells if cell.unit), None)
        rows: Any = [_zeros(cell.shape, unit) if unit and cell.is_plain_zero() else cell for cell in cells]
        return np.stack([row.real for row in rows]), np.stack([row.imag for row in rows])
    if hasattr(given, "real"):
        return given.real, given.imag
    return given.apply(np.real), given.apply(np.imag)  # pandas, with its index


def _zeros(shape: Shape, unit: Unit) -> Quantity:
    return Quantity.of(new_source(np.zeros(shape) if shape else 0.0, 0.0, unit=unit))


def bilinear(multiply: Multiply, z: object, w: object) -> "ComplexQuantity":
    """Any product of real arrays that is linear in each, such as a convolution, on complex ones."""
    first, second = (_pair(as_complex(each)) for each in (z, w))
    return _paired(*product_of(first, second, multiply))


def _operator(
    rule: Callable[[Pair, Pair], Pair], reflected: bool = False
) -> Callable[["ComplexQuantity", object], "ComplexQuantity"]:
    def method(self: "ComplexQuantity", other: object) -> Any:
        if isinstance(other, str) or other is None:
            return NotImplemented
        return _paired(*(rule(_pair(other), _pair(self)) if reflected else rule(_pair(self), _pair(other))))

    return method


def _paired(real: Part, imag: Part) -> "ComplexQuantity":
    if isinstance(real, float):
        real = _zeros(imag.shape, unit_of(imag)) if real == 0 and isinstance(imag, Quantity) else operand(real)
    if isinstance(imag, float):
        imag = _zeros(real.shape, unit_of(real)) if imag == 0 else operand(imag)
    return ComplexQuantity(real, imag)


def _refuse_order(self: "ComplexQuantity", other: object) -> bool:
    raise SymerrError("complex quantities have no order", hint="compare abs(z), z.real or z.imag")


class ComplexQuantity(Result, ArrayMethods):
    """An immutable complex value, scalar or array. Make one as in `R + 1j*X`, or with `measured` or `polar`.

    It is a pair of real quantities in one unit, so the two parts keep their correlation with each other and with all
    else. Arithmetic, `abs` and NumPy's functions work on it.

    >>> Z = se.measured(30, 0.3, unit="ohm") + 1j * se.measured(40, 0.4, unit="ohm")
    >>> Z
    ((30.00 ± 0.30) + (40.00 ± 0.40)j) Ω
    >>> abs(Z)
    50.00 ± 0.37 Ω
    """

    __slots__ = ("_imag", "_name", "_real")
    __pandas_priority__ = 5000
    holds_complex = True  # for `is_complex`, beneath this module

    def __init__(self, real: Quantity, imag: Quantity, name: str | None = None) -> None:
        if real.origin.unit is not imag.origin.unit:
            imag = _in_unit_of(real, imag)
        if real.origin.unit.offset:
            hint = f"for the amplitude of a wave of temperature, use K or Δ{real.unit}"
            raise SymerrError(f"a complex quantity cannot be in {real.unit}, whose zero is arbitrary", hint=hint)
        if not (type(real.value) is float is type(imag.value)) and real.shape != imag.shape:
            shape = common_shape([real.shape, imag.shape], [real.name, imag.name])
            real, imag = (operand(np.broadcast_to(part, shape)) for part in (real, imag))
        self._real, self._imag, self._name = real, imag, name

    @property
    def real(self) -> Quantity:
        """The real part."""
        return self._real

    @property
    def imag(self) -> Quantity:
        """The imaginary part."""
        return self._imag

    @property
    def name(self) -> str | None:
        """The name that it was given, if any."""
        return self._name

    @property
    def value(self) -> Any:
        """The estimate, as a complex number or an array of them."""
        return _as_one(self._real.value, self._imag.value)

    @property
    def u(self) -> Any:
        """The u of the real part and that of the imaginary part, as one complex number. See also `covariance`."""
        return _as_one(self._real.u, self._imag.u)

    @property
    def dof(self) -> Numbers:
        """The effective degrees of freedom of the pair, by Willink and Hall's formula."""
        dof = pair_dof(self._real, self._imag)
        return np.broadcast_to(dof, self.size).reshape(self.shape) if self.shape else float(np.ravel(dof)[0])

    @property
    def unit(self) -> str:
        """The unit of both parts, as text."""
        return self._real.unit

    @property
    def shape(self) -> Shape:
        """The shape of the array, which is empty for a scalar."""
        return self._real.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._real.ndim

    @property
    def size(self) -> int:
        """The number of values."""
        return self._real.size

    @property
    def dtype(self) -> np.dtype[np.generic]:
        """A scalar's is object, as a real one's is."""
        return np.dtype(complex if self.shape else object)

    @property
    def T(self) -> "ComplexQuantity":
        """The transpose, with no conjugation."""
        return self.by_part(lambda part: part.T)

    def is_plain_zero(self) -> bool:
        """Whether it is an exact 0 with no unit, which fits beside any unit."""
        return not self.unit and _is_zero(self._real) and _is_zero(self._imag)

    def by_part(self, linear: Callable[[Quantity], Quantity]) -> "ComplexQuantity":
        """The result of a real linear operation."""
        return ComplexQuantity(linear(self._real), linear(self._imag))

    def conjugate(self) -> "ComplexQuantity":
        """The complex conjugate."""
        return ComplexQuantity(self._real, self._imag if _is_zero(self._imag) else -self._imag)

    conj = conjugate

    def angle(self) -> Quantity:
        """In radians, from -π to π."""
        return apply_elementary("atan2", self._imag, self._real)

    def to(self, unit: str) -> "ComplexQuantity":
        """The same quantity in another unit."""
        return ComplexQuantity(self._real.to(unit), self._imag.to(unit), self._name)

    def named(self, name: str) -> "ComplexQuantity":
        """The same quantity under this name."""
        return ComplexQuantity(self._real, self._imag, name)

    def sum(self, *args: Any, **options: Any) -> "ComplexQuantity":
        """As `Quantity.sum`. A row that misses either part is left out."""
        return self.whole_rows().by_part(lambda part: part.sum(*args, **options))

    def mean(self, *args: Any, **options: Any) -> "ComplexQuantity":
        """As `Quantity.mean`. A row that misses either part is left out."""
        return self.whole_rows().by_part(lambda part: part.mean(*args, **options))

    def whole_rows(self) -> "ComplexQuantity":
        """With both parts missing in any row that misses one, so that sums leave out the same rows of each."""
        if np.array_equal(np.isnan(self._real.value), np.isnan(self._imag.value)):
            return self
        return self.by_part(lambda part: part * np.where(np.isnan(self.value), np.nan, 1.0))

    def reshape(self, *shape: object) -> "ComplexQuantity":
        """The same values in another shape."""
        return self.by_part(lambda part: part.reshape(*shape))

    def ravel(self) -> "ComplexQuantity":
        """The same values in one row."""
        return self.reshape(-1)

    def tolist(self) -> Any:
        """Nested lists of its scalars, which keep their correlations."""
        return [row.tolist() for row in self] if self.shape else self

    def __getitem__(self, index: object) -> "ComplexQuantity":
        return self.by_part(lambda part: part[index])

    def __len__(self) -> int:
        return len(self._real)

    def __iter__(self) -> Iterator["ComplexQuantity"]:
        return map(ComplexQuantity, self._real, self._imag)

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> Any:
        """As for real quantities: an array goes row by row by value, and a scalar equals only itself."""
        if not isinstance(other, int | float | complex | list | np.ndarray | Quantity | ComplexQuantity):
            return NotImplemented
        if self.shape or np.ndim(other):  # type: ignore[arg-type]
            return (self - other).value == 0
        return isinstance(other, ComplexQuantity) and self._real is other._real and self._imag is other._imag

    def __ne__(self, other: object) -> Any:
        equal = self.__eq__(other)
        return equal if equal is NotImplemented else ~equal if np.ndim(equal) else not equal

    def __hash__(self) -> int:
        return hash((id(self._real), id(self._imag)))

    __add__, __radd__ = _operator(sum_of), _operator(sum_of, reflected=True)
    __sub__, __rsub__ = _operator(difference_of), _operator(difference_of, reflected=True)
    __mul__, __rmul__ = _operator(product_of), _operator(product_of, reflected=True)
    __truediv__, __rtruediv__ = _operator(quotient_of), _operator(quotient_of, reflected=True)
    __lt__ = __le__ = __gt__ = __ge__ = _refuse_order

    def __matmul__(self, other: object) -> "ComplexQuantity":
        return bilinear(operator.matmul, self, other)

    def __rmatmul__(self, other: object) -> "ComplexQuantity":
        return bilinear(operator.matmul, other, self)

    def __pow__(self, exponent: object) -> "ComplexQuantity":
        if isinstance(exponent, Quantity) and not exponent.shape and not exponent.unit and not exponent.u:
            exponent = exponent.value
        if isinstance(exponent, int | float | np.integer):
            exponent = float(exponent)
            if abs(exponent) <= LARGEST_MULTIPLIED_POWER and exponent == int(exponent):
                return self._whole_power(int(exponent))
            return polar(abs(self) ** exponent, self.angle() * exponent)
        logarithm = ComplexQuantity(apply_elementary("log", abs(self)), self.angle()) * exponent
        return polar(apply_elementary("exp", logarithm.real), logarithm.imag)

    def _whole_power(self, exponent: int) -> "ComplexQuantity":
        """By products, which hold at zero too."""
        if exponent < 0:
            return 1 / self._whole_power(-exponent)
        if exponent < 2:
            return self if exponent else as_complex(np.ones(self.shape))
        half = self._whole_power(exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def __rpow__(self, base: object) -> "ComplexQuantity":
        return as_complex(base) ** self

    def __neg__(self) -> "ComplexQuantity":
        return _paired(*difference_of((0.0, 0.0), _pair(self)))

    def __pos__(self) -> "ComplexQuantity":
        return self

    def __abs__(self) -> Quantity:
        return apply_elementary("hypot", self._real, self._imag)

    def __array_ufunc__(self, ufunc: np.ufunc, how: str, *inputs: object, **options: object) -> Any:
        return numpy_functions.call(ufunc.__name__ if how == "__call__" else f"{ufunc.__name__}.{how}", inputs, options)

    def __array_function__(
        self, function: object, types: object, args: Sequence[object], options: Mapping[str, object]
    ) -> Any:
        return numpy_functions.call(numpy_functions.name_of(function), args, options)

    def format(self, digits: Digits = 2, style: str = "plain", *, polar: bool = False, **options: object) -> str:
        """As `Quantity.format`. With `polar`, or the style "polar", it gives the magnitude and the angle.

        >>> (se.measured(3, 0.03) + 4j).format(polar=True)
        '5.000 ± 0.018 ∠ 0.9273 ± 0.0048 rad'
        """
        polar, style = polar or style == "polar", "plain" if style == "polar" else style
        parts = (abs(self), self.angle()) if polar else (self._real, self._imag)
        return format_pair(*parts, polar, style, {"digits": digits, **options})

    def __format__(self, spec: str) -> str:
        return format_pair(self._real, self._imag, False, "plain", {}, spec)

    def __repr__(self) -> str:
        return self.format()

    def blocks(self, polar: bool = False) -> list[Block]:
        parts = (abs(self), self.angle()) if polar else (self._real, self._imag)
        return complex_blocks(self._name, *parts, polar, math.inf if self.shape else float(self.dof))

    def data(self) -> Mapping[str, object]:
        return {"name": self._name, "real": self._real, "imag": self._imag, "unit": self.unit, "dof": self.dof}

    def __copy__(self) -> "ComplexQuantity":
        return self

    def __deepcopy__(self, memo: object) -> "ComplexQuantity":
        return self

    def __reduce__(self) -> tuple[object, ...]:
        return ComplexQuantity, (self._real, self._imag, self._name)


def _in_unit_of(real: Quantity, imag: Quantity) -> Quantity:
    if unit_of(real).dimension != unit_of(imag).dimension:
        first, second = (f"in {part.unit}" if part.unit else "a plain number" for part in (real, imag))
        raise SymerrError(f"the real part is {first}, but the imaginary part is {second}")
    return in_unit(imag, unit_of(real))


def _as_one(real: Numbers, imag: Numbers) -> complex | NDArray[np.complex128]:
    if isinstance(real, float) and isinstance(imag, float):
        return complex(real, imag)
    cells: Array = np.stack([real, imag], axis=-1)
    return np.ascontiguousarray(cells).view(complex)[..., 0]


def as_complex(given: object) -> ComplexQuantity:
    """From any number, array or quantity, real or complex, or from a list of them."""
    return given if isinstance(given, ComplexQuantity) else _paired(*_pair(given))


def real_or_complex(given: object) -> Quantity | ComplexQuantity:
    if is_complex(given):
        return as_complex(list(given) if isinstance(given, tuple) else given)
    if isinstance(given, list | tuple) and any([np.ndim(row) for row in given]):
        return operand(np.stack(list(map(real_or_complex, given))))  # type: ignore[arg-type]
    return operand(list(given) if isinstance(given, tuple) else given)


def polar(magnitude: object, angle: object) -> ComplexQuantity:
    """The complex quantity of this magnitude and angle. The angle is in radians, unless it has a unit.

    >>> se.polar(se.measured(2, 0.02), se.measured(30, 1, unit="deg"))
    (1.732 ± 0.025) + (1.000 ± 0.032)j
    """
    magnitude, angle = operand(magnitude), operand(angle)
    return ComplexQuantity(magnitude * apply_elementary("cos", angle), magnitude * apply_elementary("sin", angle))
