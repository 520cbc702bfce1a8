"""A bound on what first order leaves out of a program, which says cheaply where it needs a second look.

Each step gets a radius, which is how far it can move, and a remainder, which is how much of that its slopes miss.
"""

from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from symerr.algebra.derivatives import ARGUMENTS, RESULT, chained, gradient, lowered
from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.functions import FUNCTIONS
from symerr.algebra.program import Builder, Program
from symerr.algebra.solver_errors import MOST_ERROR, SOLVED, solver_error

_KINKED = ("abs", "min", "max")
_RADII_TO_A_KINK = 4  # beyond so many, a kink does not count


class Bound(NamedTuple):
    """Steps of a builder. None stands for zero."""

    radius: int | None
    remainder: int | None
    strain: int | None  # the sum over the steps of (radius/reach)²; the remainder holds only while this is below 1


class _Spread(NamedTuple):
    radius: int | None = None
    remainder: int | None = None
    is_relative: bool = False  # whether both are shares of the step's size


def bound(builder: Builder, output: int, radii: dict[int, int], quick: bool) -> Bound:
    """`radii` gives that of each step that is an uncertain input.

    If `quick`, products work in shares of their factors, which takes far fewer steps but gives NaN at a factor of zero.
    """
    return _Bounder(builder, quick).run(output, radii)


