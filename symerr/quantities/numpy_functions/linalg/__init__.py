"""`numpy.linalg` on real and complex quantities, which NumPy's own types do not cover."""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from symerr.errors import SymerrError
from symerr.graph.node import unit_of
from symerr.graph.primitive import Primitive
from symerr.graph.walk import Degree, as_trial, degrees
from symerr.primitives.decompositions import Cholesky, Eigenvalues, Eigenvectors, SingularValues
from symerr.primitives.inverses import Determinant, Solution, is_singular, is_square, solved
from symerr.quantities.complex import ComplexQuantity, real_or_complex
from symerr.quantities.numpy_functions import handles
from symerr.quantities.operations import apply_elementary, elementary, in_unit, take
from symerr.quantities.quantity import Quantity, operand
from symerr.units.unit import PLAIN

_EPSILON = float(np.finfo(float).eps)


class MatrixError(SymerrError, np.linalg.LinAlgError):
    """Also a LinAlgError, as NumPy raises."""


class EighResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


class SVDResult(NamedTuple):
    U: Any
    S: Any
    Vh: Any


class QRResult(NamedTuple):
    Q: Any
    R: Any


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


def require_values(x: Any, what: str) -> None:
    """Every cell counts in every result, so none can be left out."""
    if np.isnan(x.value).any():
        place = np.argwhere(np.isnan(np.atleast_1d(x.value)))[0].tolist()
        raise SymerrError(f"{what} needs every value, but the one at {place} is missing")
    if (unit := unit_of(_parts(x)[0])).offset:
        raise SymerrError(f"{what} cannot take temperatures in {unit}", hint="convert to K, or subtract a reference")


def computed(origin: Primitive, *args: Quantity, value: Any = None) -> Quantity:
    if value is None:
        values = [as_trial(arg.value) for arg in args]
        with np.errstate(all="ignore"):
            value = origin.replay(values, values)[..., 0]
    if np.isinf(value).any():
        raise SymerrError("the result is too large: sizes up to 1.8e308 can be held")
    return Quantity.made(np.ascontiguousarray(value) if value.ndim else float(value), origin, args)


def _parts(x: Any) -> list[Quantity]:
    return [x.real, x.imag] if isinstance(x, ComplexQuantity) else [x]


def _matrices(given: Any, name: str, square: bool = False, alone: bool = False) -> Any:
    a = real_or_complex(given)
    if a.ndim < 2 or not a.size or (square and not is_square(a.shape)) or (alone and a.ndim > 2):
        wanted = f"{'one' if alone else 'a'} {'square ' * square}matrix"
        raise MatrixError(
            f"{name} needs {wanted}, but gets {f'an array of shape {a.shape}' if a.shape else 'a number'}"
        )
    require_values(a, name)
    return a


def _real_matrices(given: Any, name: str, square: bool = False) -> Any:
    if isinstance(a := _matrices(given, name, square), ComplexQuantity):
        raise SymerrError(f"numpy.linalg.{name} gives this only for real quantities")
    return a


def _which(is_wrong: Any) -> str:
    return f"the matrix at {np.argwhere(is_wrong)[0].tolist()} of the stack" if np.ndim(is_wrong) else "the matrix"


def _is_exact(x: Any) -> bool:
    found = degrees(_parts(x))
    return all([found[part] is Degree.EXACT for part in _parts(x)])


def _adjoint(a: Any) -> Any:
    a = np.swapaxes(a, -1, -2)
    return a.conj() if np.iscomplexobj(a) else a


def _as_real(a: Any) -> Any:
    """The real matrix of twice the size that acts as a complex one does."""
    return np.concatenate([np.concatenate([a.real, -a.imag], -1), np.concatenate([a.imag, a.real], -1)], -2)


def _in_units_of(plain: Any, like: Any, power: int = 1) -> Any:
    unit = unit_of(_parts(like)[0])
    return (
        real_or_complex(plain) * apply_elementary("unit", operand(1.0), data=unit**power)
        if unit
        else real_or_complex(plain)
    )


