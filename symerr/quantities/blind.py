"""A u for the rows where first order gives zero or nothing although the result varies."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from symerr.algebra.derivatives import has_sure_slopes, slope_along
from symerr.algebra.program import Program
from symerr.errors import SymerrError
from symerr.kernels.careful import careful_value, domain_error, expand
from symerr.kernels.operations import LEAST_RATIO, MOST_RATIO, Numbers, interpret
from symerr.quantities.curvature import curvature_along
from symerr.quantities.sensitivity import Sensitivity
from symerr.sampling.distributions import SHAPES

LINEAR = "linear"
METHODS = (LINEAR, "second order", "Monte Carlo")

_PROBES = 16
_PROBE_REACH = np.repeat([1.0, 2.5], _PROBES // 2)  # the far probes find a step or a kink a few u away
_BLIND_RATIO = 1e4  # the result varies this many times more than first order says
_MOST_OUTSIDE = 0.05  # of the draws may leave the domain
_QUADRATIC_MISFIT = 0.02
_MOST_INPUTS_FOR_SECOND_ORDER = 200
_DRAWS, _LEAST_DRAWS, _DRAWS_IN_ALL = 2**17, 2**10, 2**27
_CELLS = 2**19  # numbers held at a time, few enough to stay in cache


class Spread(NamedTuple):
    """The inputs of some rows, with an array row for each input and a column for each row of data."""

    values: Numbers
    us: Numbers
    distributions: Sequence[str]
    factor: Numbers | None = None  # (rows, inputs, inputs), of each row's correlation matrix

    def rows(self, chosen: Numbers) -> "Spread":
        factor = None if self.factor is None else self.factor[chosen]
        return Spread(self.values[:, chosen], self.us[:, chosen], self.distributions, factor)

    def directions(self) -> Numbers:
        """For each row, L with L·Lᵀ the covariance of its inputs."""
        return self.us.T[:, :, None] * (np.eye(len(self.us)) if self.factor is None else self.factor)

    def drawn(self, normals: Numbers) -> list[Numbers]:
        """Each input as (rows, draws), from independent normal draws of shape (inputs, draws)."""
        mixed = normals[:, None] if self.factor is None else (self.factor @ normals).transpose(1, 0, 2)
        columns = zip(self.values[:, :, None], self.us[:, :, None], self.distributions, mixed)
        return [value + u * SHAPES[name].from_normal(draws, u / value) for value, u, name, draws in columns]


def method_of(found: Sensitivity) -> str:
    """The least exact of the methods that its sources stand for."""
    return max({LINEAR, *[source.method for source in found.sources()]}, key=METHODS.index)


def stand_in_name(inputs: Sequence[Any]) -> str:
    return f"higher order in {', '.join(each.name for each in inputs[:4] if each.name) or 'the inputs'}"


def is_doubtful(program: Program, value: Numbers, u: Numbers) -> Numbers:
    """Whether a first-order u is so far from its value's size that it may be only rounding."""
    size = np.where(value == 0, u, abs(value)) if has_sure_slopes(program) else abs(value)
    return np.logical_not((size * LEAST_RATIO**0.5 < u) & (u / MOST_RATIO**0.5 < size))


