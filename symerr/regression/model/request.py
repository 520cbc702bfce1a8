"""What a fit is asked to do, apart from its data."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from types import MappingProxyType
from typing import NamedTuple

from symerr.algebra.from_sympy import host_functions
from symerr.algebra.translate import Translator, UserFunction
from symerr.errors import Span, SymerrError
from symerr.inputs.interpreter import Model
from symerr.regression.model.equation import PROCEDURES, Equation, Terms
from symerr.syntax.nodes import normalised
from symerr.syntax.parser import parse_items
from symerr.syntax.tree import Node

FITTED = "fitted"  # in weights, the right side's value
OBSERVED = "observed"  # as the weights, each row's u as it was stated


@dataclass(eq=False)
class Condition:
    model: Model
    reads: dict[str, Span | None]
    span: Span

    @property
    def text(self) -> str:
        return " ".join(self.span.source.split())


class Request(NamedTuple):
    """Names in `parameters` are fitted even if the data have them."""

    equation: Equation
    where: Condition | None = None
    by: str | None = None
    weights: Terms | None = None
    as_observed: bool = False
    robust: bool = False
    rescale: bool = False
    start: Mapping[str, object] = MappingProxyType({})
    bounds: Mapping[str, object] = MappingProxyType({})
    parameters: Collection[str] = ()

    def with_options(
        self,
        robust: bool,
        rescale: bool,
        start: Mapping[str, object],
        bounds: Mapping[str, object],
        parameters: Collection[str],
    ) -> "Request":
        """Quicker than `_replace`, which would be a hundredth of a short fit."""
        return Request(*self[:5], robust, rescale, start, bounds, parameters)

    @property
    def reads(self) -> set[str]:
        """Every name that may be a column."""
        return {*self.equation.reads, *self.needs}

    @property
    def in_formulas(self) -> dict[str, Span | None]:
        """The columns of the condition and of the weights."""
        if not (self.where or self.weights):
            return {}
        of_weights = self.weights.reads.items() if self.weights else ()
        return (self.where.reads if self.where else {}) | {name: span for name, span in of_weights if name != FITTED}

    @property
    def needs(self) -> dict[str, Span | None]:
        """The columns that choose, group and weight the rows."""
        return self.in_formulas | ({self.by: None} if self.by else {})


def requested(
    items: Sequence[Node], where: Node | None, weights: Node | None, functions: Mapping[str, UserFunction]
) -> Request:
    as_observed = weights is not None and (weights.kind, weights.data) == ("name", OBSERVED)
    terms = None if weights is None or as_observed else Terms.of(weights, functions)
    if weights and terms and FITTED in terms.under_calls:
        raise SymerrError(f"{FITTED} can stand only in a formula that goes row by row", weights.span)
    condition = _condition(where, functions) if where else None
    return Request(Equation(items, functions), condition, None, terms, as_observed)


def _condition(node: Node, functions: Mapping[str, UserFunction]) -> Condition:
    if node.kind == "equation":
        raise SymerrError("a condition compares with ==", node.span, f"write {node.span.excerpt.replace('=', '==', 1)}")
    translator = Translator(functions, PROCEDURES)
    output = translator.translate(node)
    reads = {name: translator.builder.spans.get(at) for name, at in translator.inputs.items()}
    return Condition(Model(translator.builder, translator.inputs, output, None, PROCEDURES), reads, node.span)


def from_text(
    model: object, where: object, by: object, weights: object, functions: Mapping[str, object] | None
) -> Request:
    if isinstance(model, (list, tuple)) and model and all([isinstance(each, str) for each in model]):
        model = ", ".join(model)
    if not isinstance(model, str):
        raise SymerrError('a model is text, such as "y = a + b*x", or a list of such equations')
    for name, given, example in (("where", where, "x > 2"), ("by", by, "subject"), ("weights", weights, "1/x**2")):
        if not (given is None or isinstance(given, str)):
            raise SymerrError(f'{name} is text, such as "{example}"', hint="a column goes in the data, by its name")
    if functions:
        return _parsed.__wrapped__(model, where, by, weights, host_functions(functions))
    return _parsed(model, where, by, weights)


@lru_cache(maxsize=256)
def _parsed(
    model: str,
    where: str | None,
    by: str | None,
    weights: str | None,
    functions: Mapping[str, UserFunction] | None = None,
) -> Request:
    request = requested(parse_items(model), _one_item(where), _one_item(weights), functions or {})
    return request._replace(by=by and normalised(by))


def _one_item(text: str | None) -> Node | None:
    if text is None:
        return None
    first, *rest = parse_items(text)
    if rest:
        raise SymerrError("expected one expression", rest[0].span, "join conditions with and")
    return first
