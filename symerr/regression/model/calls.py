"""The calls in a model, such as mean(x) and counts(N), worked out on its columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from symerr.arrays import Mask
from symerr.errors import SymerrError
from symerr.inputs.given import as_quantity
from symerr.inputs.interpreter import Model
from symerr.quantities.quantity import operand
from symerr.regression.model.equation import Terms
from symerr.regression.model.labels import Label, Labelled
from symerr.regression.model.row_errors import with_errors_of_its_column


def with_calls(
    given: Mapping[str, Any], formulas: Sequence[Terms], holds: Mask | None, groups: Labelled | None
) -> tuple[dict[str, Any], dict[Label, str]]:
    """The columns and the calls' results, and the cause for each group in which a call fails."""
    found, spoilt = dict(given), dict[Label, str]()
    for terms in formulas:
        for name, (call, inputs) in terms.calls.items():
            own = {each: given[each] for each in inputs}
            try:
                result = operand(np.empty(0)) if have_no_rows(own) and terms.is_row_by_row else call.evaluate(own)
            except SymerrError:
                if not terms.is_row_by_row:
                    raise
                result = _where_it_can(call, own, holds, groups, spoilt)
            others = {each: column for each, column in given.items() if each not in own}
            found[name] = with_errors_of_its_column(as_quantity(result, name), next(iter(own), ""), others)
    return found, spoilt


def have_no_rows(given: Mapping[str, Any]) -> bool:
    """Then a column's type is not known, as in the empty frame by which Dask describes its own."""
    return any([np.shape(column) == (0,) for column in given.values()])


def _where_it_can(
    call: Model, given: Mapping[str, Any], holds: Mask | None, groups: Labelled | None, spoilt: dict[Label, str]
) -> Any:
    """A call such as counts(N), without the rows that are not fitted and the groups in which it fails."""

    def of(wanted: Mask) -> Any:
        blank = np.where(wanted, 1.0, np.nan)
        return call.evaluate({n: each * blank if np.shape(each) == wanted.shape else each for n, each in given.items()})

    def without_failures(wanted: Mask, first: int, last: int) -> Mask:
        assert groups
        own = wanted & (groups.codes >= first) & (groups.codes < last)
        try:
            of(own)
        except SymerrError as error:
            if last - first > 1:
                middle = (first + last) // 2
                return without_failures(wanted, first, middle) | without_failures(wanted, middle, last)
            spoilt[groups.labels[first]] = error.message
            return np.zeros_like(own)
        return own

    if groups:
        return of(without_failures(np.ones(groups.codes.size, bool) if holds is None else holds, 0, len(groups.labels)))
    return call.evaluate(given) if holds is None else of(holds)
