"""Whole reports: what a script puts on the page, and what it keeps off it."""

import re
import shutil
import subprocess
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, close, command, refused, session

import symerr as se
from symerr.document.formulas import formula
from symerr.document.latex import LatexMath
from symerr.document.model import Style
from symerr.document.signs import OPERATORS, SIGNS
from symerr.reports.expressions import typeset

WORD = {"w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main"}
PRODUCT = "x = 2 ± 0.1\ny = 3*x\n"


def page(script, format="text", **style):
    return se.report(script).render(format, **style)


def latex(node):
    return LatexMath(Style()).math(node).replace(" ", "")


def error_of(script):
    with pytest.raises(se.SymerrError) as caught:
        se.report(script)
    return caught.value


def column(count):
    return f"x = {list(range(1000, 1000 + count))}\n"


def saved_in_every_format(report, folder):
    """Each must compile, or parse."""
    for ending in ("pdf", "docx", "tex", "html", "md", "txt", "typ"):
        report.save(folder / f"a.{ending}")
    if shutil.which("pdflatex"):
        done = subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=folder, input=b"", capture_output=True)
        assert done.returncode == 0 and b"Overfull \\hbox" not in done.stdout, done.stdout[-1000:]
    with zipfile.ZipFile(folder / "a.docx") as archive:
        return {name: ElementTree.fromstring(archive.read(name)) for name in archive.namelist() if "media" not in name}


@pytest.mark.parametrize(
    ("comment", "expected"),
    [
        ("It is **{y}**.", "<p>It is <strong>6.00\u00a0±\u00a00.30</strong>.</p>"),
        ("*a* and `b*c`, 2*x*y and x**2*y**2", "<p><em>a</em> and <code>b*c</code>, 2*x*y and x**2*y**2</p>"),
        ("- a\n#   - b", "<ul><li><p>a</p>\n\n<ul><li><p>b</p></li></ul></li></ul>"),
        ("3. a\n# 4. b", '<ol start="3"><li><p>a</p></li><li><p>b</p></li></ol>'),
        ("a\n# -----\n# b\n\n# c\n#     d", "<p>a</p>\n\n<p>b</p>\n\n<p>c d</p>"),
        (r"$5 or 6 $, {1, 2}, \{y\}, \emph{y}", r"<p>$5 or 6 $, {1, 2}, {y}, \emph{y}</p>"),
        ("<b>a</b> [b](c.txt)", "<p>&lt;b&gt;a&lt;/b&gt; b (c.txt)</p>"),
        ("# A\n## B\n### C\n# ## D", "<h1>A</h1>\n\n<h2>B</h2>\n\n<h3>C</h3>\n\n<h2>D</h2>"),
    ],
)
def test_comments_are_markdown(comment, expected):
    assert page(f"hide x = 2 ± 0.1\nhide y = 3*x\n# {comment}", "html").strip() == expected


def test_a_result_in_a_sentence_is_that_of_its_place_or_else_of_the_end():
    text = page("# First {y}.\nhide x = 2 ± 0.1\nhide y = 3*x\n# Then {y}.\nhide x = 5 ± 0.1\n# Last {y/3}.")
    assert text.split("\n\n") == ["First 15.00 ± 0.30.", "Then 6.00 ± 0.30.", "Last 5.00 ± 0.10."]


def test_a_named_fit_is_mentioned_before_it_is_made_and_needs_no_prefix():
    text = page("# Slope {m.b}.\nx = [1, 2, 3]; y = [2, 4.1, 6]\nm = fit y = a + b*x\nq = 2*m.b\nderive m, short")
    assert text.startswith("Slope 2.000 ± 0.058.") and "q = 2·b = " in text


def test_a_result_in_a_sentence_is_checked():
    assert "First order fails" in page("hide x = 1 ± 0.8\n# It is {exp(x)}.")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("# It is {z}.", "z is not defined"),
        ("# It is {log(-x)}.", "log"),
        (r"# So $\frac{1}{2$.", "without its }"),
        (r"# So $x^$.", "must follow ^"),
        (r"# So $x_a_b$.", "two _"),
        (r"# So $\left( x$.", r"without its \right"),
        (r"# So $\alpha is small.", "never closed"),
        ("# $$ x = 1", "never closed"),
        ("# $" + "{" * 40 + "x" + "}" * 40 + "$", "40 deep"),
        ("# $" + "x" * 5001 + "$", "5,000"),
        ("# - - - - - a", "4 deep"),
        ("show x*[1, 2], [1, 2, 3]", "2 rows, but"),
        ("show x, [1, 2]", "single result"),
        ('show x, caption = "{z}"', "z is not defined"),
        ('show x, caption = "$x^$"', "must follow"),
        ("style paper = a9", "paper is one of"),
        ("style round = down", "round is one of"),
        ("style words = maybe", "true or false"),
        ("style date = 2026", "text in quotes"),
    ],
)
def test_bad_input_is_refused_with_its_line(line, cause):
    error = error_of(f"{PRODUCT}# Some prose\n{line}\ny")
    assert cause in error.message and error.line == 4


