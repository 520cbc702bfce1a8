"""Inputs whose distribution is not normal (JCGM 101, 6.4)."""

import math

import numpy as np

from symerr.algebra.complex_parts import part_names
from symerr.arrays import Array, Numbers
from symerr.errors import SymerrError
from symerr.graph.sources import Group, new_source
from symerr.inputs.given import as_quantity, in_the_language, plain_number, stated_input, with_width
from symerr.inputs.notation import is_exact
from symerr.kernels.rows import common_shape
from symerr.quantities.arguments import as_dof
from symerr.quantities.complex import ComplexQuantity
from symerr.quantities.labels import Labels, common_labels, with_labels
from symerr.quantities.quantity import Quantity
from symerr.sampling.shapes import SHAPES, asymmetric_deviation
from symerr.units.unit import Unit


def _divisor(shape: str, *form: Numbers) -> Numbers:
    """The half-width of a bounded shape, over its u."""
    half_width = SHAPES[shape].half_width
    assert half_width
    return half_width(*form)


@in_the_language
def rectangular(
    value: object, half_width: object, *, unit: str | None = None, dof: float = math.inf, name: str | None = None
) -> Quantity:
    """An input that is equally likely anywhere within ± `half_width`, so that u = half_width/√3.

    The options are those of `measured`.

    >>> se.rectangular(20, 0.5, unit="mL")
    20.00 ± 0.29 mL
    """
    return stated_input(value, half_width, _divisor("rectangular"), unit, dof, name, "rectangular")


@in_the_language
def triangular(
    value: object, half_width: object, *, unit: str | None = None, dof: float = math.inf, name: str | None = None
) -> Quantity:
    """An input that lies within ± `half_width` and is likeliest at the centre, so that u = half_width/√6.

    >>> se.triangular(100, 0.1, unit="mL")
    100.000 ± 0.041 mL
    """
    return stated_input(value, half_width, _divisor("triangular"), unit, dof, name, "triangular")


@in_the_language
def arcsine(
    value: object, half_width: object, *, unit: str | None = None, dof: float = math.inf, name: str | None = None
) -> Quantity:
    """An input that is U-shaped within ± `half_width`, as a cycling temperature is, so that u = half_width/√2.

    >>> se.arcsine(0, 0.5, unit="K")
    0.00 ± 0.35 K
    """
    return stated_input(value, half_width, _divisor("arcsine"), unit, dof, name, "arcsine")


@in_the_language
def lognormal(
    value: object, u: object, *, unit: str | None = None, dof: float = math.inf, name: str | None = None
) -> Quantity:
    """An input that is always positive, with this mean and this standard deviation.

    >>> se.lognormal(2, 0.5)
    2.00 ± 0.50
    """
    return stated_input(value, u, 1, unit, dof, name, "lognormal")


@in_the_language
def resolution(value: object, step: object, *, unit: str | None = None, name: str | None = None) -> Quantity:
    """A reading from a display whose last digit moves by `step`, so that u = step/√12 (GUM F.2.2.1).

    >>> se.resolution(12.34, 0.01, unit="g")
    12.3400 ± 0.0029 g
    """
    return stated_input(value, step, 2 * _divisor("rectangular"), unit, math.inf, name, "rectangular")


def _with_two_widths(
    value: object, widths: tuple[object, object], unit: str | Unit | None, name: str | None
) -> tuple[Numbers, Numbers, Numbers, Unit, Labels]:
    """The value, both widths, their unit and their labels. If any is a column, all are."""
    own = with_width(value, widths[0], unit, name)[2] or with_width(value, widths[1], unit, name)[2]
    (value, first, _, labels), (_, second, _, more) = (with_width(value, width, own, name) for width in widths)
    numbers = value, first, second
    if shape := common_shape(list(map(np.shape, numbers)), ["the value", "its first width", "its second width"]):
        value, first, second = (np.array(np.broadcast_to(each, shape)) for each in numbers)
    return value, first, second, own, common_labels([labels, more])


def _share(part: Numbers, whole: Numbers, otherwise: float) -> Numbers:
    """One number, if it is the same in every row."""
    shares: Array = np.divide(part, whole, out=np.full(np.shape(whole), otherwise), where=np.greater(whole, 0))
    return shares.item(0) if shares.size and shares.min() == shares.max() else shares


def _made(value: Numbers, u: Numbers, unit: Unit, labels: Labels, **attributes: object) -> Quantity:
    return with_labels(Quantity.of(new_source(value, u if np.ndim(u) else float(u), unit=unit, **attributes)), labels)


