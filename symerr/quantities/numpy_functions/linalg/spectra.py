"""Eigenvalues and singular values, with their vectors, and the Cholesky factor."""

from typing import NamedTuple

import numpy as np

from symerr.arrays import Array
from symerr.errors import SymerrError
from symerr.graph.node import unit_of
from symerr.primitives.decompositions import Cholesky, Eigenvalues, Eigenvectors, SingularValues
from symerr.primitives.inverses import is_square
from symerr.quantities.complex import ComplexQuantity
from symerr.quantities.numpy_functions.linalg.matrices import (
    EPSILON,
    MatrixError,
    RealOrComplex,
    adjoint,
    as_real,
    computed,
    in_linalg,
    is_exact,
    matrices,
    real_matrices,
    which,
)
from symerr.quantities.numpy_functions.operands import numbered
from symerr.quantities.operations import elementary, in_unit, take
from symerr.quantities.quantity import Quantity, operand
from symerr.quantities.scaling import near_one
from symerr.units.unit import PLAIN

_LEAST_GAP = 1e-3  # between two eigenvalues, of the u of the cell that couples their vectors


class EighResult(NamedTuple):
    eigenvalues: Quantity
    eigenvectors: Quantity


class SVDResult(NamedTuple):
    U: Quantity
    S: Quantity
    Vh: Quantity


def _triangle(a: RealOrComplex, triangle: str) -> Array:
    """1 in the cells that NumPy reads of a matrix that it takes as symmetric, and 0 in the others."""
    if str(triangle).upper() not in ("L", "U"):
        raise SymerrError(f'UPLO is "L" or "U", not {triangle!r}')
    return np.tri(a.shape[-1]) if triangle.upper() == "L" else np.tri(a.shape[-1]).T


def _symmetric(a: Quantity, triangle: str) -> Quantity:
    cells = numbered(a)
    return take(a, np.where(_triangle(a, triangle), cells, cells.mT))


def hermitian_from(a: RealOrComplex, triangle: str) -> RealOrComplex:
    if isinstance(a, Quantity):
        return _symmetric(a, triangle)
    is_read = _triangle(a, triangle)
    return ComplexQuantity(_symmetric(a.real, triangle), _symmetric(a.imag, triangle) * (is_read - is_read.T))


def _values_of(kind: type[Eigenvalues | SingularValues], a: RealOrComplex) -> Quantity:
    if isinstance(a, ComplexQuantity):  # its real form has each value twice
        twice = _values_of(kind, as_real(a))
        return (twice[..., ::2] + twice[..., 1::2]) / 2
    return computed(kind(unit_of(a)), a)


@in_linalg
def eigvalsh(a: object, UPLO: str = "L") -> Quantity:
    return _values_of(Eigenvalues, hermitian_from(matrices(a, "eigvalsh", square=True), UPLO))


def _require_gaps(values: Array, what: str, least: Array | float = 0.0) -> None:
    noise = 8 * values.shape[-1] * EPSILON * np.abs(values).max(axis=-1, keepdims=True)
    if (are_equal := (np.abs(np.diff(values)) <= np.fmax(noise, least)).any(axis=-1)).any():
        hint = "ask for the values alone, with eigvalsh or svdvals"
        raise MatrixError(f"{which(are_equal)} has equal {what}, so its vectors are not determined", hint=hint)


def _vectors(symmetric: Quantity, what: str) -> Quantity:
    """Values are also equal if they are far closer than they are known, where first order would turn vectors wildly."""
    values, central = np.linalg.eigh(symmetric.value)
    if values.shape[-1] > 1:
        couplings = ((symmetric @ central[..., 1:]) * central[..., :-1]).sum(-2)
        _require_gaps(values, what, _LEAST_GAP * couplings.u)
    return computed(Eigenvectors(PLAIN), symmetric)


def _signed_as(vectors: Quantity, others: Array) -> Quantity:
    is_opposed = (vectors.value * others).sum(axis=-2, keepdims=True) < 0
    return vectors * np.where(is_opposed, -1.0, 1.0) if is_opposed.any() else vectors


@in_linalg
def eigh(a: object, UPLO: str = "L") -> EighResult:
    a = real_matrices(a, "eigh", square=True)
    symmetric = _symmetric(a, UPLO)
    values, numpys = _values_of(Eigenvalues, symmetric), np.linalg.eigh(a.value, "L" if UPLO in "Ll" else "U")[1]
    if is_exact(a):
        return EighResult(values, operand(numpys))
    return EighResult(values, _signed_as(_vectors(symmetric, "eigenvalues"), numpys))


@in_linalg
def svdvals(x: object) -> Quantity:
    return _values_of(SingularValues, matrices(x, "svd"))


@in_linalg
def svd(
    a: object, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Quantity | SVDResult:
    a = hermitian_from(matrices(a, "svd", square=True), "L") if hermitian else a
    if not compute_uv:
        return svdvals(a)
    a = real_matrices(a, "svd")
    values, is_known = svdvals(a), is_exact(a)
    left, sizes, right = np.linalg.svd(a.value, full_matrices and is_known, hermitian=hermitian)
    if is_known:
        return SVDResult(operand(left), values, operand(right))
    if full_matrices and not is_square(a.shape):
        message = "svd cannot give the extra vectors of a matrix that is not square, since they are not determined"
        raise MatrixError(message, hint="pass full_matrices=False")
    scale = near_one(sizes[..., :1])
    _require_gaps(np.concatenate([sizes * scale, 0 * scale], -1) ** 2, "or zero singular values")
    is_tall = a.shape[-2] >= a.shape[-1]
    tall, central = (a, right.mT) if is_tall else (adjoint(a), left)
    # In the central vectors, the product with its transpose is nearly diagonal, and so loses no digits.
    turned = tall @ (central * scale[..., None])
    turn = _vectors(adjoint(turned) @ turned, "singular values")[..., ::-1]
    turn = _signed_as(turn, np.eye(turn.shape[-1]))
    short, long = central @ turn, turned @ turn / (values * scale)[..., None, :]
    return SVDResult(long, values, adjoint(short)) if is_tall else SVDResult(short, values, adjoint(long))


@in_linalg
def cholesky(a: object, *, upper: bool = False) -> Quantity:
    symmetric = _symmetric(real_matrices(a, "cholesky", square=True), "U" if upper else "L")
    root = elementary("sqrt", (unit_of(symmetric),)).unit
    lower = computed(Cholesky(root), in_unit(symmetric, root**2))
    if (failed := np.isnan(lower.value).any(axis=(-2, -1))).any():
        raise MatrixError(f"{which(failed)} is not positive definite, so it has no Cholesky factor")
    return adjoint(lower) if upper else lower
