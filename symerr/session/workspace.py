"""What is defined, kept live as in a spreadsheet: a value is computed on demand and dropped when an input changes."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from symerr.algebra.binding import variable_of
from symerr.algebra.ordering import computed_from, dependency_order
from symerr.algebra.translate import Translator, names_used
from symerr.errors import Span, SymerrError, did_you_mean, listed, located
from symerr.graph.sources import Source
from symerr.inputs.descriptions import comment_after, described
from symerr.inputs.interpreter import Model, Procedures, adorned
from symerr.quantities.complex import ComplexQuantity
from symerr.quantities.quantity import Quantity
from symerr.session.correlations import brought_up_to_date, correlate, linked_names, pair_key, with_sources_kept
from symerr.session.frozen_functions import EARLIER, as_frozen
from symerr.session.members import holder_key, is_name, member, members_of
from symerr.syntax.tree import Correlation, Definition, Expression, FunctionDefinition, Node

_ABSENT: Any = object()

Written = Definition | FunctionDefinition | Correlation | Expression


@dataclass
class Cell:
    """A statement, or a `value` that a command made, such as a loaded column or a fit's parameter."""

    statement: Written | None = None
    procedures: Procedures = field(default_factory=dict)
    value: Any = None
    made_by: str = ""  # the command
    origin: Hashable = None  # of loaded data: the file, and the part of it
    position: int | None = None  # which of the values of `a, b = ...` it is
    needs: dict[str, Span] = field(default_factory=dict)
    sources: list[Source] = field(default_factory=list)  # that its statement last made
    earlier: dict[str, str] = field(default_factory=dict)  # of a function: the keys that it reads for replaced names
    _model: tuple[dict[str, Any], Model, list[str]] | None = None  # with the functions and inputs it was compiled for

    @staticmethod
    def of(statement: Written, procedures: Procedures, name: str | None = None) -> "Cell":
        parameters = getattr(statement, "parameters", ())
        needs = {used: span for used, span in names_used(statement.body, name).items() if used not in parameters}
        return Cell(statement, procedures, needs=needs)

    @property
    def may_hold_a_snapshot(self) -> bool:
        """Whether its value may come from inputs that it does not name, as a parameter's or a prediction's does."""
        return self.statement is None or any(need.endswith("()") for need in self.needs)

    def model(self, functions: dict[str, Any], name: str | None) -> tuple[Model, list[str]]:
        """Kept while the functions stay the same, so that each ± in it stays the same source."""
        assert self.statement
        if self._model is None or self._model[0] != functions:
            translator = Translator(functions, self.procedures)
            output = translator.translate(self.statement.body, name)
            model = Model(translator.builder, translator.inputs, output, name, self.procedures)
            self._model = functions, model, list(translator.inputs)
        return self._model[1:]


def _set(table: dict[str, Any], key: str, value: Any) -> None:
    if value is _ABSENT:
        table.pop(key, None)
    else:
        table[key] = value


def frozen_notes(names: list[str]) -> list[str]:
    """For the echo of the command that froze them."""
    return [f"What was computed from the replaced names is frozen: {listed(names, 40)}."] if names else []


class Undefined(SymerrError):
    """A name has no definition yet."""


