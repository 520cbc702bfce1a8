"""The branches that calls such as mean(x) lie in. One that has no value is let off if no row takes its branch."""

from typing import NamedTuple

from symerr.algebra.program import Builder

# For the position of an argument: the truth of the first argument that it is needed for.
_NEEDED_IF = {("if", 1): True, ("if", 2): False, ("and", 1): True, ("or", 1): False}


class Branch(NamedTuple):
    step: int
    position: int
    condition: int
    taken_if: bool


def branches_of_calls(builder: Builder, output: int) -> dict[int, list[Branch]]:
    """For each call, the branches that it is needed only for, the outermost first."""
    steps = builder.reached([output])
    if not any([builder.steps[at].op == "call" for at in steps]):
        return {}
    within: dict[int, list[Branch]] = {output: []}
    for at in reversed(steps):
        op, args, _ = builder.steps[at]
        for position, arg in enumerate(args):
            own = [Branch(at, position, args[0], _NEEDED_IF[op, position])] if (op, position) in _NEEDED_IF else []
            chain = within[at] + own if own else within[at]
            within[arg] = [each for each in within[arg] if each in chain] if arg in within else chain
    return {at: within[at] for at in steps if builder.steps[at].op == "call" and within[at]}


def without(builder: Builder, branch: Branch) -> tuple[Builder, list[int]]:
    """A copy in which this branch is outside its domain, and where each step is in it."""
    copy, at = Builder(), list[int]()
    for index, (op, args, data) in enumerate(builder.steps):
        copy.span, given = builder.spans.get(index), [at[arg] for arg in args]
        if index == branch.step:
            nothing = copy.add("sqrt", copy.const(-1))
            if op == "if":  # in the unit of the other branch
                other = given[3 - branch.position]
                nothing = copy.add("add", other, copy.add("mul", copy.add("sub", other, other), nothing))
            given[branch.position] = nothing
        at.append(copy.input() if op == "input" else copy.add(op, *given, data=data))
    copy.labels = {at[index]: label for index, label in builder.labels.items()}
    return copy, at
