"""The result of a fit for each group."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from symerr.arrays import Array, Index
from symerr.document.model import Block, Heading, Inline, Number, Paragraph, Symbol, Table, Text
from symerr.document.result import Result
from symerr.errors import SymerrError, counted, did_you_mean, listed
from symerr.primitives.linear import Gather
from symerr.quantities.display import shown
from symerr.quantities.labels import Axis, with_labels
from symerr.quantities.quantity import Quantity
from symerr.regression.fit import Fit
from symerr.regression.model.fit_model import FitModel
from symerr.regression.model.labels import Label
from symerr.regression.results.prediction import Scope, curve_at, given_predictors
from symerr.sampling.distributions import coverage_factor

_GROUPS_SHOWN, _FAILURES_SHOWN = 40, 5


@dataclass
class GroupFigures:
    """Plain numbers, with the groups along the last axis. A group that failed has NaN."""

    labels: list[Label]
    names: Sequence[str]
    values: Array  # (parameters, groups)
    errors: Array
    rows: Index
    s: Array
    failed: dict[Label, str]
    left_out: int = 0
    weighting: str = ""


class GroupSource(Protocol):
    """What has the groups' rows."""

    def node(self) -> Quantity:
        """All the values, as functions of the rows."""

    def fit(self, group: int) -> Fit: ...

    @property
    def scope(self) -> Scope: ...


class NoSuchGroup(SymerrError, KeyError):
    """Also a KeyError, as a mapping raises."""


class Fits(Result):
    """What `fit` gives with `by`: a fit for each group. `fits[label]` is the whole `Fit` of one.

    `labels` are the groups' labels in sorted order, and `n`, `dof` and `s` are arrays in that order. A group that
    cannot be fitted is a missing row, and `failed` gives the cause by its label.

    >>> data = {"x": [1, 2, 3, 1, 2, 3], "y": [2.1, 4, 6.1, 3, 6.1, 8.9], "run": [1, 1, 1, 2, 2, 2]}
    >>> fits = se.fit("y = b*x", data, by="run")
    >>> fits.labels, fits.params["b"]
    ([1, 2], [2.029 ± 0.017, 2.993 ± 0.026])
    """

    name: str | None = None  # at the prompt
    full = False
    remarks: Sequence[str] = ()

    def __init__(self, model: FitModel, by: str, figures: GroupFigures, source: GroupSource) -> None:
        self.model, self.by, self._figures, self._source = model, by, figures, source
        self.labels, self.failed, self.left_out = figures.labels, figures.failed, figures.left_out
        self.n, self.dof, self.s = figures.rows, figures.rows - len(figures.names), figures.s

    @cached_property
    def params(self) -> dict[str, Quantity]:
        """Each parameter by name, as a column with a row for each group."""
        figures, axis, found = self._figures, Axis(None, None, tuple(map(str, self.labels))), {}
        for position, (name, values, errors) in enumerate(zip(figures.names, figures.values, figures.errors)):
            rows = position * values.size + np.arange(values.size)
            origin = Gather(rows, self.model.units[name.partition("[")[0]], name)
            found[name] = with_labels(Quantity.unbuilt(values, origin, (self._source.node,), errors), (axis,))
        return found

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[Label]:
        return iter(self.labels)

    def __getitem__(self, label: Label) -> Fit:
        if label not in self.labels:
            known = list(map(str, self.labels))
            hint = did_you_mean(str(label), known) or f"the groups are {listed(known)}"
            raise NoSuchGroup(f"there is no {self.by} {label!r}", hint=hint)
        if label in self.failed:
            raise SymerrError(f"{self.by} {label} could not be fitted: {self.failed[label]}")
        return self._source.fit(self.labels.index(label))

    def predict(self, /, **x: object) -> Quantity:
        """The mean of the left side for each group, at one value of each variable or at one for each group.

        >>> data = {"x": [1, 2, 3, 1, 2, 3], "y": [2.1, 4, 6.1, 3, 6.1, 8.9], "run": [1, 1, 1, 2, 2, 2]}
        >>> se.fit("y = b*x", data, by="run").predict(x=2)
        [4.057 ± 0.035, 5.986 ± 0.052]
        """
        if self.model.equation.levels or len(self.model.equation.texts) > 1:
            raise SymerrError("these fits predict one group at a time", hint="write fits[label].predict(...)")
        return curve_at(self.model, self.params, self._source.scope, given_predictors(self.model, x))

    def blocks(self) -> list[Block]:
        figures, units = self._figures, [each.unit for each in self.params.values()]
        rows: list[list[Text]] = []
        for group, label in enumerate(self.labels[:_GROUPS_SHOWN]):
            cells = estimates_shown(self, group)
            rows.append(
                [str(label), *cells, str(self.n[group]), "" if np.isnan(self.s[group]) else Number(self.s[group], 3)]
            )
        names: list[Text] = [[Symbol(name), f" ({unit})" * bool(unit)] for name, unit in zip(figures.names, units)]
        sizes = f"{counted(int(self.n.sum()), 'row')} in {counted(len(self), 'group')}"
        missing = f" ({self.left_out:,} with missing values left out)" * bool(self.left_out)
        first = f" The first {_GROUPS_SHOWN} are shown." * (len(self) > _GROUPS_SHOWN)
        failures = [f"{self.by} {label} could not be fitted: {cause}." for label, cause in self.failed.items()]
        more = [f"{len(failures) - _FAILURES_SHOWN:,} more could not be fitted."] * (len(failures) > _FAILURES_SHOWN)
        return [
            Heading(f"Fits of {self.model.equation.text} for each {self.by}"),
            Paragraph(f"{sizes}{missing}. {figures.weighting}{first}"),
            *map(Paragraph, self.model.notes),
            Table([Symbol(self.by), *names, "rows", Symbol("s")], rows),
            *(Paragraph(text, caution=True) for text in (*failures[:_FAILURES_SHOWN], *more)),
            *map(Paragraph, self.remarks),
        ]

    def data(self) -> Mapping[str, object]:
        failed = {str(label): cause for label, cause in self.failed.items()}
        labels = [label if isinstance(label, int | float) else str(label) for label in self.labels]
        found = {"model": self.model.equation.text, "by": self.by, "labels": labels, "params": self.params}
        return found | {"n": self.n, "s": self.s, "failed": failed}


def estimates_shown(fits: Fits, group: int) -> list[Inline]:
    """An expanded style takes Student's t, as a fit's summary does."""

    def cell(column: Quantity) -> Inline:
        value, u = np.ravel(column.value).item(group), np.ravel(column.u).item(group)
        return "" if np.isnan(value) else shown(value, u, "", lambda: coverage_factor(0.95, float(column[group].dof)))

    return list(map(cell, fits.params.values()))