class _Bounder:
    def __init__(self, builder: Builder, quick: bool) -> None:
        self._builder, self._quick = builder, quick
        self._spreads: dict[int, _Spread] = {}
        self._strain: int | None = None

    def run(self, output: int, radii: dict[int, int]) -> Bound:
        self._spreads = {index: _Spread(radius) for index, radius in radii.items()}
        for index in self._builder.reached([output], radii):
            if index not in radii and any([arg in self._spreads for arg in self._builder.steps[index].args]):
                self._spreads[index] = self._of_step(index)
            if index not in radii and self._builder.steps[index].op in SOLVED:
                self._spreads[index] = self._with_its_error(index, list(radii.values()))
        return Bound(*self._spread(output, relative=False)[:2], self._strain)

    def _with_its_error(self, index: int, radii: list[int]) -> _Spread:
        """Enough to call for a second look where a solver's error matters beside u, unless all is exact."""
        builder, spread = self._builder, self._spread(index, relative=False)
        weight = builder.add("mul", builder.add("sign", builder.total(radii)), builder.const(2 / MOST_ERROR))
        error = builder.add("mul", weight, solver_error(builder, index))
        return _Spread(spread.radius, self._plus(spread.remainder, error)) if spread.radius else _Spread(error, error)

    def _plus(self, *terms: int | None) -> int | None:
        present = [term for term in terms if term is not None]
        return self._builder.total(present) if present else None

    def _times(self, a: int | None, b: int | None) -> int | None:
        return None if a is None or b is None else self._builder.add("mul", a, b)

    def _size(self, index: int) -> int:
        op, args, _ = self._builder.steps[index]
        never_negative = op in ("abs", "sqrt", "exp", "hypot", "cosh") or (op == "mul" and args[0] == args[1])
        return index if never_negative else self._builder.add("abs", args[0] if op == "neg" else index)

    def _spread(self, index: int, relative: bool) -> _Spread:
        spread = self._spreads.get(index, _Spread())
        if spread.is_relative == relative or spread.radius is None:
            return spread
        op, size = "div" if relative else "mul", self._size(index)
        radius, remainder = (None if part is None else self._builder.add(op, part, size) for part in spread[:2])
        return _Spread(radius, remainder, relative)

    def _strained(self, share: int | None) -> int | None:
        """The square of a radius that is given as a share of its reach."""
        square = self._times(share, share)
        self._strain = self._plus(self._strain, square)
        return square

    def _of_step(self, index: int) -> _Spread:
        op, args, _ = self._builder.steps[index]
        if op == "neg":
            return self._spreads[args[0]]
        if op in ("add", "sub"):
            a, b = (self._spread(arg, relative=False) for arg in args)
            return _Spread(self._plus(a.radius, b.radius), self._plus(a.remainder, b.remainder))
        if op in ("mul", "div"):
            return self._of_product(op, *args)
        return self._of_power(*args) if op == "pow" else self._of_function(index)

    def _of_product(self, op: str, left: int, right: int) -> _Spread:
        if right not in self._spreads or (op == "mul" and left not in self._spreads):
            moved, factor = (left, right) if left in self._spreads else (right, left)
            if (spread := self._spreads[moved]).is_relative:
                return spread
            scaled = [None if part is None else self._builder.add(op, part, self._size(factor)) for part in spread[:2]]
            return _Spread(scaled[0], scaled[1])
        a, b = self._spread(left, self._quick), self._spread(right, self._quick or op == "div")
        one = self._builder.const(1)
        size_a, size_b = (one, one) if self._quick else (self._size(left), self._size(right) if op == "mul" else one)
        bend = self._times(a.radius, b.radius)
        if op == "div":
            bend = self._plus(bend, self._times(size_a, self._strained(b.radius)))
        parts = [self._plus(self._times(x, size_b), self._times(y, size_a), bend) for x, y in zip(a[:2], b[:2])]
        if op == "div" and not self._quick:
            parts = [None if part is None else self._builder.add("div", part, self._size(right)) for part in parts]
        return _Spread(parts[0], parts[1], self._quick)

    def _of_power(self, base: int, exponent: int) -> _Spread:
        """The relative change of x**y is y·dx/x + log(x)·dy."""
        x, y = self._spread(base, relative=True), self._spread(exponent, relative=False)
        power, logarithm = self._size(exponent), self._size(self._builder.add("log", self._size(base)))
        radius, remainder = (
            self._plus(self._times(power, dx), self._times(logarithm, dy)) for dx, dy in zip(x[:2], y[:2])
        )
        constant = self._builder.constant(exponent)
        if constant is not None and abs(constant) <= 2:
            bend = self._times(self._strained(x.radius), self._builder.const(abs(constant * (constant - 1)) / 2))
        else:
            of_base = self._plus(self._times(power, self._strained(x.radius)), self._times(x.radius, y.radius))
            bend = self._plus(self._strained(radius), of_base)
        return _Spread(self._plus(radius, bend), self._plus(remainder, bend), True)

    def _of_function(self, index: int) -> _Spread:
        builder = self._builder
        op, args, data = builder.steps[index]
        spreads = [self._spread(arg, relative=False) for arg in args]
        slopes = [
            chained(builder, index, position, builder.const(1), quick=False) if arg in self._spreads else None
            for position, arg in enumerate(args)
        ]
        moved = self._plus(*[spread.radius for spread in spreads])
        if moved is None:
            return _Spread()
        if op in _KINKED:
            gap = self._size(args[0] if op == "abs" else builder.add("sub", *args))
            beyond = builder.add("sub", moved, builder.add("div", gap, builder.const(_RADII_TO_A_KINK)))
            bend: int | None = builder.add("max", beyond, builder.const(0))
        elif op in FUNCTIONS and (rule := FUNCTIONS[op].bend):
            symbols = dict(zip((RESULT, *ARGUMENTS), (index, *args)))
            size, reach = (lowered(builder, sp.S(part), symbols) for part in rule(*ARGUMENTS[: len(args)], RESULT))
            bend = self._times(self._size(size), self._strained(builder.add("div", moved, reach)))
        elif op == "host" and data.is_numerical:
            bend = self._off_the_tangent(index, slopes, spreads)
        else:
            bend = self._at_the_point(args, slopes, spreads)
        sizes = [None if slope is None else self._size(slope) for slope in slopes]
        radius, remainder = (self._plus(*map(self._times, sizes, parts), bend) for parts in list(zip(*spreads))[:2])
        return _Spread(radius, remainder)

    def _off_the_tangent(self, index: int, slopes: list[int | None], spreads: list[_Spread]) -> int | None:
        """For a function that may hide kinks and steps: how far it strays as each argument moves, and as all do."""
        builder, (op, args, data), misses = self._builder, self._builder.steps[index], []
        moving = [at for at, spread in enumerate(spreads) if spread.radius is not None]
        for chosen in [[at] for at in moving] + [moving] * (len(moving) > 1):
            for side in (-_RADII_TO_A_KINK, _RADII_TO_A_KINK):
                moves = {at: self._times(spreads[at].radius, builder.const(side)) for at in chosen}
                moved = [builder.total([arg, move]) if (move := moves.get(at)) else arg for at, arg in enumerate(args)]
                rises = [rise for at in chosen if (rise := self._times(slopes[at], moves[at])) is not None]
                miss = builder.add("sub", builder.add(op, *moved, data=data), builder.total([index, *rises]))
                misses.append(self._size(miss))
        return self._times(self._plus(*misses), builder.const(_RADII_TO_A_KINK**-2))

    def _at_the_point(self, args: tuple[int, ...], slopes: list[int | None], spreads: list[_Spread]) -> int | None:
        """Twice the second-order term, with every product taken as positive."""
        terms = []
        for slope, first in zip(slopes, spreads):
            for second, other in zip(gradient(self._builder, slope, args) if slope is not None else (), spreads):
                terms.append(self._times(self._size(second), self._times(first.radius, other.radius)))
        return self._plus(*terms)


def held(builder: Builder, found: Bound) -> int:
    """The remainder, or NaN where it does not hold."""
    remainder = builder.const(0) if found.remainder is None else found.remainder
    if found.strain is None:
        return remainder
    slack = builder.add("sqrt", builder.add("sub", builder.const(1), found.strain))
    return builder.add("add", remainder, builder.add("mul", slack, builder.const(0)))


@lru_cache(maxsize=1024)
def bound_program(program: Program, uncertain: tuple[int, ...]) -> Program:
    """From the inputs, then the radius of each uncertain one: the result's radius and its remainder."""
    builder = FoldingBuilder()
    inputs, radii = builder.inputs(program.arity), builder.inputs(len(uncertain))
    found = bound(builder, builder.inline(program, inputs)[0], dict(zip(uncertain, radii)), quick=False)
    radius = builder.const(0) if found.radius is None else found.radius
    return builder.finish([*inputs, *radii], [radius, held(builder, found)])
