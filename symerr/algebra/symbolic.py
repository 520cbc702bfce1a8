"""Programs as SymPy expressions, built on demand. SymPy rewrites what it is given, so no number comes from here."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from itertools import combinations
from typing import Any

import sympy as sp

from symerr.algebra.constructs import Construct, Derivative, Integral
from symerr.algebra.derivatives import ARGUMENTS, RESULT, slopes
from symerr.algebra.functions import FUNCTIONS
from symerr.algebra.program import Program, Step
from symerr.errors import SymerrError

MAX_CORRELATED_INPUTS = 500
MAX_COVARIANCE_FACTORS = 2_000_000
_LARGEST_EXACT_POWER = 64  # SymPy would write out (2*x)**(10**10) digit by digit
_LARGEST_EXACT_BITS = 256


def symbol(name: str) -> sp.Expr:
    return sp.Symbol(name, real=True)


@contextmanager
def _bounded() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise SymerrError("this formula is nested too deeply for SymPy; its numbers can still be computed") from None


@cache
def _textbook_slopes(name: str) -> tuple[sp.Expr, ...]:
    """SymPy's own derivatives where it has them, since they read better than the stable ones."""
    row = FUNCTIONS[name]
    arguments = ARGUMENTS[: row.arity]
    own = tuple(row.symbolic(*arguments).diff(argument) for argument in arguments)
    return slopes(name) if any(s.has(sp.Derivative, sp.DiracDelta) for s in own) else own


def _number(value: float) -> sp.Expr:
    return sp.Integer(int(value)) if value.is_integer() and abs(value) < 2**53 else sp.Float(value)


def _power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    size = abs(exponent.as_coeff_Add()[0])
    bits = max((max(abs(n.p), n.q).bit_length() for n in sp.Mul.make_args(base) if n.is_Rational), default=0)
    if bits and (size > _LARGEST_EXACT_POWER or size * bits > _LARGEST_EXACT_BITS):
        base = sp.Mul(*[sp.Float(n) if n.is_Rational else n for n in sp.Mul.make_args(base)])
    return base**exponent


class Symbolic:
    """A program's expression and its derivatives. An input is a SymPy expression, or the name of a symbol."""

    def __init__(self, program: Program, inputs: Sequence[sp.Expr]) -> None:
        self._program = program
        self._inputs = inputs

    @cached_property
    def _steps(self) -> dict[int, Step]:
        return _with_long_chains(self._program)

    @cached_property
    def _values(self) -> dict[int, sp.Expr]:
        values = {at: symbol(given) if isinstance(given, str) else given for at, given in enumerate(self._inputs)}
        with _bounded():
            for index, (op, args, data) in self._steps.items():
                values[index] = _apply(op, [values[arg] for arg in args], data)
        return values

    @property
    def expression(self) -> sp.Expr:
        return self._values[self._program.outputs[0]]

    @cached_property
    def partials(self) -> list[sp.Expr]:
        values, terms = self._values, {self._program.outputs[0]: [sp.S.One]}
        with _bounded():
            for index, (op, args, data) in reversed(self._steps.items()):
                adjoint = sp.Add(*terms.get(index, ()))
                local = _local_slopes(op, [values[arg] for arg in args], values[index], data)
                for arg, slope in zip(args, local):
                    terms.setdefault(arg, []).append(adjoint * slope)
            return [sp.Add(*terms.get(index, ())) for index in range(self._program.arity)]


def _with_long_chains(program: Program) -> dict[int, Step]:
    """The steps, with runs of + and -, or of * and /, joined: SymPy takes quadratic time to add terms one by one."""
    uses, steps = program.uses(), {}
    chains: dict[int, tuple[str, list[int], list[int]]] = {}
    for index in range(program.arity, len(program.steps)):
        op, args, _ = steps[index] = program.steps[index]
        if kind := {"add": "sum", "sub": "sum", "mul": "product", "div": "product"}.get(op):
            left, right = args
            extends = uses[left] == 1 and left in chains and chains[left][0] == kind
            _, members, signs = chains[index] = chains.pop(left) if extends else (kind, [left], [1])
            members.append(right)
            signs.append(1 if op in ("add", "mul") else -1)
            if extends:
                del steps[left]
    return steps | {index: Step(kind, tuple(members), signs) for index, (kind, members, signs) in chains.items()}


