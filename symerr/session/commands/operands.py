"""What several commands read alike: bare words among their operands, and the file after `to`."""

from collections.abc import Container, Sequence
from pathlib import Path

from symerr.document.model import Paragraph
from symerr.document.result import Document, Result
from symerr.errors import SymerrError
from symerr.session.context import Context
from symerr.syntax.tree import Command, Node


class Written(Document):
    """Says where a result went. A report shows the result instead."""

    def __init__(self, kind: str, content: Result, path: Path) -> None:
        super().__init__(Paragraph(f"The {kind} is in {path}"))
        self.content = content


def bare_words(context: Context, nodes: Sequence[Node], known: Container[str]) -> tuple[list[str], list[Node]]:
    """Bare words from `known` that the user has not defined as names, and the other nodes."""
    words = [
        node
        for node in nodes
        if node.kind == "name" and node.data in known and node.data not in context.workspace.cells
    ]
    return [word.data for word in words], [node for node in nodes if node not in words]


def target_of(context: Context, command: Command) -> Path | None:
    target, *more = command.clauses.get("to", (None,))
    if more:
        raise SymerrError("to takes one file", command.span, "options come before it")
    if not target:
        return None
    path = context.path(target)
    if path.resolve() in context.loaded_files:
        hint = "give another name"
        raise SymerrError(f"this would replace {path.name}, from which data were loaded", target.span, hint)
    return path
