"""A program over many rows: NumPy blocks at first, and a fused loop once the work repays compiling it."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import starmap
from typing import NamedTuple

import numpy as np

from symerr.algebra.program import Program
from symerr.arrays import Array, Numbers, Shape
from symerr.errors import SymerrError
from symerr.kernels.blocks import Block, BlockPlan
from symerr.kernels.fused import MOST_STEPS, FusedPlan
from symerr.kernels.operations import apply_to_arrays
from symerr.kernels.source import on_floats
from symerr.kernels.threads import share_out
from symerr.kernels.variance import relying_on_flags

BLOCK_ROWS = 32_768
FEW_ROWS, _FEW_STEPS = 16, 500
_BLOCK_CELLS = 8_000_000  # a program with very many buffers takes fewer rows at a time
_SPARE_CELLS = 32_768
_ROWS_WORTH_COMPILING = 6_000_000
_CALL_IN_ROWS = 300  # what compiling saves of the fixed cost of a call
_WORK_WORTH_THREADS = 2_500_000  # rows times steps

Once = Callable[[Sequence[Array], Sequence[Array], int], None]  # (inputs, outputs, rows) of a block
Repair = Callable[[int, Sequence[Array], Sequence[Array]], None]  # (first row, inputs, outputs) of a block


class _Runner(NamedTuple):
    once: Once  # for a call of a single block
    for_rows: Callable[[int], Block]
    block_rows: int


def _block_rows(columns: int) -> int:
    return max(64, min(BLOCK_ROWS, _BLOCK_CELLS // (columns + 1)))


def _reusing(for_rows: Callable[[int], Block], buffers: int) -> Once:
    """For a few rows, the buffers are kept for the next call."""
    spare: dict[int, Block] = {}

    def once(inputs: Sequence[Array], outputs: Sequence[Array], rows: int) -> None:
        nonlocal spare
        block = spare.pop(rows, None) or for_rows(rows)
        block(inputs, outputs)
        if rows * buffers <= _SPARE_CELLS:
            spare = {rows: block}

    return once


class RowKernel:
    """One program, for one choice of which inputs are arrays."""

    def __init__(self, program: Program, per_row: tuple[bool, ...]) -> None:
        self._program = program
        self._per_row = per_row
        self._flagged = relying_on_flags(program)
        self._plan = BlockPlan(self._flagged or program, per_row)
        self._rows_until_compiled = _ROWS_WORTH_COMPILING if len(program.steps) <= MOST_STEPS else math.inf
        self.block_rows = _block_rows(self._plan.buffers + program.arity)
        self.once = _reusing(self.in_numpy, self._plan.buffers)
        quietly = self.once if self._flagged else np.errstate(all="ignore")(self.once)
        self._runner = _Runner(quietly, self.in_numpy, self.block_rows)

    def compile(self) -> None:
        self._rows_until_compiled = math.inf
        plan = FusedPlan(self._program, self._per_row)
        size = _block_rows(plan.buffers) if plan.buffers else 4 * BLOCK_ROWS
        self._runner = _Runner(_reusing(plan.for_rows, plan.buffers), plan.for_rows, size)

    def in_numpy(self, rows: int) -> Block:
        """For one thread's blocks of this size. Compiling can change a result's last bit; this never does."""
        block = self._plan.for_rows(rows)
        if not self._flagged:
            return block
        raising = np.errstate(all="raise")(block)

        def run(inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
            try:
                raising(inputs, outputs)
            except FloatingPointError:
                with np.errstate(all="ignore"):
                    self.guarded_plan.for_rows(rows)(inputs, outputs)

        return run

    @cached_property
    def guarded_plan(self) -> BlockPlan:
        """It marks its own failures, with no need of the processor's flags."""
        return BlockPlan(self._program, self._per_row) if self._flagged else self._plan

    def __call__(self, inputs: Sequence[Array], rows: int, repair: Repair | None = None) -> list[Array]:
        """The outputs, from contiguous one-dimensional arrays and arrays of no dimension."""
        if self._rows_until_compiled <= 0:
            self.compile()
        self._rows_until_compiled -= rows + _CALL_IN_ROWS
        outputs = [np.empty(rows) for _ in self._program.outputs]
        once, for_rows, size = self._runner
        if 0 < rows <= size:
            once(inputs, outputs, rows)
            if repair:
                with np.errstate(all="ignore"):
                    repair(0, inputs, outputs)
            return outputs

        def work(blocks: Iterator[int]) -> None:
            whole = for_rows(size)
            for block in blocks:
                part = slice(block * size, (block + 1) * size)
                given = [column[part] if column.ndim else column for column in inputs]
                results = [column[part] for column in outputs]
                (whole if part.stop <= rows else for_rows(rows - part.start))(given, results)
                if repair:
                    repair(part.start, given, results)

        share_out(-(-rows // size), work, None if rows * len(self._program.steps) > _WORK_WORTH_THREADS else 1)
        return outputs


@lru_cache(maxsize=256)
def row_kernel(program: Program, per_row: tuple[bool, ...]) -> RowKernel:
    return RowKernel(program, per_row)


def common_shape(shapes: Sequence[Shape], names: Sequence[str | None] = ()) -> Shape:
    """The shape to which these broadcast, or an error that says whose lengths differ."""
    distinct = set(shapes) - {()}
    if len(distinct) <= 1:
        return distinct.pop() if distinct else ()
    try:
        return np.broadcast_shapes(*distinct)
    except ValueError:
        named = {shape: name for shape, name in zip(shapes, [*names, *[None] * len(shapes)]) if shape}
        sizes = [f"{name or 'one'} has {'×'.join(map(str, shape))}" for shape, name in named.items()]
        raise SymerrError(f"the numbers of rows differ: {', '.join(sizes)}") from None


def flat(column: Numbers, shape: Shape) -> Array:
    """A kernel's input: every row of `shape`, or a single number for them all."""
    column = np.asarray(column)
    if not column.ndim:
        return column
    return (column if column.shape == shape else np.broadcast_to(column, shape)).ravel()


def on_few_rows(program: Program, inputs: Sequence[Numbers], shape: Shape) -> Array | None:
    """A program's outputs on a short column, as (outputs, rows), if all are finite. Floats beat NumPy here."""
    if len(shape) != 1 or not 0 < shape[0] <= FEW_ROWS or len(program.steps) > _FEW_STEPS:
        return None
    try:
        columns = [[column] * shape[0] if isinstance(column, float) else column.tolist() for column in inputs]
        rows = list(starmap(on_floats(program), zip(*columns, strict=True)))
        return np.array(rows).T.copy() if math.isfinite(sum(map(sum, rows))) else None
    except (ArithmeticError, ValueError):
        return None


def over_rows(program: Program, inputs: Sequence[Numbers], shape: Shape, repair: Repair | None = None) -> list[Array]:
    """A program's outputs, each of this shape, from floats and float64 arrays that broadcast to it."""
    columns = [flat(column, shape) for column in inputs]
    outputs = row_kernel(program, tuple([column.ndim > 0 for column in columns]))(columns, math.prod(shape), repair)
    return outputs if len(shape) == 1 else [output.reshape(shape) for output in outputs]


def on_trials(program: Program, inputs: Sequence[Array]) -> Array:
    """A program's one output, on arrays that broadcast. Unlike a compiled kernel, this always gives the same bits."""
    shape = np.broadcast_shapes(*[column.shape for column in inputs])
    size = math.prod(shape)
    if len(program.steps) <= program.arity + 2 or not size:
        steps: list[Numbers] = program.run(inputs, apply_to_arrays)
        found = np.asarray(steps[program.outputs[0]])
        return found if found.shape == shape else np.broadcast_to(found, shape)
    columns = [column.reshape(()) if column.size == 1 < size else flat(column, shape) for column in inputs]
    kernel, output = row_kernel(program, tuple([column.ndim > 0 for column in columns])), np.empty(size)
    for start in range(0, size, kernel.block_rows):
        part = slice(start, start + kernel.block_rows)
        kernel.in_numpy(output[part].size)(
            [column[part] if column.ndim else column for column in columns], [output[part]]
        )
    return output.reshape(shape)
