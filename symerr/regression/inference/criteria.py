"""Information criteria, which weigh how well a model fits against its number of parameters."""

import math
from typing import NamedTuple

from symerr.errors import SymerrError
from symerr.regression.results.estimates import Estimates


class Criteria(NamedTuple):
    aic: float
    aicc: float
    bic: float


def _without_likelihood(fit: Estimates) -> str | None:
    """What it is, if it is of a kind that has none."""
    kinds = {
        "a robust fit": fit.robust,
        "one equation of a joint fit": fit.whole is not None,
        "a rescaled fit of counts": fit.family != "normal" and fit.from_scatter,
        "a fit whose weights are not those of its rows' uncertainties": fit.stated_us is not None and fit.law,
    }
    return next((kind for kind, applies in kinds.items() if applies), None)


def has_likelihood(fit: Estimates) -> bool:
    return _without_likelihood(fit) is None


def criteria(fit: Estimates) -> Criteria:
    """Each scatter that is estimated counts as a parameter."""
    if kind := _without_likelihood(fit):
        raise SymerrError(f"{kind} has no likelihood, and so no AIC or BIC")
    assert fit.log_likelihood is not None
    count = len(fit.estimates) + max(fit.from_scatter, sum(not part.weighted for part in fit.equations))
    aic, spare = 2 * (count - fit.log_likelihood), fit.n - count - 1
    correction = 2 * count * (count + 1) / spare if spare > 0 else math.inf
    return Criteria(aic, aic + correction, aic + count * (math.log(fit.n) - 2))
