"""Other libraries' arrays, taken apart. What they carry besides numbers is understood or refused, never dropped."""

import math
import numbers
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from symerr.errors import SymerrError
from symerr.quantities.labels import Labels, common_labels, labels_of, library_of
from symerr.units.libraries import Translated, of_astropy, of_pint
from symerr.units.unit import PLAIN, Unit, conversion, described, parse_unit

_PLAIN_KINDS = frozenset({float, int, bool, str, type(None), np.float64, np.float32, np.int64, np.int32})
_LEFT_AS_THEY_ARE = ("builtins", "symerr", "uncertainties", "sympy", "mpmath")
_ONLY_NUMBERS = ("numpy", "polars", "pyarrow", "torch", "jax", "jaxlib", "tensorflow", "h5py", "zarr", "array")
_CONVERSIONS = ("__array__", "__array_interface__", "__array_struct__", "__float__", "__getitem__")


@dataclass(slots=True)
class Contents:
    cells: Any  # what NumPy can take with no loss, with NaN where a cell is masked; ufloats stay as they are
    unit: Unit = PLAIN
    labels: Labels = ()

    def __iter__(self) -> Iterator[Any]:
        return iter((self.cells, self.unit, self.labels))


class WithDask:
    """What a quantity does beside Dask's objects. Lazy quantities are built on ordinary ones, and fill this in."""

    ufunc: ClassVar[Callable[..., Any]]  # of the function and its inputs
    expect_series: ClassVar[Callable[[], None]]  # before a Dask series on the left tries an operator


def is_foreign(given: object) -> bool:
    """Whether it is an array or has a unit, so that an operator should take it."""
    return hasattr(type(given), "__array__") or library_of(given) in ("pint", "astropy")


def is_lazy(given: object) -> bool:
    """Whether it is in Dask, or is a lazy quantity or a pair with one of these in it."""
    if type(given) is tuple:
        return any(map(is_lazy, given))
    return type(given).__module__.startswith(("dask", "symerr.exchange.lazy"))


def turn_astropy_away() -> None:
    """To be called by `Quantity.unit`.

    On the left of * or /, astropy takes any object's `unit` and `value`, and would drop the uncertainty. It hands the
    operation over only if that raises a TypeError, and nothing but the caller's frame tells that it is the one asking.
    """
    if "astropy" in sys.modules and sys._getframe(2).f_globals.get("__name__", "").startswith("astropy.units"):
        raise TypeError("astropy cannot hold a quantity's uncertainty")


def contents_of(given: Any, what: str) -> Contents:
    if isinstance(given, Contents):
        return given
    kind = type(given)
    if kind in _PLAIN_KINDS or (kind is np.ndarray and given.dtype != object):
        return Contents(given)
    if kind is np.ndarray:
        found = _of_cells(given.ravel().tolist(), what)
        return Contents(np.reshape(np.array(found.cells, dtype=object), given.shape), found.unit)
    library = library_of(given)
    if library in _READERS:
        return _READERS[library](given, what)
    if library == "numpy" and isinstance(given, np.ma.MaskedArray):
        return _masked(contents_of(np.ma.getdata(given), what), np.ma.getmaskarray(given))
    if isinstance(given, Sequence) and not isinstance(given, str | bytes):
        return _of_cells(given, what)
    is_known = library in (*_LEFT_AS_THEY_ARE, *_ONLY_NUMBERS) or isinstance(given, numbers.Number | str)
    if not is_known and any(hasattr(kind, method) for method in _CONVERSIONS):
        raise _unknown(given, what)
    return Contents(given)


def _unknown(given: object, what: str) -> SymerrError:
    message = f"{what} is a {type(given).__name__}, which may carry more than numbers"
    return SymerrError(message, hint="if its numbers are all that matters, pass numpy.asarray(...)")


def _masked(found: Contents, mask: Any) -> Contents:
    return replace(found, cells=np.where(mask, np.nan, found.cells)) if np.any(mask) else found


