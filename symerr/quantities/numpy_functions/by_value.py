"""Questions about the values, whose answers are positions, counts, truths or shapes, and so have no uncertainty."""

import re
from functools import partial
from typing import Any

import numpy as np

from symerr.graph.node import Node
from symerr.quantities.labels import aligned_labels
from symerr.quantities.numpy_functions import NumpyError, handles
from symerr.quantities.numpy_functions.operands import quantity, values_alike

_OF_THE_VALUES = """shape ndim size argmin argmax nanargmin nanargmax argsort argpartition lexsort nonzero flatnonzero
    argwhere count_nonzero any all isnan isinf isfinite isneginf isposinf signbit isreal iscomplex isrealobj
    iscomplexobj logical_and logical_or logical_xor logical_not diag_indices_from tril_indices_from triu_indices_from
    may_share_memory shares_memory common_type min_scalar_type einsum_path"""
# With the keywords of the two arguments that must be in one unit.
_COMPARING = {
    **dict.fromkeys(["less", "less_equal", "greater", "greater_equal", "equal", "not_equal"], ("x1", "x2")),
    **dict.fromkeys(["isclose", "allclose"], ("a", "b")),
    **dict.fromkeys(["array_equal", "array_equiv"], ("a1", "a2")),
    "searchsorted": ("a", "v"),
    "digitize": ("x", "bins"),
    "isin": ("element", "test_elements"),
}


def _values(given: Any) -> Any:
    if isinstance(given, list | tuple):
        return type(given)(map(_values, given))
    return given.value if isinstance(given, Node) else given


def _of_the_values(name: str, /, *args: object, **options: object) -> Any:
    return getattr(np, name)(*_values(args), **{key: _values(each) for key, each in options.items()})


def _comparing(name: str, /, *args: object, **options: object) -> Any:
    pair = [*args[:2], *(options.pop(keyword) for keyword in _COMPARING[name][len(args) :])]
    if name not in ("searchsorted", "digitize", "isin"):
        aligned_labels(pair)
    return getattr(np, name)(*values_alike(pair), *args[2:], **options)


for _name in _OF_THE_VALUES.split():
    handles(_name)(partial(_of_the_values, _name))
for _name in _COMPARING:
    handles(_name)(partial(_comparing, _name))


@handles("result_type")
def result_type(*given: Any) -> Any:
    return np.result_type(*[np.float64 if isinstance(each, Node) else each for each in given])


@handles("can_cast")
def can_cast(from_: Any, to: Any, casting: Any = "safe") -> bool:
    return np.dtype(to) in (np.float64, object)


@handles("array_repr", "array_str", "array2string")
def as_text(a: object, *layout: object, **more_layout: object) -> str:
    return repr(quantity(a))


@handles("savetxt")
def savetxt(fname: Any, X: Any, fmt: Any = "%.18e", *args: Any, **options: Any) -> None:
    if any(kind != "s" for kind in re.findall(r"%[-+ #\d.]*([a-zA-Z])", "".join(fmt))):
        hint = 'give fmt="%s", or save numpy.column_stack([q.value, q.u])'
        raise NumpyError("numpy.savetxt would drop the uncertainty in this format", hint=hint)
    np.savetxt(fname, np.asarray(X), fmt, *args, **options)
