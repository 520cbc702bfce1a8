"""The derivation of a complex formula: the model as it was typed, and then its real parts."""

from collections.abc import Iterable, Iterator

from symerr.algebra.complex_parts import part_names
from symerr.algebra.program import Program
from symerr.document.model import Block, Paragraph, as_given, said
from symerr.document.widths import broken, equation
from symerr.graph.walk import ancestry
from symerr.inputs.complex_values import parts_of
from symerr.primitives.elementwise import is_written_out
from symerr.propagation.covariance import correlation
from symerr.propagation.formula import Formula
from symerr.quantities.complex import ComplexQuantity
from symerr.quantities.quantity import Quantity
from symerr.reports.as_typed import AsTyped, is_printable, named
from symerr.reports.derivation import MOST_INPUTS, Steps
from symerr.reports.outline import Outline, of_quantity, outline


def _as_typed(model: Quantity | ComplexQuantity | Formula) -> list[Outline]:
    """Each definition behind it that holds complex numbers."""
    if isinstance(model, Formula):
        found: Iterable[tuple[Program, tuple[str, ...], str | None] | None] = [model.model.result.complex_form]
    else:
        nodes = ancestry(parts_of(model), is_written_out)
        found = dict.fromkeys(getattr(node.origin, "complex_form", None) for node in nodes)
    return [outline(program, names, [], name) for program, names, name in filter(None, found)]


def complex_model(model: Quantity | ComplexQuantity | Formula) -> list[Block]:
    """Nothing, if it is real throughout."""
    outlines, lines = _as_typed(model), []
    if not 0 < len(outlines) <= MOST_INPUTS or not all(is_printable(each.program) for each in outlines):
        return []
    for each in outlines:
        names = {at: named(name) for at, name in (*enumerate(each.names), *each.program.labels.items())}
        typed = AsTyped(each.program, names)
        lines += [broken(names[index].math, typed.definition(index)[1]) for index in each.definitions]
    closing = "Each complex quantity is a pair of real ones, its real and its imaginary part."
    return [said("In complex form, the model is:"), equation(*lines), said(closing)]


def both_parts(model: ComplexQuantity | Formula, short: bool) -> Iterator[Block]:
    names = part_names(model.name if model.name and model.name.isidentifier() else "z")
    if isinstance(model, Formula):
        pieces = zip(model.model.result.parts(), names)
        outlines = [
            outline(part.written, part.symbol_names(), range(part.written.arity), name) for part, name in pieces
        ]
    else:
        outlines = [of_quantity(part.named(name)) for part, name in zip(parts_of(model), names)]
    for word, each in zip(("real", "imaginary"), outlines):
        yield said(f"For the {word} part:")
        yield from Steps(each, short).blocks()
    if isinstance(model, ComplexQuantity) and not model.shape:
        if model.real.u and model.imag.u:
            r = float(correlation(model)[0, 1])
            yield Paragraph(["The correlation of the two parts is ", as_given(round(r, 12), 3), "."])
        yield from model.blocks()
