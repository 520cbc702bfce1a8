"""A solver must know where the functions from Python that hold its variables could hide a narrow feature."""

from collections.abc import Iterable
from dataclasses import replace

from symerr.algebra.constructs import Construct, depending_on
from symerr.algebra.host import HostFunction, RowByRow
from symerr.algebra.program import Program
from symerr.algebra.reading import formula_of
from symerr.errors import Span, SymerrError


def searchable(program: Program, variables: Iterable[int], span: Span) -> Program:
    """The same, in which each such function has its formula, or else the width of its narrowest feature."""
    steps, moving = list(program.steps), depending_on(program, variables)
    for at in sorted(moving):
        _, args, data = steps[at]
        positions = [position for position, arg in enumerate(args) if arg in moving]
        if isinstance(data, HostFunction):
            data = _with_formula(data, len(args), program.spans.get(at, span))
        elif isinstance(data, Program):  # of a root
            data = searchable(data, [0, *positions], span)
        elif isinstance(data, Construct):
            parameters = [data.input_of(position) for position in positions if position >= data.own]
            data = replace(data, program=searchable(data.program, [*range(len(data.variables)), *parameters], span))
        steps[at] = steps[at]._replace(data=data)
    return replace(program, steps=tuple(steps))


def _with_formula(host: HostFunction, arity: int, span: Span) -> HostFunction:
    function = host.function.function if isinstance(host.function, RowByRow) else host.function
    if (formula := host.formula or formula_of(function, arity)) or host.narrowest:
        return replace(host, formula=formula)
    message = f"symerr cannot read a formula from {host.name}, and could miss a narrow peak between its samples"
    hint = f"give the width of its narrowest feature, in the numbers that it takes: se.wrap({host.name}, narrowest=0.5)"
    raise SymerrError(message, span, hint)
