"""Histograms. Without weights they count the values; with weights they are quantities. The edges are chosen once."""

import math
from typing import Any

import numpy as np

from symerr.arrays import Array
from symerr.graph.maps import Sums
from symerr.graph.node import Node, unit_of
from symerr.primitives.binned import Binned
from symerr.primitives.linear import SegmentSum
from symerr.quantities.labels import aligned_labels
from symerr.quantities.numpy_functions import handles
from symerr.quantities.numpy_functions.operands import bare, exact_numbers, is_exact, quantity, values_alike
from symerr.quantities.operations import evaluated, require_summable, restated, total
from symerr.quantities.quantity import Quantity


@handles("bincount")
def bincount(x: object, weights: object = None, minlength: int = 0) -> Any:
    groups = np.asarray(exact_numbers(x, "the bins of numpy.bincount"))
    if isinstance(x, Node) and not np.any(groups % 1):
        groups = groups.astype(np.intp)
    counts = np.bincount(groups, minlength=minlength)
    if weights is None:
        return counts
    weights = require_summable(quantity(weights))
    if weights.shape != groups.shape:
        raise ValueError(f"there are {weights.size} weights for {groups.size} rows")
    aligned_labels([x, weights])
    sums = Sums((counts.size, groups.size), 1.0, groups.astype(np.intp))
    return evaluated(SegmentSum("sum", sums, counts.shape, unit_of(weights)), [weights])


def _in_unit_of(samples: Quantity, setting: Any) -> Any:
    """Plain edges are in the samples' unit, as the edges that come back are."""
    if isinstance(setting, list | tuple):
        return [_in_unit_of(samples, each) for each in setting]
    return values_alike([samples, setting])[1] if isinstance(setting, Node) else setting


@handles("histogram_bin_edges")
def histogram_bin_edges(a: object, bins: Any = 10, range: Any = None, weights: object = None) -> Array:
    a = quantity(a)
    return np.histogram_bin_edges(a.value, _in_unit_of(a, bins), _in_unit_of(a, range))


@handles("histogram")
def histogram(
    a: object, bins: Any = 10, range: Any = None, density: bool | None = None, weights: object = None
) -> tuple[Quantity | Array, Array]:
    a = quantity(a)
    edges = histogram_bin_edges(a, bins, range)
    if weights is None:
        return np.histogram(a.value, edges, density=density)
    is_open = range is None and not np.ndim(bins)
    return _weighted([a], [edges], [is_open], quantity(weights), density), edges


@handles("histogramdd")
def histogramdd(sample: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    if isinstance(sample, list | tuple) and np.ndim(sample[0]):
        columns = list(map(quantity, sample))
    else:
        columns = list(quantity(sample).reshape(len(sample), -1).T)
    each_bins = list(bins) if np.iterable(bins) else [bins] * len(columns)
    ranges = [None] * len(columns) if range is None else list(range)
    if not len(each_bins) == len(ranges) == len(columns):
        raise ValueError("it takes bins and a range for each dimension")
    own_bins, own_ranges = (list(map(_in_unit_of, columns, each)) for each in (each_bins, ranges))
    counts, edges = np.histogramdd(np.column_stack([each.value for each in columns]), own_bins, own_ranges, density)
    if weights is None:
        return counts, edges
    are_open = [limits is None and not np.ndim(own) for own, limits in zip(own_bins, ranges)]
    return _weighted(columns, list(edges), are_open, quantity(weights), density), edges


@handles("histogram2d")
def histogram2d(
    x: object, y: object, bins: object = 10, range: object = None, density: bool | None = None, weights: object = None
) -> Any:
    is_shared = np.iterable(bins) and len(list(bins)) != 2
    found, edges = histogramdd([x, y], [bins, bins] if is_shared else bins, range, density, weights)
    return found, *edges


def _weighted(
    columns: list[Quantity], edges: list[Array], are_open: list[bool], weights: Quantity, density: bool | None
) -> Any:
    """Edges that were taken from the extremes would lose those rows in half the trials, so such ends are open."""
    if any(column.shape != weights.shape for column in columns):
        raise ValueError("the weights must have the shape of the samples")
    aligned_labels([*columns, require_summable(weights)])
    limits = [np.r_[-math.inf, own[1:-1], math.inf] if is_open else own for own, is_open in zip(edges, are_open)]
    largest = np.finfo(float).max  # JSON has no infinity
    binned = Binned([np.clip(own, -largest, largest) for own in limits], unit_of(weights))
    if all(map(is_exact, columns)):
        sums = binned.sums([column.value for column in columns])
        found = evaluated(SegmentSum("sum", sums, binned.shape, binned.unit), [weights.ravel()])
    else:
        found = evaluated(binned, [each.ravel() for each in (*columns, weights)])
    if not density:
        return found
    volumes, unit = math.prod(np.ix_(*map(np.diff, edges))), unit_of(columns[0]) ** -1
    for column in columns[1:]:
        unit = unit / unit_of(column)
    return restated(bare(found) / total(bare(found)) / volumes, unit)
