"""One value from the results of several laboratories or methods, which may disagree by more than they claim."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symerr.arrays import Array
from symerr.document.model import Block, Inline, Measure, Number, Paragraph, Symbol, Table, Text, Words, uncertainty
from symerr.errors import SymerrError, counted
from symerr.first_order.chain_rule import jacobian
from symerr.first_order.moments import are_rows_independent, require_matrix_allowed
from symerr.graph.maps import Sums, totals_by
from symerr.graph.node import unit_of
from symerr.graph.sources import Group, Source, key_for, new_key, new_source
from symerr.graph.walk import rebuilt
from symerr.inputs.given import as_quantity, plain_number
from symerr.inputs.repeats import vector_norm
from symerr.kernels.operations import least
from symerr.laboratory.tabular import Tabular, as_spread, headed, mean_line, row_names, shown_rows
from symerr.primitives.linear import SegmentSum
from symerr.propagation.weighting import own_covariance, parts_of, shared_at, shared_factor
from symerr.quantities.arguments import as_factor
from symerr.quantities.display import factor_in
from symerr.quantities.operations import apply_elementary
from symerr.quantities.quantity import Quantity
from symerr.regression.model.row_errors import column_beneath
from symerr.regression.results.phrases import LEAST_P, LEAST_P_IN_A_REPORT, p_stated

METHODS = {"PM": "Paule and Mandel", "DL": "DerSimonian and Laird"}
_ONE_VARIABLE = np.ones((1, 1))


@dataclass(frozen=True, repr=False)
class Consensus(Tabular):
    """A consensus value, with each participant's deviation from it."""

    results: Quantity
    labels: Sequence[str]
    method: str
    mean: Quantity
    tau: float  #: the standard deviation that the participants' own uncertainties leave unexplained
    chi2: float  #: about the weighted mean, from the uncertainties as stated
    dof: int
    k: float  #: of the U in En

    @property
    def p(self) -> float:
        """The chance of so large a χ², if the results agree within their uncertainties."""
        from scipy.special import chdtrc

        return float(chdtrc(self.dof, self.chi2))

    @cached_property
    def deviations(self) -> Quantity:
        """Each result less the mean, with their correlation."""
        return (self.results - self.mean).named("d")

    @property
    def En(self) -> Array:
        """Each deviation over its expanded uncertainty. Beyond ± 1, a result does not bear out its claim."""
        return np.asarray(self.deviations.value / (self.k * self.deviations.u))

    def figures(self) -> dict[str, Quantity]:
        """What the prompt keeps under a name."""
        tau = as_spread(self.tau, self.mean)
        return {"mean": self.mean, "tau": tau, "deviations": self.deviations, "En": as_quantity(self.En)}

    def data(self) -> Mapping[str, object]:
        return {**super().data(), "p": self.p, "deviations": self.deviations, "En": self.En}

    def _labels(self) -> list[str]:
        return list(self.labels) or list(map(str, range(self.results.size)))

    def _numbers(self) -> dict[str, Array]:
        results, deviations = self.results, self.deviations
        figures = {"value": results.value, "u": results.u, "deviation": deviations.value}
        figures["U_deviation"] = self.k * deviations.u
        return {headed(name, results.unit): np.array(each) for name, each in figures.items()}

    def columns(self) -> Mapping[str, object]:
        return {"participant": self._labels(), **self._numbers(), "En": self.En}

    def report_blocks(self) -> list[Block]:
        return self.blocks(LEAST_P_IN_A_REPORT)

    def blocks(self, least_p: float = LEAST_P) -> list[Block]:
        results, step = self.results, str(unit_of(self.results).as_difference())
        labels, (values, us, deviations, expanded), scores = self._labels(), self._numbers().values(), self.En

        def cells(row: int) -> list[Text]:
            if math.isnan(values[row]):
                return [labels[row], *[""] * 5]
            deviation = Number(deviations[row], None, step, expanded[row]), uncertainty(expanded[row], step)
            score = Number(scores[row], decimals=2), Words("outside", "!") if abs(scores[row]) > 1 else ""
            result = Measure(values[row], us[row], results.unit, factor_in(row, results.coverage_factor))
            return [labels[row], result, *deviation, *score]

        header: list[Text] = [Words("participant"), Words("result", Symbol("x")), Words("deviation", Symbol("d"))]
        header += [[Symbol("U"), " (", Symbol("k"), " = ", Number(self.k, 3), ")"], Symbol("E_n"), ""]
        caption = [Words("Consensus by "), Words(METHODS[self.method], self.method)]
        test: list[Inline] = [Symbol("χ²"), " = ", Number(self.chi2), Words(f" with {self.dof} dof"), ", "]
        excess: list[Inline] = [
            Words("; unexplained scatter ", "; "),
            Symbol("τ"),
            " = ",
            uncertainty(self.tau, step),
        ]
        table = Table(header, shown_rows(results.size, cells), caption, "lrrrrl")
        return [table, mean_line(self.mean), Paragraph([*test, p_stated(self.p, least_p), *excess])]


