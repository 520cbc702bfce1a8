"""What a worker knows of a lazy quantity: a program, to be run on one partition's blocks and some single numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from symerr.algebra.program import Program
from symerr.arrays import Array, Index, Numbers
from symerr.exchange.with_dask import Blocks
from symerr.graph.sources import Source
from symerr.kernels.failures import collected_failures
from symerr.kernels.propagating import values_over_rows
from symerr.primitives.elementwise import Operation
from symerr.quantities.grouping import groups_of


def filled(column: Source, blocks: Blocks) -> Source:
    """A lazy column's source, which has one missing row in place of its own, with those of this partition, flat."""
    u = column.u if isinstance(column.u, float) else np.ravel(blocks[int(column), "u"])
    return column.replaced(value=np.ravel(blocks[int(column), "value"]), u=u)


@dataclass(frozen=True)
class Rows:
    """Each input of the program is a lazy column or, where there is None, a single number."""

    program: Program
    columns: Sequence[Source | None]
    label_key: int | None = None  # of the labels among the blocks, if the rows are summed by label
    labels: NDArray[np.generic] | None = None  # the distinct ones, in order

    @property
    def operation(self) -> Operation:
        return Operation.of(self.program)

    def inputs(self, blocks: Blocks, numbers: Sequence[Numbers]) -> list[Numbers]:
        """`numbers` has an entry for every input, which is not read for a column."""
        return [filled(column, blocks).value if column else number for column, number in zip(self.columns, numbers)]

    def values(self, inputs: Sequence[Numbers]) -> Array:
        with collected_failures():  # a sum warns once of all that it leaves out
            return values_over_rows(self.program, inputs, max(map(np.shape, inputs)))

    def groups(self, blocks: Blocks, size: int) -> Index:
        """The sum to which each row adds."""
        if self.label_key is None:
            return np.zeros(size, dtype=np.intp)
        own = np.ravel(blocks[self.label_key, "labels"])
        if self.labels is None:
            return groups_of(own)[0]
        return groups_of(np.concatenate([self.labels, own]))[0][self.labels.size :]

    def expanded(
        self, blocks: Blocks, numbers: Sequence[Numbers], radii: Sequence[float | None]
    ) -> tuple[Array, Array, Array]:
        """Each row's value, its slope by each input, and the bound on the rest; the last two are 0 if it is missing.

        A column's slope is times its u, and its radius is a multiple of that u.
        """
        inputs = self.inputs(blocks, numbers)
        values = self.values(inputs)
        slopes = np.zeros((len(inputs), values.size))
        if not values.size or all([radius is None for radius in radii]):
            return values, slopes, np.zeros(values.size)
        us = [filled(column, blocks).u if column else 1.0 for column in self.columns]
        found = self.operation.expansion(values, inputs, [None if r is None else r * u for r, u in zip(radii, us)])
        for row, step, u in zip(slopes, found.slopes, us):
            if step:
                row[:] = step.dot(np.broadcast_to(u, step.shape[1])[:, None])[:, 0]
        is_missing = np.isnan(values)
        return values, np.where(is_missing, 0.0, slopes), np.where(is_missing, 0.0, found.remainder)


def lengths(entries: Array, groups: Index, count: int) -> Array:
    """The root of the sum of the squares in each group, with no overflow."""
    scales = np.zeros(count)
    np.fmax.at(scales, groups, abs(entries))
    scales[(scales == 0) | np.isinf(scales)] = 1
    return scales * np.sqrt(np.bincount(groups, (entries / scales[groups]) ** 2, count))
