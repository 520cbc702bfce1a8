"""NumPy's functions of complex quantities.

Each is written in NumPy's functions of real quantities, for which NumPy has no types.
"""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from symerr.errors import SymerrError
from symerr.quantities.arguments import is_complex
from symerr.quantities.complex import ComplexQuantity, as_complex, bilinear, polar, real_or_complex
from symerr.quantities.numpy_functions import Handler, handles


def _exp(z: Any) -> ComplexQuantity:
    return polar(np.exp(z.real), z.imag)


def _expm1(z: Any) -> ComplexQuantity:
    real = np.expm1(z.real) * np.cos(z.imag) - 2 * np.sin(z.imag / 2) ** 2
    return ComplexQuantity(real, np.exp(z.real) * np.sin(z.imag))


def _log(z: Any) -> ComplexQuantity:
    return ComplexQuantity(np.log(abs(z)), z.angle())


def _log1p(z: Any) -> ComplexQuantity:
    is_small = np.abs(z.value) < 0.5  # then 1 + z would lose digits; otherwise the other form could, near -1
    x, y = (np.where(is_small, part, 0) for part in (z.real, z.imag))
    real = np.where(is_small, np.log1p(x * (2 + x) + y**2) / 2, np.log(abs(1 + z)))
    return ComplexQuantity(real, (1 + z).angle())


def _sqrt(z: ComplexQuantity) -> Any:
    return z**0.5


def _sinh(z: Any) -> ComplexQuantity:
    return ComplexQuantity(np.sinh(z.real) * np.cos(z.imag), np.cosh(z.real) * np.sin(z.imag))


def _cosh(z: Any) -> ComplexQuantity:
    return ComplexQuantity(np.cosh(z.real) * np.cos(z.imag), np.sinh(z.real) * np.sin(z.imag))


def _tanh(z: Any) -> ComplexQuantity:
    """With nothing that overflows on a long line."""
    level, cosine, sine = np.tanh(z.real), np.cos(z.imag), np.sin(z.imag)
    return ComplexQuantity(level * cosine, sine) / ComplexQuantity(cosine, level * sine)


def _from(number: float, z: ComplexQuantity) -> ComplexQuantity:
    """number - z, in which an imaginary zero changes its sign. That picks NumPy's side of a branch cut."""
    return ComplexQuantity(number - z.real, -z.imag)


def _arcsin(z: Any) -> ComplexQuantity:
    """This and the next two are in Kahan's forms, which keep their digits near 0 and far from it."""
    below, above = _sqrt(_from(1, z)), _sqrt(1 + z)
    return ComplexQuantity(np.arctan2(z.real, (below * above).real), np.arcsinh((below.conj() * above).imag))


def _arccos(z: Any) -> ComplexQuantity:
    below, above = _sqrt(_from(1, z)), _sqrt(1 + z)
    return ComplexQuantity(2 * np.arctan2(below.real, above.real), np.arcsinh((above.conj() * below).imag))


def _arccosh(z: Any) -> ComplexQuantity:
    below, above = _sqrt(z - 1), _sqrt(z + 1)
    return ComplexQuantity(np.arcsinh((below.conj() * above).real), 2 * np.arctan2(below.imag, above.real))


def _arctanh(z: ComplexQuantity) -> ComplexQuantity:
    return (_log1p(z) - _log1p(_from(0, z))) / 2


def _turned(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """From sinh to sin, and the like."""
    return lambda z: function(1j * z) * -1j


_UFUNCS: dict[str, Handler] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "float_power": operator.pow,
    "matmul": operator.matmul,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "negative": operator.neg,
    "positive": operator.pos,
    "absolute": abs,
    "conjugate": ComplexQuantity.conjugate,
    "sign": lambda z: z / abs(z),
    "square": lambda z: z * z,
    "reciprocal": lambda z: 1 / z,
    "sqrt": _sqrt,
    "exp": _exp,
    "exp2": lambda z: _exp(z * math.log(2)),
    "expm1": _expm1,
    "log": _log,
    "log2": lambda z: _log(z) / math.log(2),
    "log10": lambda z: _log(z) / math.log(10),
    "log1p": _log1p,
    "sinh": _sinh,
    "cosh": _cosh,
    "tanh": _tanh,
    "sin": _turned(_sinh),
    "cos": lambda z: _cosh(1j * z),
    "tan": _turned(_tanh),
    "arcsin": _arcsin,
    "arccos": _arccos,
    "arctan": _turned(_arctanh),
    "arcsinh": _turned(_arcsin),
    "arccosh": _arccosh,
    "arctanh": _arctanh,
    "isnan": lambda z: np.isnan(z.value),
    "isinf": lambda z: np.isinf(z.value),
    "isfinite": lambda z: np.isfinite(z.value),
}


def _variance(z: Any, *args: Any, **options: Any) -> Any:
    z = z.whole_rows()
    return np.var(z.real, *args, **options) + np.var(z.imag, *args, **options)


def _product_of_rows(z: Any, axis: int | None = None) -> Any:
    """In pairs, so that a long column takes few steps."""
    z = z.ravel() if axis is None else np.moveaxis(z, axis, 0)
    if not len(z):
        return as_complex(np.ones(z.shape[1:]))
    odd_ones = []
    while len(z) > 1:
        odd_ones += [z[-1]] if len(z) % 2 else []
        z = z[:-1:2] * z[1::2]
    return math.prod(odd_ones, start=z[0])


def _vecdot(z: ComplexQuantity, w: object, *, axis: int = -1) -> ComplexQuantity:
    return _bilinear(np.vecdot, z.conj(), w, axis=axis)


