"""The function table. A row is all that symerr knows of a function."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import sympy as sp

from symerr.algebra import special
from symerr.arrays import Array, Numbers
from symerr.errors import Span, SymerrError

# What a function asks of its arguments' units, and gives:
#   plain    dimensionless in (angles in radians), a plain number out
#   same     one dimension in, the same unit out
#   compare  one dimension in, a plain number out
#   density  one dimension in, its reciprocal out
#   degrees  a plain number or an angle in degrees in, a plain number out
#   a number the unit is raised to this power
#   own      the rule is arithmetic's own, in units/dimensions.py
UnitRule = Literal["plain", "same", "compare", "density", "degrees", "own"] | float


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    summary: str  # empty for operators and for what only derivatives use
    symbolic: Callable[..., sp.Expr]
    scalar: Callable[..., float]
    array: Callable[..., Any]
    arity: int = 1
    aliases: tuple[str, ...] = ()
    domain: str = ""  # completes "log needs ..."
    units: UnitRule = "plain"
    infix: str = ""
    # Derivatives in the arguments and the result, only where SymPy's are unsafe or do not compile.
    slopes: Callable[..., tuple[sp.Expr, ...]] | None = None
    # Cheaper derivatives that may be NaN at a corner; the tuned kernels use them, since they recheck any NaN.
    quick_slopes: Callable[..., tuple[sp.Expr, ...]] | None = None
    # Whether an infinite last argument can give a finite result, and so hide an overflow or a pole.
    saturates: bool = False
    # In the arguments and the result, (size, reach): a change d leaves about size·(d/reach)² or less beyond the slope,
    # while d is within the reach. Without it, the second derivative at the point is used.
    bend: Callable[..., tuple[sp.Expr, sp.Expr]] | None = None
    is_common: bool = True  # whether exported code can call it
    # For the bounds that guide the solvers. Between its turns, of which the ends of its domain are some, it only rises
    # or only falls; or else it is a wave in its last argument, and bends by less than its height.
    turns: tuple[float, ...] = ()
    is_wave: bool = False
    breaks_at: float | None = None  # where its first argument meets a jump, a kink, a pole or the end of its domain
    can_underflow: bool = False
    can_grow: bool = False  # whether it can be huge for arguments that are not


def _special(name: str) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        import scipy.special

        return getattr(scipy.special, name)(*arguments)

    return call


def _scalar(array: Callable[..., Any]) -> Callable[..., float]:
    return lambda *arguments: float(array(*arguments))


_xlogy, _hypot = sp.Function("xlogy"), sp.Function("hypot")
_if, _sinc_dx, _besselj_dn, _voigt, _voigt_dx, _voigt_dgamma = sp.symbols(
    "if sinc_dx besselj_dn voigt voigt_dx voigt_dgamma", cls=sp.Function
)


class cbrt(sp.Function):  # type: ignore[misc]
    """SymPy's own cube root of a negative number is complex."""

    is_real = True

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr:
        return sp.real_root(x, 3) if x.is_Number else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return 1 / (3 * self**2)

    def _eval_evalf(self, precision: int) -> sp.Expr:
        return sp.real_root(self.args[0], 3)._eval_evalf(precision) if self.args[0].is_number else None


def _side(x: sp.Expr) -> sp.Expr:
    """The sign, undefined at zero, so that a kink never passes for a slope."""
    return x / sp.Abs(x)


def _step(x: sp.Expr) -> sp.Expr:
    return (1 + _side(x)) * sp.Rational(1, 2)


def _flat(x: sp.Expr, result: sp.Expr) -> tuple[sp.Expr]:
    return (sp.S.Zero,)


