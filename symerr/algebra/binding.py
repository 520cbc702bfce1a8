"""Translates what binds variables of its own: a derivative, an integral, a system or differential equations."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from symerr.algebra.complex_parts import as_real
from symerr.algebra.constructs import CALCULUS, Construct, Derivative, Differential, Integral, System
from symerr.algebra.program import Builder, Program
from symerr.algebra.searchable import searchable
from symerr.errors import SymerrError
from symerr.syntax.tree import Node

USAGE = {"derivative": "derivative(a*x**2, x)", "integral": "integral(exp(-k*t), t, 0, inf)"}
DEEPEST = 3  # each level multiplies the work by some hundreds
MOST_UNKNOWNS = 50
_MOST_FOLLOWED = 60


class Translating(Protocol):
    """What a binder needs of the translator that it serves."""

    bound: dict[str, int]

    @property
    def builder(self) -> Builder: ...

    def aside(self, body: Node, name: str | None = None) -> int: ...


class Binding(NamedTuple):
    variables: tuple[str, ...]
    bodies: Sequence[Node]  # in which they are bound
    arguments: Sequence[Node]  # in which they are not


def binding_of(node: Node) -> Binding | None:
    children = node.children
    if node.kind in ("system", "differential"):
        variables = node.data[0]
        count = len(variables) if node.kind == "system" else sum("'" not in each for each in variables[1:])
        return Binding(variables, children[-count:], children[:-count])
    if node.kind != "call" or node.data not in USAGE or len(children) < 2 or children[1].kind != "name":
        return None
    if children[1].data == "pi" or len(children) != (2 if node.data == "derivative" else 4):
        return None
    limits = [_zero(limit) if _infinity(limit) else limit for limit in children[2:]]
    return Binding((children[1].data,), children[:1], limits or children[1:])


def _infinity(limit: Node) -> int:
    """The sign of a limit that is infinite, or zero."""
    inner = limit.inner
    return -_infinity(inner.children[0]) if inner.kind == "neg" else int(inner.kind == "name" and inner.data == "inf")


def _zero(limit: Node) -> Node:
    return Node("number", limit.span, (), 0.0)


def followers_key(variable: str) -> str:
    """Among the functions that a statement needs, this stands for the definitions that are computed from a variable."""
    return f"from {variable}()"


def variable_of(key: str) -> str | None:
    return key[5:-2] if key.startswith("from ") else None


def bound_names(node: Node) -> tuple[list[Node], list[str]]:
    """The names beneath a node that are not read from outside, and the keys of what follows its variables."""
    if not (binding := binding_of(node)):
        return [], []
    parts = [part for body in binding.bodies for part in body.walk()]
    own = [part for part in parts if part.kind == "name" and part.data in binding.variables]
    if node.data == "integral":
        own += [node.children[1], *(part for limit in node.children[2:] if _infinity(limit) for part in limit.walk())]
    return own, [] if node.kind == "system" else list(map(followers_key, binding.variables))


class Binder:
    """Writes the bodies into the translator's own builder, and then cuts out what depends on the variables."""

    def __init__(self, translator: Translating, followers: dict[str, dict[str, Node]]) -> None:
        self._translator, self.followers = translator, followers
        self.local: set[str] = set()  # names that hide any definition, as a function's parameters do
        self._open: list[tuple[str, Node]] = []
        self._following: list[str] = []
        self._followed: dict[str, int] = {}

    def followed(self, name: str) -> int | None:
        """For `y = x**2`, derivative(y, x) needs the formula of y, and not just its value."""
        for variable, node in reversed(self._open):
            formula = self.followers.get(followers_key(variable), {}).get(name)
            if formula is None or name in self.local or name in self._following:
                continue
            if node.data != "derivative":
                hint = f"if it is to vary, define a function {name}({variable}); if not, rename the variable"
                raise SymerrError(f"{name} is computed from {variable}, which is a variable here", node.span, hint)
            if name not in self._followed:
                self._followed[name] = self._written_out(name, formula, node)
            return self._followed[name]
        return None

    def _written_out(self, name: str, formula: Node, node: Node) -> int:
        if len(self._following) == _MOST_FOLLOWED:
            raise SymerrError(f"a derivative follows a chain of at most {_MOST_FOLLOWED} definitions", node.span)
        builder, start = self._translator.builder, len(self._translator.builder.steps)
        self._following.append(name)
        step = self._translator.aside(formula, name)
        self._following.pop()
        if any(each.op == "call" for each in builder.steps[start:]):
            hint = "give its measurements and statistics names of their own"
            raise SymerrError(f"{name} is not a formula of names and functions alone", node.span, hint)
        return step

    @contextmanager
    def _bound(self, variables: Sequence[str], node: Node) -> Iterator[list[int]]:
        translator = self._translator
        before = translator.bound, self.local, self._open, self._followed
        translator.builder.span = None  # a variable stands in no one place
        steps = translator.builder.inputs(len(variables))
        translator.bound = translator.bound | dict(zip(variables, steps))
        self.local, self._followed = self.local | set(variables), {}
        self._open = self._open + [(variable, node) for variable in variables]
        yield steps
        translator.bound, self.local, self._open, self._followed = before

    def step(self, node: Node) -> int:
        if not (binding := binding_of(node)):
            message = f"{node.data} takes a formula and a name" + ", and two limits" * (node.data == "integral")
            raise SymerrError(message, node.span, f"write {USAGE[node.data]}")
        if len(binding.bodies) > MOST_UNKNOWNS:
            raise SymerrError(f"a system may have at most {MOST_UNKNOWNS} equations", node.span)
        if len({id(outer) for _, outer in self._open}) > 2 * DEEPEST:
            raise _too_deep(node)
        translator, builder = self._translator, self._translator.builder
        own = list(map(translator.aside, binding.arguments))
        with self._bound(binding.variables, node) as variables:
            outputs = list(map(translator.aside, binding.bodies))
        parameters = self.parameters(outputs, variables, binding.variables)
        program = as_real(builder.finish([*variables, *parameters], outputs))
        if node.data == "integral" or node.kind == "differential":
            program = searchable(program, range(len(variables)), node.span)
        construct: Construct
        if node.data == "integral":
            construct = Integral(program, binding.variables, infinite=tuple(map(_infinity, node.children[2:])))
        elif node.data == "derivative":
            construct = Derivative(program, binding.variables)
        else:
            construct = (System if node.kind == "system" else Differential)(program, *node.data)
        _require_solvable(construct, node)
        builder.span = node.span
        return construct.at(builder, [*own, *parameters])

    def parameters(self, outputs: list[int], variables: list[int], names: Sequence[str]) -> list[int]:
        """The names, measurements and statistics that the bodies read."""
        builder, moving = self._translator.builder, set(variables)
        leaves = set()
        for index in builder.reached(outputs):
            op, args, _ = builder.steps[index]
            if not moving.isdisjoint(args):
                if op == "call":
                    message = f"only formulas and functions of numbers can hold {', '.join(names)} here"
                    raise SymerrError(message, builder.spans.get(index), "this works on whole columns or measurements")
                moving.add(index)
            elif index not in moving and (op in ("input", "call") or index in builder.labels):
                leaves.add(index)
        return [index for index in builder.reached(outputs, leaves) if index in leaves]


