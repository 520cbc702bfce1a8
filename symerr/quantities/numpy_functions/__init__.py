"""NumPy's functions and ufuncs on quantities: one table of handlers, filled by a file for each family.

A handler takes NumPy's own parameters, or those of them that it supports. Whatever has none is refused by name.
"""

import importlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np

from symerr.errors import SymerrError
from symerr.graph.node import Node
from symerr.quantities.arguments import is_complex
from symerr.quantities.holders import in_holders, is_holder, refuse_units_attribute
from symerr.quantities.labels import keeping_labels

Handler = Callable[..., Any]
H = TypeVar("H", bound=Handler)

# They are imported at the first call, so they may import Quantity, and cost `import symerr` nothing.
_FAMILIES = [
    "symerr.quantities.numpy_functions.by_value",
    "symerr.quantities.numpy_functions.differences",
    "symerr.quantities.numpy_functions.elementwise",
    "symerr.quantities.numpy_functions.fourier",
    "symerr.quantities.numpy_functions.histograms",
    "symerr.quantities.numpy_functions.linalg.least_squares",
    "symerr.quantities.numpy_functions.linalg.norms",
    "symerr.quantities.numpy_functions.linalg.spectra",
    "symerr.quantities.numpy_functions.linalg.systems",
    "symerr.quantities.numpy_functions.of_complex",
    "symerr.quantities.numpy_functions.polynomials",
    "symerr.quantities.numpy_functions.products",
    "symerr.quantities.numpy_functions.rearranging",
    "symerr.quantities.numpy_functions.reductions",
    "symerr.quantities.numpy_functions.statistics",
]
_HANDLERS: dict[str, Handler] = {}
_LEAVE_ROWS_IN_PLACE = ("gradient", "cumprod", "nancumprod", "unwrap", "multiply.accumulate")
_IN_PLACE = ("copyto", "fill_diagonal", "place", "put", "put_along_axis", "putmask")
_INSTEAD = {
    "linalg.eig": "for a matrix that is symmetric, and only then, use numpy.linalg.eigh",
    "linalg.eigvals": "for a matrix that is symmetric, and only then, use numpy.linalg.eigvalsh",
}
_signature = cache(inspect.signature)


class NumpyError(SymerrError, TypeError, ValueError):
    """Also what NumPy itself raises for such a call, which is what other libraries catch."""


def handles(*names: str) -> Callable[[H], H]:
    """Register a handler under names such as "std", "linalg.solve" or, for a ufunc, "remainder".

    A call with a complex argument goes to a name such as "complex std".
    """

    def register(handler: H) -> H:
        _HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


@cache
def handlers() -> Mapping[str, Handler]:
    for family in _FAMILIES:
        importlib.import_module(family)
    return _HANDLERS


def name_of(function: Any) -> str:
    if isinstance(function, np.ufunc):
        return function.__name__
    return f"{function.__module__}.{function.__name__}".removeprefix("numpy.")


def call(name: str, args: Sequence[object], options: Mapping[str, Any]) -> Any:
    has_complex = is_complex([*args, *options.values()])
    if (handler := handlers().get(f"complex {name}" if has_complex else name)) is None:
        if has_complex:
            hint = "take abs(z), np.angle(z), z.real or z.imag"
            raise NumpyError(f"numpy.{name} does not take complex quantities", hint=hint)
        if name in _IN_PLACE or name.endswith(".at"):
            hint = "make a new array with numpy.where"
            raise NumpyError(f"numpy.{name} writes in place, which cannot be done to or with a quantity", hint=hint)
        hint = _INSTEAD.get(name, "se.wrap(f) lets any smooth function take them; for the values alone, pass q.value")
        raise NumpyError(f"numpy.{name} does not take quantities", hint=hint)
    if isinstance(ufunc := vars(np).get(name), np.ufunc) and not ufunc.signature and any(map(is_holder, args)):
        return in_holders(partial(ufunc, **options), args)
    if isinstance(ufunc, np.ufunc) and any([isinstance(arg, np.ndarray | np.generic) for arg in args]):
        refuse_units_attribute()
    if isinstance(ufunc, np.ufunc) and _changes_nothing(ufunc, args, options):
        return options["out"][0]
    if options or len(args) > 2:
        options = _supported(name, handler, args, options)
    try:
        found = handler(*args, **options)
        return keeping_labels(found, args[0]) if args and name in _LEAVE_ROWS_IN_PLACE else found
    except SymerrError:
        raise
    except (TypeError, ValueError, IndexError) as error:
        raise NumpyError(f"numpy.{name}: {error}") from error


def _changes_nothing(ufunc: np.ufunc, args: Sequence[Any], options: Mapping[str, Any]) -> bool:
    """Whether it would write over a quantity with the same, as NumPy's percentile does for an array of objects."""
    (out, *_), where = options.get("out") or [None], options.get("where")
    if where is None or not isinstance(out, Node) or out.shape:
        return False
    change, size = ufunc(*args) - out, sum([abs(getattr(arg, "value", arg)) + getattr(arg, "u", 0) for arg in args])
    return not where or abs(change.value) + change.u <= 1e-14 * size


def _supported(name: str, handler: Handler, args: Sequence[object], options: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords without `out` and `dtype`, which are checked here for all handlers."""
    parameters = _signature(handler).parameters
    given = {**dict(zip(parameters, args)), **options}
    if given.get("out") is not None:
        hint = "write a = a + q rather than a += q, and leave out `out`"
        raise NumpyError(f"numpy.{name} cannot write a quantity into an array", hint=hint)
    if name.endswith("_like"):  # it may ask for a plain array, such as a mask
        return dict(options)
    if given.get("dtype") is not None and np.dtype(given["dtype"]) not in (np.float64, object):
        raise NumpyError(f"numpy.{name} cannot give a quantity as {np.dtype(given['dtype'])}: it holds float64")
    kept = {key: each for key, each in options.items() if key not in ("out", "dtype") and each is not _ABSENT}
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    if not takes_any and (unknown := [key for key in kept if key not in parameters]):
        raise NumpyError(f"numpy.{name} does not take {unknown[0]} with quantities")
    return kept


_ABSENT = np._NoValue  # what NumPy's own wrappers pass on for an option not given
