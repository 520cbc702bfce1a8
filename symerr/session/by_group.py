"""The language's summaries as a table takes them: each row gets that of its own group."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from symerr.arrays import Index
from symerr.errors import SymerrError
from symerr.inputs.groups import readings
from symerr.inputs.interpreter import Procedures
from symerr.inputs.statistics import ALONG_ROWS, SUMMARIES
from symerr.propagation.weighted_mean import weighted_mean
from symerr.quantities.complex import ComplexQuantity
from symerr.quantities.grouping import groups_of
from symerr.quantities.quantity import Quantity

Reduced: TypeAlias = Quantity | ComplexQuantity


def _not_by_group(name: str, *columns: object) -> Quantity:
    raise SymerrError(f"{name} works on a whole column, and cannot be taken group by group")


def _by_group(reduce: Callable[..., Reduced], groups: Index | None, /, *given: object, by: object = None) -> Reduced:
    """Each row gets the mean, or other summary, of its own group."""
    if reduce is weighted_mean and by is None and not any(getattr(each, "shape", ()) for each in given):
        return reduce(*given)  # of constants
    if len(given) != 1:
        hint = "for the mean of two columns in each row, write (a + b)/2; for groups, write mean(a, by = b)"
        raise SymerrError("a summary takes one column", hint=hint)
    if by is not None and groups is not None:
        raise SymerrError("the table is in groups already", hint="give all the columns of labels to the table's own by")
    if by is not None:
        groups = groups_of(getattr(by, "value", by))[0]
    return reduce(*given) if groups is None else reduce(*given, by=groups)[groups]


def _readings_by_group(
    groups: Index | None, *series: object, by: object = None, s: object = None, dof: float | None = None
) -> object:
    if by is None and groups is None:
        return readings(*series, s=s, dof=dof)
    return _by_group(partial(readings, s=s, dof=dof), groups, *series, by=by)


def summaries_for(groups: Index | None) -> Procedures:
    """What takes the place of the usual functions of whole columns."""
    reductions = {**SUMMARIES, "weighted_mean": weighted_mean}
    return {
        **{name: partial(_by_group, each, groups) for name, each in reductions.items()},
        "readings": partial(_readings_by_group, groups),
        **{name: partial(_not_by_group, name) for name in ALONG_ROWS if groups is not None},
    }
