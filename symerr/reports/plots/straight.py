"""The abscissa against which a model is a straight line, such as 1/S for 1/R = c1/S + c2."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from symerr.algebra.constructs import depending_on
from symerr.algebra.program import Builder
from symerr.arrays import Array
from symerr.document.model import Text
from symerr.errors import SymerrError
from symerr.graph.node import unit_of
from symerr.inputs.constructors import measured
from symerr.primitives.elementwise import Operation
from symerr.quantities.operations import apply, in_unit
from symerr.quantities.quantity import Quantity
from symerr.reports import layout
from symerr.reports.as_typed import AsTyped, is_printable
from symerr.reports.layout import Piece
from symerr.reports.outline import outline
from symerr.reports.plots.fit_parts import Part, Values
from symerr.reports.plots.labels import name_of

_PROBES, _MOST_TERMS = 12, 12
_TOLERANCE = 1e-8  # of the curve's height


class Abscissa(NamedTuple):
    name: Text
    of: Callable[[Values], Quantity]  # from the predictors


class _Term(NamedTuple):
    shown: Piece
    of: Callable[[Values], Quantity]

    def power(self, exponent: int) -> "_Term":
        shown = layout.power(self.shown, layout.number(abs(exponent))) if abs(exponent) > 1 else self.shown

        def of(at: Values) -> Quantity:
            base = self.of(at)
            return in_unit(base**exponent, unit_of(base) ** exponent)  # which keeps 1/ppm from becoming a plain number

        return _Term(shown if exponent > 0 else layout.quotient([], [shown]), of)

    def times(self, other: "_Term") -> "_Term":
        return _Term(layout.product([self.shown, other.shown]), lambda at: self.of(at) * other.of(at))

    def over(self, other: "_Term") -> "_Term":
        return _Term(layout.quotient([self.shown], [other.shown]), lambda at: self.of(at) / other.of(at))


def _term(part: Part, step: int) -> _Term:
    right, builder = part.model.right, Builder()
    inputs = builder.inputs(right.written.arity)
    output = right.written.run(inputs, lambda each, args: builder.add(each.op, *args, data=each.data))[step]
    used = [at for at in builder.reached([output]) if at < len(inputs)]
    names = [str(right.input_names[at]) for at in used]
    operation = Operation(builder.finish(used, [output]), [right.units[at] for at in used])
    written = outline(operation.written, names, [], None).program
    shown = AsTyped(written, {at: Piece(name_of(name)) for at, name in enumerate(names)})
    return _Term(
        shown.of(written.outputs[0]),
        lambda at: apply(Quantity, operation, [at.get(name, part.given[name]) for name in names]),
    )


def _written_terms(part: Part) -> Iterator[_Term]:
    """The pieces of the right side that hold a column and no parameter, the simplest first."""
    model, right = part.model, part.model.right
    moving = depending_on(right.written, [at for at, name in enumerate(right.input_names) if name in model.predictors])
    fitted = depending_on(right.written, range(len(model.parameters)))
    return (_term(part, index) for index in sorted(moving - fitted))


def _candidates(part: Part) -> Iterator[_Term]:
    terms = list(islice(_written_terms(part), _MOST_TERMS)) if is_printable(part.model.right.written) else []
    yield from (each for term in terms for each in (term, term.power(-1)))
    yield from (term.power(exponent) for exponent in (2, -2) for term in terms)
    yield from (each for a, b in combinations(terms, 2) for each in (a.times(b), a.over(b), b.over(a)))


def _is_straight(x: Array, y: Array) -> bool:
    kept = np.isfinite(x + y)
    if kept.sum() < 3 or not np.ptp(x[kept]):
        return False
    x, y = (x[kept] - x[kept].mean()) / np.ptp(x[kept]), y[kept] - y[kept].mean()
    return bool(np.abs(y - x * (x @ y) / (x @ x)).max() <= _TOLERANCE * np.ptp(y))


def straight_abscissa(part: Part) -> Abscissa:
    """It is tried on the model's own values, so that it does not matter how the line is written."""
    random, rows = np.random.default_rng(0), part.predictors
    at = {
        name: measured(random.uniform(np.min(column.value), np.max(column.value), _PROBES), unit=column.unit)
        for name, column in rows.items()
    }
    heights = np.asarray(part.mean(at).value)
    for term in _candidates(part):
        with suppress(SymerrError):  # such as the reciprocal of a temperature in °C
            if _is_straight(np.asarray(term.of(at).value), heights) and np.isfinite(term.of(rows).value).all():
                return Abscissa(term.shown.math, term.of)
    hint = "fit a transformed model, such as 1/v = a/S + b; an exponential is straight with log_y"
    raise SymerrError(f"{part.model.text} is not a straight line in any one term of it", hint=hint)
