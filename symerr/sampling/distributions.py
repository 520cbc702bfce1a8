"""Coverage factors from Student's t."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import overload

import numpy as np

from symerr.arrays import Array, Numbers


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
