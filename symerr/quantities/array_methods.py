"""The methods that an array or a float has, each of which is one of NumPy's functions under another spelling."""

from collections.abc import Callable
from typing import Any

from symerr.quantities.numpy_functions import call

Method = Callable[..., Any]


def _method(name: str) -> Method:
    def method(self: object, *args: object, **options: object) -> Any:
        return call(name, (self, *args), options)

    method.__name__, method.__doc__ = name, f"As numpy.{name}."
    return method


def _reflected(name: str) -> Method:
    return lambda self, other: call(name, (other, self), {})


class ArrayMethods:
    __slots__ = ()

    all, any, argmax, argmin, argsort = map(_method, ["all", "any", "argmax", "argmin", "argsort"])
    min, max, std, var, prod = map(_method, ["min", "max", "std", "var", "prod"])
    cumsum, cumprod, clip, round, dot = map(_method, ["cumsum", "cumprod", "clip", "round", "dot"])
    ravel, flatten, squeeze, swapaxes = map(_method, ["ravel", "ravel", "squeeze", "swapaxes"])
    repeat, take, diagonal, trace, copy = map(_method, ["repeat", "take", "diagonal", "trace", "copy"])
    nonzero, searchsorted, conj, conjugate = map(_method, ["nonzero", "searchsorted", "conjugate", "conjugate"])
    real, imag, mT = (property(_method(name)) for name in ("real", "imag", "matrix_transpose"))

    __matmul__, __rmatmul__ = _method("matmul"), _reflected("matmul")
    __floor__, __ceil__, __trunc__ = map(_method, ["floor", "ceil", "trunc"])

    # On an array of objects, a ufunc calls the method of its own name.
    sqrt, cbrt, exp, exp2, expm1, fabs, rint = map(_method, ["sqrt", "cbrt", "exp", "exp2", "expm1", "fabs", "rint"])
    log, log2, log10, log1p, hypot, fmod = map(_method, ["log", "log2", "log10", "log1p", "hypot", "fmod"])
    sin, cos, tan, sinh, cosh, tanh = map(_method, ["sin", "cos", "tan", "sinh", "cosh", "tanh"])
    arcsin, arccos, arctan, arctan2 = map(_method, ["arcsin", "arccos", "arctan", "arctan2"])
    arcsinh, arccosh, arctanh = map(_method, ["arcsinh", "arccosh", "arctanh"])
    degrees, radians, rad2deg, deg2rad = map(_method, ["degrees", "radians", "rad2deg", "deg2rad"])

    def __int__(self: Any) -> int:
        return int(float(self))

    def __round__(self, ndigits: int | None = None) -> Any:
        return call("round", (self, ndigits or 0), {})

    def astype(self, dtype: object, *layout: object, **more_layout: object) -> Any:
        return call("astype", (self, dtype), {})

    def transpose(self, *axes: object) -> Any:
        is_one_argument = len(axes) == 1 and not isinstance(axes[0], int)
        return call("transpose", (self, axes[0] if is_one_argument else axes or None), {})
