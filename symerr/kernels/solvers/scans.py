"""A function from Python with no formula to bound is sampled, to find the cells where it is not smooth."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from symerr.algebra.program import Program
from symerr.arrays import Array, Mask
from symerr.errors import SymerrError
from symerr.kernels.operations import stacked

MOST_SAMPLES = 2**18  # in one cell
_IN_A_FEATURE = 2  # samples
_FEWEST = 32  # intervals in a cell
_DEGREE = 8  # of a polynomial that a smooth function follows in a cell
_ROUNDING = 1e-8  # of the function's size
_ABOVE_THE_NOISE = 10
_STRIDE_THAT_SHOWS_NOISE = 1 / 8  # of a feature; between coarser samples, a crowd of features looks just as rough
_SAMPLES_AT_ONCE = 2**18


class Scan(NamedTuple):
    """Of each cell."""

    misfit: Array  # how far the function strays from a smooth curve, or zero if its noise explains that
    beyond_a_kink: Array  # the same, or zero if it only bends one way, and so holds no peak


def scan(call: Program, starts: Array, ends: Array, movements: Array) -> Scan:
    """`call` ends in the function, whose arguments move so far in each cell."""
    host = call.steps[call.outputs[0]].data
    counts = np.exp2(np.ceil(np.log2(np.fmax(_IN_A_FEATURE * movements / host.narrowest * (1 - 1e-9), _FEWEST))))
    if (counts > MOST_SAMPLES).any():
        message = f"this range is too long to search {host.name} for features as narrow as {host.narrowest:g}"
        raise SymerrError(message, hint="give finite limits, which are at most about 2,000,000 such widths apart")
    is_read = np.array(call.uses()[: call.arity], dtype=bool)[:, None]
    # Rows and trials that differ in nothing that the function reads share their samples.
    cells, copies = np.unique(np.vstack([counts, *np.where(is_read, [starts, ends], 0)]), axis=1, return_inverse=True)
    found = np.zeros((2, cells.shape[1]))
    for count in np.unique(counts).astype(int):
        alike = np.flatnonzero(cells[0] == count)
        for some in np.array_split(alike, -(-alike.size * count // _SAMPLES_AT_ONCE)):
            found[:, some] = _scanned(call, cells[1 : 1 + call.arity, some], cells[1 + call.arity :, some], count)
    return Scan(*found[:, copies.ravel()])


def _scanned(call: Program, starts: Array, ends: Array, count: int) -> Scan:
    _, args, host = call.steps[call.outputs[0]]
    shares = np.linspace(0, 1, count + 1)[:, None]
    points = [np.where(start == end, start, start * (1 - shares) + end * shares) for start, end in zip(starts, ends)]
    samples, *given = stacked(replace(call, outputs=(*call.outputs, *args)), points)
    sizes = np.abs(samples := np.where(np.isfinite(samples), samples, 0)).max(axis=0)
    scaled, basis = samples / np.where(sizes > 0, sizes, 1), _polynomials(count)
    misfit = np.abs(scaled - basis @ (basis.T @ scaled)).max(axis=0)
    arguments, conditions = np.split(np.array(given), [len(args) - host.conditions])
    strides = np.abs(np.diff(arguments, axis=1)).max(axis=0) * (conditions[:, 1:] > 0.5).all(axis=0)
    stride = np.fmax.reduce(strides, initial=0) / host.narrowest
    noise = np.quantile(np.abs(np.diff(scaled, 4, axis=0)), 0.25, axis=0) * (stride <= _STRIDE_THAT_SHOWS_NOISE)
    misfit = np.where(misfit > _ROUNDING + _ABOVE_THE_NOISE * noise, misfit * sizes, 0)
    unseen = np.where(stride > 1, np.inf, 0)  # an argument that moves unevenly, as t**8 does, may pass a feature
    return Scan(misfit + unseen, np.where(_bends_one_way(scaled), 0, misfit) + unseen)


def _bends_one_way(samples: Array) -> Mask:
    """And not in an outer quarter, where that may be the foot of a peak that is narrow beside the cell."""
    bends, quarter = np.diff(samples, 2, axis=0), len(samples) // 4
    is_inside = np.abs(np.vstack([bends[:quarter], bends[-quarter:]])).max(axis=0) < np.abs(bends).max(axis=0) / 10
    return np.asarray(is_inside & (np.minimum(bends.max(axis=0), -bends.min(axis=0)) < _ROUNDING))


@cache
def _polynomials(count: int) -> Array:
    """Orthonormal columns, on the ends of so many equal intervals."""
    return np.linalg.qr(np.polynomial.legendre.legvander(np.linspace(-1, 1, count + 1), _DEGREE))[0]
