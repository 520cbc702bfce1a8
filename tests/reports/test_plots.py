import re
from itertools import pairwise

import matplotlib
import numpy as np
import pytest
import statsmodels.api as sm
from drawn import band, curves, drawn, legend, onto, page, points, texts
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser
from scipy import stats
from support import ROOT, close, formulas, refused, session

import symerr as se
from symerr.document.model import Style
from symerr.laboratory.region import region
from symerr.reports.plots.labels import Labels, name_of
from symerr.reports.plots.ticks import tick_labels

X, Y = np.arange(1.0, 7), np.array([2.1, 3.9, 6.2, 7.8, 10.1, 12.2])
LINE = f"x = {X.tolist()} s; y = {Y.tolist()} m; m1 = fit y = a + b*x\n"
S, V = np.array([0.5, 1, 2, 4, 8, 16]), np.array([0.21, 0.33, 0.51, 0.66, 0.81, 0.88])
ENZYME = f"S = {S.tolist()} mmol/L; v = {V.tolist()} 1/s; lb = fit 1/v = a/S + b\n"
DOSES = "x = [0, 0.1, 0.3, 1, 3, 10, 30, 100]; y = [4, 11, 22, 48, 73, 91, 97, 101]; m = fit y = a + b*x/(K + x)\n"


def test_every_kind_draws_on_given_axes():
    s = session(LINE)
    fit, slope = s["m1"], s["m1.b"].named("v")
    cases = [([fit], kind) for kind in ("fit", "residuals", "qq", "ellipse")]
    cases += [([s["x"], s["y"]], None), ([slope], None), ([region(s["m1.a"].named("c"), slope)], None)]
    found = [onto(*subjects, kind=kind).get_xlabel() for subjects, kind in cases]
    assert found == ["$x$ (s)", "$x$ (s)", "normal quantile", "$a$ (m)", "$x$ (s)", "$v$ (m/s)", "$c$ (m)"]
    assert onto(slope, kind="budget").get_xlabel() == "share of the variance of $v$ (%)"


def test_a_fits_plot_shows_each_uncertainty_once():
    fit = se.fit("y = a + b*x", {"x": ([1, 2, 3, 4], 0.2), "y": ([2, 4.1, 5.9, 8.2], 0.05)})
    across, upright = onto(fit).containers[0].lines[2]
    assert [end[0] - start[0] for start, end in across.get_segments()] == close([0.4] * 4)
    assert [end[1] - start[1] for start, end in upright.get_segments()] == close([0.1] * 4)


def test_the_bands_and_residuals_are_those_of_statsmodels():
    peer = sm.OLS(Y, sm.add_constant(X)).fit()
    main, strip = page(LINE + "plot m1, residuals")
    at_end = peer.get_prediction([[1, 6]])
    assert band(main, 0, 6) == close(tuple(at_end.conf_int()[0]))
    assert band(main, 1, 6) == close(tuple(at_end.conf_int(obs=True)[0]))
    assert points(strip)[0][1] == close(peer.resid)
    assert (main.xaxis.label.get_visible(), strip.get_xlabel(), strip.get_ylabel()) == (
        False,
        "$x$ (s)",
        "residual (m)",
    )


@pytest.mark.parametrize(("words", "panels"), [("residuals", 1), ("fit, residuals", 2), ("residuals, log_y", 2)])
def test_residuals_stand_alone_unless_the_fit_is_asked_for(words, panels):
    assert len(page(f"{LINE}plot {words}")) == panels


def test_residuals_beneath_a_logarithmic_axis_are_in_units_of_u():
    u = np.array([0.1, 0.1, 0.2, 0.3, 0.3, 0.5])
    _, strip = page("m = fit y = a + b*x; plot m, log_y, residuals", x=X, y=(Y, u))
    assert points(strip)[0][1] == close(sm.WLS(Y, sm.add_constant(X), u**-2).fit().resid / u)


def test_rows_that_two_fits_share_are_drawn_once():
    (ax,) = page(LINE + 'm2 = fit y[2:] = c*x[2:] + d*x[2:]**2; plot m2, m1, labels = ["Late", "All"]')
    assert [each.shape for each in points(ax)] == [(2, 6)]
    assert [(x.min(), x.max()) for x, _ in curves(ax)] == [(3, 6), (1, 6)]
    assert legend(ax) == ["data", "Late", "All", "95% confidence band"]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("$x$ (s)", "$y$ (m)")