@lru_cache(maxsize=4)
def _normals(inputs: int, count: int) -> Numbers:
    """Seeded draws; the larger sets are evenly spread quantiles, shuffled for each input."""
    generator = np.random.default_rng(0)
    if count == _PROBES:
        draws = generator.standard_normal((inputs, count // 2))
        return np.stack([draws, -draws], axis=2).reshape(inputs, count) * _PROBE_REACH
    from scipy.special import ndtri

    quantiles = ndtri((np.arange(count) + 0.5) / count)
    return generator.permuted(np.tile(quantiles / quantiles.std(), (inputs, 1)), axis=1)


def _batches(rows: Numbers, cells_per_row: int) -> list[Numbers]:
    size = max(1, _CELLS // cells_per_row)
    return [rows[start : start + size] for start in range(0, rows.size, size)]


def unblind(program: Program, spread: Spread, value: Numbers, linear: Numbers) -> tuple[Numbers, Numbers]:
    """The u of each row and its index in METHODS. It is NaN where much of the input lies outside the domain."""
    u, methods = linear.copy(), np.zeros(linear.shape, dtype=int)
    inputs, to_sample = program.arity, []
    with np.errstate(all="ignore"):
        candidates = np.flatnonzero(np.isfinite(value) & spread.us.any(axis=0) & is_doubtful(program, value, linear))
        for rows in _batches(
            candidates, _PROBES * len(program.steps) + min(inputs, _MOST_INPUTS_FOR_SECOND_ORDER) ** 2
        ):
            near = spread.rows(rows)
            changes = careful_value(program, near.drawn(_normals(inputs, _PROBES))) - value[rows, None]
            reach = np.fmax.reduce(np.abs(changes), axis=1, initial=0.0)
            varies = ~(reach <= _BLIND_RATIO * linear[rows])
            if not (varies | (reach == 0)).any():
                continue
            far = min(3, 10 / np.sqrt(inputs))  # many inputs that all move by 3 u reach where no draw does
            rounding = np.fmax(*(expand(program, near.values + k * near.us, near.us).rounding for k in (0, far)))
            is_unseen = (reach <= 100 * rounding) & ~np.isnan(changes).any(axis=1)
            varies &= ~is_unseen
            u[rows[~varies & np.isnan(linear[rows])]] = 0
            if is_unseen.any():
                found = _below_rounding(program, near.rows(is_unseen))
                bends = np.isfinite(found) & (found > _BLIND_RATIO * u[rows[is_unseen]])
                u[rows[is_unseen][bends]], methods[rows[is_unseen][bends]] = found[bends], 1
            rows, changes = rows[varies], changes[varies]
            u[rows] = _second_order(program, spread.rows(rows), changes)
            methods[rows] = 1
            to_sample.append(rows[np.isnan(u[rows])])
        rows = np.concatenate([candidates[:0], *to_sample])
        if rows.size:
            sampled = _monte_carlo(program, spread.rows(rows), value[rows])
            stands = sampled <= _BLIND_RATIO * linear[rows]
            u[rows], methods[rows] = np.where(stands, linear[rows], sampled), np.where(stands, 0, 2)
    return u, methods


def _below_rounding(program: Program, spread: Spread) -> Numbers:
    """1 - cos(x) at 0 ± 1e-8 changes by less than its own rounding, but its derivative shows the change."""
    if program.arity > _MOST_INPUTS_FOR_SECOND_ORDER:
        return np.zeros(spread.values.shape[1])
    steps = np.array(spread.drawn(_normals(program.arity, _PROBES)))[:, :, 0] - spread.values
    midway = np.vstack([spread.values + steps / 2, steps])
    change = expand(slope_along(program), midway, np.ones(midway.shape))
    is_real = np.abs(change.value) > 100 * change.rounding
    if not is_real.any():
        return np.zeros(is_real.shape)
    hessian = curvature_along(program, spread.values, spread.directions(), third=False).hessian
    return np.where(is_real, np.hypot.reduce(hessian.reshape(is_real.size, -1), axis=1, initial=0.0) / np.sqrt(2), 0)


def _second_order(program: Program, spread: Spread, changes: Numbers) -> Numbers:
    """The u of the quadratic term, where the inputs are normal and that term alone explains the probes; else NaN."""
    if program.arity > _MOST_INPUTS_FOR_SECOND_ORDER or set(spread.distributions) != {"normal"} or not changes.size:
        return np.nan
    scale = np.abs(changes).max(axis=1)
    hessian = curvature_along(program, spread.values, spread.directions(), third=False).hessian / scale[:, None, None]
    probes = _normals(program.arity, _PROBES)
    misfit = np.abs(((hessian @ probes) * probes).sum(axis=1) / 2 - changes / scale[:, None]).max(axis=1)
    return np.where(misfit < _QUADRATIC_MISFIT, scale * np.sqrt((hessian**2).sum(axis=(1, 2)) / 2), np.nan)


def _monte_carlo(program: Program, spread: Spread, value: Numbers) -> Numbers:
    settings = [spread.values, spread.us] + ([] if spread.factor is None else [spread.factor.reshape(value.size, -1).T])
    _, distinct, repeats = np.unique(np.vstack(settings), axis=1, return_index=True, return_inverse=True)
    count = max(_LEAST_DRAWS, min(_DRAWS, _DRAWS_IN_ALL // (distinct.size * len(program.steps))))
    normals, u = _normals(program.arity, count), np.full(value.size, np.nan)
    for rows in _batches(distinct, count * len(program.steps)):
        changes = interpret(program, spread.rows(rows).drawn(normals))[0] - value[rows, None]
        u[rows] = _deviations(changes)
    return u[distinct][repeats.ravel()]


def _deviations(changes: Numbers) -> Numbers:
    """Each row's standard deviation over its draws inside the domain, or NaN if too many are outside."""
    inside = np.isfinite(changes)
    counts = np.count_nonzero(inside, axis=1)
    changes[~inside] = 0
    scale = np.maximum(np.maximum(changes.max(axis=1), -changes.min(axis=1)), np.finfo(float).tiny)
    changes /= scale[:, None]
    changes -= (changes.sum(axis=1) / counts)[:, None]
    changes *= inside
    deviations = scale * np.sqrt(np.einsum("ij,ij->i", changes, changes) / counts)
    return np.where(counts < (1 - _MOST_OUTSIDE) * inside.shape[1], np.nan, deviations)


def edge_error(program: Program, spread: Spread, names: Sequence[str | None]) -> SymerrError:
    """Why `unblind` gave NaN for this one row."""
    with np.errstate(all="ignore"):
        draws = np.array(spread.drawn(_normals(program.arity, _LEAST_DRAWS)))[:, 0]
        outside = np.isnan(careful_value(program, draws))
        if not outside.any():
            return SymerrError("the uncertainty is too large: sizes up to 1.8e308 can be held")
        shifts = np.abs(draws[:, outside].mean(axis=1) - spread.values[:, 0]) / spread.us[:, 0]
    blamed = int(np.nanargmax(shifts))
    cause = domain_error(program, draws[:, outside.argmax()])
    given = f"{names[blamed] or 'an input'} = {spread.values[blamed, 0]:.6g} ± {spread.us[blamed, 0]:.2g}"
    message = f"about {10 * round(10 * outside.mean()) or 5}% of {given} lies outside the domain ({cause.rule})"
    return SymerrError(message, cause.span, "give the input a distribution within the domain, such as rectangular")
