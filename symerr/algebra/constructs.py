"""Steps that hold a program of their own: derivatives, integrals, systems and differential equations.

The derivative of each is made of steps of the same kind, so they can be differentiated any number of times.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import ClassVar

from symerr.algebra.derivatives import adjoints, gradient, is_linear
from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.functions import FUNCTIONS
from symerr.algebra.host import HostFunction
from symerr.algebra.program import Builder, Program
from symerr.errors import SymerrError

CALCULUS = "calculus"  # the op of these steps


@dataclass(frozen=True)
class Construct:
    """The program's inputs are its `variables`, then its parameters. The step's arguments are its `own`, then those."""

    kind: ClassVar[str]  # its name in saved results, which never changes
    failure: ClassVar[str] = ""

    program: Program
    variables: tuple[str, ...]
    which: int = 0  # of several unknowns
    gives_its_error: bool = field(default=False, kw_only=True)  # the solver's, in place of the result

    @property
    def own(self) -> int:
        return len(self.variables)

    @property
    def arity(self) -> int:
        return self.own + self.program.arity - len(self.variables)

    @property
    def name(self) -> str:
        return self.kind

    @property
    def is_sound(self) -> bool:
        """For one that was read from a file."""
        return len(self.variables) == len(self.program.outputs) == 1 and not self.which

    @property
    def effort(self) -> int:
        return 2000 + 50 * effort(self.program)  # one within it is solved at every point

    @property
    def hosts(self) -> list[HostFunction]:
        """The functions from Python that hold its variables."""
        steps = [self.program.steps[at] for at in sorted(depending_on(self.program, range(len(self.variables))))]
        return [step.data.original for step in steps if step.op == "host"]

    def input_of(self, position: int) -> int:
        """The program's input for an argument that is a parameter."""
        return position - self.own + len(self.variables)

    def at(self, builder: Builder, args: Sequence[int]) -> int:
        return builder.add(CALCULUS, *args, data=self)

    def each_at(self, builder: Builder, args: Sequence[int], count: int) -> list[int]:
        return [replace(self, which=which).at(builder, args) for which in range(count)]

    def idle(self, builder: Builder, variables: Sequence[int]) -> list[int]:
        """Outputs for its program that always have a solution."""
        return [builder.const(0)] * len(self.program.outputs)

    def slope(self, builder: Builder, args: Sequence[int], position: int) -> int | None:
        """By one argument; None where that is always zero. The program must be free of units."""
        raise NotImplementedError


class Derivative(Construct):
    """At the argument. It is written out when its units are resolved."""

    kind = "derivative"


@dataclass(frozen=True)
class Integral(Construct):
    """Between two arguments. A limit whose sign is in `infinite` has a zero for its argument."""

    kind = "integral"
    failure = (
        "this integral diverges, or its integrand has no value somewhere between the limits "
        "or has too many narrow features to follow"
    )

    infinite: tuple[int, ...] = (0, 0)

    @property
    def own(self) -> int:
        return 2

    @property
    def effort(self) -> int:
        return 5 * super().effort  # for its survey, and the pieces that come of that

    @property
    def is_sound(self) -> bool:
        return super().is_sound and len(self.infinite) == 2 and set(self.infinite) <= {-1, 0, 1}

    def slope(self, builder: Builder, args: Sequence[int], position: int) -> int | None:
        if position < 2:
            if self.infinite[position]:
                return None
            (height,) = builder.inline(self.program, [args[position], *args[2:]])
            return height if position else builder.add("neg", height)
        if moves_a_jump(self.program, {0}, {position - 1}):
            return builder.const(math.nan)
        under_the_sign = _derivative(self.program, position - 1)
        return None if under_the_sign is None else replace(self, program=under_the_sign).at(builder, args)