def test_just_within_the_limits():
    assert page("# - - - - a\n#\n# $" + "{" * 39 + "x" + "}" * 39 + "$ $" + "x" * 5000 + "$").count("x") == 5001


@pytest.mark.parametrize(
    ("name", "shown"),
    [("decay", r"T_1 = ln\(2\)/lambda_1 = 4\d\.\d ± \d\.\d s"), ("certificate", "Drift of the calibrator")],
)
def test_whole_scripts(tmp_path, name, shown):
    script = ROOT / "tests" / "data" / "scripts" / f"{name}.symerr"
    saved_in_every_format(se.report(script.read_text(encoding="utf-8"), directory=script.parent), tmp_path)
    text = (tmp_path / "a.txt").read_text(encoding="utf-8")
    assert re.search(shown, text) and not re.search(r"[*${}]|\.csv|\w\[|counts\(|both\.\w|Analysis of variance", text)


def test_bad_prose_leaves_the_old_file(tmp_path):
    (tmp_path / "a.symerr").write_text("x = 1 +/- 0.1\n# It is {y}.")
    (tmp_path / "a.docx").write_text("old")
    done = command("report", "a.symerr", "-o", "a.docx", cwd=tmp_path)
    assert done.returncode == 1 and "2 | # It is {y}." in done.stderr and (tmp_path / "a.docx").read_text() == "old"


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        (r"T = \ln 2/\lambda", r"T=\ln\,2/\lambda"),
        (r"-\frac12 (a - b)^2", r"-\frac{1}{2}(a-b)^{2}"),
        (r"\bar x_i^2 \leq \sqrt[3]{y}", r"\bar{x}_{i}^{2}\le\sqrt[3]{y}"),
        (r"2{,}5\,\mathrm{kg}", r"2{,}5\,\mathrm{kg}"),
        (r"\left|\frac{a}{b}\right| \in [0, 1)", r"\left\lvert\frac{a}{b}\right\rvert\in[0,1)"),
    ],
)
def test_mathematics_is_written_anew(typed, written):
    assert latex(formula(typed, [])) == written


def test_an_unknown_command_stays_text():
    with pytest.warns(se.SymerrWarning, match=r"line 1: \\input"):
        assert r"\input" not in page(r"# $\input{a.tex}$", "latex")


def test_every_sign_compiles(tmp_path):
    signs = " ".join(rf"$a \{name} b$ $a^\{name}$" for name in (OPERATORS | SIGNS).values())
    more = r"""$x'^2$ $20^\circ$ $\{a\}$ $\|a\|$ $a; b!$ $\frac{[}{)}$ $\text{#panic("a") 5 \%}$ $\begin{pmatrix}
# 1 & 2 \\ 3 & 4\end{pmatrix}$ $$ a &= 1 \\ [b] &= 2 \\ + 3 $$ $$x$$
# $\begin{cases} 1 & x < 0 \\ [2] & x > 0 \end{cases}$"""
    parts = saved_in_every_format(se.report(f"# {signs} {more}"), tmp_path)
    assert "⇌" in "".join(parts["word/document.xml"].itertext())


PIECES = [
    *"x2^_{}()[]|,.-+=' &;#\"@/*!<",
    "\\\\",
    r"\frac",
    r"\sqrt",
    r"\left(",
    r"\right]",
    r"\bar",
    r"\text",
    r"\sum",
]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=7).map(" ".join))
def test_any_mathematics_is_refused_or_compiles(tmp_path_factory, text):
    try:
        report = se.report(f"# $${text}$$ and $a {text} b$")
    except se.SymerrError as error:
        assert error.line == 1
    else:
        report.save(path := tmp_path_factory.getbasetemp() / "mathematics.pdf")
        assert path.stat().st_size


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("N[17:]", r"N_{i\ge17}"),
        ("x[2:5]", r"x_{2\ldots4}"),
        ("x[-1]", "x_{n-1}"),
        ('constant("alpha")**2', r"\alpha^{2}"),
        ("mean(counts(N))", r"\bar{N}"),
        ("log((p + 1 [bar])/1 [bar])", r"\ln\left(\frac{p+1\,\mathrm{bar}}{1\,\mathrm{bar}}\right)"),
        ("-(a - b)*c/(d + 1) -> m", r"-\frac{(a-b)\,c}{d+1}"),
        ("a - (b - c)", "a-(b-c)"),
        ("a/(b/c)", r"\frac{a}{\frac{b}{c}}"),
        ("(-a)**2", "(-a)^{2}"),
        ("if(x > 0, x, -x)", r"\begin{cases}x&x>0\\{}-x&x\le0\end{cases}"),
        ("bg.N", r"N_{\mathrm{bg}}"),
    ],
)
def test_expressions_hold_no_code(typed, written):
    assert latex(typeset(typed)) == written


