"""A program as typed, run on quantities: row-by-row pieces, with calls such as mean and ± between them."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from symerr.algebra.complex_parts import TAKE_A_PART, in_cartesian_form, mentions_complex, part_names, split
from symerr.algebra.program import Builder, Program
from symerr.algebra.translate import Call
from symerr.algebra.untaken import Branch, branches_of_calls, without
from symerr.errors import Span, SymerrError, SymerrWarning, located
from symerr.graph.node import EXACT, unit_of
from symerr.graph.sources import Source, new_source
from symerr.inputs.complex_values import by_part, parts_of
from symerr.inputs.notation import NOTATION
from symerr.inputs.text import is_text, require_only_compared, with_text_as_codes
from symerr.primitives.elementwise import Operation
from symerr.quantities.angles import plain_kind
from symerr.quantities.complex import ComplexQuantity
from symerr.quantities.labels import labels_of, with_labels
from symerr.quantities.operations import apply, apply_elementary
from symerr.quantities.quantity import Quantity
from symerr.units.dimensions import exponent_inputs, has_units
from symerr.units.unit import PLAIN, Unit, stated_unit

Procedures = Mapping[str, Callable[..., Any]]
ComplexForm = tuple[Program, tuple[str, ...], str | None]  # a formula as typed, its inputs' names, and its own

_MOST_KEPT = 16


def _takes_a_value(name: str, procedures: Procedures) -> bool:
    """Whether it makes an input of a value. A unit after it is that value's, which decides what a u in % means."""
    code = getattr(procedures.get(name), "__code__", None)
    return name == "<measure>" or bool(code and code.co_varnames[:1] in (("value",), ("mean",)))


class Piece:
    """A row-by-row program of the steps `leaves`. In `written`, its complex steps are worked out for real inputs."""

    def __init__(
        self,
        typed: Program,
        leaves: list[int],
        name: str | None,
        input_names: list[str | None],
        complex_form: ComplexForm | None = None,
    ) -> None:
        self.leaves, self._typed, self._name, self.input_names = leaves, typed, name, input_names
        self.written, self.is_complex, self.complex_form = typed, False, complex_form
        if mentions_complex(typed):
            self.written, self.complex_form = in_cartesian_form(typed), self._complex_form()
            self.is_complex = mentions_complex(self.written)
        self._exponents = exponent_inputs(self.written)
        self._parts: dict[tuple[int, ...], list[Piece]] = {}
        self._in_units: dict[Any, Operation] = {}
        # With units in it, a program has no meaning until the units of its inputs are known.
        self.plain = None if self.is_complex or has_units(typed) else self._resolve((PLAIN,) * len(leaves), ())

    def _resolve(self, units: tuple[Unit, ...], exact: tuple[tuple[int, float], ...]) -> Operation:
        operation = Operation(self.written, units, self._name, self.input_names, dict(exact))
        operation.complex_form = self.complex_form
        return operation

    def _complex_form(self) -> ComplexForm:
        spans = self._typed.spans
        names = [name or (spans[at].excerpt if at in spans else "z") for at, name in enumerate(self.input_names)]
        return self._typed, tuple(names), self._name

    def parts(self, complex_inputs: tuple[int, ...] = ()) -> list["Piece"]:
        """The real pieces of the result. Their leaves count the inputs, with two for each that is complex."""
        if complex_inputs not in self._parts:
            given = enumerate(self.input_names)
            names = [part for at, name in given for part in (part_names(name) if at in complex_inputs else [name])]
            programs = split(self._typed, complex_inputs)
            own = part_names(self._name) if len(programs) == 2 else [self._name]
            form = self._complex_form() if len(self._typed.steps) > 1 else None
            pieces = []
            for program, name in zip(programs, own):
                leaves = [at for at, uses in enumerate(program.uses()[: program.arity]) if uses or len(programs) == 1]
                pieces.append(Piece(_of_just(program, leaves), leaves, name, [names[at] for at in leaves], form))
            self._parts[complex_inputs] = pieces
        return self._parts[complex_inputs]

    def _evaluate_parts(self, args: list[Any], with_u: bool) -> Any:
        complex_inputs = tuple([at for at, arg in enumerate(args) if isinstance(arg, ComplexQuantity)])
        known = dict(enumerate([part for arg in args for part in parts_of(arg)]))
        real, *imag = [piece.evaluate(known, with_u) for piece in self.parts(complex_inputs)]
        return ComplexQuantity(real, imag[0], self._name) if imag else real

    def symbol_names(self) -> list[str]:
        """A leaf with no name of its own, such as mean(x), goes by its text."""
        return [name or self.written.spans[position].excerpt for position, name in enumerate(self.input_names)]

    def operation(self, args: Sequence[Quantity]) -> Operation:
        units = tuple([arg.origin.unit for arg in args])
        if self.plain and not any(units):
            return self.plain
        exact = tuple((at, float(args[at].value)) for at in self._exponents if not args[at].shape and not args[at].u)
        if (found := self._in_units.get((units, exact))) is None:
            if len(self._in_units) >= _MOST_KEPT:
                self._in_units.clear()
            found = self._in_units[units, exact] = self._resolve(units, exact)
        return found

    def evaluate(self, known: Mapping[int, Any], with_u: bool = False) -> Any:
        args = [known[leaf] for leaf in self.leaves]
        if len(self._typed.steps) == 1 and args:
            return args[0].named(self._name) if self._name and hasattr(args[0], "named") else args[0]
        if self.is_complex or not all([isinstance(arg, Quantity) for arg in args]):
            _refuse_several(self._typed, dict(enumerate(args)))
            if any(map(is_text, args)):
                args = with_text_as_codes(self._typed, args)
            if self.is_complex or any([isinstance(arg, ComplexQuantity) for arg in args]):
                return self._evaluate_parts(args, with_u)
        result = apply(Quantity, self.operation(args), args, with_u)
        if args:
            return result
        history = {"plain_kind": plain_kind(result)} if len(self.written.steps) > 1 else {}
        return Quantity.of(new_source(result.value, 0.0, unit=unit_of(result), name=self._name, **history))


