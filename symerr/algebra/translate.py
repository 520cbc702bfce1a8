"""Trees to programs, exactly as typed."""

import os
import re
from collections.abc import Collection, Container, Mapping
from functools import partial, reduce
from typing import Any, NamedTuple

from symerr.algebra.binding import USAGE, Binder, bound_names
from symerr.algebra.complex_parts import COMPLEX_FUNCTIONS, as_real
from symerr.algebra.functions import BY_SPELLING, FUNCTIONS, VARIADIC
from symerr.algebra.other_names import our_name_for
from symerr.algebra.program import Builder, Program
from symerr.errors import Span, SymerrError, counted, did_you_mean
from symerr.syntax.nodes import missing_operator, normalised
from symerr.syntax.products import call_could_be_product, holds_a_sum
from symerr.syntax.tree import FunctionDefinition, Node

MAX_EXPANSION = 100_000  # functions that call functions grow exponentially
# A user's own function cannot have one of these names. It takes the place of any other built-in function.
_RESERVED_WORDS = """sqrt cbrt exp expm1 log ln log10 log2 log1p abs sign floor ceil min max hypot erf erfc gamma
asin acos atan atan2 arcsin arccos arctan arctan2 sinh cosh tanh asinh acosh atanh arcsinh arccosh arctanh radians
degrees root measured rectangular triangular arcsine lognormal resolution certificate constant sum mean weighted_mean
readings u value corr cov predict predict_new calibrate sin cos tan"""
RESERVED = frozenset(_RESERVED_WORDS.split())
ROW_BY_ROW = {**BY_SPELLING, "if": FUNCTIONS["if"], "not": FUNCTIONS["not"]}
_READ_A_TABLE = ("interp", "spline")
_NO_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", " " * 10)


class Call(NamedTuple):
    """A step that works on whole quantities, such as a mean or a ±."""

    name: str
    keywords: tuple[str, ...] = ()  # the names of its last arguments
    literal: Any = None
    serial: int = 0  # tells apart calls that look alike, since each ± is a new source


class UserFunction(NamedTuple):
    """A function's body: a program of its parameters, and then of the other names that it uses."""

    program: Program
    parameters: tuple[str, ...]
    free_names: tuple[str, ...]


class _Builder(Builder):
    def __init__(self) -> None:
        super().__init__()
        self.calls: set[int] = set()
        self.reads_a_table = False

    def add(self, op: str, *args: int, data: Any = None) -> int:
        if op != "call":
            return super().add(op, *args, data=data)
        index = super().add(op, *args, data=data._replace(serial=int.from_bytes(os.urandom(8))))
        self.calls.add(index)
        self.reads_a_table |= data.name in _READ_A_TABLE
        return index


