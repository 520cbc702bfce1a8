"""A model's text as a program with two outputs, its left side and its right."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from symerr.algebra.complex_parts import as_real
from symerr.algebra.translate import Translator, UserFunction
from symerr.errors import SymerrError
from symerr.inputs.interpreter import Model
from symerr.propagation.definitions import PROCEDURES
from symerr.syntax.parser import parse_items
from symerr.syntax.tree import Node


class Equation:
    """`names` are the program's inputs. A call such as mean(x) is one too, under its text, and is in `calls`."""

    def __init__(self, items: Sequence[Node], functions: Mapping[str, UserFunction] | None = None) -> None:
        first, *more = items
        self.span = first.span.to(items[-1].span)
        self.text = " ".join(self.span.source.split())
        if first.kind not in ("equation", "basis") or (more and first.kind == "equation"):
            hint = "write y = a + b*x, or y ~ 1, x, x**2"
            raise SymerrError("a model is one equation, or a list of basis functions", self.span, hint)
        translator = Translator(functions, PROCEDURES)
        builder = translator.builder
        sides = [translator.translate(node) for node in (*first.children, *more)]
        self.left_text = first.children[0].span.excerpt
        self.coefficients = [f"b{count}" for count in range(len(more) + 1)] if first.kind == "basis" else []
        if self.coefficients:
            sides[1:] = [self._weighted_sum(translator, sides[1:])]
        call_steps = {index for index, step in enumerate(builder.steps) if step.op == "call"}
        leaves = dict(translator.inputs)
        self.calls: dict[str, tuple[Model, list[str]]] = {}
        for index in filter(call_steps.__contains__, builder.reached(sides, call_steps)):
            name, beneath = builder.spans[index].source, set(builder.reached([index]))
            while name in leaves:  # each ± is its own source
                name += "'"
            inputs = {each: at for each, at in translator.inputs.items() if at in beneath}
            leaves[name], self.calls[name] = index, (Model(builder, inputs, index, None, PROCEDURES), list(inputs))
        self.names = list(leaves)
        under_calls_or_left = set(builder.reached([sides[0], *call_steps]))
        self.needs_data = {name for name, at in translator.inputs.items() if at in under_calls_or_left}
        self.written = as_real(builder.finish(list(leaves.values()), sides))

    def _weighted_sum(self, translator: Translator, basis: list[int]) -> int:
        builder = translator.builder
        for name in set(self.coefficients) & set(translator.inputs):
            hint = "write the model as an equation"
            raise SymerrError(f"{name} is the name of a coefficient here", builder.spans[translator.inputs[name]], hint)
        builder.span = None
        terms = [(translator.input(name), function) for name, function in zip(self.coefficients, basis)]
        return builder.total([b if builder.constant(f) == 1 else builder.add("mul", b, f) for b, f in terms])


@lru_cache(maxsize=256)
def parse_equation(text: str) -> Equation:
    return Equation(parse_items(text))
