"""How widely each row's draws spread. A draw outside the model's domain is not finite, and is left out."""

import math
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array
from symerr.sampling.draws import Manner, even_normals
from symerr.sampling.row_models import FormulaModel, RowModel, deviations, largest

_CENTRAL_68 = (0.158655, 0.5, 0.841345)
_DRAWS_FOR_THE_CENTRE = 4096
_RULING = 0.02  # a draw's share of the variance
_HEAVY_TAIL = math.sqrt(8)  # a tail that grows by more as its probability falls eightfold has no finite variance
_WIDER = 2.0  # the scale of the draws that reach into the tails


class Spreads(NamedTuple):
    whole: Array  # the standard deviation, or if there is none, `central`
    bulk: Array  # the same with the farthest few draws pulled in
    central: Array  # half the width of the central 68%
    has_variance: Array  # 1 or 0
    inside: Array  # the share of the draws that lie in the domain


def spreads_of(model: RowModel, changes: Array) -> Spreads:
    whole, count = deviations(changes), changes.shape[1]
    low, _, high = _central_points(np.sort(changes[:, :_DRAWS_FOR_THE_CENTRE], axis=1))
    found = Spreads(whole, whole.copy(), (high - low) / 2, np.ones(len(changes)), np.isfinite(changes).mean(axis=1))
    if not (rows := np.flatnonzero(largest(changes) > math.sqrt(_RULING * count) * whole)).size:
        return found
    ordered = np.sort(changes[rows], axis=1)
    low, median, high = _central_points(ordered)
    ranks = count // 4096 + 1, count // 512 + 3, count // 64 + 8
    far, middle, near = -np.sort(-abs(ordered - median[:, None]), axis=1)[:, ranks].T
    is_heavy = (far > _HEAVY_TAIL * middle) & (middle > _HEAVY_TAIL * near) & (near > 0)
    whole[rows[is_heavy]], found.has_variance[rows[is_heavy]] = (high - low)[is_heavy] / 2, False
    pulled_in = np.clip(ordered, (median - far)[:, None], (median + far)[:, None])
    found.bulk[rows] = np.fmin(whole[rows], deviations(pulled_in))
    if isinstance(model, FormulaModel) and model.is_normal:
        with_tails = _with_tails(model.subset(rows), count)
        settled = np.isfinite(with_tails)
        whole[rows[settled]], found.has_variance[rows[settled]] = with_tails[settled], True
    return found


def _central_points(ordered: Array) -> list[Array]:
    counts = np.count_nonzero(~np.isnan(ordered), axis=1)  # NaN sorts last
    return [ordered[range(len(ordered)), (share * counts).astype(int)] for share in _CENTRAL_68]


def _with_tails(model: FormulaModel, trials: int) -> Array:
    """The standard deviation by importance sampling, from wider draws; NaN if a few of those rule it too.

    That tells a variance that lies far out, as that of x⁸ does, from the infinite one beside a pole.
    """
    changes = model.changes(trials, Manner(_WIDER))
    inside = ~np.isnan(changes)
    squares = np.square(even_normals(len(model.us), trials)).sum(axis=0)
    weights = inside * np.exp((1 - _WIDER**2) / 2 * (squares - squares.min()))
    weights /= weights.sum(axis=1, keepdims=True)
    changes = np.where(inside, changes, 0.0)
    shares = weights * np.square(changes - (weights * changes).sum(axis=1, keepdims=True))
    variances = shares.sum(axis=1)
    return np.where(shares.max(axis=1) < _RULING * variances, np.sqrt(variances), np.nan)
