"""Blockwise QR of [basis | residual]. Only the R factor of each block is kept, and R factors merge by another QR."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from types import ModuleType
from typing import cast

import numpy as np

from symerr.algebra.program import Program
from symerr.arrays import Array
from symerr.kernels.rows import RowKernel, row_kernel
from symerr.kernels.threads import cores, share_out

_BLOCK_CELLS = 150_000
_BLOCKS_WORTH_A_THREAD = 12
_PANEL_CELLS = 8000  # below this, BLAS keeps to one thread and the panel stays in cache
_STRIP = 512  # rows
_SAMPLED = 32  # rows for each column
_WELL_CONDITIONED, _SAFE_TO_INVERT = 10, 1e6

Triangle = Callable[[Array], Array]  # from parameters


@cache
def lapack() -> ModuleType:
    from scipy.linalg import lapack

    return cast(ModuleType, lapack)


@lru_cache(maxsize=16)
def _zeros(size: int) -> Array:
    return np.zeros((size, size), order="F")


def triangle(columns: Array) -> Array:
    """The square R of a matrix given column by column, which may be overwritten."""
    size, rows = columns.shape
    found, at_a_time = _zeros(size), min(size, 4 + size // 8)  # of the reflections
    if rows * size <= _PANEL_CELLS and rows:
        whole: Array = lapack().dtpqrt(0, at_a_time, found, columns.T, False, True)[0]
        return whole
    if rows > 3 * _SAMPLED * size and (quick := _by_cholesky(columns)) is not None:
        return quick
    for start in range(0, rows, panel := max(_PANEL_CELLS // size, 8 * size)):
        found = lapack().dtpqrt(0, at_a_time, found, columns[:, start : start + panel].T)[0]
    return found.copy("F")


@np.errstate(all="ignore")
def _by_cholesky(columns: Array) -> Array | None:
    """The same R by Cholesky's method, which is far quicker for a tall matrix. None if that would lose digits.

    The R of a sample of the rows first makes the columns nearly orthogonal, so that squaring them does no harm.
    """
    size, rows = columns.shape
    first = triangle(columns[:, :: rows // (_SAMPLED * size) | 1].copy())
    inverse, is_singular = lapack().dtrtri(first)
    if is_singular or not (abs(first).max(axis=0) @ abs(inverse)).max() < _SAFE_TO_INVERT:
        return None
    second, has_failed = lapack().dpotrf(_gram(inverse.T, columns))
    if has_failed or not abs(second).max() * abs(lapack().dtrtri(second)[0]).max() < _WELL_CONDITIONED:
        return None
    return np.asfortranarray(second @ first)


def _gram(turn: Array, columns: Array) -> Array:
    """Of turn·columns. Short strips stay in cache, and keep BLAS from starting threads that would fight with ours."""
    size, rows = columns.shape
    whole = rows - rows % _STRIP
    strips = columns[:, :whole].reshape(size, -1, _STRIP).swapaxes(0, 1)
    turned, rest = turn @ strips, turn @ columns[:, whole:]
    return cast(Array, np.vecdot(turned[:, None], turned[:, :, None]).sum(axis=0) + rest @ rest.T)


def merged(triangles: Sequence[Array]) -> Array:
    """The R of all the rows that these stand for: blocks here, or the partitions of a cluster."""
    return (
        triangles[0] if len(triangles) == 1 and len(set(triangles[0].shape)) == 1 else triangle(np.vstack(triangles).T)
    )


def spans(basis: Array, others: Array) -> bool:
    """Whether each of the other columns is a combination of the basis, as a constant is of indicator columns."""
    found = triangle(np.vstack([basis, others]))[:, len(basis) :]
    return bool(np.all(np.abs(found[len(basis) :]).max(axis=0) <= 1e-9 * np.abs(found).max(axis=0)))


def triangles_over_rows(
    program: Program, points: Sequence[Array], rows: int, weights: Array | None, otherwise: Triangle
) -> Triangle:
    """The R of the matrix whose columns are a program's outputs, times the weights. It is never held whole.

    The program takes any parameters, and then the points. Where a cell is not finite, `otherwise` is asked instead.
    The function that comes back serves one thread.
    """
    held = np.empty(program.arity - len(points))
    inputs = [held[at, ...] for at in range(held.size)] + [*points]
    kernel, width = row_kernel(program, tuple([column.ndim > 0 for column in inputs])), len(program.outputs)
    size = max(8 * width, min(kernel.block_rows, _BLOCK_CELLS // width))
    columns = np.empty((width, rows if rows <= size else 0))
    calls = kernel.guarded_plan.on(inputs, [columns[at] for at in range(width)])

    def at(parameters: Array) -> Array:
        held[...] = parameters
        if rows > size:
            found = _over_blocks(kernel, inputs, rows, weights, width, size)
        else:
            for function, operands in calls:
                function(*operands)
            found = triangle(columns if weights is None else np.multiply(columns, weights, out=columns))
        return found if math.isfinite(found.item(-1)) else otherwise(parameters)

    return at


def _over_blocks(
    kernel: RowKernel, inputs: Sequence[Array], rows: int, weights: Array | None, width: int, size: int
) -> Array:
    starts = range(0, rows, size)
    found = [np.empty(0)] * len(starts)  # merged in order, so that threads do not change the result

    def work(jobs: Iterator[int]) -> None:
        whole = kernel.in_numpy(size), np.empty((width, size))
        for job in jobs:
            part, count = slice(starts[job], starts[job] + size), min(size, rows - starts[job])
            given = [column[part] if column.ndim else column for column in inputs]
            compute, columns = whole if count == size else (kernel.in_numpy(count), np.empty((width, count)))
            compute(given, list(columns))
            found[job] = triangle(columns if weights is None else np.multiply(columns, weights[part], out=columns))

    share_out(len(starts), work, min(cores(), 1 + len(starts) // _BLOCKS_WORTH_A_THREAD))
    return merged(found)
