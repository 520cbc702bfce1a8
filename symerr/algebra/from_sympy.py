"""SymPy expressions and a host's functions, brought into the language. An expression comes in as its text."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import sympy as sp
from sympy.printing.str import StrPrinter

from symerr.algebra.complex_parts import COMPLEX_FUNCTIONS
from symerr.algebra.functions import BY_SPELLING, NAME_OF_SYMPYS
from symerr.algebra.host import HostFunction, Numerical
from symerr.algebra.program import single_step
from symerr.algebra.reading import formula_of
from symerr.algebra.translate import RESERVED, Translator, UserFunction
from symerr.document.result import Result
from symerr.errors import SymerrError
from symerr.syntax.nodes import normalised
from symerr.syntax.parser import parse
from symerr.syntax.tree import FunctionDefinition

_NAMES = {**NAME_OF_SYMPYS, "Cbrt": "cbrt", "Sqrt": "sqrt", "conjugate": "conj"}
_PROBES = (0.0, 1.0, 0.7, -1.3)
_KNOWN = {*BY_SPELLING, *COMPLEX_FUNCTIONS}


class _Printer(StrPrinter):  # type: ignore[misc]
    def _print(self, expression: sp.Basic, **options: object) -> str:
        if isinstance(expression, sp.Symbol):
            if not expression.name.isidentifier() or expression.name in ("pi", "π"):
                raise SymerrError(f"the symbol {expression.name!r} is not a usable name")
            return str(expression.name)
        if expression is sp.I:
            return "1j"
        if isinstance(expression, sp.Float):
            return repr(float(expression))
        if isinstance(expression, sp.NumberSymbol) and expression is not sp.pi:
            return "exp(1)" if expression is sp.E else repr(float(expression))
        if isinstance(expression, sp.core.function.Application):
            name = type(expression).__name__
            if _NAMES.get(name, name) not in _KNOWN and not isinstance(expression, sp.core.function.AppliedUndef):
                hint = "pass it to symerr as a numeric function, with its derivative"
                raise SymerrError(f"SymPy's {name} is not a function of the language", hint=hint)
            return f"{_NAMES.get(name, name)}({', '.join(map(self._print, expression.args))})"
        if not (expression is sp.pi or isinstance(expression, sp.Add | sp.Mul | sp.Pow | sp.Rational | int)):
            raise SymerrError(f"a formula cannot hold SymPy's {type(expression).__name__}")
        return str(super()._print(expression, **options))


def text_of(expression: Any) -> str:
    """Of an expression, or of an equation with a symbol on its left."""
    if not isinstance(expression, sp.Basic):
        raise SymerrError(f"a formula is text or a SymPy expression, not {type(expression).__name__}")
    sides = expression.args if isinstance(expression, sp.Eq) else [expression]
    try:
        return " = ".join(map(_Printer().doprint, sides))
    except RecursionError:
        raise SymerrError("this expression is nested too deeply") from None


def host_functions(given: Mapping[str, Any] | None) -> dict[str, UserFunction]:
    """Each is a function of SymPy symbols or of numbers, or a tuple of the latter and its derivatives."""
    found: dict[str, UserFunction] = {}
    for name, function in (given or {}).items():
        if not (isinstance(name, str) and name.isidentifier()) or (name in BY_SPELLING and name in RESERVED):
            raise SymerrError(f"{name!r} cannot name a new function")
        name = normalised(name)
        if isinstance(function, tuple) and len(function) > 1 and all(map(callable, function)):
            narrowest = function[0].narrowest if isinstance(function[0], Numerical) else None
            host = HostFunction(name, function[0], function[1:], narrowest=narrowest)
            program = single_step("host", len(function) - 1, host)
        elif not callable(function):
            raise SymerrError(f"{name} must be a function, or a tuple of one and its derivative by each argument")
        elif isinstance(function, Result):  # a formula, which takes its inputs by name and gives a quantity
            hint = f"define it in the text, as in {name}(x) = x**2"
            raise SymerrError(f"{name} is a formula, but must be a function of numbers or of SymPy symbols", hint=hint)
        elif isinstance(function, Numerical):
            program = function.program(name)
        elif (text := _on_symbols(function)) is None:
            program = Numerical(function).program(name)
        else:
            (definition,) = parse(name + text)
            if not isinstance(definition, FunctionDefinition):
                raise SymerrError(f"{name!r} cannot name a new function")
            found[name] = Translator(found).function(definition)
            continue
        found[name] = UserFunction(program, tuple(f"x{at}" for at in range(program.arity)), ())
    return found


def _on_symbols(function: Callable[..., object]) -> str | None:
    """Its definition from the bracket on, or None if it works only on numbers, or does something else with them."""
    try:
        count = len(function.variables if isinstance(function, sp.Lambda) else inspect.signature(function).parameters)
        arguments = sp.symbols(f"_x0:{count}", real=True)
        body = sp.sympify(function(*arguments), strict=True)
    except Exception:  # numeric code fails on a symbol in any number of ways
        return None
    # A symbol is never equal to a number, so it takes one side of `if x == 0` and gives no sign of the other.
    formula = formula_of(function, count)
    if formula and (body.has(sp.Mod) or any(step.op == "if" for step in formula.steps)):
        return None
    text = f"({', '.join(map(str, arguments))}) = {text_of(body)}"
    return text if formula or not any(_differs(function, body, arguments, at) for at in _PROBES) else None


def _differs(function: Callable[..., object], body: sp.Expr, arguments: Sequence[sp.Symbol], at: float) -> bool:
    """Whether both have a value where all the arguments are this number, and those disagree."""
    try:
        with np.errstate(all="ignore"):
            own = float(sp.N(function(*[at] * len(arguments))))
        read = float(body.subs(dict.fromkeys(arguments, at)))
    except Exception:  # as above, and outside its domain too
        return False
    return abs(own - read) > 1e-9 * (1 + abs(own))
