"""The covariance by which rows are weighted, in a fit or a mean: what is each row's own, and what they share.

All of it counts, at every size. The shared part is taken at the fitted values, since at the observed ones a common
scale error would pull the result down (Peelle's puzzle).
"""

import math
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array, Index, Numbers
from symerr.errors import SymerrError
from symerr.exchange.lazy.moving import lazy_moves, moved_sum
from symerr.exchange.lazy.shares import LazyBlock
from symerr.exchange.lazy.sums import LazySum
from symerr.first_order.blocks import Block
from symerr.first_order.chain_rule import first_order, jacobian
from symerr.first_order.dof import effective_dof
from symerr.first_order.jacobian import Jacobian
from symerr.first_order.moments import (
    are_rows_aligned,
    are_rows_independent,
    channel,
    channels_of,
    covariance_factor,
    covariance_matrix,
    norms,
    require_matrix_allowed,
    width_of,
)
from symerr.graph.maps import Selection
from symerr.graph.sources import Source
from symerr.graph.walk import rebuilt
from symerr.primitives.weights import unwhitened, weights_of, whitened
from symerr.quantities.quantity import Quantity
from symerr.sampling.uncertainty import beyond_first_order

MAX_SHARED_CELLS = 50_000_000  # rows times the variables that they share
_DOF_FOR_HALF = 32  # at which a step between variances keeps half its size; with fewer, intervals cover too little
_BY_CHANCE = 0.9999  # the quantile of F up to which a step may be chance
NO_DOUBT = 1e9  # dof


class Parts(NamedTuple):
    own: Jacobian
    shared: Jacobian


def parts_of(column: Quantity) -> Parts:
    """A source is shared if it moves the rows that it reaches in at most half as many ways, as a scalar moves two."""
    whole = jacobian(column)
    if are_rows_aligned(whole):
        return Parts(whole, Jacobian(whole.rows))
    shared = [source for source, weight in whole.shared.items() if np.count_nonzero(weight * np.ones(whole.rows)) > 1]
    shared += [source for source, block in whole.per_row.items() if 2 * _rank(block) <= np.count_nonzero(block.sizes())]
    own = whole.without(shared)
    if not own and whole.rows <= width_of(whole) and np.linalg.matrix_rank(covariance_factor(whole)) == whole.rows:
        return Parts(whole, own)  # between them, they leave no row without an uncertainty of its own
    return Parts(own, whole.only(shared))


def _rank(block: Block) -> int:
    if not isinstance(matrix := block.plain, np.ndarray):
        return block.width()
    sizes = block.sizes()
    return int(np.linalg.matrix_rank(matrix[sizes > 0] / sizes[sizes > 0, None])) if sizes.any() else 0


def own_covariance(column: Quantity, own: Jacobian) -> Array:
    """The variance of each row if they are independent, and else their matrix."""
    excess = np.square(beyond_first_order(column)) * np.ones(own.rows)
    return norms(own) ** 2 + excess if are_rows_independent(own) else covariance_matrix(own) + np.diag(excess)


def shared_factor(shared: Jacobian, covariance: Array) -> Array:
    """U, with U·Uᵀ the covariance that adds to this one of the rows' own."""
    if shared.rows * (width := width_of(shared)) > MAX_SHARED_CELLS:
        message = f"{shared.rows:,} rows that share {width:,} variables are too many to weight"
        raise SymerrError(f"{message}: the limit is {MAX_SHARED_CELLS:,} for the two multiplied")
    if not (covariance > 0).all():
        require_matrix_allowed(shared.rows)
    if not np.isfinite(factor := covariance_factor(shared)).all():
        message = "the uncertainty that the rows share cannot be worked out at the fitted values"
        raise SymerrError(message, hint="the fitted values are far from the data, so check the model")
    return factor


def shared_at(column: Quantity, parts: Parts, fitted: Numbers) -> Jacobian:
    """The shared part, as it would be if the column had been observed at its fitted values."""
    if not parts.own:
        return parts.shared
    # An error that is only added, as in (k*y) ± 0.1, is not where the observations are.
    observed = parts.own.only([source for source in parts.own.sources() if np.any(source.value)])
    if observed and np.any(first_order(column).remainder):
        column = _moved(column, observed, fitted)
    shared, values = jacobian(column).only(parts.shared.sources()), np.asarray(column.value)
    followed = [_following(shared.only([source]), values, fitted) for source in shared.sources()]
    return Jacobian.total(shared.rows, [(Selection((shared.rows, shared.rows)), part) for part in followed])