def _too_deep(node: Node) -> SymerrError:
    limits = f"{DEEPEST} integrals or systems, and {2 * DEEPEST} derivatives"
    return SymerrError(f"this is nested too deeply: one within another, there may be {limits}", node.span)


def _within(program: Program) -> list[list[Construct]]:
    """Each chain of constructs, one within another."""
    inner = [step.data for step in program.steps if step.op == CALCULUS]
    roots = [chain for step in program.steps if step.op == "root" for chain in _within(step.data)]
    return [[each, *chain] for each in inner for chain in _within(each.program)] + roots or [[]]


def _hides_features(integral: Integral, depth: int, given: Sequence[set[int]]) -> bool:
    """Whether a function three integrals deep mixes the outermost variable with another, where no search looks.

    `given` has, for each of the integral's parameters, the depths of the variables that it holds.
    """
    holds = [{depth}, *given]
    for step in integral.program.steps[len(holds) :]:
        args = [holds[arg] for arg in step.args]
        holds.append(set().union(*args))
        if isinstance(step.data, Integral) and _hides_features(step.data, depth + 1, args[step.data.own :]):
            return True
        bent = args[1] if step.op == "div" else holds[-1]
        if depth == DEEPEST and step.op not in ("add", "sub", "mul", "neg") and 1 in bent and len(bent) > 1:
            return True
    return False


def _require_solvable(construct: Construct, node: Node) -> None:
    if isinstance(construct, Integral) and _hides_features(construct, 1, [set()] * (construct.program.arity - 1)):
        message = (
            "a function in this triple integral holds the outermost variable with another, so a peak could be missed"
        )
        raise SymerrError(message, node.span, "write it as a product of functions, or change the variables")
    for chain in _within(construct.program):
        numeric = [each for each in (construct, *chain) if not isinstance(each, Derivative)]
        if len(numeric) > DEEPEST or len(chain) >= 2 * DEEPEST:
            raise _too_deep(node)
        if sum(isinstance(each, Differential) for each in numeric) > 1:
            hint = "solve them together, as one system"
            raise SymerrError("a differential equation cannot hold the solution of another", node.span, hint)
    if isinstance(construct, System):
        for name, uses in zip(construct.variables, construct.program.uses()):
            if not uses:
                raise SymerrError(f"these equations do not hold {name}", node.span)
