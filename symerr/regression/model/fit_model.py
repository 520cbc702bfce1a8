"""An equation compiled for its data: which names are what, and their units."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from symerr.algebra.program import Builder
from symerr.errors import SymerrError, listed, located
from symerr.primitives.elementwise import Operation
from symerr.regression.model.curve import Curve, require_few_enough, with_flat_floors
from symerr.regression.model.equation import Equation
from symerr.regression.model.parameter_units import Inferred, infer_units
from symerr.units.dimensions import has_units
from symerr.units.unit import PLAIN, Unit, described, parse_unit

_BASE_UNITS = ("m", "s", "kg", "A", "mol", "cd")


class Role(NamedTuple):
    """What the data say of a name. A parameter has None in place of a role."""

    is_column: bool
    unit: Unit


class FitModel:
    """One of a fit's equations. `right` takes all the fit's parameters, then the variables, and has the left's unit."""

    def __init__(self, equation: Equation, roles: Sequence[Role | None], inferred: Inferred, number: int) -> None:
        self.equation, self._roles, self._number = equation, roles, number
        self.text, self.left_text, names = equation.texts[number], equation.left_texts[number], equation.names
        builder = Builder()
        sides = builder.inline(inferred.written, builder.inputs(len(names)))
        left, right = sides[2 * number : 2 * number + 2]
        builder.spans.update({at: span for at, span in equation.written.spans.items() if at < len(names)})
        on_left, on_right = ([at for at in builder.reached([side]) if at < len(names)] for side in (left, right))
        parameters = [at for at, role in enumerate(roles) if role is None]
        variables = [at for at in on_right if roles[at]]
        self.parameters = [names[at] for at in parameters]
        self.variables = [names[at] for at in variables]
        self.on_the_right = [names[at] for at in on_right if roles[at] is None]  # of the parameters
        self.left_names = [names[at] for at in on_left]
        self.levels = {names[at]: equation.levels[names[at]] for at in on_right if names[at] in equation.levels}
        used = [(names[at], role) for at in sorted({*on_left, *on_right}) if (role := roles[at])]
        self.columns = [name for name, role in used if role.is_column]
        self.constants = [name for name, role in used if not role.is_column]
        self.predictors = [name for name in self.variables if name in self.columns]
        self.units = dict(zip(names, inferred.units))
        self._require_something_to_fit()

        def operation(positions: list[int], output: int) -> Operation:
            units, own_names = [inferred.units[at] for at in positions], [names[at] for at in positions]
            return Operation(builder.finish(positions, [output]), units, self.left_text, own_names)

        self.left, self.right = operation(on_left, left), operation(parameters + variables, right)
        if self.right.unit.dimension != self.left.unit.dimension:
            both = f"the left side is {described(self.left.unit)}, but the right is {described(self.right.unit)}"
            raise SymerrError(f"the dimensions differ: {both}", equation.span)
        if self.right.unit != self.left.unit:
            with located(equation.span):
                self.right = operation(parameters + variables, builder.add("convert", right, data=self.left.unit))
        self.is_transformed = bool(self.left.program.steps[self.left.program.outputs[0]].args)
        if not self.is_transformed and self.left_names[0] in self.variables:
            raise SymerrError(
                f"{self.left_names[0]} stands on both sides, so it would be fitted by itself", equation.span
            )
        is_column = tuple([name in self.columns for name in self.variables])
        self.curve = Curve(with_flat_floors(self.right.program), tuple(self.parameters), is_column)
        self.is_linear, self.notes = self.curve.is_linear, inferred.notes

    def _require_something_to_fit(self) -> None:
        span = self.equation.span
        if not set(self.left_names) & set(self.columns):
            raise SymerrError("the left side holds no column of data", span)
        if not self.on_the_right:
            hint = "list the names to fit, as in: for a, b"
            raise SymerrError(f"there is nothing to fit: {listed(self.variables) or 'all'} have values", span, hint)

    @cached_property
    def powers(self) -> dict[str, dict[str, float]]:
        """How each parameter would scale with each column and constant. Empty if there are too many of those."""
        given = [*self.columns, *self.constants]
        if len(given) > len(_BASE_UNITS):
            return {}
        bases, names = dict(zip(given, map(parse_unit, _BASE_UNITS))), self.equation.names
        own = replace(self.equation.written, outputs=self.equation.written.outputs[2 * self._number :][:2])
        units = infer_units(own, [role and bases.get(name, PLAIN) for name, role in zip(names, self._roles)]).units
        variable_of = {next(iter(base.dimension))[0]: name for name, base in bases.items()}
        found = dict(zip(names, units))
        return {
            name: {variable_of[base]: float(power) for base, power in found[name].dimension if base in variable_of}
            for name in self.on_the_right
        }

    @cached_property
    def rates(self) -> set[str]:
        """The parameters that multiply a predictor, and do not divide it or add to it."""
        return {
            name for name, powers in self.powers.items() if sum(powers.get(each, 0) for each in self.predictors) < 0
        }


@lru_cache(maxsize=256)
def compiled(equation: Equation, given: tuple[tuple[bool, Unit] | None, ...]) -> list[FitModel]:
    """A model for each equation."""
    roles = [role and Role(*role) for role in given]
    with located(equation.span):
        require_few_enough(roles.count(None))
    inferred = Inferred(equation.written, [PLAIN] * len(roles), [])
    if any(role and role.unit for role in roles) or has_units(equation.written):
        inferred = infer_units(equation.written, [role and role.unit for role in roles])
    return [FitModel(equation, roles, inferred, number) for number in range(len(equation.texts))]
