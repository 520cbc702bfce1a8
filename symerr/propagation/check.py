"""Whether first order holds: the model against its own linearisation, on the same draws."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from symerr.algebra.derivatives import is_linear
from symerr.document.model import Block, Inline, Number, Paragraph, Symbol, percent
from symerr.document.result import Result
from symerr.kernels.careful import expand
from symerr.kernels.operations import Numbers
from symerr.propagation.arguments import as_scalar, scalar_model, source_names, title
from symerr.propagation.monte_carlo import MonteCarlo
from symerr.propagation.trials import Trials
from symerr.quantities.flatten import Leaf, values_and_us
from symerr.quantities.quantity import Quantity

TOLERANCE = 0.25  # an end of the 95% interval may move by this much of its half-width
_MOST_OUTSIDE = 0.005
_WORK = 10_000_000  # trials times steps, so that a large model causes no delay either
_LEAST_TRIALS, _CHECK_TRIALS, _SHOWN_TRIALS = 2000, 16_384, 1_000_000


@dataclass(frozen=True, repr=False)
class Check(Result):
    name: str | None
    ok: bool
    shift: float = 0.0  # how far an end of the 95% interval moves, in half-widths of the first-order one
    outside: float = 0.0  # the share of draws outside the domain
    blame: str | None = None  # the input that drives the difference
    monte_carlo: MonteCarlo | None = None  # run when the check fails

    def blocks(self) -> list[Block]:
        if self.monte_carlo is None:
            moved: list[Inline] = [": the ends of its 95% interval are right within ", percent(self.shift)]
            return [Paragraph(["First order holds for ", title(self.name), *moved, " of its half-width."])]
        sampled = self.monte_carlo
        cause: list[Inline] = [", mainly through ", Symbol(self.blame)] if self.blame else []
        median = Number(sampled.median, None, sampled.unit, sampled.precision)
        found: list[Inline] = ["Monte Carlo: median ", median, ", 95% interval ", *sampled.interval_text(), "."]
        verdict = Paragraph(["First order fails for ", title(self.name), *cause, ". ", *found], caution=True)
        return [verdict, *sampled.cautions()]

    def __bool__(self) -> bool:
        return self.ok


def check(quantity: Any, *, tolerance: float = TOLERANCE, most_trials: int = _SHOWN_TRIALS) -> Check:
    """Compares the 95% intervals of the model and of its linearisation, so no input's shape raises a false alarm."""
    result = as_scalar(quantity, "the check")
    program, leaves, linearised = scalar_model(result)
    if not leaves or (not linearised and is_linear(program, range(program.arity))):
        return Check(result.name, True)
    values, us = values_and_us(leaves)
    expansion = expand(program, values, us)
    runner = Trials(program, leaves, seed=0)
    affordable = max(_LEAST_TRIALS, _WORK // len(program.steps))
    blocks = range(-(-min(_CHECK_TRIALS, affordable) // runner.block_size))
    (outcomes,), draws = runner.run(blocks), np.hstack([runner.draws(block) for block in blocks])
    with np.errstate(all="ignore"):
        actual, linear = outcomes - result.value, np.nan_to_num(expansion.components[:, 0]) @ draws
        outside = float(np.mean(~np.isfinite(actual)))
        (low, high), ends = _ends(linear), _ends(actual[np.isfinite(actual)])
        nearby = values + us * draws[:, :1]
        rounding = 100 * np.fmax(expansion.rounding[0], expand(program, nearby, us).rounding[0])
        gap = np.abs(ends - (low, high)).max()
        shift = float(2 * gap / (high - low)) if gap > rounding else 0.0
    if shift <= tolerance and outside <= _MOST_OUTSIDE and result.method == "linear":
        return Check(result.name, True, shift, outside)
    sampled = MonteCarlo(result, runner.first(min(most_trials, 4 * affordable))[0], seed=0)
    return Check(result.name, False, shift, outside, _blamed(result, leaves, draws, actual - linear), sampled)


def _ends(samples: Numbers) -> Numbers:
    ordered = np.sort(samples) if samples.size else np.array([np.inf])
    return ordered[[int(0.025 * ordered.size), int(0.975 * ordered.size)]]


def _blamed(result: Quantity, leaves: list[Leaf], draws: Numbers, misfit: Numbers) -> str | None:
    """The input that stands farthest out in the trials that first order gets most wrong."""
    worst = np.argsort(np.abs(misfit))[-misfit.size // 20 :]  # NaN, for a trial outside the domain, sorts last
    distance = np.abs(draws)
    leaf = leaves[int(np.argmax(np.median(distance[:, worst], axis=1) / np.median(distance, axis=1)))]
    return leaf.name or (source_names(result).get(leaf.source) if leaf.source else None)
