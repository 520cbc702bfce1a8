"""The commands of the laboratory. Each passes its operands and options to the Python function of its name."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict

from symerr.document.model import Block
from symerr.document.result import Result
from symerr.errors import SymerrError, SymerrWarning, did_you_mean, listed
from symerr.inputs.given import plain_number
from symerr.inputs.interpreter import call_with
from symerr.laboratory.anova import Anova, anova
from symerr.laboratory.budget import budget
from symerr.laboratory.conformity import conformity
from symerr.laboratory.consensus import Consensus, consensus
from symerr.laboratory.region import region
from symerr.laboratory.risk import risk
from symerr.laboratory.sobol import sobol
from symerr.quantities.quantity import Quantity
from symerr.session.commands.operands import Written, target_of
from symerr.session.commands.spec import CommandSpec, Handler
from symerr.session.context import Context
from symerr.session.freezing import hold
from symerr.syntax.tree import Command, Node

Reader = Callable[[Context, Node], object]


def _several(context: Context, node: Node) -> list[Quantity]:
    """In [a, b], each stays the quantity that it is, with its name and its unit."""
    return list(map(context.quantity, node.children if node.kind == "column" else [node]))


def _word(context: Context, node: Node) -> object:
    return node.data if node.kind == "name" and not context.workspace.has(node.data) else context.evaluate(node)


def _number(context: Context, node: Node) -> object:
    return plain_number(context.quantity(node))


_READERS: dict[tuple[str, str], Reader] = {
    ("budget", "by"): _several,
    ("budget", "p"): _number,
    ("budget", "k"): _number,
    ("consensus", "method"): _word,
}


class _Kept(Mapping[str, Quantity], Result):
    """A result's figures by name. Asked for as a whole, it shows the result again."""

    def __init__(self, result: Consensus | Anova) -> None:
        self._result, self._figures = result, result.figures()

    def __getitem__(self, name: str) -> Quantity:
        return self._figures[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures)

    def __len__(self) -> int:
        return len(self._figures)

    def blocks(self) -> list[Block]:
        return self._result.blocks()

    def report_blocks(self) -> list[Block]:
        return self._result.report_blocks()


def _keep(context: Context, name: str, result: Result, command: Command) -> None:
    """Later formulas can then use its figures, as in ref.mean."""
    assert isinstance(result, Consensus | Anova)
    for note in hold(context.workspace, name, _Kept(result), command.name):
        warnings.warn(note, SymerrWarning, stacklevel=2)


def _calling(function: Callable[..., Result], *options: str) -> Handler:
    def run(context: Context, command: Command) -> Result:
        def read(option: str, node: Node) -> object:
            return _READERS.get((command.name, option), Context.evaluate)(context, node)

        operands: list[object] = []
        chosen = {}
        for item in (*command.items, *command.clauses.get("with", ())):
            if item.kind != "equation" or item.children[0].kind != "name":
                operands.append(context.real_or_complex(item) if function is region else context.quantity(item))
            elif (name := item.children[0].data) in chosen:
                raise SymerrError(f"{name} is given twice", item.children[0].span)
            elif name in options:
                chosen[name] = read(name, item.children[1])
            else:
                hint = did_you_mean(name, options) or f"its options are {listed(options)}"
                raise SymerrError(f"{command.name} has no option {name}", item.children[0].span, hint)
        if nodes := command.clauses.get("by"):  # by a, b is by = [a, b]
            chosen["by"] = read("by", Node("column", command.span, nodes) if nodes[1:] else nodes[0])
        if {"p", "k"} <= chosen.keys():
            raise SymerrError("give either the coverage probability p or the factor k", command.span)
        if "k" in options and context.style.k and not {"p", "k"} & chosen.keys():
            chosen["k"] = context.style.k
        if function is consensus and len(operands) > 1:
            operands = [operands]
        result: Result = call_with(function, command.name, [*operands, *chosen.values()], list(chosen))
        if name := context.name_given(command):
            _keep(context, name, result, command)
        if not (path := target_of(context, command)):
            return result
        result.save(path, **asdict(context.style))
        return Written(command.name if function is budget else "table", result, path)

    return run


_TO_A_TABLE = {"to": "write it to a spreadsheet or a document"}
_TO_A_DOCUMENT = {"to": "write it to a document"}
_COVERAGE = {"p": "the coverage probability of U; 0.95 unless given", "k": "a coverage factor, in place of p"}

