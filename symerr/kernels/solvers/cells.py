"""What a program may do within cells of its variable, where no sample has looked.

Each step is enclosed by interval arithmetic. Sums and products of smooth things are smooth, so a narrow feature needs
a function that breaks within the range of its argument, or that does nearly all its moving in a small part of that.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache, reduce

import numpy as np

from symerr.algebra.constructs import CALCULUS, Integral, Trajectory, depending_on
from symerr.algebra.derivatives import jacobian
from symerr.algebra.functions import COMPARISONS, FUNCTIONS
from symerr.algebra.program import Builder, Program, Step, single_step
from symerr.arrays import Array, Index, Mask
from symerr.kernels.operations import apply_to_arrays, stacked
from symerr.kernels.solvers.ranges import CAN_BREAK, Range, hull, is_gentle, range_of, sides
from symerr.kernels.solvers.scans import Scan, scan

_ANYWHERE = "anywhere"  # the op of an inner integral's variable, which lies between its two arguments
_ARITHMETIC = ("add", "sub", "neg", "mul", "when", "radians", "degrees")
_FLAT = ("sign", "floor", "ceil", *COMPARISONS)
_STRAIGHT = (*_ARITHMETIC, *_FLAT, "abs", "min", "max")  # between their breaks
_PARTS = np.linspace(0, 1, 9)[:, None]
_MOST_IN_A_QUARTER = 0.9  # of a function's movement
_ROUNDING, _TINY = 1e-13, 1e-305
_SHARES = np.array([0, 0.236, 0.514, 0.779, 1])[:, None]  # uneven, so that no period hides from them
_OF_A_SOLVER = 1e-8  # its noise, at most
_HIGH_POWER = 64
_ZERO = Range.at(0)


@lru_cache(maxsize=256)
def opened(program: Program) -> Program:
    """The same, with more outputs: the formulas within each solver's step, whose features show in its result."""
    builder = Builder()
    inputs, inner = builder.inputs(program.arity), list[int]()
    squares: dict[int, tuple[int, int]] = {}  # the base and the power of each

    def copied(step: Step, args: list[int]) -> int:
        index, construct = builder.add(step.op, *args, data=step.data), step.data
        if step.op == "mul" and args[0] == args[1]:  # squares of squares are as sharp as any function
            base, power = squares.get(args[0], (args[0], 1))
            index = builder.add("pow", base, builder.const(2 * power)) if power >= _HIGH_POWER else index
            squares[index] = base, 2 * power
        if step.op == "root":
            inner.extend(builder.inline(opened(construct), [index, *args[1:]]))
        elif step.op == "host":
            inner.extend(args)
        elif isinstance(construct, Integral):
            limits = [builder.const(sign * np.inf) if sign else at for sign, at in zip(construct.infinite, args)]
            finite = [at for sign, at in zip(construct.infinite, args) if not sign]
            for place in (*finite, builder.add(_ANYWHERE, *limits)):
                inner.extend(builder.inline(opened(construct.program), [place, *args[2:]]))
        elif step.op == CALCULUS:
            time = args[:1] if isinstance(construct, Trajectory) else []
            unknowns = construct.each_at(builder, args, len(construct.program.outputs))
            inner.extend(builder.inline(opened(construct.program), [*time, *unknowns, *args[construct.own :]]))
        return index

    def with_originals(step: Step, args: list[int]) -> int:
        return builder.add(step.op, *args, data=step.data.original if step.op == "host" else step.data)

    steps = program.run(inputs, copied)
    if any(step.op == "host" and step.data.slope_of for step in program.steps):
        # A slope has the features of its function, which is far cheaper to sample.
        originals = program.run(inputs, with_originals)
        inner.extend(originals[output] for output in program.outputs)
    return builder.finish(inputs, [*(steps[output] for output in program.outputs), *dict.fromkeys(inner)])