class System(Construct):
    """One unknown at the zero of all the outputs. Its own arguments are the first guesses."""

    kind = "system"
    failure = "no single root of these equations was found: there may be none, or it may need other starting values"

    @property
    def name(self) -> str:
        return self.variables[self.which]

    @property
    def is_sound(self) -> bool:
        return 0 <= self.which < len(self.variables) == len(self.program.outputs)

    def idle(self, builder: Builder, variables: Sequence[int]) -> list[int]:
        return [builder.add("sub", unknown, builder.const(1)) for unknown in variables]

    def slope(self, builder: Builder, args: Sequence[int], position: int) -> int | None:
        if position < self.own:
            return None
        linear = replace(self, program=_linearised(self.program, self.own, position))
        roots = self.each_at(builder, args, self.own)
        return linear.at(builder, [*[builder.const(0)] * self.own, *roots, *args[self.own :]])


class Differential(Construct):
    """Differential equations as typed, which become a `Trajectory` when their units are resolved.

    The variables are the time, the states and the highest derivatives. The outputs are to be zero. Its own arguments
    are the time that is wanted, the initial time and the initial states.
    """

    kind = "differential"

    @property
    def states(self) -> tuple[str, ...]:
        return self.variables[1 : -len(self.program.outputs)]

    @property
    def own(self) -> int:
        return 2 + len(self.states)

    @property
    def name(self) -> str:
        return self.states[self.which]

    @property
    def is_sound(self) -> bool:
        return 0 <= self.which < len(self.states) and all(f"{state}'" in self.variables for state in self.states)

    def explicit(self) -> "Trajectory":
        """Solved for the highest derivatives, one after another."""
        program, builder, count = self.program, FoldingBuilder(), len(self.states) + 1
        inputs = builder.inputs(program.arity)
        at, unsolved = list(inputs), set(range(count, len(self.variables)))
        while unsolved:
            residuals = builder.inline(program, at)
            held = [unsolved.intersection(builder.reached([residual])) for residual in residuals]
            row = next((row for row, highest in enumerate(held) if len(highest) == 1), None)
            if row is None or not is_linear(builder.finish(inputs, [residuals[row]]), list(held[row])):
                names = ", ".join(self.variables[each] for each in sorted(unsolved))
                raise SymerrError(f"these equations cannot be solved for {names}", hint="put each alone on the left")
            (highest,) = held[row]
            (factor,) = gradient(builder, residuals[row], [highest])
            at[highest] = builder.const(0)
            at[highest] = builder.add("neg", builder.add("div", builder.inline(program, at)[row], factor))
            unsolved.remove(highest)
        rates = [at[self.variables.index(f"{state}'")] for state in self.states]
        kept = [*inputs[:count], *inputs[len(self.variables) :]]
        return Trajectory(builder.finish(kept, rates), self.variables[:count], self.which)


class Trajectory(Construct):
    """One state of a system whose program gives the rates from the time and the states. Arguments are as above."""

    kind = "trajectory"
    failure = (
        "the differential equation could not be integrated this far: "
        "its solution grows without bound, leaves the domain of the equation, "
        "needs too many steps, or is too sensitive to be found"
    )

    @property
    def own(self) -> int:
        return len(self.variables) + 1

    @property
    def name(self) -> str:
        return self.variables[self.which + 1]

    @property
    def effort(self) -> int:
        return 100_000 if switches(self.program) else super().effort

    @property
    def is_sound(self) -> bool:
        return 0 <= self.which < len(self.program.outputs) == len(self.variables) - 1

    def slope(self, builder: Builder, args: Sequence[int], position: int) -> int | None:
        count, parameters = len(self.program.outputs), args[self.own :]
        if position == 0:
            return builder.inline(self.program, [args[0], *self.each_at(builder, args, count), *parameters])[self.which]
        by = self.input_of(position) if position >= self.own else None
        states = set(range(1, count + 1))
        if moves_a_jump(self.program, {0, *states}, states if by is None else {by, *states}):
            return builder.const(math.nan)
        if position == 1:
            initial = [builder.add("neg", rate) for rate in builder.inline(self.program, args[1:])]
        else:
            initial = [builder.const(position == state + 2) for state in range(count)]
        variables = (*self.variables, *(f"∂{state}" for state in self.variables[1:]))
        both = Trajectory(_with_sensitivities(self.program, by), variables, count + self.which)
        return both.at(builder, [*args[: self.own], *initial, *parameters])


