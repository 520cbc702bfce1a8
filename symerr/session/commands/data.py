"""The commands that read and write data, results and scripts."""

import re
from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from itertools import chain, count
from typing import Any

from symerr.document.files import read_text, replacing
from symerr.document.formats import ENDINGS
from symerr.document.model import Paragraph
from symerr.document.result import Document, Result
from symerr.errors import SymerrError, counted, listed
from symerr.quantities.quantity import Quantity
from symerr.saved.reading import loads
from symerr.saved.writing import dumps
from symerr.session.commands.spec import CommandSpec
from symerr.session.context import Context
from symerr.session.freezing import hold, supersede
from symerr.syntax.nodes import normalised
from symerr.syntax.tree import Command, Node
from symerr.tables.headers import usable_name
from symerr.tables.load import read_table
from symerr.tables.options import LIST_OPTIONS, LOAD_OPTIONS

_CHOOSE_THE_DATA = ("sheet", "header", "rows", "columns", "names")  # with other values, it is as another file


def _words(given: Node) -> list[str | float]:
    """The words of `names = [t, U]` stand for themselves, whatever they have been defined as."""
    cells = given.children if given.kind == "column" else [given]
    return [cell.data if cell.kind in ("text", "number") else cell.span.source for cell in cells]


def _file_and_options(context: Context, command: Command) -> tuple[Node, dict[str, Any]]:
    lists, others = {}, []
    for item in (*command.items, *command.clauses.get("with", ())):
        if item.kind == "equation" and item.children[0].data in LIST_OPTIONS:
            lists[item.children[0].data] = _words(item.children[1])
        else:
            others.append(item)
    (file,), options = context.arguments(replace(command, items=tuple(others), clauses={}), 1, 1, LOAD_OPTIONS)
    return file, options | lists


def _take_in(context: Context, command: Command, found: Mapping[str, object], file: str, origin: Hashable) -> list[str]:
    name, workspace = context.name_given(command), context.workspace
    return hold(workspace, name, found, file, origin) if name else supersede(workspace, found, file, origin)


def _load(context: Context, command: Command) -> Result:
    file, options = _file_and_options(context, command)
    path = context.path(file)
    if path.suffix.lower() == ".symerr":
        raise SymerrError("this is a script, not data", file.span, f'write run "{file.data}"')
    origin = (path.resolve(), *(repr(options.get(name)) for name in _CHOOSE_THE_DATA))
    if path.suffix.lower() != ".json":
        table, _ = read_table(path, options, context.max_rows)  # its echo has the cautions
        table.notes += _take_in(context, command, table, path.name, origin)
        context.loaded_files.add(path.resolve())
        return table
    saved = loads(read_text(path))
    names = _names_for(saved)
    results = {names[text]: each for text, each in saved.items()}
    for each in results.values():
        context.require_rows_allowed(each)
    named = {name: each.named(name) if isinstance(each, Quantity) else each for name, each in results.items()}
    notes = _take_in(context, command, named, path.name, origin)
    loaded = [text if text == name else f"{text} as {name}" for text, name in names.items()]
    return Document(*map(Paragraph, [f"Loaded {listed(loaded, 20) or 'nothing'} from {path.name}", *notes]))


def _names_for(texts: Collection[str]) -> dict[str, str]:
    """A name for each saved result. a*b and a/b must not get the same one, and -a must not pass for a."""
    taken = {word for text in texts for word in re.findall(r"\w+", text)}
    names = {}
    for text in texts:
        stem = usable_name(text) or "result"
        choices = chain([stem], (f"{stem}_{number}" for number in count(2)))
        names[text] = stem if stem == normalised(text) else next(each for each in choices if each not in taken)
        taken.add(names[text])
    return names


def _save(context: Context, command: Command) -> Result:
    (file, *chosen), _ = context.arguments(command, 1, 1000)
    path, workspace = context.path(file), context.workspace
    if path.suffix.lower() == ".json":
        results = {each.span.source: context.real_or_complex(each) for each in chosen}
        names = [] if chosen else [*workspace.names, *workspace.members]
        results |= {name: workspace.value(name) for name in names if not workspace.missing(name)}
        text, what = dumps(results), listed(results, 20) or "nothing"
    elif chosen or (path.suffix.lower() != ".symerr" and (path.suffix or path.exists())):
        hint = "report writes a document, and the command symerr table a table"
        raise SymerrError("results are saved as .json, and the script as .symerr", file.span, hint)
    else:
        text, what = context.script_text(path.resolve().parent), counted(len(context.script), "line")
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
    return Document(Paragraph(f"Saved {what} to {path}"))


COMMANDS = {
    "load": CommandSpec(
        _load,
        summary="Read a table's columns, or saved results, as names",
        about="Reads a text file or a spreadsheet, and defines a name for each column. A header such as t [s] gives "
        "a unit, and a column u_t the uncertainty of t. The layout is found by itself, and the echo says what was "
        "found. A .json file gives back the results that save wrote.",
        usage='load "data.csv" [, delimiter = ";", decimal = ",", header = 3, rows = 100, sheet = 2]\n'
        'load "data.txt" [, columns = [1, 3], names = [t, U], units = [s, V]]\n'
        'load "background.csv" as bg\nload "results.json"',
        options={**LOAD_OPTIONS, "as": "keep the columns under one name, as in bg.t"},
        example='x = 2 ± 0.1; save "results.json"\nload "results.json"\nload "results.json" as old\nold.x',
        clauses=("as",),
    ),
    "save": CommandSpec(
        _save,
        summary="Save the work as a script, or results with their correlations",
        about="A .symerr file gets every statement that has succeeded, for run to repeat. A .json file gets these "
        "results, or all of them, for load to read. To write a spreadsheet, see help show.",
        usage='save "work.symerr"\nsave "results.json" [, a, b]',
        example='x = 2 ± 0.1; y = x**2\nsave "work.symerr"\nsave "results.json", y',
        recorded=False,
    ),
    "run": CommandSpec(
        None,
        summary="Run a script",
        about="Runs the statements of a file as if you had typed them. Paths in it are relative to that file.",
        usage='run "work.symerr"',
        example='x = 2 ± 0.1; save "work.symerr"\nrun "work.symerr"',
        recorded=False,
    ),
    "report": CommandSpec(
        None,
        summary="Write the work so far as a document",
        about="Sets out your statements and their results as pages, with your lines of comment as the prose. The "
        f"file's ending picks the format: {' '.join(ENDINGS)}. See help reports for the prose.",
        usage='report "lab.pdf"',
        example='x = 2 ± 0.1; derive x**2\nreport "lab.html"',
        recorded=False,
    ),
}