class Watch:
    """The steps of a program that can hide something, as some of its inputs move and others are unknown.

    The moving ones run straight between the ends of a cell, or else fill the box that has those for corners.
    """

    def __init__(self, program: Program, moving: frozenset[int], unknown: frozenset[int], is_straight: bool = True):
        self.program = program = opened(program)
        steps = program.steps
        self.is_of_rates = len(moving | unknown) > 1  # their solver follows a kink by itself
        self.unknown = depending_on(program, set(unknown))
        self.moving = depending_on(program, set(moving)) - self.unknown
        self.blurred = depending_on(program, {at for at, step in enumerate(steps) if step.op == _ANYWHERE})
        functions = [
            at
            for at in sorted(self.moving)
            if steps[at].op in FUNCTIONS and (steps[at].op != "div" or steps[at].args[1] in self.moving)
        ]
        self.breaking = [at for at in functions if steps[at].op in CAN_BREAK]
        self.curved = [at for at in functions if steps[at].op not in _STRAIGHT]
        # The range of t - sin(t) comes out far too wide, unless its slope is used.
        sums = [at for at in functions if steps[at].op in ("add", "sub") and is_straight]
        self.cancelling = {at for at in sums if self.moving.issuperset(steps[at].args)} - self.blurred
        self.sloped = set(self.cancelling)
        for at in sorted(self.moving, reverse=True):
            if at in self.sloped:
                self.sloped.update(self.moving.intersection(steps[at].args))
        self.sampled = [at for at in sorted(self.moving - self.blurred) if steps[at].op in ("root", CALCULUS, "host")]
        self.curved += self.sampled
        self.noisy = depending_on(program, set(self.sampled))
        hosts = [at for at in sorted(self.moving) if steps[at].op == "host" and not steps[at].data.slope_of]
        self.of_two_variables = _of_two_variables(program, moving, self.blurred.intersection(hosts))
        self.curved += self.of_two_variables
        builder = Builder()
        builder.steps = list(steps)
        self.of_sampled = builder.finish(range(program.arity), self.sampled)
        self.scanned = {at: builder.finish(range(program.arity), [at]) for at in hosts if at not in self.blurred}
        # The last steps that are known, whose changes are all that can be felt.
        read = [arg for at in sorted(self.unknown) for arg in steps[at].args]
        self.felt = [at for at in dict.fromkeys([*program.outputs, *read]) if at in self.moving]


def _of_two_variables(program: Program, moving: frozenset[int], hosts: set[int]) -> list[int]:
    """Of the hosts' functions that hold an inner integral's variable, those that hold an outer one too."""
    outer = set(moving)
    for at, step in enumerate(program.steps):
        if step.op != _ANYWHERE and not outer.isdisjoint(step.args):
            outer.add(at)
    return sorted(hosts & outer)


watch = lru_cache(maxsize=256)(Watch)


