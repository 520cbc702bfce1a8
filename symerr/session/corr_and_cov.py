"""`corr` and `cov` in a formula: of two exact columns as data, and of anything else as errors, row by row."""

import numpy as np

from symerr.errors import SymerrError, warn_of
from symerr.graph.node import unit_of
from symerr.inputs.constructors import measured
from symerr.inputs.notation import is_exact
from symerr.inputs.statistics import numbers_for, sample_covariance
from symerr.propagation.covariance import correlation, covariance
from symerr.quantities.quantity import Quantity

_OF_THE_DATA = "for the data, write {0}(value(x), value(y)) or pearson x, y"


def _between(name: str, first: object, second: object) -> Quantity:
    a, b = numbers_for(name, first), numbers_for(name, second)
    are_columns, is_corr = a.ndim == b.ndim == 1, name == "corr"
    if are_columns and is_exact(a) and is_exact(b):
        return sample_covariance(a, b, as_correlation=is_corr)
    if are_columns and (is_exact(a) or is_exact(b)):
        message = f"with one uncertain column, {name} could be that of the data or that of their errors"
        raise SymerrError(message, hint=_OF_THE_DATA.format(name))
    found = (correlation if is_corr else covariance)(a, b, by_row=True)[..., 0, 1]
    if are_columns and not np.any(np.nan_to_num(found)):
        warn_of([f"this {name} is that of the columns' errors, which are independent; {_OF_THE_DATA.format(name)}"], 2)
    return measured(found, unit="" if is_corr else str(unit_of(a).as_difference() * unit_of(b).as_difference()))


def _corr(a: object, b: object) -> Quantity:
    return _between("corr", a, b)


def _cov(a: object, b: object) -> Quantity:
    return _between("cov", a, b)


CORR_AND_COV = {"corr": _corr, "cov": _cov}
