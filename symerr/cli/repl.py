"""The read, run, print loop."""

import sys

from symerr.cli.editing import editor
from symerr.cli.output import Printer, progress_bar, show_error, write
from symerr.errors import SymerrError
from symerr.session.session import Session


def repl() -> None:
    session = Session()
    lines = editor(session.context)
    write("symerr. Type help for examples, and quit or Ctrl-D to leave.", sys.stdout)
    while True:
        try:
            text = lines.prompt()
            if text.strip().removesuffix("()") in {"quit", "exit"} - set(session):
                return
            printer = Printer(session.context)
            with progress_bar() as session.context.progress:
                for result in session.stream(text, echo=True):
                    printer.show(result)
        except EOFError:
            return
        except KeyboardInterrupt:
            write("Interrupted; your definitions are kept.", sys.stderr)
        except SymerrError as error:
            show_error(error)
        except Exception as error:  # even a fault of ours must not cost the user their work
            show_error(SymerrError(f"internal error: {error!r}", hint="your definitions are kept; please report this"))
