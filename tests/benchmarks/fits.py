"""Linear and nonlinear fits, with their standard errors."""

import tracemalloc
from functools import partial

import numpy as np
import statsmodels.api as sm
from scipy.optimize import curve_fit

import symerr as se

from ..regression.laboratory_models import MODELS
from .formulas import as_function
from .timing import after_a_rest, agree, beside_peers, best, report, timed


def ours(model, data, **options):
    params = se.fit(model, data, **options).params.values()
    return [each.value for each in params], [each.u for each in params]


LINEAR = {
    "quartic": ("y ~ 1, x, x**2, x**3, x**4", lambda x: [np.ones(x.size), x, x * x, x * x * x, (x * x) ** 2]),
    "mixed": ("y ~ 1, x, 1/x, sqrt(x), x**2", lambda x: [np.ones(x.size), x, 1 / x, np.sqrt(x), x * x]),
    "straight line": ("y = a + b*x", lambda x: [np.ones(x.size), x]),
    "parabola": ("y = a + b*x + c*x**2", lambda x: [np.ones(x.size), x, x * x]),
}


def _linear_data(basis, rows):
    generator = np.random.default_rng(2)
    x = generator.uniform(0.2, 3, rows)
    return {"x": x, "y": sum(basis(x)) + generator.normal(0, 0.1, rows)}


def _with_lstsq(basis, data):
    design = np.column_stack(basis(data["x"]))
    values, (sse,), *_ = np.linalg.lstsq(design, data["y"])
    return values, np.sqrt(np.diag(np.linalg.inv(design.T @ design)) * sse / (len(design) - len(values)))


def _with_statsmodels(basis, data):
    found = sm.OLS(data["y"], np.column_stack(basis(data["x"]))).fit()
    return found.params, found.bse


