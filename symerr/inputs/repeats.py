"""The means of repeated readings in groups, each with the uncertainty that scatter gives it."""

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array, Index, Mask, Numbers, Shape
from symerr.errors import SymerrError, SymerrWarning, listed
from symerr.graph.maps import totals_by
from symerr.graph.sources import new_key, new_source
from symerr.inputs.notation import width_in
from symerr.inputs.statistics import labelled_by
from symerr.kernels.operations import extremes, least
from symerr.quantities.labels import aligned_labels, group_labels
from symerr.quantities.operations import checked_axis, joined, sums_of, take
from symerr.quantities.quantity import Quantity
from symerr.units.unit import Unit


class GroupedReadings(NamedTuple):
    """With an entry for each group. Missing readings are left out."""

    sizes: Index
    means: Array
    spreads: Array  # the root of the sum of squares about the mean

    @property
    def dof(self) -> int:
        return int(np.maximum(self.sizes - 1, 0).sum())

    @property
    def pooled(self) -> float:
        """The standard deviation within the groups."""
        if not self.dof:
            raise SymerrError("no group has more than one reading, so there is no scatter within the groups")
        return float(np.hypot.reduce(self.spreads[self.sizes > 0])) / math.sqrt(self.dof)


class _Layout(NamedTuple):
    """Where the readings of each group lie."""

    values: Array
    sizes: Index
    origins: Array  # one reading of each group
    totals: Callable[[Array], Array]  # over each group
    of_each_reading: Callable[[Array], Array]  # its group's number


def in_groups(column: Quantity, by: object = None, axis: int | None = None) -> tuple[GroupedReadings, Shape]:
    aligned_labels([column, by])
    is_a_full_table = by is None and axis is not None and column.size and not math.isnan(least(np.ravel(column.value)))
    layout, shape = _in_rows(column, axis or 0) if is_a_full_table else _by_member(column, by, axis)
    values, sizes, origins, totals, of_each_reading = layout
    changes = values - of_each_reading(origins)  # so that equal readings have no scatter even by rounding
    scale = max(*map(abs, extremes(changes)), 1e-300) if changes.size else 1.0
    changes *= 1 / scale
    with np.errstate(invalid="ignore"):
        shifts = totals(changes) / sizes
    changes -= of_each_reading(shifts)
    spreads = scale * np.sqrt(totals(np.square(changes, out=changes)))
    return GroupedReadings(sizes, origins + scale * shifts, spreads), shape


def _in_rows(column: Quantity, axis: int) -> tuple[_Layout, Shape]:
    lanes = np.moveaxis(np.asarray(column.value), checked_axis(axis, column.shape), -1)
    rows = lanes.reshape(-1, lanes.shape[-1])
    sizes, totals = np.full(len(rows), rows.shape[1]), partial(np.einsum, "ij->i")
    return _Layout(rows, sizes, rows[:, 0], totals, lambda numbers: numbers[:, None]), lanes.shape[:-1]


def _by_member(column: Quantity, by: object, axis: int | None) -> tuple[_Layout, Shape]:
    members, shape = sums_of(column.shape, axis, by)
    values, count = np.ravel(column.value), math.prod(shape)
    members = np.zeros(values.size, dtype=np.intp) if members is None else members
    missing = np.isnan(values)
    if by is not None:
        _require_labels(by, members, missing)
    if missing.any():
        values, members = values[~missing], members[~missing]
    sizes, origins = np.bincount(members, minlength=count), np.full(count, math.nan)
    origins[members] = values
    totals = partial(totals_by, members, count=count)
    return _Layout(values, sizes, origins, totals, lambda numbers: numbers[members]), shape


def _require_labels(by: object, members: Index, missing: Mask) -> None:
    """Readings with no label need not belong together. As a group, they would be sorted to one end."""
    labels = np.asarray(getattr(by, "value", by), dtype=object if isinstance(by, list) else None).ravel()
    for end in (0, members.max(initial=0)):
        for row in np.flatnonzero((members == end) & ~missing)[:1]:
            if str(labels[row]) in ("", "nan", "<NA>", "NaT") or labels[row] is None:
                hint = "give every reading its group, or leave out those that have none"
                raise SymerrError(f"the reading at index {row} has no label", hint=hint)


def vector_norm(numbers: Array) -> float:
    """With no overflow or underflow in the squares."""
    largest = max(map(abs, extremes(numbers))) or 1.0
    scaled = numbers / largest
    return largest * math.sqrt(scaled.dot(scaled))


def warn_of_equal_readings(which: str = "") -> None:
    message = f"the readings{which} are all equal, so their scatter gives no uncertainty"
    warnings.warn(f"{message}; the resolution is needed, as in x + resolution(0, 0.01)", SymerrWarning, stacklevel=4)


def group_means(
    column: Quantity, by: object, axis: int | None, s: Quantity | str | None, dof: float, unit: Unit, name: str | None
) -> Quantity:
    """`s` is the standard deviation of one reading, which has `dof`; or "pooled"; or None for each group's own."""
    groups, shape = in_groups(column, by, axis)
    sizes, means = groups.sizes, groups.means

    def which(chosen: Mask) -> str:
        labels = group_labels(labelled_by(Quantity.of(new_source(means, 0.0)), by))
        names = [f'"{labels[row]}"' if labels else f"row {row}" for row in np.flatnonzero(chosen)[:1000]]
        return f" of {listed(names)}" if shape and names else ""

    def made(rows: Mask | slice, u: Array, dof: float, **attributes: object) -> Quantity:
        value: Numbers = means[rows]
        width: Numbers = u[rows]
        if np.size(value) == means.size:
            value, width = (each.reshape(shape) if shape else each.item() for each in (means, u))
        return Quantity.of(new_source(value, width, unit=unit, dof=dof, evaluation="A", **attributes))

    if s is not None:
        deviation, dof = (groups.pooled, float(groups.dof)) if isinstance(s, str) else (width_in(s, unit, means), dof)
        if not sizes.any():
            raise SymerrError("there are no readings")
        if isinstance(s, str) and not deviation:
            warn_of_equal_readings(" in each group" * bool(shape))
        u = deviation / np.sqrt(np.where(sizes, sizes, math.nan))
        return labelled_by(made(slice(None), u, dof, name=name, pool=new_key() if dof < math.inf else None), by)
    if (sizes == 1).any() or not sizes.any():
        hint = 'give the standard deviation of one reading as s, or write s = "pooled"'
        raise SymerrError(f"an uncertainty from scatter needs at least 2 readings{which(sizes < 2)}", hint=hint)
    if (are_equal := (groups.spreads == 0) & (sizes > 0)).any():
        warn_of_equal_readings(which(are_equal))
    u = groups.spreads / np.sqrt(np.where(sizes, sizes * (sizes - 1.0), math.nan))
    sizes = np.where(sizes, sizes, sizes.max())
    # A source has one dof, so groups of each size make a source of their own.
    parts = [made(sizes == size, u, size - 1.0, name=name) for size in np.unique(sizes).tolist()]
    if len(parts) == 1:
        return labelled_by(parts[0], by)
    whole = take(joined(parts), np.argsort(np.argsort(sizes, kind="stable")).reshape(shape))
    return labelled_by(whole.named(name) if name else whole, by)
