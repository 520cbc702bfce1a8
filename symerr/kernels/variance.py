"""The programs of first-order propagation, made from a formula's own."""

from functools import lru_cache

from symerr.algebra.derivatives import gradient, is_linear
from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.functions import FUNCTIONS
from symerr.algebra.program import Builder, Program


def _with_hidden_infinities(builder: Builder, value: int, base: int) -> int:
    """`base`, made NaN if computing `value` passed through an infinity that it no longer shows, as in 1/(1/0)."""
    hiding: dict[int, None] = {}
    for index in builder.reached([value]):
        op, args, _ = builder.steps[index]
        if op in FUNCTIONS and FUNCTIONS[op].saturates:
            hiding.update({arg: None for arg in args[op == "div" :] if builder.steps[arg].args})
    if not hiding:
        return base
    return builder.add("add", base, builder.add("mul", builder.const(0), builder.total(hiding)))


def _square(builder: Builder, index: int) -> int:
    return builder.add("mul", index, index)


@lru_cache(maxsize=1024)
def value_program(program: Program) -> Program:
    """The value, NaN or infinite wherever any step on the way was."""
    builder = FoldingBuilder()
    inputs = builder.inputs(program.arity)
    (value,) = builder.inline(program, inputs)
    return builder.finish(inputs, [_with_hidden_infinities(builder, value, value)])


@lru_cache(maxsize=1024)
def variance_program(
    program: Program, uncertain: tuple[int, ...], *, check_signs: bool = False, with_components: bool = False
) -> Program:
    """From the inputs, then the u of each independent uncertain one: the value, and u or NaN where that is in doubt."""
    builder = FoldingBuilder()
    inputs, us = builder.inputs(program.arity), builder.inputs(len(uncertain))
    (value,) = builder.inline(program, inputs)
    slopes = gradient(builder, value, [inputs[position] for position in uncertain], quick=True)
    components = [builder.add("mul", slope, u) for slope, u in zip(slopes, us)]
    variance = builder.total([_square(builder, component) for component in components])
    square = _square(builder, value)
    if is_linear(program, uncertain):  # it is never blind, so a value of zero raises no doubt
        square = builder.add("add", variance, builder.add("mul", builder.const(0), value))
    square = _with_hidden_infinities(builder, value, square)
    u = builder.add("trusted", variance, square, *(us if check_signs else ()))
    return builder.finish([*inputs, *us], [value, u, *(components if with_components else ())])


@lru_cache(maxsize=1024)
def slopes_program(program: Program) -> Program:
    """The derivative by each input; one is NaN or infinite wherever they cannot be relied on."""
    builder = FoldingBuilder()
    inputs = builder.inputs(program.arity)
    (value,) = builder.inline(program, inputs)
    slopes = gradient(builder, value, inputs, quick=True)
    return builder.finish(inputs, [_with_hidden_infinities(builder, value, slope) for slope in slopes[:1]] + slopes[1:])
