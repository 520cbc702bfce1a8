"""The commands that list and delete what is defined."""

from symerr.document.model import Paragraph, Style, Symbol, Table, Text
from symerr.document.result import Document, Result
from symerr.errors import SymerrError, counted, did_you_mean, listed
from symerr.quantities.complex import ComplexQuantity
from symerr.quantities.display import shown
from symerr.quantities.quantity import Quantity
from symerr.session.commands.spec import CommandSpec
from symerr.session.context import Context
from symerr.session.keys import holder_key, is_holder, pair_key
from symerr.session.members import members_of
from symerr.session.presentation import needing
from symerr.session.workspace import Workspace
from symerr.syntax.tree import Command


def _summary(workspace: Workspace, name: str, style: Style) -> Text:
    try:
        if missing := workspace.missing(name):
            return needing(missing)
        found = workspace.value(name)
        if not isinstance(found, Quantity | ComplexQuantity):
            return "text"
        if found.shape:
            return f"{counted(found.size, 'row')}{found.unit and ' in '}{found.unit}"
        if isinstance(found, ComplexQuantity):
            return found.format()
        k = float(found.coverage_factor()) if style.expanded else None
        return shown(float(found.value), float(found.u), found.unit, k)
    except SymerrError as error:
        return f"error: {error.message}"


def _list(context: Context, command: Command) -> Result:
    context.arguments(command, 0, 0)
    rows: list[list[Text]] = []
    for key, cell in context.workspace.cells.items():
        origin = cell.statement.span.excerpt if cell.statement else f"from {cell.made_by}"
        if key.isidentifier():
            rows.append([Symbol(key), _summary(context.workspace, key, context.style), origin])
        elif is_holder(key):
            rows.append([Symbol(key[:-1]), f"holds {listed(list(members_of(cell.value)))}", origin])
        elif key.endswith(")"):
            rows.append([key, "", origin])
    table = Table(["name", "value", "definition"], rows, align="lll")
    return Document(table if rows else Paragraph("Nothing is defined yet."))


def _delete(context: Context, command: Command) -> None:
    workspace = context.workspace
    for operand in context.arguments(command, 1, 1000)[0]:
        names = [child.data for child in operand.children if child.kind == "name"]
        if operand.data in ("corr", "cov") and len(names) == 2 and pair_key(*names) in workspace.cells:
            workspace.pair(names[0], names[1], None)
            continue
        forms = (operand.data, f"{operand.data}()", holder_key(operand.data)) if operand.kind == "name" else ()
        keys = [key for key in forms if key in workspace.cells]
        if not keys:
            hint = did_you_mean(operand.span.excerpt, workspace.names)
            raise SymerrError(f"{operand.span.excerpt} is not defined", operand.span, hint)
        workspace.remove(keys[0])


COMMANDS = {
    "list": CommandSpec(
        _list,
        summary="What is defined",
        about="Lists every name with its value and its definition, and says which still lack an input.",
        usage="list",
        example="x = 2 ± 0.1; y = x**2\nlist",
        recorded=False,
    ),
    "delete": CommandSpec(
        _delete,
        summary="Forget a name, a function or a correlation",
        about="Removes definitions. What was computed from one waits until that name is defined again.",
        usage="delete x [, corr(a, b)]",
        example="x = 2 ± 0.1\ndelete x",
    ),
}
