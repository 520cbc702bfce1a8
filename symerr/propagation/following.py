"""How far uncertainties that obey no one law still follow their observed values.

If u was worked out from y, a row that reads low seems precise, and pulls a fit or a mean down. Rounding, a floor or a
factor for each row hides the law, but leaves signs of it. Each sign counts by degrees, so that no answer jumps.

What is found is an array (3, groups): the power of the value that u follows, its slope by the value, and by its size.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.program import Program
from symerr.arrays import Array, Index, Numbers, ramp
from symerr.graph.maps import totals_by
from symerr.primitives.scores import Law

# Each pair is where something starts to count, and where it counts in full.
_BIAS = 0.2, 0.4  # standard errors; with less, 95% intervals still hold over 93%
_EVIDENCE = 2.7, 3.3  # standard deviations
_RULED_OUT = 4.0, 5.0  # the same
_STATED = 0.0, 0.5  # the power of the value that u was stated to follow
_SAME_RATIO = 0.05, 0.01  # of the gap that chance would leave between two ratios
_WHOLE = 0.04, 0.02  # from a whole number
_MOST_ROWS = 0.4, 0.6  # the share of them that show a sign

_LUCKY_ROWS = 2  # that may show a sign by chance
_ODDS_OF_ANOTHER_LAW = 0.02  # against the root, or the share
_MOST_FACTOR = 16.0  # by which a variance may change
_ROWS_TO_SORT = 200
_WAYS = _BY_POWER, _, _ = tuple(np.eye(3)[:, :, None])
_USUAL_POWERS = 0.5, 1.0


def towards(following: Array, power: float, share: Array) -> Array:
    """This much of the way to a plain power."""
    return np.asarray(following + share * (power * _BY_POWER - following))


@dataclass(frozen=True)
class Rows:
    """Each of their groups, which count from 0, is judged apart."""

    values: Array
    us: Array  # all above zero
    groups: Index
    count: int = 1  # of groups
    stated_power: float = 0.0  # of the values, if the u were stated to follow them

    @cached_property
    def trust(self) -> float:
        """How much the stated power counts, from 0 to 1."""
        return float(ramp(self.stated_power, *_STATED))

    def totals(self, terms: Array) -> Array:
        return terms.sum(keepdims=True) if self.count == 1 else totals_by(self.groups, terms, self.count)

    def products(self, first: Array, second: Array) -> Array:
        """The `totals` of their product."""
        return first[None].dot(second) if self.count == 1 else self.totals(first * second)

    def squares(self, terms: Array) -> Array:
        return self.products(terms, terms)

    def spread(self, of_groups: Array) -> Array:
        return of_groups if self.count == 1 else of_groups[..., self.groups]

    @cached_property
    def sizes(self) -> Array:
        return np.array([float(self.us.size)]) if self.count == 1 else self.totals(np.ones(self.us.size))

    def law(self, following: Array, observed: Array, gains: Numbers = 1.0) -> Law:
        """The variances of a column that is `observed` where these rows are, and moves by `gains` as they do by one."""
        power, slope, by_size = self.spread(following)
        size = np.maximum(abs(self.values), self.us)
        signs = self.values / size
        rates = signs / size / gains, (slope + by_size * signs) / self.us / gains
        return Law(_program(), (observed, np.square(self.us * gains), 2 * power * np.ones(size.size), *rates))


@np.errstate(all="ignore")
def following_of(rows: Rows, residuals: Array, times_as_many: float = 1.0) -> Array:
    """Zeros where the u can be taken as stated. The rows may be a sample, of so many times as many."""
    most_bias = 2 * np.sqrt(times_as_many * rows.squares(residuals / np.maximum(abs(rows.values), rows.us)))
    most_bias = np.fmax(most_bias, 0)  # no usual law is steeper than a share; and a group may not have been fitted
    if most_bias.max() <= _BIAS[0]:
        return np.zeros((3, rows.count))
    found, bias, credit = _by_residuals(rows, residuals)
    bias = np.fmax(bias * times_as_many**0.5, rows.trust * found[0] * most_bias)
    bias *= rows.sizes / (rows.sizes + rows.trust * _LUCKY_ROWS)  # two or three results keep their classical weights
    found *= ramp(np.fmin(bias, most_bias), *_BIAS)
    some = slice(None, None, 1 + int(rows.sizes.max()) // _ROWS_TO_SORT)
    few = Rows(rows.values[some], rows.us[some], rows.groups[some], rows.count)
    # Any u has twins once it is rounded to a percentage, so those count only if the residuals allow their power.
    signs = [(power, ramp(_with_twins(few, power), *_MOST_ROWS) * credit[power]) for power in _USUAL_POWERS]
    for power, sign in *signs, (0.5, ramp(_counted(few), *_MOST_ROWS)):
        found = towards(found, power, sign * ramp(power * most_bias, *_BIAS))
    return found


class _Shown(NamedTuple):
    following: Array
    bias: Array  # in standard errors
    credit: dict[float, Array]  # for each usual power: 1, or down to 0 as the residuals rule it out


def _by_residuals(rows: Rows, residuals: Array) -> _Shown:
    """By regression of log u on the residuals, since an honest u is independent of its row's.

    Each of the three ways to follow is tried alone, and so are the root and the share. Their likelihoods average them.
    A stated power needs no evidence, but competes with none at all: any u can be written as a percentage.
    """
    trend, standard = _trend(rows, rows.values - residuals), residuals / rows.us
    chance, dof = _unexplained(rows, np.log(rows.us), trend), np.maximum(rows.sizes - 4, 0.5)
    total, scatter, t = rows.squares(chance), rows.squares(standard) / dof, np.zeros(rows.count)
    scatter *= np.maximum(scatter, 1)  # what is beyond the u may be the curve's own misses, which prove nothing
    powers = [(power, 1.0) for power in _USUAL_POWERS] + [(rows.stated_power, rows.trust), (0.0, rows.trust)]
    laws, misfits, odds = [], [], []
    for way, rates in zip(_WAYS, _rates(rows.values / rows.us - standard)):
        moves = _unexplained(rows, rates * standard, trend)  # of log u, if it followed wholly in this way
        across, square = rows.products(moves, chance), rows.squares(moves)
        best = np.fmin(np.fmax(across / square, 0), 1)
        moves *= rows.spread(best)
        moves -= chance
        moves *= rates  # and now they are the errors of `across`
        t = np.fmax(t, across / np.sqrt(scatter * rows.squares(moves)))
        plain = [(np.full(rows.count, power), prior) for power, prior in powers if prior and way is _BY_POWER]
        for amount, prior in (best, _ODDS_OF_ANOTHER_LAW), *plain:
            laws.append(way * amount)
            misfits.append(total * (1 + 1e-9) - amount * (2 * across - amount * square))
            odds.append([prior])
    evidence = np.sqrt((dof - 0.5) * np.log1p(t * t / dof))  # Wallace's normal deviate for Student's t
    least = np.min(misfits, axis=0)
    weights = odds * (misfits / least) ** (-dof / 2)
    found = np.einsum("lg,lkg->kg", weights, laws) / weights.sum(axis=0)
    found *= np.fmax(ramp(evidence, *_EVIDENCE), rows.trust)
    doubts = np.sqrt(np.fmax(dof * np.log(misfits[1 : 1 + len(_USUAL_POWERS)] / least), 0))
    credit = dict(zip(_USUAL_POWERS, 1 - ramp(doubts, *_RULED_OUT)))
    return _Shown(np.nan_to_num(found), 2 * np.sqrt(np.fmax(total - least, 0)), credit)


def _rates(fitted: Array) -> list[Numbers]:
    """In each way to follow, how far log u moves when a row moves by its u. `fitted` is in units of that u."""
    signs = np.clip(fitted, -1, 1)
    return [signs / np.maximum(abs(fitted), 1), 1.0, signs]


def _trend(rows: Rows, fitted: Array) -> list[Array]:
    """Orthonormal terms of a parabola in the logarithm of the fitted value, or near zero in that value itself."""
    least_u = np.full(rows.count, np.inf)
    np.minimum.at(least_u, rows.groups, rows.us)
    terms: list[Array] = []
    logs = _unexplained(rows, np.arcsinh(fitted / rows.spread(least_u)), terms)
    for term in logs, logs * logs:
        _unexplained(rows, term, terms)
        term /= rows.spread(np.sqrt(rows.squares(term) + 1e-18 * rows.sizes))  # one that is only rounding stays small
        terms.append(term)
    return terms


def _unexplained(rows: Rows, column: Array, orthonormal: list[Array]) -> Array:
    """By a constant and those others. The column is overwritten, since new long arrays cost more than this work."""
    column -= rows.spread(rows.totals(column) / rows.sizes)
    for other in orthonormal:
        column -= other * rows.spread(rows.products(other, column))
    return column


def _with_twins(rows: Rows, power: float) -> Array:
    """The share of the rows whose u over this power of the value is nearer another row's than chance would put it."""
    logs = power * np.log(abs(rows.values))
    ratios = np.log(rows.us) - logs
    order = np.lexsort((logs, ratios, rows.groups))
    groups, sizes = rows.groups[order], rows.sizes
    by_chance = np.minimum(abs(np.diff(logs[order])), power * (rows.us / abs(rows.values))[order[1:]])
    twins = ramp(np.diff(ratios[order]) / by_chance * sizes[groups[1:]], *_SAME_RATIO) * (np.diff(groups) == 0)
    return totals_by(groups[1:], np.nan_to_num(twins), rows.count) / (sizes + _LUCKY_ROWS)


def _counted(rows: Rows) -> Array:
    """The share of the rows whose (y/u)² is whole, as a rate's is. A whole y/u, as round numbers give, says nothing."""
    ratios = np.minimum(abs(rows.values / rows.us), 1e4)
    whole, round_ones = (ramp(abs(each - np.rint(each)), *_WHOLE) for each in (ratios * ratios, ratios))
    return rows.totals(whole * (1 - round_ones)) / (rows.totals(1 - round_ones) + _LUCKY_ROWS)


@cache
def _program() -> Program:
    builder = FoldingBuilder()
    fitted, observed, variance, power, *rates = inputs = builder.inputs(6)
    change = builder.add("sub", fitted, observed)
    grown, sloped = (builder.add("add", builder.const(1), builder.add("mul", rate, change)) for rate in rates)
    powered = builder.add("pow", builder.add("abs", grown), power)
    factor = builder.add("mul", powered, builder.add("mul", sloped, sloped))
    factor = builder.add(
        "max", builder.add("min", factor, builder.const(_MOST_FACTOR)), builder.const(1 / _MOST_FACTOR)
    )
    return builder.finish(inputs, [builder.add("mul", variance, factor)])