def _solution(a: Any, b: Any = None) -> Any:
    """Of stacks of one shape. With no b, the inverse."""
    size = a.shape[-1]
    if isinstance(a, ComplexQuantity):
        b = operand(np.broadcast_to(np.eye(size), a.shape)) if b is None else b
        parts: Any = _parts(b) if isinstance(b, ComplexQuantity) else [b, np.zeros(b.shape)]
        whole = _solution(_as_real(a), np.concatenate(parts, -2))
        return ComplexQuantity(whole[..., :size, :], whole[..., size:, :])
    if isinstance(b, ComplexQuantity):
        return b.by_part(lambda part: _solution(a, part))
    sides = None if b is None else b.value.reshape(*a.shape[:-1], -1)
    with np.errstate(all="ignore"):  # one factorisation gives the solution and the inverse
        identity = np.broadcast_to(np.eye(size), a.shape)
        both = solved(a.value, None if sides is None else np.concatenate([identity, sides], -1))
    inverse = np.ascontiguousarray(both[..., :size])
    if (singular := is_singular(a.value, inverse)).any():
        hint = "a row is a combination of the others, as far as floats can tell"
        raise MatrixError(f"{_which(singular)} is singular, so it has no inverse", hint=hint)
    if b is None:
        return computed(Solution(unit_of(a) ** -1), a, value=inverse)
    origin = Solution(unit_of(b) / unit_of(a), None, (a.value, inverse))
    found = computed(origin, a, b, value=both[..., size:].reshape(b.shape))
    return in_unit(found, elementary("div", (unit_of(b), unit_of(a))).unit)


def inv(a: Any) -> Any:
    return _solution(_matrices(a, "inv", square=True))


def solve(a: Any, b: Any) -> Any:
    a, b = _matrices(a, "solve", square=True), real_or_complex(b)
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
    found = _solution(*(x if x.shape[:-2] == stack else np.broadcast_to(x, stack + x.shape[-2:]) for x in (a, columns)))
    return found[..., 0] if b.ndim == 1 else found


def det(a: Any) -> Any:
    a = _matrices(a, "det", square=True)
    parts = _parts(a)
    found = [
        computed(Determinant(part, unit_of(parts[0]) ** a.shape[-1]), *parts) for part in ("real", "imag")[: len(parts)]
    ]
    return ComplexQuantity(found[0], found[1]) if isinstance(a, ComplexQuantity) else found[0]


def slogdet(a: Any) -> SlogdetResult:
    a = _real_matrices(a, "slogdet", square=True)
    if unit_of(a).dimension:
        raise SymerrError(f"slogdet takes a logarithm, so it needs plain numbers, not {a.unit}")
    a = a.to("")
    if (singular := is_singular(a.value, solved(a.value))).any():
        raise MatrixError(f"{_which(singular)} is singular, so its determinant has no logarithm")
    return SlogdetResult(np.linalg.slogdet(a.value)[0], computed(Determinant("log", PLAIN), a))


def _mirrored(a: Any, triangle: str) -> Any:
    """NumPy reads just one triangle of a matrix that it takes as symmetric."""
    if str(triangle).upper() not in ("L", "U"):
        raise SymerrError(f'UPLO is "L" or "U", not {triangle!r}')
    cells, below = np.arange(a.size).reshape(a.shape), np.tri(a.shape[-1], dtype=bool)
    is_read = below if triangle.upper() == "L" else below.T
    rows = np.where(is_read, cells, cells.mT)
    if isinstance(a, ComplexQuantity):
        return ComplexQuantity(take(a.real, rows), take(a.imag, rows) * (1.0 * is_read - is_read.T))
    return take(a, rows)


def _values_of(kind: type[Eigenvalues | SingularValues], a: Any) -> Any:
    if isinstance(a, ComplexQuantity):  # its real form has each value twice
        twice = _values_of(kind, _as_real(a))
        return (twice[..., ::2] + twice[..., 1::2]) / 2
    return computed(kind(unit_of(a)), a)


