"""Documents as Markdown, with LaTeX between dollar signs."""

import re
from collections.abc import Sequence

from symerr.document.figures import data_address
from symerr.document.latex import LatexMath
from symerr.document.math import Math, Measure, Number
from symerr.document.model import Code, Equation, Figure, Heading, Paragraph, Table, Text
from symerr.document.text import printed


class MarkdownMath(LatexMath):
    def unit(self, unit: str) -> str:
        return super().unit(unit).replace(r"{}^{\circ}", r"\text{°}")

    def character(self, char: str) -> str:
        """Inside \\text, viewers disagree on escapes, and a Markdown parser may see the text first."""
        return {"_": r"\_", "*": "∗"}.get(char) or (char if char.isalnum() or char in " .,()+-/=±[]:" else " ")


class MarkdownWriter(LatexMath):
    def escaped(self, text: str) -> str:
        text = re.sub(r"([\\`*_\[\]<>|$#~&^@{}])", r"\\\1", " ".join(text.split("\n")))
        return re.sub(r"^(\s*\d*)([-+=:]|(?<=\d)[.)](?=\s))", r"\1\\\2", text)

    def inline_math(self, node: Math) -> str:
        if isinstance(node, Number | Measure):
            return self.escaped(printed(node, self.style))
        return f"${MarkdownMath(self.style).math(node).strip()}$"

    def heading(self, block: Heading) -> str:
        return f"{'#' * block.level} {self.text(block.text)}"

    def paragraph(self, block: Paragraph) -> str:
        return f"> **Note.** {self.text(block.text)}" if block.caution else self.text(block.text).lstrip()

    def code(self, block: Code) -> str:
        return "\n".join(f"    {line}" for line in block.text.splitlines())

    def equation(self, block: Equation) -> str:
        return f"$$\n\\begin{{aligned}}\n{MarkdownMath(self.style).aligned(block).lstrip()}\n\\end{{aligned}}\n$$"

    def table(self, block: Table) -> str:
        def line(cells: Sequence[Text]) -> str:
            return f"| {' | '.join(map(self.text, cells))} |"

        rule = f"|{'|'.join(':---' if side == 'l' else '---:' for side in block.sides)}|"
        lines = [line(block.header or [""] * len(block.sides)), rule, *map(line, block.rows)]
        return "\n".join([self.text(block.caption), "", *lines] if block.caption else lines)

    def figure(self, block: Figure) -> str:
        return f"![{self.text(block.caption)}]({(self.place_figure or data_address)(block, 'png')})"
