"""A derivation against suncal's report of the same model, and a whole report against running its script."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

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


def documents(attempts=5):
    def seconds(code, *arguments, folder):
        command = [sys.executable, "-c", code, *map(str, arguments)]
        run = partial(subprocess.run, command, cwd=folder, input=b"", capture_output=True, check=True)
        return min(timed(run)[0] for _ in range(attempts))

    symerr, rows = "import sys; from symerr.cli.main import main; sys.exit(main())", {}
    for script in sorted((Path(__file__).parents[1] / "data" / "scripts").glob("*.symerr")):
        with tempfile.TemporaryDirectory() as folder:
            run = seconds(f"import matplotlib.figure; {symerr}", "run", script, folder=folder)
            pdf = seconds(symerr, "report", script, "-o", "out.pdf", folder=folder)
        rows[script.stem] = pdf, {"running it, with Matplotlib imported": run}
    report("A script to a PDF, in a new process", rows, "0.5×")


SECTIONS = [derive, documents]