class Workspace:
    """Keys are names, "f()" for a function, "corr(a, b)" for a pair, and "bg." for a table or a fit. Some keys have
    only a value: "bg.t" is a member of one, ":x" is x as it was stated, "=x" is the set of correlated names that begins
    with x, and "!f()" is a function compiled.
    """

    def __init__(self) -> None:
        self.host_functions: dict[str, Any] = {}
        self.cells: dict[str, Cell] = {}
        self._values: dict[str, Any] = {}
        self._readers: dict[str, set[str]] = {}
        self._partners: dict[str, frozenset[str]] = {}
        self._updating: list[str] = []
        self._journal: list[tuple[dict[str, Any], str, Any]] | None = None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Undo every change if the block fails or is interrupted."""
        outer, self._journal = self._journal, []
        try:
            yield
        except BaseException:
            for table, key, before in reversed(self._journal):
                _set(table, key, before)
            raise
        else:
            if outer is not None:
                outer += self._journal
        finally:
            self._journal = outer

    def _write(self, table: dict[str, Any], key: str, value: Any = _ABSENT) -> None:
        if self._journal is not None:
            self._journal.append((table, key, table.get(key, _ABSENT)))
        _set(table, key, value)

    def _invalidate(self, keys: Iterable[str]) -> None:
        pending = [each for key in keys for each in (key, f":{key}")]
        stale = set(pending)
        while pending:
            key = pending.pop()
            if key in self._values:
                self._write(self._values, key)
            readers = {reader for reader in self._readers.get(key, ()) if reader in self._values} - stale
            stale |= readers
            pending += readers

    def put(self, key: str, cell: Cell) -> None:
        self._write(self.cells, key, cell)
        self._invalidate([key])

    def bind(self, name: str, value: Any, made_by: str, origin: Hashable = None) -> None:
        """Give a name a fixed value. Correlations stated for an earlier one of that name go with it."""
        self._unpair_all(name)
        self.define(name, Cell(value=value, made_by=made_by, origin=origin))

    def supersede(
        self, values: Mapping[str, Any], made_by: str, origin: Hashable = None, model: Collection[str] = ()
    ) -> list[str]:
        """Bind these names, after freezing what was computed from their namesakes. Gives the names that were frozen.

        What was computed from an earlier reading of the same `origin` stays live, as do the functions that a fit's
        `model` calls.
        """
        replaced = [name for name in values if name in self.cells and not (origin and self._origin_of(name) == origin)]
        frozen = {}
        for name in self._dependents(replaced):
            with suppress(SymerrError):  # with no value yet, it has nothing to keep
                if name not in values:
                    frozen[name] = self.value(name), self.cells[name]
        functions = self._freeze_functions(replaced, dependency_order(model, self._calls, lambda key: None))
        for name, (value, cell) in frozen.items():
            self.bind(name, value, f"{cell.statement.span.excerpt if cell.statement else cell.made_by} (frozen)")
        for name, value in values.items():
            self.bind(name, value, made_by, origin)
        return [*frozen, *functions]

    def _freeze_functions(self, replaced: list[str], live: list[str]) -> list[str]:
        """Each that reads one of these names reads a copy of its value from now on."""
        copies: dict[str, str] = {}
        frozen = []
        for key in [key for key in self.cells if key.endswith("()") and key not in live]:
            cell = self.cells[key]
            read = [name for name in cell.needs if (holder_key(name) if "." in name else name) in replaced]
            for name in read:
                with suppress(SymerrError):
                    copies[name] = copies.get(name) or self._copy_of(name)
            if earlier := {name: copies[name] for name in read if name in copies}:
                needs = {earlier.get(name, name): span for name, span in cell.needs.items()}
                self.put(key, replace(cell, needs=needs, earlier=cell.earlier | earlier))
                frozen.append(key)
        return frozen

    def _copy_of(self, name: str) -> str:
        key = name + EARLIER
        while key in self.cells:
            key += EARLIER
        self.put(key, Cell(value=self.value(name)))
        return key

    def _calls(self, key: str) -> list[str]:
        needs = self.cells[key].needs if key.endswith("()") and key in self.cells else ()
        return [need for need in needs if need.endswith("()") and need in self.cells]

    def hold(self, name: str, holder: Any, made_by: str, origin: Hashable = None) -> list[str]:
        """Give a table or a fit a name. Gives the names that were frozen."""
        if name in self.cells:
            raise SymerrError(f"{name} is defined already", hint=f"choose another name, or first: delete {name}")
        return self.supersede({holder_key(name): holder}, made_by, origin)

    def holder(self, name: str) -> Any:
        """The table or the fit of this name, or None."""
        cell = None if "." in name or name in self.cells else self.cells.get(holder_key(name))
        return cell and cell.value

    @property
    def holders(self) -> dict[str, Any]:
        return {key[:-1]: cell.value for key, cell in self.cells.items() if key[-1] == "."}

    @property
    def members(self) -> list[str]:
        return [f"{name}.{part}" for name, holder in self.holders.items() for part in members_of(holder)]

    def has(self, name: str) -> bool:
        return name in self.cells or self._is_member(name)

    def _is_member(self, key: str) -> bool:
        return "." in key and is_name(key) and holder_key(key) in self.cells

    def _origin_of(self, name: str) -> Hashable:
        return self.cells.get(f"{name} as given", self.cells[name]).origin

    def _dependents(self, names: list[str]) -> list[str]:
        """The names that are computed from these or correlated with them, in the order of their definitions."""
        readers: dict[str, list[str]] = {}
        pending = list(self.cells) if names else []
        seen = set(pending)
        while pending:
            key = pending.pop()
            for need in self._needs(key):
                readers.setdefault(need, []).append(key)
                if need not in seen:
                    seen.add(need)
                    pending.append(need)
        reached, pending = set[str](), list(names)
        while pending:
            key = pending.pop()
            new = {*readers.get(key, ()), *readers.get(f":{key}", ())} - reached
            reached |= new
            pending += new
        return [name for name in self.names if name in reached]

    def define(self, name: str, cell: Cell) -> None:
        """In `h = h ± 0.1`, the h on the right means the data, which move to another key."""
        if name in cell.needs and (self.cells.get(name, cell).statement is None or f"{name} as given" in self.cells):
            if self.cells[name].statement is None:
                self.put(f"{name} as given", self.cells[name])
            cell.needs = {f"{need} as given" if need == name else need: span for need, span in cell.needs.items()}
        elif f"{name} as given" in self.cells:
            self.remove(f"{name} as given")
        self.put(name, cell)

    def reload(self, name: str, value: Any) -> None:
        """Give a column its next batch of rows, keeping all that was stated about it."""
        self.put(f"{name} as given" if f"{name} as given" in self.cells else name, Cell(value=value))

    def remove(self, key: str) -> None:
        self._unpair_all(key)
        self._write(self.cells, key)
        self._write(self.cells, f"{key} as given")
        self._invalidate([key])

    def pair(self, a: str, b: str, cell: Cell | None) -> None:
        """State the correlation of two names, or with None withdraw it."""
        affected = linked_names([a, b], self._partners)
        snapshots = [key for key, each in self.cells.items() if each.may_hold_a_snapshot]
        self._invalidate([pair_key(a, b), *affected, *snapshots, *(f"={name}" for name in affected)])
        for name, other in ((a, b), (b, a)):
            partners = self._partners.get(name, frozenset())
            self._write(self._partners, name, partners | {other} if cell else partners - {other})
        self._write(self.cells, pair_key(a, b), cell or _ABSENT)

    def _unpair_all(self, name: str) -> None:
        for other in self._partners.get(name, ()):
            self.pair(name, other, None)
        self._write(self._partners, name)

    @property
    def names(self) -> list[str]:
        return [key for key in self.cells if key.isidentifier()]

    def functions_for(self, needs: Collection[str]) -> dict[str, Any]:
        followers = {key: self._followers(name, needs) for key in needs if (name := variable_of(key))}
        used = [*needs, *(need for found in followers.values() for name in found for need in self.cells[name].needs)]
        own = {key[:-2]: self.value(key) for key in used if key.endswith("()") and key in self.cells}
        return self.host_functions | own | followers

    def _followers(self, variable: str, needs: Iterable[str]) -> dict[str, Node]:
        """The formula of each name beneath these that is computed from the variable."""
        order = dependency_order(needs, self._needs, lambda key: None)
        cells = {key: self.cells[key] for key in computed_from(variable, order, self._needs) if key.isidentifier()}
        return {name: cell.statement.body for name, cell in cells.items() if cell.statement}

    def _needs(self, key: str) -> list[str]:
        if key[0] == "=":
            members = linked_names([key[1:]], self._partners)
            pairs = {pair_key(a, b): None for a in members for b in sorted(self._partners[a])}
            return [*(f":{name}" for name in members), *pairs]
        if self._partners.get(key):
            return [f"={linked_names([key], self._partners)[0]}"]
        if self._is_member(key):
            return [holder_key(key)]
        cell = self.cells.get(key.removeprefix(":"))
        return [need for need in cell.needs if need in self.cells or not need.endswith("()")] if cell else []

    def _order(self, keys: Iterable[str]) -> list[str]:
        def span_of(key: str) -> Span | None:
            cell = self.cells.get(key.lstrip(":="))
            return cell.statement.span if cell and cell.statement else None

        return dependency_order(keys, lambda key: () if key in self._values else self._needs(key), span_of)

    def missing(self, key: str) -> list[str]:
        """The names that must still be defined before this one has a value. A circle is an error."""
        return [each for each in self._order([key]) if each.isidentifier() and each not in self.cells]

    @contextmanager
    def scratch(self, cell: Cell) -> Iterator[str]:
        """A key for an expression that is wanted once."""
        key = f"<{id(cell)}>"
        self.cells[key] = cell
        try:
            yield key
        finally:
            del self.cells[key]
            self._values.pop(key, None)
            for need in cell.needs:
                self._readers.get(need, set()).discard(key)

    def stated(self, name: str) -> Any:
        """A name's value before its correlations are applied, which can wait until all have been stated."""
        return self.value(f":{name}" if self._partners.get(name) else name)

    def value(self, key: str) -> Any:
        if key.endswith("()"):
            return self._function(key)
        if key not in self._values:
            for each in self._order([key]):
                if each not in self._values:
                    self._compute(each, key)
        return self._values[key]

    def _function(self, key: str) -> Any:
        """A function can be compiled before the names that it reads have values."""
        called = self._calls
        if f"!{key}" not in self._values:
            for each in dependency_order([key], called, lambda each: getattr(self.cells[each].statement, "span", None)):
                if f"!{each}" not in self._values:
                    cell = self.cells[each]
                    assert isinstance(cell.statement, FunctionDefinition)
                    translator = Translator(self.functions_for(cell.needs), cell.procedures)
                    followed = self._order([each]) if any(map(variable_of, cell.needs)) else []
                    self._store(
                        f"!{each}",
                        as_frozen(translator.function(cell.statement), cell.earlier, cell.procedures),
                        [each, *followed, *(f"!{c}" for c in called(each)), *self._built_ins_called(each)],
                    )
        return self._values[f"!{key}"]

    def _store(self, key: str, value: Any, needs: Iterable[str]) -> None:
        self._write(self._values, key, value)
        for need in needs:
            self._readers.setdefault(need, set()).add(key)

    def _compute(self, key: str, wanted: str) -> None:
        needs = self._needs(key)
        value: Any
        if key[0] == "=":
            stated = {need[1:]: self._values[need] for need in needs if need[0] == ":"}
            pairs = [(self.cells[need].statement, self._values[need]) for need in needs if need[0] != ":"]
            value = correlate(stated, pairs)
        elif needs and needs[0][0] == "=":
            value = self._values[needs[0]][key]
        elif key.endswith("()"):
            value = None  # it stands only for the names that the function reads
        elif self._is_member(key):
            with located(self._first_use(key, wanted)):
                value = member(self._values[holder_key(key)], key)
            if self._partners and isinstance(value, Quantity):
                value = self._with_stated_correlations(key, value, needs)
        elif (name := key.removeprefix(":")) not in self.cells:
            raise self._undefined(name, wanted)
        else:
            value = self._evaluated(self.cells[name], name if name.isidentifier() else None)
            is_snapshot = name not in self._partners and self.cells[name].may_hold_a_snapshot
            if self._partners and is_snapshot and isinstance(value, Quantity):
                value = self._with_stated_correlations(key, value, needs)
            elif self._partners and is_snapshot and isinstance(value, ComplexQuantity):
                real, imag = (self._with_stated_correlations(key, part, needs) for part in (value.real, value.imag))
                value = type(value)(real, imag, value.name)
        self._store(key, value, [*needs, *self._built_ins_called(key)])

    def _built_ins_called(self, key: str) -> list[str]:
        """A function that the user defines later may take the place of one."""
        cell = self.cells.get(key.removeprefix(":"))
        return [need for need in cell.needs if need.endswith("()") and need not in self.cells] if cell else []

    def _with_stated_correlations(self, key: str, result: Quantity, needs: list[str]) -> Quantity:
        """It adds the names that this uses to `needs`."""
        stated = {}
        self._updating.append(key)
        try:
            for name in self._partners:
                as_stated = f":{name}" if self._partners[name] else name
                if name in self.cells and (as_stated in self._values or not self._is_waiting(as_stated)):
                    stated[name] = self.value(as_stated)
        finally:
            self._updating.pop()

        def current(name: str) -> Quantity:
            needs.append(name)
            return self.value(name)

        return brought_up_to_date(result, {n: q for n, q in stated.items() if isinstance(q, Quantity)}, current)

    def _is_waiting(self, key: str) -> bool:
        """Whether it needs a key that is being brought up to date, or a name that has no definition yet."""
        return not set(self._updating).isdisjoint(self._order([key])) or bool(self.missing(key))

    def _evaluated(self, cell: Cell, name: str | None) -> Any:
        if cell.position is not None:
            (whole,) = cell.needs
            found = self._values[whole]
            count = len(whole.split(","))
            if not isinstance(found, tuple) or len(found) != count:
                hint = "several names take the results of simultaneous readings, as in a, b = readings([...], [...])"
                raise SymerrError(f"the right side does not give {count} quantities", cell.needs[whole], hint)
            return adorned(found[cell.position], name)
        if cell.statement is None:
            return cell.value
        model, inputs = cell.model(self.functions_for(cell.needs), name)
        with located(cell.statement.body.span):
            given = {each: self._values[f"{each} as given" if each == name else each] for each in inputs}
            result = model.evaluate(given)
        if name and isinstance(result, Quantity | ComplexQuantity) and not model.is_one_program:
            result = with_sources_kept(result, given.values(), cell.sources)
        if isinstance(cell.statement, Definition):
            result = described(result, given.values(), comment_after(cell.statement.span))
        if name and isinstance(result, str):
            hint = f'a column of text may have a name, as in {name} = ["Zn"]'
            raise SymerrError(f"{name} must be one quantity, but this is text", cell.statement.body.span, hint)
        if name and isinstance(result, tuple):
            raise SymerrError(f"{name} must be one quantity, but this is several quantities", cell.statement.body.span)
        return result

    def _first_use(self, name: str, wanted: str) -> Span | None:
        readers = [self.cells.get(key.removeprefix(":")) for key in reversed(self._order([wanted]))]
        return next((cell.needs[name] for cell in readers if cell and name in cell.needs), None)

    def _undefined(self, name: str, wanted: str) -> Undefined:
        span, own = self._first_use(name, wanted), name.partition(".")[0]
        if own != name:
            hint = did_you_mean(own, self.holders) or f'name one, as in load "data.csv" as {own} or {own} = fit ...'
            return Undefined(f"there is no table or fit called {own}", span, hint)
        if (holder := self.holder(name)) is not None:
            hint = f"write {name}.{next(iter(members_of(holder)), 'x')}"
            return Undefined(f"{name} is a table or a fit, where a quantity is needed", span, hint)
        held = [each for each in self.members if each.partition(".")[2] == name]
        hint = f"write {held[-1]}" if held else did_you_mean(name, self.names) or f"define it, as in {name} = 1.5 ± 0.1"
        return Undefined(f"{name} is not defined", span, "for Euler's number, write exp(1)" if name == "e" else hint)
