"""Documents for Word: Markdown that pandoc turns into real equations."""

from symerr.document.markdown import MarkdownMath, MarkdownWriter
from symerr.document.model import Equation

PANDOC_FORMAT = "gfm+tex_math_dollars+implicit_figures-raw_html-autolink_bare_uris-emoji"


class WordWriter(MarkdownWriter):
    def equation(self, block: Equation) -> str:
        """Each line stands alone with its left side, since LibreOffice cannot read Word's alignment marks."""
        writer, lines, left = MarkdownMath(self.style), [], ""
        for own, right in block.lines:
            left, text = left if own is None else writer.math(own), writer.math(right)
            lines.append(f"$${left if text.startswith(' =') else ''}{text}$$")
        return "\n\n".join(lines)
