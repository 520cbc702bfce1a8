"""What is given to `plot`, as the fits, columns and results that can be drawn."""

import re
from collections.abc import Sequence
from typing import Any

from symerr.document.result import Result
from symerr.errors import SymerrError, listed, warn_of
from symerr.inputs.complex_values import parts_of
from symerr.inputs.given import as_quantity
from symerr.inputs.text import TextResult
from symerr.laboratory.budget import Budget, budget
from symerr.laboratory.region import Region, region
from symerr.propagation.monte_carlo import MonteCarlo, monte_carlo
from symerr.quantities.arguments import is_complex
from symerr.quantities.complex import as_complex
from symerr.quantities.quantity import Quantity
from symerr.regression.fit import Fit
from symerr.regression.grouped import Fits
from symerr.reports.plots.fit_parts import is_fit
from symerr.reports.plots.options import KINDS
from symerr.reports.plots.series import require_few_enough

_TRIALS = 1_000_000

Subject = Fit | Fits | Quantity | TextResult | Budget | MonteCarlo | Region


def _is_text(given: Any) -> bool:
    """Whether it is a column of labels. Measurements may be written as text too."""
    is_column = isinstance(given, list) or (getattr(given, "ndim", 0) == 1 and not isinstance(given, Result))
    if not (is_column and isinstance(next(iter(given), None), str)):
        return False
    return not all(re.match(r"\s*[-+−(]*\.?\d", str(cell)) for cell in given)


def _understood(given: Any) -> Sequence[Subject]:
    """A list of fits is those fits, and a complex quantity its two parts."""
    if isinstance(given, Subject):
        return [given]
    if isinstance(given, list | tuple) and given and all(map(is_fit, given)):
        return given
    name = name if isinstance(name := getattr(given, "name", None), str) else None  # such as that of pandas' series
    if _is_text(given):
        return [TextResult(name, list(given))]
    return parts_of(as_complex(given)) if is_complex(given) else [as_quantity(given, name)]


def resolved(subjects: Sequence[object], kind: str | None, p: float, most_trials: int = _TRIALS) -> list[Any]:
    """Single quantities give way to the result that is drawn of them. Text after a fit names a parameter."""
    if kind is not None and kind not in KINDS:
        raise SymerrError(f"there is no plot called {kind}", hint=f"the kinds are {listed(KINDS)}")
    found: list[Any] = []
    for each in subjects:
        found += [each] if isinstance(each, str) and is_fit(subjects[0]) else _understood(each)
    for fits in (each for each in found if isinstance(each, Fits)):
        require_few_enough(len(fits.labels) - len(fits.failed))
        if fits.failed:
            warn_of([f"the plot leaves out {fits.by} {listed(map(str, fits.failed))}, which could not be fitted"], 4)
    if all(isinstance(each, Quantity) and not each.shape for each in found):
        if len(found) == 1 and kind in (None, "budget", "monte_carlo"):
            return [budget(found[0]) if kind == "budget" else monte_carlo(found[0], min(_TRIALS, most_trials))]
        if len(found) == 2 and kind in (None, "region", "ellipse"):
            return [region(*found, p=p)]
    return found
