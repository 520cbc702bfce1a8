"""A figure at the terminal: in a window if there is a display, otherwise in a new file."""

import sys
from itertools import count
from pathlib import Path

from symerr.document.figures import SIZE, image_bytes
from symerr.document.files import replacing
from symerr.document.model import Figure, Style
from symerr.document.text import TextWriter


def display(figure: Figure) -> str:
    """Returns what to tell the user."""
    if sys.stdin.isatty() and sys.stdout.isatty():
        from matplotlib import pyplot

        window = pyplot.figure(figsize=SIZE, layout="constrained")
        try:
            if window.canvas.required_interactive_framework:
                figure.draw(window)
                print("Close the plot to go on.")
                pyplot.show()
                return TextWriter(Style()).text(figure.caption)
        finally:
            pyplot.close(window)
    path = next(path for number in count(1) if not (path := Path(f"plot-{number}.png")).exists())
    with replacing(path) as draft:
        draft.write_bytes(image_bytes(figure, "png"))
    return f"The plot is in {path}"