def eigvalsh(a: Any, UPLO: str = "L") -> Any:
    return _values_of(Eigenvalues, _mirrored(_matrices(a, "eigvalsh", square=True), UPLO))


def _require_distinct(values: Any, what: str) -> None:
    noise = 8 * values.shape[-1] * _EPSILON * np.abs(values).max(axis=-1, keepdims=True)
    if (are_equal := (np.abs(np.diff(values)) <= noise).any(axis=-1)).any():
        hint = "ask for the values alone, with eigvalsh or svdvals"
        raise MatrixError(f"{_which(are_equal)} has equal {what}, so its vectors are not determined", hint=hint)


def eigh(a: Any, UPLO: str = "L") -> EighResult:
    a = _real_matrices(a, "eigh", square=True)
    symmetric = _mirrored(a, UPLO)
    values, numpys = _values_of(Eigenvalues, symmetric), np.linalg.eigh(a.value, UPLO)[1]  # type: ignore[call-overload]
    if _is_exact(a):
        return EighResult(values, operand(numpys))
    _require_distinct(values.value, "eigenvalues")
    return EighResult(values, _signed_as(computed(Eigenvectors(PLAIN), symmetric), numpys))


def _signed_as(vectors: Any, others: Any) -> Any:
    is_opposed = (vectors.value * others).sum(axis=-2, keepdims=True) < 0
    return vectors * np.where(is_opposed, -1.0, 1.0) if is_opposed.any() else vectors


def svdvals(x: Any) -> Any:
    return _values_of(SingularValues, _matrices(x, "svd"))


def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    a = _mirrored(_matrices(a, "svd", square=True), "L") if hermitian else a
    if not compute_uv:
        return svdvals(a)
    a = _real_matrices(a, "svd")
    values, is_exact = svdvals(a), _is_exact(a)
    left, sizes, right = np.linalg.svd(a.value, full_matrices and is_exact, hermitian=hermitian)
    if is_exact:
        return SVDResult(operand(left), values, operand(right))
    if full_matrices and not is_square(a.shape):
        message = "svd cannot give the extra vectors of a matrix that is not square, since they are not determined"
        raise MatrixError(message, hint="pass full_matrices=False")
    _require_distinct(np.concatenate([sizes, 0 * sizes[..., :1]], -1) ** 2, "or zero singular values")
    is_tall = a.shape[-2] >= a.shape[-1]
    tall, central = (a, right.mT) if is_tall else (_adjoint(a), left)
    # In the central vectors, the product with its transpose is nearly diagonal, and so loses no digits.
    turned = tall @ central
    turn = computed(Eigenvectors(PLAIN), _adjoint(turned) @ turned)[..., ::-1]
    turn = _signed_as(turn, np.eye(turn.shape[-1]))
    short, long = central @ turn, turned @ turn / values[..., None, :]
    return SVDResult(long, values, _adjoint(short)) if is_tall else SVDResult(short, values, _adjoint(long))


def cholesky(a: Any, *, upper: bool = False) -> Any:
    symmetric = _mirrored(_real_matrices(a, "cholesky", square=True), "U" if upper else "L")
    root = elementary("sqrt", (unit_of(symmetric),)).unit
    lower = computed(Cholesky(root), in_unit(symmetric, root**2))
    if (failed := np.isnan(lower.value).any(axis=(-2, -1))).any():
        raise MatrixError(f"{_which(failed)} is not positive definite, so it has no Cholesky factor")
    return _adjoint(lower) if upper else lower


