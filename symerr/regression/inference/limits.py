"""The limits of decision, detection and quantification of a calibration (ISO 11843-2, DIN 32645)."""

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from symerr.arrays import Array
from symerr.document.math import Script
from symerr.document.model import Block, Inline, Number, Paragraph, Symbol, Table, Text, Words
from symerr.document.result import Result
from symerr.errors import SymerrError, SymerrWarning, listed
from symerr.first_order.chain_rule import first_order
from symerr.quantities.arguments import as_count, as_factor
from symerr.quantities.quantity import Quantity
from symerr.regression.estimation.laws import RowLaw
from symerr.regression.results.phrases import NEXT, italic, stated
from symerr.regression.results.prediction import by_full_name, predict
from symerr.regression.results.predictor import Predictor
from symerr.regression.results.significance import as_risk
from symerr.sampling.distributions import coverage_factor

_SEARCHED = np.geomspace(1e-15, 100, 171)  # in multiples of the highest standard
_LEAST_EVENTS = 10
_STEP = 1e-5  # of x, for the slope


@dataclass(frozen=True, repr=False)
class Limits(Result):
    """The limits of a calibration, in the unit of x. One that it never reaches is infinite."""

    name: str
    unit: str
    decision: float  #: a blank reads above it with a chance of alpha
    detection: float  #: a sample with this much reads below the decision limit with a chance of beta
    quantification: float  #: from here up, the interval at 1 - alpha is within 1/k of the result
    alpha: float
    beta: float
    k: float
    readings: int
    _highest_standard: float

    def blocks(self) -> list[Block]:
        limits = {"decision": self.decision, "detection": self.detection, "quantification": self.quantification}
        rows: list[list[Text]] = [
            [
                Words(kind, Script(Symbol(self.name), italic(letter))),
                Number(limit, 3, self.unit) if limit < math.inf else Words("never reached", "∞"),
            ]
            for (kind, limit), letter in zip(limits.items(), "CDQ")
        ]
        chosen = {"α": self.alpha, "β": self.beta, "k": self.k}
        caption: list[Inline] = [part for sign, x in chosen.items() for part in (NEXT, stated(italic(sign), Number(x)))]
        of = "one reading" if self.readings == 1 else f"the mean of {self.readings:,} readings"
        title = Words(f"Limits for {of}, with ", [stated(italic("m"), Number(self.readings, None)), "; "])
        found: list[Block] = [Table([Words("limit"), Symbol(self.name)], rows, [title, *caption[1:]])]
        if beyond := [kind for kind, limit in limits.items() if self._highest_standard < limit < math.inf]:
            text = f"The highest standard is too low for {listed(beyond)}, so the curve was extrapolated."
            found.append(Paragraph(text, caution=True))
        return found


@dataclass(frozen=True)
class _Calibration:
    """The curve along one of its variables, with the first-order uncertainties of it and of a sample's mean."""

    fit: Predictor
    name: str
    others: Mapping[str, object]
    readings: int
    u_new: object

    def mean(self, x: Array) -> Array:
        return np.asarray(self.fit.predict(**{self.name: x}, **self.others).value)

    def slope(self, x: Array) -> Array:
        return (self.mean(x * (1 + _STEP)) - self.mean(x * (1 - _STEP))) / (2 * _STEP * x)

    def curve_u(self, x: Array) -> Array:
        return np.asarray(first_order(self.fit.predict(**{self.name: x}, **self.others)).u)

    def sample(self, x: Array) -> Quantity:
        """One reading of a sample that holds just this much."""
        return predict(self.fit, self.fit.scope, {self.name: x, **self.others}, new=True, u_new=self.u_new)

    def sample_u(self, x: Array) -> Array:
        scatter = self.sample(x) - self.fit.predict(**{self.name: x}, **self.others)
        return np.asarray(first_order(scatter).u / math.sqrt(self.readings))