def _root_of_product(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    return sp.sqrt(a) * sp.sqrt(b)


def _to_a_step(distance: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """A step counts until it is four radii away."""
    return 0, distance / 4


def _between_steps(x: sp.Expr, result: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    return _to_a_step(sp.Min(sp.Abs(x - result), 1 - sp.Abs(x - result)))


def _like_a_root(x: sp.Expr, result: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    return result / 4, x


def _like_a_logarithm(x: sp.Expr, result: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    return 1, x


def _like_a_sine(x: sp.Expr, result: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    return sp.S.Half, 1


def _like_an_arcsine(x: sp.Expr, result: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    return sp.sqrt(1 - sp.Abs(x)), 1 - sp.Abs(x)


def _like_erf(x: sp.Expr, result: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    return sp.exp(-(x**2)) / (1 + sp.Abs(x)), 1 / (1 + sp.Abs(x))


def _like_lgamma(x: sp.Expr, result: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    to_a_pole = sp.Max(x, sp.Abs(sp.sin(sp.pi * x)) / sp.pi)
    return sp.polygamma(1, x) * to_a_pole**2, to_a_pole


def _like_besselj(n: sp.Expr, x: sp.Expr, result: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    reach = sp.Min(1, sp.Abs(x) / (1 + sp.Abs(n)))
    return sp.Abs(result) + reach * _hypot(sp.besselj(n - 1, x), sp.besselj(n + 1, x)), reach


def _like_voigt(x: sp.Expr, sigma: sp.Expr, gamma: sp.Expr, result: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    width = sigma + gamma
    return result, width / (2 + sp.Abs(x) * sigma / width**2)


def _bessel_slopes(k: sp.Expr, n: sp.Expr, x: sp.Expr, function: Callable[..., sp.Expr]) -> tuple[sp.Expr, sp.Expr]:
    return _besselj_dn(k + 1, n, x), (function(n - 1, x) - function(n + 1, x)) / 2


def _voigt_slopes(k: sp.Expr, *point: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """The profile spreads with sigma as heat does, and is harmonic in x and gamma."""
    return _voigt_dx(k + 1, *point), point[1] * _voigt_dx(k + 2, *point), _voigt_dgamma(k, *point)


def _voigt_dgamma_slopes(k: sp.Expr, *point: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    return _voigt_dgamma(k + 1, *point), point[1] * _voigt_dgamma(k + 2, *point), -_voigt_dx(k + 2, *point)


def _computed(name: str, summary: str, symbolic: Any, array: Any, arity: int = 1, **more: Any) -> Function:
    """A function that the standard library of an exported language lacks."""
    return Function(name, summary, symbolic, _scalar(array), array, arity, is_common=False, **more)


def _indicator(holds: sp.Basic) -> sp.Expr:
    return sp.Piecewise((1, holds), (0, True))


def _holds(number: sp.Expr) -> sp.Basic:
    is_indicator = isinstance(number, sp.Piecewise) and [piece.expr for piece in number.args] == [1, 0]
    return number.args[0].cond if is_indicator else sp.Ne(number, 0)


def _comparison(name: str, relation: type[sp.Rel]) -> Function:
    """1 where it holds and 0 where it does not, or NaN beside a missing number."""
    compare = getattr(operator, name)

    def array(x: Numbers, y: Numbers) -> Array:
        return np.where(np.isnan(x) | np.isnan(y), np.nan, compare(x, y))

    def scalar(x: float, y: float) -> float:
        return math.nan if math.isnan(x) or math.isnan(y) else float(compare(x, y))

    return Function(
        name,
        "",
        lambda x, y: _indicator(relation(x, y)),
        scalar,
        array,
        2,
        units="compare",
        saturates=True,
        slopes=lambda x, y, r: (sp.S.Zero,) * 2,
        bend=lambda x, y, r: _to_a_step(x - y),
    )


def _logical(name: str, connective: type[sp.Basic], array: Any, arity: int) -> Function:
    def symbolic(*arguments: sp.Expr) -> sp.Expr:
        return _indicator(connective(*map(_holds, arguments)))

    return Function(name, "", symbolic, _scalar(array), array, arity, slopes=lambda *_: (sp.S.Zero,) * arity)


_POSITIVE, _WITHIN_ONE = "a positive number", "a number from -1 to 1"
COMPARISONS = {"lt": "<", "le": "≤", "gt": ">", "ge": "≥", "eq": "=", "ne": "≠"}
CONDITIONS = (*COMPARISONS, "and", "or", "not")
BRANCHING = ("if", "and", "or", "not")

# fmt: off
_ROWS = [
    Function("add", "", operator.add, operator.add, np.add, 2, infix="+", units="own"),
    Function("sub", "", operator.sub, operator.sub, np.subtract, 2, infix="-", units="own"),
    Function("mul", "", operator.mul, operator.mul, np.multiply, 2, infix="*", units="own",
             can_underflow=True, can_grow=True),
    Function("div", "", operator.truediv, operator.truediv, np.divide, 2, infix="/", units="own", saturates=True,
             domain="a divisor that is not zero", slopes=lambda x, y, r: (1 / y, -r / y),
             can_underflow=True, can_grow=True),
    Function("neg", "", operator.neg, operator.neg, np.negative, infix="-", units=1),
    Function("pow", "", operator.pow, math.pow, np.power, 2, units="own", saturates=True,
             domain="a positive base, unless the exponent is a whole number (and not negative, for a base of zero)",
             slopes=lambda x, y, r: (y * x ** (y - 1), _xlogy(r, x)),
             quick_slopes=lambda x, y, r: (y * r / x, r * sp.log(x)), breaks_at=0, can_underflow=True, can_grow=True),
    Function("sqrt", "square root", sp.sqrt, math.sqrt, np.sqrt, units=1 / 2, domain="a number that is not negative",
             bend=_like_a_root, turns=(0,), breaks_at=0),
    Function("cbrt", "real cube root", cbrt, math.cbrt, np.cbrt, units=1 / 3, bend=_like_a_root, breaks_at=0),
    Function("exp", "exponential", sp.exp, math.exp, np.exp, saturates=True, bend=lambda x, r: (r, 1),
             can_underflow=True, can_grow=True),
    Function("expm1", "exp(x) - 1, accurate near 0", lambda x: sp.exp(x) - 1, math.expm1, np.expm1, saturates=True,
             bend=lambda x, r: (sp.exp(x), 1), can_grow=True),
    Function("log", "natural logarithm", sp.log, math.log, np.log, aliases=("ln",), domain=_POSITIVE,
             bend=_like_a_logarithm, turns=(0,), breaks_at=0),
    Function("log10", "logarithm to base 10", lambda x: sp.log(x, 10), math.log10, np.log10, domain=_POSITIVE,
             bend=_like_a_logarithm, turns=(0,), breaks_at=0),
    Function("log2", "logarithm to base 2", lambda x: sp.log(x, 2), math.log2, np.log2, domain=_POSITIVE,
             bend=_like_a_logarithm, turns=(0,), breaks_at=0),
    Function("log1p", "log(1 + x), accurate near 0", lambda x: sp.log(1 + x), math.log1p, np.log1p,
             domain="a number above -1", bend=lambda x, r: (1, 1 + x), turns=(-1,), breaks_at=-1),
    Function("abs", "absolute value", sp.Abs, math.fabs, np.absolute, units=1, slopes=lambda x, r: (_side(x),),
             turns=(0,), breaks_at=0),
    Function("sign", "-1, 0 or 1", sp.sign, _scalar(np.sign), np.sign, units="compare", slopes=_flat, saturates=True,
             bend=lambda x, r: _to_a_step(x), breaks_at=0),
    Function("floor", "round down", sp.floor, _scalar(np.floor), np.floor, units="same", slopes=_flat,
             bend=_between_steps),
    Function("ceil", "round up", sp.ceiling, _scalar(np.ceil), np.ceil, units="same", slopes=_flat,
             bend=_between_steps),
    Function("min", "smallest argument", sp.Min, min, np.minimum, 2, units="same", saturates=True,
             slopes=lambda x, y, r: (_step(y - x), _step(x - y))),
    Function("max", "largest argument", sp.Max, max, np.maximum, 2, units="same", saturates=True,
             slopes=lambda x, y, r: (_step(x - y), _step(y - x))),
    Function("hypot", "root of the sum of squares", lambda x, y: sp.sqrt(x**2 + y**2), math.hypot, np.hypot, 2,
             units="same", slopes=lambda x, y, r: (x / r, y / r), bend=lambda x, y, r: (r / 2, r), turns=(0,)),
    Function("erf", "error function", sp.erf, math.erf, _special("erf"), saturates=True, bend=_like_erf),
    Function("erfc", "1 - erf(x)", sp.erfc, math.erfc, _special("erfc"), saturates=True, bend=_like_erf,
             can_underflow=True),
    Function("gamma", "gamma function", sp.gamma, math.gamma, _special("gamma"),
             domain="a number that is not zero or a negative whole number", can_underflow=True, can_grow=True),
    Function("sin", "sine", sp.sin, math.sin, np.sin, bend=_like_a_sine),
    Function("cos", "cosine", sp.cos, math.cos, np.cos, bend=_like_a_sine),
    Function("tan", "tangent", sp.tan, math.tan, np.tan, bend=lambda x, r: (1 / sp.cos(x), sp.cos(x))),
    Function("asin", "inverse sine", sp.asin, math.asin, np.arcsin, aliases=("arcsin",), domain=_WITHIN_ONE,
             slopes=lambda x, r: (1 / _root_of_product(1 - x, 1 + x),), bend=_like_an_arcsine, turns=(-1, 1)),
    Function("acos", "inverse cosine", sp.acos, math.acos, np.arccos, aliases=("arccos",), domain=_WITHIN_ONE,
             slopes=lambda x, r: (-1 / _root_of_product(1 - x, 1 + x),), bend=_like_an_arcsine, turns=(-1, 1)),
    Function("atan", "inverse tangent", sp.atan, math.atan, np.arctan, aliases=("arctan",), saturates=True,
             bend=lambda x, r: (1 / _hypot(x, 1), _hypot(x, 1))),
    Function("atan2", "angle of the point (x, y), as atan2(y, x)", sp.atan2, math.atan2, np.arctan2, 2,
             aliases=("arctan2",), units="compare", saturates=True,
             slopes=lambda y, x, r: (x / _hypot(y, x) ** 2, -y / _hypot(y, x) ** 2),
             bend=lambda y, x, r: (1, _hypot(y, x)), breaks_at=0, can_underflow=True),
    Function("sinh", "hyperbolic sine", sp.sinh, math.sinh, np.sinh, bend=lambda x, r: (sp.cosh(x), 1), can_grow=True),
    Function("cosh", "hyperbolic cosine", sp.cosh, math.cosh, np.cosh, bend=lambda x, r: (r, 1),
             turns=(0,), can_grow=True),
    Function("tanh", "hyperbolic tangent", sp.tanh, math.tanh, np.tanh, saturates=True,
             slopes=lambda x, r: (sp.cosh(x) ** -2,), bend=lambda x, r: (sp.cosh(x) ** -2, 1)),
    Function("asinh", "inverse of sinh", sp.asinh, math.asinh, np.arcsinh, aliases=("arcsinh",),
             slopes=lambda x, r: (1 / _hypot(x, 1),), bend=lambda x, r: (1, _hypot(x, 1))),
    Function("acosh", "inverse of cosh", sp.acosh, math.acosh, np.arccosh, aliases=("arccosh",),
             domain="a number that is at least 1", slopes=lambda x, r: (1 / _root_of_product(x - 1, x + 1),),
             bend=lambda x, r: (sp.Min(r, 1), x - 1), turns=(1,), breaks_at=1),
    Function("atanh", "inverse of tanh", sp.atanh, math.atanh, np.arctanh, aliases=("arctanh",),
             domain="a number between -1 and 1", slopes=lambda x, r: (1 / ((1 - x) * (1 + x)),),
             bend=lambda x, r: (1, 1 - sp.Abs(x)), turns=(-1, 1)),
    Function("radians", "degrees to radians", lambda x: x * sp.pi / 180, math.radians, np.radians, units="degrees"),
    Function("degrees", "radians to degrees", lambda x: x * 180 / sp.pi, math.degrees, np.degrees),
    _computed("sinc", "sin(x)/x, and 1 at 0", sp.sinc, special.sinc, saturates=True,
              slopes=lambda x, r: (_sinc_dx(1, x),), bend=lambda x, r: (1 / _hypot(x, 2), 1), is_wave=True),
    _computed("lgamma", "logarithm of the size of gamma(x)", sp.loggamma, _special("gammaln"), bend=_like_lgamma,
              domain="a number that is not zero or a negative whole number"),
    _computed("lambertw", "the w from -1 up for which w*exp(w) = x", sp.LambertW, special.lambertw,
              domain="a number that is at least -1/e", slopes=lambda x, r: (sp.exp(-r) / (1 + r),),
              bend=lambda x, r: (sp.Min(1 + r, 1), x + 1 / math.e), turns=(-1 / math.e,), breaks_at=-1 / math.e),
    _computed("besselj", "Bessel function of the first kind, as besselj(n, x)", sp.besselj, _special("jv"), 2,
              domain="a positive x, unless its order is a whole number", bend=_like_besselj,
              slopes=lambda n, x, r: _bessel_slopes(0, n, x, sp.besselj), is_wave=True),
    _computed("voigt", "Voigt profile of unit area, as voigt(x, sigma, gamma)", _voigt, special.voigt, 3,
              domain="widths that are not negative, and not both zero", units="density", saturates=True,
              slopes=lambda x, s, g, r: _voigt_slopes(0, x, s, g), bend=_like_voigt),
    # Derivatives of these, whose first argument is the order.
    _computed("sinc_dx", "", _sinc_dx, special.sinc_dx, 2, slopes=lambda k, x, r: (sp.S.Zero, _sinc_dx(k + 1, x)),
              is_wave=True),
    _computed("besselj_dn", "", _besselj_dn, special.besselj_dn, 3,
              slopes=lambda k, n, x, r: (sp.S.Zero, *_bessel_slopes(k, n, x, partial(_besselj_dn, k))), is_wave=True),
    _computed("voigt_dx", "", _voigt_dx, special.voigt_dx, 4, units="density",
              slopes=lambda k, x, s, g, r: (sp.S.Zero, *_voigt_slopes(k, x, s, g))),
    _computed("voigt_dgamma", "", _voigt_dgamma, special.voigt_dgamma, 4, units="density",
              slopes=lambda k, x, s, g, r: (sp.S.Zero, *_voigt_dgamma_slopes(k, x, s, g))),
    *map(_comparison, COMPARISONS, (sp.Lt, sp.Le, sp.Gt, sp.Ge, sp.Eq, sp.Ne)),
    # branches.py writes the next four in terms of `when`, which is a number times a condition's 0 or 1.
    Function("if", "", lambda c, a, b: sp.Piecewise((a, _holds(c)), (b, True)), _scalar(np.where), np.where, 3,
             units="own", slopes=lambda c, a, b, r: (sp.S.Zero, _if(c, 1, 0), _if(c, 0, 1))),
    _logical("and", sp.And, lambda x, y: 1.0 * np.logical_and(x, y), 2),
    _logical("or", sp.Or, lambda x, y: 1.0 * np.logical_or(x, y), 2),
    _logical("not", sp.Not, lambda x: 1.0 * np.logical_not(x), 1),
    Function("when", "", operator.mul, operator.mul, operator.mul, 2, infix="*", slopes=lambda c, x, r: (sp.S.Zero, c)),
    Function("xlogy", "", lambda x, y: x * sp.log(y), _scalar(_special("xlogy")), _special("xlogy"), 2,
             slopes=lambda x, y, r: (sp.log(y), x / y)),
    Function("polygamma", "", sp.polygamma, _scalar(_special("polygamma")), _special("polygamma"), 2,
             slopes=lambda n, x, r: (sp.S.Zero, sp.polygamma(n + 1, x))),
]
# fmt: on

FUNCTIONS = {row.name: row for row in _ROWS}
BY_SPELLING = {spelling: row for row in _ROWS if row.summary for spelling in (row.name, *row.aliases)}
VARIADIC = ("min", "max", "hypot")
CAN_UNDERFLOW = frozenset(row.name for row in _ROWS if row.can_underflow)
CAN_GROW = frozenset(row.name for row in _ROWS if row.can_grow)
NAME_OF_SYMPYS = {row.symbolic.__name__: row.name for row in _ROWS if isinstance(row.symbolic, sp.FunctionClass)}


class DomainError(SymerrError):
    """`rule` is the message without the number that broke it."""

    def __init__(self, rule: str, span: Span | None = None, given: float | None = None) -> None:
        super().__init__(rule if given is None else f"{rule}, but gets {given:.6g}", span)
        self.rule = rule


def no_value(name: str, arguments: list[float], span: Span | None) -> DomainError:
    """Why a function has no finite value at these arguments."""
    if name == "div" and arguments[1] == 0:
        return DomainError("division by zero", span)
    if any(map(math.isnan, arguments)):  # the only constant with no value is the slope of a jump
        return DomainError("this derivative cannot be taken under the sign, since it moves a jump", span)
    if name == "root":
        return DomainError("no root of this equation was found", span)
    if (row := FUNCTIONS.get(name)) is None:
        return DomainError("this function has no finite value here", span)
    with np.errstate(all="ignore"):
        overflows = np.isinf(row.array(*arguments)) and all(arguments) and name not in ("log1p", "atanh", "lgamma")
    if overflows or not row.domain or not all(map(math.isfinite, arguments)):
        return DomainError("the result is too large: sizes up to 1.8e308 can be held", span)
    if name == "pow":
        base, exponent = arguments
        return DomainError(f"({base:.6g})**{exponent:.6g} is not a real number" if base else "division by zero", span)
    return DomainError(f"{name} needs {row.domain}", span, arguments[0] if row.arity == 1 else None)
