"""Whether the left side's stated uncertainties follow its observed values, and by which law."""

from typing import NamedTuple

import numpy as np

from symerr.arrays import Array, Index, Numbers, ramp
from symerr.errors import SymerrError
from symerr.graph.maps import at
from symerr.inputs.counting import as_counted
from symerr.inputs.stated_power import stated_power
from symerr.primitives.scores import Law
from symerr.propagation.following import Rows, following_of, towards
from symerr.quantities.quantity import Quantity
from symerr.regression.estimation.laws import APPARENT, AS_ROUNDED, BINOMIAL, POISSON, ROOT, SHARE, RowLaw, program_of
from symerr.regression.model.row_errors import Beneath, descent

_POWERS = {0.0: None, 0.5: ROOT, 1.0: SHARE}  # of the value, to which u is proportional
_BEYOND_CHANCE = 0.6  # of the scatter that ratios would have if u followed the true values, and not the observed
_FADED = 1.5  # times the most by which ratios may differ under a law; it counts less and less up to there


class Pattern(NamedTuple):
    """What all the rows of a column show, for a part of them: the kind of their law, or else how far they follow."""

    kind: str | None = None
    following: Array | None = None


@np.errstate(all="ignore")
def spreads(values: Array, us: Array, starts: Index) -> Array:
    """In each run of rows, the least and the most of u over each power of the value: (2, powers, runs)."""
    by_root, by_share = us / np.sqrt(values), us / abs(values)
    if values.min(initial=1) <= 0:
        by_root[values < 0] = by_share[values == 0] = np.inf
        by_root[values == 0] = np.nan  # people give a count of zero any u
    return np.array([[end.reduceat(each, starts) for each in (us, by_root, by_share)] for end in (np.fmin, np.fmax)])


@np.errstate(all="ignore")
def _ranges(found: Array) -> tuple[Array, Array]:
    """For each power and run of `spreads`: by what share their ratios differ, and by what share they may.

    That is their rounding, but less than they would if u followed the true values, as a u that is set by x does.
    """
    noise = np.array(list(_POWERS))[:, None] * found[1, -1]  # where the ratio to a share is infinite, so is this
    return np.fmin(found[1] / found[0] - 1, np.inf), np.fmin(AS_ROUNDED - 1, _BEYOND_CHANCE * noise + 1e-9)


def kinds_from(found: Array) -> set[str | None]:
    """For each run of `spreads`, the power that its u follow best, if they follow it closely enough."""
    ranges, allowed = _ranges(found)
    ranges[1:][ranges[1:] > allowed[1:]] = np.inf
    return {list(_POWERS.values())[each] for each in set(ranges.round(12).argmin(axis=0).tolist())}


class MixedLaws(Exception):
    """The groups' uncertainties do not all follow one law."""


def stated_law(left: Quantity, us: Array, starts: Index, whole: Pattern | None = None) -> RowLaw | None:
    """From the left side's own uncertainties, or those of a column that it only scales and shifts.

    `starts` has the first row of each group. If these rows are a part of more, `whole` is the pattern of them all.
    """
    levels = _levels(left)
    for node, rows, slopes, _ in levels[::-1]:
        values = at(np.ravel(node.value), rows)
        if counted := as_counted(node):
            trials = None if counted.trials is None else at(np.broadcast_to(counted.trials, node.shape).ravel(), rows)
            return _counting(values, trials, left, slopes)
    for node, rows, slopes, _ in levels[:1] if whole else levels:
        values, own = at(np.ravel(node.value), rows), us / np.abs(slopes)
        if _are_counts(values, own) and (not whole or whole.kind == ROOT):
            return _counting(values, None, left, slopes)
        kind, *others = {whole.kind} if whole else kinds_from(spreads(values, own, starts))
        if others:
            raise MixedLaws
        if kind in (ROOT, SHARE):
            return _proportional(kind, values, us, left, slopes, starts)
    if net := _net_counts(np.asarray(left.value), us):
        return _counting(net[0], None, left, net[1])
    return apparent_law(left, us, starts, whole.following) if whole and whole.following is not None else None


def _levels(left: Quantity) -> list[Beneath]:
    return [each for each in descent(left, ()) if each.is_straight and np.all(each.slopes)]


