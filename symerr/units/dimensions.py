"""Checks a program's dimensions and writes its scales in as constants, once, before any kernel runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.functions import FUNCTIONS
from symerr.algebra.program import Program
from symerr.errors import Span, SymerrError, located
from symerr.units.names import tidy_ratio
from symerr.units.unit import PLAIN, Unit, conversion, described, parse_unit, tidied

_VERBS = {"add": "add", "sub": "subtract"}


class _Term(NamedTuple):
    step: int
    unit: Unit
    span: Span | None = None
    points: int = 0  # how many temperatures in °C it is the sum of, if more than one

    def __str__(self) -> str:
        return f"{self.span.excerpt} ({described(self.unit)})" if self.span else described(self.unit)


class Resolved(NamedTuple):
    program: Program  # folded, and free of units
    units: list[Unit]  # of each step of the program as written


def has_units(written: Program) -> bool:
    return any(op in ("unit", "convert") or (op == "root" and has_units(data)) for op, _, data in written.steps)


def exponent_inputs(written: Program) -> list[int]:
    """The inputs on which an exponent depends; the unit of x**n needs the value of n."""
    needed: set[int] = set()
    for index in reversed(range(written.arity, len(written.steps))):
        op, args, _ = written.steps[index]
        needed.update(args if index in needed else args[1:] if op == "pow" else ())
    return [index for index in range(written.arity) if index in needed]


def resolve(written: Program, units: Sequence[Unit], exact: Mapping[int, float] | None = None) -> Resolved:
    """`exact` gives inputs that are to be taken as constants."""
    resolver = _Resolver()
    builder, exact = resolver.builder, exact or {}
    inputs = builder.inputs(written.arity)
    terms = [
        _Term(builder.const(exact[index]) if index in exact else index, unit, written.spans.get(index))
        for index, unit in zip(inputs, units)
    ]
    for index in range(written.arity, len(written.steps)):
        op, args, data = written.steps[index]
        builder.span = span = written.spans.get(index)
        with located(span):
            terms.append(resolver.step(op, [terms[arg] for arg in args], data)._replace(span=span))
    _refuse_sums_of_temperatures([terms[-1]] if len(written.outputs) == 1 else [])
    program = builder.finish(inputs, [terms[output].step for output in written.outputs])
    return Resolved(program, [term.unit for term in terms])


def _refuse_sums_of_temperatures(terms: list[_Term]) -> None:
    for term in terms:
        if term.points:
            hint = "give a correction or a difference in K or Δ°C; for an average, write (a + b)/2 or mean([a, b])"
            raise SymerrError("temperatures on a scale such as °C cannot be added", term.span, hint)


class _Resolver:
    def __init__(self) -> None:
        self.builder = FoldingBuilder(strict=True)

    def step(self, op: str, args: list[_Term], data: object) -> _Term:
        if any(arg.points for arg in args) and op not in ("add", "sub"):
            numbers = [self.builder.constant(arg.step) for arg in args if not arg.points]
            count = max(arg.points for arg in args)
            is_average = numbers == [count if op == "div" else 1 / count] and op in ("mul", "div")
            _refuse_sums_of_temperatures([] if is_average else args)
        if op == "unit":
            return self._stated(args[0], parse_unit(data))
        if op == "convert":
            target = parse_unit(data)
            return self._to(args[0], target.as_difference() if args[0].unit.difference else target)
        if isinstance(data, Program):  # a root has the unit of its guess
            equation = resolve(data, [arg.unit for arg in args]).program
            return _Term(self.builder.add(op, *[arg.step for arg in args], data=equation), args[0].unit)
        if not any(arg.unit for arg in args):
            return _Term(self.builder.add(op, *[arg.step for arg in args], data=data), PLAIN)
        if op == "host":
            return _Term(
                self.builder.add(op, *[self._dimensionless("this function", a).step for a in args], data=data), PLAIN
            )
        rule = FUNCTIONS[op].units
        if op in ("add", "sub"):
            return self._sum(op, *args)
        if op in ("mul", "div"):
            return self._product(op, *map(self._absolute, args))
        if op == "pow":
            return self._power(*args)
        if isinstance(rule, int | float):
            arg = self._absolute(args[0]) if rule == 1 or args[0].unit.dimension else self._to(args[0], PLAIN)
            return self._emit(op, [arg], arg.unit ** Fraction(rule).limit_denominator(12))
        if rule in ("same", "compare"):
            args = self._alike(op, list(map(self._absolute, args)) if op == "hypot" else args)
            return self._emit(op, args, args[0].unit if rule == "same" else PLAIN)
        return self._emit(op, [self._dimensionless(op, arg, "deg" if rule == "degrees" else "") for arg in args], PLAIN)

    def _emit(self, op: str, args: list[_Term], unit: Unit) -> _Term:
        return _Term(self.builder.add(op, *[arg.step for arg in args]), unit)

    def _scaled(self, term: _Term, unit: Unit, scale: float, offset: float = 0.0) -> _Term:
        index = self.builder.add("mul", term.step, self.builder.const(scale))
        return _Term(self.builder.add("add", index, self.builder.const(offset)) if offset else index, unit, term.span)

    def _to(self, term: _Term, unit: Unit) -> _Term:
        return term if term.unit == unit else self._scaled(term, unit, *conversion(term.unit, unit))

    def _stated(self, term: _Term, unit: Unit) -> _Term:
        if term.unit:
            raise SymerrError(f"{term} has a unit already", hint=f"to convert it, write -> {unit}")
        return _Term(term.step, unit)

    def _absolute(self, term: _Term) -> _Term:
        return self._to(term, parse_unit("K")) if term.unit.offset else term

    def _dimensionless(self, op: str, term: _Term, unit: str = "") -> _Term:
        if term.unit.dimension:
            role = "an exponent must be" if op == "pow" else f"{op} needs"
            raise SymerrError(f"{role} a plain number or an angle, not {term}", term.span)
        return self._to(term, parse_unit(unit))

    def _alike(self, op: str, args: list[_Term]) -> list[_Term]:
        """The arguments in one unit: the first's, or none if one is a plain number. A literal 0 fits any unit."""
        stated = [arg for arg in args if arg.unit or self.builder.constant(arg.step) != 0]
        if stated[0].unit.dimension != stated[-1].unit.dimension:
            action = f"cannot {_VERBS[op]}" if op in _VERBS else f"{op} cannot compare"
            hint = None if all(arg.unit for arg in args) else "a number takes a unit in brackets, as in 2 [m]"
            raise SymerrError(f"{action} {args[0]} and {args[1]}: their dimensions differ", hint=hint)
        unit = stated[0].unit if all(arg.unit for arg in stated) else PLAIN
        return [self._to(arg, unit) if arg in stated else arg._replace(unit=unit) for arg in args]

    def _sum(self, op: str, left: _Term, right: _Term) -> _Term:
        if not (
            left.unit.dimension == right.unit.dimension and (left.unit.is_temperature or right.unit.is_temperature)
        ):
            args = self._alike(op, [left, right])
            return self._emit(op, args, args[0].unit)
        counts = [term.points or bool(term.unit.offset) for term in (left, right)]
        if left.points or right.points or (op == "add" and all(counts)):  # on the way to (T1 + T2)/2
            total = self._emit(op, [self._to(term, parse_unit("K")) for term in (left, right)], parse_unit("K"))
            points = counts[0] + (counts[1] if op == "add" else -counts[1])
            return total._replace(
                unit=total.unit if points else total.unit.as_difference(), points=points * (points != 1)
            )
        if op == "sub" and right.unit.is_temperature:
            if left.unit.offset and not right.unit.offset:
                # 25 °C - 5 K: in kelvin the answer is the same, whether 5 K is a temperature or a difference.
                return self._emit(op, [self._to(left, right.unit), right], replace(right.unit, unsure=True))
            unit = left.unit if left.unit.is_temperature else parse_unit("K")
            return self._emit(op, [self._to(left, unit), self._to(right, unit)], unit.as_difference())
        point = max(left, right, key=lambda term: (bool(term.unit.offset), term.unit.is_temperature))
        args = [term if term is point else self._to(term, point.unit.as_difference()) for term in (left, right)]
        return self._emit(op, args, point.unit)

    def _product(self, op: str, left: _Term, right: _Term) -> _Term:
        raw = left.unit * right.unit if op == "mul" else left.unit / right.unit
        unit = tidied(raw)
        by_number = any(self.builder.constant(arg.step) is not None and not arg.unit for arg in (left, right))
        if (
            not unit.dimension
            and (not by_number or (op == "div" and right.unit))
            and not any(base.angular for base, _ in unit.factors)
        ):
            unit = PLAIN  # 200 × 5 % is 10
        return self._scaled(self._emit(op, [left, right], raw), unit, tidy_ratio(raw.scale / unit.scale))

    def _power(self, base: _Term, exponent: _Term) -> _Term:
        base, exponent = self._absolute(base), self._dimensionless("pow", exponent)
        if not base.unit.dimension:
            return self._emit("pow", [self._to(base, PLAIN), exponent], PLAIN)
        power = self.builder.constant(exponent.step)
        if power is None:
            raise SymerrError(f"the exponent of {base} must be one exact number", hint="divide the base by its unit")
        return self._emit("pow", [base, exponent], base.unit ** Fraction(power).limit_denominator(999))
