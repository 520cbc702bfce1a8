"""A program on one block of rows, as NumPy calls that reuse a few buffers small enough to stay in cache."""

from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter

import numpy as np

from symerr.algebra.program import Program, Step
from symerr.arrays import Array
from symerr.kernels.operations import array_form

Block = Callable[[Sequence[Array], Sequence[Array]], None]  # (inputs, outputs)
Bound = tuple[Callable[..., object], tuple[object, ...]]  # a function and its operands
_Call = tuple[Callable[..., object], Callable[[list[Array | None]], tuple[object, ...]]]  # and what picks its operands

_LINE = 8  # floats in a cache line


class BlockPlan:
    """`per_row` says which inputs are arrays; what depends on the others alone is computed once a block."""

    def __init__(self, program: Program, per_row: Sequence[bool]) -> None:
        self._arity = program.arity
        self._outputs = len(program.outputs)
        # The slots hold the inputs, the outputs, then constants, uniform results and buffers as they are needed.
        self._rest: list[Array | None] = []
        self._buffers: list[int] = []
        self._uniform: list[int] = []
        self._calls: list[_Call] = []
        self._plan(program, list(per_row))

    def _new_slot(self, content: Array | None) -> int:
        self._rest.append(content)
        return self._arity + self._outputs + len(self._rest) - 1

    def _plan(self, program: Program, per_row: list[bool]) -> None:
        slots, uses, free = list(range(program.arity)), program.uses(), []
        output_slots = {index: program.arity + position for position, index in enumerate(program.outputs)}
        buffered: set[int] = set()
        for index in range(program.arity, len(program.steps)):
            step = program.steps[index]
            per_row.append(any(per_row[arg] for arg in step.args))
            for arg in step.args:
                uses[arg] -= 1
                if not uses[arg] and arg in buffered:
                    free.append(slots[arg])
            if step.op == "const":
                slot = self._new_slot(np.array(step.data))
            elif not per_row[index]:
                self._uniform.append(slot := self._new_slot(None))
            elif index in output_slots:
                slot = output_slots[index]
            else:
                buffered.add(index)
                if not free:
                    free.append(self._new_slot(None))
                    self._buffers.append(free[-1])
                slot = free.pop()
            slots.append(slot)
            if step.op != "const":
                self._calls.append(_call(step, [slots[arg] for arg in step.args], slot))
        for position, index in enumerate(program.outputs):
            if slots[index] != program.arity + position:
                self._calls.append((np.positive, itemgetter(slots[index], program.arity + position)))

    @property
    def buffers(self) -> int:
        return len(self._buffers)

    def _slots(self, ends: list[Array | None], buffers: Iterable[Array]) -> list[Array | None]:
        slots = ends + self._rest
        for slot, buffer in zip(self._buffers, buffers):
            slots[slot] = buffer
        for slot in self._uniform:
            slots[slot] = np.empty(())
        return slots

    def for_rows(self, rows: int) -> Block:
        """A function for blocks of exactly this many rows. It owns its buffers, so it serves one thread."""
        blanks: list[Array | None] = [None] * (self._arity + self._outputs)
        slots = self._slots(blanks, _buffers(self.buffers, rows))
        calls, ends = self._calls, len(blanks)

        def run(inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
            slots[:ends] = *inputs, *outputs
            for function, operands in calls:
                function(*operands(slots))
            slots[:ends] = blanks

        return run

    def on(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> list[Bound]:
        """The calls that fill these outputs, for a solver that changes the inputs in place and makes them often."""
        slots = self._slots([*inputs, *outputs], [np.empty(len(outputs[0])) for _ in self._buffers])
        return [(function, operands(slots)) for function, operands in self._calls]


def _buffers(count: int, rows: int) -> Array:
    """One allocation, which the allocator keeps for the next call, cut at the ends of cache lines."""
    stride = rows // _LINE * _LINE + _LINE
    memory = np.empty(count * stride + _LINE)
    start = -memory.ctypes.data // memory.itemsize % _LINE
    return memory[start : start + count * stride].reshape(count, stride)[:, :rows]


def _call(step: Step, args: list[int], result: int) -> _Call:
    function = array_form(step)
    if step.op == "mul" and args[0] == args[1]:
        return np.square, itemgetter(args[0], result)
    if step.op in ("trusted", "ordinary", "min", "max"):
        return (lambda out, *operands: function(*operands, out=out)), itemgetter(result, *args)
    if isinstance(function, np.ufunc):
        return function, itemgetter(*args, result)

    def general(slots: list[Array]) -> None:
        slots[result][...] = function(*map(slots.__getitem__, args))

    return general, lambda slots: (slots,)