def _of_just(program: Program, inputs: list[int]) -> Program:
    builder = Builder()
    builder.steps, builder.spans, builder.labels = list(program.steps), dict(program.spans), dict(program.labels)
    return builder.finish(inputs, program.outputs)


class Model:
    """`constants` are the results of the calls that need no input; they are made once, so every use shares them."""

    def __init__(
        self,
        builder: Builder,
        inputs: Mapping[str, int],
        output: int,
        name: str | None,
        procedures: Procedures,
        constants: dict[int, Any] | None = None,
    ) -> None:
        self._builder, self._inputs, self._procedures = builder, dict(inputs), {**NOTATION, **procedures}
        self._names = {**builder.labels, **({output: name} if name else {}), **{at: n for n, at in inputs.items()}}
        steps = builder.reached([output])
        self._leaves = {index for index in steps if builder.steps[index].op in ("input", "call")}
        self._stated_in = self._units_of_calls(steps)
        self._leaves.update(self._stated_in.values())
        self._calls = {
            index: [self._piece(arg) for arg in builder.steps[index].args]
            for index in steps
            if builder.steps[index].op == "call"
        }
        self.result = self._piece(output, name)
        self._output, self._name, self._branches = output, name, branches_of_calls(builder, output)
        self.constants = constants or {}
        for index, pieces in list(self._calls.items()):
            if all(leaf in self.constants for piece in pieces for leaf in piece.leaves):
                if constants is None:
                    (self._tried if index in self._branches else self._call)(index, self.constants)
                if self._stated_in.get(index, index) in self.constants:
                    del self._calls[index]
        if self.constants and len((written := self.result.written).steps) > 1:
            known = {at: self.constants[leaf] for at, leaf in enumerate(self.result.leaves) if leaf in self.constants}
            _refuse_several(written, known)
            require_only_compared(written, [at for at, value in known.items() if is_text(value)])

    @property
    def is_one_program(self) -> bool:
        return not self._calls and not self.constants

    def require_real(self, complex_result_is_fine: bool = False) -> None:
        """For what works on the result's program, and takes each of its leaves for one real number."""
        has_complex_leaf = any(isinstance(self.constants.get(leaf), ComplexQuantity) for leaf in self.result.leaves)
        if has_complex_leaf:
            hint = "make its two parts inputs of the formula, as in a + 1j*b"
            raise SymerrError("this formula holds a complex measurement", hint=hint)
        if self.result.is_complex and not complex_result_is_fine:
            raise SymerrError("this formula is complex, where a real one is needed", hint=TAKE_A_PART)

    def span_of(self, input_name: str) -> Span | None:
        return self._builder.spans.get(self._inputs[input_name])

    @property
    def is_row_by_row(self) -> bool:
        """Whether each row of the result needs only the same row of the inputs."""
        return all(_takes_a_value(self._builder.steps[index].data.name, self._procedures) for index in self._calls)

    def _units_of_calls(self, steps: list[int]) -> dict[int, int]:
        """Calls that go straight into a unit. In 96 ± 16 [µm³], the source itself is to have the unit."""
        readers: dict[int, list[int]] = {}
        for index in steps:
            for arg in self._builder.steps[index].args:
                readers.setdefault(arg, []).append(index)
        ops = self._builder.steps
        return {at: by[0] for at, by in readers.items() if ops[at].op == "call" and [ops[i].op for i in by] == ["unit"]}

    def _piece(self, output: int, name: str | None = None) -> Piece:
        reached = self._builder.reached([output], self._leaves)
        leaves = [index for index in reached if index in self._leaves]
        names = [self._names.get(leaf) for leaf in leaves]
        return Piece(self._builder.finish(leaves, [output]), leaves, name, names)

    def evaluate(self, inputs: Mapping[str, Any], with_u: bool = False) -> Any:
        known = {**self.constants, **{index: inputs[name] for name, index in self._inputs.items()}}
        for index in self._calls:
            if (branch := self._untaken(index, known)) is None:
                self._call(index, known)
            elif not self._tried(index, known):
                builder, at = without(self._builder, branch)
                moved = {name: at[step] for name, step in self._inputs.items()}
                constants = {at[step]: value for step, value in self.constants.items()}
                rest = Model(builder, moved, at[self._output], self._name, self._procedures, constants)
                return rest.evaluate(inputs, with_u)
        return self.result.evaluate(known, with_u)

    def _untaken(self, call: int, known: Mapping[int, Any]) -> Branch | None:
        """A branch around this call that no row takes."""
        for branch in self._branches.get(call, ()):
            condition = self._piece(branch.condition)
            if all([leaf in known for leaf in condition.leaves]):
                with _strictly():
                    truths = condition.evaluate(known).value
                    if not np.any((np.not_equal(truths, 0) == branch.taken_if) & ~np.isnan(truths)):
                        return branch
        return None

    def _tried(self, call: int, known: dict[int, Any]) -> bool:
        """Whether it has a value. If so it is kept, since a Monte Carlo trial may take its branch."""
        found = dict(known)
        with _strictly():
            self._call(call, found)
            results = [found[at] for at in found.keys() - known.keys() if isinstance(found[at], Quantity)]
            if not any([result.size and np.isnan(result.value).all() for result in results]):
                known.update(found)
                return True
        return False

    def _call(self, index: int, known: dict[int, Any]) -> None:
        call: Call = self._builder.steps[index].data
        final = self._stated_in.get(index, index)
        name, unit = self._names.get(final), PLAIN
        if final != index:
            with located(span := self._builder.spans.get(final)):
                unit = stated_unit(self._builder.steps[final].data, span)
        with located(self._builder.spans.get(index)):
            args = [piece.evaluate(known) for piece in self._calls[index]]
            procedure = call.literal if callable(call.literal) else self._procedures[call.name]
            has_value = unit and len(args) > len(call.keywords) and _takes_a_value(call.name, self._procedures)
            if has_value and _is_plain(args[0]):
                args[0], unit = adorned(args[0], None, unit), PLAIN
            if call.name.startswith("<"):
                result = procedure(call.literal, name, *args)
            else:
                result = call_with(procedure, call.name, args, call.keywords)
            known[final] = adorned(result, name, unit)