@pytest.mark.parametrize(("fits", "bands"), [(3, 3), (4, 0)])
def test_many_fits_have_no_bands(fits, bands):
    ax = onto([se.fit("y = a + b*x", {"x": X, "y": Y + shift}) for shift in range(fits)])
    assert sum("band" in each.get_label() for each in ax.collections) == bands


def test_series_take_the_first_unit_or_a_panel_of_their_own():
    upper, lower = page("t = [0, 1] s; T1 = [20, 30] °C; T2 = [300, 310] K; p = [1, 2] bar; plot t, T1, p, T2")
    assert points(upper)[1][1] == close([26.85, 36.85]) and points(lower)[0][1] == close([1, 2])
    assert upper.get_ylabel().endswith("(°C)") and lower.get_ylabel() == "$p$ (bar)" and len(legend(upper)) == 2


@pytest.mark.parametrize("second", ["t2 = [1, 2] min; T2 = [5, 6] K", "t2 = [1, 2, 3] min; T2 = [5, 6, 7] K"])
def test_series_may_each_have_their_own_x(second):
    (ax,) = page(f"t1 = [0, 30] s; T1 = [1, 2] K; {second}; plot t1, T1, t2, T2")
    assert points(ax)[1][:, 0] == close([60, 5])


@pytest.mark.parametrize(
    ("plot", "truth"),
    [
        ("x, y, curve = x**3/mean(x)", lambda x: x**3 / 3.5),
        ("x, y, curve = theory", lambda x: 3 * np.sin(x)),
        ("x, y, curve = f", lambda x: np.sqrt(x)),
        ("x[2:], y[2:], curve = exp(x/3)", lambda x: np.exp(x / 3)),
        ("1/x, y, curve = x**2", lambda x: x**-2.0),
        ("w, y, curve = w**2", lambda x: x**2),
        ("x, curve = 4", lambda x: 4 + 0 * x),
    ],
)
def test_a_curve_is_drawn_between_the_rows(plot, truth):
    (ax,) = page(f"theory = 3*sin(x); f(t) = sqrt(t); w = x ± 0.1; plot {plot}", x=X, y=Y)
    ((x, y),) = curves(ax)
    assert x.size >= 200 and y == close(truth(x))
    assert not points(ax) or (x.min(), x.max()) == close((points(ax)[0][0].min(), points(ax)[0][0].max()))


def test_curves_in_python():
    x, fit = se.measured(X, name="x"), se.fit("y = a + b*x", {"x": X, "y": Y})
    found = curves(onto(x, Y, curve=[np.sqrt, "sqrt(x)", se.formula("sqrt(t)"), np.sqrt(x)]))
    assert len(found) == 4 and all(x.size >= 200 and y == close(np.sqrt(x)) for x, y in found)
    x, y = curves(onto(fit, curve="b*x"))[1]
    assert y == close(np.polyfit(X, Y, 1)[0] * x)
    assert curves(onto(X[::-1], Y, curve=X[::-1] ** 2))[0] == close(np.array([X, X**2]))


def test_a_curve_takes_the_unit_of_the_data():
    ((x, y),) = curves(page(LINE + "plot x, y, curve = 200 [cm/s]*x")[0])
    assert y == close(2 * x)
    assert "the curve is" in refused(page, LINE + "plot x, y, curve = x")


def test_a_narrow_peak_is_reached_and_a_pole_is_not_crossed():
    (ax,) = page("x = [0, 1000]; plot x, curve = 1/(1 + ((x - 333.3)/0.5)**2)")
    assert curves(ax)[0][1].max() > 0.995 and 1 < ax.get_ylim()[1] < 1.3
    assert page("x = [0, 1]; plot x, curve = 1/(x - 0.333)**2")[0].get_ylim()[1] < 2e4
    ((x, y),) = curves(page("x = [0, 1]; plot x, curve = 1/(x - 0.333)")[0])
    assert np.isnan(y[np.searchsorted(x, 0.333)]) and np.isnan(y).sum() == 1


