"""`if`, `and`, `or` and `not` as straight-line arithmetic.

Both branches are computed in every row. In the one not taken, each function is given a harmless argument in place of
its own, and each solver a trivial problem, so that no step and no slope leaves its domain. That branch is then
multiplied by zero.
"""

from dataclasses import replace
from typing import Any

from symerr.algebra.functions import COMPARISONS, FUNCTIONS
from symerr.algebra.program import Builder

_ALWAYS_DEFINED = ("const", "add", "sub", "mul", "neg", "when")


class Branches:
    """Writes them into a builder that folds constants."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._truths: set[int] = set()  # steps that are known to be 0 or 1

    def lowered(self, op: str, condition: int, *rest: int) -> int:
        builder, condition = self._builder, self._truth(condition)
        if op == "if":
            return self._choice(condition, *rest)
        zero, one = builder.const(0), builder.const(1)
        other = self._truth(rest[0]) if rest else one
        found = self._choice(condition, *{"and": (other, zero), "or": (one, other), "not": (zero, one)}[op])
        self._truths.add(found)
        return found

    def _truth(self, index: int) -> int:
        builder = self._builder
        is_truth = index in self._truths or builder.steps[index].op in COMPARISONS
        return index if is_truth else builder.add("ne", index, builder.const(0))

    def _choice(self, condition: int, if_so: int, if_not: int) -> int:
        builder = self._builder
        if (known := builder.constant(condition)) is not None:
            return if_so if known else if_not
        opposite = builder.add("sub", builder.const(1), condition)
        needed = {*builder.reached([condition])} | ({*builder.reached([if_so])} & {*builder.reached([if_not])})
        first, second = self._guarded(if_so, condition, needed), self._guarded(if_not, opposite, needed)
        return self._either(condition, first, second)

    def _either(self, condition: int, if_so: int, if_not: int) -> int:
        builder = self._builder
        sides = (condition, if_so), (builder.add("sub", builder.const(1), condition), if_not)
        return builder.total([builder.add("when", *side) for side in sides])

    def _guarded(self, branch: int, condition: int, needed: set[int]) -> int:
        """A copy that has a value whether or not the condition holds. What is `needed` either way stays as it is."""
        builder, outer = self._builder, self._builder.span
        at: dict[int, int] = {}
        for index in builder.reached([branch], needed):
            op, args, data = builder.steps[index]
            if index in needed or not args:
                at[index] = index
                continue
            builder.span, given = builder.spans.get(index), [at[arg] for arg in args]
            if op in FUNCTIONS and op not in _ALWAYS_DEFINED:
                has_variable = any(builder.constant(arg) is None for arg in given)
                for position, arg in enumerate(given):
                    if not (has_variable and _may_stay(op, position, builder.constant(arg))):
                        harmless = builder.const(2 if position or op == "acosh" else 0.5)
                        given[position] = self._either(condition, arg, harmless)
            elif op in ("root", "calculus", "host"):
                given, data = [*given, condition], self._conditional(op, data)
            at[index] = builder.add(op, *given, data=data)
        builder.span = outer
        return at[branch]

    def _conditional(self, op: str, data: Any) -> Any:
        """What a solver's or a host's step holds, with the condition as one more argument."""
        if op == "host":
            return replace(data, conditions=data.conditions + 1)
        program, inner = data if op == "root" else data.program, type(self._builder)()
        *inputs, condition = inner.inputs(program.arity + 1)
        if op == "root":
            idle = [inner.add("sub", inputs[0], inner.const(1))]
        else:
            idle = data.idle(inner, inputs[: len(data.variables)])
        outputs = [inner.add("if", condition, *sides) for sides in zip(inner.inline(program, inputs), idle)]
        guarded = inner.finish([*inputs, condition], outputs)
        return guarded if op == "root" else replace(data, program=guarded)


def _may_stay(op: str, position: int, constant: float | None) -> bool:
    """A constant, such as an exponent or the order of a derivative, unless it is a divisor of zero."""
    return constant is not None and (op, position, constant) != ("div", 1, 0)
