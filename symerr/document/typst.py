"""Documents as one Typst file. Users' text goes in only as string literals."""

import re

from symerr.document.figures import image_bytes
from symerr.document.math import Accent, Fenced, Fraction, Glyph, Math, Matrix, Measure, Number, Root, Row, Script
from symerr.document.model import Block, Code, Equation, Figure, Heading, Paragraph, Table
from symerr.document.text import printed
from symerr.document.widths import LINE_WIDTH, is_tall, width_of
from symerr.document.writer import Writer

_PREAMBLE = """#set page(paper: "a4", margin: 25mm, numbering: "1")
#set text(font: "New Computer Modern", size: 11pt)
#set par(justify: true)
#show math.equation.where(block: true): set block(breakable: true)
#show math.equation.where(block: true): set par(leading: 0.9em)
#show heading: set block(above: 1.4em, below: 0.9em)
"""
_SHRUNK = (
    "#layout(page => {{ let it = [{}]; let f = calc.min(1, page.width / measure(it).width) * 100%; "
    "align(center, scale(x: f, y: f, reflow: true, box(width: measure(it).width + 0.1pt, it))) }})"
)
_ACCENTS = {"bar": "macron", "ddot": "dot.double", "vec": "arrow"}
_LOWERED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_SIGNS = {"·": "dot.op", ",": "comma", "′": "prime", "/": "slash", "(": "paren.l", ")": "paren.r", "∂": "partial"}


def _string(text: str) -> str:
    return '"' + re.sub(r'[\\"]', r"\\\g<0>", " ".join(text.splitlines()) if text.strip() else text) + '"'


class TypstWriter(Writer):
    def escaped(self, text: str) -> str:
        if re.fullmatch(r"[^\W_]?(?:[^\W_]|[ ,.()%:;²±\u00a0])*", text) and not re.match(
            r"\s*[.(;]|\s*\d+\.(\s|$)", text
        ):
            return text
        return f"#{_string(text)};"

    def inline_math(self, node: Math) -> str:
        if isinstance(node, Number | Measure) and not re.search("[⁻⁰¹²³⁴-⁹]", text := printed(node, self.style)):
            return self.escaped(text)
        return f"${self.math(node).strip()}$"

    def glyph(self, node: Glyph) -> str:
        text = node.text
        literal = text if len(text) == 1 and text.isalnum() else _string(text)
        match node.kind:
            case "italic":
                return literal if literal == text else f"italic({literal})"
            case "upright":
                return f"upright({literal})"
            case "bold":
                return f"bold(upright({literal}))"
            case "function":
                return f"op({_string(text)})"
            case "digits":
                return _string(text) if "," in text else text
            case "operator" | "sign":
                return _SIGNS.get(text, text)
            case "gap":
                return "thin"
            case "power":
                return f"times 10^({text})"
            case "unit":
                parts = re.findall(r"([^⁻⁰¹²³⁴-⁹]+)([⁻⁰¹²³⁴-⁹]*)", text)
                raised = (_string(name) + (f"^({power.translate(_LOWERED)})" if power else "") for name, power in parts)
                return ("#h(0pt)" if text == "°" else "#h(0.17em)") + "#h(0pt)".join(raised)
        return _string(text)

    def row(self, node: Row) -> str:
        return " ".join(map(self.math, node.items))

    def fraction(self, node: Fraction) -> str:
        return f"frac({self.math(node.above)}, {self.math(node.below)})"

    def script(self, node: Script) -> str:
        node = self.merged(node)
        scripts = "".join(f", {key}: {self.math(part)}" for key, part in (("b", node.below), ("t", node.above)) if part)
        return f"attach({self.math(node.base) or 'zws'}{scripts})"

    def root(self, node: Root) -> str:
        return f"{'root(3, ' if node.cube else 'sqrt('}{self.math(node.body)})"

    def fenced(self, node: Fenced) -> str:
        body = self.math(node.body)
        return (
            f"{node.kind}({body})"
            if node.kind != "round"
            else f"lr(({body}))"
            if is_tall(node.body)
            else f"\\({body}\\)"
        )

    def accent(self, node: Accent) -> str:
        return f"{_ACCENTS.get(node.kind, node.kind)}({self.math(node.body)})"

    def matrix(self, node: Matrix) -> str:
        rows = "; ".join(", ".join(map(self.math, cells)) for cells in node.rows)
        return f"mat(align: #right, column-gap: #1em, {rows})"

    def heading(self, block: Heading) -> str:
        if block.level == 1:
            return f"#align(center, text(1.7em)[{self.text(block.text)}])"
        return f"{'=' * (block.level - 1)} {self.text(block.text)}"

    def paragraph(self, block: Paragraph) -> str:
        text = self.text(block.text).lstrip()
        return f"*Note.* {text}" if block.caution else f"#block(sticky: true)[{text}]" if text.endswith(":") else text

    def code(self, block: Code) -> str:
        return (
            "#raw(block: true, (" + "".join(f"{_string(line)}, " for line in block.text.splitlines()) + ').join("\\n"))'
        )

    def equation(self, block: Equation) -> str:
        lines = []
        for left, right in block.lines:
            text = self.math(right)
            lines.append(
                f"{self.math(left) if left else ''} &{text if text[0] == '=' else f'quad {text[0]} med {text[1:]}'}"
            )
        source = "$ " + " \\\n".join(lines) + " $"
        widest = [max(width_of(line[side], self.style) for line in block.lines) for side in (0, 1)]
        return source if sum(widest) <= LINE_WIDTH + 8 else _SHRUNK.format(source)

    def table(self, block: Table) -> str:
        header, *rows = ("".join(f"[{self.text(cell)}], " for cell in cells) for cells in (block.header, *block.rows))
        sides = "".join("left, " if side == "l" else "right, " for side in block.sides)
        options = f"columns: {len(block.sides)}, align: ({sides}), stroke: none, inset: (x: 6pt, y: 3.5pt),"
        body = ["table.hline(),", *([header, "table.hline(stroke: 0.4pt),"] if header else []), *rows, "table.hline(),"]
        table = _SHRUNK.format("\n  ".join([f"#table({options}", *body]) + ")")
        caption = f"#align(center)[{self.text(block.caption)}]#v(-0.5em)\n" * bool(block.caption)
        return f"#block(breakable: false, width: 100%)[{caption}{table}]"

    def figure(self, block: Figure) -> str:
        picture = f"image(bytes({_string(image_bytes(block, 'svg').decode())}), width: 80%)"
        return f"#figure({picture}, caption: [{self.text(block.caption)}])"

    def whole(self, blocks: list[Block]) -> str:
        return f"{_PREAMBLE}\n{self.fragment(blocks)}"