class Translator:
    """Writes expressions into one builder. A name that `bound` does not hold becomes an input."""

    def __init__(self, functions: Mapping[str, UserFunction] | None = None, procedures: Collection[str] = ()) -> None:
        self.builder = _Builder()
        self.bound: dict[str, int] = {}
        self.inputs: dict[str, int] = {}
        given: dict[str, Any] = dict(functions or {})
        self.functions = {name: each for name, each in given.items() if not name.endswith("()")}
        self.binder = Binder(self, {key: each for key, each in given.items() if key.endswith("()")})
        self._procedures = procedures
        self._expanded = 0

    def translate(self, body: Node, name: str | None = None) -> int:
        """The step that holds an expression's value. `name` is what it defines, the unknown of a `root`."""
        self._defining = name
        self._whole = {_before_conversion(body)}
        return body.fold(self._combine, self._operands)

    def aside(self, body: Node, name: str | None = None) -> int:
        """Translate another expression in the middle of one."""
        outer = self._defining, self._whole
        step = self.translate(body, name)
        self._defining, self._whole = outer
        return step

    def lookup(self, name: str) -> int:
        if (step := self.binder.followed(name)) is not None:
            return step
        return self.bound[name] if name in self.bound else self.input(name)

    def input(self, name: str) -> int:
        if name not in self.inputs:
            self.inputs[name] = self.builder.input()
        return self.inputs[name]

    def function(self, definition: FunctionDefinition) -> UserFunction:
        if definition.name in RESERVED and self._is_built_in(definition.name):
            hint = "give an uncertainty with its value, as in x = 9.8 ± 0.1" if definition.name == "u" else None
            raise SymerrError(
                f"{definition.name} is a built-in function and cannot be redefined", definition.span, hint
            )
        if definition.name == "integral" and len(definition.parameters) == 4:
            raise SymerrError("integral of four arguments is built in and cannot be redefined", definition.span)
        inner = self._scope(definition.parameters)
        return inner._as_function(inner.translate(definition.body))

    def _is_built_in(self, name: str) -> bool:
        return name in ROW_BY_ROW or name in COMPLEX_FUNCTIONS or name in self._procedures or name == "root"

    def _is_procedure(self, call: Node) -> bool:
        """min(x) is of a column, while min(x, y) goes row by row."""
        if call.data not in self._procedures or (call.data in self.functions and call.data not in RESERVED):
            return False
        has_two_uses = call.data in ROW_BY_ROW or call.data in COMPLEX_FUNCTIONS
        return not has_two_uses or sum(not _is_keyword(argument) for argument in call.children) == 1

    def _scope(self, parameters: tuple[str, ...]) -> "Translator":
        inner = Translator(self.functions, self._procedures)
        inner.binder.followers, inner.binder.local = self.binder.followers, set(parameters)
        inner.bound = dict(zip(parameters, inner.builder.inputs(len(parameters))))
        return inner

    def _as_function(self, output: int) -> UserFunction:
        program = self.builder.finish([*self.bound.values(), *self.inputs.values()], [output])
        return UserFunction(program, tuple(self.bound), tuple(self.inputs))

    def _binds(self, node: Node) -> bool:
        if node.kind == "call":
            return node.data in USAGE and node.data not in self.functions
        return node.kind in ("system", "differential")

    def _operands(self, node: Node) -> tuple[Node, ...]:
        if self._binds(node):
            return ()
        if node.kind == "column" and _literal_cells(node):
            return ()
        self._whole.update(_measurements_in(node))
        if node.kind != "call":
            return node.children
        self._require_known(node)
        self._whole.update(argument.children[1] for argument in node.children if _is_keyword(argument))
        if node.data == "root":
            return tuple(guess.children[1] for guess in node.children[1:] if _is_keyword(guess))
        return tuple(argument.children[1] if _is_keyword(argument) else argument for argument in node.children)

    def _combine(self, node: Node, args: list[int]) -> int:
        builder = self.builder
        builder.span = node.span
        if self._binds(node):
            return self.binder.step(node)
        match node.kind:
            case "number":
                return builder.const(node.data)
            case "name":
                return builder.add("pi") if node.data == "pi" else self.lookup(node.data)
            case "add" | "sub" | "mul" | "div" | "pow" | "neg" | "and" | "or" | "not":
                return builder.add(node.kind, *args)
            case "comparison":
                return reduce(partial(builder.add, "and"), map(builder.add, node.data, args, args[1:]))
            case "imaginary":
                return (
                    builder.add("j") if node.children[0].literal == 1 else builder.add("mul", *args, builder.add("j"))
                )
            case "group":
                return args[0]
            case "call":
                return self._call(node, args)
            case "unit" | "bare_unit" | "convert":
                inner = node.children[0].inner
                is_function = inner.kind == "call" and not self._is_procedure(inner)
                if node.kind == "bare_unit" and (node not in self._whole or is_function):
                    raise missing_operator(node.children[0].span, node.data)
                builder.span = node.data
                return builder.add("convert" if node.kind == "convert" else "unit", *args, data=node.data.source)
            case "column" if not args:
                return builder.add("call", data=Call("<cells>", literal=_literal_cells(node)))
            case "measure":
                is_written_out = not any(part.kind in ("name", "call") for part in node.children[0].walk())
                return builder.add("call", *args, data=Call("<measure>", literal=is_written_out))
            case "equation" | "basis":
                raise SymerrError("an equation does not belong here", node.span, "to fit a model, begin with fit")
        return builder.add("call", *args, data=Call(f"<{node.kind}>", literal=node.data))

    def _require_known(self, call: Node) -> None:
        name = call.data
        if name not in self.functions and not self._is_built_in(name):
            known = [*BY_SPELLING, *COMPLEX_FUNCTIONS, *self.functions, *self._procedures, *USAGE, "root"]
            mend = did_you_mean(name, known)
            place = Span(call.span.text, call.span.start, call.span.text.index("(", call.span.start))
            if call_could_be_product(call):
                mend = f"to multiply, write {name}*(...)"
            elif mend and holds_a_sum(call):
                mend += f" To multiply, write {name}*(...)"
            hint = our_name_for(name) or mend or f"define it first, as in {name}(x) = ..."
            raise SymerrError(f"there is no function {name}", place, hint)

    def _call(self, node: Node, args: list[int]) -> int:
        name = node.data
        if name == "root":
            return self._root(node, args)
        keywords = tuple(argument.children[0].data for argument in node.children if _is_keyword(argument))
        if self._is_procedure(node):
            if not all(map(_is_keyword, node.children[len(args) - len(keywords) :])):
                raise SymerrError("named arguments come last", node.span)
            return self.builder.add("call", *args, data=Call(name, keywords))
        if keywords:
            raise SymerrError(f"{name} takes no named arguments", node.span, "to compare, write ==" * (name == "if"))
        if name in self.functions:
            program, parameters, free_names = self.functions[name]
            _require_arity(node, len(parameters))
            self._expanded += len(program.steps)
            if self._expanded > MAX_EXPANSION:
                raise SymerrError(
                    f"written out, these functions have more than {MAX_EXPANSION:,} operations", node.span
                )
            return self.builder.inline(program, [*args, *map(self.lookup, free_names)])[0]
        if name in COMPLEX_FUNCTIONS:
            _require_arity(node, COMPLEX_FUNCTIONS[name])
            return self.builder.add(name, *args)
        row = ROW_BY_ROW[name]
        if row.name == "log" and len(args) == 2:
            return self.builder.add("div", *[self.builder.add("log", arg) for arg in args])
        if row.name in VARIADIC and len(args) > 2:
            return reduce(lambda left, right: self.builder.add(row.name, left, right), args)
        _require_arity(node, row.arity)
        if name == "if" and self.builder.reads_a_table:
            condition, if_so, if_not = args
            opposite = self.builder.add("not", condition)
            args = [condition, self._inside_tables(if_so, condition), self._inside_tables(if_not, opposite)]
        return self.builder.add(row.name, *args)

    def _inside_tables(self, branch: int, condition: int) -> int:
        """A copy of a branch that, where it is not taken, reads each table at its first row and so never outside it."""
        builder, outer = self.builder, self.builder.span
        at: dict[int, int] = {}
        for index in builder.reached([branch], builder.calls):
            op, args, data = builder.steps[index]
            given, builder.span = [at.get(arg, arg) for arg in args], builder.spans.get(index)
            if op == "call" and data.name in _READ_A_TABLE and len(args) == 3 and not data.keywords:
                first = builder.add("call", args[1], builder.const(0), data=Call("<index>"))
                at[index] = builder.add(op, builder.add("if", condition, args[0], first), *args[1:], data=data)
            elif op != "call" and given != list(args):
                at[index] = builder.add(op, *given, data=data)
        builder.span = outer
        return at.get(branch, branch)

    def _root(self, node: Node, guess: list[int]) -> int:
        """root(equation) solves for the name being defined, and root(equation, y = guess) for y."""
        equation, *rest = node.children or (node,)
        unknown = rest[0].children[0].data if guess else self._defining
        if equation.kind != "equation" or len(rest) != len(guess) or len(rest) > 1 or unknown is None:
            raise SymerrError("root takes an equation and a first guess", node.span, "write root(y*exp(y) = x, y = 1)")
        sides = list(equation.walk())
        if any(part.kind == "call" and part.data == "root" for part in sides):
            raise SymerrError("a root cannot hold another", node.span, "define the inner one first")
        if not any(part.kind == "name" and part.data == unknown for part in sides):
            raise SymerrError(f"this equation does not hold {unknown}", equation.span)
        inner = self._scope((unknown,))
        program, _, free_names = inner._as_function(inner.translate(Node("sub", equation.span, equation.children)))
        builder, given = self.builder, list(map(self.lookup, free_names))
        if any(step.op == "call" for step in program.steps):  # its measurements and statistics become parameters
            variables = builder.inputs(1)
            outputs = builder.inline(program, [*variables, *given])
            given = self.binder.parameters(outputs, variables, [unknown])
            program = builder.finish([*variables, *given], outputs)
        return builder.add("root", guess[0] if guess else builder.const(1), *given, data=as_real(program))


