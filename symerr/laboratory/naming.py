"""A name for every source, also for one that was written inside a formula."""

from collections import Counter
from collections.abc import Collection

from symerr.graph.sources import Source
from symerr.graph.walk import ancestry
from symerr.propagation.arguments import source_names
from symerr.quantities.quantity import Quantity


def names_of(result: Quantity, sources: Collection[Source]) -> dict[Source, str]:
    """One with no name goes by the definition that holds it, as "m (rectangular)", or else by its numbers."""
    names = {source: source.name or "" for source in sorted(sources)}
    if all(names.values()):
        return names
    keywords = source_names(result)
    names = {source: name or keywords.get(source, "") for source, name in names.items()}
    unnamed = [source for source, name in names.items() if not name]
    return names | _labels(result, unnamed) if unnamed else names


def _labels(result: Quantity, unnamed: list[Source]) -> dict[Source, str]:
    """Those that would be the same are numbered."""
    holders = _holders(result)
    labels = {source: _label(source, holders.get(source)) for source in unnamed}
    totals, seen = Counter(labels.values()), Counter[str]()
    for source, label in labels.items():
        seen[label] += 1
        if totals[label] > 1:
            labels[source] = f"{label[:-1]} {seen[label]})" if label[-1] == ")" else f"{label} ({seen[label]})"
    return labels


def _holders(result: Quantity) -> dict[Source, str | None]:
    """For each source, the nearest name above it."""
    above: dict[Quantity, str | None] = {result: None}
    found: dict[Source, str | None] = {}
    for node in reversed(ancestry([result])):
        if isinstance(node.origin, Source):
            found[node.origin] = above[node]
            continue
        holder = node.name if node.name and node.name.isidentifier() else above[node]
        keywords = [*node.origin.input_names, *[None] * len(node.args)]
        for arg, keyword in zip(node.arguments, keywords):
            above[arg] = keyword if keyword and keyword.isidentifier() else holder or above.get(arg)
    return found


def _label(source: Source, holder: str | None) -> str:
    kind = source.distribution
    if kind == "normal":
        kind = "certificate" if source.divisor else "readings" if source.evaluation == "A" else "±"
    if holder:
        return f"{holder} ({kind})"
    if not isinstance(source.value, float):
        return f"column ({kind})"
    return f"{source.value:.6g} ± {source.u:.3g}" + f" ({kind})" * (kind != "±")