@pytest.mark.parametrize("axes", ["log_x", "log_x, log_y"])
def test_a_logarithmic_axis_draws_the_true_curve_and_keeps_a_row_at_zero(axes):
    s = session(DOSES)
    with pytest.warns(se.SymerrWarning, match="1 row at or below zero is off the logarithmic x axis"):
        (ax,) = drawn(s.run(f"plot {axes}")[0].blocks()[0])
    ((x, y),), (a, b, k) = curves(ax), (s[f"m.{name}"].value for name in "abK")
    between = np.sqrt(x[1:] * x[:-1])
    assert (y[1:] + y[:-1]) / 2 == close(a + b * between / (k + between), 1e-3)
    (edge,) = (line for line in ax.lines if line.get_marker() == "<")
    assert list(edge.get_ydata()) == [4] and ax.get_ylim()[0] < 4 and "$x$ = 0" in legend(ax)


def test_rows_below_a_logarithmic_axis():
    with pytest.warns(se.SymerrWarning, match="2 rows .* y axis"):
        ax = onto([1, 2, 3, 4], ([10, 0, -1, 1], 2), log_y=True)
    assert [list(line.get_xdata()) for line in ax.lines if line.get_marker() == "v"] == [[2, 3]]
    assert "$y$ ≤ 0" in legend(ax) and 0.5 < ax.get_ylim()[0] < 1
    assert "no y is positive" in refused(onto, [1, 2], [0, -1], log_y=True)


def test_axes_that_are_logarithmic_already_are_taken_as_such():
    with pytest.warns(se.SymerrWarning, match="logarithmic"):
        se.plot(session(DOSES)["m"], ax=Figure().add_subplot(xscale="log"))


@pytest.mark.parametrize("model", ["a/S + b", "K/(Vm*S) + 1/Vm", "(K + S)/(Vm*S)"])
def test_lineweaver_burk_on_either_scale(model):
    slope, intercept = np.polyfit(1 / S, 1 / V, 1)
    start = ENZYME + f"fit 1/v = {model}\n"
    (ax,) = page(start + "plot straight")
    ((x, y),) = curves(ax)
    assert points(ax)[0] == close(np.array([1 / S, 1 / V])) and y == close(intercept + slope * x, 1e-6)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("$1/S$ (L/mmol)", "$1/v$ (s)")
    ax, strip = page(start + "plot original, residuals")
    ((x, y),) = curves(ax)
    assert points(ax)[0] == close(np.array([S, V])) and y == close(1 / (intercept + slope / x), 1e-6)
    assert points(strip)[0][1] == close(V - 1 / (intercept + slope / S), 1e-4)
    ends = sm.OLS(1 / V, sm.add_constant(1 / S)).fit().get_prediction([[1, 1 / 16]]).conf_int()[0]
    assert band(ax, 0, 16) == close(tuple(1 / ends[::-1]), 1e-5)


@pytest.mark.parametrize(
    ("model", "x", "y"),
    [
        ("log(v) = log(A) - E/(8.314*S)", 1 / S, np.log(V)),
        ("log(v) = a + n*log(S)", np.log(S), np.log(V)),
        ("v**2 = a + b*S*S", S**2, V**2),
        ("S/v = S/Vm + K/Vm", S, S / V),
        ("v = a + b*S/z", S / X, V),
    ],
)
def test_other_straight_lines(model, x, y):
    ax = onto(se.fit(model, {"S": S, "v": V, "z": X}), straight=True)
    ((across, up),) = curves(ax)
    assert points(ax)[0] == close(np.array([x, y])) and up == close(np.polyval(np.polyfit(x, y, 1), across), 1e-6)


def test_a_band_that_crosses_a_pole_has_no_bound():
    (ax,) = page(f'load "{ROOT / "examples" / "leptin.csv"}"; fit 1/R = c1/S + c2; plot original')
    low, high = band(ax, 1, points(ax)[0][0].max())
    assert 0 < low < 1 and high > 10 * ax.get_ylim()[1] and ax.get_ylim()[1] < 6