COMMANDS = {
    "budget": CommandSpec(
        _calling(budget, "by", "p", "k"),
        summary="Each input's share of the variance",
        about="Lists the inputs of a result, with what each adds to its uncertainty, the largest first. A comment "
        "after a definition describes its inputs here.",
        usage='budget y [, p = 0.95 | k = 2] [by a, b] [to "budget.xlsx"]',
        options={**_COVERAGE, "by": "give these results a row each, in place of their inputs", **_TO_A_TABLE},
        example="m = (10 ± 0.3) + rectangular(0, 0.6)  # Mass\nV = 5 ± 0.1  # Volume\nrho = m/V\n"
        "budget rho\nbudget rho by m, V",
        clauses=("by", "to"),
    ),
    "sobol": CommandSpec(
        _calling(sobol, "trials", "seed"),
        summary="Shares of the variance where first order fails",
        about="Finds each input's share of the variance by sampling, both alone and together with the others.",
        usage='sobol y [, trials = 1e5] [, seed = 0] [to "shares.csv"]',
        options={"trials": "how many draws", "seed": "another whole number gives other draws", **_TO_A_TABLE},
        example="a = 0 ± 1; b = rectangular(1, 2)\nsobol a**2 + a*b",
        clauses=("to",),
    ),
    "conformity": CommandSpec(
        _calling(conformity, "low", "high", "guard", "p", "k"),
        summary="The probability that a result is within limits",
        about="Gives the probability that the true value meets a specification, and accepts or rejects the result, "
        "or each row of a column.",
        usage='conformity y [, low = a] [, high = b] [, guard = 1] [, p = 0.95 | k = 2] [to "decisions.xlsx"]',
        options={
            "low, high": "the limits; either may be left out",
            "guard": "accept only a value that is this many U inside them",
            **_COVERAGE,
            **_TO_A_TABLE,
        },
        example="E = [0.2, 0.9] ± 0.1 mV\nconformity E, low = -1 [mV], high = 1 [mV], guard = 1",
        clauses=("to",),
    ),
    "risk": CommandSpec(
        _calling(risk, "u", "tolerance", "low", "high", "acceptance", "consumer"),
        summary="The risks of wrong decisions in an inspection",
        about="Gives the shares of all items that are bad but accepted, and good but rejected. The first operand "
        "stands for the spread of the items that are made.",
        usage="risk process, u = 0.04, tolerance = [a, b] [, acceptance = [c, d] | consumer = 1%]"
        "\nrisk process, u = 0.04, high = b [, acceptance = d | consumer = 1%]",
        options={
            "u": "the standard uncertainty of one measurement",
            "tolerance": "the limits within which an item is good",
            "low, high": "one such limit alone",
            "acceptance": "the limits within which a measurement is accepted",
            "consumer": "find the acceptance limits that give this consumer's risk",
            **_TO_A_TABLE,
        },
        example="R = 1500 ± 0.12  # the spread of what is made\n"
        "risk R, u = 0.04, tolerance = [1499.8, 1500.2], consumer = 1%",
        clauses=("to",),
    ),
    "consensus": CommandSpec(
        _calling(consensus, "method", "labels", "k"),
        summary="One value from results that may disagree",
        about="Takes a weighted mean that allows for scatter which the results' uncertainties do not explain, and "
        "says how far each result lies from it.",
        usage='consensus x [, method = "PM" | "DL"] [, labels = lab] [, k = 2] [as name] [to "table.csv"]',
        options={
            "method": "Paule and Mandel's, unless you ask for DerSimonian and Laird's",
            "labels": "a column that names the participants",
            "k": "the coverage factor of the deviations; 2 unless given",
            "as": "keep name.mean, name.tau, name.deviations and name.En for later formulas",
            **_TO_A_TABLE,
        },
        example='lab = ["A", "B", "C"]; x = [34.3, 32.4, 35.8] ± [1.0, 0.3, 0.4]\nconsensus x, labels = lab',
        clauses=("as", "to"),
    ),
    "anova": CommandSpec(
        _calling(anova, "by"),
        summary="The scatter within and between groups",
        about="Tells the scatter of repeated readings from that between their groups, such as days, and gives the "
        "mean with an uncertainty that allows for both.",
        usage="anova x by labels [as name]",
        options={
            "by": "a column that gives the group of each reading",
            "as": "keep name.mean, name.within, name.between and name.total for later formulas",
            **_TO_A_DOCUMENT,
        },
        example="day = [1, 1, 2, 2, 3, 3]; x = [1, 3, 5, 7, 10, 12]\nanova x by day",
        clauses=("by", "as", "to"),
    ),
    "region": CommandSpec(
        _calling(region, "p"),
        summary="The joint coverage region of several results",
        about="Gives the ellipse, or the ellipsoid, that holds the true values of all these results at once.",
        usage="region a, b [, ...] [, p = 0.95]",
        options={"p": "the probability that it holds; 0.95 unless given", **_TO_A_DOCUMENT},
        example="s = 0 ± 1; a = (5 ± 1) + s; b = (2 ± 1) + s\nregion a, b",
        clauses=("to",),
    ),
}
