"""`fit`, and the route that each kind of data takes."""

from collections.abc import Collection, Mapping, Sequence
from typing import TypedDict, Unpack, overload

from symerr.quantities.foreign import is_lazy
from symerr.regression.fit import Fit
from symerr.regression.grouped import Fits
from symerr.regression.groups import fit_groups
from symerr.regression.model.columns import columns_for
from symerr.regression.model.request import Request, from_text
from symerr.regression.partitioned_groups import fit_partitioned_groups
from symerr.regression.partitions import fit_partitions
from symerr.regression.single import fit_columns


class _Options(TypedDict, total=False):
    where: str | None
    weights: str | None
    robust: bool
    start: Mapping[str, object] | None
    bounds: Mapping[str, object] | None
    rescale: bool
    parameters: Collection[str]
    functions: Mapping[str, object] | None


@overload
def fit(model: str | Sequence[str], data: object, *, by: None = None, **options: Unpack[_Options]) -> Fit: ...
@overload
def fit(model: str | Sequence[str], data: object, *, by: str, **options: Unpack[_Options]) -> Fits: ...
def fit(
    model: str | Sequence[str],
    data: object,
    *,
    where: str | None = None,
    by: str | None = None,
    weights: str | None = None,
    robust: bool = False,
    start: Mapping[str, object] | None = None,
    bounds: Mapping[str, object] | None = None,
    rescale: bool = False,
    parameters: Collection[str] = (),
    functions: Mapping[str, object] | None = None,
) -> Fit | Fits:
    """Fit an equation, several that share parameters, or a list of basis functions, to columns or a data frame.

    Names that the data lack are the parameters, with any that are listed in `parameters`. One that is written as
    `b[run]` has a value for each label of the column `run`. The result is a `Fit`; or with `by`, a column's name, it is
    `Fits`, with one for each group.

    `where` is a condition on the rows, as text. `weights` is a formula of the columns and of `fitted`, or "observed" to
    take each u just as it is stated. `robust` uses Huber's loss. Known uncertainties are absolute, unless `rescale`
    scales them to the scatter.

    `start` has starting values by name, and `bounds` has (low, high), with None for no limit. `functions` has any
    functions of your own that the model calls.

    >>> fit = se.fit("y = a + b*x", {"x": [1, 2, 3, 4, 5], "y": [1, 1, 2, 2, 4]})
    >>> fit.params
    {'a': -0.10 ± 0.64, 'b': 0.70 ± 0.19}
    >>> data = {"t": [0, 1, 2, 3, 4], "N": [98, 63, 35, 24, 12]}
    >>> se.fit("counts(N) = A*exp(-t/tau)", data).params
    {'A': 99.7 ± 8.8, 'tau': 1.99 ± 0.21}
    """
    typed = from_text(model, where, by, weights, functions)
    request = typed.with_options(robust, rescale, start or {}, bounds or {}, parameters)
    if type(data) is not dict and is_lazy(data):
        return (fit_partitioned_groups if by else fit_partitions)(request, data)
    return fit_in_memory(request, data)


def fit_in_memory(request: Request, data: object) -> Fit | Fits:
    equation, columns = columns_for(request, data)
    return (fit_groups if request.by else fit_columns)(request, equation, columns)
