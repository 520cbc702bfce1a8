"""Variances and covariances from sensitivities."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import reduce
from itertools import accumulate
from typing import Any

import numpy as np

from symerr.graph.sources import Group, Source
from symerr.kernels.operations import Numbers
from symerr.quantities.sensitivity import Path, Sensitivity, dense

# For each independent variable of unit variance, the weights on it, with their paths if it is an array.
Channels = dict[Any, list[tuple[Path | None, Numbers]]]
_FEW = 12  # numbers, for which plain floats are quicker than an array


def channels_of(sensitivity: Sensitivity) -> Channels:
    """Groups are turned into independent variables through their factor, which keeps ill-conditioned ones accurate."""
    channels: Channels = {}
    grouped: dict[tuple[Group, Any], list[tuple[Source, Path | None, Numbers]]] = {}
    entries: list[tuple[Source, Path | None, Numbers]] = [(s, None, w) for s, w in sensitivity.shared.items()]
    for source, path, weight in entries + [(p.source, p, w) for p, w in sensitivity.per_row.items()]:
        if source.group is None:
            channels.setdefault(source, []).append((path, weight))
        else:
            grouped.setdefault((source.group, path and path.route), []).append((source, path, weight))
    for (group, _), members in grouped.items():
        weights = np.array(np.broadcast_arrays(*[weight for _, _, weight in members]))
        whitened = np.array([source.loadings for source, _, _ in members]).T @ weights
        for column, weight in enumerate(whitened):
            channels.setdefault((group.key, column), []).append((members[0][1], weight))
    return channels


def _overlap(a: Path | None, b: Path | None) -> Numbers:
    """Row by row, the inner product of what two paths take from one source."""
    if a is None or b is None or (a.mix is None and a.route == b.route):
        return 1.0
    if a.mix is None and b.mix is None:
        return a.positions() == b.positions()
    if a.route == b.route:
        return (a.mix * a.mix).sum(axis=1)[slice(None) if a.rows is None else a.rows]
    if a.mix is None:
        a, b = b, a
    matrix = a.mix if b.mix is None else a.mix @ b.mix.T
    if matrix.shape[0] == 1:
        return dense(matrix)[0] if b.rows is None else dense(matrix)[0][b.rows]
    rows, columns = np.broadcast_arrays(a.positions(), b.positions())
    return dense(matrix[rows.ravel(), columns.ravel()]).reshape(rows.shape)


def _inner(first: Channels, second: Channels) -> Numbers:
    total: Numbers = 0.0
    for channel, ours in first.items():
        for path_a, weight_a in ours:
            for path_b, weight_b in second.get(channel, ()):
                total = total + weight_a * weight_b * _overlap(path_a, path_b)
    return total


def row_covariance(a: Sensitivity, b: Sensitivity) -> Numbers:
    """The covariance of two results, row by row."""
    return _inner(channels_of(a), channels_of(b))


def _covariance_with(whole: Sensitivity) -> Callable[[Sensitivity], Numbers]:
    """`row_covariance` with a result, for each of its parts in turn."""
    weights: Any = _on_independent_variables(whole)
    if weights is None:
        channels = channels_of(whole)
        return lambda part: _inner(channels_of(part), channels)
    return lambda part: sum([w * weights[c] for c, w in (_on_independent_variables(part) or {}).items()])


def _on_independent_variables(sensitivity: Sensitivity) -> dict[Any, float] | None:
    """The channels of a scalar that is no sum of rows, in plain floats, which are far quicker than arrays."""
    weights: dict[Any, float] = {}
    entries: Any = sensitivity.shared.items()
    if sensitivity.per_row:
        if any([path.mix is not None or type(path.rows) is not int for path in sensitivity.per_row]):
            return None
        entries = [*entries, *sensitivity.per_row.items()]
    for key, weight in entries:
        if type(weight) is not float:
            return None
        source, row = (key, None) if type(key) is Source else (key.source, key.rows)
        if source.group is None:
            weights[key] = weight
        elif len(source.loadings) > _FEW:
            return None
        else:
            for column, loading in enumerate(source.loadings.tolist()):
                channel = (source.group.key, column) if row is None else (source.group.key, column, row)
                weights[channel] = weights.get(channel, 0.0) + weight * loading
    return weights


def norm(sensitivity: Sensitivity) -> Numbers:
    """The first-order standard uncertainty of each row, with no overflow in the squares."""
    if (weights := _on_independent_variables(sensitivity)) is not None:
        return math.hypot(*weights.values())
    everything = [*sensitivity.shared.values(), *sensitivity.per_row.values()]
    if len(everything) == 1 and all([path.mix is None for path in sensitivity.per_row]):
        return abs(everything[0]) if np.ndim(everything[0]) else abs(float(everything[0]))
    with np.errstate(all="ignore"):
        scale = reduce(np.maximum, map(np.abs, everything))
        channels = channels_of(sensitivity.divided(scale))
        u = scale * np.sqrt(np.maximum(_inner(channels, channels), 0))
    return u if np.ndim(u) else float(u)


def are_independent(sensitivities: Sequence[Sensitivity]) -> bool:
    """Whether no two share a source or a group."""
    supports = [{source.owner for source in each.sources()} for each in sensitivities]
    return sum(map(len, supports)) == len(set().union(*supports))


def row_correlations(standardised: Sequence[Sensitivity], rows: int) -> Numbers:
    """For each row, the correlation matrix of results whose sensitivities are divided by their u."""
    channels = list(map(channels_of, standardised))
    matrices = np.zeros((rows, len(channels), len(channels)))
    for i, a in enumerate(channels):
        matrices[:, i, i] = 1
        for j, b in enumerate(channels[:i]):
            matrices[:, i, j] = matrices[:, j, i] = _inner(a, b)
    return matrices


def shared_factor(sensitivities: Sequence[Sensitivity], sizes: Sequence[int]) -> Numbers:
    """F, with F·Fᵀ the covariance that scalar sources give to the rows of these results."""
    weights = [
        _on_independent_variables(shared) or {c: weight for c, ((_, weight),) in channels_of(shared).items()}
        for shared in [Sensitivity(each.shared) for each in sensitivities]
    ]
    columns = {channel: at for at, channel in enumerate(dict.fromkeys([c for each in weights for c in each]))}
    factor = np.zeros((sum(sizes), len(columns)))
    for start, size, own in zip(accumulate(sizes, initial=0), sizes, weights):
        for channel, weight in own.items():
            factor[start : start + size, columns[channel]] = weight
    return factor


def covariance_matrix(sensitivities: Sequence[Sensitivity], sizes: Sequence[int]) -> Numbers:
    """The covariance of every row of these results with every other."""
    ends, factor = list(accumulate(sizes, initial=0)), shared_factor(sensitivities, sizes)
    matrix = factor @ factor.T
    with_rows = [(i, Sensitivity({}, each.per_row)) for i, each in enumerate(sensitivities) if each.per_row]
    for position, (i, a) in enumerate(with_rows):
        for j, b in with_rows[: position + 1]:
            left, right = np.divmod(np.arange(sizes[i] * sizes[j]), sizes[j])
            block = np.broadcast_to(row_covariance(a.take(left), b.take(right)), left.shape).reshape(sizes[i], -1)
            matrix[ends[i] : ends[i + 1], ends[j] : ends[j + 1]] += block
            if i != j:
                matrix[ends[j] : ends[j + 1], ends[i] : ends[i + 1]] += block.T
    return matrix


def effective_dof(sensitivity: Sensitivity, scalar: bool) -> Numbers:
    """Welch–Satterthwaite. A pool of sources is one term, whose share of the variance includes its covariances."""
    pools: dict[int, list[Source]] = {}
    for source in sensitivity.sources():
        if source.dof < math.inf:
            pools.setdefault(source.pool or source, []).append(source)
    if not pools:
        return math.inf
    with nullcontext() if scalar else np.errstate(all="ignore"):
        standardised = sensitivity.divided(norm(sensitivity))
        with_whole, inverse = _covariance_with(standardised), 0.0
        for members in pools.values():
            part, first = standardised.only(members), members[0]
            if scalar and part.per_row and first.pool is None:  # each row has its own dof
                inverse += float(np.sum(part.spread_over(first) ** 4)) / first.dof
            else:
                inverse = inverse + with_whole(part) ** 2 / first.dof
        only = next(iter(pools.values()))[0].dof
        if scalar:
            return only if abs(only * inverse - 1) < 1e-9 else 1 / float(inverse) if inverse else math.inf
        return np.where(np.abs(only * inverse - 1) < 1e-9, only, np.divide(1, inverse))