def test_a_definition_ends_in_its_value_once():
    assert page(f"{PRODUCT}y").split("\n\n") == ["  x = 2.00 ± 0.10    (1)", "  y = 3·x = 6.00 ± 0.30    (2)"]
    assert "k = 2·π = 6.28319" in page("k = 2*pi")
    assert "x = 0.567 ± 0.036" in page("a = 1 ± 0.1\nsolve x*exp(x) = a for x")


def test_what_is_hidden_or_meant_for_the_prompt_stays_out(tmp_path):
    (tmp_path / "a.csv").write_text("t\n11\n12")
    script = 'hide load "a.csv"\nhide k = 17 ± 1\ny = k*t\nderive y, short\nsave "b.json", y'
    text = se.report(script, directory=tmp_path).render()
    assert "187" in text and not re.search(r"a\.csv|b\.json|17\.0|derive|\b11 +12\b", text)


def test_the_warning_of_a_hidden_statement_goes_to_the_author():
    with pytest.warns(se.SymerrWarning):
        assert page("hide y = sqrt([1, -1])\n# a") == "a"


def test_everything_is_numbered_and_captioned():
    text = page(
        "# | a |\n# | - |\n# | 1 |\n#\n# Table: Mine.\n\n# Table: Of $x$.\nx = [1, 2] ± 0.1\n# $$a = b$$\n"
        'y = 2*x\nplot x, y, caption = "A *plot*."\nshow x'
    )
    labels = re.findall(r"Table \d: \w+|Figure \d: A plot|\(\d\)$", text, re.M)
    assert labels == [
        "Table 1: Mine",
        "Table 2: Of",
        "(1)",
        "(2)",
        "Table 3: Values",
        "Figure 1: A plot",
        "Table 4: Values",
    ]


@pytest.mark.parametrize(
    ("script", "count", "shown"),
    [("", 9, 9), ("", 28, 28), ("", 200, 200), ("", 201, 10), ("show x", 2000, 2000), ("show x", 2001, 10)],
)
def test_tables_are_whole_up_to_their_length(script, count, shown):
    text = page(column(count) + script)
    assert len(set(re.findall(r"\b[123]\d{3}\b", text))) == shown and ("rows are shown" in text) == (shown < count)


def test_a_column_has_its_power_of_ten_in_its_header():
    assert re.search(
        r"x \(10⁻⁶ m²\) +u\(x\) \(10⁻⁶ m²\)\n.*\n +1\.50 +0\.10", page("hide x = [1.5e-6, 2e-6] ± 1e-7 m^2\nshow x")
    )


@pytest.mark.parametrize(("count", "tables"), [(9, 1), (14, 2)])
def test_a_table_too_wide_for_small_type_comes_in_parts(count, tables):
    latex = se.show({f"x_{at}": [1234.5678, 2] for at in range(count)}).render("latex")
    assert latex.count(r"\begin{tabular}") == latex.count("$x_{0}$") == tables and f"x_{{{count - 1}}}" in latex


def test_a_column_that_gains_its_u_appears_once(tmp_path):
    (tmp_path / "a.csv").write_text("h (m),kind\n1.5,Zn\n2.5,Ga")
    text = se.report('load "a.csv"\nh = h ± 0.1', directory=tmp_path).render()
    assert text.count("h (m)") == 1 and "u(h) = 0.10 m" in text and "Zn" in text


def test_a_difference_of_temperatures_is_printed_in_degrees():
    text = page("# Δ°C\nT = [20, 30] ± [0.1, 0.2] °C\nd = T[1] - T[0]")
    assert text.count("Δ") == 1 and "10.00 ± 0.22 °C" in text


def test_typed_readings_appear():
    assert re.search(r"t \(s\) +20.05 +19.92 +20.10", page("t = readings([20.05, 19.92, 20.1]) s"))


