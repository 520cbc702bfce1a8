"""The command's arguments, and what each subcommand does."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from symerr.cli.output import Printer, progress_bar, show_error, shown_warnings
from symerr.document.files import decoded, read_text
from symerr.errors import SymerrError
from symerr.session.presentation import presented
from symerr.session.session import Session

JSON_VERSION = 1


def _run_text(text: str, as_json: bool, directory: Path = Path()) -> None:
    session, printer = Session(directory=directory), Printer()
    with progress_bar() as session.context.progress:
        if as_json:
            results = [presented(result).to_json() for result in session.stream(text)]
            print(json.dumps({"version": JSON_VERSION, "results": results}))
            return
        for result in session.stream(text):
            printer.show(presented(result))


def _eval(arguments: argparse.Namespace) -> None:
    _run_text(arguments.text, arguments.json)


def _run(arguments: argparse.Namespace) -> None:
    _run_text(read_text(arguments.file), arguments.json, arguments.file.parent)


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
    description = "Propagate uncertainty through formulas and fits. With no command: the REPL, or run piped input."
    parser = argparse.ArgumentParser("symerr", description=description)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    parser.set_defaults(action=_prompt)
    commands = parser.add_subparsers(metavar="COMMAND")

    evaluate = commands.add_parser("eval", help="run statements")
    evaluate.add_argument("text", metavar="TEXT", help='for example "r = 2 +/- 0.1; pi*r**2"')
    evaluate.set_defaults(action=_eval)
    run = commands.add_parser("run", help="run a script")
    run.add_argument("file", metavar="FILE", type=Path, help="paths in it are relative to it")
    run.set_defaults(action=_run)
    for each in (evaluate, run):
        each.add_argument("--json", action="store_true", help="print the results as JSON, at full precision")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        with shown_warnings():
            arguments.action(arguments)
    except SymerrError as error:
        show_error(error)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