def _with_ends(
    shape: str,
    value: object,
    widths: tuple[object, object],
    unit: str | Unit | None,
    dof: object,
    name: str | None,
    rule: str,
) -> Quantity:
    value, half_width, lesser, own, labels = _with_two_widths(value, widths, unit, name)
    if np.any(lesser > half_width * (1 + 1e-12)):
        raise SymerrError(rule)
    form = _share(np.minimum(lesser, half_width), half_width, 0.0)
    attributes = {"distribution": shape, "form": (form,), "dof": as_dof(plain_number(dof)), "name": name}
    return _made(value, half_width / _divisor(shape, form), own, labels, **attributes)


@in_the_language
def trapezoidal(
    value: object,
    half_width: object,
    top: object,
    *,
    unit: str | None = None,
    dof: float = math.inf,
    name: str | None = None,
) -> Quantity:
    """An input that lies within ± `half_width`, and is equally likely anywhere within ± `top`.

    Its u is √((half_width² + top²)/6).

    >>> se.trapezoidal(0, 75, 25)
    0 ± 32
    """
    rule = "the top of a trapezoid cannot be wider than its base; both are half-widths, and the base comes first"
    return _with_ends("trapezoidal", value, (half_width, top), unit, dof, name, rule)


@in_the_language
def curvilinear(
    value: object,
    half_width: object,
    d: object,
    *,
    unit: str | None = None,
    dof: float = math.inf,
    name: str | None = None,
) -> Quantity:
    """A rectangular input whose half-width is itself known only to ± `d`, so that u = √(half_width²/3 + d²/9).

    >>> se.curvilinear(10, 0.1, 0.05)
    10.000 ± 0.060
    """
    rule = "d, the doubt about the half-width, cannot exceed the half-width"
    return _with_ends("curvilinear", value, (half_width, d), unit, dof, name, rule)


@in_the_language
def asymmetric(
    value: object, plus: object, minus: object, *, unit: str | None = None, name: str | None = None
) -> Quantity:
    """An input such as 5 +0.2 -0.1: two half normals that meet at the median `value`.

    Its 84.1% point lies `plus` above that, and its 15.9% point `minus` below. Its u is its standard deviation.

    >>> se.asymmetric(5, 0.2, 0.1)
    5.00 ± 0.15
    """
    for width in (plus, minus):
        if isinstance(width, int | float | Quantity) and np.any(getattr(width, "value", width) < 0):
            raise SymerrError("plus and minus are both sizes", hint="for 5 +0.2 -0.1, write asymmetric(5, 0.2, 0.1)")
    value, plus, minus, own, labels = _with_two_widths(value, (plus, minus), unit, name)
    attributes = {"distribution": "asymmetric", "form": (_share(plus, plus + minus, 0.5),), "name": name}
    return _made(value, asymmetric_deviation(plus, minus), own, labels, **attributes)


def _size(given: object, what: str, unit: str | Unit | None, name: str | None) -> tuple[Numbers, Unit, Labels]:
    if not is_exact(given := as_quantity(given)):
        raise SymerrError(f"{what} must be exact")
    size, _, own, labels = with_width(given, 0.0, unit, name)
    if np.any(size < 0):
        raise SymerrError(f"{what} cannot be negative, but is {np.nanmin(size):g}")
    if own.offset:
        raise SymerrError(f"{what} is counted from zero, and cannot be in {own}", hint=f"write K or Δ{own}")
    return size, own, labels


@in_the_language
def exponential(mean: object, *, unit: str | None = None, name: str | None = None) -> Quantity:
    """An input of which only the mean is known, and that it is not negative (JCGM 101, 6.4.10). Its u is its mean.

    >>> se.exponential(2)
    2.0 ± 2.0
    """
    mean, own, labels = _size(mean, "the mean of an exponential input", unit, name)
    return _made(mean, mean, own, labels, distribution="exponential", name=name)


def _of_unknown_phase(
    shape: str, radius: object, divisor: float, unit: str | Unit | None, name: str | None
) -> ComplexQuantity:
    radius, own, labels = _size(radius, f"the radius of a {shape}", unit, name)
    group = Group(np.eye(2))
    real, imag = (
        _made(0 * radius, radius / divisor, own, labels, distribution=shape, group=group, member=member, name=part)
        for member, part in enumerate(part_names(name))
    )
    return ComplexQuantity(real, imag, name)


@in_the_language
def ring(radius: object, *, unit: str | None = None, name: str | None = None) -> ComplexQuantity:
    """A complex number of this magnitude and of unknown phase. Its value is zero, and each part has u = radius/√2.

    >>> se.ring(0.1).real
    0.000 ± 0.071
    """
    return _of_unknown_phase("ring", radius, math.sqrt(2), unit, name)


@in_the_language
def disk(radius: object, *, unit: str | None = None, name: str | None = None) -> ComplexQuantity:
    """A complex number anywhere within this radius of zero. Each part has u = radius/2.

    >>> se.disk(0.1).real
    0.000 ± 0.050
    """
    return _of_unknown_phase("disk", radius, 2.0, unit, name)
