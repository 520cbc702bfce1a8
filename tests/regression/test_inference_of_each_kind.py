"""Every question, put to every kind of fit."""

import json

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from support import close, last, refused

import symerr as se

X = np.repeat(np.linspace(0, 3, 8), 3)
GROUP = np.resize(["p", "q"], 24)


def counted(seed, family):
    """The data, the model with and without a square, and statsmodels' fit for a design."""
    generator = np.random.default_rng(seed)
    if family == "poisson":
        k, trials = generator.poisson(np.exp(X - 0.1 * X**2)), None
        model, left, theirs = "counts(k) = exp({})", k, sm.families.Poisson()
    else:
        trials = generator.integers(5, 30, 24)
        k = generator.binomial(trials, 1 / (1 + np.exp(1 - X)))
        model, left, theirs = "proportion(k, n) = 1/(1 + exp(-({})))", np.c_[k, trials - k], sm.families.Binomial()
    models = model.format("a + b*x"), model.format("a + b*x + c*x**2")
    return (
        {"x": X, "k": k, "n": trials},
        models,
        lambda design, **options: sm.GLM(left, design, theirs).fit(tol=1e-12, **options),
    )


@pytest.mark.parametrize("family", ["poisson", "binomial"])
@pytest.mark.parametrize("seed", range(3))
def test_likelihoods_against_statsmodels(seed, family):
    data, models, glm = counted(seed, family)
    fits, theirs = [se.fit(model, data) for model in models], [glm(np.vander(X, size)) for size in (2, 3)]
    found, fall = se.compare(*fits), theirs[0].deviance - theirs[1].deviance
    assert (found.statistic, found.p) == close((fall, stats.chi2.sf(fall, 1)), rel=1e-6)
    assert [*found.aic, *found.bic] == close([*(each.aic for each in theirs), *(each.bic_llf for each in theirs)], 1e-7)
    lack = fits[0].lack_of_fit()
    assert (lack.statistic, *lack.dof) == close(
        (theirs[0].deviance - glm(np.repeat(np.eye(8), 3, 0)).deviance, 6), 1e-6
    )
    rows, influence = fits[0].rows(), theirs[0].get_influence(observed=False)
    assert rows.leverage == close(influence.hat_matrix_diag, rel=1e-5)
    assert rows.cooks_distance == close(influence.cooks_distance[0], rel=1e-4, abs=1e-9)
    assert f"χ²/dof = {theirs[0].pearson_chi2 / 22:#.3g}" in repr(fits[0]) and "R²" not in repr(fits[0])
    assert "no σ" in refused(lambda: fits[0].sigma)
    rescaled = se.compare(*(se.fit(model, data, rescale=True) for model in models))
    assert rescaled.statistic == close(fall / (theirs[1].pearson_chi2 / 21), rel=1e-6)
    assert "no likelihood" in refused(lambda: rescaled.aic) and "AIC" not in repr(rescaled)


def test_levels_against_statsmodels():
    y = np.random.default_rng(0).normal(X + (GROUP == "p"), 0.3)
    fit = se.fit("y = a[g] + b*x", {"x": X, "y": y, "g": GROUP})
    theirs = sm.OLS(y, np.c_[GROUP == "p", GROUP == "q", X]).fit()
    places = np.unique(np.c_[X, GROUP == "p"], axis=0, return_inverse=True)[1].ravel()
    assert fit.lack_of_fit().p == close(sm.OLS(y, np.eye(16)[places]).fit().compare_f_test(theirs)[1], rel=1e-7)
    assert (fit.aic, fit.test('a["q"]').p) == close((theirs.aic + 2, theirs.pvalues[1]), rel=1e-7)
    assert fit.diagnostics().ok and "a[p]" in repr(fit)


def test_weights_from_the_fitted_value_are_the_larger_fits():
    y = (1 + X + 0.2 * X**2) * np.random.default_rng(0).normal(1, 0.1, 24)
    line, curve = (se.fit(m, {"x": X, "y": y}, weights="1/fitted**2") for m in ("y = a + b*x", "y = a + b*x + c*x**2"))
    theirs = [sm.WLS(y, np.vander(X, size), curve.rows().fitted ** -2).fit() for size in (2, 3)]
    assert se.compare(line, curve).p == close(theirs[1].compare_f_test(theirs[0])[1], rel=1e-5)
    assert not se.compare(line, se.fit("y = a + b*x + c*x**2", {"x": X, "y": y}, weights="1/fitted")).tests


NOISE = np.random.default_rng(4).normal(0, 0.1, (2, 24))
COLUMNS = {"x": X, "y": 1 + 2 * X + NOISE[0], "z": 2 * X + 3 * NOISE[1], "g": GROUP}
COLUMNS["N"] = np.random.default_rng(4).poisson(5 + 20 * X)
DATA = "".join(f"{name} = {column.tolist()}\n" for name, column in COLUMNS.items())
KINDS = {
    "levels": "fit y = a[g] + b*x",
    "where": 'fit y = a + b*x where g == "p" and x > 0',
    "counts": "fit counts(N) = a + b*x",
    "proportions": "fit proportion(N, 100) = a + b*x",
    "weights": "fit y = a + b*x with weights = 1/(1 + x)",
    "fitted weights": "fit y = a + b*x with weights = 1/fitted**2",
    "share": "v = y ± 5%; fit v = a + b*x",
    "robust": "fit y = a + b*x with robust",
    "joint": "fit y = a + b*x, z = b*x",
    "joint with counts": "fit y = a + b*x, counts(N) = c + 10*b*x",
    "uncertain x": "w = x ± 0.02; fit y = a + b*w",
    "both uncertain": "w = x ± 0.02; v = y ± 0.1; fit v = a + b*w",
    "few readings": "v = readings(y, by = x); w = mean(x, by = x); fit v = a + b*w",
    "shared": "v = (y ± 0.1)*(1 ± 0.02); fit v = a + b*x",
    "no spare row": "w = [1, 2]; v = [3, 5] ± 0.1; fit v = a + b*w",
    "bounded": "fit y = a + b*x bounds a = [2, inf]",
}
QUESTIONS = [
    "fit",
    "test b > 1",
    "lack_of_fit",
    "limits",
    "diagnostics",
    "residuals",
    "profile b",
    "derive fit",
    "compare",
]