def consensus(results: object, method: str = "PM", *, labels: object = None, k: float = 2.0) -> Consensus:
    """One value from results that may disagree by more than they claim: their mean, weighted by u² + τ².

    τ is the scatter that is left unexplained, by Paule and Mandel ("PM") or by DerSimonian and Laird ("DL"). The
    results are a column with its `labels`, a list of quantities, or a mapping from the participants' names. `k` is the
    coverage factor in each En.

    >>> found = se.consensus(se.measured([34.3, 32.9, 32.4, 35.8], [1.0, 0.7, 0.3, 0.4]))
    >>> found.mean, round(found.tau, 1)
    (33.84 ± 0.80, 1.5)
    """
    if (chosen := str(method).upper()) not in METHODS:
        raise SymerrError(f"there is no method {method}", hint='use "PM" or "DL"')
    column, names = _participants(results, labels)
    (rows,) = np.equal(column.value, column.value).nonzero()
    if rows.size < 2:
        raise SymerrError(f"a consensus needs at least 2 results, not {rows.size}")
    present = column if rows.size == column.size else column[rows]
    values, us = np.asarray(present.value), np.asarray(present.u)
    if not least(us) > 0:
        message = f"every result needs an uncertainty, but index {rows[np.argmin(us > 0)]} has none"
        raise SymerrError(message, hint="for groups of plain readings, use anova")
    tau, chi2, weights = _estimates(present, values, us, chosen)
    mean = _mean(present, weights, tau, chi2)
    return Consensus(column, names, chosen, mean, tau, chi2, rows.size - 1, as_factor(plain_number(k)))


def _mean(results: Quantity, weights: Array, tau: float, chi2: float) -> Quantity:
    """Only their scatter vouches for the results' own errors, even if τ is zero, so those rest on its dof too.

    Where a few results carry the weight, it matters how far those few are off, of which the others say little.
    """
    unit, squares, source = unit_of(results), float(weights.dot(weights)), results.origin
    own = {source} if isinstance(source, Source) else set(parts_of(results).own.sources())
    keys = sorted(map(int, own))
    scatter = key_for("tau", f"{chi2:.9g}", *keys)  # every consensus of these results shares it
    pooled = {"dof": max(1.0, min(weights.size - 1.0, 1 / squares)), "pool": scatter, "evaluation": "A"}

    def on_the_scatter(node: Quantity) -> Quantity | None:
        if not isinstance(source := node.origin, Source) or source not in own:
            return None
        return Quantity.of(source.twin(new_key(), distribution="normal", form=(), batches=None, **pooled))

    rows = on_the_scatter(results) or rebuilt([results], on_the_scatter)[0]
    mean = _weighted(rows, weights, None if tau else "mean")
    if tau:
        column, kept, _ = column_beneath(results, ())
        # Each participant has an unexplained effect, which is the same in a consensus of only some of them.
        group = Group(_ONE_VARIABLE, key_for("effects", column.size, *keys))
        stated = {"name": "tau", "unit": unit.as_difference(), "description": "Unexplained scatter"}
        effects = Quantity.of(new_source(np.zeros(column.size), tau, group=group, **stated, **pooled))
        unexplained = _weighted(effects, weights if kept is None else totals_by(kept, weights, column.size))
        mean = apply_elementary("add", mean, unexplained, name="mean")
    if isinstance(source, Source):  # independent rows need no chain rule
        mean.known_u = math.hypot(tau * math.sqrt(squares), vector_norm(weights * source.u))
    return mean


