"""A formula's call on plain numbers, as one generated function: otherwise its time would be mostly overhead."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from symerr.graph.node import unbuilt_node_source
from symerr.kernels.source import define, print_steps
from symerr.kernels.variance import variance_program
from symerr.primitives.elementwise import Operation
from symerr.quantities.quantity import Quantity

MOST_KEYWORDS = 64  # CPython matches keywords to parameters in quadratic time
_SCALAR_TYPES = dict.fromkeys([int, np.float64, np.float32, np.int64, np.int32], float)
_ABSENT = object()


def scalar_call(operation: Operation, general: Callable[[dict[str, Any]], Any], keep: bool) -> Callable[..., Any]:
    """A function of the inputs by keyword, giving a quantity if `keep` and else (value, u).

    Anything but numbers and pairs of them, and any result that is in doubt, it hands to `general`.
    """
    names: Sequence[Any] = operation.input_names
    count = len(names)
    lines, (value, u), namespace = print_steps(variance_program(operation.program, tuple(range(count))))
    given = "".join(f"a{index}, " for index in range(count))
    unpack = []
    for index in range(count):
        x, ux = f"x{index}", f"x{count + index}"
        unpack += [f"if type(a{index}) is tuple: {x}, {ux} = a{index}", f"else: {x} = a{index}; {ux} = 0.0"]
        unpack += [f"if type({each}) is not float: {each} = casts[type({each})]({each})" for each in (x, ux)]
    build, needed = unbuilt_node_source(value, "u", given)
    finish = f"{build}; return node" if keep else f"return {value}, u"
    attempt = [*unpack, *lines, f"u = {u}", f"if u > 0.0 and not rest: {finish}"]
    body = ["try:", *(f" {line}" for line in attempt), "except (ArithmeticError, ValueError, KeyError): pass"]

    def hand_over(values: tuple[Any, ...], rest: dict[str, Any]) -> Any:
        return general({name: value for name, value in zip(names, values) if value is not _ABSENT} | rest)

    namespace.update(needed, kind=Quantity)
    namespace.update(origin=operation, casts=_SCALAR_TYPES, hand_over=hand_over)
    function = define(f"*, {given}**rest", [*body, f"return hand_over(({given}), rest)"], namespace)
    # The parameters take the user's names only now, on the compiled code, so that no name passes through exec.
    keywords = tuple(map(sys.intern, names))
    code = function.__code__
    function.__code__ = code.replace(co_varnames=keywords + code.co_varnames[count:])
    function.__kwdefaults__ = dict.fromkeys(keywords, _ABSENT)
    function.__qualname__ = "Formula"
    return function
