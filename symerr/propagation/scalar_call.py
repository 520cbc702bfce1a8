"""A formula's call on plain numbers, as one generated function: otherwise its time would be mostly overhead."""

import sys
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from symerr.algebra.program import Builder, Program
from symerr.graph.node import unbuilt_node_source
from symerr.graph.sources import new_source
from symerr.kernels.source import define, print_steps
from symerr.kernels.variance import variance_program
from symerr.primitives.elementwise import Operation
from symerr.quantities.complex import ComplexQuantity
from symerr.quantities.quantity import Quantity

MOST_KEYWORDS = 64  # CPython matches keywords to parameters in quadratic time
_SCALAR_TYPES = dict.fromkeys([int, np.float64, np.float32, np.int64, np.int32], float)
_COMPLEX_TYPES = dict.fromkeys([np.complex128, np.complex64], complex)
_ABSENT = object()


class Part(NamedTuple):
    """A real result, or a part of a complex one. Its leaves count the inputs, with two for each that is complex."""

    operation: Operation
    leaves: Sequence[int]


def _joint_program(parts: Sequence[Part], count: int) -> Program:
    """From the leaves and then their u: the value and u of each part. Steps that the parts share are run once."""
    programs = [variance_program(operation.program, tuple(range(len(leaves)))) for operation, leaves in parts]
    if len(parts) == 1:
        return programs[0]
    builder, outputs = Builder(), []
    inputs = builder.inputs(2 * count)
    for program, (_, leaves) in zip(programs, parts):
        outputs += builder.inline(program, [*leaves, *(count + leaf for leaf in leaves)])
    return builder.finish(inputs, outputs)


def _unpacking(given: str, at: int, count: int, is_complex: bool) -> list[str]:
    x, ux = f"x{at}", f"x{count + at}"
    lines = [f"if type({given}) is tuple: {x}, {ux} = {given}", f"else: {x} = {given}; {ux} = 0.0"]
    if not is_complex:
        return lines + [f"if type({each}) is not float: {each} = casts[type({each})]({each})" for each in (x, ux)]
    y, uy = f"x{at + 1}", f"x{count + at + 1}"
    return [
        *lines,
        f"if type({x}) is not complex: {x} = complex_casts[type({x})]({x})",
        f"{y} = {x}.imag; {x} = {x}.real",
        f"if type({ux}) is float: {uy} = {ux}",
        f"elif type({ux}) is complex: {uy} = {ux}.imag; {ux} = {ux}.real",
        f"else: {uy} = {ux} = casts[type({ux})]({ux})",
    ]


def _shared_leaf(built: dict[str | None, Quantity], name: str | None, value: float, u: float) -> Quantity:
    """Made when a part first asks for it, and then the same for the other part."""
    return built.setdefault(name, Quantity.of(new_source(value, u, name=name)))


def _pair_source(parts: Sequence[Part], values: Sequence[str], count: int) -> tuple[str, dict[str, object]]:
    """Python that returns the complex quantity; and the names that it reads."""
    names = {leaf: name for operation, leaves in parts for leaf, name in zip(leaves, operation.input_names)}
    lines = ["built = {}", *(f"l{at} = partial(shared, built, names[{at}], x{at}, x{count + at})" for at in names)]
    for at, (part, value) in enumerate(zip(parts, values)):
        leaves = "".join(f"l{leaf}, " for leaf in part.leaves)
        build, needed = unbuilt_node_source(value, f"u{at}", leaves, part.operation.unit)
        lines += [f"origin = origins[{at}]", build, f"part{at} = node"]
    own = {"partial": partial, "shared": _shared_leaf, "names": names, "origins": [part.operation for part in parts]}
    return "; ".join([*lines, "return pair(part0, part1, name)"]), {**needed, **own, "pair": ComplexQuantity}


def scalar_call(
    parts: Sequence[Part],
    names: Sequence[Any],
    complex_inputs: Collection[int],
    general: Callable[[dict[str, object]], object],
    keep: bool,
    name: str | None = None,
) -> Callable[..., Any]:
    """A function of the inputs by keyword, giving a quantity if `keep` and else (value, u).

    Anything but numbers of these kinds and pairs of them, and any result that is in doubt, it hands to `general`.
    """
    count = len(names) + len(complex_inputs)
    lines, outputs, namespace = print_steps(_joint_program(parts, count))
    values, us = outputs[::2], [f"u{at}" for at in range(len(parts))]
    given = "".join(f"a{index}, " for index in range(len(names)))
    unpack, at = [], 0
    for index in range(len(names)):
        unpack += _unpacking(f"a{index}", at, count, index in complex_inputs)
        at += 1 + (index in complex_inputs)
    if len(parts) == 2:
        build, needed = _pair_source(parts, values, count)
        finish = build if keep else f"return complex({', '.join(values)}), complex(u0, u1)"
    else:
        leaves = "".join(f"(x{at}, x{count + at}), " for at in range(count)) if complex_inputs else given
        build, needed = unbuilt_node_source(values[0], "u0", leaves, parts[0].operation.unit)
        finish = f"{build}; return node" if keep else f"return {values[0]}, u0"
    are_trusted = " and ".join(f"{u} > 0.0" for u in us)
    attempt = [*unpack, *lines, *map("{} = {}".format, us, outputs[1::2]), f"if {are_trusted} and not rest: {finish}"]
    body = ["try:", *(f" {line}" for line in attempt), "except (ArithmeticError, ValueError, KeyError): pass"]

    def hand_over(values: tuple[object, ...], rest: dict[str, object]) -> object:
        return general({name: value for name, value in zip(names, values) if value is not _ABSENT} | rest)

    namespace.update(needed, kind=Quantity, name=name, complex_casts=_COMPLEX_TYPES)
    namespace.update(origin=parts[0].operation, casts=_SCALAR_TYPES, hand_over=hand_over)
    function = define(f"*, {given}**rest", [*body, f"return hand_over(({given}), rest)"], namespace)
    # The parameters take the user's names only now, on the compiled code, so that no name passes through exec.
    keywords = tuple(map(sys.intern, names))
    code = function.__code__
    function.__code__ = code.replace(co_varnames=keywords + code.co_varnames[len(names) :])
    function.__kwdefaults__ = dict.fromkeys(keywords, _ABSENT)
    function.__qualname__ = "Formula"
    return function
