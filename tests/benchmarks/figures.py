"""A report's figure against the same picture made with Matplotlib's usual calls."""

import io

import numpy as np
from matplotlib.figure import Figure

import symerr as se
from symerr.document.figures import image_bytes

from .timing import best, report


def _by_hand(t, counts, fit):
    canvas = Figure(figsize=(5.6, 4.5), layout="constrained")
    main, strip = canvas.subplots(2, sharex=True, height_ratios=[3, 1])
    grid = np.linspace(t.min(), t.max(), 400)
    mean, fitted, is_many = fit.predict(t=grid), fit.predict(t=t).value, t.size > 2000
    main.errorbar(t, counts, None if is_many else np.sqrt(counts), fmt="o", label="data", rasterized=is_many)
    main.plot(grid, mean.value, label="fit")
    main.fill_between(grid, mean.value - 1.96 * mean.u, mean.value + 1.96 * mean.u, label="95% confidence band")
    strip.plot(t, (counts - fitted) / np.sqrt(fitted), "o", rasterized=is_many)
    main.set(yscale="log", ylabel="$N$")
    strip.set(xlabel="$t$", ylabel="residual/$u$")
    main.legend(loc="upper right")
    canvas.savefig(io.BytesIO(), format="svg", dpi=200)


def figures(sizes=(40, 1000, 100_000), repeat=3):
    rows = {}
    for size in sizes:
        t, session = np.linspace(0, 3, size), se.Session()
        session["t"], session["N"] = t, (counts := np.random.default_rng(0).poisson(1000 * np.exp(-t)))
        (fit,) = session.run("m = fit counts(N) = A*exp(-k*t)")

        def ours(session=session):
            return image_bytes(session.run("plot m, residuals, log_y")[0].blocks()[0], "svg")

        theirs = best(lambda t=t, counts=counts, fit=fit: _by_hand(t, counts, fit), repeat)
        rows[f"{size:,} rows"] = best(ours, repeat), {"Matplotlib by hand": theirs}
    report("A fit with its band and residuals, as SVG", rows)


SECTIONS = [figures]
