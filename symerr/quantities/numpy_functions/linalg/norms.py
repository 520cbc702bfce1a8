"""Norms of vectors and matrices, and the condition and the rank."""

import math
import operator
from functools import reduce
from typing import TypeAlias

import numpy as np

from symerr.arrays import Index, Numbers
from symerr.errors import SymerrError
from symerr.quantities.complex import real_or_complex
from symerr.quantities.numpy_functions.linalg.matrices import (
    EPSILON,
    MatrixError,
    RealOrComplex,
    in_linalg,
    matrices,
    of_same_kind,
    parts_of,
    require_values,
    which,
)
from symerr.quantities.numpy_functions.linalg.spectra import svdvals
from symerr.quantities.numpy_functions.linalg.systems import inv
from symerr.quantities.numpy_functions.operands import called
from symerr.quantities.operations import Axes
from symerr.quantities.quantity import Quantity, operand

Order: TypeAlias = float | str | None

_SAFE_DECADES = 200  # of the powers that are summed


def squares(x: RealOrComplex) -> Quantity:
    return reduce(operator.add, [part * part for part in parts_of(x)])


def _vector_norm(x: RealOrComplex, order: Order) -> Quantity:
    """Along the last axis."""
    if isinstance(order, str):
        raise SymerrError(f"a vector has no norm of order {order!r}")
    if order == 0:
        return operand(np.count_nonzero(x.value, axis=-1))
    if (order := order or 2) in (math.inf, -math.inf):
        return called("max" if order > 0 else "min", abs(x), -1)
    if order == 1:
        return abs(x).sum(-1)
    cells = np.abs(x.value)
    size = cells.max(axis=-1, initial=0.0) if order > 0 else cells.min(axis=-1)
    size = np.where(size > 0, size, 1.0)
    if (np.abs(order * np.log10(size)) < _SAFE_DECADES).all():
        return _root_of_powers(x, order)
    return _root_of_powers(x / size[..., None], order) * size


def _root_of_powers(x: RealOrComplex, order: float) -> Quantity:
    return called("sqrt", squares(x).sum(-1)) if order == 2 else (abs(x) ** order).sum(-1) ** (1 / order)


def _matrix_norm(x: RealOrComplex, order: Order) -> Quantity:
    """Along the last two axes."""
    if order in (None, "fro", "f"):
        return _vector_norm(x.reshape(*x.shape[:-2], -1), 2)
    if order in ("nuc", 2, -2):
        return svdvals(x).sum(-1) if order == "nuc" else svdvals(x)[..., 0 if order == 2 else -1]
    if order not in (1, -1, math.inf, -math.inf):
        raise SymerrError(f"a matrix has no norm of order {order!r}")
    return called("max" if order in (1, math.inf) else "min", abs(x).sum(-2 if order in (1, -1) else -1), -1)


def _norm(x: object, order: Order, axis: Axes, keepdims: bool, is_vector: bool) -> Quantity:
    x = real_or_complex(x)
    require_values(x, "norm")
    try:
        axes = np.lib.array_utils.normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    except (ValueError, TypeError):
        raise SymerrError(f"norm cannot take the axis {axis} of an array of shape {x.shape}") from None
    kept, moved = x.ndim - len(axes), of_same_kind("moveaxis", x, axes, range(-len(axes), 0))
    if is_vector or len(axes) == 1:
        found = _vector_norm(moved if len(axes) == 1 else moved.reshape(*moved.shape[:kept], -1), order)
    elif len(axes) == 2:
        found = _matrix_norm(moved, order)
    else:
        raise SymerrError(f"norm needs a vector or a matrix, but gets {len(axes)} axes")
    return found.reshape([1 if at in axes else size for at, size in enumerate(x.shape)]) if keepdims else found


@in_linalg
def norm(x: object, ord: Order = None, axis: Axes = None, keepdims: bool = False) -> Quantity:
    return _norm(x, ord, axis, keepdims, is_vector=ord is None and axis is None)


@in_linalg
def vector_norm(x: object, *, axis: Axes = None, keepdims: bool = False, ord: Order = 2) -> Quantity:
    return _norm(x, ord, axis, keepdims, is_vector=True)


@in_linalg
def matrix_norm(x: object, *, keepdims: bool = False, ord: Order = "fro") -> Quantity:
    return _norm(x, ord, (-2, -1), keepdims, is_vector=False)


@in_linalg
def cond(x: object, p: Order = None) -> Quantity:
    if p not in (None, 2, -2):
        return _matrix_norm(matrices(x, "cond", square=True), p) * _matrix_norm(inv(x), p)
    sizes = svdvals(x)
    largest, least = sizes[..., 0], sizes[..., -1]
    if p == -2:
        return least / largest
    if np.any(singular := least.value <= EPSILON * largest.value):
        raise MatrixError(f"{which(singular)} is singular as far as floats can tell, so its condition has no value")
    return largest / least


@in_linalg
def matrix_rank(
    A: object, tol: Numbers | None = None, hermitian: bool = False, *, rtol: Numbers | None = None
) -> Index:
    ranks: Index = np.linalg.matrix_rank(matrices(A, "matrix_rank").value, tol, hermitian, rtol=rtol)
    return ranks
