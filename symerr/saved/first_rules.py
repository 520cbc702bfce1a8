"""The rules for units under which format versions 1 and 2 were written. They must never change.

They took °C in a product as kelvin and a bare number beside degrees as radians, and they tidied fewer products.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.functions import FUNCTIONS
from symerr.algebra.program import Program, Step
from symerr.errors import SymerrError
from symerr.units.dimensions import has_units, resolve
from symerr.units.names import Base, any_base_of, tidy_ratio
from symerr.units.unit import PLAIN, Unit, combined, parse_unit, scale_and_offset


def upgraded(written: Program, units: list[Unit], exact: Mapping[int, float]) -> tuple[Program, list[Unit]]:
    """A program and its inputs' units that mean today what these meant: they themselves, or else the bare numbers."""
    if not any(units) and not has_units(written):
        return written, units
    rules = _FirstRules(written, units, exact)
    with suppress(SymerrError):
        today = resolve(written, units, exact)
        is_same = today.program == rules.program(rules.result.step) and not today.meetings
        if is_same and today.units[written.outputs[0]].as_shown() == rules.result.unit:
            return written, units
    return rules.program(rules.builder.add("unit", rules.result.step, data=rules.result.unit)), [PLAIN] * len(units)


class _Term(NamedTuple):
    step: int
    unit: Unit
    points: int = 0  # how many temperatures in °C it is the sum of, if more than one


class _FirstRules:
    def __init__(self, written: Program, units: Sequence[Unit], exact: Mapping[int, float]) -> None:
        self.builder = FoldingBuilder(strict=True)
        self._kelvin = parse_unit("K")
        self._inputs = self.builder.inputs(written.arity)
        given = [_Term(self.builder.const(exact[at]) if at in exact else at, unit) for at, unit in enumerate(units)]
        self.result = written.run(given, self._step)[written.outputs[0]]

    def program(self, output: int) -> Program:
        return self.builder.finish(self._inputs, [output])

    def _step(self, step: Step, args: list[_Term]) -> _Term:
        op, _, data = step
        if op == "unit":
            return _Term(args[0].step, data)
        if op == "convert":
            return self._to(args[0], data.as_difference() if args[0].unit.difference else data)
        if op == "root":
            inner = _FirstRules(data, [arg.unit for arg in args], {})
            return self._emit(op, args, args[0].unit, inner.program(inner.result.step))
        if not any(arg.unit for arg in args):
            return self._emit(op, args, PLAIN, data)
        if op in ("add", "sub"):
            return self._sum(op, *args)
        rule = FUNCTIONS[op].units
        if op in ("mul", "div", "pow", "hypot") or isinstance(rule, int | float):
            args = [self._to(arg, self._kelvin) if arg.unit.offset else arg for arg in args]
        if op in ("mul", "div"):
            return self._product(op, *args)
        if op == "pow" or isinstance(rule, int | float):
            base = args[0] if rule == 1 or args[0].unit.dimension else self._to(args[0], PLAIN)
            rest = [self._to(arg, PLAIN) for arg in args[1:]]
            power = (self.builder.constant(rest[0].step) if rest else rule) if base.unit else 1
            return self._emit(op, [base, *rest], base.unit ** Fraction(power or 0).limit_denominator(999))
        if rule in ("same", "compare"):
            args = self._alike(args)
            return self._emit(op, args, args[0].unit if rule == "same" else PLAIN)
        return self._emit(op, [self._to(arg, parse_unit("deg" if rule == "degrees" else "")) for arg in args], PLAIN)

    def _emit(self, op: str, args: list[_Term], unit: Unit, data: object = None) -> _Term:
        return _Term(self.builder.add(op, *[arg.step for arg in args], data=data), unit)

    def _scaled(self, term: _Term, unit: Unit, scale: float, offset: float = 0.0) -> _Term:
        scaled = self._emit("mul", [term, _Term(self.builder.const(scale), PLAIN)], unit)
        return self._emit("add", [scaled, _Term(self.builder.const(offset), PLAIN)], unit) if offset else scaled

    def _to(self, term: _Term, unit: Unit) -> _Term:
        return term if term.unit == unit else self._scaled(term, unit, *scale_and_offset(term.unit, unit))

    def _alike(self, args: list[_Term]) -> list[_Term]:
        stated = [arg for arg in args if arg.unit or self.builder.constant(arg.step) != 0]
        unit = stated[0].unit if all(arg.unit for arg in stated) else PLAIN
        return [self._to(arg, unit) if arg in stated else _Term(arg.step, unit) for arg in args]

    def _sum(self, op: str, left: _Term, right: _Term) -> _Term:
        both = [left, right]
        if left.unit.dimension != right.unit.dimension or not any(term.unit.is_temperature for term in both):
            both = self._alike(both)
            return self._emit(op, both, both[0].unit)
        counts = [term.points or bool(term.unit.offset) for term in both]
        if left.points or right.points or (op == "add" and all(counts)):
            points = counts[0] + (counts[1] if op == "add" else -counts[1])
            unit = self._kelvin if points else self._kelvin.as_difference()
            total = self._emit(op, [self._to(term, self._kelvin) for term in both], unit)
            return total._replace(points=0 if points == 1 else points)
        if op == "add" or not right.unit.is_temperature:
            point = max(both, key=lambda term: (bool(term.unit.offset), term.unit.is_temperature))
            step = point.unit.as_difference()
            return self._emit(op, [term if term is point else self._to(term, step) for term in both], point.unit)
        is_unsure = left.unit.offset and not right.unit.offset
        unit = right.unit if is_unsure else left.unit if left.unit.is_temperature else self._kelvin
        result = replace(unit, unsure=True) if is_unsure else unit.as_difference()
        return self._emit(op, [self._to(term, unit) for term in both], result)

    def _product(self, op: str, left: _Term, right: _Term) -> _Term:
        raw = left.unit * right.unit if op == "mul" else left.unit / right.unit
        unit = _tidied(raw)
        keeps_ratio = any(self.builder.constant(arg.step) is not None and not arg.unit for arg in (left, right))
        if _is_ratio(unit) and not (keeps_ratio and (op == "mul" or not right.unit)):
            unit = PLAIN
        return self._scaled(self._emit(op, [left, right], raw), unit, tidy_ratio(raw.scale / unit.scale))


def _is_ratio(unit: Unit) -> bool:
    return not unit.dimension and not any(base.angular for base, _ in unit.factors)


def _tidied(unit: Unit) -> Unit:
    if len(unit.factors) < 2:
        return parse_unit("s") if str(unit) == "Hz⁻¹" else unit
    if _is_ratio(unit):
        return PLAIN
    first: dict[object, Base] = {}
    unit = combined(
        [(first.setdefault((b.dimension, b.angular), b), p) for b, p in unit.factors if b.dimension or b.angular]
    )
    if any(base.dimension and power > 0 for base, power in unit.factors):
        unit = combined([(base, power) for base, power in unit.factors if base.dimension or power < 0])
    symbols = {base.symbol for base, _ in unit.factors}
    if len(unit.factors) < 2 or symbols == {"N", "m"} or any(base.angular for base, _ in unit.factors):
        return unit
    names = [prefix + name for name in ("N", "J", "W", "Pa", *"VΩCFTH") for prefix in ("", *"pnµmkMG")]
    named = (parse_unit(name, any_base_of) for name in names)
    return next(
        (each for each in named if each.dimension == unit.dimension and math.isclose(each.scale, unit.scale)), unit
    )
