"""Variances that follow the fitted value: those of counts and proportions, a fixed share, and relative weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.program import Program
from symerr.arrays import Array, Index, Numbers
from symerr.errors import SymerrError
from symerr.graph.maps import at
from symerr.inputs.counting import as_counted
from symerr.primitives.elementwise import Operation
from symerr.primitives.scores import Law
from symerr.quantities.quantity import Quantity
from symerr.regression.data import Snapshot
from symerr.regression.equation import Terms
from symerr.regression.request import FITTED
from symerr.regression.row_errors import descent

POISSON, BINOMIAL, ROOT, SHARE, RELATIVE = "poisson", "binomial", "root", "share", "relative"

_AS_ROUNDED = 1.1  # how far ratios that are meant to be equal can differ, if each u was written to two digits
_POWERS = {0.0: None, 0.5: ROOT, 1.0: SHARE}  # of the value, to which u is proportional


@dataclass(frozen=True)
class RowLaw:
    """But for relative weights, the variance is k·V(offset + gain·fitted), and those are the law's constants."""

    kind: str
    law: Law
    first: Array  # variances to begin with, before there is a curve
    trials: Array | None = None
    eased: Array | None = None  # a left side to begin with, short of the ends that a curve reaches only at infinity
    names: tuple[str, ...] = ()  # of the constants of relative weights

    @property
    def follows_curve(self) -> bool:
        return bool(self.law.program.uses()[0])

    def counted(self, left: Array) -> Array:
        """The count, the proportion or the measurement that gives each of these left sides."""
        _, offset, gain = self.law.constants
        return offset + gain * left

    def is_at_an_end(self, left: Numbers) -> bool:
        """Whether this left side counts no event, or for a proportion every one."""
        found = self.counted(np.asarray(left))
        return bool(np.any(found <= 0) or (self.kind == BINOMIAL and np.any(found >= 1)))

    def for_new_rows(self, known: Mapping[str, Numbers]) -> Law | None:
        """None if it depends on something that differs between the rows, and that is not known of the new ones."""
        constants = []
        for name, rows in zip(self.names or ("", "", ""), self.law.constants):
            if name not in known and np.ptp(rows) > (_AS_ROUNDED**2 - 1) * np.min(np.abs(rows)) * (not self.names):
                return None
            constants.append(known[name] if name in known else float(np.mean(rows)))
        return Law(self.law.program, tuple(constants))


@cache
def _program(kind: str) -> Program:
    builder = FoldingBuilder()
    fitted, k, offset, gain = inputs = builder.inputs(4)
    mean = builder.add("add", offset, builder.add("mul", gain, fitted))

    def size(step: int, least: float) -> int:  # a curve that strays outside is still weighted, and so drawn back
        return builder.add("max", builder.add("abs", step), builder.const(least))

    shape = size(builder.add("mul", mean, mean) if kind == SHARE else mean, 1e-280)
    if kind == BINOMIAL:
        shape = builder.add("mul", shape, size(builder.add("sub", builder.const(1), mean), 2.0**-53))
    return builder.finish(inputs, [builder.add("mul", k, shape)])


def spreads(values: Array, us: Array, starts: Index) -> Array:
    """In each run of rows, the least and the most of u over each power of the value: (2, powers, runs)."""
    found = np.empty((2, len(_POWERS), starts.size))
    for position, power in enumerate(_POWERS):
        with np.errstate(all="ignore"):
            ratios = us / (np.abs(values) if power == 1 else values) ** power
        if power == 0.5:  # people give a count of zero any u
            ratios = np.where(values == 0, np.nan, np.where(values < 0, np.inf, ratios))
        if power == 1:
            ratios[values == 0] = np.inf
        found[:, position] = np.fmin.reduceat(ratios, starts), np.fmax.reduceat(ratios, starts)
    return found


def kinds_from(found: Array) -> set[str | None]:
    """For each run of `spreads`, the power that its u follow best, if they follow it to their rounding."""
    with np.errstate(all="ignore"):
        ranges = np.nan_to_num(found[1] / found[0], nan=np.inf, posinf=np.inf)
    best = np.where(ranges.min(axis=0) <= _AS_ROUNDED, ranges.round(12).argmin(axis=0), 0)
    return {list(_POWERS.values())[each] for each in np.unique(best)}


class MixedLaws(Exception):
    """The groups' uncertainties do not all follow one law."""