def linear():
    for title, cases, rows, target, timer in (
        ("Linear fit, 10⁶ rows, 5 basis functions", ("quartic", "mixed"), 10**6, "5× lstsq", after_a_rest),
        ("Linear fit, 20 rows", ("straight line", "parabola"), 20, "2× statsmodels", partial(beside_peers, rounds=8)),
    ):
        found = {}
        for case in cases:
            model, basis = LINEAR[case]
            data = _linear_data(basis, rows)
            peers = {"lstsq": partial(_with_lstsq, basis, data), "statsmodels": partial(_with_statsmodels, basis, data)}
            for peer in peers.values():
                agree(ours(model, data), peer(), rtol=1e-6)
            call = partial(ours, model, data)
            found[case] = timer(call, peers)
        report(title, found, target)
    data, peaks = _linear_data(LINEAR["parabola"][1], 10**6), []
    for count in (5, 20):
        tracemalloc.start()
        se.fit("y ~ " + ", ".join(f"cos({k}*x)" for k in range(count)), data)
        peaks.append(f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB with {count} basis functions")
        tracemalloc.stop()
    print(f"Peak extra memory at 10⁶ rows, the 16 MB snapshot of the data included: {', '.join(peaks)}")


NONLINEAR = {
    "decay": ("y = A*exp(-k*x) + B", lambda x, A, k, B: A * np.exp(-k * x) + B, (5, 0.7, 1)),
    "peak": (
        "y = A*exp(-(x - m)**2/(2*s**2))",
        lambda x, A, m, s: A * np.exp(-((x - m) ** 2) / (2 * s**2)),
        (4, 5, 0.8),
    ),
    "saturation": ("y = V*x/(K + x)", lambda x, V, K: V * x / (K + x), (3, 2)),
}


def nonlinear():
    started, unaided = {}, {}
    for case, (model, function, truth) in NONLINEAR.items():
        generator = np.random.default_rng(3)
        x = generator.uniform(0, 10, 10**5)
        data = {"x": x, "y": function(x, *truth) + generator.normal(0, 0.1, x.size)}
        start = _started(function, truth)
        theirs = partial(_with_curve_fit, function, data["x"], data["y"], start)
        for options, rows in (({"start": start}, started), ({}, unaided)):
            agree(ours(model, data, **options), theirs(), rtol=1e-4)
            rows[case] = beside_peers(partial(ours, model, data, **options), {"curve_fit": theirs}, 8)
    report("Nonlinear fit, 10⁵ rows, from the same start", started, "4×")
    report("The same, with symerr given no start", unaided)


def _started(function, truth):
    return dict(zip(function.__code__.co_varnames[1:], np.multiply(truth, 1.2).tolist()))


def _with_curve_fit(function, x, y, start):
    values, covariance = curve_fit(function, x, y, list(start.values()))
    return values, np.sqrt(np.diag(covariance))


def short_nonlinear():
    found = {}
    for case, (model, function, truth) in NONLINEAR.items():
        x = np.linspace(0.5, 10, 20)
        data, start = (
            {"x": x, "y": np.random.default_rng(3).normal(function(x, *truth), 0.05)},
            _started(function, truth),
        )
        call, theirs = partial(ours, model, data, start=start), partial(_with_curve_fit, function, x, data["y"], start)
        agree(call(), theirs(), rtol=1e-3)
        found[case] = beside_peers(call, {"curve_fit": theirs}, 12)
    report("Nonlinear fit, 20 rows, from the same start", found, "1×")
    found = {}
    for case in (
        "one peak",
        "logistic of four",
        "Richards",
        "absorption",
        "stretched decay",
        "inhibition",
        "resonance",
    ):
        right, draw, _, over_decades = MODELS[case]
        generator, x = np.random.default_rng(6), np.geomspace(1e-3, 1, 20) if over_decades else np.linspace(0.02, 1, 20)
        function = as_function(right, ["x", *(truth := draw(generator))], np)
        exact, start = function(x, **truth), {name: 1.1 * value for name, value in truth.items()}
        data = {"x": x, "y": generator.normal(exact, 0.01 * np.ptp(exact))}
        call = partial(ours, f"y = {right}", data, start=start)
        theirs = partial(_with_curve_fit, function, x, data["y"], start)
        agree(np.sort(call()[0]), np.sort(theirs()[0]), rtol=1e-3)
        found[case] = beside_peers(call, {"curve_fit": theirs}, 12)
    report("The same for laboratory models of three to five parameters", found, "1×")


def groups(count=5000):
    started, unaided = {}, {}
    for case, (model, function, truth) in NONLINEAR.items():
        generator, x = np.random.default_rng(4), np.linspace(0.4, 10, 24)
        own = np.array(truth)[:, None, None] * generator.uniform(0.9, 1.1, (len(truth), count, 1))
        y, start = generator.normal(function(x, *own), 0.05), _started(function, np.divide(truth, 1.2))
        data = {"x": np.tile(x, count), "y": y.ravel(), "g": np.repeat(np.arange(count), 24)}

        def theirs(function=function, x=x, y=y, start=start):
            return np.moveaxis([_with_curve_fit(function, x, row, start) for row in y], 0, -1)

        seconds, right = min((timed(theirs) for _ in range(2)), key=lambda each: each[0])
        for options, rows in (({"start": start}, started), ({}, unaided)):
            agree(ours(model, data, by="g", **options), right, rtol=1e-3)
            rows[case] = best(partial(ours, model, data, by="g", **options), 3), {"a loop of curve_fit": seconds}
    report(f"{count:,} groups of 24 rows, from the same start", started, "20×")
    report("The same, with symerr given no start", unaided)


def counts(rows=10**6):
    found = {}
    for case, powers in (("one predictor", 2), ("a parabola", 3)):
        generator = np.random.default_rng(5)
        x = generator.uniform(0, 2, rows)
        data = {"x": x, "N": generator.poisson(np.exp(2 - x - 0.2 * (powers > 2) * x * x))}
        call = partial(ours, f"counts(N) = exp({' + '.join(['a', 'b*x', 'c*x**2'][:powers])})", data)

        def theirs(x=x, data=data, powers=powers):
            fitted = sm.GLM(data["N"], np.vander(x, powers, increasing=True), sm.families.Poisson()).fit()
            return fitted.params, fitted.bse

        agree(call(), theirs(), rtol=1e-4)
        found[case] = best(call, 3), {"statsmodels": best(theirs, 2)}
    report(f"Poisson fit, {rows:,} rows, with no start", found, "5×")


SECTIONS = [linear, nonlinear, short_nonlinear, groups, counts]
