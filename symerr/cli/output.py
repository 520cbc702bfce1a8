"""Results, warnings and errors on a terminal, in colour and Unicode only where it has them."""

import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TextIO

from symerr.cli.display import display
from symerr.document.model import Figure, Heading, Paragraph
from symerr.document.result import Result
from symerr.document.text import TextWriter, in_ascii
from symerr.errors import SymerrError, SymerrWarning
from symerr.sampling.replay import Progress
from symerr.session.context import Context
from symerr.session.presentation import presented

_QUIET_SECONDS = 0.5  # a shorter run shows no progress bar


def has_unicode(stream: TextIO) -> bool:
    return (stream.encoding or "").lower().startswith("utf")


def write(text: str, stream: TextIO, colour: str = "") -> None:
    text = text if has_unicode(stream) else in_ascii(text)
    if colour and stream.isatty():
        from rich.console import Console

        Console(file=stream).print(text, style=colour, markup=False, highlight=False, emoji=False, soft_wrap=True)
    else:
        print(text, file=stream, flush=True)


class Printer:
    """Prints results one after another, with a blank line round any that takes more than a paragraph."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._last: int | None = None

    def show(self, result: Result) -> None:
        blocks = presented(result).blocks_in(self._context.style)
        size = sum(1 if isinstance(block, Paragraph) else 10 for block in blocks)
        if self._last is not None and max(size, self._last) >= 10:
            write("", sys.stdout)
        self._last = size
        for block, text in TextWriter(replace(self._context.style, ascii=not has_unicode(sys.stdout))).laid_out(blocks):
            if isinstance(block, Figure):
                text = display(block)
            caution = isinstance(block, Paragraph) and block.caution
            write(text, sys.stdout, "yellow" if caution else "bold" if isinstance(block, Heading) else "")


def show_error(error: SymerrError) -> None:
    first, *rest = str(error).split("\n")
    write(f"error: {first}", sys.stderr, "bold red")
    if error.span and not has_unicode(sys.stderr):  # spelling out the signs moves the place to underline
        text, start, end = error.span
        before, marked = in_ascii(text[:start]), in_ascii(text[start:end])
        span = error.span._replace(text=in_ascii(text), start=len(before), end=len(before + marked))
        rest = str(SymerrError("", span, error.hint)).split("\n")[1:]
    for line in rest:
        write(line, sys.stderr, "cyan" if line.startswith("hint") else "red" if line.endswith("^") else "")


@contextmanager
def shown_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("always", SymerrWarning)
        warnings.showwarning = lambda message, *_, **__: write(f"warning: {message}", sys.stderr, "yellow")
        yield


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """A callback that draws a bar on standard error once a run has lasted long enough to need one."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress as Bars

    bars = Bars(console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False)
    task, started = bars.add_task("Ctrl-C stops"), time.monotonic()

    def report(done: int, total: int) -> None:
        bars.update(task, completed=done, total=total)
        if done >= total:
            bars.live.stop()
        elif time.monotonic() - started > _QUIET_SECONDS:
            bars.start()

    try:
        yield report
    finally:
        bars.live.stop()
