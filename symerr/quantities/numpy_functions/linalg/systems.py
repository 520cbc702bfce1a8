"""Square systems of equations: solutions, inverses and determinants."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array, Numbers
from symerr.errors import SymerrError
from symerr.graph.node import unit_of
from symerr.primitives.inverses import Determinant, Solution, is_singular, solved
from symerr.quantities.complex import ComplexQuantity, real_or_complex
from symerr.quantities.numpy_functions.linalg.matrices import (
    MatrixError,
    RealOrComplex,
    as_real,
    computed,
    in_linalg,
    matrices,
    of_same_kind,
    parts_of,
    real_matrices,
    require_values,
    which,
)
from symerr.quantities.numpy_functions.operands import called
from symerr.quantities.operations import elementary, in_unit
from symerr.quantities.quantity import Quantity, operand
from symerr.units.unit import PLAIN


class SlogdetResult(NamedTuple):
    sign: Numbers
    logabsdet: Quantity


def _solution(a: RealOrComplex, b: RealOrComplex | None = None) -> RealOrComplex:
    """Of stacks of one shape. With no b, the inverse."""
    if isinstance(a, ComplexQuantity):
        size = a.shape[-1]
        b = operand(np.broadcast_to(np.eye(size), a.shape)) if b is None else b
        parts = [b.real, b.imag] if isinstance(b, ComplexQuantity) else [b, np.zeros(b.shape)]
        whole = _real_solution(as_real(a), called("concatenate", parts, -2))
        return ComplexQuantity(whole[..., :size, :], whole[..., size:, :])
    if isinstance(b, ComplexQuantity):
        return b.by_part(lambda part: _real_solution(a, part))
    return _real_solution(a, b)


def _real_solution(a: Quantity, b: Quantity | None) -> Quantity:
    size, cells = a.shape[-1], np.asarray(a.value)
    # One factorisation gives the solution and the inverse.
    both = solved(cells, None if b is None else _after_identity(np.asarray(b.value).reshape(*cells.shape[:-1], -1)))
    inverse = np.ascontiguousarray(both[..., :size])
    if np.count_nonzero(singular := is_singular(cells, inverse)):
        hint = "a row is a combination of the others, as far as floats can tell"
        raise MatrixError(f"{which(singular)} is singular, so it has no inverse", hint=hint)
    if b is None:
        return computed(Solution(unit_of(a) ** -1), a, value=inverse)
    of_b, of_a = unit_of(b), unit_of(a)
    found = computed(Solution(of_b / of_a, None, (cells, inverse)), a, b, value=both[..., size:].reshape(b.shape))
    return in_unit(found, elementary("div", (of_b, of_a)).unit)


def _after_identity(columns: Array) -> Array:
    *stack, size, count = columns.shape
    both = np.zeros((*stack, size + count, size))  # column by column, as LAPACK reads it
    both.reshape(*stack, -1)[..., : size * size : size + 1] = 1
    both[..., size:, :] = columns.mT
    return both.mT


@in_linalg
def inv(a: object) -> RealOrComplex:
    return _solution(matrices(a, "inv", square=True))


@in_linalg
def solve(a: object, b: object) -> RealOrComplex:
    a, b = matrices(a, "solve", square=True), real_or_complex(b)
    require_values(b, "solve")
    if b.shape == a.shape[:-1] == a.shape[:1] and isinstance(a, Quantity):
        return _solution(a, b)
    columns = b[:, None] if b.ndim == 1 else b
    try:
        stack = np.broadcast_shapes(a.shape[:-2], columns.shape[:-2])
    except ValueError:
        stack = None
    if stack is None or not b.ndim or not b.size or columns.shape[-2] != a.shape[-1]:
        raise MatrixError(f"solve cannot pair a matrix of shape {a.shape} with a right side of shape {b.shape}")
    sides = [
        x if x.shape[:-2] == stack else of_same_kind("broadcast_to", x, stack + x.shape[-2:]) for x in (a, columns)
    ]
    found = _solution(*sides)
    return found[..., 0] if b.ndim == 1 else found


@in_linalg
def det(a: object) -> RealOrComplex:
    a = matrices(a, "det", square=True)
    parts = parts_of(a)
    found = [
        computed(Determinant(part, unit_of(parts[0]) ** a.shape[-1]), *parts) for part in ("real", "imag")[: len(parts)]
    ]
    return ComplexQuantity(found[0], found[1]) if isinstance(a, ComplexQuantity) else found[0]


@in_linalg
def slogdet(a: object) -> SlogdetResult:
    a = real_matrices(a, "slogdet", square=True)
    if unit_of(a).dimension:
        raise SymerrError(f"slogdet takes a logarithm, so it needs plain numbers, not {a.unit}")
    plain = a.to("")
    cells = np.asarray(plain.value)
    if (singular := is_singular(cells, solved(cells))).any():
        raise MatrixError(f"{which(singular)} is singular, so its determinant has no logarithm")
    return SlogdetResult(np.linalg.slogdet(cells)[0], computed(Determinant("log", PLAIN), plain))


@in_linalg
def matrix_power(a: object, n: object) -> RealOrComplex:
    a = matrices(a, "matrix_power", square=True)
    if not isinstance(n, int | np.integer):
        raise SymerrError(f"matrix_power needs a whole number as its exponent, not {n!r}")
    if n < 0:
        return matrix_power(inv(a), -n)
    if n < 2:
        return a if n else operand(np.broadcast_to(np.eye(a.shape[-1]), a.shape))
    half = matrix_power(a, n // 2)
    return half @ half @ a if n % 2 else half @ half


@in_linalg
def tensorinv(a: RealOrComplex, ind: int = 2) -> RealOrComplex:
    return inv(a.reshape(math.prod(a.shape[:ind]), -1)).reshape(a.shape[ind:] + a.shape[:ind])


@in_linalg
def tensorsolve(a: object, b: object, axes: Sequence[int] | None = None) -> RealOrComplex:
    a, b = real_or_complex(a), real_or_complex(b)
    a = a if axes is None else of_same_kind("moveaxis", a, axes, range(-len(axes), 0))
    return solve(a.reshape(b.size, -1), b.reshape(-1)).reshape(a.shape[b.ndim :])