KINDS = {kind.kind: kind for kind in (Derivative, Integral, System, Differential, Trajectory)}


def switches(rates: Program) -> bool:
    """Whether the states of a trajectory set off a jump of its rates."""
    states = set(range(1, len(rates.outputs) + 1))
    return any(_is_flat(rates.steps[index].op) for index in depending_on(rates, states))


def effort(program: Program) -> int:
    """Roughly how many plain steps its dearest construct is worth in each row; zero if it has none."""
    costs = [effort(data) if op == "root" else data.effort for op, _, data in program.steps if op in ("root", CALCULUS)]
    return max(costs, default=0)


def depending_on(program: Program, inputs: Iterable[int]) -> set[int]:
    """These steps, and all that are computed from them."""
    found = set(inputs)
    for index, step in enumerate(program.steps):
        if not found.isdisjoint(step.args):
            found.add(index)
    return found


def moves_a_jump(program: Program, variables: set[int], by: set[int]) -> bool:
    """Whether these inputs shift a step of the function, such as that of sign(t - a), which no slope would show."""
    both = depending_on(program, variables) & depending_on(program, by)
    return any(_can_jump(program, index, both) for index in both)


def _can_jump(program: Program, index: int, moving: set[int]) -> bool:
    """Besides the flat functions, an angle does at ±π, and so does x/abs(x)."""
    op, args, _ = program.steps[index]
    return _is_flat(op) or op == "atan2" or (op == "div" and args[1] in moving and program.steps[args[1]].op == "abs")


@lru_cache(maxsize=256)
def _is_flat(op: str) -> bool:
    if op not in FUNCTIONS:
        return False
    builder = Builder()
    inputs = builder.inputs(FUNCTIONS[op].arity)
    return adjoints(builder, builder.add(op, *inputs), inputs).keys().isdisjoint(inputs)


@lru_cache(maxsize=256)
def _derivative(program: Program, by: int) -> Program | None:
    builder = FoldingBuilder()
    inputs = builder.inputs(program.arity)
    found = adjoints(builder, builder.inline(program, inputs)[0], [by])
    return builder.finish(inputs, [found[by]]) if by in found else None


def _changes(builder: Builder, outputs: Sequence[int], moves: dict[int, int]) -> list[int]:
    """The change of each output, as these steps change by those."""
    slopes = [adjoints(builder, output, list(moves)) for output in outputs]
    return [builder.total([builder.add("mul", by[at], moves[at]) for at in moves if at in by]) for by in slopes]


@lru_cache(maxsize=256)
def _linearised(program: Program, count: int, by: int) -> Program:
    """The equations for the derivatives of the unknowns. Its parameters are all the inputs of `program`."""
    builder = FoldingBuilder()
    changes, inputs = builder.inputs(count), builder.inputs(program.arity)
    moves = {**dict(zip(inputs, changes)), inputs[by]: builder.const(1)}
    return builder.finish([*changes, *inputs], _changes(builder, builder.inline(program, inputs), moves))


@lru_cache(maxsize=256)
def _with_sensitivities(program: Program, by: int | None) -> Program:
    """The rates of the states, and then those of their derivatives by a parameter or by an initial value."""
    builder, count = FoldingBuilder(), len(program.outputs)
    inputs, changes = builder.inputs(program.arity), builder.inputs(count)
    rates = builder.inline(program, inputs)
    moves = dict(zip(inputs[1:], changes)) | ({} if by is None else {by: builder.const(1)})
    ordered = [*inputs[: count + 1], *changes, *inputs[count + 1 :]]
    return builder.finish(ordered, [*rates, *_changes(builder, rates, moves)])


@lru_cache(maxsize=256)
def with_jacobian(program: Program) -> Program:
    """Of a system: each output, followed by its derivative by each unknown."""
    builder = FoldingBuilder()
    inputs = builder.inputs(program.arity)
    outputs = builder.inline(program, inputs)
    rows = [[output, *gradient(builder, output, inputs[: len(outputs)])] for output in outputs]
    return builder.finish(inputs, [entry for row in rows for entry in row])
