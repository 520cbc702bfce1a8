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
from symerr.quantities.numpy_functions.linalg.matrices import RealOrComplex, computed, require_values
from symerr.quantities.operations import take


def _axis_of(x: RealOrComplex, axis: object) -> int:
    if not (isinstance(axis, int | np.integer) and -x.ndim <= axis < x.ndim):
        raise SymerrError(f"there is no axis {axis} to transform in an array of shape {x.shape}")
    return int(axis % x.ndim)


def _length(given: object) -> int:
    if not isinstance(given, int | np.integer) or given < 1:
        raise SymerrError(f"a Fourier transform needs a whole number of points, at least 1, not {given}")
    return int(given)


def _along(axis: int, index: object) -> tuple[object, ...]:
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


def _transformed(x: Any, lengths: dict[int, int], norm: str | None, is_forward: bool, is_half: bool = False) -> Any:
    """With a length for each axis. Swapping the parts before and after turns the forward transform into the other."""
    require_values(x, "a Fourier transform")
    if not is_forward and not is_complex(x):
        divisor = _divisor(math.prod(lengths.values()), norm, False)
        return _transformed(x / divisor, lengths, None, True, is_half).conjugate()
    for axis, length in lengths.items():
        x = _resized(x, length, axis)
    order, divisor = 1 if is_forward else -1, _divisor(math.prod(lengths.values()), norm, is_forward)
    parts: Any = np.stack([x.real, x.imag][::order]) if is_complex(x) else x[None]
    origin = Fourier(tuple(lengths), length // 2 + 1 if is_half else length, unit_of(parts))
    whole = computed(origin, parts if divisor == 1 else parts / divisor)
    real, imag = [take(whole, rows) for rows in np.arange(whole.size).reshape(whole.shape)][::order]
    return ComplexQuantity(real, imag)


def _of_real(x: RealOrComplex, lengths: dict[int, int], norm: str | None, is_forward: bool) -> Any:
    if is_complex(x):
        raise SymerrError("this transform takes a real array", hint="use numpy.fft.fft, or take the real part")
    return _transformed(x, lengths, norm, is_forward, is_half=True)


def _to_real(x: Any, lengths: dict[int, int], norm: str | None, is_forward: bool) -> Any:
    """Along the last axis, each term but the first and the middle one also stands for its mirror image."""
    *_, (axis, length) = lengths.items()
    z = _resized(as_complex(x), min(length // 2 + 1, x.shape[axis]), axis)
    copies = np.where(2 * np.arange(z.shape[axis]) % length == 0, 1.0, 2.0).reshape(-1, *[1] * (z.ndim - axis - 1))
    return _transformed(z * copies, lengths, norm, is_forward).real


def _over_axes(rule: Callable[..., Any], is_forward: bool, default: Sequence[int] | None) -> Callable[..., Any]:
    def transform(a: Any, s: Any = None, axes: Any = default, norm: str | None = None) -> Any:
        x = real_or_complex(a)
        axes = [_axis_of(x, axis) for axis in (range(-(x.ndim if s is None else len(s)), 0) if axes is None else axes)]
        if not axes or len(set(axes)) < len(axes) or (s is not None and len(s) != len(axes)):
            raise SymerrError("a Fourier transform needs one or more different axes, and one length for each")
        lengths = {axis: x.shape[axis] for axis in axes}
        if s is not None:
            lengths |= {axis: length for axis, length in zip(axes, s) if length != -1}
        elif rule is _to_real:
            lengths[axes[-1]] = 2 * (lengths[axes[-1]] - 1)
        return rule(x, {axis: _length(length) for axis, length in lengths.items()}, norm, is_forward)

    return transform


def _over_one_axis(rule: Callable[..., Any], is_forward: bool) -> Callable[..., Any]:
    def transform(a: object, n: int | None = None, axis: int = -1, norm: str | None = None) -> Any:
        return _over_axes(rule, is_forward, None)(a, None if n is None else [_length(n)], [axis], norm)

    return transform


def _shifted(sign: int, x: Any, axes: Any = None) -> Any:
    x = real_or_complex(x)
    axes = [_axis_of(x, axis) for axis in (range(x.ndim) if axes is None else np.atleast_1d(axes))]
    return np.roll(x, [sign * (x.shape[axis] // 2) for axis in axes], axes)


_RULES: dict[str, tuple[Callable[..., Any], bool]] = {
    "fft": (_transformed, True),
    "ifft": (_transformed, False),
    "rfft": (_of_real, True),
    "irfft": (_to_real, False),
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _over_one_axis(*rule) for name, rule in _RULES.items()},
    **{f"{name}2": _over_axes(*rule, (-2, -1)) for name, rule in _RULES.items()},
    **{f"{name}n": _over_axes(*rule, None) for name, rule in _RULES.items()},
    "hfft": _over_one_axis(_to_real, True),
    "ihfft": _over_one_axis(_of_real, False),
    "fftshift": partial(_shifted, 1),
    "ifftshift": partial(_shifted, -1),
}
for _name, _handler in _FUNCTIONS.items():
    handles(f"fft.{_name}", f"complex fft.{_name}")(_handler)
