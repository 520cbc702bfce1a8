"""Any library's numbers as a quantity, with their unit and labels, and with the correlations of any ufloats."""

from typing import Any

import numpy as np

from symerr.errors import SymerrError
from symerr.exchange.with_uncertainties import from_uncertainties
from symerr.quantities.foreign import Contents, contents_of
from symerr.quantities.holders import is_holder
from symerr.quantities.labels import common_labels, labels_of, library_of, with_labels
from symerr.quantities.operations import apply_elementary
from symerr.quantities.quantity import Quantity, holds_quantities, operand


def from_library(given: Any, name: str | None = None) -> Quantity:
    if isinstance(given, float | int | tuple) or type(given) is Quantity or holds_quantities(given) or is_holder(given):
        return operand(given, name)
    contents = cells, unit, labels = contents_of(given, name or "a value")
    kinds = _kinds(cells)
    if any(hasattr(kind, "std_dev") for kind in kinds):
        plain = from_uncertainties(cells)
    elif Quantity in kinds:
        plain = operand(cells)
    else:
        return operand(contents, name)
    if unit and plain.unit:  # as pint makes of its own quantity times one of ours
        plain = plain * operand(Contents(1.0, unit))
    elif unit:
        plain = apply_elementary("unit", plain, data=unit)
    elif plain is cells:  # one of ours that was only wrapped, and must not take the labels itself
        plain = apply_elementary("same", plain, name=plain.name)
    return with_labels(plain, common_labels([labels, labels_of(plain)]))


def from_pandas(series: object) -> Quantity:
    """A series as an array quantity, or a frame as a matrix. It remembers the index. Plain numbers are exact.

    >>> series = se.measured([1.0, 2.0], 0.1).to_pandas()
    >>> se.from_pandas(2 * series)
    [2.00 ± 0.20, 4.00 ± 0.20]
    """
    if library_of(series) != "pandas":
        raise SymerrError(f"from_pandas takes a series or a frame, not {type(series).__name__}")
    return from_library(series)


def _kinds(cells: object) -> set[type]:
    if type(cells) is np.ndarray and cells.dtype == object:
        return set(map(type, cells.flat))
    return set(map(type, cells if isinstance(cells, list) else [cells]))