def _as_stated(left: Quantity, us: Array, starts: Index) -> tuple[Rows, Numbers]:
    """The rows that were given these u, before any scaling and shifting; and the left side's slopes by them."""
    levels = _levels(left)
    node, rows, slopes, _ = next((each for each in levels[::-1] if np.any(each.column.value)), levels[0])
    groups = np.repeat(np.arange(starts.size), np.diff(starts, append=us.size))
    return Rows(at(np.ravel(node.value), rows), us / np.abs(slopes), groups, starts.size, stated_power(node)), slopes


def following_shown(left: Quantity, us: Array, starts: Index, residuals: Array, times_as_many: float = 1.0) -> Array:
    """For u with no `stated_law`, from the residuals of a fit that takes them as they are."""
    rows, slopes = _as_stated(left, us, starts)
    found = following_of(rows, residuals / slopes, times_as_many)
    ranges, allowed = _ranges(spreads(rows.values, rows.us, starts))
    for position, power in list(enumerate(_POWERS))[1:]:
        is_best = ranges[position] < ranges[0]
        found = towards(found, power, is_best * ramp(ranges[position] / allowed[position], _FADED, 1))
    return found


def apparent_law(left: Quantity, us: Array, starts: Index, following: Array) -> RowLaw | None:
    if not following.any():
        return None
    _require_squares(us)
    rows, slopes = _as_stated(left, us, starts)
    return RowLaw(APPARENT, rows.law(following, np.asarray(left.value), slopes), us * us)


def _require_squares(us: Array) -> None:
    if not (np.all(us < 1e150) and np.all(us > 1e-150)):
        hint = "change their unit, or fit with weights = observed"
        raise SymerrError("these uncertainties are too far from 1 to be taken at the fitted values", hint=hint)


@np.errstate(all="ignore")
def _net_counts(values: Array, us: Array) -> tuple[Array, float] | None:
    """The gross counts and the worth of one, if these are counts less a background, with the root of the gross."""
    worth = float(np.ptp(us * us) / np.ptp(values))
    events = np.square(us / worth)
    are_whole = np.all(abs(events - np.rint(events)) < 1e-6) and events.max() < 1e9
    if not (are_whole and np.ptp(values / worth - events) < 1e-6 and np.unique(np.rint(events)).size > 3):
        return None
    return np.rint(events), worth


def _are_counts(values: Array, us: Array) -> bool:
    is_root = abs(us * us - values) <= (AS_ROUNDED - 1) * values
    return bool(np.all((is_root | (values == 0)) & (values == np.rint(values))))


def _law(kind: str, k: Numbers, values: Array, left: Quantity, slopes: Numbers) -> Law:
    offset = 0.0 if np.may_share_memory(values, left.value) else values - left.value / slopes
    if np.ndim(offset) and np.all(np.abs(offset) <= 1e-12 * abs(values)):
        offset = 0.0
    return Law(program_of(kind), (k, offset, 1 / slopes))


def _counting(values: Array, trials: Array | None, left: Quantity, slopes: Numbers) -> RowLaw:
    k = slopes * slopes if trials is None else slopes * slopes / trials
    if trials is None:
        eased = np.maximum(values, 0.5)
        law = _law(POISSON, k, values, left, slopes)
        return RowLaw(POISSON, law, k * eased, None, left.value + slopes * (eased - values))
    eased = (values * trials + 0.5) / (trials + 1)
    law = _law(BINOMIAL, k, values, left, slopes)
    return RowLaw(BINOMIAL, law, k * eased * (1 - eased), trials, left.value + slopes * (eased - values))


def _proportional(kind: str, values: Array, us: Array, left: Quantity, slopes: Numbers, starts: Index) -> RowLaw:
    sizes, present = np.diff(starts, append=values.size), values != 0
    _require_squares(us[present])
    unit = float(
        np.median(abs(values[present]) if kind == SHARE else np.square(us / slopes)[present] / values[present])
    )
    values, slopes = values / unit, slopes * unit  # so that a root is that of a number of events
    with np.errstate(all="ignore"):
        k = np.where(present, us * us / (values * values if kind == SHARE else values), np.nan)
    k = np.where(present, k, np.repeat(np.fmax.reduceat(k, starts), sizes))
    least = np.repeat(np.minimum.reduceat(np.where(values == 0, np.inf, us * us), starts), sizes)
    return RowLaw(kind, _law(kind, k, values, left, slopes), np.where(values == 0, least, us * us))
