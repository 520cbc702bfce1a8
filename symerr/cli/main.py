"""The command's arguments, and what each subcommand does."""

import argparse
import gc
import json
import os
import sys
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path

from symerr.cli.output import Printer, progress_bar, show_error, shown_warnings
from symerr.document.files import cause_of, decoded, read_text
from symerr.document.formats import ENDINGS, format_for
from symerr.errors import SymerrError
from symerr.session.presentation import presented
from symerr.session.session import Session, report
from symerr.tables.options import LIST_OPTIONS, LOAD_OPTIONS

JSON_VERSION = 1

_Action = Callable[[argparse.Namespace], None]
_SCRIPT = "the script; paths in it are relative to it"


def _run_text(text: str, as_json: bool, directory: Path = Path()) -> None:
    session = Session(directory=directory)
    printer = Printer(session.context)
    with progress_bar() as session.context.progress:
        if as_json:
            results = [presented(result).to_json() for result in session.stream(text)]
            print(json.dumps({"version": JSON_VERSION, "results": results}))
            return
        for result in session.stream(text):
            printer.show(result)


def _eval(arguments: argparse.Namespace) -> None:
    _run_text(arguments.text, arguments.json)


def _run(arguments: argparse.Namespace) -> None:
    _run_text(read_text(arguments.file), arguments.json, arguments.file.parent)


def _report(arguments: argparse.Namespace) -> None:
    format_for(arguments.output)
    if arguments.output.resolve() == arguments.file.resolve():
        raise SymerrError("the report would replace its script", hint="give another name")
    report(read_text(arguments.file), directory=arguments.file.parent).save(
        arguments.output, fragment=arguments.fragment
    )


def _table(arguments: argparse.Namespace) -> None:
    from symerr.session.table import table

    options = {name: given for name in LOAD_OPTIONS if (given := getattr(arguments, name)) is not None}
    options |= {name: getattr(arguments, name) for name in ("expanded", "p", "k")}
    with progress_bar() as progress:
        table(arguments.data, arguments.text, arguments.output, by=arguments.by, progress=progress, **options)


def _export(arguments: argparse.Namespace) -> None:
    from symerr.codegen.code import export

    print(export(arguments.text, arguments.to, covariances=arguments.covariances), end="")


def _prompt(arguments: argparse.Namespace) -> None:
    if sys.stdin.isatty():
        from symerr.cli.repl import repl

        repl()
    else:
        _run_text(decoded(sys.stdin.buffer.read(), "the input"), as_json=False)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"symerr {version('symerr')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "symerr",
        description="Propagate uncertainty through formulas and fits. With no command, symerr opens its prompt, where "
        "help lists what you can type, or runs the script that is piped into it.",
        epilog="For a command's options and an example, add --help after it.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    parser.set_defaults(action=_prompt)
    commands = parser.add_subparsers(metavar="COMMAND")

    def add(name: str, action: _Action, summary: str, about: str, example: str) -> argparse.ArgumentParser:
        command = commands.add_parser(
            name,
            help=summary,
            description=textwrap.fill(about, 78),
            epilog=f"example:\n  symerr {name} {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.set_defaults(action=action)
        return command

    printed = "It prints each expression and command, and the last statement if that is a definition."
    about = f"Run statements as the prompt would. {printed}"
    evaluate = add("eval", _eval, "run statements", about, '"r = 2 +/- 0.1; pi*r**2"')
    evaluate.add_argument("text", metavar="TEXT", help="the statements, parted by semicolons")
    run = add("run", _run, "run a script", f"Run the statements of a file. {printed}", "lab.symerr")
    run.add_argument("file", metavar="FILE", type=Path, help=_SCRIPT)
    for each in (evaluate, run):
        each.add_argument("--json", action="store_true", help="print the results as JSON, at full precision")

    about = "Run a script, and set it out as pages, with its comments as the prose and its results in their places."
    document = add("report", _report, "turn a script into a document", about, "lab.symerr -o lab.html")
    document.add_argument("file", metavar="FILE", type=Path, help=_SCRIPT)
    document.add_argument(
        "-o", "--output", metavar="OUT", type=Path, required=True, help=f"ends in {' '.join(ENDINGS)}"
    )
    document.add_argument("--fragment", action="store_true", help="leave out the preamble, to include it elsewhere")

    about = "Copy a table, and add a column for each definition and one for its uncertainty, which is named u_NAME."
    example = 'falls.csv "g = 2*h/t**2" -o results.csv'
    _add_table_options(add("table", _table, "apply definitions to every row of a file", about, example))

    about = "Print code that computes a formula and its first-order uncertainty without symerr."
    summary = "print stand-alone code for a formula and its uncertainty"
    code = add("export", _export, summary, about, '"g = 2*h/t**2" --to c')
    code.add_argument("text", metavar="TEXT", help="the formula, whose undefined names become the arguments")
    languages = ("python", "c", "matlab", "excel")
    code.add_argument("--to", choices=languages, default="python", help="the language; python unless given")
    code.add_argument("--covariances", action="store_true", help="take the covariance of each pair of inputs too")
    return parser


def _add_table_options(rows: argparse.ArgumentParser) -> None:
    rows.add_argument("data", metavar="DATA", type=Path, help="a table, in which u_t is the uncertainty of t")
    rows.add_argument("text", metavar="TEXT", help="the definitions, parted by semicolons")
    rows.add_argument(
        "-o", "--output", metavar="OUT", type=Path, required=True, help="ends in .csv .tsv .xlsx .parquet"
    )
    rows.add_argument("--by", metavar="COLUMN", action="append", help="take means and sums within each group")
    rows.add_argument("--expanded", action="store_true", help="add each result's U at 95%%, its k and its dof")
    rows.add_argument("--p", type=float, help="the same for another coverage probability")
    rows.add_argument("--k", type=float, help="the same for a coverage factor")
    for name, summary in LOAD_OPTIONS.items():
        if name in LIST_OPTIONS:
            rows.add_argument(f"--{name}", metavar="A,B", type=_list, help=summary)
        else:
            kind = _number_or_text if name in ("header", "rows", "sheet") else str
            rows.add_argument(f"--{name}", type=kind, help=summary)


def _number_or_text(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _list(text: str) -> list[int | str]:
    return [_number_or_text(item.strip()) for item in text.split(",")]


def main(argv: Sequence[str] | None = None) -> int:
    gc.freeze()  # or each collection, and the exit, would walk through all of SymPy
    arguments = _parser().parse_args(argv)
    try:
        with shown_warnings():
            arguments.action(arguments)
        sys.stdout.flush()
    except SymerrError as error:
        show_error(error)
        return 1
    except KeyboardInterrupt:
        return 130
    except OSError as error:  # files have errors of their own, so this is the output
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit would try to write it again
        if not isinstance(error, BrokenPipeError):  # the reader, such as head, has seen enough
            show_error(SymerrError(f"cannot write the output: {cause_of(error)}"))
            return 1
    return 0
