"""Straight-line programs: the one form in which symerr holds a formula."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from symerr.errors import Span, SymerrError

T = TypeVar("T")

MAX_STEPS = 3_000_000


class Step(NamedTuple):
    """An operation on earlier steps.

    op                  data
    input               its position
    const               the float
    pi
    a function's name
    root                the Program whose zero is sought; its first input is the unknown, for which args holds a guess
    calculus            a Construct: a derivative, an integral, a system or differential equations
    host                a HostFunction
    unit, convert       the unit's text; units/dimensions.py turns these into scales
    call                what propagation/model.py does between programs, such as a mean or a ±
    """

    op: str
    args: tuple[int, ...] = ()
    data: Any = None


@dataclass(frozen=True)
class Program:
    """Steps in order, of which the first `arity` are the inputs. Equal steps make equal programs."""

    steps: tuple[Step, ...]
    arity: int
    outputs: tuple[int, ...]
    spans: Mapping[int, Span] = field(default_factory=dict, compare=False, repr=False)
    labels: Mapping[int, str] = field(default_factory=dict, compare=False, repr=False)  # intermediate definitions

    @cached_property
    def _hash(self) -> int:
        return hash((self.steps, self.outputs))

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[object, ...]:
        return Program, (self.steps, self.arity, self.outputs, self.spans, self.labels)

    def run(self, inputs: Sequence[T], apply: Callable[[Step, list[T]], T]) -> list[T]:
        """The value of every step, in whatever arithmetic `apply` does."""
        values = list(inputs)
        for step in self.steps[self.arity :]:
            values.append(apply(step, [values[arg] for arg in step.args]))
        return values

    def uses(self) -> list[int]:
        """How often each step's value is read."""
        counts = [0] * len(self.steps)
        for index in (*self.outputs, *(arg for step in self.steps for arg in step.args)):
            counts[index] += 1
        return counts


class Builder:
    """Collects steps as they are written; a step that repeats is shared."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.spans: dict[int, Span] = {}
        self.labels: dict[int, str] = {}
        self.span: Span | None = None  # the text that the next steps come from
        self._known: dict[Step, int] = {}

    def push(self, step: Step) -> int:
        index = self._known.setdefault(step, len(self.steps))
        if index == len(self.steps):
            self.steps.append(step)
            if self.span:
                self.spans[index] = self.span
        return index

    def input(self) -> int:
        return self.push(Step("input", (), len(self.steps)))

    def inputs(self, count: int) -> list[int]:
        return [self.input() for _ in range(count)]

    def const(self, value: float) -> int:
        return self.push(Step("const", (), float(value)))

    def add(self, op: str, *args: int, data: Any = None) -> int:
        return self.push(Step(op, args, data))

    def constant(self, index: int) -> float | None:
        step = self.steps[index]
        return step.data if step.op == "const" else None

    def total(self, terms: Iterable[int]) -> int:
        result, *rest = list(terms) or [self.const(0)]
        for term in rest:
            result = self.add("add", result, term)
        return result

    def inline(self, program: Program, args: Sequence[int]) -> list[int]:
        """Copy a program in, on these arguments; returns where its outputs are."""
        if len(self.steps) + len(program.steps) > MAX_STEPS:
            raise SymerrError(f"written out, this formula has more than {MAX_STEPS:,} operations", self.span)
        at, outer = list(args), self.span
        for index in range(program.arity, len(program.steps)):
            op, operands, data = program.steps[index]
            self.span = program.spans.get(index, outer)
            at.append(self.add(op, *[at[operand] for operand in operands], data=data))
        self.span = outer
        for index, label in program.labels.items():
            self.labels.setdefault(at[index], label)
        return [at[output] for output in program.outputs]

    def reached(self, outputs: Iterable[int], leaves: Container[int] = ()) -> list[int]:
        """The steps that the outputs need, in order, looking no further than the leaves."""
        seen = set(outputs)
        pending = list(seen)
        while pending:
            index = pending.pop()
            if index not in leaves:
                for arg in self.steps[index].args:
                    if arg not in seen:
                        seen.add(arg)
                        pending.append(arg)
        return sorted(seen)

    def finish(self, inputs: Sequence[int], outputs: Sequence[int]) -> Program:
        """The program that computes `outputs` from `inputs`, which may be any steps."""
        at = {old: new for new, old in enumerate(inputs)}
        steps = [Step("input", (), position) for position in range(len(inputs))]
        for old in self.reached(outputs, at):
            if old not in at:
                op, args, data = self.steps[old]
                at[old] = len(steps)
                steps.append(Step(op, tuple([at[arg] for arg in args]), data))
        spans = {new: self.spans[old] for old, new in at.items() if old in self.spans}
        labels = {new: self.labels[old] for old, new in at.items() if old in self.labels}
        return Program(tuple(steps), len(inputs), tuple([at[output] for output in outputs]), spans, labels)


def single_step(op: str, arity: int, data: Any = None) -> Program:
    builder = Builder()
    inputs = builder.inputs(arity)
    return builder.finish(inputs, [builder.add(op, *inputs, data=data)])