def test_a_transformed_and_a_direct_fit_share_either_scale():
    s = session(ENZYME + "mm = fit v = Vm*S/(K + S)")
    top, k = s["mm.Vm"].value, s["mm.K"].value
    assert points(onto(s["lb"], s["mm"]))[0][1] == close(V)
    x, y = curves(onto(s["mm"], s["lb"], straight=True))[0]
    assert y == close((1 + k * x) / top)


def test_labels_hold_no_code():
    (ax,) = page("t = [1, 2, 3] s; N_c = [4, 5, 7]; plot t[1:], N_c[1:]")
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("$t$ (s)", "$N_{c}$")
    assert onto(1 / se.measured(X, name="T", unit="K"), Y).get_xlabel() == "$1/T$ (K⁻¹)"


@given(st.text(r"ab $\{}_^%#&~`'" + '"\n\0é', max_size=12), formulas)
@settings(max_examples=60)
def test_any_label_can_be_drawn(text, formula):
    labels = Labels(Style())
    label = labels.text([text, name_of(formula), name_of(text), text])
    for line in label.split("\n"):
        assert not matplotlib.cbook.is_math_text(line) or MathTextParser("path").parse(line).width > 0


def test_users_text_stays_text():
    with matplotlib.rc_context({"text.usetex": True}):
        ax = onto(X, Y, labels=["_a"], x_label=r"$5 or $6 \input{x}", y_label=r"$\lambda_1$ in 15 s", caption="50% {x}")
    shown = [ax.xaxis.label, ax.yaxis.label, ax.title, *ax.get_legend().get_texts()]
    assert [each.get_text() for each in shown] == [r"\$5 or \$6 \input{x}", "$λ_{1}$ in 15 s", "50% {x}", "_a"]
    assert not any(each.get_usetex() for each in shown)


@pytest.mark.parametrize(
    "plot", ["m, residuals", "m, log_x", "qq", "ellipse, a, b", "m.a*m.b", "m.a*m.b, budget", "y", "m.a, m.b", "two"]
)
def test_no_words_of_our_own_and_no_decimal_points(plot):
    start = "style words = false, decimal_comma\n" + DOSES.replace("y = [", "y = 0.01*[") + "z = x**2\n"
    found = texts(page(start + ("fit y = c*x + d*z; plot" if plot == "two" else f"plot {plot}"))[0])
    plain = [re.sub(r"\\[a-z]+|cov", "", text) for text in found]
    assert len(found) > 5 and not any(re.search(r"[a-z]{3}|\d\.\d", text) for text in plain), found


def test_a_report_draws_in_its_last_style():
    blocks = se.report("y = [0.1, 0.2]; plot y; style decimal_comma").blocks()
    (block,) = (each for each in blocks if hasattr(each, "draw"))
    assert "0,14" in texts(drawn(block)[0])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([-0.5, 0, 0.5], "−0.5 0.0 0.5"),
        ([10.0004, 10.0005, 10.0006], "10.0004 10.0005 10.0006"),
        ([0, 1e-4, 2e-4], "0.0000 0.0001 0.0002"),
        ([0, 2.5e-5, 5e-5], "0 2.5×10⁻⁵ 5.0×10⁻⁵"),
        ([0, 4e5, 8e5], "0 400000 800000"),
        ([0, 1e6, 2e6], "0 1×10⁶ 2×10⁶"),
        ([1700000000, 1700000100, 1700000200], "1700000000 1700000100 1700000200"),
        ([0.01, 0.1, 1], "0.01 0.1 1"),
        ([5e-7, 1e-6, 2e-6], "5×10⁻⁷ 10⁻⁶ 2×10⁻⁶"),
    ],
)
def test_ticks(values, expected):
    assert " ".join(tick_labels(values)) == expected


def test_colours_differ_on_the_callers_axes():
    ax = Figure().add_subplot()
    ax.plot(X, Y, label="mine")
    for shift in range(12):
        se.plot(se.fit("y = a + b*x", {"x": X, "y": Y + shift}), ax=ax, labels=f"run {shift}", residuals=True)
    assert len({to_hex(line.get_color()) for line in ax.lines if line.get_linestyle() == "-"}) == 13
    assert legend(ax) == ["mine", *(f"run {shift}" for shift in range(12)), "95% confidence band"]
    assert len(ax.figure.axes) == 2 and ax.get_ylim()[0] < Y[0] and ax.get_ylim()[1] > Y[-1] + 11


