"""A result's model as its author wrote it: one program, with its named inputs and intermediate definitions."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations, count
from typing import Any

import numpy as np

from symerr.algebra.constructs import CALCULUS, Derivative, Integral, System
from symerr.algebra.folding import has_branches
from symerr.algebra.program import Builder, Program, Step
from symerr.errors import SymerrError
from symerr.first_order.chain_rule import jacobian
from symerr.graph.node import EXACT, Node, unit_of
from symerr.graph.sources import Source
from symerr.graph.walk import ancestry, named_inputs
from symerr.inputs.notation import is_exact
from symerr.kernels.careful import careful_value
from symerr.primitives.elementwise import Operation, beneath_names, is_written_out
from symerr.primitives.linear import Gather, SegmentSum
from symerr.propagation.covariance import correlation
from symerr.propagation.formula import Formula
from symerr.quantities.quantity import Quantity
from symerr.regression.results.prediction import NEW_OBSERVATION
from symerr.reports.branches import with_branches_taken
from symerr.reports.writing_out import written_out
from symerr.units.dimensions import resolve
from symerr.units.unit import parse_unit

_MOST_PAIRED = 30  # a model of more inputs gets no formula
_SYMBOLS: dict[str | None, str] = {NEW_OBSERVATION: "epsilon"}


@dataclass(frozen=True)
class Outline:
    """The program's labels name its intermediate definitions and its result."""

    program: Program
    names: Sequence[str]  # of the inputs
    uncertain: Sequence[int]
    inputs: Sequence[Quantity] = ()  # if there are values
    result: Quantity | None = None
    pairs: Sequence[tuple[int, int]] | None = None  # with no values, the inputs that may be correlated, if not all
    has_chosen_branches: bool = False  # whether each `if` has given way to the branch that holds
    is_of_rows: bool = False
    is_of_a_nameless_step: bool = False  # whether its one uncertain input is such as the sum within sd(x)

    @property
    def name(self) -> str:
        return self.program.labels[self.program.outputs[0]]

    @property
    def is_trivial(self) -> bool:
        """Whether there is no formula to show: the result is one of the inputs, or comes from a nameless sum."""
        return self.program.steps[-1] == Step("convert", (0,)) or self.is_of_a_nameless_step

    @property
    def definitions(self) -> list[int]:
        return sorted(self.program.labels)


class _UnitsAsFactors(Builder):
    """x [m] is written as x times 1 m, so that its derivative has the unit too."""

    def add(self, op: str, *args: int, data: object = None) -> int:
        if op != "unit" or all(self.steps[at].op in ("const", "neg") for at in self.reached(args)):
            return super().add(op, *args, data=data)
        unit = parse_unit(data)
        scaled = self.add(
            "mul", *args, self.add("unit", self.const(1), data=unit.as_difference() if unit.offset else unit)
        )
        return self.add("add", self.add("unit", self.const(0), data=unit), scaled) if unit.offset else scaled


def is_solved(step: Step) -> bool:
    """Whether its value is found numerically, so that its derivatives have no formula."""
    if step.op == "root":
        return any(map(is_solved, step.data.steps))
    if step.op == CALCULUS and isinstance(step.data, Derivative):
        return any(each.op == "root" or is_solved(each) for each in step.data.program.steps)
    return step.op == CALCULUS


def moves_the_zero(program: Program, index: int) -> bool:
    """Whether it gives a temperature on another scale, and so needs a symbol of its own.

    In a product, 25 °C is not 298 K. A temperature that is only ever taken in kelvins can keep its symbol.
    """
    op, args, data = program.steps[index]
    if op != "convert" or data is None or not (unit := parse_unit(data)).is_temperature:
        return False
    return bool(unit.offset) or sum(args[0] in step.args for step in program.steps) > 1


def outline(
    written: Program, names: Sequence[str | None], uncertain: Sequence[int], name: str | None, **values: Any
) -> Outline:
    """Gives every input, root and definition a name of its own."""
    taken: set[str] = set()

    def distinct(wanted: str | None, fallback: str) -> str:
        found = wanted or fallback
        while found in taken:
            found += "′"
        taken.add(found)
        return found

    builder = _UnitsAsFactors()
    inputs = builder.inputs(written.arity)
    (output,) = builder.inline(written, inputs)
    if output < written.arity:  # y = x needs a step to carry its name
        output = builder.add("convert", output, data=None)
    program = builder.finish(inputs, [output])
    (output,) = program.outputs
    distinct_names = [distinct(_SYMBOLS.get(each, each), f"x_{position + 1}") for position, each in enumerate(names)]
    labels = {output: distinct(name if name and name.isidentifier() else None, "f" if "y" in taken else "y")}
    for index, step in enumerate(program.steps):
        label = program.labels.get(index, "")
        if index != output and moves_the_zero(program, index):
            (source,) = step.args
            stem = distinct_names[source] if source < program.arity else labels.get(source, "")
            scale = f"{stem if stem.isalnum() else 'T'}_{str(parse_unit(step.data))[-1]}"
            labels[index] = distinct(label if label.isidentifier() and label != stem else None, scale)
        elif step.op == "convert" and index != output and label and label == program.labels.get(step.args[0]):
            continue  # the same quantity, in another unit
        elif program.arity <= index != output and (label.isidentifier() or step.op == "root"):
            labels[index] = distinct(label if label.isidentifier() else None, "z")
        elif index != output and is_solved(step):
            stem = "I" if isinstance(step.data, Integral) else step.data.name.rstrip("'")
            numbered = (f"{stem}_{number}" for number in count(1))
            labels[index] = distinct(
                stem if isinstance(step.data, System) else next(n for n in numbered if n not in taken), "z"
            )
    return Outline(replace(program, labels=labels), distinct_names, uncertain, **values)


