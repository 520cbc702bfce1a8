"""Systems that are not square: least squares, the pseudo-inverse and the QR factors."""

from typing import NamedTuple

import numpy as np

from symerr.arrays import Array, Numbers
from symerr.errors import SymerrError
from symerr.graph.node import unit_of
from symerr.quantities.complex import real_or_complex
from symerr.quantities.numpy_functions.linalg.matrices import (
    EPSILON,
    MatrixError,
    RealOrComplex,
    adjoint,
    in_linalg,
    is_exact,
    matrices,
    parts_of,
    real_matrices,
    require_values,
    which,
)
from symerr.quantities.numpy_functions.linalg.norms import squares
from symerr.quantities.numpy_functions.linalg.spectra import cholesky, hermitian_from, svdvals
from symerr.quantities.numpy_functions.linalg.systems import inv, solve
from symerr.quantities.operations import apply_elementary
from symerr.quantities.quantity import Quantity, operand


class QRResult(NamedTuple):
    Q: Quantity
    R: Quantity


def _orthonormalised(a: RealOrComplex, name: str, least_share: Numbers = 0.0) -> tuple[RealOrComplex, Array]:
    """A tall matrix times the constant R⁻¹ of its value, and that R. Its normal equations then lose no digits."""
    sizes = np.linalg.svd(a.value, compute_uv=False)
    lengths = np.hypot.reduce(np.abs(a.value), axis=-2, keepdims=True)
    scaled = np.linalg.svd(a.value / np.where(lengths > 0, lengths, 1.0), compute_uv=False)
    lacking = (sizes[..., -1] <= least_share * sizes[..., 0]) | (scaled[..., -1] <= max(a.shape[-2:]) * EPSILON)
    if lacking.any():
        hint = "drop the columns that are combinations of others"
        raise MatrixError(f"{name} needs full rank to give an uncertainty, but {which(lacking)} lacks it", hint=hint)
    triangle = np.asarray(np.linalg.qr(a.value, mode="r"))
    return a @ np.linalg.inv(triangle), triangle


def _least_squares(a: RealOrComplex, b: RealOrComplex | None, name: str, least_share: Numbers) -> RealOrComplex:
    """With no b, the pseudo-inverse."""
    if is_exact(a):
        inverse = real_or_complex(np.linalg.pinv(a.value, least_share))
        if unit := unit_of(parts_of(a)[0]):
            inverse = inverse * apply_elementary("unit", operand(1.0), data=unit**-1)
    elif a.shape[-2] < a.shape[-1]:
        inverse = adjoint(_least_squares(adjoint(a), None, name, least_share))
    else:
        q, triangle = _orthonormalised(a, name, least_share)
        turned = solve(adjoint(q) @ q, adjoint(q) if b is None else adjoint(q) @ b)
        return real_or_complex(np.linalg.inv(triangle)) @ turned
    return inverse if b is None else inverse @ b


@in_linalg
def pinv(
    a: object, rcond: Numbers | None = None, hermitian: bool = False, *, rtol: Numbers | None = None
) -> RealOrComplex:
    a = hermitian_from(matrices(a, "pinv", square=True), "L") if hermitian else matrices(a, "pinv")
    return _least_squares(a, None, "pinv", next(share for share in (rcond, rtol, 1e-15) if share is not None))


@in_linalg
def lstsq(a: object, b: object, rcond: float | None = None) -> tuple[RealOrComplex, Quantity, int, Quantity]:
    a, b = matrices(a, "lstsq", alone=True), real_or_complex(b)
    require_values(b, "lstsq")
    if b.ndim not in (1, 2) or len(b) != len(a) or not b.size:
        raise MatrixError(f"lstsq cannot pair a matrix of shape {a.shape} with a right side of shape {b.shape}")
    share = max(a.shape) * EPSILON if rcond is None else EPSILON if rcond < 0 else rcond
    columns, sizes = b[:, None] if b.ndim == 1 else b, svdvals(a)
    x, rank = _least_squares(a, columns, "lstsq", share), int(np.sum(sizes.value > share * np.max(sizes.value)))
    misfit = squares(a @ x - columns).sum(0) if rank == a.shape[1] < len(a) else operand(np.empty(0))
    return x[:, 0] if b.ndim == 1 else x, misfit, rank, sizes


@in_linalg
def qr(a: object, mode: str = "reduced") -> Quantity | QRResult:
    a = real_matrices(a, "qr")
    height, width = a.shape[-2:]
    if mode not in ("reduced", "r") and not (mode == "complete" and height <= width):
        raise SymerrError(f'numpy.linalg.qr has the modes "reduced" and "r" for these quantities, not {mode!r}')
    near = _orthonormalised(a if height >= width else a[..., :height], "qr")[0].real
    q = near @ inv(cholesky(adjoint(near) @ near, upper=True))
    r = (adjoint(q) @ a) * np.triu(np.ones((min(height, width), width)))
    return r if mode == "r" else QRResult(q, r)