def test_a_derivation_repeats_nothing_that_stands_just_above():
    script = "a = 2 ± 0.1; b = 3 ± 0.1; y = a*b\n"
    assert page(f"{script}derive y").count("y = a·b") == 1 and page(f"{script}# So.\nderive y").count("y = a·b") == 2


@pytest.mark.parametrize(
    ("script", "pairs"),
    [
        ("a = 2 ± 0.1; b = 3 ± 0.1; x = [1, 2] ± 0.1", []),
        ("a = 2 ± 0.1; b = 3 ± 0.1; x = [1, 2] ± 0.1; corr(a, b) = 0.5", ["cov(a, b)"]),
        ("x = [1, 2] ± 0.1; a = mean(x); b = 3 ± 0.1", ["cov(a, x)"]),
    ],
)
def test_a_column_is_derived_with_only_the_covariances_that_it_has(script, pairs):
    assert re.findall(r"cov\(.*?\)", page(f"{script}; y = a*x + b; derive y, short")) == pairs


def test_a_fit_that_is_derived_at_once_is_set_out_once():
    assert page("x = [1, 2, 3]; y = [2, 4.1, 6]\nfit y = a + b*x\nderive fit, short").count("y = a + b·x") == 1


def test_a_derivation_names_a_mean_and_says_which_rows_are_summed():
    s = session("N = [1, 2, 3, 4] ± 0.1; m = mean(N); w = sum(N[2:]) + m*mean(N[N > 1.5][::2])")
    assert "w = sum(N[2:4]) + m·mean(N_chosen)" in str(se.derive(s["w"])).replace(" · ", "·")


@pytest.mark.parametrize(
    ("unit", "working"), [("°C", "sqrt(0.08 K²) = 0.28 Δ°C"), ("°F", "sqrt(0.02469 K²) = 0.1571 K = 0.28 Δ°F")]
)
def test_temperatures_are_worked_in_kelvins(unit, working):
    """0.08 × (5/9)² is 0.02469."""
    assert working in str(se.derive(session(f"a = 10 ± 0.2 {unit}; b = 3 ± 0.2 {unit}; d = a - b")["d"]))


def test_names_in_a_note_are_typeset():
    latex = page("x_1 = [1, 2, 3]; y = [2, 4.1, 5.9]; fit y = a + b*x_1; z = predict(x_1 = 9)", "latex")
    assert "extrapolates" in latex and r"x\_1" not in latex


def test_no_words_of_our_own():
    script = (
        f'style words = false, table = "Tabelle"\n{PRODUCT}z = [1, 2] ± 0.1; w = 4 ± 1\nderive y*w\nshow x, y, k = 2'
    )
    assert set(re.findall(r"[A-Za-z]{3,}", page(script))) == {"Tabelle", "cov", "sqrt"}


def test_without_words_a_caution_goes_to_the_author():
    with pytest.warns(se.SymerrWarning, match="First order fails"):
        assert "First" not in page("x = 1 ± 0.8\ny = exp(x)", words=False)


@pytest.mark.parametrize(
    ("u", "digits", "expected"),
    [
        (0.149, 1, "0.2"),
        (0.1, 1, "0.1"),
        (3 * 0.1, 2, "0.30"),
        (0.1001, 2, "0.11"),
        (0.991, 2, "1.0"),
        (0.41, "pdg", "0.5"),
    ],
)
def test_rounding_up(u, digits, expected):
    assert se.measured(5, u).format(digits, round="up").split(" ± ")[1] == expected


def test_only_uncertainties_are_rounded_up():
    assert re.search(r"x +1\.23 +0\.13", se.show({"x": se.measured(1.231, 0.121)}).render(round="up"))


def test_options_of_the_page_outlast_a_way_of_writing_numbers():
    s = session('style author = "A", round = up\nstyle concise\nstyle k = 2\nstyle words = false')
    assert s.context.style == Style(author="A", round="up", k=2, words=False)
    s.run("style")
    assert s.context.style == Style()


