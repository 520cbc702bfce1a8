"""The programs of first-order propagation, made from a formula's own. Each gives NaN where it cannot be relied on."""

import sys
from functools import lru_cache

from symerr.algebra.bounds import bound, held
from symerr.algebra.derivatives import adjoints
from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.functions import CAN_GROW, CAN_UNDERFLOW, FUNCTIONS
from symerr.algebra.program import Builder, Program
from symerr.kernels.operations import HUGE, LEAST_U, reports_its_range

# The second-order term is at most √2 times the remainder, and doubles u once it is √3 times the first-order one.
MOST_REMAINDER = 1.5**0.5
_MAKES_HUGE_INFINITE = sys.float_info.max / HUGE


class _Propagation(FoldingBuilder):
    """A program's value and its slopes, with what could show that an overflow or an underflow has spoilt them."""

    def __init__(self, program: Program, uncertain: tuple[int, ...]) -> None:
        super().__init__()
        self.given = self.inputs(program.arity)
        (self.value,) = self.inline(program, self.given)
        steps = self.reached([self.value])
        found = adjoints(self, self.value, self.given, quick=True)
        self.slopes = [found[at] if at in found else self.const(0) for at in uncertain]
        # An infinity can vanish on the way, as in 1/(1/0).
        saturating = [self.steps[at] for at in steps if getattr(FUNCTIONS.get(self.steps[at].op), "saturates", False)]
        self.hidden = list(
            {arg: None for op, args, _ in saturating for arg in args[op == "div" :] if self.steps[arg].args}
        )
        # An underflow matters only where the value is hugely sensitive to that step, as in a*b/c at 1e-200.
        gains = {found[at]: None for at in steps if at in found and self.steps[at].op in CAN_UNDERFLOW}
        self.gains = [gain for gain in gains if abs(self.constant(gain) or 1e9) > 1e3]
        # The slope by a step can underflow too, which matters only if that step is huge, as in a*b*c*d.
        if uncertain:
            computed = [at for at in steps if found.get(at, 0) > self.value and self.steps[found[at]].args]
            self.hidden += filter(self._can_grow, computed)

    def _can_grow(self, index: int) -> bool:
        op, args, _ = self.steps[index]
        factors = {"mul": args, "div": args[1:]}.get(op, ())
        return op in CAN_GROW and not any(1e-3 < abs(self.constant(factor) or 0) < 1e3 for factor in factors)

    def size_of(self, steps: list[int]) -> int:
        """Huge if any of them is. A number and its negative count once, since they would cancel."""
        return self.total({self.steps[at].args[0] if self.steps[at].op == "neg" else at: None for at in steps})

    def square(self, index: int) -> int:
        return self.add("mul", index, index)

    def scaled(self, index: int, factor: float) -> int:
        return self.add("mul", index, self.const(factor))

    def guarded(self, outputs: list[int], doubt_zero: bool = False) -> list[int]:
        """The same numbers, or NaN where they may be spoilt."""
        signs = self._signs(doubt_zero)
        nothing = self.scaled(self.total(signs), 0) if signs else None
        return outputs if nothing is None else [self.add("add", output, nothing) for output in outputs]

    def _signs(self, doubt_zero: bool) -> list[int]:
        """Steps that are finite if all is well."""
        huge = [self.scaled(self.size_of(self.hidden), _MAKES_HUGE_INFINITE)] if self.hidden else []
        if not self.gains:
            return huge
        # The gains may be 1e300 times the value, or 1e3 at zero. Beside a tiny value, they may have underflowed too.
        size, tiny = self.add("abs", self.value), self.const(1 / HUGE)
        side = self.add("div", self.add("sub", size, tiny), self.add("add", size, tiny))
        room = self.add(
            "add", self.add("mul", self.scaled(size, 1e150), side), self.const(-1e-300 if doubt_zero else 1e-147)
        )
        margin = self.add("sub", room, self.scaled(self.add("abs", self.size_of(self.gains)), 1e-150))
        return [*huge, self.add("sqrt", margin)]


@lru_cache(maxsize=1024)
def value_program(program: Program) -> Program:
    """A zero may be an underflow that later steps would have undone."""
    built = _Propagation(program, ())
    return built.finish(built.given, built.guarded([built.value], doubt_zero=True))


@lru_cache(maxsize=1024)
def slopes_program(program: Program) -> Program:
    built = _Propagation(program, tuple(range(program.arity)))
    return built.finish(built.given, built.guarded(built.slopes))


@lru_cache(maxsize=1024)
def expansion_program(program: Program, uncertain: tuple[int, ...]) -> Program:
    """From the inputs, then the radius of each uncertain one: the remainder, and the slope by each."""
    built = _Propagation(program, uncertain)
    radii = built.inputs(len(uncertain))
    remainder = held(built, bound(built, built.value, dict(zip(uncertain, radii)), quick=False))
    built.hidden += [*built.given, *radii]  # any of them could make much of a slope that has underflowed
    change = built.total([built.add("abs", built.add("mul", slope, r)) for slope, r in zip(built.slopes, radii)])
    unless_tiny = built.scaled(built.add("sqrt", built.add("sub", change, built.const(LEAST_U))), 0)
    first = built.guarded([built.add("add", built.slopes[0], unless_tiny)])
    return built.finish([*built.given, *radii], [remainder, *first, *built.slopes[1:]])


@lru_cache(maxsize=1024)
def variance_program(program: Program, uncertain: tuple[int, ...], quick: bool = True) -> Program:
    """From the inputs, then the u of each independent uncertain one: the value and u. `quick` is that of the bound."""
    built = _Propagation(program, uncertain)
    us = built.inputs(len(uncertain))
    variance = built.total([built.square(built.add("mul", slope, u)) for slope, u in zip(built.slopes, us)])
    _, remainder, strain = bound(built, built.value, dict(zip(uncertain, us)), quick)
    doubts = [] if remainder is None else [built.square(built.scaled(remainder, 1 / MOST_REMAINDER))]
    doubts += [] if strain is None else [built.add("mul", strain, variance)]
    # A u that passes as trusted is not tiny, so an underflow can matter only if something huge multiplies it.
    size = built.size_of([*built.hidden, *built.gains, built.value])
    u = built.add("trusted", variance, built.total(doubts), size, *us)
    return built.finish([*built.given, *us], [built.value, u])


def relying_on_flags(program: Program) -> Program | None:
    """A variance program without its watch for huge steps, for NumPy set to raise at any overflow or underflow."""
    if program.steps[-1].op != "trusted" or not reports_its_range(program):
        return None
    builder = Builder()
    inputs = builder.inputs(program.arity)
    value, guarded = builder.inline(program, inputs)
    variance, doubt, _, *us = builder.steps[guarded].args
    return builder.finish(inputs, [value, builder.add("ordinary", variance, doubt, value, *us)])
