"""A derivation against suncal's report of the same model."""

import sympy

import symerr as se

from .formulas import FORMULAS, pairs
from .metrology import suncal_model
from .timing import report, timed


def derive():
    def with_suncal(text, inputs):
        return suncal_model(text, inputs).calculate_gum().report.derivation(solve=True).get_md(mathfmt="latex")

    def ours(text, inputs):
        return se.derive(se.formula(text)(**inputs)).render("latex")

    rows = {}
    for case in ("sphericity", "pendulum", "Snell", "viscometer", "van der Waals"):
        text, inputs = FORMULAS[case][0], pairs(FORMULAS[case][1])
        times = {ours: [], with_suncal: []}
        for attempt in range(4):
            for job, seconds in times.items():
                sympy.core.cache.clear_cache()
                seconds.append(timed(lambda job=job, new=f"{attempt + 2}*({text})", inputs=inputs: job(new, inputs))[0])
        rows[case] = min(times[ours]), {"suncal": min(times[with_suncal])}
    report("New text to a derivation in LaTeX", rows, "2×")


SECTIONS = [derive]
