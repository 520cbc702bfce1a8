"""NumPy's polynomials, whose coefficients run from the highest power down."""

from functools import reduce

import numpy as np

from symerr.errors import SymerrError
from symerr.graph.node import unit_of
from symerr.quantities.labels import aligned_labels
from symerr.quantities.numpy_functions import NumpyError, call, handles
from symerr.quantities.numpy_functions.differences import convolve
from symerr.quantities.numpy_functions.operands import alike, bare, called, present, quantity
from symerr.quantities.operations import apply_elementary, restated, total
from symerr.quantities.quantity import Quantity


def _coefficients(given: object) -> Quantity:
    found = quantity(given.coeffs if isinstance(given, np.poly1d) else given)
    if found.ndim > 1:
        raise ValueError("the coefficients must be one column")
    return found.reshape(-1)


def _padded(p: Quantity, before: int, after: int = 0) -> Quantity:
    return called("pad", p, (before, after))


@handles("polyval")
def polyval(p: object, x: object) -> Quantity:
    """In a list, each coefficient may have its own unit."""
    x = quantity(x)
    first, *rest = map(quantity, list(p if isinstance(p, list | tuple | np.poly1d) else quantity(p)) or [0.0])
    if unit_of(x).offset:  # °C counts from 0 °C, as in a fitted polynomial
        x = restated(x, unit_of(x).as_difference())
    found = reduce(lambda value, term: apply_elementary("add", *alike([value * x, term])), rest, first)
    return found if rest else call("broadcast_arrays", [found, x], {})[0]


@handles("polyadd")
def polyadd(a1: object, a2: object) -> Quantity:
    a, b = _coefficients(a1), _coefficients(a2)
    return _padded(a, max(len(b) - len(a), 0)) + _padded(b, max(len(a) - len(b), 0))


handles("polysub")(lambda a1, a2: polyadd(a1, -_coefficients(a2)))
handles("polymul")(lambda a1, a2: convolve(_coefficients(a1), _coefficients(a2)))


@handles("polydiv")
def polydiv(u: object, v: object) -> tuple[Quantity, Quantity]:
    rest, divisor, quotient = _coefficients(u), _coefficients(v), []
    while len(rest) >= len(divisor):
        quotient.append(rest[0] / divisor[0])
        rest = (rest - _padded(quotient[-1] * divisor, 0, len(rest) - len(divisor)))[1:]
    return quantity(quotient or [0.0]), rest if len(rest) else _padded(rest, 1)


@handles("polyder")
def polyder(p: object, m: int = 1) -> Quantity:
    p = _coefficients(p)
    if m < 0:
        raise ValueError("the order cannot be negative")
    for _ in range(min(m, len(p))):
        p = p[:-1] * np.arange(len(p) - 1, 0, -1)
    return p


@handles("polyint")
def polyint(p: object, m: int = 1, k: object = None) -> Quantity:
    p, constants = _coefficients(p), _coefficients(0.0 if k is None else k)
    if m < 0 or 1 != len(constants) < m:
        raise ValueError("it takes an order that is not negative, and one constant or one for each order")
    for order in range(m):
        p = called("append", p / np.arange(len(p), 0, -1), constants[order % len(constants)])
    return p


@handles("poly")
def poly(seq_of_zeros: object) -> Quantity:
    if (zeros := quantity(seq_of_zeros)).ndim > 1:
        raise NumpyError("numpy.poly takes a column of quantities, and no matrix")
    return reduce(convolve, [[1.0, -zero] for zero in zeros.to("").ravel()], quantity([1.0]))


@handles("vander")
def vander(x: object, N: int | None = None, increasing: bool = False) -> Quantity:
    x = _coefficients(x).to("")
    count = len(x) if N is None else N
    powers = [quantity(np.ones(len(x))), *(x**power for power in range(1, count))]
    found = called("column_stack", powers)[:, :count]
    return found if increasing else found[:, ::-1]


@handles("polyfit")
def polyfit(
    x: object, y: object, deg: int, rcond: None = None, full: bool = False, w: object = None, cov: bool = False
) -> Quantity:
    """By polynomials that are orthogonal on the points (Forsythe's recurrence), so x and w may be uncertain too."""
    if rcond is not None or full or cov:
        hint = "se.covariance gives that of the coefficients, and se.fit gives a fit's statistics"
        raise NumpyError("numpy.polyfit does not take rcond, full or cov with quantities", hint=hint)
    x, y = quantity(x), quantity(y)
    weights = bare(quantity(np.ones(x.shape) if w is None else w)) ** 2
    if x.ndim != 1 or y.ndim not in (1, 2) or not len(x) == len(y) == weights.size or deg < 0:
        raise ValueError("it takes x, y and w of one length, and a degree that is not negative")
    if deg and (unit_of(x) or unit_of(y).offset):
        raise NumpyError("numpy.polyfit would give each coefficient another unit", hint="use se.fit")
    if not all(present(each).all() for each in (x, y, weights)):
        raise NumpyError("numpy.polyfit cannot fit missing rows", hint="leave them out, or use se.fit")
    if (distinct := np.unique(np.asarray(x.value)[np.not_equal(weights.value, 0)]).size) <= deg:
        raise SymerrError(f"numpy.polyfit needs {deg + 1} different x for degree {deg}, but has {distinct}")
    aligned_labels([x, y, weights] if y.ndim == 1 else [])
    scale = float(np.ptp(x.value)) or 1.0  # keeps the powers near 1
    x, rest, by_row = bare(x) / scale, bare(y), (-1, *[1] * (y.ndim - 1))
    # Each polynomial is held twice: at the points, and as its coefficients.
    points, powers = quantity(np.ones(len(x))), quantity(np.eye(int(deg) + 1)[-1])
    earlier, found = None, quantity(0.0)
    for degree in range(int(deg) + 1):
        weighted = weights * points
        norm = total(weighted * points)
        share = total(weighted.reshape(by_row) * rest, 0) / norm
        found = found + powers.reshape(by_row) * share
        if degree == deg:
            break
        rest = rest - points.reshape(by_row) * share
        centre = total(weighted * points * x) / norm
        next_points, next_powers = (x - centre) * points, _padded(powers[1:], 0, 1) - centre * powers
        if earlier:
            ratio = norm / earlier[2]
            next_points, next_powers = next_points - ratio * earlier[0], next_powers - ratio * earlier[1]
        earlier, points, powers = (points, powers, norm), next_points, next_powers
    return restated(found / (scale ** np.arange(deg, -1, -1)).reshape(by_row), unit_of(y))
