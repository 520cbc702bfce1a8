"""Many small least-squares problems, stepped at once by Levenberg and Marquardt. They run along the last axis.

A problem is seen only through the Gram matrix of its weighted [Jacobian | residual].
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array, Index, Mask

Grams = Callable[[Array, Index], Array]  # from some problems' parameters, and which problems they are

_LEAST_DAMPING, _FIRST_DAMPING, _HELD = 1e-14, 1e-3, 1e30
_OF_THE_FIRST_STEP = 1e-4  # a start that is all but right must still gain digits
_ROUNDING = 1e-11


class Descents(NamedTuple):
    values: Array  # (parameters, problems)
    grams: Array  # at the last point that was tried and kept
    settled: Mask


def grams_of(columns: Sequence[Array] | Array) -> Array:
    """From columns that each have the shape (problems, rows)."""
    matrices = np.asarray(columns).swapaxes(0, 1)
    return np.ascontiguousarray(np.moveaxis(matrices @ matrices.swapaxes(1, 2), 0, -1))


def triangles_of(grams: Array, damping: Array | float = _LEAST_DAMPING) -> Array:
    """Cholesky's upper factors, with all but the last of the diagonal raised by this share. Where a column adds
    nothing to those before it, its row is zero.
    """
    size = len(grams)
    left, upper = grams.copy(), np.zeros(grams.shape)
    left[range(size - 1), range(size - 1)] *= 1 + damping
    for at in range(size):
        pivot = left[at, at]
        upper[at, at:] = row = left[at, at:] / np.sqrt(np.where(pivot > 0, pivot, np.inf))
        left[at + 1 :, at + 1 :] -= row[1:, None] * row[1:]
    return upper


def solved(upper: Array, right: Array) -> Array:
    """x with upper·x = right, which may have more axes before the last. A row of zeros gives zero."""
    found = right.copy()
    for at in reversed(range(len(upper))):
        found[at] /= np.where(upper[at, at] > 0, upper[at, at], np.inf)
        found[:at] -= np.expand_dims(upper[:at, at], tuple(range(1, right.ndim - 1))) * found[at]
    return found


def _step(grams: Array, values: Array, bounds: Array | None, damping: Array | float) -> tuple[Array, Array]:
    """Where a damped step leads, and how much of the residual it promises to remove."""
    if bounds is not None:
        pull = grams[:-1, -1]
        is_held = ((values <= bounds[0, :, None]) & (pull < 0)) | ((values >= bounds[1, :, None]) & (pull > 0))
        damping = np.where(is_held, _HELD, damping)
    upper = triangles_of(grams, damping)
    ahead = values + solved(upper[:-1, :-1], upper[:-1, -1])
    promise = np.sqrt(np.einsum("ib,ib->b", upper[:-1, -1], upper[:-1, -1]))
    return ahead if bounds is None else np.clip(ahead, *bounds[:, :, None]), promise


@np.errstate(all="ignore")
def descend_together(
    grams: Grams, start: Array, bounds: Array | None, *, most_steps: int, enough: float, weights_move: bool = False
) -> Descents:
    """A problem has settled when a step could remove only `enough` of its residual. `bounds` is (2, parameters).

    Where the weights move with the parameters, sums of squares cannot be compared, so it is the score that must fall.
    """
    which = np.arange(start.shape[1])
    values, here = start.copy(), grams(start, which)
    found = Descents(values, here, np.zeros(which.size, dtype=bool))
    damping = np.full(which.size, _LEAST_DAMPING)
    ahead, remaining = _step(here, values, bounds, _LEAST_DAMPING)
    wanted = _OF_THE_FIRST_STEP * remaining
    for count in range(most_steps + 1):
        misfit, curve = np.sqrt(here[-1, -1]), (np.sqrt(np.diagonal(here).T[:-1]) * abs(values)).sum(axis=0)
        settled = remaining <= np.minimum(enough * misfit, wanted) + _ROUNDING * misfit + 1e-13 * curve
        is_over = settled | ~np.isfinite(remaining + misfit) | (damping > 1e10) | (count == most_steps)
        if 4 * np.count_nonzero(is_over) >= which.size:  # dropping a few would cost more than it saves
            over = which[is_over]
            found.values[:, over] = np.where(settled, ahead, values)[:, is_over]
            found.grams[..., over], found.settled[over] = here[..., is_over], (settled & (misfit < np.inf))[is_over]
            which, state = which[~is_over], (values, here, damping, ahead, remaining, wanted)
            values, here, damping, ahead, remaining, wanted = (each[..., ~is_over] for each in state)
            if not which.size:
                break
        tried = _step(here, values, bounds, damping)[0] if damping.max() > _LEAST_DAMPING else ahead
        there = grams(tried, which)
        further, still = _step(there, tried, bounds, _LEAST_DAMPING)
        is_level = there[-1, -1] <= here[-1, -1] * (1 + _ROUNDING)
        is_better = np.isfinite(still) & ((there[-1, -1] < here[-1, -1]) | (is_level & (still < remaining)))
        is_better = still < remaining if weights_move else is_better
        kept = zip((tried, there, further, still), (values, here, ahead, remaining))
        values, here, ahead, remaining = (np.where(is_better, new, old) for new, old in kept)
        eased = np.where(damping > 1e-7, damping / 5, _LEAST_DAMPING)
        damping = np.where(is_better, eased, np.where(damping > _LEAST_DAMPING, 6 * damping, _FIRST_DAMPING))
    return found
