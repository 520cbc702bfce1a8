"""The arithmetic of complex numbers, on their real and imaginary parts."""

import operator
from collections.abc import Callable
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from symerr.algebra.complex_parts import split
from symerr.algebra.program import Builder
from symerr.graph.node import unit_of
from symerr.primitives.elementwise import Operation
from symerr.quantities.operations import apply
from symerr.quantities.quantity import Quantity, operand
from symerr.quantities.scaling import near_one
from symerr.units.unit import Unit

# A float is a constant's part. Zeros and ones are left out of the model, so R + 1j*X has just R and X as its parts.
Part: TypeAlias = Quantity | float
Pair: TypeAlias = tuple[Part, Part]
Multiply: TypeAlias = Callable[[Part, Part], Part]

_SAFE_TO_SQUARE = 1e-60, 1e60


def _times(a: Part, b: Part, multiply: Multiply = operator.mul) -> Part:
    if type(a) is float:
        a, b = b, a
    if type(b) is float:
        return 0.0 if b == 0 or (type(a) is float and a == 0) else a if b == 1 else -a if b == -1 else a * b
    return multiply(a, b)


def _plus(a: Part, b: Part) -> Part:
    return a if type(b) is float and b == 0 else b if type(a) is float and a == 0 else a + b


def _minus(a: Part, b: Part) -> Part:
    return a if type(b) is float and b == 0 else -b if type(a) is float and a == 0 else a - b


def _over(a: Part, b: Part) -> Part:
    return 0.0 if type(a) is float and a == 0 else a / b


def sum_of(z: Pair, w: Pair) -> Pair:
    return _plus(z[0], w[0]), _plus(z[1], w[1])


def difference_of(z: Pair, w: Pair) -> Pair:
    return _minus(z[0], w[0]), _minus(z[1], w[1])


def product_of(z: Pair, w: Pair, multiply: Multiply = operator.mul) -> Pair:
    (a, b), (c, d) = z, w
    real = _minus(_times(a, c, multiply), _times(b, d, multiply))
    return real, _plus(_times(a, d, multiply), _times(b, c, multiply))


def quotient_of(z: Pair, w: Pair) -> Pair:
    (a, b), (c, d) = z, w
    if type(d) is float and d == 0:
        return _over(a, c), _over(b, c)
    if type(c) is float and c == 0:
        return _over(b, d), _minus(0.0, _over(a, d))
    scale = _scale_of(c, d)
    if type(scale) is float:
        return _by_formula(z, w)
    p, q = _times(c, scale), _times(d, scale)
    square = c * p + d * q
    return _over(_plus(_times(a, p), _times(b, q)), square), _over(_minus(_times(b, p), _times(a, q)), square)


def _by_formula(z: Pair, w: Pair) -> Pair:
    """Each part as one operation, whose bound knows that its top and bottom move together."""
    args = [part for part in (*z, *w) if isinstance(part, Quantity)]
    layout = tuple([unit_of(part) if isinstance(part, Quantity) else part for part in (*z, *w)])
    real, imag = (apply(Quantity, operation, args) for operation in _quotient_operations(layout))
    return real, imag


@lru_cache(maxsize=256)
def _quotient_operations(layout: tuple[Unit | float, ...]) -> list[Operation]:
    """For each of the four parts, `layout` has the unit of a quantity or the value of a constant."""
    builder, units = Builder(), [each for each in layout if isinstance(each, Unit)]
    inputs = builder.inputs(len(units))
    given = iter(inputs)
    a, b, c, d = (next(given) if isinstance(each, Unit) else builder.const(each) for each in layout)
    z, w = (builder.add("add", real, builder.add("mul", builder.add("j"), imag)) for real, imag in ((a, b), (c, d)))
    return [Operation(part, units) for part in split(builder.finish(inputs, [builder.add("div", z, w)]))]


def _scale_of(real: Part, imag: Part) -> Part:
    """1, or where the square of the size would leave the range of floats, a power of two that brings it near 1."""
    a, b = (part if isinstance(part, float) else part.value for part in (real, imag))
    least, most = _SAFE_TO_SQUARE
    if isinstance(a, float) and isinstance(b, float) and least < abs(a) + abs(b) < most:
        return 1.0
    size = np.maximum(np.abs(a), np.abs(b))
    if not ((size > most) | ((size < least) & (size > 0))).any():
        return 1.0
    return operand(near_one(size))
