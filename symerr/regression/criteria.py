"""Information criteria, which weigh how well a model fits against its number of parameters."""

import math
from typing import NamedTuple

from symerr.errors import SymerrError
from symerr.regression.estimates import Estimates


class Criteria(NamedTuple):
    aic: float
    aicc: float
    bic: float


def has_likelihood(fit: Estimates) -> bool:
    return fit.log_likelihood is not None and (fit.family == "normal" or not fit.from_scatter)


def criteria(fit: Estimates) -> Criteria:
    """A scatter that is estimated counts as a parameter."""
    if fit.log_likelihood is None or not has_likelihood(fit):
        kind = "a robust fit" if fit.robust else "this fit" if fit.family == "normal" else "a rescaled fit of counts"
        raise SymerrError(f"{kind} has no likelihood, and so no AIC or BIC")
    count = len(fit.estimates) + fit.from_scatter
    aic, spare = 2 * (count - fit.log_likelihood), fit.n - count - 1
    correction = 2 * count * (count + 1) / spare if spare > 0 else math.inf
    return Criteria(aic, aic + correction, aic + count * (math.log(fit.n) - 2))
