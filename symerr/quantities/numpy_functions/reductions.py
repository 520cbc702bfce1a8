"""Sums, products and extremes along axes, and their running forms."""

import math
from collections.abc import Callable
from functools import partial
from operator import mul
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from symerr.arrays import Mask
from symerr.errors import SymerrError
from symerr.graph.node import unit_of
from symerr.quantities.callers import is_asked_by
from symerr.quantities.numpy_functions import call, handles
from symerr.quantities.numpy_functions import rearranging as moving
from symerr.quantities.numpy_functions.operands import (
    alike,
    along,
    axes_of,
    called,
    kept_shape,
    lanes,
    numbered,
    ones_where,
    present,
    quantity,
)
from symerr.quantities.operations import Axes, apply_elementary, joined, ranked, reduction, running_sum, total
from symerr.quantities.quantity import Quantity

Combine = Callable[[Quantity, Quantity], Quantity]


def _chosen(a: Quantity, where: ArrayLike) -> Quantity:
    """With an exact 0 in the rows that are left out."""
    return a if np.all(where) else moving.where(np.broadcast_to(where, a.shape), a, 0)


def _skips_gaps() -> bool:
    """A sum or a mean leaves out missing rows, but xarray calls these only when it is told to keep them."""
    return not is_asked_by("xarray")


@handles("sum")
def summed(
    a: object,
    axis: Axes = None,
    dtype: None = None,
    out: None = None,
    keepdims: bool = False,
    initial: object = None,
    where: ArrayLike = True,
) -> Quantity:
    a = _chosen(quantity(a), where)
    found = (reduction(a, "sum", axis) if a.size and _skips_gaps() else total(a, axis)).reshape(
        kept_shape(a, axis, keepdims)
    )
    return found if initial is None else apply_elementary("add", *alike([found, initial]))


