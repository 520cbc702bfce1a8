"""A `solve` statement for several unknowns, or for functions, as the definitions that it stands for."""

from symerr.errors import SymerrError, counted, listed
from symerr.syntax.tree import Command, Definition, FunctionDefinition, Node, Statement

_EXAMPLE = "write solve y' = -k*y, y(0) = y0 for y(t)"


def solved_by(statement: Statement) -> list[Definition | FunctionDefinition]:
    """Empty for any other statement."""
    if not isinstance(statement, Command) or statement.name != "solve":
        return []
    unknowns = statement.clauses.get("for", ())
    parts = [part for item in statement.items for part in item.walk()]
    if unknowns and any(part.kind in ("name", "call") and part.data.endswith("'") for part in parts):
        return [*_functions(statement)]
    return [*_numbers(statement)] if len(unknowns) > 1 and all(each.kind == "name" for each in unknowns) else []


def _unknowns(command: Command, *clauses: str) -> tuple[str, ...]:
    for clause in command.clauses.keys() - {"for", *clauses}:
        raise SymerrError(f"this kind of solve takes no '{clause}'", command.span, "see help solve")
    for item in command.items:
        if item.kind != "equation":
            raise SymerrError("expected an equation", item.span, "see help solve")
    names: list[str] = []
    for unknown in command.clauses["for"]:
        if unknown.data in names:
            raise SymerrError(f"{unknown.data} appears twice here", unknown.span)
        if unknown.data == "pi" or unknown.data.endswith("'"):
            raise SymerrError(f"{unknown.data} cannot be an unknown", unknown.span)
        names.append(unknown.data)
    return tuple(names)


def _residual(equation: Node) -> Node:
    return Node("sub", equation.span, equation.children)


def _require_as_many(equations: int, names: tuple[str, ...], command: Command) -> None:
    if equations != len(names):
        message = f"this has {counted(equations, 'equation')} for {counted(len(names), 'unknown')}"
        raise SymerrError(message, command.span, "give one equation for each unknown")


def _numbers(command: Command) -> list[Definition]:
    names, span = _unknowns(command, "start"), command.span
    _require_as_many(len(command.items), names, command)
    guesses = dict.fromkeys(names, Node("number", span, (), 1.0))
    for item in command.clauses.get("start", ()):
        if item.kind != "equation" or item.children[0].kind != "name" or item.children[0].data not in names:
            raise SymerrError(f"start gives first guesses for {listed(names)}", item.span, f"write {names[0]} = 1")
        guesses[item.children[0].data] = item.children[1]
    children = (*guesses.values(), *map(_residual, command.items))
    return [Definition((name,), Node("system", span, children, (names, at)), span) for at, name in enumerate(names)]


def _functions(command: Command) -> list[FunctionDefinition]:
    """Each unknown function is defined, and so are its derivatives below the highest."""
    unknowns, span = command.clauses["for"], command.span
    for unknown in unknowns:
        if unknown.kind != "call" or [each.kind for each in unknown.children] != ["name"]:
            raise SymerrError("a differential equation is solved for a function of one name", unknown.span, _EXAMPLE)
    names, time = _unknowns(command), unknowns[0].children[0]
    if any(unknown.children[0].data != time.data for unknown in unknowns) or time.data in (*names, "pi"):
        raise SymerrError("the functions need one variable, with a name of its own", span, _EXAMPLE)
    conditions = [item for item in command.items if _is_condition(item, names, time.data)]
    equations = [_residual(_bare(item, names, time.data)) for item in command.items if item not in conditions]
    _require_as_many(len(equations), names, command)
    used = [part for equation in equations for part in equation.walk() if part.kind in ("name", "call")]
    for part in used:
        if part.data.endswith("'") and (stem := part.data.rstrip("'")) not in names:
            raise SymerrError(f"{stem} is not among the unknowns", part.span, f"add {stem}({time.data}) after for")
    orders = {name: max([p.data.count("'") for p in used if p.data.rstrip("'") == name], default=0) for name in names}
    for name in filter(lambda name: not orders[name], names):
        raise SymerrError(f"no equation holds a derivative of {name}", span, _EXAMPLE)
    states = [name + "'" * primes for name in names for primes in range(orders[name])]
    children = (time, *_initial(conditions, states, command), *equations)
    variables = (time.data, *states, *(name + "'" * orders[name] for name in names))
    return [
        FunctionDefinition(state, (time.data,), Node("differential", span, children, (variables, at)), span)
        for at, state in enumerate(states)
    ]


def _is_condition(equation: Node, names: tuple[str, ...], time: str) -> bool:
    left = equation.children[0]
    if left.kind != "call" or left.data.rstrip("'") not in names or len(left.children) != 1:
        return False
    return not any(part.kind == "name" and part.data == time for part in left.walk())


def _bare(equation: Node, names: tuple[str, ...], time: str) -> Node:
    """With y for y(t)."""

    def rebuilt(node: Node, children: list[Node]) -> Node:
        if node.kind != "call" or node.data.rstrip("'") not in names:
            return Node(node.kind, node.span, tuple(children), node.data)
        if [(each.kind, each.data) for each in children] != [("name", time)]:
            raise SymerrError(f"in the equations, {node.data} can only be taken at {time}", node.span, _EXAMPLE)
        return Node("name", node.span, (), node.data)

    return equation.fold(rebuilt, lambda node: node.children)


def _initial(conditions: list[Node], states: list[str], command: Command) -> list[Node]:
    """The point at which the conditions hold, then the value of each state there."""
    values: dict[str, Node] = {}
    points = [condition.children[0].children[0] for condition in conditions]
    for condition, point in zip(conditions, points):
        left, value = condition.children
        if "".join(point.span.source.split()) != "".join(points[0].span.source.split()):
            hint = "values at two points make a boundary problem, which is not supported"
            raise SymerrError("all initial values must be given at one point, written alike", point.span, hint)
        if left.data in values or left.data not in states:
            raise SymerrError(f"this condition is one too many: give {listed(states)} once", condition.span)
        values[left.data] = value
    for state in filter(lambda state: state not in values, states):
        where = points[0].span.excerpt if points else 0
        raise SymerrError(f"the initial value of {state} is missing", command.span, f"add {state}({where}) = ...")
    return [points[0], *(values[state] for state in states)]