def test_a_later_plot_takes_the_units_of_the_axes_and_leaves_the_callers_label():
    ax = Figure().add_axes((0.1, 0.1, 0.8, 0.8), ylabel="Mine")
    se.plot(se.measured(X, unit="min", name="t"), Y, ax=ax)
    se.plot(se.fit("y = b*t", {"t": se.measured(60 * X, unit="s"), "y": Y}), ax=ax, residuals=True)
    assert points(ax)[1][0] == close(X) and (ax.get_xlabel(), ax.get_ylabel()) == ("$t$ (min)", "Mine")
    assert ax.get_position().y0 >= ax.figure.axes[1].get_position().y1
    assert "cannot join" in refused(se.plot, se.measured(X, unit="kg"), Y, ax=ax)


@pytest.mark.parametrize(("rows", "has_bars"), [(2000, True), (2001, False)])
def test_many_points_lie_beneath_the_curve(rows, has_bars):
    x = np.linspace(0, 1, rows)
    (ax,) = page("fit y = a + b*x; plot", x=x, y=(x + np.sin(1e4 * x), 0.7))
    dots, curve = ax.lines[0], ax.lines[-1]
    assert len(dots.get_xdata()) == rows and bool(ax.containers) == has_bars != dots.get_rasterized()
    assert dots.get_zorder() < curve.get_zorder() and dots.get_markersize() < 1.5


@pytest.mark.parametrize(
    "script",
    [
        LINE + "plot m1, residuals",
        LINE + 'plot m1, residuals, x_label = "' + "a long label " * 9 + '", y_label = "' + "a long label " * 5 + '"',
        "x = [1.0000001, 1.0000002, 1.0000009]; y = -1e-9*[1, 2.5, 2.6]; plot x, y",
        "x = [1e-249, 1e249]; plot x, x, log_x",
        "x = [1e-12, 1, 1e12]; plot x, x, 2*x, log_x, log_y",
        "x = [0, 10]; plot x, curve = [sin(9*x), cos(9*x)]",
        "a_rather_long_name = 1 ± 0.1; b = 2 ± 0.3; plot a_rather_long_name*b, budget",
        "t = [1, 2] s; a = [1, 2] m; b = [1, 2] kg; c = [1, 5] A; plot t, a, b, c",
    ],
)
def test_nothing_is_cut_off_or_covered(script):
    for ax in page(script):
        whole, box = ax.get_tightbbox(), ax.figure.bbox
        assert whole.x0 >= 0 and whole.y0 >= 0 and whole.x1 <= box.x1 and whole.y1 <= box.y1
        ticks = [each.get_window_extent() for each in ax.get_xticklabels()]
        others = [each.get_window_extent() for each in ax.get_yticklabels()]
        assert not any(a.overlaps(b) for a, b in pairwise(ticks))
        assert not any(each.overlaps(ax.yaxis.label.get_window_extent()) for each in others)
        for data in (*curves(ax), *points(ax)) if ax.get_legend() else ():
            assert not ax.get_legend().get_window_extent().count_contains(ax.transData.transform(data.T))


@pytest.mark.parametrize(("words", "p"), [("a, b", 0.95), ("ellipse, a, b, p = 99%", 0.99), ("region, a + 1j*b", 0.95)])
def test_the_region_of_two_results(words, p):
    (ax,) = page(f"a = 1 ± 0.1; b = 5 ± 2; plot {words}")
    x, y = ax.patches[0].get_xy().T
    assert ((x - 1) / 0.1) ** 2 + ((y - 5) / 2) ** 2 == close(np.full(x.size, stats.chi2.ppf(p, 2)))


def test_the_first_order_curve_is_students():
    x, y = curves(onto(se.measured(3, 0.5, dof=7)))[-1]
    assert y == close(stats.t.pdf(x, 7, 3, 0.5))


