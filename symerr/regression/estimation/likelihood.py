"""The likelihood of a fit, and its deviance."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array
from symerr.primitives.weights import Weights, log_determinant
from symerr.regression.estimation.laws import RowLaw


class Likelihood(NamedTuple):
    logarithm: float
    deviance: float


def normal_likelihood(weights: Weights, rows: int, sse: float, is_scaled: bool) -> Likelihood:
    """If it `is_scaled`, the weights hold but for a factor, which takes its likeliest value."""
    constant = log_determinant(weights) - rows * math.log(math.tau) / 2
    if not is_scaled:
        return Likelihood(constant - sse / 2, sse)
    return Likelihood(constant - rows * (math.log(sse / rows) + 1) / 2 if sse else math.inf, sse)


def counted_likelihood(runs: Sequence[tuple[RowLaw, Array, Array]]) -> Likelihood:
    """From the law, the left side and its fitted values, for each equation. A curve that is impossible gives NaN."""
    from scipy.special import gammaln, xlogy

    logarithm = deviance = 0.0
    for law, left, fitted in runs:
        observed, expected, trials = law.counted(left), law.counted(fitted), law.trials
        outcomes = [(observed, expected)]
        if trials is not None:
            outcomes = [(observed * trials, expected * trials), ((1 - observed) * trials, (1 - expected) * trials)]
            logarithm += float(np.sum(gammaln(trials + 1) - xlogy(trials, trials) + trials))
        for counts, means in outcomes:
            counts, means = np.rint(counts), np.where(means < -1e-9, np.nan, np.maximum(means, 0))
            logarithm += float(np.sum(xlogy(counts, means) - means - gammaln(counts + 1)))
            with np.errstate(divide="ignore", invalid="ignore"):
                deviance += 2 * float(np.sum(np.where(counts > 0, xlogy(counts, counts / means), 0) - counts + means))
    return Likelihood(logarithm, deviance)
