"""`numpy.fft` on quantities. Every function is made of the one forward transform."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from symerr.errors import SymerrError
from symerr.graph.node import unit_of
from symerr.primitives.fourier import Fourier
from symerr.quantities.arguments import is_complex
from symerr.quantities.complex import ComplexQuantity, as_complex, real_or_complex
from symerr.quantities.numpy_functions import handles
from symerr.quantities.numpy_functions.linalg import computed, require_values
from symerr.quantities.operations import take


def _axis_of(x: Any, axis: Any) -> int:
    if not (isinstance(axis, int | np.integer) and -x.ndim <= axis < x.ndim):
        raise SymerrError(f"there is no axis {axis} to transform in an array of shape {x.shape}")
    return int(axis) % x.ndim


def _length(given: Any) -> int:
    if not isinstance(given, int | np.integer) or given < 1:
        raise SymerrError(f"a Fourier transform needs a whole number of points, at least 1, not {given}")
    return int(given)


def _along(axis: int, index: Any) -> tuple[Any, ...]:
    return (*[slice(None)] * axis, index)


def _resized(x: Any, length: int, axis: int) -> Any:
    """Cut short, or padded with zeros."""
    if length <= x.shape[axis]:
        return x if length == x.shape[axis] else x[_along(axis, slice(length))]
    return np.concatenate([x, np.zeros((*x.shape[:axis], length - x.shape[axis], *x.shape[axis + 1 :]))], axis)


def _divisor(length: int, norm: str | None, is_forward: bool) -> float:
    if norm not in (None, "backward", "ortho", "forward"):
        raise SymerrError(f'the norm of a Fourier transform is "backward", "ortho" or "forward", not {norm!r}')
    return math.sqrt(length) if norm == "ortho" else length if (norm == "forward") == is_forward else 1


def _transformed(x: Any, axis: int, count: int, divisor: float, is_forward: bool) -> ComplexQuantity:
    """Swapping the two parts before and after turns the forward transform into the backward one."""
    require_values(x, "a Fourier transform")
    if not is_forward and not isinstance(x, ComplexQuantity):
        return _transformed(x, axis, count, divisor, True).conjugate()
    order = 1 if is_forward else -1
    parts: Any = np.stack([x.real, x.imag][::order]) if is_complex(x) else x[None]
    whole = computed(Fourier(axis + 1, count, unit_of(parts)), parts if divisor == 1 else parts / divisor)
    real, imag = [take(whole, rows) for rows in np.arange(whole.size).reshape(whole.shape)][::order]
    return ComplexQuantity(real, imag)


def _fft(is_forward: bool, a: Any, n: Any = None, axis: Any = -1, norm: str | None = None) -> Any:
    x = real_or_complex(a)
    axis = _axis_of(x, axis)
    n = _length(x.shape[axis] if n is None else n)
    return _transformed(_resized(x, n, axis), axis, n, _divisor(n, norm, is_forward), is_forward)


def _of_real(is_forward: bool, a: Any, n: Any = None, axis: Any = -1, norm: str | None = None) -> Any:
    x = real_or_complex(a)
    if isinstance(x, ComplexQuantity):
        raise SymerrError("this transform takes a real array", hint="use numpy.fft.fft, or take the real part")
    axis = _axis_of(x, axis)
    n = _length(x.shape[axis] if n is None else n)
    return _transformed(_resized(x, n, axis), axis, n // 2 + 1, _divisor(n, norm, is_forward), is_forward)


def _to_real(is_forward: bool, a: Any, n: Any = None, axis: Any = -1, norm: str | None = None) -> Any:
    """Each term but the first and the middle one also stands for its mirror image."""
    z = as_complex(a)
    axis = _axis_of(z, axis)
    n = _length(2 * (z.shape[axis] - 1) if n is None else n)
    z = _resized(z, min(n // 2 + 1, z.shape[axis]), axis)
    copies = np.where(2 * np.arange(z.shape[axis]) % n == 0, 1.0, 2.0).reshape(-1, *[1] * (z.ndim - axis - 1))
    return _transformed(_resized(z * copies, n, axis), axis, n, _divisor(n, norm, is_forward), is_forward).real


_FFT, _IFFT = partial(_fft, True), partial(_fft, False)
_RFFT, _IRFFT = partial(_of_real, True), partial(_to_real, False)


def _over_axes(of_last: Callable[..., Any], of_others: Callable[..., Any], default: Sequence[int] | None) -> Any:
    def transform(a: Any, s: Any = None, axes: Any = default, norm: str | None = None) -> Any:
        x = real_or_complex(a)
        axes = list(range(-(x.ndim if s is None else len(s)), 0) if axes is None else axes)
        if not axes or (s is not None and len(s) != len(axes)):
            raise SymerrError("a Fourier transform needs at least one axis, and one length for each")
        lengths = (
            [None] * len(axes) if s is None else [x.shape[_axis_of(x, at)] if n == -1 else n for n, at in zip(s, axes)]
        )
        steps = list(zip([of_others] * (len(axes) - 1) + [of_last], lengths, axes))
        for function, n, axis in steps if of_last is _IRFFT else steps[::-1]:
            x = function(x, n, axis, norm)
        return x

    return transform


def _shifted(sign: int, x: Any, axes: Any = None) -> Any:
    x = real_or_complex(x)
    axes = [_axis_of(x, axis) for axis in (range(x.ndim) if axes is None else np.atleast_1d(axes))]
    return np.roll(x, [sign * (x.shape[axis] // 2) for axis in axes], axes)


_OF_MANY_AXES = {"fft": (_FFT, _FFT), "ifft": (_IFFT, _IFFT), "rfft": (_RFFT, _FFT), "irfft": (_IRFFT, _IFFT)}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: of_last for name, (of_last, _) in _OF_MANY_AXES.items()},
    **{f"{name}2": _over_axes(*pair, (-2, -1)) for name, pair in _OF_MANY_AXES.items()},
    **{f"{name}n": _over_axes(*pair, None) for name, pair in _OF_MANY_AXES.items()},
    "hfft": partial(_to_real, True),
    "ihfft": partial(_of_real, False),
    "fftshift": partial(_shifted, 1),
    "ifftshift": partial(_shifted, -1),
}
for _name, _handler in _FUNCTIONS.items():
    handles(f"fft.{_name}", f"complex fft.{_name}")(_handler)
