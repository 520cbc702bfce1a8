"""Programs that work row by row."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from symerr.algebra.bounds import bound_program
from symerr.algebra.constructs import effort
from symerr.algebra.derivatives import is_linear
from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.program import Program, Step
from symerr.arrays import Array, Index, Numbers, Shape
from symerr.document.model import Block
from symerr.graph.maps import LinearMap, Product, Selection
from symerr.graph.node import EXACT, N, Node, arguments_source
from symerr.graph.primitive import Expansion, Primitive, require
from symerr.graph.sources import Source
from symerr.kernels.careful import careful_value
from symerr.kernels.operations import reports_its_range
from symerr.kernels.propagating import slopes_over_rows
from symerr.kernels.rows import common_shape, on_trials
from symerr.kernels.source import define, on_floats, print_steps
from symerr.kernels.variance import slopes_program, value_program
from symerr.units.dimensions import resolve
from symerr.units.unit import PLAIN, Unit

# Programs are equal whatever their spans, so only those without any can share what they resolve to.
_resolved = lru_cache(maxsize=256)(resolve)
_is_linear = lru_cache(maxsize=1024)(is_linear)


class Operation(Primitive):
    """A row-by-row program, for arguments in given units."""

    kind, since = "operation", 1
    remarks: Sequence[Block] = ()  # blocks to show with a result, such as a prediction in the original variable
    complex_form: Any = None  # if it is a part of a complex formula: that program, its inputs' names, and its name

    def __init__(
        self,
        written: Program,
        units: Sequence[Unit],
        name: str | None = None,
        input_names: Sequence[str | None] = (),
        exact: Mapping[int, float] | None = None,
        stated: bool = False,
    ) -> None:
        self.written = written  # as its author typed it
        self.units = tuple(units)
        self.name = name
        self.input_names = tuple(input_names) or (None,) * written.arity
        self.exact = exact
        self.stated = stated  # it only adds the parts of one measurement, as in 12.1 ± 0.3 ± 0.2
        resolved = resolve(written, units, exact) if written.spans or exact else _resolved(written, self.units)
        self.program, self.unit = resolved.program, resolved.units[written.outputs[0]]
        self.meetings = resolved.meetings  # of plain numbers with angles in degrees

    @staticmethod
    def of(program: Program) -> "Operation":
        """A program whose units are resolved already."""
        operation = object.__new__(Operation)
        operation.written = operation.program = program
        operation.unit, operation.name = PLAIN, None
        return operation

    @cached_property
    def value_of(self) -> Callable[..., tuple[float, ...]]:
        return on_floats(value_program(self.program))

    @cached_property
    def slopes_at(self) -> Callable[[Node], tuple[float, ...]]:
        """The slopes of a scalar node by its arguments."""
        return _of_a_node(slopes_program(self.program), self.program.arity)

    @cached_property
    def bound_at(self) -> Callable[[Node], tuple[float, ...]]:
        """A scalar node's radius and remainder, from the radii of its arguments."""
        return _of_a_node(bound_program(self.program, tuple(range(self.program.arity))), self.program.arity)

    def cost(self, rows: int) -> int:
        return rows * (1 + effort(self.program))

    @cached_property
    def has_solver(self) -> bool:
        """If so, even a linear formula has a remainder: the solver's error."""
        return bool(effort(self.program))

    @cached_property
    def is_linear(self) -> bool:
        return not self.has_solver and is_linear(self.program, range(self.program.arity))

    @cached_property
    def _untorn(self) -> Program | None:
        """From the inputs and then their centres: the program with each angle on the turn nearest its centre's."""
        if all([step.op != "atan2" for step in self.program.steps]):
            return None
        builder, arity = FoldingBuilder(), self.program.arity
        inputs, turn = builder.inputs(2 * arity), builder.const(math.tau)
        moved, centre = inputs[:arity], inputs[arity:]
        for op, args, data in self.program.steps[arity:]:
            for steps in (moved, centre):
                steps.append(builder.add(op, *[steps[arg] for arg in args], data=data))
            if op == "atan2":
                turns = builder.add("div", builder.add("sub", centre[-1], moved[-1]), turn)
                whole = builder.add("floor", builder.add("add", turns, builder.const(0.5)))
                moved[-1] = builder.add("add", moved[-1], builder.add("mul", whole, turn))
        return builder.finish(inputs, [moved[self.program.outputs[0]]])

    def is_linear_in(self, varying: tuple[bool, ...]) -> bool:
        moving = tuple([at for at, moves in enumerate(varying) if moves])
        return self.is_linear or (not self.has_solver and _is_linear(self.program, moving))

    def replay(self, args: Sequence[Array], centres: Sequence[Array]) -> Array:
        program, given = (self.program, args) if self._untorn is None else (self._untorn, [*args, *centres])
        if reports_its_range(self.program):
            with suppress(FloatingPointError), np.errstate(all="ignore", over="raise", under="raise"):
                return on_trials(program, given)
        return careful_value(program, given) * np.ones(np.broadcast_shapes(*[arg.shape for arg in args]))

    def expansion(self, value: Numbers, args: Sequence[Numbers], radii: Sequence[Numbers | None]) -> Expansion:
        shape = () if isinstance(value, float) else value.shape
        varying = {position: radius for position, radius in enumerate(radii) if radius is not None}
        remainder, found, scales = slopes_over_rows(self.program, args, varying, shape)
        slopes: list[LinearMap | None] = [None] * len(args)
        for position, slope in zip(varying, found):
            arg = args[position]
            own, size = ((), 1) if isinstance(arg, float) else (arg.shape, arg.size)
            step = Selection((slope.size, size), slope, None if own == shape else _broadcast(own, shape))
            slopes[position] = Product(step, Selection((size, size), 1 / scales[position])) if scales else step
        return Expansion(slopes, remainder)

    def own_remainder(
        self, value: Numbers, args: Sequence[Numbers], radii: Sequence[Numbers | None], are_own: Sequence[bool]
    ) -> Numbers:
        """The part of the remainder that is uncorrelated from row to row, if these arguments have independent rows.

        What a shared argument adds to it is common to all rows, unless it only multiplies their own changes.
        """

        def remainder(*sides: bool) -> Numbers:
            moved = [radius if is_own in sides else None for radius, is_own in zip(radii, are_own)]
            return self.expansion(value, args, moved).remainder if any([r is not None for r in moved]) else 0.0

        is_quadratic = _degree(self.program, [radius is not None for radius in radii]) <= 2
        return remainder(True, False) - remainder(False) if is_quadratic else remainder(True)

    def for_rows(self, rows: Index, shape: Shape, shapes: Sequence[Shape]) -> tuple[Primitive, list[Index]]:
        return self, [rows if own == shape else _rows_beneath(rows, own, shape) for own in shapes]

    def saved(self) -> dict[str, object]:
        return {"operation": self}

    @classmethod
    def restored(cls, saved: Mapping[str, Any], shape: Shape, shapes: Sequence[Shape]) -> Self:
        operation: Self = saved["operation"]
        require(len(shapes) == len(operation.units) and common_shape(shapes) == shape, "sizes differ")
        return operation

    def __copy__(self) -> "Operation":
        twin = object.__new__(Operation)
        twin.__dict__.update(self.__dict__)
        return twin

    def __reduce__(self) -> tuple[object, ...]:
        return Operation, (self.written, self.units, self.name, self.input_names, self.exact, self.stated)