def _before_conversion(node: Node) -> Node:
    while node.kind == "convert":
        node = node.children[0]
    return node


def _measurements_in(node: Node) -> list[Node]:
    """These operands stand alone and must match another in dimension, so a bare unit may end them."""
    stand_alone = node.kind == "comparison" or (node.kind == "call" and node.data in ("if", *_READ_A_TABLE))
    return list(map(_before_conversion, node.children)) if stand_alone else []


def _is_keyword(argument: Node) -> bool:
    return argument.kind == "equation" and argument.children[0].kind == "name"


def _require_arity(call: Node, arity: int) -> None:
    if len(call.children) != arity:
        hint = {"log": "for another base, write log(x, base)", "if": "write if(condition, a, b)"}.get(call.data)
        raise SymerrError(f"{call.data} takes {counted(arity, 'argument')}, not {len(call.children)}", call.span, hint)


def _literal_cells(column: Node) -> tuple[tuple[float, float], ...] | None:
    """The (value, u) of each cell, if all are plain numbers or plain measurements."""
    cells = []
    for cell in column.children:
        simple = cell.kind == "measure" and len(cell.children) == 2
        value, u = (cell.children[0].literal, cell.children[1].literal) if simple else (cell.literal, 0.0)
        if value is None or u is None:
            return None
        cells.append((value, u))
    return tuple(cells)