@pytest.mark.parametrize(
    ("plot", "cause"),
    [
        ("x, y[1:]", "same length"),
        ("x, y, residuals", "needs a fit"),
        ("m1, straight, original", "either"),
        ('m1, m1, labels = ["a"]', "2 labels, not 1"),
        ("m1, x_label = 3", "text in quotes"),
        (r'm1, y_label = "$\frac{a$"', "mathematics"),
        ("m1, y_lable = 3", "did you mean y_label"),
        ("m1, logx", "did you mean log_x"),
        ("m1, log_x = 3", "true or false"),
        ("m1, qq, budget", "one kind"),
        ('m1.a, labels = "a"', "fits or columns"),
        ("x, y, curve = [1, 2]*[[1, 2], [3, 4]]", "curve"),
        ('x, y, x, y_label = "a"', "2 panels"),
        ("x, y, log_y, curve = -1", "no positive value"),
        ("x, 1e250*y", "sizes from"),
        ("x, 1e-252*y", "sizes from"),
        ("m1, x, y, straight", "only fits"),
        ("x, m1.a", "single number"),
    ],
)
def test_bad_input_names_its_cause_and_line(plot, cause, tmp_path):
    (tmp_path / "a.png").write_text("old")
    message = refused(session, f'{LINE}plot {plot} to "a.png"', directory=tmp_path)
    assert cause in message and "2 |" in message and (tmp_path / "a.png").read_text() == "old"


def test_limits():
    assert "did you mean x_label" in refused(onto, X, Y, xlabel="t")
    assert len(legend(onto(X, *[Y] * 24, labels=list("abcdefghijklmnopqrstuvwx")))) == 24
    assert "24 series" in refused(onto, X, *[Y] * 25)
    columns = [se.measured(Y, unit=unit) for unit in ("m", "s", "kg", "A", "K", "mol", "V")]
    assert len(onto(X, *columns[:6]).figure.axes) == 6 and "6 panels" in refused(onto, X, *columns)
    assert "not a straight line" in refused(onto, se.fit("v = a*S/(K + S)", {"S": S, "v": V}), straight=True)


def test_a_figure_is_drawn_once_with_no_mathematics_in_its_ticks(monkeypatch):
    calls, draw = [], Figure.draw
    monkeypatch.setattr(Figure, "draw", lambda self, renderer: calls.append(self) or draw(self, renderer))
    se.report(LINE + "plot m1, residuals, log_y").render("typst")
    assert len(calls) == 1 and sorted({text for text in texts(calls[0].axes[0]) if "$" in text}) == [
        "$x$ (s)",
        "$y$ (m)",
    ]


def test_a_column_of_text_may_be_x():
    (ax,) = page('lab = ["PTB", "$1", "PTB"]; y = [1, 2, 3] ± 0.1; plot lab, y, curve = mean(y)')
    assert [each.get_text() for each in ax.get_xticklabels()] == ["PTB", r"\$1"] and ax.get_xlabel() == "lab"
    assert points(ax)[0][0] == close([0, 1, 0]) and set(curves(ax)[0][1]) == {2}
    names = [f"sample {count}" for count in range(41)]
    assert onto(names[:40], np.arange(40)).get_xticklabels()[0].get_rotation() == 90
    assert "40 labels" in refused(onto, names, np.arange(41)) and "only be the x" in refused(onto, [1, 2], names[:2])
    assert points(onto(["1 ± 0.1", "2 ± 0.1"], [3, 4]))[0][0] == close([1, 2])


def test_a_reciprocal_keeps_its_unit():
    (ax,) = page(ENZYME.replace("mmol/L", "ppm") + "plot straight")
    assert ax.get_xlabel() == "$1/S$ (ppm⁻¹)" and points(ax)[0][0] == close(1 / S)


def test_curves_with_one_label_are_one_entry_in_one_colour():
    ax = onto(X, Y, curve=[1, -1], labels=["Error", "Limits", "Limits"])
    assert legend(ax) == ["Error", "Limits"] and ax.lines[-1].get_color() == ax.lines[-2].get_color()


@pytest.mark.filterwarnings("error:Glyph")
def test_a_label_finds_a_font_that_has_its_letters():
    """Of Matplotlib's own fonts, only STIX has this one."""
    (ax,) = page(LINE + 'plot x, y, x_label = "\u306e", y_label = "Время"')
    assert len(ax.xaxis.label.get_fontfamily()) == 2 and len(ax.yaxis.label.get_fontfamily()) == 1