def _weighted(column: Quantity, weights: Array, name: str | None = None) -> Quantity:
    summing = SegmentSum("weighted_mean", Sums((1, weights.size), weights), (), unit_of(column), name)
    return Quantity.made(float(weights.dot(column.value)), summing, (column,))


def _participants(results: object, labels: object) -> tuple[Quantity, Sequence[str]]:
    if isinstance(results, Mapping):
        results, labels = list(map(as_quantity, results.values())), list(results) if labels is None else labels
    if isinstance(results, list | tuple) and all([isinstance(each, Quantity) for each in results]):
        results, names = list(results), [each.name for each in results]
        labels = names if labels is None and all(names) else labels
    column = as_quantity(results)
    if column.ndim != 1:
        raise SymerrError("a consensus needs a column of at least 2 results")
    given = row_names(column) if labels is None else np.asarray(getattr(labels, "value", labels)).ravel().tolist()
    if len(given) not in (0, column.size):
        raise SymerrError(f"{column.size:,} results cannot have {counted(len(given), 'label')}")
    return column, [f"{each:.15g}" if isinstance(each, float) else str(each) for each in given]


@np.errstate(over="ignore")
def _estimates(results: Quantity, values: Array, us: Array, method: str) -> tuple[float, float, Array]:
    """τ, χ² and the weights. Correlated results are first turned into independent combinations of themselves."""
    best = us.argmin()
    scale = math.sqrt(us.item(best)) * math.sqrt(us.item(us.argmax()))
    variances, ones, changes = np.square(us / scale), np.ones(values.size), (values - values.item(best)) / scale
    axes = None
    if not (isinstance(results.origin, Source) or are_rows_independent(jacobian(results))):
        variances, axes = _combinations(results, float(np.average(values, weights=(us[best] / us) ** 2)), scale)
        ones, changes = ones @ axes, changes @ axes

    def chi2_and_slope(excess: float) -> tuple[float, float]:
        totals = variances + excess
        shares = ones / totals
        residuals = changes - ones * (shares.dot(changes) / shares.dot(ones))
        pulls = residuals / totals
        return float(pulls.dot(residuals)), -float(pulls.dot(pulls))

    dof, excess = values.size - 1, 0.0
    stated, slope = chi2_and_slope(excess)
    if not math.isfinite(slope):
        raise SymerrError("these results differ by too many orders of magnitude more than their uncertainties")
    if method == "PM":
        chi2 = stated
        while chi2 > dof * (1 + 1e-12):  # 1/χ² is concave, so Newton's steps on it rise to the root from below
            excess -= chi2 / slope * (chi2 / dof - 1)
            chi2, slope = chi2_and_slope(excess)
    elif stated > dof:
        shares = ones * ones / variances
        # Each pair of results counts once. The usual difference of two sums could lose every digit.
        before, weights = shares.cumsum(), 1 / variances
        pairs = weights[1:].dot(before[:-1]) + shares[1:].dot(weights.cumsum()[:-1])
        excess = (stated - dof) * float(before[-1] / pairs)
    weights = ones / (variances + excess)
    weights = weights if axes is None else axes @ weights
    return scale * math.sqrt(excess), stated, weights / weights.sum()


def _combinations(results: Quantity, centre: float, scale: float) -> tuple[Array, Array]:
    """The variances of independent combinations of the results, in units of scale², and those combinations."""
    require_matrix_allowed(results.size)
    parts = parts_of(results)
    own = own_covariance(results, parts.own)
    shared = shared_factor(shared_at(results, parts, np.full(results.size, centre)), np.ones(1)) / scale
    variances, axes = np.linalg.eigh((np.diag(own) if own.ndim == 1 else own) / scale / scale + shared @ shared.T)
    if variances[0] < 1e-13 * variances[-1]:
        raise SymerrError("some of these results are fully correlated, so they are not separate results")
    return variances, axes
