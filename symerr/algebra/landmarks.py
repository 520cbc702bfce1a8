"""Where a program may have a peak, a kink or a jump in its first input: where t - a is zero, or t meets a bound.

A solver that stops at each of these cannot step over a narrow feature.
"""

from functools import lru_cache

from symerr.algebra.constructs import depending_on
from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.program import Builder, Program, Step


@lru_cache(maxsize=256)
def landmarks(program: Program, variables: int) -> Program:
    """A program of the inputs after the `variables`. An output may be NaN, which marks nothing."""
    program, builder = _unguarded(program), FoldingBuilder()
    inputs = builder.inputs(program.arity)
    at = program.run(inputs, lambda step, args: builder.add(step.op, *args, data=step.data))
    moving, others = depending_on(program, {0}), depending_on(program, set(range(1, variables)))

    def solved(index: int, target: int) -> int | None:
        """The first input at which a step has this value, if it reaches that step by one path."""
        while index:
            op, args, _ = program.steps[index]
            moved = [arg for arg in args if arg in moving]
            if op == "mul" and args[0] == args[1]:
                target = builder.add("sqrt", target)
            elif len(moved) > 1 or op not in _INVERSES:
                return None
            else:
                inverse, *order = _INVERSES[op][args.index(moved[0])].split()
                known = {"y": target, "a": at[args[0]], "b": at[args[-1]]}
                target = builder.add(inverse, *[known[name] for name in order])
            index = moved[0]
        return target

    found = [builder.const(0)]
    for index in sorted(moving - others - {0}):
        op, args, _ = program.steps[index]
        moved, fixed = [arg for arg in args if arg in moving], [at[arg] for arg in args if arg not in moving]
        if len(moved) == 1 and len(args) <= 2 and op not in ("mul", "div", "pow", "when"):
            level = fixed[0] if fixed else builder.const(op == "log")
            if (place := solved(moved[0], builder.add("neg", level) if op == "add" else level)) is not None:
                found.append(place)
    return builder.finish(inputs[variables:], list(dict.fromkeys(found)))


def _unguarded(program: Program) -> Program:
    """Within a branch, each argument is a choice between itself and a harmless constant. This leaves it itself."""
    builder = Builder()

    def copied(step: Step, args: list[int]) -> int:
        sides = [builder.steps[arg] for arg in args]
        is_choice = step.op == "add" and all(side.op == "when" for side in sides)
        if is_choice and builder.constant(sides[1].args[1]) is not None:
            return sides[0].args[1]
        return builder.add(step.op, *args, data=step.data)

    inputs = builder.inputs(program.arity)
    return builder.finish(inputs, program.run(inputs, copied))


# For y = op(a, b): how to get a, and how to get b.
_INVERSES = {
    "add": ("sub y b", "sub y a"),
    "sub": ("add y b", "sub a y"),
    "mul": ("div y b", "div y a"),
    "div": ("mul y b", "div a y"),
    "neg": ("neg y",),
    "abs": ("abs y",),
    "exp": ("log y",),
    "log": ("exp y",),
    "sqrt": ("mul y y",),
}
