"""Inputs that were counted: events, and successes among trials."""

import math
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array, Mask, Numbers
from symerr.errors import SymerrError, listed
from symerr.graph.sources import Source, new_source
from symerr.inputs.given import as_quantity
from symerr.inputs.notation import is_exact
from symerr.kernels.rows import common_shape
from symerr.primitives.elementwise import beneath_names
from symerr.primitives.linear import Concatenate, Gather
from symerr.quantities.labels import aligned_labels, labels_of, with_labels
from symerr.quantities.quantity import Quantity
from symerr.sampling.shapes import proportion_deviation
from symerr.units.unit import parse_unit


class Counted(NamedTuple):
    kind: str  # "counts" or "proportion"
    trials: Array | None  # a proportion's n, in the shape of the quantity


def counts(N: object, *, unit: str | None = None, name: str | None = None) -> Quantity:
    """A number of counted events, or a column of them, with u = √N. A fit of them goes by their Poisson likelihood.

    If nothing at all was counted, the total has u = 1 (JCGM 101, 6.4.11). A zero beside other rows adds nothing to the
    u of their sum.

    >>> se.counts(400) / se.measured(10, unit="s")
    40.0 ± 2.0 s⁻¹
    """
    given = _whole_numbers(N, "a count")
    events = given.value
    unseen = _unseen(events)
    u = np.sqrt(events + unseen)
    attributes = {"unit": parse_unit(unit), "distribution": "counts", "form": (events, unseen), "name": name}
    return with_labels(Quantity.of(new_source(events, u if given.shape else float(u), **attributes)), labels_of(given))


def proportion(k: object, n: object, *, name: str | None = None) -> Quantity:
    """`k` successes in `n` trials, with the value p = k/n and u = √(p(1 - p)/n).

    Either may be a column, and a fit of them goes by their binomial likelihood.

    >>> se.proportion(12, 40)
    0.300 ± 0.072
    """
    given = [_whole_numbers(k, "the number of successes"), _whole_numbers(n, "the number of trials")]
    shape = common_shape([each.shape for each in given], ["k", "n"])
    k, n = (np.array(np.broadcast_to(each.value, shape)) if shape else each.value for each in given)
    _refuse(n == 0, "a proportion needs at least one trial", n)
    _refuse(k > n, "there cannot be more successes than trials", k)
    form = k, n, _unseen(k * (n - k))
    u = proportion_deviation(*form)
    source = new_source(k / n, u if shape else float(u), distribution="proportion", form=form, name=name)
    return with_labels(Quantity.of(source), aligned_labels(given))


def _unseen(spreads: Numbers) -> float:
    """Rows of zero add no variance to a sum. But where all are zero, they share one event that might have been seen."""
    return 0.0 if np.any(spreads > 0) else 1 / max(1, int(np.count_nonzero(spreads == 0)))


def _whole_numbers(given: object, what: str) -> Quantity:
    quantity = as_quantity(list(given) if isinstance(given, tuple) else given)
    if not is_exact(quantity):
        raise SymerrError(f"{what} must be exact, since counting gives it its uncertainty")
    if quantity.origin.unit.dimension:
        hint = "take the number that was counted, and then divide by the time"
        raise SymerrError(f"{what} is a plain number, and cannot be in {quantity.unit}", hint=hint)
    quantity = quantity.to("") if quantity.origin.unit.scale != 1 else quantity
    values = quantity.value
    _refuse(values < 0, f"{what} cannot be negative", values)
    _refuse(abs(values - np.rint(values)) > 1e-12 * values, f"{what} must be a whole number", values)
    return quantity


def _refuse(is_wrong: Mask | bool, rule: str, values: Numbers) -> None:
    if not (rows := np.flatnonzero(is_wrong)).size:
        return
    if not np.ndim(values):
        raise SymerrError(f"{rule}, but this is {values:.15g}")
    found = [f"{np.ravel(values)[row]:.15g} at index {row}" for row in rows[:5]]
    raise SymerrError(f"{rule}, but there is {listed(found + [f'{rows.size - 5:,} more'] * (rows.size > 5))}")


def as_counted(quantity: object) -> Counted | None:
    """How a quantity was counted, if it is such an input, or is rows that were chosen or joined from such inputs."""
    if not isinstance(quantity, Quantity):
        return None
    node = beneath_names(quantity)
    if isinstance(origin := node.origin, Source):
        if origin.distribution == "proportion":
            return Counted("proportion", np.asarray(origin.form[1]))
        return Counted("counts", None) if origin.distribution == "counts" else None
    if not isinstance(origin, Gather | Concatenate):
        return None
    parts = [part for arg in node.arguments if (part := as_counted(arg))]
    if len(parts) < len(node.arguments) or len({part.kind for part in parts}) > 1:
        return None
    if parts[0].trials is None:
        return parts[0]
    trials = np.concatenate([np.ravel(math.nan if part.trials is None else part.trials) for part in parts])
    return Counted("proportion", np.asarray(trials[origin.rows]) if isinstance(origin, Gather) else trials)
