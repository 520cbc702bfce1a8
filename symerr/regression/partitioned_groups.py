"""A fit for each group of a Dask frame. The rows of each group are brought into one partition, and fitted there."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from symerr.errors import SymerrError
from symerr.quantities.grouping import groups_of
from symerr.quantities.quantity import Quantity
from symerr.regression.fit import Fit
from symerr.regression.grouped import Fits, GroupFigures
from symerr.regression.groups import Groups, require_one_fitted
from symerr.regression.model.columns import columns_for
from symerr.regression.model.data import models_for
from symerr.regression.model.request import Request
from symerr.regression.partitions import over_partitions, require_row_by_row
from symerr.regression.results.prediction import Scope
from symerr.regression.single import no_row_chosen

if TYPE_CHECKING:
    import dask.dataframe as dd
    import pandas as pd


def _groups_in(request: Request, frame: "pd.DataFrame") -> Groups:
    return Groups(request, *columns_for(request, frame))


def _figures(request: Request, frame: "pd.DataFrame") -> GroupFigures:
    return _groups_in(request, frame).figures


@dataclass
class _InMemory:
    """The groups with their rows, which are read when they are first needed."""

    request: Request
    frame: "dd.DataFrame"

    @cached_property
    def _groups(self) -> Groups:
        return _groups_in(self.request, self.frame.compute())

    def node(self) -> Quantity:
        return self._groups.node()

    def fit(self, group: int) -> Fit:
        return self._groups.fit(group)

    @property
    def scope(self) -> Scope:
        return self._groups.scope


def fit_partitioned_groups(request: Request, frame: "dd.DataFrame") -> Fits:
    """Only the figures come back. The rows are read into memory if more than values and errors is asked for."""
    import pandas as pd

    from symerr.tables.headers import read_headers

    require_row_by_row(request, frame)
    equation, columns = columns_for(request, frame._meta)
    if equation.levels:
        raise SymerrError("on Dask, a fit takes no levels", equation.span)
    headers = [header for header in read_headers(list(map(str, frame.columns)))[0] if header.name in request.reads]
    (by,) = [frame.columns[header.position] for header in headers if header.name == request.by]
    frame = frame[[frame.columns[at] for at in sorted({at for header in headers for at in header.positions})]]
    found = over_partitions(partial(_figures, request), frame.shuffle(on=by))
    left_out, parts = sum(part.left_out for part in found), [part for part in found if part.labels]
    if not parts:
        raise no_row_chosen(request.where) if request.where else SymerrError(f"no row has a {request.by}")
    labels = [label for part in parts for label in part.labels]
    in_order = pd.Series(labels, dtype=frame[by].dtype if getattr(frame[by].dtype, "ordered", False) else object)
    order, model = np.argsort(groups_of(in_order)[0]), models_for(equation, columns)[0]

    def joined(name: str) -> Any:
        return np.concatenate([getattr(part, name) for part in parts], axis=-1)[..., order]

    failed = {label: cause for part in parts for label, cause in part.failed.items()}
    labels, weighting = [labels[at] for at in order], max([part.weighting for part in parts], key=len)
    values, errors, rows, s = map(joined, ("values", "errors", "rows", "s"))
    failed = {label: failed[label] for label in labels if label in failed}
    figures = GroupFigures(labels, model.parameters, values, errors, rows, s, failed, left_out, weighting)
    require_one_fitted(request, figures)
    return Fits(model, request.by or "", figures, _InMemory(request, frame))