def stated_law(left: Quantity, us: Array, starts: Index, kinds: set[str | None] | None = None) -> RowLaw | None:
    """From the left side's own uncertainties, or those of a column that it only scales and shifts.

    `starts` has the first row of each group. `kinds` are those of the whole, if these rows are a part of it.
    """
    levels = [each for each in descent(left, ()) if each[3] and np.all(each[2])]
    for node, rows, slopes, _ in levels[::-1]:
        values = at(np.ravel(node.value), rows)
        if counted := as_counted(node):
            trials = None if counted.trials is None else at(np.broadcast_to(counted.trials, node.shape).ravel(), rows)
            return _counting(values, trials, left, slopes)
    for node, rows, slopes, _ in levels[:1] if kinds else levels:
        values, own = at(np.ravel(node.value), rows), us / abs(slopes)
        if len(found := kinds or kinds_from(spreads(values, own, starts))) > 1:
            raise MixedLaws
        if found == {ROOT} and _are_counts(values, own):
            return _counting(values, None, left, slopes)
        if kind := next(iter(found)):
            return _proportional(kind, values, us, left, slopes, starts)
    return None


def _are_counts(values: Array, us: Array) -> bool:
    is_root = abs(us * us - values) <= (_AS_ROUNDED - 1) * values
    return bool(np.all((is_root | (values == 0)) & (values == np.rint(values))))


def _law(kind: str, k: Numbers, values: Array, left: Quantity, slopes: Numbers) -> Law:
    offset = 0.0 if np.may_share_memory(values, left.value) else values - left.value / slopes
    if np.ndim(offset) and np.all(abs(offset) <= 1e-12 * abs(values)):
        offset = 0.0
    return Law(_program(kind), (k, offset, 1 / slopes))


def _counting(values: Array, trials: Array | None, left: Quantity, slopes: Numbers) -> RowLaw:
    k = slopes * slopes if trials is None else slopes * slopes / trials
    if trials is None:
        eased = np.maximum(values, 0.5)
        law = _law(POISSON, k, values, left, slopes)
        return RowLaw(POISSON, law, k * eased, None, left.value + slopes * (eased - values))
    eased = (values * trials + 0.5) / (trials + 1)
    law = _law(BINOMIAL, k, values, left, slopes)
    return RowLaw(BINOMIAL, law, k * eased * (1 - eased), trials, left.value + slopes * (eased - values))


def _proportional(kind: str, values: Array, us: Array, left: Quantity, slopes: Numbers, starts: Index) -> RowLaw:
    sizes, present = np.diff(starts, append=values.size), values != 0
    if not (np.all(us < 1e150) and np.all(us[present] > 1e-150)):
        hint = "change their unit, or fit with weights = observed"
        raise SymerrError("these uncertainties are too far from 1 to be taken at the fitted values", hint=hint)
    unit = float(
        np.median(abs(values[present]) if kind == SHARE else np.square(us / slopes)[present] / values[present])
    )
    values, slopes = values / unit, slopes * unit  # so that a root is that of a number of events
    with np.errstate(all="ignore"):
        k = np.where(present, us * us / (values * values if kind == SHARE else values), np.nan)
    k = np.where(present, k, np.repeat(np.fmax.reduceat(k, starts), sizes))
    least = np.repeat(np.minimum.reduceat(np.where(values == 0, np.inf, us * us), starts), sizes)
    return RowLaw(kind, _law(kind, k, values, left, slopes), np.where(values == 0, least, us * us))


def relative_law(weights: Terms, data: Snapshot) -> RowLaw:
    names = tuple(name for name in weights.names if name != FITTED)
    units = [data.model.left.unit if name == FITTED else data.given[name].origin.unit for name in weights.names]
    builder = FoldingBuilder()
    steps = dict(zip((FITTED, *names), builder.inputs(1 + len(names))))
    (weight,) = builder.inline(Operation(weights.written, units).program, [steps[name] for name in weights.names])
    program = builder.finish(list(steps.values()), [builder.add("div", builder.const(1), weight)])
    law = Law(program, tuple([data.given[name].value for name in names]))
    first = law.variances(data.target)
    if FITTED not in weights.names:
        require_positive(first, data)
    return RowLaw(RELATIVE, law, first if _are_positive(first).all() else np.ones(first.size), names=names)


def _are_positive(variances: Array) -> Array:
    return (variances > 0) & (variances < np.inf)


def require_positive(variances: Array, data: Snapshot) -> None:
    if (rows := np.flatnonzero(~_are_positive(variances))).size:
        raise SymerrError(f"the weights must be positive and finite, but are not in {data.places(rows)}")
