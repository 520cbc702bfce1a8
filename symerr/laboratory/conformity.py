"""Whether a result lies within its tolerance (JCGM 106, 7 and 8)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from symerr.arrays import Array, Mask, Numbers
from symerr.document.model import Block, Inline, Number, Paragraph, Symbol, Table, Text, Words, as_given, uncertainty
from symerr.document.rounding import last_place
from symerr.errors import SymerrError
from symerr.graph.node import unit_of
from symerr.inputs.given import as_quantity, plain_number
from symerr.inputs.notation import is_exact
from symerr.kernels.rows import common_shape
from symerr.laboratory.limits import as_limit, require_in_order
from symerr.laboratory.probability import probability_within, sampled_within
from symerr.laboratory.tabular import Tabular, headed, row_names, shown_rows
from symerr.propagation.arguments import as_scalar, title
from symerr.quantities.arguments import as_factor, as_numbers, as_probability
from symerr.quantities.labels import aligned_labels, group_labels, labels_of, with_labels
from symerr.quantities.operations import apply_elementary, at_rows
from symerr.quantities.quantity import Quantity
from symerr.sampling.zero_counts import with_zeros_alone

_NEGLIGIBLE = 1e-4  # beside the scatter of draws


@dataclass(frozen=True, repr=False)
class Conformity(Tabular):
    """A decision on conformity. For a column, each figure has an entry for each row. An absent limit is infinite."""

    quantity: Quantity
    low: Numbers
    high: Numbers
    guard: float  #: the width of each guard band, in multiples of U
    probability: Numbers  #: that the measurand lies within the limits
    acceptance: tuple[Numbers, Numbers]  #: the limits less the guard bands
    accepted: bool | Mask  #: whether the value lies within those
    p: float | None  #: the coverage of U, unless k was given
    k: float | None

    @property
    def U(self) -> Numbers:
        """The expanded uncertainty of the result."""
        return self.quantity.expanded(self.p or 0.95, k=self.k)

    def _flat(self, numbers: ArrayLike) -> NDArray[Any]:
        return np.broadcast_to(numbers, self.quantity.shape).ravel()

    @property
    def _heading(self) -> str:
        return "group" if group_labels(self.quantity) else "row"

    def columns(self) -> Mapping[str, object]:
        quantity, limits = self.quantity, ("low", "high", "accept_from", "accept_to")
        found = {quantity.name or "value": quantity.value, "U": self.U}
        found |= dict(zip(limits, (self.low, self.high, *self.acceptance)))
        found = {headed(name, quantity.unit): each for name, each in found.items() if not np.isinf(each).all()}
        labels = {self._heading: list(names)} if (names := row_names(quantity)) else {}
        figures: dict[str, ArrayLike] = {**found, "probability": self.probability, "accepted": self.accepted}
        return labels | {name: self._flat(each) for name, each in figures.items()}

    def blocks(self) -> list[Block]:
        quantity, unit = self.quantity, self.quantity.unit
        figures = quantity.value, self.low, self.high, *self.acceptance, self.probability, self.accepted
        values, *ends, probabilities, accepted = map(self._flat, figures)
        labels, step = row_names(quantity), str(unit_of(quantity).as_difference())
        is_whole = quantity.size <= 1000  # U may take draws, so a long column finds it only for the rows shown
        expanded = self._flat(self.U) if is_whole else None

        def cells(row: int) -> list[Text]:
            first: list[Text] = [str(labels[row] if labels else row)] * bool(quantity.shape)
            if math.isnan(probabilities[row]):
                return [*first, *[""] * (4 + bool(self.guard)), Words("missing", "?")]
            U = expanded[row] if expanded is not None else float(quantity.item(row).expanded(self.p or 0.95, k=self.k))
            low, high, first_accepted, last_accepted = (each[row] for each in ends)
            limits = [interval_text(low, high, unit, U)]
            if self.guard:
                limits.append(
                    interval_text(-_rounded_down(-first_accepted, U), _rounded_down(last_accepted, U), unit, U)
                )
            decision = Words("accept", "+") if accepted[row] else Words("reject", "-")
            value = Number(values[row], None, unit, U)
            return [*first, value, uncertainty(U, step), *limits, probability_text(probabilities[row]), decision]

        header: list[Text] = [Words(self._heading)] * bool(quantity.shape)
        header += [Words("value", title(quantity.name)), Symbol("U"), Words("tolerance", Symbol("T"))]
        header += [Words("acceptance", Symbol("A"))] * bool(self.guard)
        header += [Words("probability", Symbol("p_c")), Words("decision")]
        caption = [Words("Conformity of "), title(quantity.name)]
        sides = ("l" * bool(quantity.shape)).ljust(len(header) - 1, "r") + "l"
        table = Table(header, shown_rows(quantity.size, cells), caption, sides)
        return [table, Paragraph(self._rule(int(np.count_nonzero(accepted))))]

    def _rule(self, accepted: int) -> list[Inline]:
        tally = f"Accepted: {accepted:,} of {self.quantity.size:,}. " * bool(self.quantity.shape)
        width: list[Inline] = [Symbol("U")] if self.guard == 1 else [Number(self.guard), " ", Symbol("U")]
        band = Words(["Each guard band is ", *width, ", for "], [Symbol("w"), " = ", *width, ", "])
        opening = band if self.guard else Words(["There is no guard band. ", Symbol("U"), " is for "])
        level: list[Inline] = [Symbol("k"), " = ", Number(self.k, 3)] if self.k else [f"{100 * (self.p or 0):g}%"]
        return [Words(tally), opening, *level, Words(".")]


def _rounded_down(limit: float, U: float) -> float:
    """To the second digit of U, so that an acceptance limit is never shown wider than it is."""
    if not U or math.isinf(limit):
        return limit
    step = 10.0 ** last_place(U, 2)
    return math.floor(limit / step + 1e-6) * step


def interval_text(low: float, high: float, unit: str, u: float) -> list[Inline]:
    def end(value: float, unit: str = "") -> Number:
        return as_given(float(f"{value:.14g}"), 6, unit, 10 * u or None)

    if low > high:
        return [Words("none", "∅")]
    if math.isinf(low) or math.isinf(high):
        return ["≥ ", end(low, unit)] if math.isinf(high) else ["≤ ", end(high, unit)]
    return [end(low), Words(" to ", " … "), end(high, unit)]


def probability_text(p: float) -> Text:
    """Never rounded to a certainty."""
    if not 0.0001 <= p <= 0.9999:
        return ["> " if p > 0.5 else "< ", Number(99.99 if p > 0.5 else 0.01, unit="%", decimals=2)]
    return Number(100 * p, unit="%", decimals=1 if 0.01 <= p <= 0.99 else 2)


def conformity(
    quantity: object,
    low: object = None,
    high: object = None,
    guard: float = 0.0,
    *,
    p: float = 0.95,
    k: float | None = None,
) -> Conformity:
    """The probability that the measurand lies within the limits, and whether its value is accepted.

    Each limit is moved inwards by `guard` times U for that decision. U has the coverage `p`, or the factor `k`.

    Either limit may be left out, may be a column, or may have an uncertainty of its own.

    >>> found = se.conformity(se.measured(0.9, 0.1), -1, 1, guard=1)
    >>> round(found.probability, 3), found.accepted
    (0.841, False)
    """
    if high is None and isinstance(low, tuple):
        raise SymerrError("give the limits one by one, not as a pair", hint="write conformity(y, low, high)")
    result = as_quantity(quantity)
    result = result if result.shape else as_scalar(result, "conformity")
    absent = -math.inf, math.inf
    limits = [as_limit(low, result, "the low limit", absent[0]), as_limit(high, result, "the high limit", absent[1])]
    if not (given := list(filter(None, limits))):
        raise SymerrError("conformity needs a limit", hint="give low, high or both")
    if getattr(guard, "unit", "") not in ("", "%") or np.shape(getattr(guard, "value", guard)):
        raise SymerrError("guard is one plain number, the multiple of U", hint="for a fixed band, move the limits")
    guard = float(as_numbers(plain_number(guard), "guard"))
    p, k = as_probability(plain_number(p)), None if k is None else as_factor(plain_number(k))
    aligned_labels([result, *given])
    shape = common_shape([each.shape for each in (result, *given)], [result.name or "the result", *["a limit"] * 2])
    if result.shape != shape:
        result = at_rows(result, np.broadcast_to(np.arange(result.size).reshape(result.shape), shape))
    if (alone := with_zeros_alone([result, *given]))[0] is not result:
        alone = [with_labels(new, labels_of(old)) for new, old in zip(alone, [result, *given])]
        result, limits = alone[0], [None if limit is None else alone[end] for limit, end in zip(limits, (1, -1))]
    low, high = (end if limit is None else limit.value for limit, end in zip(limits, absent))
    require_in_order(low, high)
    # A limit with an uncertainty of its own, such as a share of the reading, counts through the margin from it.
    margins = [result if limit is None or is_exact(limit) else result - limit for limit in limits]
    if margins[0] is margins[1]:
        ends = [np.broadcast_to(end, shape).ravel() if np.ndim(end) else end for end in (low, high)]
        found = probability_within(result, *ends)
    else:
        found = _within_uncertain(result, *limits)
    acceptance = low, high
    if guard:
        bands = {margin: guard * margin.expanded(p, k=k) for margin in dict.fromkeys(margins)}
        acceptance = low + bands[margins[0]], high - bands[margins[1]]
    probability = found.reshape(shape) if shape else found.item()
    accepted = probability >= 0  # not missing
    accepted &= acceptance[0] <= result.value
    accepted &= result.value <= acceptance[1]
    accepted = accepted if shape else bool(accepted)
    return Conformity(result, low, high, guard, probability, acceptance, accepted, None if k else p, k)


def _within_uncertain(result: Quantity, low: Quantity | None, high: Quantity | None) -> Array:
    """The chances of failing each limit add up, unless the limits may cross, so that both are failed at once."""
    margins = ([] if low is None else [result - low]) + ([] if high is None else [high - result])
    failing = [1 - probability_within(margin, 0.0, math.inf) for margin in margins]
    found: Array = np.maximum(1 - np.sum(failing, axis=0), 0)
    if low is None or high is None:
        return found
    width = high - low
    crossing = np.broadcast_to(probability_within(width, -math.inf, 0.0).reshape(width.shape), result.shape).ravel()
    if (rows := np.flatnonzero(np.minimum.reduce([crossing, *failing]) > _NEGLIGIBLE)).size:
        found[rows] = sampled_within(apply_elementary("min", *margins), rows, 0.0, math.inf)
    return found