def _orthonormalised(a: Any, name: str, least_share: Any = 0.0) -> tuple[Any, Any]:
    """A tall matrix times the constant R⁻¹ of its value, and that R. Its normal equations then lose no digits."""
    sizes = np.linalg.svd(a.value, compute_uv=False)
    lengths = np.linalg.norm(a.value, axis=-2, keepdims=True)
    scaled = np.linalg.svd(a.value / np.where(lengths > 0, lengths, 1.0), compute_uv=False)
    lacking = (sizes[..., -1] <= least_share * sizes[..., 0]) | (scaled[..., -1] <= max(a.shape[-2:]) * _EPSILON)
    if lacking.any():
        hint = "drop the columns that are combinations of others"
        raise MatrixError(f"{name} needs full rank to give an uncertainty, but {_which(lacking)} lacks it", hint=hint)
    triangle = np.linalg.qr(a.value, mode="r")
    return a @ np.linalg.inv(triangle), triangle


def _least_squares(a: Any, b: Any, name: str, least_share: Any) -> Any:
    """With no b, the pseudo-inverse."""
    if _is_exact(a):
        inverse = _in_units_of(np.linalg.pinv(a.value, least_share), a, -1)
    elif a.shape[-2] < a.shape[-1]:
        inverse = _adjoint(_least_squares(_adjoint(a), None, name, least_share))
    else:
        q, triangle = _orthonormalised(a, name, least_share)
        return np.linalg.inv(triangle) @ solve(_adjoint(q) @ q, _adjoint(q) if b is None else _adjoint(q) @ b)
    return inverse if b is None else inverse @ b


def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Any:
    a = _mirrored(_matrices(a, "pinv", square=True), "L") if hermitian else _matrices(a, "pinv")
    return _least_squares(a, None, "pinv", next(share for share in (rcond, rtol, 1e-15) if share is not None))


def lstsq(a: Any, b: Any, rcond: float | None = None) -> tuple[Any, Any, int, Any]:
    a, b = _matrices(a, "lstsq", alone=True), real_or_complex(b)
    require_values(b, "lstsq")
    if b.ndim not in (1, 2) or len(b) != len(a) or not b.size:
        raise MatrixError(f"lstsq cannot pair a matrix of shape {a.shape} with a right side of shape {b.shape}")
    share = max(a.shape) * _EPSILON if rcond is None else _EPSILON if rcond < 0 else rcond
    columns, sizes = b[:, None] if b.ndim == 1 else b, svdvals(a)
    x, rank = _least_squares(a, columns, "lstsq", share), int((sizes.value > share * sizes.value[0]).sum())
    misfit = _squares(a @ x - columns).sum(0) if rank == a.shape[1] < len(a) else operand(np.empty(0))
    return x[:, 0] if b.ndim == 1 else x, misfit, rank, sizes


def qr(a: Any, mode: str = "reduced") -> Any:
    a = _real_matrices(a, "qr")
    height, width = a.shape[-2:]
    if mode not in ("reduced", "r") and not (mode == "complete" and height <= width):
        raise SymerrError(f'numpy.linalg.qr has the modes "reduced" and "r" for these quantities, not {mode!r}')
    near, _ = _orthonormalised(a if height >= width else a[..., :height], "qr")
    q = near @ inv(cholesky(_adjoint(near) @ near, upper=True))
    r = (_adjoint(q) @ a) * np.triu(np.ones((min(height, width), width)))
    return r if mode == "r" else QRResult(q, r)


def _squares(x: Any) -> Any:
    return reduce(operator.add, [part * part for part in _parts(x)])


def _vector_norm(x: Any, order: Any) -> Any:
    """Along the last axis."""
    if isinstance(order, str):
        raise SymerrError(f"a vector has no norm of order {order!r}")
    if order == 0:
        return operand(np.count_nonzero(x.value, axis=-1))
    if order in (math.inf, -math.inf):
        return (np.max if order > 0 else np.min)(abs(x), -1)
    if order in (None, 2):
        size = np.abs(x.value).max(axis=-1, initial=0.0)
        if ((size < 1e100) & ((size > 1e-100) | (size == 0))).all():
            return np.sqrt(_squares(x).sum(-1))
        size = np.where(size > 0, size, 1.0)
        return np.sqrt(_squares(x / size[..., None]).sum(-1)) * size
    return abs(x).sum(-1) if order == 1 else (abs(x) ** order).sum(-1) ** (1 / order)


