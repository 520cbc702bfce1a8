"""The shapes of inputs, each scaled to a mean of 0 and a standard deviation of 1."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple, overload

import numpy as np

from symerr.arrays import Array, Numbers


class Shape(NamedTuple):
    half_width: float  # in standard deviations
    from_normal: Callable[[Array, Numbers], Array]  # from standard normal draws, and u/value
    from_uniform: Callable[[Array], Array] | None = None  # from draws on [0, 1], which cost less


def _bounded(half_width: float, quantile: Callable[[Array], Array]) -> Shape:
    def from_uniform(draws: Array) -> Array:
        return quantile(2 * draws - 1) * half_width

    def from_normal(draws: Array, relative: Numbers) -> Array:
        from scipy.special import ndtr

        return from_uniform(ndtr(draws))

    return Shape(half_width, from_normal, from_uniform)


def _lognormal(draws: Array, relative: Numbers) -> Array:
    log_variance = np.log1p(relative**2)
    return np.expm1(np.sqrt(log_variance) * draws - log_variance / 2) / np.where(relative == 0, 1, relative)


SHAPES = {
    "normal": Shape(math.inf, lambda draws, relative: draws),
    "counts": Shape(math.inf, lambda draws, relative: draws),
    "proportion": Shape(math.inf, lambda draws, relative: draws),
    "inverse_chi": Shape(math.inf, lambda draws, relative: draws),
    "lognormal": Shape(math.inf, _lognormal),
    "rectangular": _bounded(math.sqrt(3), lambda x: x),
    "triangular": _bounded(math.sqrt(6), lambda x: np.copysign(1 - np.sqrt(1 - np.abs(x)), x)),
    "arcsine": _bounded(math.sqrt(2), lambda x: np.sin(np.pi / 2 * x)),
}


def copula_correlation(correlation: Array, shapes: list[tuple[str, float]]) -> Array:
    """The correlation that normal draws need so that they have the given one after being bent to these shapes.

    With Hermite coefficients a and b, normals correlated by r give shapes correlated by the sum of a[k]·b[k]·r**k.
    """
    nodes, weights = np.polynomial.hermite_e.hermegauss(96)
    orders = np.arange(1, 16)
    hermite = np.polynomial.hermite_e.hermevander(nodes, orders[-1])[:, 1:] / np.sqrt(np.cumprod(orders))
    bent = np.array([SHAPES[shape].from_normal(nodes, relative) for shape, relative in shapes])
    coefficients = (bent * weights) @ hermite
    coefficients /= np.linalg.norm(coefficients, axis=1, keepdims=True)
    grid = np.linspace(-1, 1, 2001)
    powers = grid[:, None] ** orders
    needed = np.eye(len(shapes))
    for i, j in zip(*np.nonzero(np.triu(correlation, 1))):
        needed[i, j] = needed[j, i] = np.interp(correlation[i, j], powers @ (coefficients[i] * coefficients[j]), grid)
    return needed


@overload
def coverage_factor(p: float, dof: float, stated: Iterable[float] = ()) -> float: ...
@overload
def coverage_factor(p: float, dof: Array, stated: Iterable[float] = ()) -> Array: ...
def coverage_factor(p: float, dof: Numbers, stated: Iterable[float] = ()) -> Numbers:
    """Student's t for a two-sided interval, at the dof truncated as in GUM G.6.4.

    It is never truncated past a dof that is `stated` for an input, since that input is drawn at just that dof.
    """
    if not isinstance(dof, np.ndarray):
        reach = dof * (1 + 1e-10)
        whole = math.floor(reach) if 1 <= dof < 1e15 else dof
        return _student(p, whole if whole >= dof else max([whole, *(each for each in stated if each <= reach)]))
    reaches = dof * (1 + 1e-10)
    truncated = np.where(dof < 1, dof, np.floor(reaches))
    for each in set(stated):
        truncated = np.where((truncated < each) & (each <= reaches), each, truncated)
    distinct, rows = np.unique(truncated, return_inverse=True)
    return np.asarray(_student.__wrapped__(p, distinct))[rows].reshape(dof.shape)


@lru_cache(maxsize=256)
def _student(p: float, dof: Numbers) -> Numbers:
    if type(dof) is float and dof == math.inf:
        from statistics import NormalDist

        return -NormalDist().inv_cdf((1 - p) / 2)
    from scipy.special import stdtrit

    k = -stdtrit(dof, (1 - p) / 2)
    return k if np.ndim(k) else float(k)