class Cells:
    """The inputs are (inputs, cells) at the cells' two ends.

    The range of a step that moves has three rows: over the whole cell, at its start and at its end.
    Where a step is `held`, it keeps its least value in the first half of the cells, and its greatest in the second.
    Hosts' functions are sampled densely only if `is_scanned`.
    """

    def __init__(
        self,
        watched: Watch,
        starts: Array,
        ends: Array,
        *,
        is_scanned: bool = False,
        held: Mapping[int, Mask] | None = None,
        scans: Mapping[int, Scan] | None = None,
    ) -> None:
        self._watch, self._starts, self._ends, self._is_scanned = watched, starts, ends, is_scanned
        self._scans = dict(scans or {})
        self._ranges: dict[int, Range] = {}
        self._slopes: dict[int, Range] = {}  # by the share of the cell
        for at, step in enumerate(watched.program.steps):
            if at not in watched.unknown:
                self._enclose(at, step, (held or {}).get(at))

    def _enclose(self, at: int, step: Step, held: Mask | None) -> None:
        watched, args = self._watch, [self._ranges[arg] for arg in step.args]
        if step.op == "input":
            start, end = self._starts[at], self._ends[at]
            self._ranges[at] = _between(start, end) if at in watched.moving else Range.at(start)
            self._slopes[at] = Range.at(end - start)
            return
        found = _of_step(step, args) if step.op in FUNCTIONS or not args else self._sampled(at, step, args)
        if at in watched.sloped:
            slope = _slope(step, args, found, [self._slopes[a] if a in watched.moving else None for a in step.args])
            found = _tightened(found, slope) if at in watched.cancelling else found
            self._slopes[at] = slope if held is None else slope.replaced(held, 0, 0)
        if held is not None and at in watched.blurred:
            found = found.replaced(held, found.low[1], found.high[1])
        elif held is not None:
            extreme = np.where(np.arange(held.size) < held.size // 2, found.low[0], found.high[0])
            found = found.replaced(held, extreme, extreme)
        self._ranges[at] = found

    def _sampled(self, at: int, step: Step, args: list[Range]) -> Range:
        """A solver's result or a host's function has no bound. It may stray twice as far as it is seen to."""
        if step.op == _ANYWHERE:
            return hull([end for arg in args for end in arg])
        if at in self._watch.blurred:
            return Range(*np.multiply.outer([-np.inf, np.inf], np.ones((3, self._starts.shape[1]))))
        if at not in self._watch.moving:
            return Range.at(apply_to_arrays(step, [arg.low for arg in args]))
        start, *_, end = samples = self._samples[at]
        found, stray = _between(start, end), np.fmax.reduce(np.abs(samples - start - (end - start) * _SHARES))
        if self._is_scanned and at in self._watch.scanned:
            self._scans[at] = scan(self._watch.scanned[at], self._starts, self._ends, self._movement(at))
        stray = np.fmax(stray, self._scans[at].misfit) if at in self._scans else stray
        found.low[0] -= 2 * np.nan_to_num(stray)
        found.high[0] += 2 * np.nan_to_num(stray)
        return found

    @cached_property
    def _samples(self) -> dict[int, Array]:
        """(shares, cells), of each step that has no bound."""
        points = self._starts[:, None] * (1 - _SHARES) + self._ends[:, None] * _SHARES
        points = np.where((self._starts == self._ends)[:, None], self._starts[:, None], points)
        return dict(zip(self._watch.sampled, stacked(self._watch.of_sampled, list(points))))

    def _args(self, at: int) -> list[Range]:
        return [self._ranges[arg] for arg in self._watch.program.steps[at].args]

    def _movement(self, at: int) -> Array:
        """Of the argument that moves most in each cell, or zero where the host's function is not called."""
        _, args, host = self._watch.program.steps[at]
        moving = self._watch.moving.intersection(args[: len(args) - host.conditions])
        moves = [each.width for arg in moving for each in _movements(self._ranges[arg], arg in self._watch.blurred)]
        found = reduce(np.fmax, moves, np.zeros(self._starts.shape[1]))
        for condition in self._args(at)[len(args) - host.conditions :]:
            found = np.where((np.atleast_2d(condition.high)[0] > 0.5), found, 0)
        return found

    def sides(self) -> dict[int, Range]:
        steps, shape = self._watch.program.steps, (3, self._starts.shape[1])
        found = {at: sides(steps[at].op, self._args(at)) for at in self._watch.breaking}
        return {at: Range(*(np.broadcast_to(end, shape) for end in side)) for at, side in found.items()}

    def kinks(self) -> dict[int, Mask]:
        """For each scanned function, the cells where it is not smooth."""
        return {at: found.misfit > 0 for at, found in self._scans.items()}

    def steep(self) -> dict[int, Mask]:
        """For each curved step, the cells where nearly all its moving is in a quarter of an argument's range."""
        return {at: self._is_steep(at) for at in self._watch.curved}

    def _is_steep(self, at: int) -> Mask:
        if at in self._watch.of_two_variables:
            return self._movement(at) > float(self._watch.program.steps[at].data.narrowest)
        if at in self._scans:
            return (self._scans[at].beyond_a_kink if self._watch.is_of_rates else self._scans[at].misfit) > 0
        if self._scans and self._watch.program.steps[at].op == "host":  # a slope, whose function is scanned
            return np.zeros(self._starts.shape[1], dtype=bool)
        if at in self._watch.sampled:
            moves = np.abs(np.diff(samples := self._samples[at], axis=0))
            allowed: Array = _MOST_IN_A_QUARTER * moves.sum(axis=0) + _OF_A_SOLVER * abs(samples).max(axis=0)
            return np.asarray(moves.max(axis=0) > allowed)
        (op, positions, _), args = self._watch.program.steps[at], self._args(at)
        found = np.zeros(self._starts.shape[1], dtype=bool)
        moves = self._ranges[at].low[0] != self._ranges[at].high[0]
        for position, index in enumerate(positions):
            if index in self._watch.moving and (op, position) != ("div", 0):
                for movement in _movements(args[position], index in self._watch.blurred):
                    if (cells := np.flatnonzero(moves & ~is_gentle(op, movement))).size:
                        found[cells] |= _is_uneven(op, position, args, cells, movement)
        return found

    def heights(self) -> Array:
        """(felt steps, cells): the lesser size of each at the two ends, or zero if one is not finite."""
        sizes = [np.maximum(*np.abs(self._ranges[at]))[1:] for at in self._watch.felt]
        return np.asarray(np.nan_to_num(sizes, posinf=0).min(axis=1))

    def raise_areas(self, areas: Array, rows: Index, sizes: Array) -> None:
        """`areas` is (felt steps, rows): the most that has been seen under each step in one cell."""
        np.maximum.at(areas.T, rows, np.nan_to_num(self.heights() * sizes, posinf=0).T)

    def effects(self, marked: Mapping[int, Mask]) -> Array:
        """(felt steps, cells): how far the marked steps move each. It is infinite where there is no bound.

        They are held at both extremes, since one may leave a range as it is: t·exp(-t) has that of t·1.
        """
        found = np.zeros((len(self._watch.felt), self._starts.shape[1]))
        if (some := np.flatnonzero(reduce(np.logical_or, marked.values()))).size:
            twice = np.tile(some, 2)
            held = {at: mask[twice] for at, mask in marked.items() if mask.any()}
            scans = {at: Scan(*(each[twice] for each in whole)) for at, whole in self._scans.items()}
            still = Cells(self._watch, self._starts[:, twice], self._ends[:, twice], held=held, scans=scans)
            for row, at in enumerate(self._watch.felt):
                shifts = [np.abs(a[0, twice] - b[0]) for a, b in zip(self._ranges[at], still._ranges[at])]
                found[row, some] = np.nan_to_num(np.reshape(shifts, (4, -1)).max(axis=0), nan=np.inf, posinf=np.inf)
        return found


def _between(start: Array, end: Array) -> Range:
    return Range(np.array([np.fmin(start, end), start, end]), np.array([np.fmax(start, end), start, end]))


def _of_step(step: Step, args: list[Range]) -> Range:
    return range_of(step.op, args) if args else Range.at(apply_to_arrays(step, []))


def _movements(arg: Range, is_blurred: bool) -> list[Range]:
    """The range of an argument; or, if an inner variable makes it a range at every point, that of each of its ends."""
    low, high = arg
    if is_blurred:
        return [Range(low[0], low[1:].max(axis=0)), Range(high[1:].min(axis=0), high[0])]
    return [Range(low[0], high[0])]


def _is_uneven(op: str, position: int, args: Sequence[Range], cells: Index, movement: Range) -> Mask:
    """In these cells, as one argument moves and the others keep to the middle of their ranges."""
    middles = [(arg.low[0] + arg.high[0]) / 2 if arg.low.ndim == 2 else arg.low for arg in args]
    still = [Range.at(middle[cells] if middle.ndim else middle) for middle in middles]
    still[0] = Range.at(1) if op == "div" else still[0]

    def function(x: Range) -> Range:
        return range_of(op, [*still[:position], x, *still[position + 1 :]])

    over = Range(movement.low[cells], movement.high[cells])
    edges = np.vstack([over.low + over.width * _PARTS[:-1], over.high])  # which the sum would lose, if it is tiny
    moved = function(Range(np.vstack([over.low, edges[:-1]]), np.vstack([over.high, edges[1:]])))
    whole, parts = moved.width[0], moved.width[1:]
    is_even = ((parts[1:] + parts[:-1]).max(axis=0) <= _MOST_IN_A_QUARTER * whole) & (whole < np.inf)
    ends = np.vstack([end[1:, cells] for end in args[position]])
    ends_in_a_pole = (((ends == 0) | np.isinf(ends)) & np.isinf(function(Range.at(ends)).low)).any(axis=0)
    moves = _exceeds_rounding(over) & (_exceeds_rounding(moved)[0] | (whole == np.inf))
    return np.asarray(moves & ~is_even & ~ends_in_a_pole)


def _exceeds_rounding(moved: Range) -> Mask:
    return moved.width > _ROUNDING * np.minimum(abs(moved.low), abs(moved.high)) + _TINY


def _slope(step: Step, args: list[Range], result: Range, slopes: Sequence[Range | None]) -> Range:
    if step.op in _FLAT or step.op not in FUNCTIONS:
        return _ZERO.replaced(result.width[0] != 0, -np.inf, np.inf)
    by = tuple([position for position, slope in enumerate(slopes) if slope is not None])
    partials = jacobian(single_step("mul" if step.op == "when" else step.op, len(args)), by)
    steps = partials.run([Range(arg.low[0], arg.high[0]) if arg.low.ndim == 2 else arg for arg in args], _of_step)
    terms = [range_of("mul", [steps[at], slope]) for at, slope in zip(partials.outputs[1:], filter(None, slopes))]
    total = reduce(lambda a, b: range_of("add", [a, b]), terms)
    is_unbounded = ~np.isfinite(result.width[0]) | ((result.width[0] > np.pi) & (step.op == "atan2"))
    return total.replaced(is_unbounded | np.isnan(total.width), -np.inf, np.inf)


def _tightened(found: Range, slope: Range) -> Range:
    """By the mean value theorem, from each end."""
    (low, start, end), high = found.low, found.high[0]
    fall, rise = np.minimum(slope.low, 0), np.maximum(slope.high, 0)
    low = np.fmin(np.fmax(low, np.fmax(start + fall, end - rise)), np.fmin(start, end))
    high = np.fmax(np.fmin(high, np.fmin(start + rise, end - fall)), np.fmax(start, end))
    return Range(np.array([low, start, end]), np.array([high, start, end]))


def is_broken(side: Range) -> Mask:
    """Whether a step is on other sides of its breaks somewhere in the cell than at one of the ends."""
    return np.asarray((side.low[0] < side.low[1:].max(axis=0)) | (side.high[0] > side.high[1:].min(axis=0)))
