import re

import numpy as np
import pytest
import statsmodels.api as sm
from support import close, last

import symerr as se
from symerr.document.result import Document
from symerr.reports.fits import typeset_summary

DATA = "t = [1, 1, 2, 2, 4, 4, 5, 6] s; h = [2.1, 2.0, 3.9, 4.1, 7.8, 8.1, 10.1, 12.2] m\n"
U = np.array([1, 2, 1, 3, 1, 2, 4, 2]) / 10
X, Y = np.array([1, 1, 2, 2, 4, 4, 5, 6.0]), np.array([2.1, 2.0, 3.9, 4.1, 7.8, 8.1, 10.1, 12.2])
SIGNS = {"AIC", "AICc", "BIC", "SSE", "Tab", "one", "two", "cov", "hat", "bar", "rho"}
ONLY_IN_FULL = ["ellipse", "Analysis of variance", "adjusted", "Data:"]


def text_of(script, **style):
    return se.report(script).render("text", **style)


def test_a_fit_is_brief_unless_asked():
    brief, full = (text_of(f"{DATA}fit h = a + v*t{option}") for option in ("", " with full"))
    assert all(words in full and words not in brief for words in ONLY_IN_FULL)
    assert "h = a + v·t" in brief and "8 rows, 6 dof" in brief and "standard error" in brief


@pytest.mark.parametrize(
    "model", ["h[2:] = a + v*t[2:]", "h ~ 1, t, t**2", "log(h/1 [m]) = a + b*log(t)", "h = A*exp(t/tau)"]
)
def test_no_code_in_the_equation(model):
    assert not re.search(r"[\[~*]", text_of(f"{DATA}fit {model}").partition("The model")[2])


@pytest.mark.parametrize(
    "script",
    [
        "fit h = a + v*t; derive fit; test v > 2; lack_of_fit; limits; diagnostics",
        "fit h = a + v*t; residuals; fieller a/v; pearson t, h",
        "one = fit h = v*t with full; two = fit h = a + v*t + g*t**2 with full; compare one, two",
        "N = [3, 5, 9, 7, 15, 18, 20, 27]; fit counts(N) = a + v*t where t > 1 [s]; derive fit",
        "hide z = 2*h; fit h = a + v*t, z = b + v*t; residuals; profile v",
        "z = value(h) ± 0.1 [m]; fit z = v*t; fit z = a + v*t; compare; derive fit",
    ],
)
def test_no_words_of_our_own(script):
    page = se.report(f"hide {DATA.replace('; ', '; hide ')}{script}").render("text", words=False)
    assert set(re.findall(r"[A-Za-z]{3,}", page)) <= SIGNS


def test_chi_squared_per_dof():
    chi2 = sm.WLS(Y, sm.add_constant(X), U**-2).fit().ssr
    assert f"χ²/dof = {chi2 / 6:.3g}" in repr(se.fit("y = a + b*x", {"x": X, "y": se.measured(Y, U)}))


@pytest.mark.parametrize(("u", "rescale"), [(None, False), (U, False), (U, True)])
@pytest.mark.parametrize(
    ("model", "design", "left"),
    [
        ("y = a + b*x", [X**0, X], Y),
        ("y = b/x + a", [X**0, 1 / X], Y),
        ("y = a + b*x + x**2", [X**0, X], Y - X**2),
        ("y = b*x", [X], Y),
    ],
)
def test_the_closed_forms_of_a_line(model, design, left, u, rescale):
    fit = se.fit(model, {"x": X, "y": Y if u is None else se.measured(Y, u)}, rescale=rescale)
    page = se.derive(fit).render("text").partition("closed forms")[2].partition("Fitted")[0]
    found = {name: float(value) for name, value in re.findall(r"^ *(\S.*?) = .* = ([-.e\d]+)$", page, re.MULTILINE)}
    kind = "nonrobust" if u is None or rescale else "fixed scale"
    theirs = sm.WLS(left, np.transpose(design), 1 if u is None else u**-2).fit(cov_type=kind)
    expected = {"b": theirs.params[-1], "u²(b)": theirs.bse[-1] ** 2}
    if len(design) == 2:
        expected |= {"a": theirs.params[0], "u²(a)": theirs.bse[0] ** 2, "cov(a, b)": theirs.cov_params()[0, 1]}
    assert {name: found[name] for name in expected} == close(expected, rel=1e-4)


def test_closed_forms_have_units_and_the_users_names():
    page = repr(last(f"{DATA}fit h = a + v*t; derive fit, short"))
    assert re.search(r"S_tt = ∑\(t_i − t̄\)² = 24.875 s²", page) and re.search(r"u²\(v\) = s²/S_tt = \S+ m²/s²", page)


@pytest.mark.parametrize("model", ["y = a + b*x + c*x**2", "y = a*exp(b*x)", "y = a*x + b*x**2", "y = a"])
def test_other_models_have_no_closed_forms(model):
    assert "closed forms" not in repr(se.derive(se.fit(model, {"x": X, "y": Y})))


def test_a_tiny_p_is_short_in_a_report():
    script = "x = [1, 2, 3, 4]; y = [2, 4, 7, 8] ± 0.01; fit y = a + b*x; test b = 0"
    assert "1e-16" not in text_of(script) and text_of(script).count("p < 0.0001") == 2
    assert "p < 1e-16" in repr(last(script))


def test_advice_stays_at_the_prompt():
    script = "T = [10, 20, 30, 40] °C; R = [104, 107.7, 111.8, 115.4]; fit R = a + b*T"
    assert "write (T -> K)" in repr(last(script))
    assert "counts from 0 °C." in text_of(script) and "write" not in text_of(script)


def test_the_closed_forms_carry_each_rows_u_where_the_weights_are_evened_out():
    fit = se.fit("y = a + b*x", {"x": X, "y": se.measured(Y, U, dof=2)})
    page = se.derive(fit).render("text").partition("closed forms")[2]
    found = [float(re.search(rf"{re.escape(name)} = .* = (\S+)", page)[1]) for name in ("u²(a)", "cov(b, a)", "u²(b)")]
    assert found == close(fit.covariance[np.triu_indices(2)], rel=1e-4)


def test_a_row_of_the_table_has_one_power_of_ten():
    page = repr(se.fit("y = a + b*x", {"x": [1, 2, 3, 4, 5], "y": np.array([1, 1, 2, 2, 4]) * 1e-4}))
    assert re.search(r"b +0.70e-4 .* 0.09e-4 to 1.31e-4", page)


def test_a_fit_for_each_group():
    (fits,) = se.Session().run(f"{DATA}g = [1, 2, 1, 2, 1, 2, 1, 2]; fit h = v*t by g")
    page = Document(*typeset_summary(fits)).render(words=False)
    assert "h = v·t" in page and fits.params["v"][0].format().removesuffix(" m/s") in page
    assert not re.search("[a-z]{3}", page)


def test_what_the_rows_share_goes_by_the_name_in_the_model():
    found = last(f"{DATA}B = mean(counts([3, 5, 4])); f = 1 ± 0.01; z = ((h/1 [m]) ± 0.1)*f; fit z = v*t + B")
    assert "what the rows share: B and f." in repr(found)