def of_formula(formula: Formula) -> Outline:
    piece, constants = formula.model.result, formula.model.constants
    uncertain = [at for at, leaf in enumerate(piece.leaves) if leaf not in constants or not is_exact(constants[leaf])]
    return outline(piece.written, piece.symbol_names(), uncertain, formula.name)


def of_quantity(result: Quantity) -> Outline:
    """A mean, a row of a column or a fit's parameter counts as an input, with the covariances that it has."""
    builder, result = Builder(), written_out(result)
    aliases = {node: name for name, node in reversed(named_inputs(result))}
    for node, name in list(aliases.items()):  # m = mean(x) gives its name to the mean
        aliases.setdefault(beneath_names(node), name)
    at: dict[Node, int] = {}
    leaves: dict[object, tuple[int, Quantity]] = {}
    for node in ancestry([result], is_written_out):
        origin = node.origin
        if isinstance(origin, Operation) and is_written_out(node):
            at[node] = _inlined(builder, node, origin, [at[arg] for arg in node.arguments])
            if node in aliases and builder.steps[at[node]].op != "input":
                builder.labels[at[node]] = aliases[node]
        elif type(origin) is Source and origin.is_exact and not node.shape and (origin == EXACT or node not in aliases):
            at[node] = _stated(builder, float(node.value), node)
        else:
            key = origin if type(origin) is Source else node
            if key not in leaves:
                leaves[key] = builder.input(), node
            at[node] = leaves[key][0]
    inputs = [node for _, node in leaves.values()]
    names = [aliases.get(node) or _described(node, aliases) for node in inputs]
    uncertain = [position for position, node in enumerate(inputs) if not is_exact(node)]
    written = builder.finish([step for step, _ in leaves.values()], [at[result]])
    values: dict[str, Any] = (
        {"pairs": _sharing(inputs, uncertain), "is_of_rows": True}
        if result.shape
        else {"inputs": inputs, "result": result}
    )
    if len(uncertain) == 1 and not result.shape:
        values["is_of_a_nameless_step"] = not names[uncertain[0]] and bool(inputs[uncertain[0]].args)
    if not result.shape and has_branches(written):
        written, values["has_chosen_branches"] = with_branches_taken(written, inputs), True
    return outline(written, names, uncertain, None if result.name in names else result.name, **values)


def _inlined(builder: Builder, node: Quantity, operation: Operation, args: list[int]) -> int:
    """An operation that was built on plain numbers, as a calibration is, takes each argument divided by its unit,
    unless the units work out by themselves.
    """
    are_plain = [not unit and bool(unit_of(arg)) for arg, unit in zip(node.arguments, operation.units)]
    if any(are_plain) and (natural := _in_quantities(operation.written, node)):
        return builder.inline(natural, args)[0]
    given = zip(args, node.arguments, are_plain)
    numbers = [_as_number(builder, step, arg) if is_plain else step for step, arg, is_plain in given]
    return builder.inline(operation.written, numbers)[0]


def _in_quantities(written: Program, node: Quantity) -> Program | None:
    """It converts to its result's unit, in place of attaching it. None if that would change the result."""
    steps, (output,) = list(written.steps), written.outputs
    if node.shape or not node.value or any(step.op in ("root", CALCULUS) for step in steps):
        return None
    if steps[output].op == "unit":
        steps[output] = steps[output]._replace(op="convert")
    natural = replace(written, steps=tuple(steps))
    with suppress(SymerrError):
        program, units, _ = resolve(natural, list(map(unit_of, node.arguments)))
        value = careful_value(program, [arg.value for arg in node.arguments])
        if units[output] == unit_of(node) and np.allclose(value, node.value, rtol=1e-12, atol=0):
            return natural
    return None


def _sharing(inputs: Sequence[Quantity], uncertain: Sequence[int]) -> list[tuple[int, int]]:
    """The pairs of inputs that have a covariance in some row."""
    slopes = {at: jacobian(inputs[at]) for at in uncertain[:_MOST_PAIRED]}
    owners = {at: {source.owner for source in each.sources()} for at, each in slopes.items()}
    linked = [(a, b) for a, b in combinations(slopes, 2) if not owners[a].isdisjoint(owners[b])]
    return [
        (a, b) for a, b in linked if np.any(np.abs(correlation(inputs[a], inputs[b], by_row=True)[..., 0, 1]) > 1e-12)
    ]


def _stated(builder: Builder, value: float, like: Node) -> int:
    number = builder.const(value)
    return builder.add("unit", number, data=unit_of(like)) if unit_of(like) else number


def _as_number(builder: Builder, step: int, like: Node) -> int:
    unit = unit_of(like)
    counted = builder.add("sub", step, _stated(builder, 0.0, like)) if unit.offset else step
    return builder.add("div", counted, builder.add("unit", builder.const(1), data=unit.as_difference()))


def _column_name(column: Quantity, aliases: dict[Quantity, str]) -> str | None:
    """Some rows of a column keep its name, so this says which they are."""
    name = aliases.get(column)
    if not name or not isinstance(column.origin, Gather) or name != aliases.get(column.arguments[0]):
        return name
    rows = np.ravel(column.origin.rows)
    return f"{name}[{rows[0]}:{rows[-1] + 1}]" if rows.size and np.all(np.diff(rows) == 1) else f"{name}_chosen"


def _described(node: Quantity, aliases: dict[Quantity, str]) -> str | None:
    kind = node.origin.of if isinstance(node.origin, SegmentSum) else getattr(node.origin, "choice", None)
    column = kind and _column_name(node.arguments[0], aliases)
    return None if not column else f"{column}_bar" if kind == "mean" and column.isalnum() else f"{kind}({column})"
