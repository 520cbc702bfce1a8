"""Models that are polynomials in a temperature in °C, as calibrations are. Their parameters are per °C."""

from collections.abc import Sequence
from itertools import product

from symerr.algebra.program import Builder, Program
from symerr.units.unit import Unit, parse_unit

Powers = frozenset[int] | None  # of the readings in a term when it is multiplied out; None if it is no polynomial

_CONSTANT, _LINEAR = frozenset({0}), frozenset({1})
_HIGHEST_POWER = 50


def counted_from_zero(written: Program, units: Sequence[Unit | None]) -> tuple[Program, list[str]]:
    """The model with each multiplied reading t as (t - 0 °C), and notes that say so.

    That needs terms of neighbouring powers, as in a + b*t. A law such as s*T**4 or exp(-E/(R*T)) is left as it is, for
    the check of dimensions to refuse: it could as well mean kelvin.
    """
    scales = {at: unit for at, unit in enumerate(units) if unit and unit.offset}
    stated = [*filter(None, units), *(parse_unit(step.data) for step in written.steps if step.op == "unit")]
    if not scales or any(map(_is_per_kelvin, stated)):
        return written, []
    powers = _powers(written, scales)
    left, right = (powers[output] for output in written.outputs)
    if left not in (_CONSTANT, _LINEAR) or not right or len(right) < 2 or max(right) - min(right) >= len(right):
        return written, []
    builder, notes = Builder(), []
    at = builder.inputs(written.arity)
    builder.spans.update({index: span for index, span in written.spans.items() if index < written.arity})

    def from_zero(arg: int) -> int:
        scale, builder.span = scales[arg], written.spans.get(arg)
        name = builder.span.excerpt if builder.span else "T"
        notes.append(f"In a product, {name} counts from 0 {scale}; for kelvin, write ({name} -> K).")
        return builder.add("sub", arg, builder.add("unit", builder.const(0), data=scale))

    for index in range(written.arity, len(written.steps)):
        op, args, data = written.steps[index]
        operands = [from_zero(arg) if arg in scales and op in ("mul", "div", "pow", "neg") else at[arg] for arg in args]
        builder.span = written.spans.get(index)
        at.append(builder.add(op, *operands, data=data))
    return builder.finish(at[: written.arity], [at[output] for output in written.outputs]), notes


def _is_per_kelvin(unit: Unit) -> bool:
    return any(
        power < 0 and not base.offset and "[temperature]" in dict(base.dimension) for base, power in unit.factors
    )


def _powers(written: Program, scales: dict[int, Unit]) -> list[Powers]:
    found: list[Powers] = [_LINEAR if at in scales else _CONSTANT for at in range(written.arity)]
    for op, args, _ in written.steps[written.arity :]:
        given = [powers for arg in args if (powers := found[arg])]
        exponent = written.steps[args[-1]].data if op == "pow" and written.steps[args[-1]].op == "const" else 0
        if len(given) < len(args):
            found.append(None)
        elif op == "convert" or all(powers == _CONSTANT for powers in given):
            found.append(_CONSTANT)
        elif op == "sub" and args[0] in scales and (args[1] in scales or given[1] == _CONSTANT):
            found.append(_CONSTANT)  # a difference, which has no zero to count from
        elif op in ("add", "sub", "neg") or (op == "div" and given[1] == _CONSTANT):
            found.append(given[0] | given[-1] if op != "div" else given[0])
        elif op == "mul":
            found.append(_of_product(given))
        else:
            found.append(_of_product([given[0]] * int(exponent)) if exponent in range(1, _HIGHEST_POWER) else None)
    return found


def _of_product(factors: list[frozenset[int]]) -> Powers:
    powers = _CONSTANT
    for factor in factors:
        powers = frozenset(map(sum, product(powers, factor)))
        if max(powers) > _HIGHEST_POWER:
            return None
    return powers
