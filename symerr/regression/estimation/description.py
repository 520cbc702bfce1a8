"""How a fit's rows count, in words."""

from symerr.regression.estimation.laws import APPARENT, BINOMIAL, POISSON, RELATIVE, ROOT, SHARE
from symerr.regression.estimation.weighting import Weighting

_SENTENCES = {
    POISSON: "The counts are fitted by their Poisson likelihood.",
    BINOMIAL: "The proportions are fitted by their binomial likelihood.",
    ROOT: "Each u goes as the root of its row's value, so it is taken at the fitted value.",
    SHARE: "Each u is a fixed share of its row's value, so it is taken at the fitted value.",
    APPARENT: "So far as each u follows its row's value, it is taken at the fitted value.",
    RELATIVE: "The rows have relative weights.",
}


def described(weighting: Weighting) -> str:
    sentences = dict.fromkeys(_SENTENCES[law.kind] for law in weighting.laws if law)
    return " ".join([*sentences, *filter(None, [_source_of_uncertainty(weighting)])])


def _source_of_uncertainty(weighting: Weighting) -> str | None:
    moves_points = weighting.moves_points
    if weighting.robust:
        return "The fit is robust (Huber's loss), and the uncertainties come from the scatter."
    if weighting.has_own_scatter and moves_points:
        return "The right side's uncertainties count (errors in variables), and the left side's come from the scatter."
    if weighting.has_own_scatter:
        return "Each equation whose left side has no uncertainty is weighted by its own scatter."
    if not weighting.is_known:
        return "The uncertainties come from the scatter."
    if weighting.is_carried:
        how = "The weights are evened out, since each row's u is partly chance. " * (weighting.steadier is not None)
        return f"{how}Each row's u is carried through{', rescaled by the scatter' * weighting.is_rescaled}."
    if weighting.family != "normal" and not moves_points:
        return "The uncertainties are rescaled by the scatter." if weighting.is_rescaled else None
    if moves_points:
        kind = "The uncertainties of both sides count (errors in variables)"
    elif weighting.with_shared or not weighting.is_independent:
        kind = "The rows are correlated (generalised least squares)"
    else:
        kind = "The rows are weighted by their uncertainties"
    return f"{kind}, {'rescaled by the scatter' if weighting.is_rescaled else 'taken as absolute'}."