def _following(part: Jacobian, values: Array, fitted: Numbers) -> Jacobian:
    """A sensitivity that is a straight line in the observed values, as a scale error's is, follows them."""
    factor = shared_factor(part, np.ones(1))
    moved = factor.copy()
    for before, after in zip(factor.T, moved.T):
        rows = np.flatnonzero(before)
        if rows.size < 2 or np.allclose(before[rows], before[rows[0]], rtol=1e-9, atol=0):
            continue  # an offset, even if the rows that it moves happen to be equal
        terms = np.stack([values[rows], np.ones(rows.size)][: min(2, rows.size - 1)], axis=1)
        line = np.linalg.lstsq(terms, before[rows])[0]
        if np.allclose(terms @ line, before[rows], rtol=1e-9, atol=0):
            after[rows] += line[0] * (fitted - values)[rows]
    squares = np.square(factor).sum(axis=1)
    return part.scaled(np.divide((factor * moved).sum(axis=1), squares, out=np.ones(part.rows), where=squares > 0))


def _moved(column: Quantity, own: Jacobian, fitted: Numbers) -> Quantity:
    """The column with these sources at the likeliest values that give it the fitted ones."""
    covariance = own_covariance(column, own)
    with np.errstate(all="ignore"):
        weights = np.nan_to_num(np.asarray(weights_of(covariance)), posinf=0.0)
    pull = unwhitened(whitened(fitted - np.asarray(column.value), weights), weights)
    of_scalars, of_arrays = channels_of(own)
    moves: dict[object, Numbers] = {key: float(np.sum(weight * pull)) for key, weight in of_scalars.items()}
    lazy = {key: lazy_moves(block, pull) for key, block in of_arrays.items() if isinstance(block, LazyBlock)}
    moves |= {key: block.transposed_dot(pull[:, None])[:, 0] for key, block in of_arrays.items() if key not in lazy}
    movable = set(own.sources())

    def moved(node: Quantity) -> Quantity | None:
        if isinstance(node.origin, LazySum):
            return moved_sum(node.origin, rebuilt(node.args, moved), lazy)
        if not isinstance(source := node.origin, Source) or source not in movable or source in lazy:
            return None
        steps = [each * moves.get(channel(source.owner, at), 0.0) for at, each in enumerate(source.loadings.tolist())]
        value = source.value + source.u * np.reshape(sum(steps) * np.ones(node.size), node.shape)
        return Quantity.of(source.replaced(value=value if node.shape else float(value)))

    (at_fitted,) = rebuilt([column], moved)
    return at_fitted if np.isfinite(at_fitted.value).all() else column


def rests_on_one_estimate(own: Jacobian) -> bool:
    """Of scatter, at the most."""
    pools = {source.pool for source in own.sources() if source.dof < math.inf}
    return len(pools) <= 1 and None not in pools


def steadier_variances(variances: Array, own: Jacobian, groups: Index | None = None) -> Array:
    """The variances by which to weight rows, given those that they state and the Jacobian of their own errors.

    A variance from a few readings is mostly chance, and weights that follow it make the result's u far too small. So
    in order of size, each step from one variance to the next is shrunk, as far as chance could account for it. Rows
    whose dof are infinite, or rest on one pooled estimate, stay as they are. Each of the `groups` is treated apart.
    """
    if rests_on_one_estimate(own):
        return variances
    from scipy.special import fdtri

    rows = np.flatnonzero(variances > 0)
    groups = np.zeros(variances.size, dtype=np.intp) if groups is None else groups
    rows = rows[np.lexsort((variances[rows], groups[rows]))]
    dof = np.broadcast_to(effective_dof(own, np.sqrt(variances)), variances.shape)[rows]
    dof, members = np.fmin(dof, NO_DOUBT), np.unique(groups[rows], return_inverse=True)[1]
    steps, pair = np.diff(np.log(variances[rows])), 2 / (1 / dof[1:] + 1 / dof[:-1])
    wide = np.flatnonzero(steps > 1 / np.sqrt(pair))  # a narrower one is always within chance
    steps[wide] = np.minimum(steps[wide], np.log(fdtri(dof[wide + 1], dof[wide], _BY_CHANCE)))
    shrinking = steps * _DOF_FOR_HALF / (_DOF_FOR_HALF + pair) * (np.diff(members) == 0) * (pair < NO_DOUBT)
    taken = np.concatenate([[0], np.cumsum(shrinking)])
    ratios = np.exp(taken - taken[np.searchsorted(members, members)])  # of the stated variances to the steadier ones
    steadier = variances.copy()
    steadier[rows] *= (np.bincount(members, ratios) / np.bincount(members))[members] / ratios
    return steadier


def steadier_covariance(covariance: Array, own: Jacobian, groups: Index | None = None) -> Array:
    """The same for what `own_covariance` gives. A matrix keeps its correlations."""
    if covariance.ndim == 1:
        return steadier_variances(covariance, own, groups)
    variances = covariance.diagonal()
    steadier = steadier_variances(variances, own, groups)
    scales = np.sqrt(np.divide(steadier, variances, out=np.ones(variances.size), where=variances > 0))
    return covariance * scales * scales[:, None]
