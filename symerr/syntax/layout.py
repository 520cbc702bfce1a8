"""Comments, brackets and size: what is settled before the grammar sees a text."""

import re

from symerr.errors import Span, SymerrError
from symerr.syntax.tree import Comment

MAX_CHARACTERS = 4_000_000
MAX_NESTING = 250
MAX_INPUTS = 200_000  # in one statement

_MARKS = re.compile(r"""#[^\n]*|"[^"\n]*"|(?<![\w'])'[^'\n]*'|“[^“”\n]*”|,(?=\s*[\])])|[()\[\]\n\ufeff\u200b]""")
_INPUT = re.compile(r"\b[^\W\d]\w*+(?!\()")
_TEXT = r"""(?:"[^"\n]*"|'[^'\n]*'|“[^“”\n]*”)"""
_LOAD = re.compile(rf"load[ \t]+{_TEXT}(?:{_TEXT}|[^\n;])*+")
_LIST_OF_WORDS = re.compile(rf"({_TEXT}|\b(?:columns|names|units) *= *\[(?=[^\[\]]*\]))((?<=\[)[^\]]*)?")
_WORD = re.compile(rf"({_TEXT}|[0-9]+ *(?=,|$))|[^,\s](?:[^,]*[^,\s])?")
_CLOSER = {"(": ")", "[": "]"}


class UnclosedBracket(SymerrError):
    """The text stops inside a bracket, so more lines could complete it."""


def flatten(text: str) -> tuple[str, list[Comment]]:
    """Blank comments, trailing commas and newlines inside brackets. Every position stays as it is."""
    if len(text) > MAX_CHARACTERS:
        raise SymerrError(f"the text has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}")
    opened: list[Span] = []
    comments: list[Comment] = []

    def replace(match: re.Match[str]) -> str:
        mark, span = match[0], Span(text, *match.span())
        if mark in _CLOSER:
            opened.append(span)
            if len(opened) > MAX_NESTING:
                raise SymerrError(f"brackets are nested more than {MAX_NESTING} deep", span, "name some of the parts")
        elif mark in ")]":
            if not opened:
                raise SymerrError(f"this {mark} closes nothing", span)
            if (expected := _CLOSER[opened.pop().source]) != mark:
                raise SymerrError(f"expected {expected} here, not {mark}", span)
        elif mark[0] in "#,\ufeff\u200b" or (mark == "\n" and opened):
            if mark[0] == "#" and not opened and not text[span.start - span.column + 1 : span.start].strip("\ufeff \t"):
                comments.append(Comment(mark[1:].rstrip(), span))
            return " " * len(mark)
        return mark

    flat = _MARKS.sub(replace, text)
    if opened:
        bracket = opened[-1].source
        raise UnclosedBracket(f"this {bracket} is never closed", opened[-1], f"add the missing {_CLOSER[bracket]}")
    for statement in re.split("[\n;]", flat) if len(flat) > MAX_INPUTS else ():
        if len(statement) > MAX_INPUTS and len(set(_INPUT.findall(statement.split("=", 1)[-1]))) > MAX_INPUTS:
            raise SymerrError(f"a statement may have at most {MAX_INPUTS:,} inputs")
    return _LOAD.sub(_with_plain_words, flat), comments


def _with_plain_words(load: re.Match[str]) -> str:
    """In `units = [°C, kg m]`, the grammar sees each item as a name, and `load` takes its text from the source."""

    def plain(items: re.Match[str]) -> str:
        return items[1] + _WORD.sub(lambda word: word[1] or "x" * len(word[0]), items[2] or "")

    return _LIST_OF_WORDS.sub(plain, load[0])
