"""The law of propagation for a function that is only named, as in f(x, y)."""

from collections.abc import Collection
from itertools import combinations

from symerr.algebra.binding import USAGE
from symerr.algebra.complex_parts import COMPLEX_FUNCTIONS
from symerr.algebra.translate import ROW_BY_ROW
from symerr.document.math import Symbol, applied
from symerr.document.model import Block, Inline, Paragraph, Words, said
from symerr.document.widths import broken, equation
from symerr.errors import did_you_mean
from symerr.reports import layout
from symerr.reports.as_typed import partial
from symerr.reports.derivation import general_law
from symerr.reports.layout import Piece
from symerr.reports.variance import u_squared
from symerr.syntax.tree import Node

_MOST_WRITTEN_OUT = 10


def unspecified_law(call: Node, functions: Collection[str], name: str | None = None) -> list[Block]:
    """Empty unless it calls an unknown function on distinct names. A misspelt function is left to be an error."""
    known = [*ROW_BY_ROW, *COMPLEX_FUNCTIONS, *USAGE, *functions, "root"]
    names = list(dict.fromkeys(each.data for each in call.children if each.kind == "name" and each.data != "pi"))
    if call.kind != "call" or not names or len(names) < len(call.children):
        return []
    if call.data in known or (len(call.data) > 2 and did_you_mean(call.data, known)):
        return []
    function, result = Symbol(call.data), name or call.data
    model = applied(function, *map(Symbol, names))
    named: list[Inline] = [Symbol(name), " = "] if name else []
    blocks: list[Block] = [Paragraph([Words("To first order, for any function "), *named, model, ":"])]
    if len(names) > _MOST_WRITTEN_OUT:
        return [*blocks, general_law(result)]
    slopes = {each: Piece(partial(function, Symbol(each)), layout.PRODUCT) for each in names}
    two = layout.number(2)
    terms = [[layout.power(slopes[each], two), Piece(u_squared(each))] for each in names]
    terms += [
        [two, slopes[a], slopes[b], Piece(applied("cov", Symbol(a), Symbol(b)))] for a, b in combinations(names, 2)
    ]
    blocks.append(equation(broken(u_squared(result), layout.total([(1, layout.product(each)) for each in terms]).math)))
    return [*blocks, said("For independent inputs, each covariance is zero.")] if len(names) > 1 else blocks