def _in(found: Contents, translated: Translated) -> Contents:
    unit, scale, offset = translated
    if found.unit and unit and found.unit != unit:
        raise SymerrError(f"this array is both in {found.unit} and in {unit}")
    return Contents(_scaled(found.cells, scale, offset), unit or found.unit, found.labels)


def _scaled(cells: Any, scale: float, offset: float) -> Any:
    if (scale, offset) == (1, 0):
        return cells
    with suppress(TypeError):  # ufloats have no float
        cells = np.asarray(cells, dtype=float)
    return cells * scale + offset


def _of_cells(given: Sequence[object], what: str) -> Contents:
    """In the unit of the first that has one."""
    if set(map(type, given)) <= _PLAIN_KINDS:
        return Contents(given)
    found = [contents_of(cell, what) for cell in given]
    unit = next((each.unit for each in found if each.unit), PLAIN)
    cells = [each.cells if each.unit == unit else _converted(each, unit, what) for each in found]
    return Contents(cells, unit, common_labels(each.labels for each in found))


def _converted(cell: Contents, unit: Unit, what: str) -> Any:
    if cell.cells is None or (isinstance(cell.cells, float) and math.isnan(cell.cells)):
        return math.nan
    if not cell.unit or cell.unit.difference != unit.difference:
        raise SymerrError(f"{what} mixes {described(cell.unit)} with {unit}")
    return _scaled(cell.cells, *conversion(cell.unit, unit))


def _of_pint(given: Any, what: str) -> Contents:
    if not hasattr(given, "unit_items"):
        return _of_pint(1 * given, what) if hasattr(given, "dimensionality") else Contents(given)  # a unit alone
    return _in(contents_of(given.magnitude, what), of_pint(given))


def _of_astropy(given: Any, what: str) -> Contents:
    from astropy.table import Column
    from astropy.units import Quantity, UnitBase
    from astropy.utils.masked import Masked

    if isinstance(given, UnitBase):
        return _in(Contents(1.0), of_astropy(given))
    if isinstance(given, Masked):
        return _masked(contents_of(given.unmasked, what), given.mask)
    if not isinstance(given, Quantity | Column) or hasattr(given, "distribution"):
        raise _unknown(given, what)
    if getattr(given, "uncertainty", 0):
        hint = 'for a CODATA constant, write se.constant("G"); otherwise give se.measured(c.value, c.uncertainty)'
        raise SymerrError(f"{what} is a constant of astropy, whose uncertainty would be lost", hint=hint)
    found = _masked(Contents(np.asarray(given)), np.ma.getmask(given))
    return found if given.unit is None else _in(found, of_astropy(given.unit))


def _of_pandas(given: Any, what: str) -> Contents:
    import pandas as pd

    if given is pd.NA:
        return Contents(math.nan)
    kinds = list(given.dtypes) if isinstance(given, pd.DataFrame) else [getattr(given, "dtype", None)]
    if any(type(kind).__module__.partition(".")[0] not in ("numpy", "pandas") for kind in kinds):
        raise _unknown(given, what)  # such as another library's extension type
    return replace(contents_of(np.asarray(given), what), labels=labels_of(given))


def _of_xarray(given: Any, what: str) -> Contents:
    if not hasattr(type(given), "data"):
        raise _unknown(given, what)
    found = replace(contents_of(given.data, what), labels=labels_of(given))
    try:
        stated = parse_unit(given.attrs.get("units"))
    except SymerrError as error:
        raise SymerrError(f"{what} has a units attribute: {error.message}", hint="pass its .values") from None
    return _in(found, Translated(stated))


_READERS: dict[str | None, Callable[[Any, str], Contents]] = {
    "pint": _of_pint,
    "astropy": _of_astropy,
    "pandas": _of_pandas,
    "xarray": _of_xarray,
    "dask": lambda given, what: contents_of(given.compute(), what),
    "narwhals": lambda given, what: contents_of(given.to_native(), what),
}
