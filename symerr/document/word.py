"""Documents for Word. The markup is written here, since converters give no say in columns, paper or footers."""

import io
import re
import zipfile
from collections.abc import Sequence

from symerr.document.figures import image_bytes
from symerr.document.math import FENCES, Fenced, Glyph, Math, Measure, Number, Row, Script, row
from symerr.document.model import (
    PAPERS,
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
from symerr.document.tabular import MOST_UNBROKEN, SIDES, as_spaces, fitted, in_parts, padded_rows
from symerr.document.text import printed
from symerr.document.widths import is_carried, line_length, margin, room
from symerr.document.word_math import WordMath, xml_text
from symerr.document.writer import FigurePlacer

_TWIPS_IN_A_MM, _EMU_IN_AN_INCH, _HALF_POINTS = 1440 / 25.4, 914_400, 22
_NUMBER_COLUMN, _INDENT = 600, 400  # twips
_SCHEMAS = "http://schemas.openxmlformats.org"
_RELATION = f"{_SCHEMAS}/officeDocument/2006/relationships"
_NAMESPACES = (
    f'xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main" xmlns:m="{_SCHEMAS}/officeDocument/2006/math" '
    f'xmlns:r="{_RELATION}" xmlns:wp="{_SCHEMAS}/drawingml/2006/wordprocessingDrawing" '
    f'xmlns:a="{_SCHEMAS}/drawingml/2006/main" xmlns:pic="{_SCHEMAS}/drawingml/2006/picture"'
)
_FONT = "Times New Roman"
_CENTRED, _WITH_NEXT = '<w:jc w:val="center"/>', "<w:keepNext/>"
_RUN = "<w:r><w:rPr>"
_FONTS = {"italic": "emphasis", "bold": "strong"}
_RUN_STYLES = {"strong": "<w:b/>", "emphasis": "<w:i/>", "code": '<w:rStyle w:val="Verbatim"/>'}


def _spacing(before: int, after: int) -> str:
    return f'<w:spacing w:before="{before}" w:after="{after}"/>'


def _font(name: str) -> str:
    return f'<w:rFonts w:ascii="{name}" w:hAnsi="{name}" w:cs="{name}"/>'


def _size(half_points: int) -> str:
    return f'<w:sz w:val="{half_points}"/>'


# For each of Word's styles, the properties of its paragraphs and of its letters.
_STYLES = {
    "Normal": (_spacing(0, 120), ""),
    "Title": (_WITH_NEXT + _spacing(0, 200) + _CENTRED, _size(36)),
    "Subtitle": (_spacing(0, 60) + _CENTRED, ""),
    "heading 1": (_WITH_NEXT + _spacing(320, 120) + '<w:outlineLvl w:val="0"/>', "<w:b/>" + _size(28)),
    "heading 2": (_WITH_NEXT + _spacing(240, 100) + '<w:outlineLvl w:val="1"/>', "<w:b/>" + _size(24)),
    "caption": ("<w:keepLines/>" + _spacing(120, 100) + _CENTRED, _size(20)),
    "footer": (_spacing(0, 0), _size(18)),
    "Cell": (_spacing(20, 20), ""),
    "Code": (_spacing(0, 0), _size(19)),
    "Gap": ('<w:spacing w:after="0" w:line="160" w:lineRule="exact"/>', ""),
}


def _paragraph(content: str, style: str = "Normal", properties: str = "") -> str:
    return f'<w:p><w:pPr><w:pStyle w:val="{style.replace(" ", "")}"/>{properties}</w:pPr>{content}</w:p>'


def _cell(content: str, width: int, properties: str = "") -> str:
    return f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>{properties}</w:tcPr>{content}</w:tc>'


def _rule(side: str, eighths: int) -> str:
    return f'<w:{side} w:val="single" w:sz="{eighths}" w:space="0" w:color="000000"/>'


def _grid(widths: Sequence[int], rows: Sequence[str], borders: str = "", padding: int = 0) -> str:
    margins = "".join(f'<w:{side} w:w="{padding}" w:type="dxa"/>' for side in ("left", "right"))
    properties = f'<w:tblW w:w="{sum(widths)}" w:type="dxa"/>{_CENTRED}<w:tblBorders>{borders}</w:tblBorders>'
    properties += f'<w:tblLayout w:type="fixed"/><w:tblCellMar>{margins}</w:tblCellMar>'
    columns = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    table = f"<w:tbl><w:tblPr>{properties}</w:tblPr><w:tblGrid>{columns}</w:tblGrid>{''.join(rows)}</w:tbl>"
    return table + _paragraph("", "Gap")  # or Word joins it to the next


def _field(name: str) -> str:
    return f'<w:fldSimple w:instr="{name}"><w:r><w:t>1</w:t></w:r></w:fldSimple>'


def _relationships(targets: dict[str, str]) -> str:
    """Each target, with its kind. Its name without the folder and the ending is its id."""
    items = (
        f'<Relationship Id="{re.sub(r".*/|[.].*", "", target)}" Type="{_RELATION}/{kind}" Target="{target}"/>'
        for target, kind in targets.items()
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{"".join(items)}</Relationships>'


class WordWriter(WordMath):
    def __init__(self, style: Style, place_figure: FigurePlacer | None = None) -> None:
        super().__init__(style, place_figure)
        self._pictures: list[bytes] = []
        self._indent = 0
        self._width = round(line_length(style) * _TWIPS_IN_A_MM)

    def escaped(self, text: str) -> str:
        return f'{_RUN}</w:rPr><w:t xml:space="preserve">{xml_text(text)}</w:t></w:r>' if text else ""

    def styled(self, kind: str, text: str) -> str:
        """A run's properties must stand in the schema's order."""

        def restyled(run: re.Match[str]) -> str:
            kept = [each for each in ("code", "strong", "emphasis") if each == kind or _RUN_STYLES[each] in run[1]]
            position = "".join(re.findall("<w:vertAlign[^>]*>", run[1]))
            return f"{_RUN}{''.join(map(_RUN_STYLES.__getitem__, kept))}{position}</w:rPr>"

        return re.sub(f"{_RUN}(.*?)</w:rPr>", restyled, text)

    def inline_math(self, node: Math) -> str:
        if isinstance(node, Number | Measure):
            return self.escaped(printed(node, self.style))
        runs = self._as_runs(node)
        return self.part("oMath", node) if runs is None else runs

    def _as_runs(self, node: Math, position: str = "") -> str | None:
        """Mathematics of one line as ordinary text, which takes the size and the weight of its neighbours."""
        parts: list[str | None] = [None]
        match self.layout(node):
            case Glyph(text, kind) as glyph:
                text = "\u2009" if kind == "gap" else text if position else printed(glyph, self.style)
                placed = f'<w:vertAlign w:val="{position}"/>' * bool(position)
                run = self.escaped(text).replace("</w:rPr>", f"{placed}</w:rPr>")
                return self.styled(_FONTS[kind], run) if kind in _FONTS else run
            case Row(items):
                parts = [self._as_runs(item, position) for item in items]
            case Fenced(body, kind) if kind in ("round", "square", "abs"):
                opening, closing = (Glyph(mark, "text") for mark in FENCES[kind])
                return self._as_runs(row(opening, body, closing), position)
            case Script(base, below, above) as script if not position and not (below and above):
                if self.merged(script) == script:
                    parts = [
                        self._as_runs(base),
                        self._as_runs(below or above or Row([]), "subscript" if below else "superscript"),
                    ]
        return None if None in parts else "".join(filter(None, parts))

    def heading(self, block: Heading) -> str:
        return _paragraph(self.text(block.text), "Title" if block.level == 1 else f"heading {block.level - 1}")

    def byline(self, block: Byline) -> str:
        return "".join(_paragraph(self.escaped(line), "Subtitle") for line in block.lines) + _paragraph("", "Gap")

    def paragraph(self, block: Paragraph, marker: str = "") -> str:
        text = self.styled("strong", self.escaped("Note. ")) * block.caution + self.text(block.text)
        leads_on = _WITH_NEXT * text.endswith(":</w:t></w:r>")
        if marker:
            indent = f'{_spacing(0, 60)}<w:ind w:left="{self._indent}" w:hanging="{_INDENT - 60}"/>'
            return _paragraph(f"{self.escaped(marker)}<w:r><w:tab/></w:r>{text}", properties=indent)
        return _paragraph(text, properties=f'{leads_on}<w:ind w:left="{self._indent}"/>')

    def _indented(self, blocks: Sequence[Block], marker: str = "") -> str:
        self._indent += _INDENT
        first, *rest = blocks if blocks and isinstance(blocks[0], Paragraph) else [Paragraph(""), *blocks]
        assert isinstance(first, Paragraph)
        content = self.paragraph(first, marker) + "".join(map(self.block, rest))
        self._indent -= _INDENT
        return content

    def items(self, block: Items) -> str:
        return "".join(map(self._indented, block.items, block.markers))

    def quote(self, block: Quote) -> str:
        return self._indented(block.blocks)

    def code(self, block: Code) -> str:
        return "".join(_paragraph(self.escaped(line), "Code") for line in [*block.text.splitlines(), ""])

    def equation(self, block: Equation) -> str:
        """Each line stands alone with its left side, since LibreOffice cannot read Word's alignment marks."""
        rows, widths = [], [_NUMBER_COLUMN, self._width - 2 * _NUMBER_COLUMN, _NUMBER_COLUMN]
        left: Math = Row([])
        for at, (own, right) in enumerate(block.lines, 1):
            left, is_last = own or left, at == len(block.lines)
            line = self.part("oMath", right if is_carried(own, right) else row(left, right))
            number = self.escaped(f"({block.number})") if block.number and is_last else ""
            cells = (
                _paragraph("", "Cell"),
                _paragraph(f"<m:oMathPara>{line}</m:oMathPara>", "Cell", _WITH_NEXT * (not is_last) + _CENTRED),
                _paragraph(number, "Cell", '<w:jc w:val="right"/>'),
            )
            content = "".join(_cell(cell, width, '<w:vAlign w:val="center"/>') for cell, width in zip(cells, widths))
            rows.append(f"<w:tr><w:trPr><w:cantSplit/></w:trPr>{content}</w:tr>")
        return _grid(widths, rows)

    def table(self, block: Table) -> str:
        return "\n\n".join(map(self._table, in_parts(block, self.style)))

    def _table(self, block: Table) -> str:
        scale, sizes, wraps = fitted(block, self.style)
        widths = [int(size * scale / room(self.style) * self._width) for size in sizes]
        letters = _size(int(_HALF_POINTS * scale)) * (scale < 1)

        def line(cells: Sequence[Text], pads: Sequence[str], stays: bool, is_header: bool = False) -> str:
            content, rule = [], f"<w:tcBorders>{_rule('bottom', 4)}</w:tcBorders>" * is_header
            for cell, pad, width, side, wrap in zip(cells, pads, widths, block.sides, wraps):
                text = self.text(cell) + self.escaped(as_spaces(pad))
                text = re.sub("(<w:vertAlign[^>]*>)?</w:rPr>", rf"{letters}\g<0>", text)
                placed = _WITH_NEXT * stays + f'<w:jc w:val="{SIDES[side]}"/>'
                own = rule + "<w:noWrap/>" * (not wrap) + f'<w:vAlign w:val="{"top" if any(wraps) else "center"}"/>'
                content.append(_cell(_paragraph(text, "Cell", placed), width, own))
            return f"<w:tr><w:trPr><w:cantSplit/>{'<w:tblHeader/>' * is_header}</w:trPr>{''.join(content)}</w:tr>"

        count = len(block.rows)
        rows = [line(block.header, [""] * len(widths), True, True)] if block.header else []
        for at, (cells, pads) in enumerate(padded_rows(block, self.style), 1):
            rows.append(line(cells, pads, at < count <= MOST_UNBROKEN))
        caption = self.caption(block)
        grid = _grid(widths, rows, _rule("top", 8) + _rule("bottom", 8), int(80 * scale))
        return _paragraph(caption, "caption", _WITH_NEXT) * bool(caption) + grid

    def figure(self, block: Figure) -> str:
        self._pictures.append(image_bytes(block, "png"))
        count, scale = len(self._pictures), min(1, self._width / 1440 / block.size[0])
        extent = 'cx="{}" cy="{}"'.format(*(round(side * scale * _EMU_IN_AN_INCH) for side in block.size))
        picture = (
            f'<w:r><w:drawing><wp:inline><wp:extent {extent}/><wp:docPr id="{count}" name="figure{count}"/>'
            f'<a:graphic><a:graphicData uri="{_SCHEMAS}/drawingml/2006/picture"><pic:pic>'
            f'<pic:nvPicPr><pic:cNvPr id="{count}" name="figure{count}"/><pic:cNvPicPr/></pic:nvPicPr>'
            f'<pic:blipFill><a:blip r:embed="figure{count}"/><a:stretch><a:fillRect/></a:stretch></pic:blipFill>'
            f'<pic:spPr><a:xfrm><a:off x="0" y="0"/><a:ext {extent}/></a:xfrm><a:prstGeom prst="rect"/></pic:spPr>'
            "</pic:pic></a:graphicData></a:graphic></wp:inline></w:drawing></w:r>"
        )
        placed = _paragraph(picture, properties=_WITH_NEXT + _spacing(120, 0) + _CENTRED)
        return placed + _paragraph(self.caption(block), "caption", _spacing(60, 240))

    def whole(self, blocks: list[Block]) -> str:
        width, height, edge = (round(mm * _TWIPS_IN_A_MM) for mm in (*PAPERS[self.style.paper], margin(self.style)))
        edges = " ".join(f'w:{side}="{edge}"' for side in ("top", "right", "bottom", "left"))
        section = (
            f'<w:footerReference w:type="default" r:id="footer"/><w:pgSz w:w="{width}" w:h="{height}"/>'
            f'<w:pgMar {edges} w:header="{edge // 2}" w:footer="{edge // 2}" w:gutter="0"/>'
        )
        body = f"{self.fragment(blocks)}<w:sectPr>{section}</w:sectPr>"
        return f"<w:document {_NAMESPACES}><w:body>{body}</w:body></w:document>"

    def _footer(self) -> str:
        before, between = self.page_words
        count = self.escaped(before) + _field("PAGE") + self.escaped(between) + _field("NUMPAGES")
        if not self.style.footer:
            return _paragraph(count, "footer", _CENTRED)
        tab = f'<w:tabs><w:tab w:val="right" w:pos="{self._width}"/></w:tabs>'
        return _paragraph(f"{self.escaped(self.style.footer)}<w:r><w:tab/></w:r>{count}", "footer", tab)

    def package(self, blocks: list[Block]) -> bytes:
        """The .docx file."""
        document = self.whole(blocks)
        pictures = {f"media/figure{count}.png": data for count, data in enumerate(self._pictures, 1)}
        own = {f"{kind}.xml": kind for kind in ("styles", "footer", "settings")}
        compatible = (
            '<w:compatSetting w:name="compatibilityMode" w:uri="http://schemas.microsoft.com/office/word" w:val="15"/>'
        )
        parts = {
            "[Content_Types].xml": _content_types({"document.xml": "document.main"} | own),
            "_rels/.rels": _relationships({"word/document.xml": "officeDocument"}),
            "word/_rels/document.xml.rels": _relationships(own | dict.fromkeys(pictures, "image")),
            "word/document.xml": document,
            "word/styles.xml": f"<w:styles {_NAMESPACES}>{_styles()}</w:styles>",
            "word/footer.xml": f"<w:ftr {_NAMESPACES}>{self._footer()}</w:ftr>",
            "word/settings.xml": f"<w:settings {_NAMESPACES}><w:compat>{compatible}</w:compat></w:settings>",
        }
        with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, markup in parts.items():
                archive.writestr(name, f'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n{markup}')
            for name, picture in pictures.items():
                archive.writestr(f"word/{name}", picture)
        return data.getvalue()


def _styles() -> str:
    letters = _font(_FONT) + _size(_HALF_POINTS)
    styles = [f"<w:docDefaults><w:rPrDefault><w:rPr>{letters}</w:rPr></w:rPrDefault></w:docDefaults>"]
    for name, (paragraph, run) in _STYLES.items():
        is_default = ' w:default="1"' * (name == "Normal")
        font = _font("Courier New" if name == "Code" else _FONT)
        styles.append(
            f'<w:style w:type="paragraph"{is_default} w:styleId="{name.replace(" ", "")}"><w:name w:val="{name}"/>'
            f"<w:qFormat/><w:pPr>{paragraph}</w:pPr><w:rPr>{font}{run}</w:rPr></w:style>"
        )
    verbatim = f'<w:name w:val="Verbatim"/><w:rPr>{_font("Courier New")}</w:rPr>'
    return "".join(styles) + f'<w:style w:type="character" w:styleId="Verbatim">{verbatim}</w:style>'


def _content_types(parts: dict[str, str]) -> str:
    media = "application/vnd.openxmlformats"
    defaults = {"rels": f"{media}-package.relationships+xml", "xml": "application/xml", "png": "image/png"}
    types = [f'<Default Extension="{ending}" ContentType="{kind}"/>' for ending, kind in defaults.items()]
    types += (
        f'<Override PartName="/word/{name}" ContentType="{media}-officedocument.wordprocessingml.{kind}+xml"/>'
        for name, kind in parts.items()
    )
    return f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">{"".join(types)}</Types>'