@lru_cache(maxsize=1024)
def _of_a_node(program: Program, arity: int) -> Callable[[Node], tuple[float, ...]]:
    """The program as a function that reads its inputs from a scalar node with so many arguments."""
    lines, outputs, namespace = print_steps(program)
    reading = arguments_source(arity, program.uses()[: program.arity])
    return define("node", [*reading, *lines, f"return ({''.join(f'{each}, ' for each in outputs)})"], namespace)


def _degree(program: Program, varying: Sequence[bool]) -> float:
    """As a polynomial in these inputs; infinite if it is none."""

    def of_step(step: Step, beneath: list[float]) -> float:
        if step.op == "mul":
            return sum(beneath)
        is_linear = step.op in ("add", "sub", "neg") or (step.op == "div" and not beneath[1])
        return max(beneath) if is_linear else math.inf if any(beneath) else 0.0

    return program.run(list(map(float, varying)), of_step)[program.outputs[0]]


def _broadcast(own: Shape, shape: Shape) -> Index:
    """For each flat position in `shape`, the one in `own` that broadcasts to it."""
    if not own:
        return np.zeros(math.prod(shape), dtype=np.intp)
    return np.broadcast_to(np.arange(math.prod(own)).reshape(own), shape).ravel()


def _rows_beneath(rows: Index, own: Shape, shape: Shape) -> Index:
    """The same for just these positions."""
    if not own:
        return np.zeros(rows.size, dtype=np.intp)
    return np.ravel_multi_index(np.unravel_index(rows, shape)[len(shape) - len(own) :], own, mode="clip")


def fused(root: N, stops: Callable[[N], bool]) -> tuple[Operation, list[N]]:
    """The row-by-row operations beneath a node as one, and its arguments: sources, scalars, and whatever `stops`."""
    at: dict[object, int] = {}
    leaves: list[N] = []
    steps: list[tuple[Program, tuple[int, ...]] | None] = []
    pending, is_scalar = [root], type(root.value) is float
    while pending:
        node = pending[-1]
        origin = node.origin
        if node in at:
            pending.pop()
        elif type(origin) is not Operation or (
            node is not root and ((type(node.value) is float) != is_scalar or stops(node))
        ):
            at[node] = at.setdefault(origin, len(steps)) if type(origin) is Source and origin != EXACT else len(steps)
            if at[node] == len(steps):
                steps.append(None)
                leaves.append(node)
        elif waiting := [arg for arg in node.arguments if arg not in at]:
            pending += waiting[::-1]
        else:
            steps.append((origin.program, tuple([at[arg] for arg in node.args])))
            at[node] = len(steps) - 1
    return _chained(tuple(steps)), leaves


@lru_cache(maxsize=256)
def _chained(steps: tuple[tuple[Program, tuple[int, ...]] | None, ...]) -> Operation:
    """Each step is an input, or a program of earlier steps. A loop makes the same chain again and again."""
    builder = FoldingBuilder()
    at: list[int] = []
    for step in steps:
        at += [builder.input()] if step is None else builder.inline(step[0], [at[arg] for arg in step[1]])
    return Operation.of(builder.finish([index for index, step in zip(at, steps) if step is None], at[-1:]))


def beneath_names(node: N) -> N:
    """The node that this one only renames, or itself."""
    while isinstance(node.origin, Operation) and len(node.origin.written.steps) == 1 and node.args:
        (node,) = node.arguments
    return node


def is_written_out(node: Node) -> bool:
    """Whether it is a formula of its arguments, and not the parts of one measurement."""
    return isinstance(node.origin, Operation) and not node.origin.stated