def _apply(op: str, args: list[sp.Expr], data: Any) -> sp.Expr:
    match op:
        case "const":
            return _number(data)
        case "pi":
            return sp.pi
        case "j":
            return sp.I
        case "sum":
            return sp.Add(*[sign * arg for sign, arg in zip(data, args)])
        case "product":
            return sp.Mul(*[arg**sign for sign, arg in zip(data, args)])
        case "pow":
            return _power(*args)
        case "unit" | "convert":
            return args[0]
        case "root":
            return sp.Function("root", real=True)(*args[1:])
        case "calculus":
            return _of_construct(data, args)
        case "host":
            return sp.Function(data.name, real=True)(*args)
    return FUNCTIONS[op].symbolic(*args)


def _of_construct(construct: Construct, args: Sequence[sp.Expr]) -> sp.Expr:
    if not isinstance(construct, Derivative | Integral):
        return sp.Function(construct.name, real=True)(*args)
    variable = sp.Dummy(construct.variables[0], real=True)
    body = Symbolic(construct.program, [variable, *args[construct.own :]])
    if isinstance(construct, Derivative):
        return body.partials[0].subs(variable, args[0])
    limits = [sign * sp.oo if sign else limit for sign, limit in zip(construct.infinite, args)]
    return sp.Integral(body.expression, (variable, *limits))


def _local_slopes(op: str, args: list[sp.Expr], result: sp.Expr, data: Any) -> list[sp.Expr]:
    match op:
        case "const" | "pi" | "j":
            return []
        case "sum":
            return list(data)
        case "product":
            factors = [arg**sign for sign, arg in zip(data, args)]
            return [
                0 if arg.is_number else sign * sp.Mul(*factors[:at], arg ** (sign - 1), *factors[at + 1 :])
                for at, (sign, arg) in enumerate(zip(data, args))
            ]
        case "pow":
            base, exponent = args
            return [exponent * _power(base, exponent - 1), 0 if exponent.is_number else result * sp.log(base)]
        case "unit" | "convert":
            return [1]
        case "calculus":
            places = [sp.Dummy(real=True) for _ in args]
            return [_of_construct(data, places).diff(place).subs(dict(zip(places, args))) for place in places]
        case "host":
            return [_apply(op, args, data.slope(position)) for position in range(len(args))]
        case "root":
            by_unknown, *by_inputs = Symbolic(data, [result, *args[1:]]).partials
            return [0, *(-slope / by_unknown for slope in by_inputs)]
    at = {RESULT: result, **dict(zip(ARGUMENTS, args))}
    return [slope.xreplace(at) for slope in _textbook_slopes(op)]


def taylor_variance(partials: dict[str, sp.Expr], correlated: bool) -> sp.Expr:
    """The law of propagation of uncertainty, in symbols named u(x) and cov(x,y)."""
    factors = (len(partials) - 1) * sum(len(sp.Mul.make_args(slope)) for slope in partials.values())
    if correlated and (len(partials) > MAX_CORRELATED_INPUTS or factors > MAX_COVARIANCE_FACTORS):
        most = f"{MAX_CORRELATED_INPUTS} inputs and {MAX_COVARIANCE_FACTORS:,} factors"
        message = f"the covariance terms are written out for at most {most}"
        raise SymerrError(message, hint="use variance(correlated=False)")
    with _bounded():
        terms = [slope**2 * symbol(f"u({name})") ** 2 for name, slope in partials.items()]
        if correlated:
            terms += [
                sp.Mul(2, partials[a], partials[b], symbol(f"cov({a},{b})")) for a, b in combinations(partials, 2)
            ]
        return sp.Add(*terms)