def limits(
    fit: Predictor,
    alpha: float,
    beta: float | None,
    k: float,
    readings: int,
    u_new: object,
    others: Mapping[str, object],
) -> Limits:
    alpha, beta, k = as_risk(alpha), as_risk(alpha if beta is None else beta, "beta"), as_factor(k)
    others = by_full_name(fit.model, others)
    free = [name for name in fit.model.predictors if name not in others]
    if len(free) != 1 or free[0] in fit.model.left_names:
        hint = f"give a value to all but one of {listed(free)}" if len(free) > 1 else None
        raise SymerrError("limits are those of one column, which stands only on the right side", hint=hint)
    (name,) = free
    if (highest := fit.scope.ranges[name][1]) <= 0:
        raise SymerrError(f"limits are amounts above a blank at {name} = 0, but no row has a positive {name}")
    curve = _Calibration(fit, name, others, as_count(readings, "readings", 1, 10**9), u_new)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", SymerrWarning)  # the blank is often outside the data
        decision, detection, quantification = _limits(curve, alpha, beta, k, highest * _SEARCHED)
    unit = str(fit.model.units[name].as_difference())
    return Limits(name, unit, decision, detection, quantification, alpha, beta, k, curve.readings, highest)


def _limits(curve: _Calibration, alpha: float, beta: float, k: float, grid: Array) -> list[float]:
    zero = np.zeros(1)
    blank, curve_u = curve.mean(zero).item(), curve.curve_u(zero)
    if not math.isfinite(blank):
        raise SymerrError(f"the model has no value at {curve.name} = 0, so there is no blank to tell a sample from")
    if not (sample_u := curve.sample_u(zero).item()) > 1e-9 * curve_u.item():
        raise _quiet_blank()
    if (law := curve.fit.law) and curve.fit.family != "normal" and curve.u_new is None:
        _require_enough_events(law, blank, curve.readings)
    blank_u = math.hypot(curve_u.item(), sample_u)
    dof = np.asarray(curve.sample(zero).dof).item()
    t_alpha, t_beta, t_two_sided = (coverage_factor(1 - tails, dof) for tails in (2 * alpha, 2 * beta, alpha))

    def above_decision(x: Array) -> Array:
        return np.asarray(np.abs(curve.mean(x) - blank) - t_alpha * blank_u)

    def above_detection(x: Array) -> Array:
        return np.asarray(above_decision(x) - t_beta * np.hypot(curve_u, curve.sample_u(x)))

    def above_quantification(x: Array) -> Array:
        return np.asarray(x * np.abs(curve.slope(x)) - k * t_two_sided * np.hypot(curve.curve_u(x), curve.sample_u(x)))

    found = [_first_root(each, grid) for each in (above_decision, above_detection, above_quantification)]
    if not found[1]:  # the scatter shrinks as fast as the signal does
        raise _quiet_blank()
    return found


def _require_enough_events(law: RowLaw, blank: float, readings: int) -> None:
    events = law.counted(np.array(blank))
    if law.trials is not None:
        events = np.minimum(events, 1 - events) * law.trials
    if 1e-100 < (least := readings * float(events.min())) < _LEAST_EVENTS:  # with none at all, Currie's limit is right
        message = f"these limits take counts as normal, which needs a blank of {_LEAST_EVENTS} events, not {least:.2g}"
        raise SymerrError(message, hint="count for longer, or test a sample against the blank: test N > B")


def _quiet_blank() -> SymerrError:
    hint = "state the uncertainty of a reading near the blank, as u_new"
    return SymerrError("by this fit a blank has no scatter, so any signal at all would be a detection", hint=hint)


def _first_root(function: Callable[[Array], Array], grid: Array) -> float:
    from scipy.optimize import brentq

    if not (reached := np.flatnonzero(function(grid) > 0)).size:
        return math.inf
    low, high = np.append(0.0, grid)[reached[0] : reached[0] + 2]
    return float(brentq(lambda x: function(np.array([x])).item(), low, high, xtol=1e-12 * high)) if low else 0.0
