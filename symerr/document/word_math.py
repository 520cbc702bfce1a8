"""Mathematics in Word's own markup (OMML), so that its equations can be edited there."""

import re
from xml.sax.saxutils import escape

from symerr.document.math import ACCENTS, FENCES, GAP, Accent, Fenced, Fraction, Glyph, Math, Matrix, Root, Row, Script
from symerr.document.text import SUPERSCRIPT_RUN, lowered
from symerr.document.writer import Writer

_NOT_IN_XML = re.compile("[\0-\x1f\ud800-\udfff\ufffe\uffff]")
_NOTHING = "\u200b"  # LibreOffice takes an empty part, or an operator with nothing before it, for a mistake


def xml_text(text: str) -> str:
    return escape(_NOT_IN_XML.sub(" ", text), {'"': "&quot;"})


def _run(text: str, properties: str = "") -> str:
    font = '<w:rPr><w:rFonts w:ascii="Cambria Math" w:hAnsi="Cambria Math"/></w:rPr>'
    own = f"<m:rPr>{properties}</m:rPr>" if properties else ""
    return f'<m:r>{own}{font}<m:t xml:space="preserve">{xml_text(text)}</m:t></m:r>'


def _plain(text: str) -> str:
    return _run(text, "<m:nor/>")


def _raised(base: str, power: str) -> str:
    return f"<m:sSup><m:e>{base}</m:e><m:sup>{_run(power.replace('-', '−'))}</m:sup></m:sSup>"


def _is_operator(item: Math) -> bool:
    return isinstance(item, Glyph) and item.kind == "operator"


def _is_upright(item: Math) -> bool:
    head = item.base if isinstance(item, Script) else item
    return isinstance(head, Glyph) and head.kind in ("upright", "function")


class WordMath(Writer):
    def glyph(self, node: Glyph) -> str:
        text = node.text
        match node.kind:
            case "italic":
                return "".join(map(_run, text))
            case "bold":
                return _run(text, '<m:sty m:val="b"/>')
            case "digits" if "," not in text:
                return _run(text)
            case "operator":
                return _run(text)
            case "sign" if text in "−+":
                return _run(text)
            case "gap":
                return _plain("\u2009")
            case "power":
                return _run("×") + _raised(_run("10"), text)
            case "unit":
                names, powers = SUPERSCRIPT_RUN.split("\u2009" * (text != "°") + text), SUPERSCRIPT_RUN.findall(text)
                raised = (_raised(_plain(name), lowered(power)) for name, power in zip(names, powers))
                return "".join(raised) + _plain(names[-1]) * bool(names[-1])
        return _plain(text)

    def row(self, node: Row) -> str:
        """Word spaces a product itself, and sets a sum's or an integral's sign round all that it applies to."""
        items, parts = node.items, []
        at = 0
        while at < len(items):
            item, at = items[at], at + 1
            sign = item.base if isinstance(item, Script) else item
            if isinstance(sign, Glyph) and sign.kind == "sign" and sign.text in "∑∏∫∮":
                end = next((end for end in range(at, len(items)) if _is_operator(items[end])), len(items))
                parts.append(
                    self._large(sign.text, item if isinstance(item, Script) else Script(item), Row(items[at:end]))
                )
                at = end
            elif item != GAP or any(_is_upright(each) for each in (*items[at - 2 : at - 1], *items[at : at + 1])):
                parts.append(self.math(item))
        opens, closes = (not parts or _is_operator(items[end]) for end in (0, -1))
        return _plain(_NOTHING) * opens + "".join(parts) + _plain(_NOTHING) * closes

    def _large(self, sign: str, limits: Script, body: Math) -> str:
        sides = (("sub", limits.below), ("sup", limits.above))
        hidden = "".join(f'<m:{name}Hide m:val="1"/>' for name, limit in sides if limit is None)
        placed = "".join(f"<m:{name}/>" if limit is None else self.part(name, limit) for name, limit in sides)
        properties = f'<m:naryPr><m:chr m:val="{sign}"/>{hidden}</m:naryPr>'
        return f"<m:nary>{properties}{placed}{self.part('e', body)}</m:nary>"

    def part(self, tag: str, node: Math) -> str:
        lone_sign = node.text if isinstance(node, Glyph) and node.kind in ("operator", "sign") else ""
        return f"<m:{tag}>{_plain(lone_sign) if lone_sign else self.math(node)}</m:{tag}>"

    def fraction(self, node: Fraction) -> str:
        return f"<m:f>{self.part('num', node.above)}{self.part('den', node.below)}</m:f>"

    def script(self, node: Script) -> str:
        node = self.merged(node)
        tag = "s" + "Sub" * bool(node.below) + "Sup" * bool(node.above)
        parts = (("e", node.base), ("sub", node.below), ("sup", node.above))
        return f"<m:{tag}>{''.join(self.part(name, part) for name, part in parts if part)}</m:{tag}>"

    def root(self, node: Root) -> str:
        degree = f"<m:deg>{_run('3')}</m:deg>" if node.cube else '<m:radPr><m:degHide m:val="1"/></m:radPr><m:deg/>'
        return f"<m:rad>{degree}{self.part('e', node.body)}</m:rad>"

    def _within(self, marks: str, body: str) -> str:
        return f'<m:d><m:dPr><m:begChr m:val="{marks[0]}"/><m:endChr m:val="{marks[1:]}"/></m:dPr>{body}</m:d>'

    def fenced(self, node: Fenced) -> str:
        return self._within(FENCES[node.kind], self.part("e", node.body))

    def accent(self, node: Accent) -> str:
        return f'<m:acc><m:accPr><m:chr m:val="{ACCENTS[node.kind]}"/></m:accPr>{self.part("e", node.body)}</m:acc>'

    def matrix(self, node: Matrix) -> str:
        rows = "".join(f"<m:mr>{''.join(self.part('e', cell) for cell in cells)}</m:mr>" for cells in node.rows)
        return self._within("{" if node.is_cases else "()", f"<m:e><m:m>{rows}</m:m></m:e>")