def _matrix_norm(x: Any, order: Any) -> Any:
    """Along the last two axes."""
    if order in (None, "fro", "f"):
        return _vector_norm(x.reshape(*x.shape[:-2], -1), 2)
    if order in ("nuc", 2, -2):
        return svdvals(x).sum(-1) if order == "nuc" else svdvals(x)[..., 0 if order == 2 else -1]
    if order not in (1, -1, math.inf, -math.inf):
        raise SymerrError(f"a matrix has no norm of order {order!r}")
    return (np.max if order > 0 else np.min)(abs(x).sum(-2 if abs(order) == 1 else -1), -1)


def _norm(x: Any, order: Any, axis: Any, keepdims: bool, is_vector: bool) -> Any:
    x = real_or_complex(x)
    require_values(x, "norm")
    try:
        axes = np.lib.array_utils.normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    except (ValueError, TypeError):
        raise SymerrError(f"norm cannot take the axis {axis} of an array of shape {x.shape}") from None
    kept, moved = x.ndim - len(axes), np.moveaxis(x, axes, range(-len(axes), 0))
    if is_vector or len(axes) == 1:
        found = _vector_norm(moved if len(axes) == 1 else moved.reshape(*moved.shape[:kept], -1), order)
    elif len(axes) == 2:
        found = _matrix_norm(moved, order)
    else:
        raise SymerrError(f"norm needs a vector or a matrix, but gets {len(axes)} axes")
    return found.reshape([1 if at in axes else size for at, size in enumerate(x.shape)]) if keepdims else found


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    return _norm(x, ord, axis, keepdims, is_vector=ord is None and axis is None)


def cond(x: Any, p: Any = None) -> Any:
    if p in (None, 2, -2):
        sizes = svdvals(x)
        return sizes[..., -1] / sizes[..., 0] if p == -2 else sizes[..., 0] / sizes[..., -1]
    return _matrix_norm(_matrices(x, "cond", square=True), p) * _matrix_norm(inv(x), p)


def matrix_power(a: Any, n: Any) -> Any:
    a = _matrices(a, "matrix_power", square=True)
    if not isinstance(n, int | np.integer):
        raise SymerrError(f"matrix_power needs a whole number as its exponent, not {n!r}")
    if n < 0:
        return matrix_power(inv(a), -n)
    if n < 2:
        return a if n else operand(np.broadcast_to(np.eye(a.shape[-1]), a.shape))
    half = matrix_power(a, n // 2)
    return half @ half @ a if n % 2 else half @ half


def tensorinv(a: Any, ind: int = 2) -> Any:
    return inv(a.reshape(math.prod(a.shape[:ind]), -1)).reshape(a.shape[ind:] + a.shape[:ind])


def tensorsolve(a: Any, b: Any, axes: Any = None) -> Any:
    a, b = real_or_complex(a), real_or_complex(b)
    a = a if axes is None else np.moveaxis(a, axes, range(-len(axes), 0))
    return solve(a.reshape(b.size, -1), b.reshape(-1)).reshape(a.shape[b.ndim :])


_OWN = inv, solve, det, slogdet, eigvalsh, eigh, svdvals, svd, cholesky, pinv, lstsq, qr, norm, cond, matrix_power
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{function.__name__: function for function in (*_OWN, tensorinv, tensorsolve)},
    "vector_norm": lambda x, *, axis=None, keepdims=False, ord=2: _norm(x, ord, axis, keepdims, is_vector=True),
    "matrix_norm": lambda x, *, keepdims=False, ord="fro": _norm(x, ord, (-2, -1), keepdims, is_vector=False),
    "matrix_rank": lambda A, *args, **options: np.linalg.matrix_rank(
        _matrices(A, "matrix_rank").value, *args, **options
    ),
}
for _name, _handler in _FUNCTIONS.items():
    handles(f"linalg.{_name}", f"complex linalg.{_name}")(_handler)
