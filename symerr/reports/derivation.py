"""The derivation of a result's uncertainty, step by step."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import NamedTuple

from symerr.algebra.constructs import System
from symerr.document.math import GAP, PLUS, Fenced, Glyph, Math, Root, Script, applied, digits, row, squared
from symerr.document.model import (
    Block,
    Equation,
    Inline,
    Number,
    Paragraph,
    Style,
    Symbol,
    Words,
    as_given,
    said,
    symbols,
    uncertainty,
)
from symerr.document.widths import LINE_WIDTH, broken, chained, equation, width_of
from symerr.graph.node import unit_of
from symerr.laboratory.budget import budget
from symerr.propagation.arguments import title
from symerr.propagation.check import check
from symerr.quantities.display import shown
from symerr.quantities.quantity import Quantity
from symerr.regression.results.prediction import NEW_OBSERVATION
from symerr.reports import layout
from symerr.reports.as_typed import AsTyped, is_printable, named, partial
from symerr.reports.construct_slopes import construct_slopes
from symerr.reports.outline import Outline
from symerr.reports.slopes import TooLarge
from symerr.reports.tables import of_single
from symerr.reports.variance import U, Variance, u_of, u_squared
from symerr.reports.worked_numbers import Values, enough_digits, rounded, substituted, with_coefficients, working_unit
from symerr.units.unit import Unit

MOST_INPUTS = 30
_MOST_PAIRS = 45
_MOST_DIGITS = 12


def is_derivable(outline: Outline) -> bool:
    return len(outline.names) <= MOST_INPUTS and is_printable(outline.program)


def general_law(name: str) -> Block:
    x_i, x_j = (Script(Glyph("x", "italic"), Glyph(index, "italic")) for index in "ij")
    by_i, by_j = (partial(Symbol(name), x) for x in (x_i, x_j))
    over_i = Script(Glyph("∑", "sign"), Glyph("i", "italic"))
    over_pairs = Script(over_i.base, row(Glyph("i", "italic"), Glyph("<", "operator"), Glyph("j", "italic")))
    space = Glyph(" ", "text")
    squares = row(over_i, space, squared(Fenced(by_i)), GAP, applied(squared(U), x_i))
    products = row(digits(2), space, over_pairs, space, by_i, GAP, by_j, GAP, applied("cov", x_i, x_j))
    return equation(broken(u_squared(name), row(squares, PLUS, products)))


def model_equations(outline: Outline, parameters: Sequence[str] | None = None, with_result: bool = True) -> Equation:
    """With `parameters`, it defines a function of them."""
    names = {at: named(name) for at, name in (*enumerate(outline.names), *outline.program.labels.items())}
    typed, lines = AsTyped(outline.program, names), []
    for index in outline.definitions:
        lines += [line for sides in typed.equations(index) if (line := broken(*sides)) not in lines]
        if isinstance(outline.program.steps[index].data, System) and typed.written_out(index) == names[index]:
            continue
        if not with_result and index in outline.program.outputs:
            continue
        (left, right), own = typed.definition(index), names[index].math
        lines.append(broken(left or (own if parameters is None else applied(own, *map(Symbol, parameters))), right))
    return equation(*lines)


def _is_angle(result: Quantity) -> bool:
    """The factor 180/π that its unit brings is in no derivative."""
    return any(base.angular and base.scale != 1 for base, _ in unit_of(result).factors)


class Repeat(NamedTuple):
    """A block that a report leaves out or replaces, if it has just defined these names."""

    names: set[str]
    block: Block
    instead: Block | None = None


class Steps:
    """`short` keeps only the model, its formula, the numbers put in, and the result."""

    def __init__(self, outline: Outline, short: bool) -> None:
        self._outline, self._short, self._name = outline, short, Symbol(outline.name)
        self.repeats: list[Repeat] = []
        self._printable = is_derivable(outline)
        self._numbers = Values(outline) if outline.result is not None and self._printable else None

    def blocks(self) -> Iterator[Block]:
        outline, numbers = self._outline, self._numbers
        if outline.result is not None and outline.is_trivial:
            yield said([title(outline.result.name), " has no formula to differentiate. Its uncertainty comes from:"])
            yield from budget(outline.result).blocks()
            return
        if outline.is_trivial and outline.is_of_rows:
            yield said([Symbol(outline.names[0]), " has no formula that holds row by row."])
            return
        if self._printable:
            branch = ", in the branch that holds at these values," * outline.has_chosen_branches
            model: list[Block] = [said(f"The model{branch} is:"), model_equations(outline)]
            self.repeats += [Repeat(set(outline.program.labels.values()), block) for block in model if not branch]
            yield from model
        if numbers and outline.inputs and not self._short:
            yield from self._inputs(numbers)
        possible = combinations(outline.uncertain, 2) if outline.pairs is None else outline.pairs
        pairs = list(numbers.correlations if numbers else islice(possible, _MOST_PAIRS + 1))
        variance = self._variance(pairs[: _MOST_PAIRS * (len(pairs) <= _MOST_PAIRS or bool(numbers))])
        if variance is None or (numbers and len(pairs) > _MOST_PAIRS):
            yield from self._numbers_only()
        elif variance.terms:
            yield from self._formula(variance, len(pairs))
            if (
                numbers
                and numbers.result.method == "linear"
                and all(map(math.isfinite, numbers.contributions.values()))
            ):
                yield from self._worked(variance, numbers)
        else:
            yield said(["To first order, no uncertain input changes ", self._name, "."])
        if outline.result is not None:
            yield from self._result(outline)

    def _variance(self, pairs: Sequence[tuple[int, int]]) -> Variance | None:
        numbers, outline = self._numbers, self._outline
        if not self._printable:
            return None
        values = ((at, numbers.values[at], numbers.units[at]) for at in outline.definitions if numbers)
        try:
            return Variance(outline, pairs, {at for at, value, unit in values if not value or unit.offset})
        except TooLarge:
            return None

    def _inputs(self, numbers: Values) -> Iterator[Block]:
        outline = self._outline
        table = of_single(list(zip(outline.names, outline.inputs)), Style())
        self.repeats.append(Repeat(set(outline.names), table))
        yield table
        for name, given in zip(outline.names, outline.inputs):
            if given.name == NEW_OBSERVATION:
                yield said([Symbol(name), " is the error of the new observation, or of the mean of several."])
        if 0 < len(numbers.correlations) <= _MOST_PAIRS:
            listed: list[Inline] = []
            for pair, r in numbers.correlations.items():
                label = applied(Glyph("r", "italic"), *(Symbol(outline.names[at]) for at in pair))
                listed += [", ", label, " = ", as_given(r, 3 if abs(r) < 0.999 else 8)]
            yield Paragraph(
                [Words(f"The correlation{'s are' if len(listed) > 4 else ' is'} "), *listed[1:], Words(".")]
            )

    def _formula(self, variance: Variance, pairs: int) -> Iterator[Block]:
        outline, printer = self._outline, variance.in_symbols()
        if not self._short or variance.abbreviates:
            slopes = variance.slopes.plain
            yield from construct_slopes(variance)
            sides = (
                (partial(self._name, Symbol(outline.names[at])), printer.of(slope).math) for at, slope in slopes.items()
            )
            if lines := [broken(left, right) for left, right in sides if left != right]:
                yield said("The partial derivatives are:" if len(lines) > 1 else "The derivative is:")
                yield equation(*lines)
            yield said("To first order, the law of propagation of uncertainty is:")
            yield general_law(outline.name)
        has_pairs = any(len(term.inputs) == 2 for term in variance.terms)
        form = ", in relative form" * variance.is_relative
        independent = ", with independent inputs" * (not has_pairs and len(variance.terms) > 1)
        lead, named = said(f"For this model{independent}{form}:"), said(["For ", self._name, f"{independent}{form}:"])
        self.repeats.append(Repeat(set(outline.program.labels.values()), lead, named))
        yield lead
        yield equation(broken(variance.left, variance.laid_out(printer, variance.terms, symbolic=True)))
        if pairs > _MOST_PAIRS:
            yield said("Each pair of correlated inputs adds its covariance term.")

    def _worked(self, variance: Variance, numbers: Values) -> Iterator[Block]:
        result, names, u = numbers.result, self._outline.names, float(numbers.result.u)
        terms = [term for term in variance.terms if all(numbers.contributions[at] for at in term.inputs)]
        if not u or not terms:
            return
        scale, worked_in = (abs(float(result.value)), Unit()) if variance.is_relative else working_unit(result)
        unit = str(worked_in**2)
        shares = [numbers.share(term.inputs, scale) for term in terms]
        if not 1e-150 < u / scale < 1e150:
            return
        places = enough_digits(lambda places: math.fsum(rounded(share, places) for share in shares))
        if places > _MOST_DIGITS:
            yield said("These terms cancel too closely to be added by hand; the factor of their covariance is used.")
            return
        if not math.isclose(math.fsum(shares), (u / scale) ** 2, rel_tol=1e-3):  # never print a sum that is wrong
            yield from budget(result).blocks()[:1]
            return
        each = layout.total([(1 if share > 0 else -1, layout.number(abs(share), places, unit)) for share in shares])
        summed = layout.number((u / scale) ** 2, 4, unit)
        idle = [names[term.inputs[0]] for term in variance.terms if len(term.inputs) == 1 and term not in terms]
        vanish: list[Inline] = ["At these values, nothing comes from ", *symbols(idle), ". The rest gives:"]
        yield said(vanish if idle else "With the values put in:")
        sums = [each.math, summed.math] if len(terms) > 1 else [summed.math]
        lines = [] if variance.slopes.implicit else broken(variance.left, substituted(variance, numbers, terms))
        if (
            not lines
            or max(width_of(line) for _, line in lines) > LINE_WIDTH - 4
            or (_is_angle(result) and not variance.is_relative)
        ):
            lines = broken(variance.left, with_coefficients(numbers, terms, variance.is_relative))
        lines += [(None, line) for _, line in chained(variance.left, *sums)]
        root: Math = Root(summed.math)
        if variance.is_relative:
            root = layout.product([layout.number(scale, 4, result.unit), layout.Piece(root)], crosses=True).math
        stated = [uncertainty(u, str(unit_of(result).as_difference()))]
        if not variance.is_relative and not math.isclose(scale, 1):  # worked in K, and given in °F
            stated.insert(0, Number(u / scale, 4, str(worked_in)))
        yield equation(lines, chained(u_of(self._outline.name), root, *stated))

    def _numbers_only(self) -> Iterator[Block]:
        yield said("The derivatives of this model are too long to print. They enter the law of propagation:")
        yield general_law(self._outline.name)
        if self._outline.result is not None:
            yield from budget(self._outline.result).blocks()[:1]

    def _result(self, outline: Outline) -> Iterator[Block]:
        result = outline.result
        assert result is not None
        if result.method != "linear":
            yield said(f"First order does not hold at these values, so the uncertainty comes from {result.method}:")
        else:
            dof = float(result.dof)
            aside = f", with {round(dof, 1):g} effective degree{'s' * (round(dof, 1) != 1)} of freedom,"
            yield said(f"The result{aside * (dof < 1000)} is:")
        yield equation(
            broken(
                self._name, shown(float(result.value), float(result.u), result.unit, float(result.coverage_factor()))
            )
        )
        if not (verdict := check(result.named(outline.name))).ok:
            yield from verdict.blocks()
