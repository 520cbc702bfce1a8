"""First order for the rows that a tuned kernel left in doubt: slower, but with no overflow on the way."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from symerr.algebra.derivatives import adjoints
from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.functions import domain_message
from symerr.algebra.program import Program
from symerr.errors import SymerrError
from symerr.kernels.operations import Numbers
from symerr.kernels.wide import Wide, apply_to_wide

_EPSILON = 2.0**-52


class Expansion(NamedTuple):
    value: Numbers  # (rows,), NaN outside the domain
    components: Numbers  # (inputs, rows): derivative times u; NaN where there is no derivative
    rounding: Numbers  # (rows,): a bound on the value's own rounding error


def _run(program: Program, inputs: Sequence[Numbers]) -> list[Wide]:
    return program.run([Wide.of(np.asarray(column, dtype=float)) for column in inputs], apply_to_wide)


def careful_outputs(program: Program, inputs: Numbers) -> list[Numbers]:
    """The outputs, or NaN where any step has no value."""
    with np.errstate(all="ignore"):
        steps = _run(program, inputs)
        outputs = [steps[output].narrow() for output in program.outputs]
        defined = np.isfinite(sum([step.mantissa for step in steps]))
        return [np.where(defined & np.isfinite(output), output, np.nan) for output in outputs]


def careful_value(program: Program, inputs: Numbers) -> Numbers:
    return careful_outputs(program, inputs)[0]


def domain_error(program: Program, row: Numbers) -> SymerrError:
    """Why this row has no value, at the subexpression to blame."""
    with np.errstate(all="ignore"):
        steps = _run(program, row)
        numbers = [float(step.narrow()) for step in steps]
    failed = [index for index, step in enumerate(steps) if not np.isfinite(step.mantissa)]
    index = (failed or [index for index, number in enumerate(numbers) if np.isinf(number)])[0]
    op, args, _ = program.steps[index]
    if op == "input":
        return SymerrError(f"an input is {numbers[index]}, not a finite number", program.spans.get(index))
    return SymerrError(domain_message(op, [numbers[arg] for arg in args]), program.spans.get(index))


@lru_cache(maxsize=128)
def _sensitivities(program: Program) -> Program:
    """The derivative by each input; then each step's value times the derivative by it, which scales its rounding."""
    builder = FoldingBuilder()
    inputs = builder.inputs(program.arity)
    (value,) = builder.inline(program, inputs)
    found = adjoints(builder, value, inputs)
    slopes = [found[index] if index in found else builder.const(0) for index in inputs]
    effects = [builder.add("mul", slope, index) for index, slope in found.items() if index >= program.arity]
    return builder.finish(inputs, [*slopes, *effects])


def expand(program: Program, values: Numbers, us: Numbers) -> Expansion:
    """`values` and `us` have a row for each input and a column for each row of data."""
    value = np.broadcast_to(careful_value(program, values), values.shape[1:])
    components, rounding = np.zeros(values.shape), np.abs(value) * _EPSILON
    if us.any():
        sensitivities = _sensitivities(program)
        with np.errstate(all="ignore"):
            steps = _run(sensitivities, values)
            outputs = [steps[output] for output in sensitivities.outputs]
            for position, slope in enumerate(outputs[: program.arity]):
                product = slope.times(Wide.of(us[position]))
                components[position] = np.where(np.isfinite(product.mantissa), product.narrow(), np.nan)
            for effect in outputs[program.arity :]:
                rounding = rounding + np.nan_to_num(np.abs(effect.narrow(52)), posinf=0)
        components[us == 0] = 0
        _zero_where_constant(program, values, us, value, components)
    return Expansion(value, components, rounding)


def _zero_where_constant(program: Program, values: Numbers, us: Numbers, value: Numbers, components: Numbers) -> None:
    """In sqrt(a*b) with a exactly 0, the chain rule gives infinity times zero for b, which has no effect at all."""
    undefined = np.isnan(components) & np.isfinite(value)
    for position in np.flatnonzero(undefined.any(axis=1)):
        rows = np.flatnonzero(undefined[position])
        moved = list(values[:, rows])
        moved[position] = moved[position] + np.array([[-1.0], [1.0]]) * us[position, rows]
        components[position, rows[(careful_value(program, moved) == value[rows]).all(axis=0)]] = 0
