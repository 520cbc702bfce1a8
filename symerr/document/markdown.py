"""Documents as Markdown, with LaTeX between dollar signs."""

import re
from collections.abc import Sequence

from symerr.document.figures import data_address
from symerr.document.latex import LatexMath
from symerr.document.math import Math, Measure, Number
from symerr.document.model import Byline, Code, Equation, Figure, Heading, Items, Paragraph, Quote, Table, Text
from symerr.document.text import hanging, printed

_RULES = {"l": ":---", "c": ":---:", "r": "---:"}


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
        latex = MarkdownMath(self.style).math(node).replace(r"\|", r"\Vert ").replace("|", r"\vert ")  # | ends a cell
        return f"${latex.strip() or '{}'}$"

    def styled(self, kind: str, text: str) -> str:
        if kind == "code":  # which takes no escapes
            text = re.sub(r"\\(.)", r"\1", text)
            fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
            return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
        return f"**{text}**" if kind == "strong" else f"*{text}*"

    def byline(self, block: Byline) -> str:
        return "\\\n".join(self.escaped(line).strip() for line in block.lines)

    def items(self, block: Items) -> str:
        markers = (marker.replace("•", "-") + " " for marker in block.markers)
        return "\n".join(hanging(marker, self.joined(item)) for marker, item in zip(markers, block.items))

    def quote(self, block: Quote) -> str:
        return "\n".join(f"> {line}".rstrip() for line in self.joined(block.blocks).split("\n"))

    def heading(self, block: Heading) -> str:
        return f"{'#' * block.level} {self.text(block.text)}"

    def paragraph(self, block: Paragraph) -> str:
        return f"> **Note.** {self.text(block.text)}" if block.caution else self.text(block.text).lstrip()

    def code(self, block: Code) -> str:
        return "\n".join(f"    {line}" for line in block.text.splitlines())

    def equation(self, block: Equation) -> str:
        lines, tag = MarkdownMath(self.style).aligned(block).lstrip(), rf" \tag{{{block.number}}}" * bool(block.number)
        return f"$$\n\\begin{{aligned}}\n{lines}\n\\end{{aligned}}{tag}\n$$"

    def table(self, block: Table) -> str:
        def line(cells: Sequence[Text]) -> str:
            return f"| {' | '.join(map(self.text, cells))} |"

        rule = f"|{'|'.join(_RULES[side] for side in block.sides)}|"
        lines = [line(block.header or [""] * len(block.sides)), rule, *map(line, block.rows)]
        return "\n".join([caption, "", *lines] if (caption := self.caption(block)) else lines)

    def figure(self, block: Figure) -> str:
        """Viewers do not show a picture's own text, so its caption follows it."""
        return f"![]({(self.place_figure or data_address)(block, 'png')})\n\n{self.caption(block)}".rstrip()
