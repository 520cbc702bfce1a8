"""Statistics of the rows' values, with the uncertainty that the rows' own give them."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from symerr.arrays import Array
from symerr.errors import SymerrError
from symerr.graph.node import unit_of
from symerr.quantities.labels import aligned_labels
from symerr.quantities.numpy_functions import handles, reductions
from symerr.quantities.numpy_functions.operands import (
    alike,
    axes_of,
    bare,
    called,
    exact_numbers,
    kept_shape,
    lanes,
    numbered,
    ones_where,
    present,
    quantity,
)
from symerr.quantities.numpy_functions.rearranging import where as choose_where
from symerr.quantities.operations import Axes, apply_elementary, ranked, restated, total
from symerr.quantities.quantity import Quantity
from symerr.quantities.scaling import near_one

_SQUARES_SAFELY = 1e100  # larger and smaller deviations are scaled first


def _variance(
    skips_missing: bool,
    is_root: bool,
    a: object,
    axis: Axes = None,
    dtype: None = None,
    out: None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> Quantity:
    a, ddof = quantity(a), ddof if correction is None else correction
    unit = unit_of(a).as_difference()
    counts = np.broadcast_to(present(a) & where if skips_missing else where, a.shape)
    freedom = counts.sum(axes_of(a, axis)) - ddof
    if not skips_missing and np.any(freedom <= 0):
        what = "standard deviation" if is_root else "variance"
        raise SymerrError(f"{a.name or 'the column'} has too few values to take the {what} of")
    centre = reductions.mean_where(a, axis, counts, keepdims=a.ndim > 1) if mean is None else alike([a, mean])[1]
    deviations = bare(a) - bare(centre)
    size = float(np.fmax.reduce(np.abs(deviations.value), axis=None, initial=0.0))
    if is_root and size and not 1 / _SQUARES_SAFELY < size < _SQUARES_SAFELY:
        scaled = _variance(
            skips_missing, True, deviations / size, axis, None, None, ddof, keepdims, where=where, mean=0
        )
        return restated(scaled * size, unit)
    squares = total(deviations**2, axis, 1.0 if counts.all() else ones_where(counts).ravel())
    found = (squares / np.where(freedom > 0, freedom, math.nan)).reshape(kept_shape(a, axis, keepdims))
    return restated(apply_elementary("sqrt", found), unit) if is_root else restated(found, unit**2)


for _name, _is_root in (("var", False), ("std", True)):
    handles(_name)(partial(_variance, False, _is_root))
    handles(f"nan{_name}")(partial(_variance, True, _is_root))


@handles("average")
def average(
    a: object, axis: Axes = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False
) -> Any:
    a = quantity(a)
    if weights is None:
        found = reductions.mean(a, axis, keepdims=keepdims)
        return (found, np.sum(present(a), axis, dtype=float, keepdims=keepdims)) if returned else found
    weights = quantity(weights)
    if weights.shape != a.shape:
        axes = axes_of(a, axis)
        if axis is None or weights.shape != tuple([a.shape[at] for at in axes]):
            raise SymerrError(f"numpy.average has weights of shape {weights.shape} for an array of shape {a.shape}")
        others = [at for at in range(a.ndim) if at not in axes]
        rows = np.expand_dims(numbered(weights).transpose(np.argsort(axes)), others)
        weights = weights.at_rows(np.broadcast_to(rows, a.shape))
    aligned_labels([a, weights])
    shape, whole = kept_shape(a, axis, keepdims), total(weights, axis)
    if np.any(np.equal(whole.value, 0)):
        raise SymerrError("the weights of numpy.average add up to zero")
    found = restated(total(bare(a) * bare(weights), axis) / bare(whole), unit_of(a)).reshape(shape)
    return (found, whole.reshape(shape)) if returned else found


def _quantile(
    skips_missing: bool,
    whole: float,
    a: object,
    q: object,
    axis: Axes = None,
    out: None = None,
    overwrite_input: bool = False,
    method: Any = "linear",
    keepdims: bool = False,
) -> Quantity:
    """Between two neighbours in order. NumPy says where, by the same quantile of the ranks themselves."""
    a, shares = quantity(a), np.asarray(exact_numbers(q, "a quantile's level"), dtype=float)
    if not ((shares >= 0) & (shares <= whole)).all():
        raise SymerrError(f"a {'percentile' if whole == 100 else 'quantile'} lies from 0 to {whole:g}")
    if not a.size:
        raise SymerrError(f"{a.name or 'the column'} has no values to take a quantile of")
    ordered = ranked(lanes(a, axis), "sort", -1)
    length, counts = ordered.shape[-1], np.ravel(present(ordered).sum(axis=-1))
    if not skips_missing:
        counts = np.where(counts < length, 0, counts)
    ranks = np.full((shares.size, counts.size), length - 1.0)  # a missing row ranks last
    for count in np.unique(counts[counts > 0]):
        ranks[:, counts == count] = np.quantile(np.arange(float(count)), shares.ravel() / whole, method=method)[:, None]
    shape, starts = (*shares.shape, *kept_shape(a, axis, keepdims)), length * np.arange(counts.size)
    low, high = (ordered.at_rows((starts + end(ranks).astype(np.intp)).reshape(shape)) for end in (np.floor, np.ceil))
    share: Array = (ranks % 1).reshape(shape)
    if not share.any():
        return low
    return restated(bare(low) + (bare(high) - bare(low)) * share, unit_of(a))


def _median(
    skips_missing: bool,
    a: object,
    axis: Axes = None,
    out: None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Quantity:
    return _quantile(skips_missing, 1.0, a, 0.5, axis, keepdims=keepdims)


for _prefix in ("", "nan"):
    handles(f"{_prefix}quantile")(partial(_quantile, bool(_prefix), 1.0))
    handles(f"{_prefix}percentile")(partial(_quantile, bool(_prefix), 100.0))
    handles(f"{_prefix}median")(partial(_median, bool(_prefix)))


def _variables(m: object, y: object, rowvar: bool) -> list[Quantity]:
    """Each as a matrix with a row for each variable."""
    given = [quantity(each) for each in (m, y) if each is not None]
    if any(each.ndim > 2 for each in given):
        raise ValueError("it takes arrays of at most two dimensions")
    aligned_labels(given)
    return [each.reshape(1, -1) if each.ndim < 2 else each if rowvar else each.T for each in given]


@handles("cov")
def cov(
    m: object,
    y: object = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
) -> Quantity:
    rows = called("concatenate", _variables(m, y, rowvar))
    counts, shares = (quantity(np.ones(rows.shape[1]) if each is None else each) for each in (fweights, aweights))
    weights = bare(counts) * bare(shares)
    if weights.shape != rows.shape[1:] or np.any(np.less(weights.value, 0)):
        raise ValueError("it takes one weight for each observation, and none that is negative")
    whole = total(weights)
    freedom = whole - (int(not bias) if ddof is None else ddof) * total(weights * bare(shares)) / whole
    if freedom.value <= 0:
        raise SymerrError("there are too few values to take a covariance of")
    centred = bare(rows) - average(bare(rows), 1, weights, keepdims=True)
    found = (centred * weights) @ centred.T / freedom
    return restated(called("squeeze", found), unit_of(rows).as_difference() ** 2)


@handles("corrcoef")
def corrcoef(x: object, y: object = None, rowvar: bool = True) -> Quantity:
    rows = called("concatenate", list(map(bare, _variables(x, y, rowvar))))
    found = cov(rows * near_one(np.abs(rows.value).max(axis=1, keepdims=True, initial=0.0)))
    if not found.shape:
        return found / found
    spreads = apply_elementary("sqrt", called("diagonal", found))
    is_one = np.eye(len(found), dtype=bool) & np.greater(spreads.value, 0)
    return quantity(choose_where(is_one, 1.0, found / spreads / spreads[:, None]))
