"""How far a solver's result may lie from the true one, which shows only where a formula cancels."""

from dataclasses import replace
from functools import lru_cache

from symerr.algebra.constructs import CALCULUS, System
from symerr.algebra.derivatives import adjoints
from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.program import Builder, Program

SOLVED = ("root", CALCULUS)
MOST_ERROR = 0.1  # of u, which is left as it is
_OF_A_ROOT = 1e-13


def solver_error(builder: Builder, index: int) -> int:
    """Of a step that is solved for."""
    op, args, data = builder.steps[index]
    if op == "root" or isinstance(data, System):
        return builder.add("mul", builder.add("abs", index), builder.const(_OF_A_ROOT))
    return replace(data, gives_its_error=True).at(builder, args)


@lru_cache(maxsize=256)
def error_program(program: Program) -> Program:
    """What the errors of all its solvers may do to a program's result."""
    builder = FoldingBuilder()
    inputs = builder.inputs(program.arity)
    (value,) = builder.inline(program, inputs)
    solved = [at for at in builder.reached([value]) if builder.steps[at].op in SOLVED]
    slopes = {at: adjoints(builder, value, [at]).get(at, builder.const(0)) for at in solved}
    terms = [builder.add("mul", builder.add("abs", slopes[at]), solver_error(builder, at)) for at in solved]
    return builder.finish(inputs, [builder.total(terms)])
