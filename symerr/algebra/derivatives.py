"""Derivatives of programs: SymPy differentiates each operation, and the steps are chained in reverse."""

from collections.abc import Sequence
from functools import cache, lru_cache

import sympy as sp

from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.functions import FUNCTIONS, NAME_OF_SYMPYS
from symerr.algebra.program import Builder, Program

ARGUMENTS = sp.symbols("x y z w", real=True)
RESULT = sp.Symbol("r", real=True)


@cache
def slopes(name: str, quick: bool = False) -> tuple[sp.Expr, ...]:
    """A function's derivative by each argument, in ARGUMENTS and RESULT."""
    row = FUNCTIONS[name]
    arguments = ARGUMENTS[: row.arity]
    if stated := (quick and row.quick_slopes) or row.slopes:
        return stated(*arguments, RESULT)
    return tuple(row.symbolic(*arguments).diff(argument) for argument in arguments)


@cache
def _slope_program(name: str, position: int, quick: bool) -> Program | None:
    """One step of the chain rule, as a program of (adjoint, result, *arguments); None where it is always zero."""
    slope = slopes(name, quick)[position]
    if slope == 0:
        return None
    builder = FoldingBuilder()
    adjoint, *values = inputs = builder.inputs(2 + FUNCTIONS[name].arity)
    at = dict(zip((RESULT, *ARGUMENTS), values))
    return builder.finish(inputs, [_times(builder, adjoint, slope, at)])


def _times(builder: Builder, product: int, expression: sp.Expr, at: dict[sp.Expr, int]) -> int:
    """Multiply factor by factor, dividing first: no square is formed that could overflow."""
    powers = [factor.as_base_exp() if factor.is_Pow else (factor, sp.S.One) for factor in sp.Mul.make_args(expression)]
    for base, exponent in sorted(powers, key=lambda power: not power[1].is_negative):
        op, size = ("div", -exponent) if exponent.is_negative else ("mul", exponent)
        factor = lowered(builder, base, at)
        if not size.is_Integer:
            factor, size = builder.add("pow", factor, lowered(builder, size, at)), 1
        for _ in range(size):
            product = builder.add(op, product, factor)
    return product


def lowered(builder: Builder, expression: sp.Expr, at: dict[sp.Expr, int]) -> int:
    """A SymPy expression as steps, with its symbols `at` these ones."""
    if expression in at:
        return at[expression]
    if expression.is_number:
        return builder.const(float(expression))
    if expression.is_Mul and (plain := [f for f in expression.args if not (f.is_Pow or f.is_number)]):
        rest = sp.Mul(*(factor for factor in expression.args if factor is not plain[0]), evaluate=False)
        return _times(builder, lowered(builder, plain[0], at), rest, at)  # so x/|x| is exactly 1, as x·(1/|x|) is not
    if expression.is_Mul or expression.is_Pow:
        return _times(builder, builder.const(1), expression, at)
    args = [lowered(builder, argument, at) for argument in expression.args]
    name = expression.func.__name__
    return builder.total(args) if expression.is_Add else builder.add(NAME_OF_SYMPYS.get(name, name), *args)


def chained(builder: Builder, index: int, position: int, adjoint: int, quick: bool) -> int | None:
    """The adjoint times the slope of a step by one of its arguments; None where that is always zero."""
    op, args, data = builder.steps[index]
    if op == "root":
        if position == 0:  # the guess
            return None
        by_unknown, by_input = builder.inline(jacobian(data, (0, position)), (index, *args[1:]))[1:]
        return builder.add("neg", builder.add("mul", builder.add("div", adjoint, by_unknown), by_input))
    if op == "calculus":
        slope = data.slope(builder, args, position)
        return None if slope is None else builder.add("mul", adjoint, slope)
    if op == "host":
        if position >= len(args) - data.conditions:
            return None
        return builder.add("mul", adjoint, builder.add("host", *args, data=data.slope(position)))
    link = _slope_program(op, position, quick)
    return builder.inline(link, (adjoint, index, *args))[0] if link else None


def adjoints(builder: Builder, output: int, by: Sequence[int], quick: bool = False) -> dict[int, int]:
    """The derivative of `output` by every step that lies between it and `by`, where that is not always zero."""
    varying = set(by)
    between = builder.reached([output], varying)
    for index in between:
        if not varying.isdisjoint(builder.steps[index].args):
            varying.add(index)
    found, leaves = {output: builder.const(1)}, set(by)
    for index in reversed(between):
        if index in found and index not in leaves:
            for position, arg in enumerate(builder.steps[index].args):
                if arg in varying and (term := chained(builder, index, position, found[index], quick)) is not None:
                    found[arg] = builder.add("add", found[arg], term) if arg in found else term
    return found


def gradient(builder: Builder, output: int, by: Sequence[int], quick: bool = False) -> list[int]:
    found = adjoints(builder, output, by, quick)
    return [found[index] if index in found else builder.const(0) for index in by]


@lru_cache(maxsize=256)
def jacobian(program: Program, by: tuple[int, ...]) -> Program:
    """The program's value, then its derivative by each of these inputs."""
    builder = FoldingBuilder()
    inputs = builder.inputs(program.arity)
    (value,) = builder.inline(program, inputs)
    return builder.finish(inputs, [value, *gradient(builder, value, [inputs[position] for position in by])])


def _along(builder: Builder, slope: Sequence[int], direction: Sequence[int]) -> int:
    return builder.total([builder.add("mul", part, step) for part, step in zip(slope, direction)])


@lru_cache(maxsize=64)
def curvature(program: Program, by: tuple[int, ...], third: bool) -> Program:
    """From the inputs and then a direction d in these: the Hessian times d, and if asked the gradient of d·H·d."""
    builder = FoldingBuilder()
    inputs, direction = builder.inputs(program.arity), builder.inputs(len(by))
    outputs: list[int] = []
    slope = gradient(builder, builder.inline(program, inputs)[0], by)
    for _ in range(1 + third):
        slope = gradient(builder, _along(builder, slope, direction), by)
        outputs += slope
    return builder.finish([*inputs, *direction], outputs)


def is_linear(program: Program, by: Sequence[int]) -> bool:
    """Whether the program only adds these inputs and scales them by what does not depend on them."""
    varying = set(by)
    for index, (op, args, _) in enumerate(program.steps):
        moved = [arg in varying for arg in args]
        if any(moved):
            if not (op in ("add", "sub", "neg") or (op == "mul" and not all(moved)) or (op == "div" and not moved[1])):
                return False
            varying.add(index)
    return True


def at_zero(builder: Builder, value: int, inputs: Sequence[int]) -> int:
    """What is left of a value that is linear in these inputs, when they are zero."""
    at: dict[int, int | None] = {}
    for index in builder.reached([value]):
        op, args, data = builder.steps[index]
        builder.span = builder.spans.get(index)
        kept = [each for arg in args if (each := at[arg]) is not None]
        if len(kept) == len(args):
            at[index] = None if index in inputs else builder.add(op, *kept, data=data)
        elif op in ("add", "sub") and kept:
            at[index] = builder.add("neg", *kept) if op == "sub" and at[args[0]] is None else kept[0]
        else:
            at[index] = None
    rest = at[value]
    return builder.const(0) if rest is None else rest
