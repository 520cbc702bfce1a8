"""A model's text as a program whose outputs are the left side and the right of each equation in turn."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from symerr.algebra.complex_parts import as_real
from symerr.algebra.functions import COMPARISONS
from symerr.algebra.program import Builder
from symerr.algebra.translate import Translator, UserFunction
from symerr.errors import Span, SymerrError
from symerr.inputs.given import INPUTS
from symerr.inputs.interpreter import Model
from symerr.inputs.value_and_u import VALUE_AND_U
from symerr.propagation import definitions
from symerr.syntax.tree import Node

PROCEDURES = {**definitions.PROCEDURES, **VALUE_AND_U}

_ROW_BY_ROW = {"<text>", "u", "value", "<measure>", "counts", "proportion"}
_MAKE_A_SOURCE = {"readings", "<measure>", *INPUTS} - {"constant", "counts", "proportion"}


class Terms:
    """Expressions as one program, of `names`. A call such as mean(x) is one, under its text, and is in `calls`.

    Some rows of a column, as in x[2:], go by the column's name if nothing else does.
    """

    def __init__(self, translator: Translator, outputs: Sequence[int], nodes: Sequence[Node]) -> None:
        builder = translator.builder
        quoted = {at for at in builder.calls if builder.steps[at].data.name == "<text>"}
        tests = {
            at for at, step in enumerate(builder.steps) if step.op in COMPARISONS and quoted.intersection(step.args)
        }
        reached = builder.reached(outputs, builder.calls | tests)
        leaves = {at: name for name, at in translator.inputs.items() if at in reached}
        texts: dict[int, str] = {}
        self.is_row_by_row = {builder.steps[at].data.name for at in builder.calls} <= _ROW_BY_ROW
        for index in filter((builder.calls | tests).__contains__, reached):
            beneath = [builder.steps[at].data.name for at in builder.reached([index]) if at in builder.calls]
            texts[index] = builder.spans[index].source
            while _MAKE_A_SOURCE.intersection(beneath) and list(texts.values()).count(texts[index]) > 1:
                texts[index] += "'"  # each ± is its own source
        columns = _columns_of_slices(nodes, set(texts.values()), leaves.values())
        self.calls: dict[str, tuple[Model, list[str]]] = {}
        for index, text in texts.items():
            below = builder.reached([index])
            inputs = {each: at for each, at in translator.inputs.items() if at in below}
            leaves[index] = name = columns.get(text, text)
            self.calls.setdefault(name, (Model(builder, inputs, index, None, PROCEDURES), list(inputs)))
        self.indicators = {leaves[at] for at in tests if at in leaves}  # such as state == "treated"
        self.names = list(dict.fromkeys(leaves.values()))
        self.reads = {name: builder.spans.get(at) for name, at in translator.inputs.items()}
        self.under_calls = {name for _, inputs in self.calls.values() for name in inputs}
        merged = Builder()
        at = dict(zip(self.names, merged.inputs(len(self.names))))
        merged.spans.update(
            {at[name]: builder.spans[index] for index, name in leaves.items() if index in builder.spans}
        )
        sides = merged.inline(builder.finish(list(leaves), outputs), [at[name] for name in leaves.values()])
        self.written = as_real(merged.finish(list(at.values()), sides))

    @classmethod
    def of(cls, node: Node, functions: Mapping[str, UserFunction]) -> "Terms":
        translator = Translator(functions, PROCEDURES)
        return Terms(translator, [translator.translate(node)], [node])


def _columns_of_slices(nodes: Sequence[Node], texts: Collection[str], taken: Collection[str]) -> dict[str, str]:
    slices = {
        node.span.source: node.children[0].data
        for root in nodes
        for node in root.walk()
        if node.kind == "index" and node.children[0].kind == "name" and node.children[-1].literal is None
    }
    slices = {text: name for text, name in slices.items() if text in texts}
    counts = Counter(slices.values())
    return {text: name for text, name in slices.items() if counts[name] == 1 and name not in taken}


class Equation(Terms):
    """`levels` has, for a parameter written as Vm[state], the column that chooses among its values."""

    def __init__(
        self, items: Sequence[Node], functions: Mapping[str, UserFunction], levels: Mapping[str, str] | None = None
    ) -> None:
        self._items, self._functions, self.levels = items, functions, dict(levels or {})
        self._with_levels: dict[frozenset[str], Equation] = {}
        self.span = items[0].span.to(items[-1].span)
        self.text = _on_one_line(self.span)
        is_basis = items[0].kind == "basis"
        if not is_basis and any(item.kind != "equation" for item in items):
            hint = "write y = a + b*x, or y ~ 1, x, x**2"
            raise SymerrError("a model is one or more equations, or a list of basis functions", self.span, hint)
        stated = [*items[0].children, *items[1:]] if is_basis else [side for item in items for side in item.children]
        nodes = [_without_subscripts(node, self.levels) for node in stated] if self.levels else stated
        translator = Translator(functions, PROCEDURES)
        sides = list(map(translator.translate, nodes))
        self.coefficients = [f"b{count}" for count in range(len(items))] if is_basis else []
        if is_basis:
            sides[1:] = [self._weighted_sum(translator, sides[1:])]
        super().__init__(translator, sides, nodes)
        self.texts = [self.text] if is_basis else [_on_one_line(item.span) for item in items]
        self.left_texts = [item.children[0].span.excerpt for item in items[: len(self.texts)]]
        self.left_text = ", ".join(self.left_texts)
        on_left = set(translator.builder.reached(sides[::2]))
        self.needs_data = self.under_calls | {name for name, at in translator.inputs.items() if at in on_left}

    def _weighted_sum(self, translator: Translator, basis: list[int]) -> int:
        builder = translator.builder
        for name in set(self.coefficients) & set(translator.inputs):
            hint = "write the model as an equation"
            raise SymerrError(f"{name} is the name of a coefficient here", builder.spans[translator.inputs[name]], hint)
        builder.span = None
        terms = [(translator.input(name), function) for name, function in zip(self.coefficients, basis)]
        return builder.total([b if builder.constant(f) == 1 else builder.add("mul", b, f) for b, f in terms])

    @cached_property
    def subscripted(self) -> dict[str, str]:
        """Each name that stands as a[b] on a right side, with its b. It has levels if the data lack it."""
        sides = [item.children[1] for item in self._items if item.kind == "equation"]
        found = [node.children for side in sides for node in side.walk() if _is_subscripted(node)]
        return {name.data: column.data for name, column in found}

    def with_levels(self, names: frozenset[str]) -> "Equation":
        if names not in self._with_levels:
            levels = {name: column for name, column in self.subscripted.items() if name in names}
            self._with_levels[names] = Equation(self._items, self._functions, levels)
        return self._with_levels[names]


def _on_one_line(span: Span) -> str:
    return " ".join(span.source.split())


def _is_subscripted(node: Node) -> bool:
    return node.kind == "index" and [child.kind for child in node.children] == ["name", "name"]


def _without_subscripts(root: Node, levels: Mapping[str, str]) -> Node:
    def is_level(node: Node) -> bool:
        return _is_subscripted(node) and levels.get(node.children[0].data) == node.children[1].data

    def rebuilt(node: Node, children: list[Node]) -> Node:
        if is_level(node):
            return Node("name", node.span, (), node.children[0].data)
        if node.kind == "name" and (column := levels.get(node.data)):
            message = f"{node.data} has a value for each {column}, so it must always stand as {node.data}[{column}]"
            raise SymerrError(message, node.span)
        return Node(node.kind, node.span, tuple(children), node.data)

    return root.fold(rebuilt, lambda node: () if is_level(node) else node.children)