def test_show_expands():
    """Student's t at 95% for 4 degrees of freedom is 2.776."""
    x = se.measured(10, 0.1, dof=4, unit="m")
    assert re.search(r"x +10\.00 +0\.10 +2\.78 +0\.28 +m", str(se.show({"x": x}, expanded=True)))
    assert re.search(r"U\(x\)\n.*\n1\.00 +0\.20", page("style k = 2\nhide x = [1, 2] ± 0.1\nshow x"))
    assert "matrix" in refused(se.show, {"A": [[1, 2], [3, 4]]})


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_show_writes_every_digit_to_a_spreadsheet(tmp_path, ending):
    x = se.measured([1 / 3, 2 / 3], [0.01, 0.02], unit="m")
    se.show({"kind": ["=1+1", "Ga"], "x": x}, k=2, to=tmp_path / f"t.{ending}")
    table = se.load(tmp_path / f"t.{ending}")
    assert table["x"].value == close(x.value) and table["x"].u == close(x.u) and table["x"].unit == "m"
    assert table["kind"][0].lstrip("'") == "=1+1"


def test_a_derivation_and_a_table_are_typeset_with_no_code():
    x = se.measured([1, 2], 0.1)
    assert "x^{2}" in se.show({"x**2": x**2}).render("latex") and "x**2" in str(se.show({"x**2": x**2}))
    assert "derive" not in se.derive(3 * x).render("html") and "derive" in str(se.derive(3 * x))


def test_show_writes_a_table_to_include(tmp_path):
    se.Session(directory=tmp_path).run(f'{PRODUCT}show x, y, caption = "Of $x$" to "t.tex"')
    text = (tmp_path / "t.tex").read_text()
    assert r"\begin{tabular}" in text and "Of $x$" in text and "documentclass" not in text


@pytest.mark.parametrize(("paper", "twips"), [("a4", 11906), ("letter", 12240), ("a5", 8391)])
def test_every_format_has_the_paper_the_footer_and_fitted_columns(tmp_path, paper, twips):
    script = (
        f'# # Title\nstyle paper = {paper}, author = "A & B", date = "1 May", footer = "No. #7_a"\n'
        f"# | a | b |\n# | - | - |\n# | c | {'many words ' * 30} |\n{column(150)}y = x ± sqrt(x)\n"
        f"z = {' + '.join(f'sqrt(y[{at}])' for at in range(12))}\nshow x, y, y**2, y**3, 1/y"
    )
    parts = saved_in_every_format(se.report(script), tmp_path)
    body, name = parts["word/document.xml"], f"{{{WORD['w']}}}w"
    assert body.find(".//w:pgSz", WORD).get(name) == str(twips)
    widths = [[int(each.get(name)) for each in grid] for grid in body.iterfind(".//w:tblGrid", WORD)]
    assert widths[0][1] > 5 * widths[0][0] and all(sum(each) < twips - 1600 for each in widths)
    assert "No. #7_a" in "".join(parts["word/footer.xml"].itertext()) and "A & B" in "".join(body.itertext())
    size = re.search(rb"width: ([\d.]+)mm", (tmp_path / "a.typ").read_bytes())
    assert float(size[1]) == close(twips / 1440 * 25.4, abs=0.1) and f"{paper}paper" in (tmp_path / "a.tex").read_text()
    assert (tmp_path / "a.txt").read_text().startswith("Title\nA & B\n1 May\n")


def test_shown_columns_do_not_come_back_without_their_correlations(tmp_path):
    x, w = se.measured([1, 2], 0.1), se.measured([3, 4], 0.2)
    se.show({"x": x, "y": 2 * x, "w": w, "z": se.measured(5, 1) * np.array([1, 2])}, to=tmp_path / "t.csv")
    table = se.load(tmp_path / "t.csv")
    assert (2 * table["w"]).u == pytest.approx([0.4, 0.4]) and table["y"].u == pytest.approx([0.2, 0.2])
    for name in "xyz":
        with pytest.raises(se.SymerrError, match="correlated"):
            _ = table[name].sum().u


def test_a_caption_may_follow_prose_at_once():
    assert "Table 1: The times." in str(se.report("# They were read by eye.\n# Table: The times.\nt = [1, 2] s"))


def test_a_column_that_is_renamed_appears_once():
    assert "Absorbance" not in page("Absorbance = [0.1, 0.2]; A = Absorbance")


@pytest.mark.parametrize(
    "script",
    [
        "m = readings([1, 2, 3, 5, 6, 7], by = [1, 1, 1, 2, 2, 2])\n# The means are {m}.",
        "m = readings([1, 2, 3])\nlist",
        "x = [1, 2, 3, 1, 2, 3]; y = [1, 2, 4, 2, 5, 7]; g = [1, 1, 1, 2, 2, 2]\nfit y = b*x by g",
    ],
)
def test_every_expanded_uncertainty_has_the_factor_of_its_dof(script):
    text = se.report(f"style expanded\n{script}").render()
    assert "k = 4.30" in text and "k = 1.96" not in text  # Student's t for 2 dof