@pytest.mark.parametrize("kind", KINDS)
def test_each_question_is_answered_or_refused(kind):
    opened = se.Session()
    opened.run(f"{DATA}{KINDS[kind]}; {KINDS[kind]}")
    for question in QUESTIONS:
        try:
            result = opened.run(question)[-1]
        except se.SymerrError:
            assert question in ("lack_of_fit", "limits", "compare")
            continue
        assert "nan" not in repr(result).split() and json.dumps(result.to_json())
    page = se.report(f"{DATA}{KINDS[kind]}").render("text").partition("The model")[2]
    assert "standard error" in page and "ellips" not in page and "counts(" not in page and "==" not in page


@pytest.mark.parametrize("kind", ["counts", "few counts", "binary", "robust"])
def test_good_data_rarely_fail_the_diagnostics(kind):
    generator, x = np.random.default_rng(1), np.linspace(0, 2, 40)
    model, draw = {
        "counts": ("counts(y) = exp(a + b*x)", lambda: generator.poisson(np.exp(2 + x))),
        "few counts": ("counts(y) = exp(a + b*x)", lambda: generator.poisson(np.exp(x - 1.5))),
        "binary": ("proportion(y, 1) = 1/(1 + exp(a + b*x))", lambda: generator.binomial(1, 1 / (1 + np.exp(x - 1)))),
        "robust": ("y = a + b*x", lambda: x + generator.standard_t(2, 40)),
    }[kind]
    fits = (se.fit(model, {"x": x, "y": draw()}, robust=kind == "robust") for _ in range(100))
    assert np.mean([not fit.diagnostics().ok for fit in fits]) < 0.08


def test_faults_are_seen_in_each_kind():
    generator = np.random.default_rng(0)
    clumped = se.fit("counts(y) = a + b*x", {"x": X, "y": generator.negative_binomial(5, 0.1, 24)})
    assert not clumped.diagnostics().checks["dispersion"].ok and "larger than counting allows" in repr(clumped)
    bent = {"x": X, "y": X + NOISE[0], "z": X**2 + NOISE[1]}
    assert not se.fit("z = a + b*x", bent, robust=True).diagnostics().checks["curvature"].ok
    assert not last(DATA + KINDS["bounded"]).diagnostics().ok
    checks = se.fit(["y = a + b*x", "z = c + d*x"], bent).diagnostics().checks
    assert checks["curvature of y"].ok and not checks["curvature of z"].ok


def test_the_limits_of_counts_follow_the_curve():
    """With a well-known line they are Currie's: 1.645·√B above a background B, and 2.71 + 3.29·√B."""
    x = np.repeat([0.0, 1, 2], 4000)
    found = se.fit("counts(N) = B + r*x", {"x": x, "N": 100 + 100 * x}).limits()
    assert (found.decision, found.detection) == close((0.1645, 0.3561), rel=1e-3)


def test_what_has_no_likelihood_or_is_only_a_part_is_refused():
    robust, joint = last(DATA + KINDS["robust"]), last(DATA + KINDS["joint"])
    assert all("robust" in refused(ask) for ask in (lambda: robust.aic, lambda: robust.sigma, robust.lack_of_fit))
    assert "robust" in refused(se.compare, robust, robust)
    assert "joint" in refused(lambda: joint.equations[0].aic) and "equation" in refused(lambda: joint.sigma)
    assert joint.equations[1].sigma.value == close(0.3, rel=0.4)


def test_profiles_at_the_prompt():
    script = f"{DATA}m = fit y = a[g] + b*x; fit z = c*x\n"
    found, fit = last(script + 'profile m.a, m.a["p"] + m.b, p = 0.9'), last(script + "m = fit y = a[g] + b*x")
    assert list(found.intervals) == ["a[p]", "a[q]", 'm.a["p"] + m.b']
    assert found['m.a["p"] + m.b'] == close((fit.params["a"][0] + fit.params["b"]).interval(0.9), rel=1e-6)
    assert list(last(script + "profile m, b").intervals) == ["b"] and list(last(script + "profile").intervals) == ["c"]
    assert last(script + 'limits m, g = "p"').decision == fit.limits(g="p").decision


def test_groups_are_refused_but_their_parameters_can_be_tested():
    script = f"{DATA}fit y = a + b*x by g; fit y = a + b*x by g\n"
    assert all("each g" in refused(last, script + question) for question in ("limits", "diagnostics", "profile"))
    assert "groups" in refused(last, script + "compare") and last(script + 'test b["p"] = b["q"]').dof[0] > 10