def _polyval(coefficients: Any, x: Any) -> Any:
    total = coefficients[0] * x**0
    for row in range(1, len(coefficients)):
        total = total * x + coefficients[row]
    return total


def _einsum(subscripts: Any, *operands: Any, **options: Any) -> Any:
    for position, given in enumerate(operands):
        if is_complex(given):
            z, before, after = as_complex(given), operands[:position], operands[position + 1 :]
            real, imag = (_einsum(subscripts, *before, part, *after, **options) for part in (z.real, z.imag))
            return real + 1j * imag
    return np.einsum(subscripts, *operands, **options)


_OWN: dict[str, Handler] = {
    **dict.fromkeys(["vecdot", "linalg.vecdot"], _vecdot),
    "linalg.matmul": operator.matmul,
    "linalg.diagonal": lambda z, *, offset=0: np.diagonal(z, offset, -2, -1),
    "linalg.trace": lambda z, *, offset=0: np.trace(z, offset, -2, -1),
    "linalg.matrix_transpose": np.matrix_transpose,
    "real": lambda z: z.real,
    "imag": lambda z: z.imag,
    "angle": lambda z, deg=False: np.degrees(z.angle()) if deg else z.angle(),
    "var": _variance,
    "std": lambda z, *args, **options: np.sqrt(_variance(z, *args, **options)),
    "prod": _product_of_rows,
    "vdot": lambda z, w: (z.conj().ravel() * as_complex(w).ravel()).sum(),
    "correlate": lambda z, w, mode="valid": _bilinear(np.correlate, z, as_complex(w).conj(), mode),
    "polyval": lambda coefficients, x: _polyval(coefficients, as_complex(x)),
}
_OF_THE_VALUES = ("shape", "ndim", "size", "iscomplexobj", "isrealobj", "iscomplex", "isreal", "count_nonzero")
_BILINEAR = ("dot", "inner", "outer", "kron", "cross", "tensordot", "convolve")
# Functions that are linear in some of their arguments together, with the positions of those.
_LINEAR_IN_THE_FIRST = """ravel reshape transpose matrix_transpose swapaxes moveaxis squeeze expand_dims broadcast_to
    copy diagonal diag diagflat tril triu trace flip fliplr flipud rot90 roll repeat tile take take_along_axis delete
    atleast_1d atleast_2d split array_split hsplit vsplit unstack sum mean nansum nanmean cumsum diff gradient
    trapezoid average polyder"""
_LINEAR: dict[str, tuple[int, ...]] = dict.fromkeys(_LINEAR_IN_THE_FIRST.split(), (0,))
_LINEAR |= {"append": (0, 1), "insert": (0, 2), "where": (1, 2), "interp": (2,), "polyfit": (1,)}
_OF_A_LIST = ("concatenate", "stack", "hstack", "vstack", "dstack", "column_stack")
_OPTIONS_THAT_ADD = {"initial", "prepend", "append", "left", "right", "returned", "full", "cov"}


def _of_complex(function: Handler) -> Handler:
    return lambda z, *args, **options: function(as_complex(z), *args, **options)


def _of_the_values(function: Handler, z: Any, *args: Any, **options: Any) -> Any:
    return function(real_or_complex(z).value, *args, **options)


def _bilinear(function: Handler, z: object, w: object, *args: object, **options: object) -> ComplexQuantity:
    return bilinear(lambda a, b: function(a, b, *args, **options), z, w)


def _by_part(function: Handler, *args: Any, **options: Any) -> Any:
    name = function.__name__
    positions = _LINEAR.get(name, (0,))
    if len(args) <= positions[-1]:
        raise SymerrError(f"numpy.{name} takes complex quantities only by position")
    if any(map(is_complex, [*(arg for at, arg in enumerate(args) if at not in positions), *options.values()])):
        raise SymerrError(f"numpy.{name} takes complex numbers only as its data")
    if (refused := _OPTIONS_THAT_ADD & options.keys()) or (name in ("diff", "interp") and len(args) > 3):
        raise SymerrError(
            f"numpy.{name} takes no {min(refused, default='values for the ends')} with complex quantities"
        )
    data = [
        as_complex(each).whole_rows() for each in (args[0] if name in _OF_A_LIST else [args[at] for at in positions])
    ]

    def on(parts: list[Any]) -> Any:
        replaced = {0: parts} if name in _OF_A_LIST else dict(zip(positions, parts))
        return function(*(replaced.get(at, arg) for at, arg in enumerate(args)), **options)

    real, imag = on([z.real for z in data]), on([z.imag for z in data])
    return (
        type(real)(map(ComplexQuantity, real, imag)) if isinstance(real, list | tuple) else ComplexQuantity(real, imag)
    )


_HANDLERS: dict[str, Handler] = {
    **{name: _of_complex(function) for name, function in (_UFUNCS | _OWN).items()},
    **{name: partial(_of_the_values, getattr(np, name)) for name in _OF_THE_VALUES},
    **{name: partial(_bilinear, getattr(np, name)) for name in _BILINEAR},
    **{name: partial(_by_part, getattr(np, name)) for name in (*_LINEAR, *_OF_A_LIST)},
    **{f"linalg.{name}": partial(_bilinear, getattr(np.linalg, name)) for name in ("outer", "cross", "tensordot")},
    "linalg.multi_dot": lambda arrays: reduce(operator.matmul, map(real_or_complex, arrays)),
    "einsum": _einsum,
}
for _name, _handler in _HANDLERS.items():
    handles(f"complex {_name}")(_handler)
