"""Documents as one HTML file that needs no network: MathML for formulas, and figures held inline."""

import html
from collections.abc import Sequence

from symerr.document.figures import data_address
from symerr.document.math import (
    FENCES,
    Accent,
    Fenced,
    Fraction,
    Glyph,
    Math,
    Matrix,
    Measure,
    Number,
    Root,
    Row,
    Script,
)
from symerr.document.model import (
    Block,
    Byline,
    Code,
    Equation,
    Figure,
    Heading,
    Items,
    Paragraph,
    Quote,
    Style,
    Table,
    Text,
)
from symerr.document.tabular import SIDES, as_spaces, fitted, padded_rows
from symerr.document.text import TextWriter, printed
from symerr.document.widths import is_carried, is_tall
from symerr.document.writer import Writer

_CSS = """
body { max-width: 50rem; margin: 2rem auto; padding: 0 1rem; font: 17px/1.5 Cambria, Georgia, serif; color: #111 }
h1 { text-align: center; font-weight: normal }
math { font-family: "Latin Modern Math", "STIX Two Math", "Cambria Math", "DejaVu Math TeX Gyre", math }
table { margin: 1em auto; border-collapse: collapse; border-block: 1.5px solid; font-size: 0.92em }
th { border-bottom: 1px solid; font-weight: normal }
th, td { padding: 0.15em 0.6em; vertical-align: baseline }
caption, figcaption, footer { font-size: 0.92em }
caption { margin: 0 -6em 0.3em }
li > p { margin: 0.2em 0 }
footer { margin-top: 2em; border-top: 1px solid #999 }
figure { text-align: center }
img { max-width: 100% }
.caution { border-left: 3px solid #c80; padding-left: 0.7em }
"""
_META = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
_GRID = (
    "display:grid;grid-template-columns:auto auto;justify-content:safe center;align-items:baseline;row-gap:0.6em;"
    "margin:0.6em 0;padding:0.3em 0;overflow-x:auto;overflow-y:hidden"
)
_ACCENTS = {"bar": "¯", "hat": "^", "tilde": "~", "dot": "˙", "ddot": "¨", "vec": "→"}
_TAGS = {"strong": "strong", "emphasis": "em", "code": "code"}
_THIN = '<mspace width="0.17em"/>'