def refuse_names_as_units(body: Node, defined: Container[str], defining: str | None = None) -> None:
    """`F = 2 m`, where m is also a name, could be metres or a product."""
    for stated in (_before_conversion(body), *(each for node in body.walk() for each in _measurements_in(node))):
        if stated.kind != "bare_unit" or any(node.kind in ("measure", "call", "column") for node in stated.walk()):
            continue
        for word in re.findall(r"\w+", normalised(stated.data.source.translate(_NO_SUPERSCRIPTS))):
            if word in defined and word != defining:
                raise missing_operator(stated.children[0].span, stated.data, f"{word} could be your {word} or a unit")


def names_used(body: Node, defining: str | None = None) -> dict[str, Span]:
    """The names that an expression reads, in order, each where it first stands. A function f counts as "f()"."""
    found: dict[str, Span] = {}
    skipped: set[Node] = set()
    for node in body.walk():
        bound, keys = bound_names(node)
        skipped.update(bound)
        found |= dict.fromkeys(keys, node.span)
        if node.kind == "call":
            found.setdefault(f"{node.data}()", node.span)
            keywords = [argument.children[0] for argument in node.children if _is_keyword(argument)]
            if node.data == "root" and node.children:
                guessed = len(node.children) > 1 and _is_keyword(node.children[1])
                unknown = node.children[1].children[0].data if guessed else defining
                keywords = [part for part in node.walk() if part.kind == "name" and part.data == unknown]
            skipped.update(keywords)
        elif node.kind == "name" and node.data != "pi" and node not in skipped:
            found.setdefault(node.data, node.span)
    return found
