"""What a command works on: the workspace, the settings, and the work so far."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from symerr.algebra.complex_parts import TAKE_A_PART
from symerr.document.model import Style
from symerr.document.result import Result
from symerr.errors import SymerrError, did_you_mean, listed, located
from symerr.inputs.given import plain_number
from symerr.inputs.interpreter import Procedures
from symerr.inputs.text import TextResult, is_text
from symerr.inputs.value_and_u import VALUE_AND_U
from symerr.propagation.definitions import PROCEDURES
from symerr.propagation.monte_carlo import MAX_TRIALS
from symerr.quantities.complex import ComplexQuantity
from symerr.quantities.quantity import Quantity
from symerr.sampling.replay import Progress
from symerr.session.cell import Cell
from symerr.session.corr_and_cov import CORR_AND_COV
from symerr.session.workspace import Workspace
from symerr.syntax.tree import Command, Expression, Node

if TYPE_CHECKING:  # regression loads with the first command
    from symerr.regression.fit import Fit
    from symerr.regression.grouped import Fits

FITS = "<fits>"  # kept in the workspace, so that a failed statement leaves them as they were
_OF_THE_FIT = ("predict", "predict_new", "calibrate")


def _no_fit(*args: object, **keywords: object) -> NoReturn:
    raise SymerrError("there is no fit yet", hint="fit a model first, as in: fit y = a + b*x")


def single(fit: Fit | Fits) -> Fit:
    from symerr.regression.grouped import Fits

    if isinstance(fit, Fits):
        hint = f"for one group, fit it alone, with: where {fit.by} == {fit.labels[0]!r}".replace("'", '"')
        raise SymerrError(f"this needs one fit, but there is one for each {fit.by}", hint=hint)
    return fit


def _method_of(fit: Fit | Fits, name: str) -> Callable[..., object]:
    return getattr(fit, name, None) or partial(_refuse_groups, fit)


def _refuse_groups(fits: Fit | Fits, /, *args: object, **keywords: object) -> None:
    single(fits)


@dataclass
class Context:
    workspace: Workspace = field(default_factory=Workspace)
    files: bool = True
    directory: Path = Path()  # what paths are relative to
    max_trials: int = MAX_TRIALS
    max_rows: int | None = None
    progress: Progress | None = None
    style: Style = field(default_factory=Style)
    overrides: Procedures = field(default_factory=dict)
    loaded_files: set[Path] = field(default_factory=set)  # tables, which no command may write over
    # The text of each statement that succeeded, with its files as paths.
    script: list[list[str | Path]] = field(default_factory=list)

    def procedures(self) -> Procedures:
        """The functions on whole quantities that a statement may call now."""
        of_fit = {name: _method_of(self.fits[-1], name) if self.fits else _no_fit for name in _OF_THE_FIT}
        for own, holder in self.workspace.holders.items():
            of_fit |= {
                f"{own}.{name}": _method_of(holder, name) for name in _OF_THE_FIT if not isinstance(holder, Mapping)
            }
        return {**PROCEDURES, **VALUE_AND_U, **CORR_AND_COV, **of_fit, **self.overrides}

    def script_text(self, folder: Path) -> str:
        """The work so far. A script's paths are relative to the script, so they are rewritten for its folder."""

        def relocated(part: str | Path) -> str:
            if isinstance(part, str):
                return part
            with suppress(ValueError):  # on another drive
                part = Path(os.path.relpath(part, folder))
            return f'"{part.as_posix()}"'

        return "".join("".join(map(relocated, line)) + "\n" for line in self.script)

    @property
    def fits(self) -> tuple[Fit | Fits, ...]:
        """The last two."""
        return self.workspace.cells[FITS].value if FITS in self.workspace.cells else ()

    def last_fit(self) -> Fit | Fits:
        return self.fits[-1] if self.fits else _no_fit()

    def fit_named(self, node: Node) -> Fit | Fits | None:
        found = self.workspace.holder(node.data) if node.kind == "name" else None
        return None if isinstance(found, Mapping) else found

    def name_given(self, command: Command) -> str | None:
        """From the clause `as name`."""
        match command.clauses.get("as", ()):
            case ():
                return None
            case (Node(kind="name", data=name),) if name.isidentifier() and name != "pi":
                return str(name)
        raise SymerrError(f"{command.name} takes one name", command.span, f"see help {command.name}")

    def cell(self, node: Node) -> Cell:
        return Cell.of(Expression(node, node.span), self.procedures())

    def evaluate(self, node: Node) -> Any:
        with self.workspace.scratch(self.cell(node)) as key:
            return self.workspace.value(key)

    def quantity(self, node: Node) -> Quantity:
        if isinstance(found := self.real_or_complex(node), ComplexQuantity):
            raise SymerrError("this is complex, where a real quantity is needed", node.span, TAKE_A_PART)
        return found

    def real_or_complex(self, node: Node) -> Quantity | ComplexQuantity:
        if not isinstance(found := self.result(node), Quantity | ComplexQuantity):
            raise SymerrError("expected a quantity here", node.span)
        return found

    def result(self, node: Node) -> Result:
        """An expression's value; it goes by the expression's text if it is not just a name."""
        found = self.evaluate(node)
        if is_text(found):
            return TextResult(node.span.excerpt, found)
        if not isinstance(found, Quantity | ComplexQuantity):
            raise SymerrError("expected a quantity here", node.span)
        if node.kind == "name":
            return found
        return found.named((node.children[0] if node.kind == "convert" else node).span.excerpt)

    def require_rows_allowed(self, result: object) -> None:
        if self.max_rows is not None and np.size(getattr(result, "value", 0)) > self.max_rows:
            raise SymerrError(f"this column has more than the {self.max_rows:,} rows that are allowed here")

    def path(self, node: Node) -> Path:
        if not self.files:
            raise SymerrError("this session may not read or write files", node.span)
        if node.kind != "text" or not node.data or "\0" in node.data:
            raise SymerrError("expected a file's name in quotes", node.span, f'write "{node.span.excerpt}"')
        return self.directory / Path(node.data).expanduser()

    def arguments(
        self, command: Command, least: int, most: int, options: Collection[str] = ()
    ) -> tuple[list[Node], dict[str, Any]]:
        """A command's operands, and its options (`name = value`, after a comma or `with`) as plain numbers or text."""
        operands, chosen = [], {}
        for item in (*command.items, *command.clauses.get("with", ())):
            if item.kind != "equation" or item.children[0].kind != "name":
                operands.append(item)
                continue
            name, given = item.children[0].data, item.children[1]
            if name not in options:
                hint = did_you_mean(name, options) or (f"its options are {listed(options)}" if options else None)
                raise SymerrError(f"{command.name} has no option {name}", item.children[0].span, hint)
            with located(given.span):
                found = self.evaluate(given)
                if getattr(found, "shape", ()) or isinstance(found, tuple):
                    raise SymerrError(f"{name} is one number, not a column")
                chosen[name] = found if getattr(found, "unit", "%") not in ("", "%") else plain_number(found)
        if not least <= len(operands) <= most:
            cause = "is missing something" if len(operands) < least else "was given too much"
            raise SymerrError(f"{command.name} {cause}", command.span, f"see help {command.name}")
        return operands, chosen
