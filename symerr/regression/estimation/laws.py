"""Variances that follow the fitted value: those of counts and proportions, a fixed share, and relative weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.program import Program
from symerr.arrays import Array, Mask, Numbers
from symerr.errors import SymerrError
from symerr.primitives.elementwise import Operation
from symerr.primitives.scores import Law
from symerr.regression.model.data import Snapshot
from symerr.regression.model.equation import Terms
from symerr.regression.model.request import FITTED

POISSON, BINOMIAL, ROOT, SHARE = "poisson", "binomial", "root", "share"
APPARENT, RELATIVE = "apparent", "relative"
OF_EVENTS = POISSON, BINOMIAL, ROOT  # the laws whose variance ends at zero

AS_ROUNDED = 1.1  # how far ratios that are meant to be equal can differ, if each u was written to two digits


@dataclass(frozen=True)
class RowLaw:
    """For counts, proportions, roots and shares, the variance is k·V(offset + gain·fitted), of three constants."""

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
        for name, rows in zip(self.names or [""] * len(self.law.constants), self.law.constants):
            if name not in known and np.ptp(rows) > (AS_ROUNDED**2 - 1) * np.min(np.abs(rows)) * (not self.names):
                return None
            constants.append(known[name] if name in known else float(np.mean(rows)))
        return Law(self.law.program, tuple(constants))


@cache
def program_of(kind: str) -> Program:
    builder = FoldingBuilder()
    fitted, k, offset, gain = inputs = builder.inputs(4)
    mean = builder.add("add", offset, builder.add("mul", gain, fitted))

    def size(step: int, least: float) -> int:  # a curve that strays outside is still weighted, and so drawn back
        return builder.add("max", builder.add("abs", step), builder.const(least))

    shape = size(builder.add("mul", mean, mean) if kind == SHARE else mean, 1e-280)
    if kind == BINOMIAL:
        shape = builder.add("mul", shape, size(builder.add("sub", builder.const(1), mean), 2.0**-53))
    return builder.finish(inputs, [builder.add("mul", k, shape)])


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


def _are_positive(variances: Array) -> Mask:
    return (variances > 0) & (variances < np.inf)


def require_positive(variances: Array, data: Snapshot) -> None:
    if (rows := np.flatnonzero(~_are_positive(variances))).size:
        raise SymerrError(f"the weights must be positive and finite, but are not in {data.places(rows)}")