@handles("nansum")
def nansum(
    a: Any,
    axis: Axes = None,
    dtype: None = None,
    out: None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Quantity:
    return summed(a := quantity(a), axis, keepdims=keepdims, initial=initial, where=present(a) & where)


def mean_where(a: Quantity, axis: Axes, where: ArrayLike, keepdims: bool) -> Quantity:
    """Missing where there is no row to take it of, or where one of those rows is missing."""
    counts = np.broadcast_to(where, a.shape)
    weights = 1.0 if counts.all() else ones_where(counts).ravel()
    return total(a, axis, weights, "mean").reshape(kept_shape(a, axis, keepdims))


@handles("mean")
def mean(
    a: object,
    axis: Axes = None,
    dtype: None = None,
    out: None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Quantity:
    a = quantity(a)
    if not _skips_gaps():
        return mean_where(a, axis, where, keepdims)
    weights = 1.0 if where is True else ones_where(np.broadcast_to(where, a.shape)).ravel()
    return reduction(a, "mean", axis, weights=weights).reshape(kept_shape(a, axis, keepdims))


@handles("nanmean")
def nanmean(
    a: Any, axis: Axes = None, dtype: None = None, out: None = None, keepdims: bool = False, *, where: Any = True
) -> Quantity:
    return mean_where(a := quantity(a), axis, present(a) & where, keepdims)


def _rows_that_count(a: Quantity, where: Any, skips_missing: bool) -> Mask:
    return np.broadcast_to(present(a) & where if skips_missing else where, a.shape)


def _prod(
    skips_missing: bool,
    a: object,
    axis: Axes = None,
    dtype: None = None,
    out: None = None,
    keepdims: bool = False,
    initial: object = None,
    where: ArrayLike = True,
) -> Quantity:
    """By halves, so that a long column takes few steps."""
    a = quantity(a)
    shape, counts = kept_shape(a, axis, keepdims), _rows_that_count(a, where, skips_missing)
    if not counts.all():
        a = a[counts] if axis is None or a.ndim == 1 else moving.where(counts, a, 1)
    rest, found = lanes(a, axis), quantity(1.0 if initial is None else initial)
    while (length := rest.shape[-1]) > 0:
        if length % 2:
            found = found * rest[..., -1]
        if length == 1:
            break
        rest = rest[..., : length // 2] * rest[..., length // 2 : length // 2 * 2]
    return called("broadcast_to", found, rest.shape[:-1]).reshape(shape)


handles("prod")(partial(_prod, False))
handles("nanprod")(partial(_prod, True))


def _extreme(
    choice: str,
    skips_missing: bool,
    a: object,
    axis: Axes = None,
    out: None = None,
    keepdims: bool = False,
    initial: object = None,
    where: ArrayLike = True,
) -> Quantity:
    a = quantity(a)
    shape, counts = kept_shape(a, axis, keepdims), _rows_that_count(a, where, skips_missing)
    if isinstance(initial, float) and initial == (math.inf if choice == "min" else -math.inf):
        initial = None
    rows = lanes(a, axis)
    if initial is not None:
        column = called("broadcast_to", quantity(initial), (*rows.shape[:-1], 1))
        rows = called("concatenate", [rows, column], -1)
    if not counts.all():  # a row that is left out gives its place to the first that is not
        kept = np.ones(rows.shape, dtype=bool)
        own = np.asarray(lanes(quantity(counts), axis).value)
        kept[..., : own.shape[-1]] = own
        positions = numbered(rows)
        first = np.take_along_axis(positions, kept.argmax(axis=-1, keepdims=True), -1)
        rows = rows[kept] if rows.ndim == 1 and kept.any() else rows.at_rows(np.where(kept, positions, first))
        if not kept.any(axis=-1).all():
            rows = moving.where(kept.any(axis=-1, keepdims=True), rows, math.nan)
    return ranked(rows, choice, -1).reshape(shape)


for _choice in ("min", "max"):
    handles(_choice, f"a{_choice}")(partial(_extreme, _choice, False))
    handles(f"nan{_choice}")(partial(_extreme, _choice, True))


@handles("ptp")
def ptp(a: object, axis: Axes = None, out: None = None, keepdims: bool = False) -> Quantity:
    return _extreme("max", False, a, axis, keepdims=keepdims) - _extreme("min", False, a, axis, keepdims=keepdims)


@handles("sort")
def sort(
    a: object, axis: int | None = -1, kind: str | None = None, order: None = None, *, stable: bool | None = None
) -> Quantity:
    return ranked(quantity(a), "sort", axis)


@handles("partition")
def partition(a: Any, kth: Any, axis: int | None = -1, kind: Any = None, order: None = None) -> Quantity:
    """NumPy leaves the order on each side open, and here it is sorted."""
    np.partition(quantity(a).value, kth, axis)
    return sort(a, axis)


@handles("cumsum")
def cumsum(a: object, axis: int | None = None, dtype: None = None, out: None = None) -> Quantity:
    return running_sum(quantity(a), axis)


@handles("nancumsum")
def nancumsum(a: object, axis: int | None = None, dtype: None = None, out: None = None) -> Quantity:
    return running_sum(_chosen(a := quantity(a), present(a)), axis)


def _running(combine: Combine, a: Quantity, axis: int) -> Quantity:
    """Neighbours are combined in pairs, and the running results of the pairs give all the others."""
    if (length := a.shape[axis]) < 2:
        return a
    odd = _running(combine, combine(along(a, axis, slice(0, -1, 2)), along(a, axis, slice(1, None, 2))), axis)
    parts = [along(a, axis, slice(1)), odd]
    if length > 2:
        parts.append(combine(along(odd, axis, slice((length - 1) // 2)), along(a, axis, slice(2, None, 2))))
    starts = np.cumsum([0, *(part.size for part in parts)])
    rows = np.concatenate([numbered(part) + start for part, start in zip(parts, starts)], axis)
    return joined(parts).at_rows(rows.take(np.argsort(np.r_[0, 1:length:2, 2:length:2]), axis))


@handles("cumprod")
def cumprod(a: object, axis: int | None = None, dtype: None = None, out: None = None) -> Quantity:
    a = quantity(a)
    if unit_of(a).dimension:
        raise SymerrError(f"numpy.cumprod of a column in {a.unit} would give each row another unit")
    a = a.to("")
    return _running(mul, a.ravel(), 0) if axis is None else _running(mul, a, *axes_of(a, axis))


@handles("nancumprod")
def nancumprod(a: object, axis: int | None = None, dtype: None = None, out: None = None) -> Quantity:
    a = quantity(a)
    return cumprod(a if unit_of(a).dimension else moving.where(present(a), a.to(""), 1), axis)


def _cumulative(running: Any, start: float, x: Any, *, axis: int | None = None, include_initial: bool = False) -> Any:
    if axis is None and quantity(x).ndim > 1:
        raise ValueError("an array of more than one dimension needs an axis")
    found = running(x, axis)
    return call("insert", [found, 0, start, axis], {}) if include_initial else found


handles("cumulative_sum")(partial(_cumulative, cumsum, 0.0))
handles("cumulative_prod")(partial(_cumulative, cumprod, 1.0))


def _running_extreme(choice: str, a: object, axis: int) -> Quantity:
    return _running(partial(apply_elementary, choice), a := quantity(a), *axes_of(a, axis))


def _from_axis_0(handler: Any, array: Any, axis: Axes = 0, **options: Any) -> Any:
    return handler(array, axis, **options)


for _name, _handler in {
    "add.reduce": summed,
    "multiply.reduce": partial(_prod, False),
    "minimum.reduce": partial(_extreme, "min", False),
    "maximum.reduce": partial(_extreme, "max", False),
    "fmin.reduce": partial(_extreme, "min", True),
    "fmax.reduce": partial(_extreme, "max", True),
    "add.accumulate": cumsum,
    "multiply.accumulate": cumprod,
    "minimum.accumulate": partial(_running_extreme, "min"),
    "maximum.accumulate": partial(_running_extreme, "max"),
}.items():
    handles(_name)(partial(_from_axis_0, _handler))
