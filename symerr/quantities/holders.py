"""Other libraries' containers with a quantity inside: pandas' of the extension type, and xarray's around a duck array.

Arithmetic with one gives a container of its kind, so a quantity hands the operation over to it.
"""

from collections.abc import Callable, Sequence
from typing import Any

from symerr.errors import SymerrError
from symerr.graph.node import Node, unit_of
from symerr.quantities.callers import callers
from symerr.quantities.labels import labels_of, library_of, with_labels
from symerr.quantities.operations import apply_elementary, restated
from symerr.units.unit import parse_unit


def _extension_type(given: Any) -> Any:
    kinds = given.dtypes if getattr(given, "ndim", 0) == 2 else [getattr(given, "dtype", None)]
    return next((kind for kind in kinds if hasattr(kind, "quantity_of")), None)


def is_holder(given: Any) -> bool:
    match library_of(given):
        case "pandas":
            return _extension_type(given) is not None
        case "xarray":
            arrays = given.data_vars.values() if hasattr(type(given), "data_vars") else [given]
            return any(isinstance(_data(array), Node) for array in arrays)
    return False


def _data(array: Any) -> Any:
    return array.data if hasattr(type(array), "data") else None


def held(holder: object) -> Any:
    """The quantity inside, with the holder's labels."""
    found = _of_xarray(holder) if library_of(holder) == "xarray" else _extension_type(holder).quantity_of(holder)
    if not (labels := labels_of(holder)):
        return found
    labelled = apply_elementary("same", found, name=found.origin.name)  # the one inside must not take them itself
    return with_labels(labelled, labels)


def _of_xarray(holder: Any) -> Node:
    found: Node | None = _data(holder)
    if found is None:
        raise SymerrError(f"a {type(holder).__name__} is several arrays", hint="take one of them by its name")
    if not (stated := parse_unit(holder.attrs.get("units"))):
        return found
    if unit_of(found):  # the attribute may restate its unit, or be left over from a factor
        hint = "before any arithmetic, move the attribute into the data with array.copy(data=se.measured(array))"
        message = f"this array has the units attribute {stated}, and holds a quantity in {unit_of(found)}"
        raise SymerrError(message, hint=f"{hint}, and then delete it")
    return restated(found, stated)


def refuse_units_attribute() -> None:
    """For arithmetic with bare numbers, which xarray may have taken out of an array whose attribute gave their unit."""
    for frame in callers("xarray"):
        if frame.f_code.co_name in ("_binary_op", "_inplace_binary_op", "apply_variable_ufunc"):
            given = frame.f_locals
            for array in (given.get("self"), given.get("other"), *given.get("args", ())):
                if library_of(array) == "xarray" and (stated := _units_of(array)) and not is_holder(array):
                    hint = "move it into the data first: array.copy(data=se.measured(array)).drop_attrs(deep=False)"
                    raise SymerrError(f"xarray's arithmetic would ignore the units attribute {stated}", hint=hint)


def _units_of(array: Any) -> str:
    stated = str(array.attrs.get("units") or "")
    return "" if stated in ("1", "dimensionless") else stated


def in_holders(function: Callable[..., Any], operands: Sequence[object]) -> Any:
    """A row-by-row function of operands of which some are holders, in a holder of that kind."""
    holder = next(filter(is_holder, operands))
    if library_of(holder) == "pandas":
        return _extension_type(holder).applied(function, operands)
    import xarray

    return xarray.apply_ufunc(function, *operands, join="inner")
