"""A function goes on reading what it read before `load` or `fit` replaced it."""

from collections.abc import Mapping
from dataclasses import replace
from inspect import ismethod

from symerr.algebra.program import Step
from symerr.algebra.translate import UserFunction
from symerr.inputs.interpreter import Procedures

EARLIER = "′"  # after a name, the value that it had. No one can type such a name.


def as_frozen(function: UserFunction, earlier: Mapping[str, str], procedures: Procedures) -> UserFunction:
    """It reads the `earlier` keys in place of their names, and predicts by the fit that it was defined after."""

    def held(step: Step) -> Step:
        of_a_fit = step.op == "call" and ismethod(procedure := procedures.get(step.data.name))
        return step._replace(data=step.data._replace(literal=procedure)) if of_a_fit else step

    program = replace(function.program, steps=tuple(map(held, function.program.steps)))
    return UserFunction(program, function.parameters, tuple(earlier.get(name, name) for name in function.free_names))
