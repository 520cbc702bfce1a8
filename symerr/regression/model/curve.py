"""A model as the solvers see it: one program of plain numbers, and the programs that follow from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from symerr.algebra.constructs import depending_on, effort
from symerr.algebra.derivatives import at_zero, gradient, is_linear
from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.program import Builder, Program
from symerr.errors import SymerrError
from symerr.kernels.operations import interpret
from symerr.primitives.scores import score_program

MAX_PARAMETERS = 1000
ALMOST_ZERO = 1e-300  # where a curve is only a limit at zero, as a power of a dose is
_KINKED = {"abs", "min", "max", "when", "sign"}


@dataclass(frozen=True, eq=False)
class Curve:
    """`program` takes the parameters and then the variables, of which those in `codes` stand for labels."""

    program: Program
    parameters: tuple[str, ...]
    is_column: tuple[bool, ...]  # of each variable
    codes: tuple[int, ...] = ()
    stems: tuple[int, ...] = ()  # for each parameter, the first that is a level of the same name

    def __post_init__(self) -> None:
        require_few_enough(len(self.parameters))

    @cached_property
    def is_linear(self) -> bool:
        return is_linear(self.program, range(len(self.parameters)))

    @cached_property
    def is_dear(self) -> bool:
        return bool(effort(self.program)) or any(step.op in ("root", "host") for step in self.program.steps)

    @cached_property
    def predictors(self) -> list[int]:
        """The variables that are columns of numbers."""
        return [at for at, varies in enumerate(self.is_column) if varies and at not in self.codes]

    @cached_property
    def jacobian(self) -> Program:
        """From the parameters, the variables and the left side: the derivative by each parameter, and the residual."""
        return score_program(self.program, len(self.parameters))

    @cached_property
    def design(self) -> Program:
        """For a linear model, from the variables and the left side: the basis functions, and what they are to fit."""
        builder, count = FoldingBuilder(), len(self.parameters)
        *inputs, target = everything = builder.inputs(self.program.arity + 1)
        (value,) = builder.inline(self.program, inputs)
        slopes = gradient(builder, value, inputs[:count])
        residual = builder.add("sub", target, at_zero(builder, value, inputs[:count]))
        return builder.finish(everything[count:], [*slopes, residual])

    @cached_property
    def intercept(self) -> int | None:
        """Which basis function is the same in every row."""
        varying = depending_on(self.design, [at for at, varies in enumerate(self.is_column) if varies])
        return next((at for at, output in enumerate(self.design.outputs[:-1]) if output not in varying), None)

    @cached_property
    def phases(self) -> Program:
        """The program, giving the argument of each sine and cosine that holds a parameter."""
        moved = depending_on(self.program, range(len(self.parameters)))
        waves = [step.args[0] for step in self.program.steps if step.op in ("sin", "cos") and step.args[0] in moved]
        return replace(self.program, outputs=tuple(waves))

    @cached_property
    def signed(self) -> list[int]:
        """The parameters that are better positive. A phase is as good either way."""
        waves = set(self.phases.outputs)
        return [
            at for at in range(len(self.parameters)) if not waves or waves.isdisjoint(depending_on(self.program, [at]))
        ]

    @cached_property
    def has_kinks(self) -> bool:
        moved = depending_on(self.program, range(len(self.parameters)))
        return any(step.op in _KINKED and at in moved for at, step in enumerate(self.program.steps))

    @cached_property
    def linear_parameters(self) -> list[int]:
        """Parameters in which the model is linear, all together."""
        found: list[int] = []
        for position in range(len(self.parameters)):
            if is_linear(self.program, [*found, position]):
                found.append(position)
        return found

    @cached_property
    def other_parameters(self) -> list[int]:
        return [at for at in range(len(self.parameters)) if at not in self.linear_parameters]

    @cached_property
    def terms(self) -> list[list[int]]:
        """For each linear parameter, the nonlinear ones in its term, by their position among those."""
        reach = [depending_on(self.linear_part, [position]) for position in self.other_parameters]
        found = [[at for at, steps in enumerate(reach) if output in steps] for output in self.linear_part.outputs[:-1]]
        return [list(term) for term in dict.fromkeys(map(tuple, found)) if term]

    @cached_property
    def linear_part(self) -> Program:
        """Of `jacobian`, only the derivatives by the linear parameters, and the residual."""
        builder = Builder()
        inputs = builder.inputs(self.jacobian.arity)
        outputs = builder.inline(self.jacobian, inputs)
        return builder.finish(inputs, [outputs[at] for at in (*self.linear_parameters, -1)])

    @cached_property
    def singular_at_zero(self) -> list[int]:
        """The predictors at whose zero the curve or a slope of it is only a limit, as x**h is."""
        if self.is_linear or self.is_dear:
            return []
        usual = np.linspace(0.6, 0.9, self.jacobian.arity)[:, None] * np.ones(2)

        def fails(position: int) -> bool:
            inputs = usual.copy()
            inputs[len(self.parameters) + position] = 0, 1e-3
            is_finite = np.isfinite(np.broadcast_arrays(*interpret(self.jacobian, list(inputs))))
            return bool(is_finite[:, 1].all() and not is_finite[:, 0].all())

        return list(filter(fails, self.predictors))


def with_flat_floors(program: Program) -> Program:
    """A power of max(x, 0) has a slope of infinity times zero on its floor, so that is lifted by next to nothing."""
    steps, builder = program.steps, Builder()
    at = builder.inputs(program.arity)
    for index, (op, args, data) in enumerate(steps[program.arity :], program.arity):
        given, builder.span = [at[arg] for arg in args], program.spans.get(index)
        if op in ("pow", "sqrt", "cbrt") and steps[args[0]].op == "max":
            sides = [
                builder.const(ALMOST_ZERO) if steps[arg] == ("const", (), 0) else at[arg] for arg in steps[args[0]].args
            ]
            given[0] = builder.add("max", *sides)
        at.append(builder.add(op, *given, data=data))
    return builder.finish(at[: program.arity], [at[output] for output in program.outputs])


def require_few_enough(parameters: int) -> None:
    if parameters > MAX_PARAMETERS:
        hint = "for a fit of each group, use by"
        raise SymerrError(f"a model may have at most {MAX_PARAMETERS:,} parameters, not {parameters:,}", hint=hint)


def _chosen(builder: Builder, code: int, options: Sequence[int]) -> int:
    """The option that a code counts to, as a sum, which stays linear in them."""
    marks = [builder.add("eq", code, builder.const(count)) for count in range(len(options))]
    return builder.total([builder.add("mul", option, mark) for option, mark in zip(options, marks)])


@lru_cache(maxsize=64)
def with_levels(curve: Curve, levels: tuple[tuple[str, str, tuple[str, ...]], ...]) -> Curve:
    """From (parameter, column, labels): a parameter for each label, and after the variables a code for each column."""
    of: Mapping[str, tuple[str, tuple[str, ...]]] = {name: (column, labels) for name, column, labels in levels}
    names = [[f"{name}[{label}]" for label in of[name][1]] if name in of else [name] for name in curve.parameters]
    require_few_enough(sum(map(len, names)))
    builder = FoldingBuilder()
    steps = [builder.inputs(len(each)) for each in names]
    variables = builder.inputs(len(curve.is_column))
    codes = {column: builder.input() for column in dict.fromkeys(column for _, column, _ in levels)}
    inputs = list(range(len(builder.steps)))
    values = [_chosen(builder, codes[of[n][0]], own) if n in of else own[0] for n, own in zip(curve.parameters, steps)]
    return Curve(
        builder.finish(inputs, builder.inline(curve.program, [*values, *variables])),
        tuple(name for each in names for name in each),
        (*curve.is_column, *[True] * len(codes)),
        tuple(range(len(variables), len(variables) + len(codes))),
        tuple(own[0] for own in steps for _ in own),
    )


@lru_cache(maxsize=64)
def stacked(curves: tuple[Curve, ...]) -> Curve:
    """Equations of the same parameters as one, of the variables of each in turn and then a code for the equation."""
    builder, first = FoldingBuilder(), curves[0]
    parameters, variables = builder.inputs(len(first.parameters)), [builder.inputs(len(c.is_column)) for c in curves]
    which = builder.input()
    sides = [builder.inline(curve.program, [*parameters, *own])[0] for curve, own in zip(curves, variables)]
    codes = [own[at] for curve, own in zip(curves, variables) for at in curve.codes]
    return Curve(
        builder.finish(range(which + 1), [_chosen(builder, which, sides)]),
        first.parameters,
        (*(varies for curve in curves for varies in curve.is_column), True),
        tuple(step - len(parameters) for step in (*codes, which)),
        first.stems,
    )
