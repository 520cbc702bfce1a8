"""Variance components from a one-way design (JCGM 100, H.5)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from symerr.document.model import Block, Number, Paragraph, Symbol, Table, Text, Words, uncertainty
from symerr.document.result import Result
from symerr.errors import SymerrError
from symerr.graph.node import unit_of
from symerr.graph.sources import new_source
from symerr.inputs.groups import as_readings
from symerr.inputs.repeats import in_groups, warn_of_equal_readings
from symerr.laboratory.tabular import as_spread, mean_line
from symerr.propagation.arguments import title
from symerr.quantities.labels import library_of
from symerr.quantities.quantity import Quantity
from symerr.regression.results.phrases import LEAST_P, LEAST_P_IN_A_REPORT, p_stated
from symerr.regression.results.significance import Significance, f_test
from symerr.units.unit import parse_unit


@dataclass(frozen=True, repr=False)
class Anova(Result):
    """The scatter within groups and between them, the test that they differ, and their mean."""

    name: str | None
    groups: int
    n: int
    f: Significance  #: the test that the groups have one mean
    within: float  #: the standard deviation of repeats
    between: float  #: that of the groups' true means; zero if the repeats explain their scatter
    mean_squares: tuple[float, float]  #: between and within
    mean: Quantity

    @property
    def total(self) -> float:
        """The standard deviation of one reading in a new group: the reproducibility, or intermediate precision."""
        return math.hypot(self.within, self.between)

    def figures(self) -> dict[str, Quantity]:
        """What the prompt keeps under a name."""
        spreads = {"within": self.within, "between": self.between, "total": self.total}
        return {"mean": self.mean} | {name: as_spread(size, self.mean) for name, size in spreads.items()}

    def data(self) -> dict[str, object]:
        return {**super().data(), "total": self.total}

    def report_blocks(self) -> list[Block]:
        return self.blocks(LEAST_P_IN_A_REPORT)

    def blocks(self, least_p: float = LEAST_P) -> list[Block]:
        step, (between, within) = str(unit_of(self.mean).as_difference()), self.mean_squares
        rows: list[list[Text]] = [
            [Words("between groups", Symbol("s_B")), Number(self.groups - 1), Number(between)],
            [Words("within groups", Symbol("s_W")), Number(self.n - self.groups, None), Number(within)],
            [Words("total", Symbol("s")), "", ""],
        ]
        for row, deviation in zip(rows, (self.between, self.within, self.total)):
            row.append(uncertainty(deviation, step))
        header = [Words("scatter"), Words("dof", Symbol("nu")), Words("mean square", "MS")]
        caption = [Words("Variance components of "), title(self.name)]
        verdict = Words(f"; the groups {'differ' if self.f.p < 0.05 else 'do not differ'} at the 5% level.")
        test = Paragraph([Symbol("F"), " = ", Number(self.f.statistic), ", ", p_stated(self.f.p, least_p), verdict])
        return [Table([*header, Words("standard deviation", Symbol("s"))], rows, caption), test, mean_line(self.mean)]


def anova(readings: object, by: object = None, *, unit: str | None = None) -> Anova:
    """Tell the scatter within groups of readings from that between them (JCGM 100, H.5).

    `by` has a label for each reading, such as its day. Without it, give a matrix with a row for each group, or a
    mapping. The mean is that of the groups' means. Its u comes from their scatter, but is never less than the repeats
    imply.

    >>> found = se.anova([1, 3, 5, 7, 10, 12], by=[1, 1, 2, 2, 3, 3])
    >>> round(found.within, 2), round(found.between, 2), found.mean
    (1.41, 4.4, 6.3 ± 2.6)
    """
    if library_of(readings) in ("pandas", "polars", "pyarrow") and hasattr(readings, "columns"):
        hint = "write anova(frame.x, by=frame.day); or, if each column is a group, anova(frame.to_numpy().T)"
        raise SymerrError("the groups of a data frame could be its rows or its columns", hint=hint)
    if isinstance(readings, Mapping):
        readings = [list(group) if np.ndim(group) else [group] for group in readings.values()]
    column = as_readings(readings, unit)
    if by is None and column.ndim != 2:
        raise SymerrError("anova needs the group of each reading", hint="write anova x, by = day")
    groups, _ = in_groups(column, by, 1 if by is None else None)
    sizes, means = groups.sizes[groups.sizes > 0], groups.means[groups.sizes > 0]
    if (count := sizes.size) < 2:
        raise SymerrError(f"anova needs at least 2 groups, not {count}", hint="for one group, use readings")
    within, n, changes = groups.pooled, int(sizes.sum()), means - means[0]
    explained = float(np.hypot.reduce(np.sqrt(sizes) * abs(changes - sizes @ changes / n)))
    if not (within or explained):
        raise SymerrError("the readings are all equal, so there is no scatter to analyse", hint="use the resolution")
    if not within:
        warn_of_equal_readings(" in each group")
    among = explained / math.sqrt(count - 1)
    usual_size = (n - float(sizes @ sizes) / n) / (count - 1)
    between = among * math.sqrt((1 - (within / among) ** 2) / usual_size) if among > within else 0.0
    scatter = float(np.hypot.reduce(abs(changes - changes.mean()))) / math.sqrt(count - 1)
    u = max(scatter, within * math.sqrt(np.mean(1 / sizes))) / math.sqrt(count)
    own = unit_of(column) or parse_unit(unit)
    mean = new_source(float(means[0] + changes.mean()), u, unit=own, dof=count - 1.0, name="mean", evaluation="A")
    test = f_test("equal means", explained, count - 1, within * math.sqrt(n - count), n - count)
    return Anova(column.name, count, n, test, within, between, (among * among, within * within), Quantity.of(mean))
