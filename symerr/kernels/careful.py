"""First order for the rows that a tuned kernel left in doubt: slower, but with no overflow on the way."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache, reduce

import numpy as np

from symerr.algebra.bounds import bound_program
from symerr.algebra.derivatives import adjoints
from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.functions import DomainError, no_value
from symerr.algebra.program import Program
from symerr.arrays import Array, Numbers, Shape
from symerr.kernels.operations import apply_to_arrays, interpret, reports_its_range
from symerr.kernels.wide import Wide, apply_to_wide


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


def repaired_outputs(program: Program, inputs: Sequence[Numbers], shape: Shape) -> list[Array]:
    """The outputs in this shape, with care only where one is not finite: exp(x)/(1 + exp(x)) is fine at 800."""
    outputs = [np.broadcast_to(output, shape) for output in interpret(program, list(map(np.asarray, inputs)))]
    with np.errstate(all="ignore"):
        failed = ~np.isfinite(reduce(np.add, outputs))
    if not failed.any():
        return outputs
    outputs, given = list(map(np.array, outputs)), [np.broadcast_to(column, shape)[failed] for column in inputs]
    for output, repaired in zip(outputs, careful_outputs(program, given)):
        output[failed] = repaired
    return outputs


def careful_value(program: Program, inputs: Iterable[Numbers]) -> Array:
    return careful_outputs(program, inputs)[0]


def domain_error(program: Program, row: Iterable[Numbers]) -> DomainError:
    """Why this row has no value, at the subexpression to blame."""
    with np.errstate(all="ignore"):
        steps = _run(program, row)
        numbers = [float(step.narrow()) for step in steps]
    failed = [index for index, step in enumerate(steps) if not np.isfinite(step.mantissa)]
    index = (failed or [index for index, number in enumerate(numbers) if np.isinf(number)])[0]
    op, args, data = program.steps[index]
    if op == "calculus":
        return DomainError(data.failure, program.spans.get(index))
    if op == "input":
        return DomainError(f"an input is {numbers[index]}, not a finite number", program.spans.get(index))
    return no_value(op, [numbers[arg] for arg in args], program.spans.get(index))


@lru_cache(maxsize=128)
def _components_program(program: Program) -> Program:
    builder = FoldingBuilder()
    inputs, us = builder.inputs(program.arity), builder.inputs(program.arity)
    found = adjoints(builder, builder.inline(program, inputs)[0], inputs)
    components = [builder.add("mul", found[at], u) if at in found else builder.const(0) for at, u in zip(inputs, us)]
    return builder.finish([*inputs, *us], components)


def careful_components(program: Program, values: Array, us: Array) -> Array:
    """Each input's derivative times its u, or NaN where there is none. All three are (inputs, rows)."""
    by_input, components = _components_program(program), np.empty(values.shape)
    with np.errstate(all="ignore"):
        steps = _run(by_input, [*values, *us])
        for position, output in enumerate(by_input.outputs):
            components[position] = steps[output].narrow() + 0 * steps[output].mantissa
    components[us == 0] = 0
    if np.isnan(components).any():
        _zero_where_constant(program, values, us, careful_value(program, values) * np.ones(us.shape[1]), components)
    return components


@lru_cache(maxsize=128)
def _effects_program(program: Program) -> Program:
    builder = FoldingBuilder()
    inputs = builder.inputs(program.arity)
    found = adjoints(builder, builder.inline(program, inputs)[0], inputs)
    return builder.finish(inputs, [builder.add("mul", slope, index) for index, slope in found.items()])


def rounding_error(program: Program, values: Array) -> Array:
    """For each row, a bound on what the rounding of each step does to the value."""
    effects, total = _effects_program(program), np.zeros(values.shape[1])
    with np.errstate(all="ignore"):
        steps = _run(effects, values)
        for output in effects.outputs:
            total += np.nan_to_num(np.abs(steps[output].narrow(52)), posinf=0.0)
    return total


def careful_remainder(program: Program, values: Array, radii: Array, uncertain: tuple[int, ...]) -> Array:
    """For each row, the bound on what the slopes leave out, or NaN if there is none."""
    bounding = bound_program(program, uncertain)
    with np.errstate(all="ignore"):
        remainder = _run(bounding, [*values, *radii[list(uncertain)]])[bounding.outputs[1]]
        return np.where(radii.any(axis=0), remainder.narrow() + 0 * remainder.mantissa, 0.0)


def _zero_where_constant(program: Program, values: Array, us: Array, value: Array, components: Array) -> None:
    """In sqrt(a*b) with a exactly 0, the chain rule gives infinity times zero for b, which has no effect at all."""
    undefined = np.isnan(components) & np.isfinite(value)
    for position in np.flatnonzero(undefined.any(axis=1)):
        rows = np.flatnonzero(undefined[position])
        moved = list(values[:, rows])
        moved[position] = moved[position] + np.array([[-1.0], [1.0]]) * us[position, rows]
        components[position, rows[(careful_value(program, moved) == value[rows]).all(axis=0)]] = 0