@contextmanager
def _strictly() -> Iterator[None]:
    """Leave the block quietly at an error or a warning."""
    with suppress(SymerrError, SymerrWarning), warnings.catch_warnings(action="error", category=SymerrWarning):
        yield


def _is_plain(arg: object) -> bool:
    return isinstance(arg, Quantity | ComplexQuantity) and not arg.unit


def _refuse_several(written: Program, inputs: Mapping[int, object]) -> None:
    for position, given in inputs.items():
        if isinstance(given, tuple):
            raise SymerrError("this is several quantities, where one quantity is needed", written.spans.get(position))


def call_with(procedure: Callable[..., Any], name: str, args: Sequence[object], keywords: Sequence[str]) -> Any:
    """Call a function of the language, whose last arguments have these names."""
    count = len(args) - len(keywords)
    named = dict(zip(keywords, args[count:]))
    signature = inspect.signature(procedure)
    try:
        signature.bind(*args[:count], **named)
    except TypeError as error:
        usage = ", ".join(
            f"{each.name} = ..." if each.kind is each.KEYWORD_ONLY else each.name
            for each in signature.parameters.values()
            if each.name not in ("name", "unit")
        )
        raise SymerrError(f"{name}: {error}", hint=f"it takes ({usage})") from None
    return procedure(*args[:count], **named)


def adorned(result: Any, name: str | None, unit: Unit = PLAIN) -> Any:
    """A call's result with its name and unit. A source that has no name yet takes them itself."""
    if isinstance(result, tuple):
        return tuple(adorned(each, None, unit) for each in result)
    if isinstance(result, ComplexQuantity) and (name or unit):
        return by_part(lambda part, own: adorned(part, own, unit), result, name)
    if not isinstance(result, Quantity) or not (name or unit):
        return result
    origin = result.origin
    if type(origin) is Source and origin != EXACT and origin.name is None and not (unit and origin.unit):
        return with_labels(Quantity.of(origin.replaced(name=name, unit=unit or origin.unit)), labels_of(result))
    return apply_elementary("unit", result, data=unit, name=name) if unit else result.named(name or "")
