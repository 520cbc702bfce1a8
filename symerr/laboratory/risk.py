"""The global risks of inspecting a process by measurement (JCGM 106, 9.5)."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from symerr.arrays import Array, Numbers
from symerr.document.model import Block, Number, Symbol, Table, Text, Words, uncertainty
from symerr.errors import SymerrError
from symerr.first_order.chain_rule import jacobian
from symerr.graph.node import unit_of
from symerr.inputs.given import as_quantity, plain_number
from symerr.inputs.notation import is_exact, width_in
from symerr.kernels.rows import common_shape
from symerr.laboratory.conformity import interval_text
from symerr.laboratory.inspection import LEAST_RISK, Ends, Figures, inspection_of
from symerr.laboratory.limits import as_limit, require_in_order
from symerr.laboratory.tabular import Tabular, headed, shown_rows
from symerr.propagation.arguments import title
from symerr.quantities.arguments import as_numbers
from symerr.quantities.quantity import Quantity

_MOST_ROWS = 10_000


@dataclass(frozen=True, repr=False)
class Risk(Tabular):
    """The global risks, as shares of all the items that are made. For a column, each has an entry for each row."""

    process: Quantity
    u: Numbers
    tolerance: tuple[Numbers, Numbers]
    acceptance: tuple[Numbers, Numbers]
    consumer: Numbers  #: out of tolerance, and accepted
    producer: Numbers  #: within tolerance, and rejected
    conforming: Numbers  #: within tolerance
    least: float  #: the risk below which the figures say only that it is smaller

    def _rows(self) -> Array:
        given = self.u, *self.tolerance, *self.acceptance, self.conforming, self.consumer, self.producer
        return np.array(np.broadcast_arrays(*given)).reshape(len(given), -1).T

    def columns(self) -> Mapping[str, Array]:
        unit = unit_of(self.process)
        limits = [headed(name, str(unit)) for name in ("low", "high", "accept_from", "accept_to")]
        names = [headed("u", str(unit.as_difference())), *limits, "conforming", "consumer", "producer"]
        return {name: column for name, column in zip(names, self._rows().T) if not np.isinf(column).all()}

    def blocks(self) -> list[Block]:
        rows, step, shows_u = self._rows(), str(unit_of(self.process).as_difference()), bool(np.ndim(self.u))

        def percentage(share: float) -> Text:
            if share < self.least:
                return ["< ", Number(100 * self.least, 1, "%")]
            return Number(100 * share, 3 + (share > 0.99), "%")

        def cells(row: int) -> list[Text]:
            u, *ends = rows[row, :5]
            limits = [interval_text(ends[at], ends[at + 1], self.process.unit, u / 10) for at in (0, 2)]
            return [*[uncertainty(u, step)] * shows_u, *limits, *map(percentage, rows[row, 5:])]

        header: list[Text] = [*[Symbol("u")] * shows_u, Words("tolerance", Symbol("T"))]
        header += [Words("acceptance", Symbol("A")), Words("conforming", Symbol("p_C"))]
        header += [Words("consumer's risk", Symbol("R_C")), Words("producer's risk", Symbol("R_P"))]
        return [Table(header, shown_rows(len(rows), cells), [Words("Global risks of "), title(self.process.name)], "r")]


def risk(
    process: object,
    u: object,
    tolerance: object = None,
    acceptance: object = None,
    consumer: object = None,
    *,
    low: object = None,
    high: object = None,
) -> Risk:
    """The global risks of accepting bad items and of rejecting good ones (JCGM 106, 9.5).

    `process` has the distribution of the items' true values, and each is measured with a normal error of size `u`.
    Limits come as (low, high), with None for one that is absent; or `low` and `high` may stand for the tolerance.
    `acceptance` is the tolerance unless it is given. Given the `consumer`'s risk instead, it is found, with equal guard
    bands.

    >>> found = se.risk(se.measured(1500, 0.12), 0.04, (1499.8, 1500.2))
    >>> round(found.consumer, 4), round(found.producer, 4)
    (0.0189, 0.0372)
    """
    process, width = as_quantity(process), as_quantity(u)
    if not is_exact(width):
        raise SymerrError("u is the standard uncertainty of one measurement, a plain figure", hint="write u(y)")
    if not np.all((u := width_in(width, unit_of(process), process.value)) > 0):
        raise SymerrError("the standard uncertainty of the measurement must be positive")
    if not np.all(process.u > 0) or np.isnan(process.value).any():
        hint = "give the mean and the standard deviation of the items, as in 1500 ± 0.12"
        raise SymerrError("the process needs a value and a spread", hint=hint)
    if all([source.evaluation == "A" for source in jacobian(process).sources()] or [False]):
        hint = "give the mean and the standard deviation of the items, as in mean(x) ± sd(x)"
        raise SymerrError("the u of this process is that of a mean, and not the spread of its items", hint=hint)
    if (tolerance is None) == (low is None and high is None):
        raise SymerrError("risk needs one tolerance", hint="give tolerance as low and high together, or low or high")
    if acceptance is not None and consumer is not None:
        raise SymerrError("give either the acceptance limits, or the consumer's risk from which they are found")
    tolerated = _limits((low, high) if tolerance is None else tolerance, process, "tolerance limit")
    accepted = tolerated if acceptance is None else _limits(acceptance, process, "acceptance limit", tolerated)
    target = math.nan if consumer is None else as_numbers(plain_number(as_quantity(consumer)), "the consumer's risk")
    given = [process.value, process.u, u, target, *tolerated, *accepted]
    shape = common_shape(list(map(np.shape, given)), ["the process"] * 2 + ["u", "the risk"] + ["a limit"] * 4)
    if math.prod(shape) > _MOST_ROWS:
        raise SymerrError(f"risk takes at most {_MOST_ROWS:,} rows, not {math.prod(shape):,}")
    places = np.broadcast_to(np.arange(process.size).reshape(process.shape), shape).ravel().tolist()
    inspect, found, least = inspection_of(process), [], 0.0
    for place, row in zip(places, np.array(np.broadcast_arrays(*given)).reshape(len(given), -1).T.tolist()):
        centre, spread, error, wanted = row[:4]
        within, passing = (row[4] - centre, row[5] - centre), (row[6] - centre, row[7] - centre)
        figures, resolved = inspect(place, error, within)
        least = max(least, resolved)
        if LEAST_RISK <= wanted < resolved:
            raise SymerrError(f"this process is sampled, which cannot show a risk below {resolved:g}")
        if consumer is not None:
            band = _guard_band(figures, within, math.hypot(spread, error), wanted)
            row[6:], passing = (row[4] + band, row[5] - band), (within[0] + band, within[1] - band)
        found.append((*row[6:], *figures(passing)))
    columns = (each.reshape(shape) if shape else each.item() for each in np.reshape(found, (-1, 5)).T)
    lows, highs, consumers, producers, conforming = columns
    return Risk(process, u, tolerated, (lows, highs), consumers, producers, conforming, least)


def _limits(
    given: Any, process: Quantity, what: str, tolerance: tuple[Numbers, Numbers] | None = None
) -> tuple[Numbers, Numbers]:
    """One number serves as the acceptance limit of a tolerance that has one side."""
    is_pair = isinstance(given, list | tuple) or bool(getattr(given, "shape", ()))
    if not is_pair and tolerance and any(is_absent := [np.isinf(end).all() for end in tolerance]):
        given = [None if absent else given for absent in is_absent]
    elif not is_pair or len(given) != 2:
        raise SymerrError(f"the {what}s come as a pair, low and high")
    absent = -math.inf, math.inf
    limits = [as_limit(each, process, f"a {what}", end) for each, end in zip(given, absent)]
    if not any(limits) or not all([is_exact(each) and not np.isnan(each.value).any() for each in limits if each]):
        raise SymerrError(f"the {what}s must be exact numbers, and there must be at least one")
    low, high = (end if limit is None else limit.value for limit, end in zip(limits, absent))
    require_in_order(low, high, what)
    return low, high


def _guard_band(figures: Callable[[Ends], Figures], tolerance: Ends, scale: float, wanted: float) -> float:
    """The limits are changes from the process's mean, and `scale` is the spread of the measured values."""
    from scipy.optimize import brentq

    def excess(band: float) -> float:
        return figures((tolerance[0] + band, tolerance[1] - band)).consumer - wanted

    if not LEAST_RISK <= wanted < 1:
        raise SymerrError(f"a consumer's risk of {wanted:g} cannot be reached", hint="for 2%, write 0.02")
    reach = max([abs(end) for end in tolerance if math.isfinite(end)]) + 1e3 * scale
    if (uninspected := excess(-reach) + wanted) <= wanted:
        cause = f"only {uninspected:.3g} of the items are out of tolerance, which is the risk if all are accepted"
        raise SymerrError(f"a consumer's risk of {wanted:g} cannot be reached: {cause}")
    widest = min((tolerance[1] - tolerance[0]) / 2, reach)
    if excess(widest) > 0:
        raise SymerrError(f"a consumer's risk of {wanted:g} cannot be reached unless every item is rejected")
    return float(brentq(excess, -reach, widest, xtol=1e-12 * scale))
