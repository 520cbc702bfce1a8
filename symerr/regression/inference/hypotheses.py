"""The test of any quantity against a value."""

from dataclasses import replace

import numpy as np

from symerr.document.math import Glyph, Math, row
from symerr.document.model import Measure, Number, Symbol, Words
from symerr.errors import SymerrError, listed
from symerr.graph.node import LINEAR, unit_of
from symerr.graph.sources import Source
from symerr.inputs.given import as_quantity
from symerr.inputs.notation import is_exact
from symerr.primitives.elementwise import beneath_names
from symerr.propagation.arguments import as_scalar, with_parameters_as_inputs
from symerr.quantities.display import factor_in
from symerr.quantities.quantity import Quantity
from symerr.regression.inference.exact_tests import exact_tails
from symerr.regression.results.estimates import in_unit_of
from symerr.regression.results.significance import Significance, as_risk, ratio, special, t_test
from symerr.sampling.coverage import coverage, trials_to_quote
from symerr.sampling.draws import AS_STATED
from symerr.sampling.row_models import WholeModel
from symerr.sampling.shapes import form_of

_SIGNS = {"two-sided": "=", "greater": ">", "less": "<"}
_FARTHEST = 8.0  # standard deviations of a normal variable, out to which a shape is followed
_LEAST_OWN_P = 1e-14
_JUDGED_AT = 0.95


def test(quantity: object, value: object = 0, alternative: str = "two-sided", *, alpha: float = 0.05) -> Significance:
    """Test whether a quantity differs from a value, or is "greater" or "less" than it, at the level `alpha`.

    The value may be uncertain too. p is from Student's t, or from the difference's distribution if first order fails.
    Counts and proportions have exact tests.

    >>> g = se.readings([9.84, 9.91, 9.82, 9.88, 9.85])
    >>> round(se.test(g, 9.812).p, 4)
    0.0386
    """
    quantity = as_scalar(quantity, "a test")
    against = _value_for(quantity, value)
    _refuse_a_bare_share(quantity, value)
    gap = quantity - against
    if not gap.u and (not gap.value or (is_exact(quantity) and type(quantity.origin) is Source)):
        raise SymerrError("there is nothing to test, since the difference has no uncertainty")
    found = _by_t(quantity, against, gap, alternative, alpha)
    if tails := exact_tails(gap):
        return _from_tails(found, "own", *tails, _LEAST_OWN_P)
    source = beneath_names(quantity).origin
    if isinstance(source, Source) and source.distribution != "normal" and is_exact(against):
        below = _chance_below(source, -found.statistic)
        return _from_tails(found, "own", below, 1 - below, _LEAST_OWN_P)
    # What is linear in a fit's parameters keeps the t test of the fit's summary.
    if _first_order_holds(with_parameters_as_inputs(gap)) or _first_order_holds(gap):
        return found
    model = WholeModel(gap, np.zeros(1, dtype=np.intp))
    draws = gap.value + model.changes(trials_to_quote(model, _JUDGED_AT), AS_STATED)[0]
    trials = np.count_nonzero(np.isfinite(draws))
    below, above = ((np.count_nonzero(side) + 1) / (trials + 1) for side in (draws <= 0, draws >= 0))
    return _from_tails(found, "sampled", below, above, 3 / trials)


test.__test__ = False  # type: ignore[attr-defined]  # so that pytest does not take it for one of a user's tests


def parameter_test(parameter: Quantity, value: object, alternative: str, alpha: float) -> Significance:
    """As `test`, which it need not ask whether first order holds."""
    against = _value_for(parameter, value)
    return _by_t(parameter, against, parameter - against, alternative, alpha)


def _value_for(quantity: Quantity, value: object) -> Quantity:
    given = as_scalar(as_quantity(value, "the value") if isinstance(value, str) else value, "a test")
    against = in_unit_of(given, unit_of(quantity), "the value")
    return against.named(given.name) if given.name else against


def _refuse_a_bare_share(quantity: Quantity, value: object) -> None:
    unit, given = unit_of(quantity), as_quantity(value)
    if unit.scale != 1 and not (unit.dimension or unit.angle or given.unit) and given.value:
        hint = f"give it a unit, as in 5 [{unit}]"
        raise SymerrError(f"the value could be in {unit}, as the result is, or a plain number", hint=hint)


def _by_t(quantity: Quantity, against: Quantity, gap: Quantity, alternative: str, alpha: float) -> Significance:
    if not isinstance(alternative, str) or alternative not in _SIGNS:
        raise SymerrError(f"alternative is one of {listed(map(repr, _SIGNS))}, not {alternative!r}")
    name, sign = quantity.name or "the result", _SIGNS[alternative]
    right_text = f"{against.value:.6g} {against.unit}".strip()
    right: Math = Number(float(against.value), 6, against.unit)
    if against.u and against.name not in (None, "the value"):
        right_text, right = against.name, Symbol(against.name)
    elif against.u:
        right = Measure(float(against.value), float(against.u), against.unit, factor_in(0, against.coverage_factor))
    found = t_test(f"{name} {sign} {right_text}", ratio(float(gap.value), float(gap.u)), float(gap.dof), alternative)
    relation = row(Symbol(name), Glyph(sign, "operator"), right)
    return found.titled([Words("Test of " if sign == "=" else "Test for "), relation], as_risk(alpha))


def _first_order_holds(gap: Quantity) -> bool:
    return gap.method == LINEAR and not coverage(gap, _JUDGED_AT).is_sampled.item()


def _chance_below(source: Source, change: float) -> float:
    """That an input lies below its value plus `change` times its u."""
    from scipy.optimize import brentq

    def excess(normal: float) -> float:
        return form_of(source).from_normal(np.array([normal])).item() - change

    if excess(-_FARTHEST) >= 0 or excess(_FARTHEST) <= 0:
        return float(change > 0)
    return float(special().ndtr(brentq(excess, -_FARTHEST, _FARTHEST)))


def _from_tails(by_t: Significance, distribution: str, below: float, above: float, least: float) -> Significance:
    """`below` and `above` are the chances that the quantity lies on each side of the value."""
    p = {"greater": below, "less": above}.get(by_t.alternative, min(1.0, 2 * min(below, above)))
    return replace(by_t, distribution=distribution, dof=(), p=float(p), _least_p=least)
