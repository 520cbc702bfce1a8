"""The columns of a fit's score equation, Σ w²·J·r = 0, and the weights in it that follow the curve."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from symerr.algebra.derivatives import gradient
from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.program import Program
from symerr.arrays import Array, Index, Numbers
from symerr.graph.maps import at
from symerr.kernels.careful import repaired_outputs
from symerr.kernels.rows import on_trials, row_kernel

HUBER = 1.345  # standard deviations, beyond which a residual pulls no harder
_BLOCK_ROWS = 8192  # few enough to stay in cache
_QUARTILE = 0.6744897501960817  # of the normal distribution


@dataclass(frozen=True, eq=False)
class Law:
    """The variance of each row, as a program of its fitted value and then of these constants."""

    program: Program
    constants: tuple[Numbers, ...]

    def variances(self, fitted: Numbers) -> Array:
        with np.errstate(all="ignore"):
            return on_trials(self.program, list(map(np.asarray, [fitted, *self.constants])))

    def of_rows(self, rows: Index) -> "Law":
        return Law(self.program, tuple([at(each, rows) for each in self.constants]))


def robust_scale(residuals: Array) -> Array:
    """From the median absolute residual along the last axis, which stays."""
    return np.median(abs(residuals), axis=-1, keepdims=True) / _QUARTILE


def huber_weights(residuals: Array) -> Array:
    limit = HUBER * robust_scale(residuals)
    return np.sqrt(np.divide(limit, abs(residuals), out=np.ones(residuals.shape), where=abs(residuals) > limit))


@lru_cache(maxsize=256)
def score_program(model: Program, count: int, law: Program | None = None) -> Program:
    """[Jacobian | residual], from the model's inputs and the left side. A law weights it, and adds its constants."""
    builder = FoldingBuilder()
    inputs, target, constants = (
        builder.inputs(model.arity),
        builder.input(),
        builder.inputs(law.arity - 1 if law else 0),
    )
    (value,) = builder.inline(model, inputs)
    columns = [*gradient(builder, value, inputs[:count]), builder.add("sub", target, value)]
    if law:
        weight = builder.add("pow", builder.inline(law, [value, *constants])[0], builder.const(-0.5))
        columns = [builder.add("mul", column, weight) for column in columns]
    return builder.finish([*inputs, target, *constants], columns)


class Segments:
    """Fits of consecutive runs of rows, as `descend_together` sees them. `points` end with the left side."""

    def __init__(
        self, model: Program, points: Sequence[Numbers], sizes: Index, weights: Array | None, law: Law | None
    ) -> None:
        self._program = score_program(model, model.arity + 1 - len(points), law and law.program)
        self._inputs = [np.asarray(each) for each in (*points, *(law.constants if law else ()))]
        self._all_sizes, self._weights = sizes, None if law else weights
        self._chosen = sizes, self._inputs, self._weights

    def _choose(self, which: Index) -> None:
        is_chosen = np.zeros(self._all_sizes.size, dtype=bool)
        is_chosen[which] = True
        rows = np.repeat(is_chosen, self._all_sizes)
        inputs = [each[rows] if each.ndim else each for each in self._inputs]
        self._chosen = self._all_sizes[which], inputs, None if self._weights is None else self._weights[rows]

    def columns(self, values: Array, which: Index) -> list[Array]:
        if which.size != self._chosen[0].size:  # the problems that are left only ever shrink, or start afresh
            self._choose(which)
        sizes, given, weights = self._chosen
        inputs, rows = [*np.repeat(values, sizes, axis=1), *given], int(sizes.sum())
        kernel = row_kernel(self._program, tuple([each.ndim > 0 for each in inputs]))
        columns = np.empty((len(self._program.outputs), rows))
        for start in range(0, rows, size := min(kernel.block_rows, _BLOCK_ROWS)):
            part = slice(start, min(rows, start + size))
            kernel.once(
                [each[part] if each.ndim else each for each in inputs], list(columns[:, part]), part.stop - start
            )
        found = list(columns) if np.isfinite(columns.sum()) else repaired_outputs(self._program, inputs, (rows,))
        return found if weights is None else [each * weights for each in found]

    def __call__(self, values: Array, which: Index) -> Array:
        columns, sizes = self.columns(values, which), self._chosen[0]
        starts, grams = np.cumsum(sizes) - sizes, np.empty((len(columns), len(columns), which.size))
        for row, first in enumerate(columns):
            for column in range(row, len(columns)):
                grams[row, column] = grams[column, row] = np.add.reduceat(first * columns[column], starts)
        return grams
