"""A stand-in for a sum too long to write out row by row, which keeps what first order misses of it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from symerr.algebra.derivatives import is_linear, jacobian
from symerr.algebra.program import Builder, Program
from symerr.kernels.operations import Numbers, interpret
from symerr.quantities.graph import Node
from symerr.sampling.distributions import SHAPES

_ROWS_WRITTEN_OUT = 48
_LEAST_DRAWS = 200_000


class LongSum(NamedTuple):
    """The sum of weights × program(columns), over the rows whose weight is not zero. Scalar leaves are floats."""

    program: Program
    leaves: Sequence[Node]
    columns: list[Numbers]
    weights: Numbers
    rows: Numbers

    @staticmethod
    def of(program: Program, leaves: Sequence[Node], shape: tuple[int, ...], weights: Numbers) -> "LongSum":
        rows = np.flatnonzero(weights)
        columns = [np.broadcast_to(leaf._value, shape).ravel()[rows] if leaf.shape else leaf._value for leaf in leaves]
        return LongSum(program, leaves, columns, weights[rows], rows)

    @property
    def shared(self) -> list[int]:
        return [position for position, leaf in enumerate(self.leaves) if not leaf.shape]

    def slopes(self, chosen: Numbers = slice(None), weights: Numbers = None) -> list[float]:
        """The sum, and its derivative by each shared leaf."""
        given = [column[chosen] if np.ndim(column) else np.float64(column) for column in self.columns]
        found = interpret(jacobian(self.program, tuple(self.shared)), given)
        return [float(np.nansum(each * (self.weights if weights is None else weights))) for each in found]

    def bend(self, builder: Builder, shared_steps: Sequence[int]) -> int:
        """What the shared leaves do beyond first order, judged from rows spread evenly through the sum."""
        if is_linear(self.program, self.shared):
            return builder.const(0)
        strata = np.array_split(np.arange(self.weights.size), min(_ROWS_WRITTEN_OUT, self.weights.size))
        chosen = np.array([stratum[stratum.size // 2] for stratum in strata])
        weights = np.array([self.weights[stratum].sum() for stratum in strata])
        total, *slopes = self.slopes(chosen, weights)
        steps, terms = dict(zip(self.shared, shared_steps)), [builder.const(-total)]
        for row, weight in zip(chosen, weights):
            args = [steps[at] if at in steps else builder.const(column[row]) for at, column in enumerate(self.columns)]
            terms.append(builder.add("mul", builder.const(weight), builder.inline(self.program, args)[0]))
        for (at, step), slope in zip(steps.items(), slopes):
            terms.append(
                builder.add("mul", builder.const(slope), builder.add("sub", builder.const(self.columns[at]), step))
            )
        return builder.total(terms)

    def scatter(self, shape: tuple[int, ...], u_of: Callable[[Node], Numbers]) -> tuple[float, float]:
        """From draws of every row: the shift in the sum's mean, and the factor by which its per-row u grows."""
        varying = [at for at, leaf in enumerate(self.leaves) if leaf.shape and np.any(u_of(leaf))]
        if is_linear(self.program, varying):
            return 0.0, 1.0
        generator, size = np.random.default_rng(0), (-(-_LEAST_DRAWS // self.rows.size), self.rows.size)
        centre, *slopes = interpret(jacobian(self.program, tuple(varying)), list(map(np.asarray, self.columns)))
        moved, linear = list(map(np.asarray, self.columns)), np.zeros(size)
        for at, slope in zip(varying, slopes):
            u = np.broadcast_to(u_of(self.leaves[at]), shape).ravel()[self.rows]
            name = getattr(self.leaves[at].origin, "distribution", "normal")
            step = u * SHAPES[name].from_normal(generator.standard_normal(size), u / moved[at])
            moved[at], linear = moved[at] + step, linear + np.nan_to_num(slope) * step
        change = interpret(self.program, moved)[0] - centre
        excess = np.where(np.isfinite(change), change - linear, 0)
        shift = excess.mean(axis=0)
        spread = np.linalg.norm((linear + excess - (shift if size[0] > 100 else shift.mean())) * self.weights)
        expected = np.linalg.norm(linear * self.weights)
        return float(shift @ self.weights), float(spread / expected) if expected else 1.0
