"""First order for the rows that a tuned kernel left in doubt: slower, but with no overflow on the way."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from symerr.algebra.derivatives import adjoints
from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.functions import DomainError, no_value
from symerr.algebra.program import Program
from symerr.arrays import Array, Numbers
from symerr.kernels.operations import apply_to_arrays, reports_its_range
from symerr.kernels.wide import Wide, apply_to_wide

_EPSILON = 2.0**-52


class Expansion(NamedTuple):
    value: Array  # (rows,), NaN outside the domain
    components: Array  # (inputs, rows): derivative times u; NaN where there is no derivative
    rounding: Array  # (rows,): a bound on the value's own rounding error


def _run(program: Program, inputs: Iterable[Numbers]) -> list[Wide]:
    """In plain floats, which are ten times as quick, unless a step leaves their range."""
    columns: list[Numbers] = [np.asarray(column, dtype=float) for column in inputs]
    if reports_its_range(program):
        with suppress(FloatingPointError), np.errstate(over="raise", under="raise"):
            return [Wide(step, 0) for step in program.run(columns, apply_to_arrays)]
    return program.run(list(map(Wide.of, columns)), apply_to_wide)


def careful_outputs(program: Program, inputs: Iterable[Numbers]) -> list[Array]:
    """The outputs, or NaN where any step has no value."""
    with np.errstate(all="ignore"):
        steps = _run(program, inputs)
        defined = reduce(np.logical_and, [np.isfinite(step.mantissa) for step in steps])
        outputs = [steps[output].narrow() for output in program.outputs]
        return [np.where(defined & np.isfinite(output), output, np.nan) for output in outputs]


def careful_value(program: Program, inputs: Iterable[Numbers]) -> Array:
    return careful_outputs(program, inputs)[0]


def domain_error(program: Program, row: Iterable[Numbers]) -> DomainError:
    """Why this row has no value, at the subexpression to blame."""
    with np.errstate(all="ignore"):
        steps = _run(program, row)
        numbers = [float(step.narrow()) for step in steps]
    failed = [index for index, step in enumerate(steps) if not np.isfinite(step.mantissa)]
    index = (failed or [index for index, number in enumerate(numbers) if np.isinf(number)])[0]
    op, args, _ = program.steps[index]
    if op == "input":
        return DomainError(f"an input is {numbers[index]}, not a finite number", program.spans.get(index))
    return no_value(op, [numbers[arg] for arg in args], program.spans.get(index))


@lru_cache(maxsize=128)
def _sensitivities(program: Program) -> Program:
    """From the inputs and their us: each input's component, and then what each step's rounding does to the value."""
    builder = FoldingBuilder()
    inputs, us = builder.inputs(program.arity), builder.inputs(program.arity)
    (value,) = builder.inline(program, inputs)
    found = adjoints(builder, value, inputs)
    components = [builder.add("mul", found[at], u) if at in found else builder.const(0) for at, u in zip(inputs, us)]
    effects = [builder.add("mul", slope, index) for index, slope in found.items() if index >= program.arity]
    return builder.finish([*inputs, *us], [*components, *effects])


def expand(program: Program, values: Array, us: Array) -> Expansion:
    """`values` and `us` have a row for each input and a column for each row of data."""
    value = careful_value(program, values) * np.ones(values.shape[1])
    if not us.any():
        return Expansion(value, np.zeros(values.shape), np.abs(value) * _EPSILON)
    sensitivities = _sensitivities(program)
    found = np.empty((len(sensitivities.outputs), values.shape[1]))
    components, effects = found[: program.arity], found[program.arity :]
    with np.errstate(all="ignore"):
        steps = _run(sensitivities, [*values, *us])
        for position, output in enumerate(sensitivities.outputs):
            step = steps[output]
            found[position] = step.narrow(52) if position >= program.arity else step.narrow() + 0 * step.mantissa
        rounding = np.abs(value) * _EPSILON + np.abs(effects).sum(axis=0, where=np.isfinite(effects))
    components[us == 0] = 0
    if np.isnan(components).any():
        _zero_where_constant(program, values, us, value, components)
    return Expansion(value, components, rounding)


def _zero_where_constant(program: Program, values: Array, us: Array, value: Array, components: Array) -> None:
    """In sqrt(a*b) with a exactly 0, the chain rule gives infinity times zero for b, which has no effect at all."""
    undefined = np.isnan(components) & np.isfinite(value)
    for position in np.flatnonzero(undefined.any(axis=1)):
        rows = np.flatnonzero(undefined[position])
        moved = list(values[:, rows])
        moved[position] = moved[position] + np.array([[-1.0], [1.0]]) * us[position, rows]
        components[position, rows[(careful_value(program, moved) == value[rows]).all(axis=0)]] = 0
