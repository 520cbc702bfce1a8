"""The units that a model's parameters must have, found from those of its data."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import count
from typing import NamedTuple

from symerr.algebra.constructs import Construct
from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.functions import FUNCTIONS
from symerr.algebra.program import Builder, Program
from symerr.regression.model.celsius_terms import counted_from_zero
from symerr.regression.model.construct_units import unit_of_construct
from symerr.units import radians
from symerr.units.tidying import tidied
from symerr.units.unit import PLAIN, Unit, parse_unit


class _Guess(NamedTuple):
    """A unit times powers of the units still unknown."""

    unit: Unit
    unknown: dict[int, Fraction]

    def times(self, other: "_Guess", power: Fraction | int = 1) -> "_Guess":
        powers = {at: self.unknown.get(at, 0) + power * other.unknown.get(at, 0) for at in self.unknown | other.unknown}
        return _Guess(self.unit * other.unit**power, {at: Fraction(p) for at, p in powers.items() if p})


_ONE = _Guess(PLAIN, {})


class Inferred(NamedTuple):
    written: Program  # with a division by the unit wherever a function met a dimension
    units: list[Unit]  # of every input
    notes: list[str]


def infer_units(written: Program, units: Sequence[Unit | None]) -> Inferred:
    """`units` has None for each parameter. The outputs are pairs of sides, and each pair gets one dimension."""
    written, from_zero = counted_from_zero(written, units)
    solver = _Solver(written, units, per_degree=bool(from_zero))
    for index in range(written.arity, len(written.steps)):
        solver.step(index)
    for left, right in zip(written.outputs[::2], written.outputs[1::2]):
        solver.equate(solver.guesses[left], solver.guesses[right])
    found = [unit if unit is not None else solver.unit_of_parameter(at) for at, unit in enumerate(units)]
    rewritten = solver.builder.finish(solver.at[: written.arity], [solver.at[output] for output in written.outputs])
    return Inferred(rewritten, found, list(dict.fromkeys(from_zero + solver.notes)))


class _Solver:
    def __init__(self, written: Program, units: Sequence[Unit | None], per_degree: bool) -> None:
        self._written, self._solved, self._per_degree = written, dict[int, _Guess](), per_degree
        self.guesses = [_Guess(PLAIN, {at: Fraction(1)}) if u is None else _Guess(u, {}) for at, u in enumerate(units)]
        self.builder, self._folder = Builder(), FoldingBuilder()
        self.at, self._folded = self.builder.inputs(written.arity), self._folder.inputs(written.arity)
        self.builder.spans.update({at: span for at, span in written.spans.items() if at < written.arity})
        self.notes: list[str] = []
        self._spare = count(written.arity)  # numbers for unknown units that are no parameter's

    def _known(self, guess: _Guess) -> _Guess:
        while solved := [at for at in guess.unknown if at in self._solved]:
            power = guess.unknown[solved[0]]
            guess = guess.times(_Guess(PLAIN, {solved[0]: Fraction(1)}), -power).times(self._solved[solved[0]], power)
        return guess

    def equate(self, a: _Guess, b: _Guess) -> None:
        """A mismatch between known units is left for the check of dimensions, which can say where it is."""
        ratio = self._known(a.times(b, -1))
        if ratio.unknown:
            at, power = max(ratio.unknown.items())
            rest = _Guess(ratio.unit, {other: p for other, p in ratio.unknown.items() if other != at})
            self._solved[at] = _ONE.times(rest, -1 / power)

    def unit_of_parameter(self, at: int) -> Unit:
        unit = self._known(self.guesses[at]).unit
        is_as_measured = len(unit.factors) < 3 and any(power > 0 for _, power in unit.factors)  # such as V/A or s⁻¹
        shown = Unit((unit if is_as_measured or len(unit.factors) == 1 else tidied(unit)).factors)
        unit = radians.of_product(shown, unit)
        scaled = any(at in step.args and step.op in ("mul", "div") for step in self._written.steps)
        return (unit.as_difference() if scaled and unit.offset else unit) or PLAIN

    def _as_plain_number(self, index: int) -> int:
        """log(x) of a length is taken as log(x/m), as everyone means it in a fit."""
        guess = self._known(self.guesses[index])
        if guess.unknown or not guess.unit.dimension:
            self.equate(guess, _ONE)
            return self.at[index]
        unit, span = guess.unit, self._written.spans.get(index)
        self.notes.append(f"Inside a function, {span.excerpt if span else 'a term'} is taken as a number of {unit}.")
        return self.builder.add("div", self.at[index], self.builder.add("unit", self.builder.const(1), data=unit))

    def _open_if_zero(self, index: int) -> _Guess:
        """A limit or an initial value of 0 may have any unit."""
        is_zero = self._folder.constant(self._folded[index]) == 0 and not self.guesses[index].unit
        return _Guess(PLAIN, {next(self._spare): Fraction(1)}) if is_zero else self.guesses[index]

    def _outputs_of(self, program: Program, inputs: list[_Guess]) -> list[_Guess]:
        inner = _Solver(program, [PLAIN] * program.arity, self._per_degree)
        inner.guesses, inner._solved, inner._spare = inputs, self._solved, self._spare
        for index in range(program.arity, len(program.steps)):
            inner.step(index)
        return [inner.guesses[output] for output in program.outputs]

    def step(self, index: int) -> None:
        op, args, data = self._written.steps[index]
        self.builder.span = self._written.spans.get(index)
        self._folded.append(self._folder.add(op, *[self._folded[arg] for arg in args], data=data))
        given, new_args = [self.guesses[arg] for arg in args], [self.at[arg] for arg in args]
        rule = FUNCTIONS[op].units if op in FUNCTIONS else None
        power = self._folder.constant(self._folded[args[1]]) if op == "pow" else rule
        guess = _ONE
        if op in ("mul", "div", "pow") and not self._per_degree:  # no parameter is to cancel a reading in °C
            given = [_Guess(parse_unit("K"), {}) if each.unit.offset and not each.unknown else each for each in given]
        if isinstance(data, Construct):
            guess = unit_of_construct(data, list(map(self._open_if_zero, args)), self.equate, self._outputs_of)
        elif op in ("unit", "convert"):
            guess = _Guess(parse_unit(data), {})
        elif op in ("mul", "div"):
            guess = given[0].times(given[1], 1 if op == "mul" else -1)
        elif isinstance(power, int | float):
            guess = _ONE.times(given[0], Fraction(power).limit_denominator(999))
        elif op in ("add", "sub", "if") or rule in ("same", "compare", "density"):
            alike = list(zip(given, args))[op == "if" :]
            stated = [each for each, arg in alike if self._folder.constant(self._folded[arg]) != 0] or given[-1:]
            for other in stated[1:]:
                self.equate(stated[0], other)
            guess = _ONE if rule == "compare" else _ONE.times(stated[0], -1) if rule == "density" else stated[0]
        elif rule:
            new_args = list(map(self._as_plain_number, args))
        self.guesses.append(guess)
        self.at.append(self.builder.add(op, *new_args, data=data))