class HtmlWriter(Writer):
    def escaped(self, text: str) -> str:
        return html.escape(text)

    def inline_math(self, node: Math) -> str:
        if isinstance(node, Number | Measure):
            return self.escaped(printed(node, self.style))
        return f"<math>{self.math(node)}</math>"

    def glyph(self, node: Glyph) -> str:
        text = self.escaped(node.text)
        match node.kind:
            case "italic":
                return f"<mi>{text}</mi>" if len(node.text) == 1 else f'<mi style="font-style:italic">{text}</mi>'
            case "upright" | "function":
                return f'<mi mathvariant="normal">{text}</mi>'
            case "bold":
                return f'<mi mathvariant="normal" style="font-weight:bold">{text}</mi>'
            case "digits":
                return f"<mn>{text}</mn>"
            case "operator":
                return f'<mo form="infix">{text}</mo>'
            case "sign":
                return f'<mo lspace="0" rspace="{"0.17em" if text in ",∑" else 0}">{text}</mo>'
            case "gap":
                return _THIN
            case "power":
                return f"<mrow><mo form='infix'>×</mo><msup><mn>10</mn><mn>{text.replace('-', '−')}</mn></msup></mrow>"
            case "unit":
                return f"<mrow>{_THIN * (text != '°')}<mtext>{text}</mtext></mrow>"
        return f"<mtext>{text.replace(' ', '&nbsp;')}</mtext>"

    def row(self, node: Row) -> str:
        return f"<mrow>{''.join(map(self.math, node.items))}</mrow>"

    def fraction(self, node: Fraction) -> str:
        return f"<mfrac>{self.math(node.above)}{self.math(node.below)}</mfrac>"

    def script(self, node: Script) -> str:
        node = self.merged(node)
        tag = "m" + "sub" * bool(node.below) + "sup" * bool(node.above)
        tag = "munder" if node.base == Glyph("∑", "sign") else tag
        return f"<{tag}>{''.join(self.math(part) for part in (node.base, node.below, node.above) if part)}</{tag}>"

    def root(self, node: Root) -> str:
        body = self.math(node.body)
        return f"<mroot>{body}<mn>3</mn></mroot>" if node.cube else f"<msqrt>{body}</msqrt>"

    def fenced(self, node: Fenced) -> str:
        stretchy = "true" if is_tall(node.body) else "false"
        opening, closing = (
            f'<mo stretchy="{stretchy}" lspace="0" rspace="0">{mark}</mo>' for mark in FENCES[node.kind]
        )
        return f"<mrow>{opening}{self.math(node.body)}{closing}</mrow>"

    def accent(self, node: Accent) -> str:
        return f'<mover accent="true">{self.math(node.body)}<mo>{_ACCENTS[node.kind]}</mo></mover>'

    def matrix(self, node: Matrix) -> str:
        rows = "".join(
            f"<mtr>{''.join(f'<mtd>{self.math(cell)}</mtd>' for cell in cells)}</mtr>" for cells in node.rows
        )
        opening, closing = ("{", "") if node.is_cases else "()"
        return f"<mrow><mo>{opening}</mo><mtable>{rows}</mtable><mo>{closing}</mo></mrow>"

    def styled(self, kind: str, text: str) -> str:
        return f"<{_TAGS[kind]}>{text}</{_TAGS[kind]}>"

    def byline(self, block: Byline) -> str:
        return f'<p style="text-align:center">{"<br>".join(map(self.escaped, block.lines))}</p>'

    def items(self, block: Items) -> str:
        items = "".join(f"<li>{self.joined(item)}</li>" for item in block.items)
        return f"<ul>{items}</ul>" if block.start is None else f'<ol start="{block.start}">{items}</ol>'

    def quote(self, block: Quote) -> str:
        return f"<blockquote>{self.joined(block.blocks)}</blockquote>"

    def heading(self, block: Heading) -> str:
        return f"<h{block.level}>{self.text(block.text)}</h{block.level}>"

    def paragraph(self, block: Paragraph) -> str:
        return ('<p class="caution">' if block.caution else "<p>") + f"{self.text(block.text)}</p>"

    def code(self, block: Code) -> str:
        return f"<pre>{self.escaped(block.text)}</pre>"

    def equation(self, block: Equation) -> str:
        """A grid, since browsers do not agree on aligning the cells of an mtable."""
        cells = []
        for left, right in block.lines:
            carried = is_carried(left, right)
            for side, place in ((left, "justify-self:end"), (right, "margin-left:1.2em" if carried else "")):
                cells.append(
                    f'<div style="{place}"><math displaystyle="true">{self.math(side) if side else ""}</math></div>'
                )
        grid = f'<div style="{_GRID}">{"".join(cells)}</div>'
        if not block.number:
            return grid
        numbered = "display:grid;grid-template-columns:minmax(0,1fr) auto;align-items:center"
        return f'<div style="{numbered}">{grid}<span>({block.number})</span></div>'

    def table(self, block: Table) -> str:
        wraps = fitted(block, self.style).wraps
        styles = [f"text-align:{SIDES[side]}" + ";white-space:nowrap" * (not w) for side, w in zip(block.sides, wraps)]

        def line(tag: str, cells: Sequence[Text], pads: Sequence[str]) -> str:
            texts = (self.text(cell) + as_spaces(pad) for cell, pad in zip(cells, pads))
            return (
                "<tr>" + "".join(f'<{tag} style="{own}">{text}</{tag}>' for own, text in zip(styles, texts)) + "</tr>"
            )

        caption = f"<caption>{text}</caption>" if (text := self.caption(block)) else ""
        rows = [line("th", block.header, [""] * len(styles))] * bool(block.header)
        rows += [line("td", *padded) for padded in padded_rows(block, self.style)]
        return "\n".join([f'<div style="overflow-x:auto"><table>{caption}', *rows, "</table></div>"])

    def figure(self, block: Figure) -> str:
        words = self.escaped(TextWriter(self.style).caption(block))
        picture = f'<img src="{data_address(block, "svg")}" alt="{words}">'
        return f"<figure>{picture}<figcaption>{self.caption(block)}</figcaption></figure>"

    def whole(self, blocks: list[Block]) -> str:
        title = next((TextWriter(Style()).text(each.text) for each in blocks if isinstance(each, Heading)), "Report")
        css = f"{_CSS}@page {{ size: {self.style.paper} }}"
        head = f"{_META}<title>{self.escaped(title)}</title><style>{css}</style>"
        body = self.fragment(blocks) + f"<footer>{self.escaped(self.style.footer)}</footer>\n" * bool(self.style.footer)
        return f"<!DOCTYPE html>\n<html>\n<head>{head}</head>\n<body>\n{body}</body>\n</html>\n"
