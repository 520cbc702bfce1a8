"""An equation compiled for its data: which names are what, their units, and the programs that the solvers run."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from symerr.algebra.derivatives import at_zero, gradient, is_linear
from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.program import Builder, Program
from symerr.errors import SymerrError, listed, located
from symerr.primitives.elementwise import Operation
from symerr.regression.equation import Equation
from symerr.regression.parameter_units import Inferred, infer_units
from symerr.units.dimensions import has_units
from symerr.units.unit import PLAIN, Unit, described

MAX_PARAMETERS = 1000


class Role(NamedTuple):
    """What the data say of a name. A parameter has None in place of a role."""

    is_column: bool
    unit: Unit


class FitModel:
    """`right` takes the parameters and then the variables, and gives the left side's unit."""

    def __init__(self, equation: Equation, roles: Sequence[Role | None]) -> None:
        self.equation = equation
        names = equation.names
        inferred = Inferred(equation.written, [PLAIN] * len(names), [])
        if any(role and role.unit for role in roles) or has_units(equation.written):
            inferred = infer_units(equation.written, [role and role.unit for role in roles])
        builder = Builder()
        inputs = builder.inputs(len(names))
        left, right = builder.inline(inferred.written, inputs)
        builder.spans.update({at: span for at, span in equation.written.spans.items() if at < len(names)})
        on_left, on_right = ([at for at in builder.reached([side]) if at < len(names)] for side in (left, right))
        parameters = [at for at in on_right if roles[at] is None]
        variables = [at for at in on_right if roles[at]]
        self.parameters = [names[at] for at in parameters]
        self.variables = [names[at] for at in variables]
        self.left_names = [names[at] for at in on_left]
        used = [(names[at], role) for at in sorted({*on_left, *on_right}) if (role := roles[at])]
        self.columns = [name for name, role in used if role.is_column]
        self.constants = [name for name, role in used if not role.is_column]
        self.predictors = [name for name in self.variables if name in self.columns]
        self.units = dict(zip(names, inferred.units))
        self._require_something_to_fit()

        def operation(positions: list[int], output: int) -> Operation:
            units, own_names = [inferred.units[at] for at in positions], [names[at] for at in positions]
            return Operation(builder.finish(positions, [output]), units, equation.left_text, own_names)

        self.left, self.right = operation(on_left, left), operation(parameters + variables, right)
        if self.right.unit.dimension != self.left.unit.dimension:
            sides = f"the left side is {described(self.left.unit)}, but the right is {described(self.right.unit)}"
            raise SymerrError(f"the dimensions differ: {sides}", equation.span)
        if self.right.unit != self.left.unit:
            with located(equation.span):
                self.right = operation(parameters + variables, builder.add("convert", right, data=self.left.unit))
        self.is_transformed = bool(self.left.program.steps[self.left.program.outputs[0]].args)
        if not self.is_transformed and self.left_names[0] in self.variables:
            raise SymerrError(
                f"{self.left_names[0]} stands on both sides, so it would be fitted by itself", equation.span
            )
        self.is_linear = is_linear(self.right.program, range(len(parameters)))
        self.notes = inferred.notes

    def _require_something_to_fit(self) -> None:
        span = self.equation.span
        if not set(self.left_names) & set(self.columns):
            raise SymerrError("the left side holds no column of data", span)
        if not self.parameters:
            hint = "list the names to fit, as in: for a, b"
            raise SymerrError(f"there is nothing to fit: {listed(self.variables) or 'all'} have values", span, hint)
        if len(self.parameters) > MAX_PARAMETERS:
            raise SymerrError(f"a model may have at most {MAX_PARAMETERS:,} parameters", span)

    def _jacobian(self, as_design: bool) -> Program:
        builder, count = FoldingBuilder(), len(self.parameters)
        *inputs, target = everything = builder.inputs(self.right.program.arity + 1)
        (value,) = builder.inline(self.right.program, inputs)
        slopes = gradient(builder, value, inputs[:count])
        residual = builder.add("sub", target, at_zero(builder, value, inputs[:count]) if as_design else value)
        return builder.finish(everything[count:] if as_design else everything, [*slopes, residual])

    @cached_property
    def jacobian(self) -> Program:
        """From the parameters, the variables and the left side: the derivative by each parameter, and the residual."""
        return self._jacobian(as_design=False)

    @cached_property
    def design(self) -> Program:
        """For a linear model, from the variables and the left side: the basis functions, and what they are to fit."""
        return self._jacobian(as_design=True)

    @cached_property
    def intercept(self) -> int | None:
        """Which basis function is the same in every row."""
        varying = {at for at, name in enumerate(self.variables) if name in self.columns}
        for index, step in enumerate(self.design.steps):
            if not varying.isdisjoint(step.args):
                varying.add(index)
        return next((at for at, output in enumerate(self.design.outputs[:-1]) if output not in varying), None)

    @cached_property
    def phases(self) -> Program:
        """The right side's program, giving the argument of each sine and cosine that holds a parameter."""
        program, moved = self.right.program, set(range(len(self.parameters)))
        for index, step in enumerate(program.steps):
            if not moved.isdisjoint(step.args):
                moved.add(index)
        waves = [step.args[0] for step in program.steps if step.op in ("sin", "cos") and step.args[0] in moved]
        return replace(program, outputs=tuple(waves))

    @cached_property
    def linear_part(self) -> Program:
        """Of `jacobian`, only the derivatives by the linear parameters, and the residual."""
        builder = Builder()
        inputs = builder.inputs(self.jacobian.arity)
        outputs = builder.inline(self.jacobian, inputs)
        return builder.finish(inputs, [outputs[at] for at in (*self.linear_parameters, -1)])

    @cached_property
    def linear_parameters(self) -> list[int]:
        """Parameters in which the model is linear, all together."""
        found: list[int] = []
        for position in range(len(self.parameters)):
            if is_linear(self.right.program, [*found, position]):
                found.append(position)
        return found


@lru_cache(maxsize=256)
def compiled(equation: Equation, roles: tuple[tuple[bool, Unit] | None, ...]) -> FitModel:
    return FitModel(equation, [role and Role(*role) for role in roles])
