"""Values kept live, as in a spreadsheet: each is computed on demand, and dropped when one of its inputs changes."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from symerr.algebra.binding import variable_of
from symerr.algebra.ordering import computed_from, dependency_order
from symerr.algebra.translate import Translator, UserFunction
from symerr.errors import Span, SymerrError, did_you_mean, warn_of
from symerr.quantities.complex import ComplexQuantity
from symerr.quantities.quantity import Quantity
from symerr.session.cell import Cell
from symerr.session.correlations import brought_up_to_date, correlate, require_measured
from symerr.session.definitions import Definitions
from symerr.session.frozen_functions import as_frozen
from symerr.session.keys import Compiled, Group, Stated, cell_key, given_key, holder_key, is_function, pair_key
from symerr.session.members import member, members_of
from symerr.session.memory import Memo
from symerr.session.restating import require_nothing_undone
from symerr.syntax.tree import Correlation, FunctionDefinition, Node

_ANY_CORRELATION = "<correlations>"  # what a snapshot is made from, since any new pair may concern its inputs


class Undefined(SymerrError):
    """A name has no definition yet."""


class Workspace(Definitions):
    def __init__(self) -> None:
        super().__init__()
        self.host_functions: dict[str, UserFunction] = {}
        self._values = Memo[Any](self._journal)
        self._updating: list[str] = []  # the snapshots that are being given the correlations stated since

    def transaction(self) -> AbstractContextManager[None]:
        """Undo every change if the block fails or is interrupted."""
        return self._journal.transaction()

    def _changed(self, keys: list[str]) -> None:
        super()._changed(keys)
        self._values.forget([*keys, *map(Stated.of, keys)])

    def define(self, name: str, cell: Cell) -> None:
        """In `h = h ± 0.1`, the h on the right means the data, which move to another key."""
        given = given_key(name)
        if name in cell.needs and (self.cells.get(name, cell).statement is None or given in self.cells):
            if self.cells[name].statement is None:
                self.put(given, self.cells[name])
            else:
                require_nothing_undone(name, self.cells[name], cell)
            cell.needs = {given if need == name else need: span for need, span in cell.needs.items()}
        elif given in self.cells:
            self.drop(given)
        self.put(name, cell)

    def bind(self, name: str, value: object, made_by: str, origin: Hashable = None) -> None:
        """Give a name a fixed value. Correlations stated for an earlier one of that name go with it."""
        self._unpair(name)
        self.define(name, Cell(value=value, made_by=made_by, origin=origin))

    def reload(self, name: str, value: object, made_by: str = "", origin: Hashable = None) -> None:
        """Give a column other rows, keeping all that was stated about it."""
        key = given_key(name) if given_key(name) in self.cells else name
        self.put(key, Cell(value=value, made_by=made_by, origin=origin))

    def assign(self, name: str, value: Quantity | ComplexQuantity, made_by: str) -> None:
        """As `bind`, but a measurement keeps the correlations of its name, as one that is typed does."""
        try:
            if self.partners.get(name):
                require_measured(name, value)
        except SymerrError:
            warn_of([f"the correlations stated for {name} are withdrawn, since it is no longer a measured input"], 3)
            self._unpair(name)
        self.define(name, Cell(value=value, made_by=made_by))

    def said_of(self, name: str) -> list[str]:
        """The statements that restate or correlate these data."""
        keys = [name] * (given_key(name) in self.cells)
        keys += [pair_key(name, other) for other in sorted(self.partners.get(name, ()))]
        return [statement.span.excerpt for statement in map(self._statement, keys) if statement]

    def remove(self, key: str) -> None:
        self._unpair(key)
        self.drop(key)
        self.drop(given_key(key))

    def pair(self, a: str, b: str, cell: Cell | None) -> None:
        super().pair(a, b, cell)
        self._values.forget([_ANY_CORRELATION])

    def _unpair(self, name: str) -> None:
        for other in self.partners.get(name, ()):
            self.pair(name, other, None)
        self._journal.drop(self.partners, name)

    def value(self, key: str) -> Any:
        if is_function(key):
            return self._function(key)
        values = self._values.known
        if key not in values:
            for each in self._order([key], values):
                if each not in values:
                    self._compute(each, key)
        return values[key]

    def stated(self, name: str) -> Any:
        """A name's value before its correlations are applied, which can wait until all have been stated."""
        return self.value(self._as_stated(name))

    def _as_stated(self, name: str) -> str:
        return Stated.of(name) if self.partners.get(name) else name

    @contextmanager
    def scratch(self, cell: Cell) -> Iterator[str]:
        """A key for an expression that is wanted once."""
        key = f"<{id(cell)}>"
        self.cells[key] = cell
        try:
            yield key
        finally:
            del self.cells[key]
            self._values.discard(key, [*cell.needs, _ANY_CORRELATION])

    def functions_for(self, needs: Collection[str]) -> dict[str, Any]:
        """What a translator must know to compile a formula with these needs."""
        followers = {key: self._followers(name, needs) for key in needs if (name := variable_of(key))}
        used = [*needs, *(need for found in followers.values() for name in found for need in self.cells[name].needs)]
        own = {key[:-2]: self.value(key) for key in used if is_function(key) and key in self.cells}
        return {**self.host_functions, **own, **followers}

    def _followers(self, variable: str, needs: Iterable[str]) -> dict[str, Node]:
        """The formula of each name beneath these that is computed from the variable."""
        order = dependency_order(needs, self.needs, lambda key: None)
        cells = {key: self.cells[key] for key in computed_from(variable, order, self.needs) if key.isidentifier()}
        return {name: cell.statement.body for name, cell in cells.items() if cell.statement}

    def _function(self, key: str) -> Any:
        """A function can be compiled before the names that it reads have values."""
        values = self._values.known

        def uncompiled(caller: str) -> list[str]:
            return [each for each in self.functions_called(caller) if Compiled.of(each) not in values]

        if Compiled.of(key) not in values:
            for each in dependency_order([key], uncompiled, self._place):
                if Compiled.of(each) not in values:
                    self._compile(each)
        return values[Compiled.of(key)]

    def _compile(self, key: str) -> None:
        cell = self.cells[key]
        assert isinstance(cell.statement, FunctionDefinition)
        translator = Translator(self.functions_for(cell.needs), cell.procedures)
        followed = self._order([key], self._values.known) if any(map(variable_of, cell.needs)) else []
        self._values.store(
            Compiled.of(key),
            as_frozen(translator.function(cell.statement), cell.earlier, cell.procedures),
            [key, *followed, *map(Compiled.of, self.functions_called(key)), *self._built_ins_called(key)],
        )

    def _compute(self, key: str, wanted: str) -> None:
        needs, values = self.needs(key), self._values.known
        value: object
        if isinstance(key, Group):
            stated = {need.name: values[need] for need in needs if isinstance(need, Stated)}
            pairs = [(each, values[need]) for need in needs if isinstance(each := self._statement(need), Correlation)]
            value = correlate(stated, pairs)
        elif needs and isinstance(needs[0], Group):
            value = values[needs[0]][key]
        elif is_function(key):
            value = None  # it stands only for the names that the function reads
        elif self._is_member(key):
            value = self._with_stated_correlations(key, self._member(key, wanted), needs)
        elif (name := cell_key(key)) not in self.cells:
            raise self._undefined(name, wanted)
        else:
            cell = self.cells[name]
            value = cell.computed(name if name.isidentifier() else None, values, self.functions_for(cell.needs))
            if name not in self.partners and cell.may_hold_a_snapshot:
                value = self._with_stated_correlations(key, value, needs)
        self._values.store(key, value, [*needs, *self._built_ins_called(key)])

    def _member(self, key: str, wanted: str) -> Any:
        try:
            return member(self._values.known[holder_key(key)], key)
        except SymerrError as error:
            error.span = self._first_use(key, wanted)
            raise

    def _with_stated_correlations(self, key: str, snapshot: Any, needs: list[str]) -> Any:
        """It adds the names that this uses to `needs`."""
        needs.append(_ANY_CORRELATION)
        if not self.partners or not isinstance(snapshot, Quantity | ComplexQuantity):
            return snapshot
        self._updating.append(key)
        try:
            stated = {name: self.stated(name) for name in self.partners if self._is_ready(name)}
        finally:
            self._updating.pop()
        stated = {name: each for name, each in stated.items() if isinstance(each, Quantity)}

        def current(name: str) -> Any:
            needs.append(name)
            return self.value(name)

        if isinstance(snapshot, Quantity):
            return brought_up_to_date(snapshot, stated, current)
        real, imag = (brought_up_to_date(part, stated, current) for part in (snapshot.real, snapshot.imag))
        return type(snapshot)(real, imag, snapshot.name)

    def _is_ready(self, name: str) -> bool:
        """Whether it needs neither a snapshot that is being brought up to date, nor a name with no definition yet."""
        key, values = self._as_stated(name), self._values.known
        return name in self.cells and (
            key in values or (set(self._updating).isdisjoint(self._order([key], values)) and not self.missing(key))
        )

    def _first_use(self, name: str, wanted: str) -> Span | None:
        readers = [self.cells.get(cell_key(key)) for key in reversed(self._order([wanted], self._values.known))]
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
