"""Reads the formula of a function from Python, by running a copy of it on traced numbers.

The copy reaches only data, other such copies and functions of numbers. It cannot ask for a type, catch an error or
change anything outside itself. So either it does just what the function does, or it fails and there is no formula.
"""

import builtins
import dis
import math
from collections.abc import Callable, Iterator
from functools import partial, reduce
from numbers import Real
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType
from typing import Any, NoReturn

import numpy as np

from symerr.algebra.functions import BY_SPELLING, VARIADIC
from symerr.algebra.program import Builder, Program
from symerr.algebra.traced import Traced, Undecided, step_of

MOST_BRANCHES = 32

_OTHER_SPELLINGS = {
    "abs": ("fabs", "absolute"),
    "min": ("minimum",),
    "max": ("maximum",),
    "pow": ("pow", "power"),
    "if": ("where",),
    "lgamma": ("gammaln",),
    "besselj": ("jv",),
    "voigt": ("voigt_profile",),
    "radians": ("deg2rad",),
    "degrees": ("rad2deg",),
}
_OPS = {spelling: row.name for spelling, row in BY_SPELLING.items()}
_OPS |= {spelling: op for op, spellings in _OTHER_SPELLINGS.items() for spelling in spellings}
_HARMLESS: tuple[object, ...] = (
    *(abs, all, any, bool, enumerate, len, list, map, pow, range, reversed, sum, tuple, zip),
    *(np.array, np.asarray, np.arange, np.dot, np.linspace, np.polyval, np.prod, np.sum),
)
_UNSEEN = {"PUSH_EXC_INFO", "STORE_GLOBAL"}  # a handler of errors, and a change that other copies would miss


class _NoValue(Exception):
    """Stands for the ValueError that a function raises outside its domain."""


def formula_of(function: Callable[..., object], arity: int) -> Program | None:
    builder, branches = Builder(), 1
    inputs = builder.inputs(arity)

    def result(decided: dict[int, bool]) -> int:
        nonlocal branches
        try:
            found = _Copies().of(function)(*[Traced(builder, decided, step) for step in inputs])
        except _NoValue:
            return builder.add("sqrt", builder.const(-1))
        except Undecided as question:
            if (branches := branches + 1) > MOST_BRANCHES:
                raise
            sides = [result(decided | {question.condition: holds}) for holds in (True, False)]
            return builder.add("if", question.condition, *sides)
        return step_of(builder, np.asarray(found).item())

    try:
        with np.errstate(all="ignore"):
            return builder.finish(inputs, [result({})])
    except Exception:  # numeric code fails on a traced number in any number of ways
        return None


class _Copies:
    """For one run. Each object has one copy, so that what is shared stays shared."""

    def __init__(self) -> None:
        self._made: dict[int, tuple[object, object]] = {}  # the original is kept, or its id could be used again

    def of(self, given: object) -> Any:
        if id(given) not in self._made:
            self._made[id(given)] = given, self._copied(given)
        return self._made[id(given)][1]

    def _copied(self, given: Any) -> object:
        kind = type(given)
        if given is None or kind is str or isinstance(given, Real) or any(given is each for each in _HARMLESS):
            return given
        if kind is np.ndarray and given.dtype.kind in "biuf":
            return given.copy()
        if kind in (list, tuple):
            return kind(map(self.of, given))
        if kind is dict:
            return {self.of(key): self.of(each) for key, each in given.items()}
        if kind is CellType:
            return CellType(self.of(given.cell_contents))
        if kind is FunctionType:
            return lambda *args, **keywords: self._function(given)(*args, **keywords)
        if kind is MethodType:
            return partial(self.of(given.__func__), self.of(given.__self__))
        if kind is partial:
            return partial(self.of(given.func), *self.of(given.args), **self.of(given.keywords))
        if _is_of_numbers(given):
            return partial(_on_traced, given)
        return _NoValue if given is ValueError else _Attributes(given, self)

    def _function(self, function: FunctionType) -> FunctionType:
        instructions = list(_instructions(function.__code__))
        if any(each.opname in _UNSEEN for each in instructions):
            raise TypeError("it may do more than a trace shows")
        known = vars(builtins) | function.__globals__
        names = {each.argval for each in instructions if each.opname == "LOAD_GLOBAL"}
        scope: dict[str, object] = {"__builtins__": {}} | {name: self.of(known[name]) for name in names}
        defaults, closure = self.of(function.__defaults__), self.of(function.__closure__)
        copy = FunctionType(function.__code__, scope, argdefs=defaults, closure=closure)
        copy.__kwdefaults__ = self.of(function.__kwdefaults__)
        return copy


class _Attributes:
    """Stands for any other object, such as a module. One can only read its attributes, or call it if that is Python."""

    __slots__ = ("__copies", "__original")

    def __init__(self, original: object, copies: _Copies) -> None:
        self.__original, self.__copies = original, copies

    def __getattr__(self, name: str) -> object:
        return self.__copies.of(getattr(self.__original, name))

    def __call__(self, *args: object, **keywords: object) -> object:
        if not isinstance(method := type(self.__original).__call__, FunctionType):
            self.__refuse()
        return self.__copies.of(method)(self, *args, **keywords)

    def __refuse(self, *others: object) -> NoReturn:
        raise TypeError("only its attributes are known")

    __bool__ = __eq__ = __refuse


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)


def _is_of_numbers(function: object) -> bool:
    if isinstance(function, np.ufunc):
        return any("O" not in types for types in function.types)  # or else it only calls a function from Python
    is_of_math = isinstance(function, BuiltinFunctionType) and function.__self__ is math
    return is_of_math or any(function is each for each in (float, np.float64, min, max, np.where, np.clip))


def _on_traced(function: Callable[..., object], *args: object) -> object:
    """NumPy's functions go cell by cell. One that the language lacks fails, unless it only applies operators."""
    name, traced = function.__name__, next((arg for arg in args if isinstance(arg, Traced)), None)
    if any(isinstance(arg, np.ndarray) and (traced is not None or arg.dtype == object) for arg in args):
        if name in _OPS and not isinstance(function, BuiltinFunctionType):
            return np.vectorize(partial(_on_traced, function), otypes=[object])(*args)
        return function(*args)
    if traced is None:
        return function(*args)
    match name, args:
        case "float" | "float64", (x,):
            return traced * 1
        case "log", (x, base):
            return traced.applied("div", traced.applied("log", x), traced.applied("log", base))
        case "j0" | "j1", (x,):
            return traced.applied("besselj", int(name[1]), x)
        case "clip", (x, low, high):
            return traced.applied("min", traced.applied("max", x, low), high)
    if name in VARIADIC and len(args) > 2:
        return reduce(partial(traced.applied, name), args)
    return traced.applied(_OPS[name], *args) if name in _OPS else function(*args)
