import contextlib
import html
import re
import shutil
import subprocess
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import make_interp_spline
from support import ROOT, SPHERICITY, close, command, formulas, refused, session, small_inputs

import symerr as se

EXAMPLES = sorted((ROOT / "examples").glob("*.symerr"))
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


def right_sides(text, introduction):
    """The right sides of the equation that follows this sentence, as text in the language."""
    block = text[text.index(introduction) :].split(":\n", 1)[1].split("\n\n")[0]
    return [" ".join(side.split()) for side in block.split("=")[1:]]


@settings(max_examples=30)
@given(formulas, small_inputs, st.sampled_from([0, 0.7, -0.95]))
def test_the_printed_formulas_give_the_computed_u(text, inputs, r):
    a, b = se.correlated([inputs["a"], inputs["b"]], corr=r)
    result = se.formula(f"h = {text}; y = h*(1 + c)")(a=a, b=b, c=inputs["c"])
    printed = str(se.derive(result)).replace("ln(", "log(")
    expected = (result.u / (result.value if "relative form" in printed else 1)) ** 2
    known = {name: value for name, (value, _) in inputs.items()} | {f"u_{name}": u for name, (_, u) in inputs.items()}
    known |= {"y": result.value, "h": result.value / (1 + known["c"]), "cov_ab": r * a.u * b.u}
    symbolic = re.sub(r"cov\(., .\)", "cov_ab", right_sides(printed, "For this model")[0])
    f = se.formula(re.sub(r"u(²?)\((.)\)", r"u_\2\1", symbolic))
    assert f(**{name: known[name] for name in f.inputs}).value == close(expected, rel=1e-7)
    for worked in right_sides(printed, "With the values put in")[:2]:
        assert se.formula(worked.removesuffix(" u(y)"))().value == close(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (SPHERICITY, "S = 4·π/(4·π/3)^(2/3) · V^(2/3)/A"),
        (SPHERICITY, "(u(S)/S)² = (2/3 · u(V)/V)² + (u(A)/A)² − 4/3 · cov(V, A)/(V·A)"),
        ("d = a - b", "u²(d) = u²(a) + u²(b) − 2·cov(a, b)"),
        ("r = d/2; area = pi*r**2", "(u(area)/area)² = (2·u(d)/d)²"),
        ("r = sqrt(x**2 + y**2)", "∂r/∂x = x/r"),
        ("y = 0.1*(x - z)", "y = 0.1·(x − z)"),
        ("y = x + 0*z", "u²(y) = u²(x)"),
        ("y = root(y*exp(y) = x)", "y·exp(y) = x"),
    ],
)
def test_formulas_read_as_a_person_writes_them(text, line):
    assert line in [each.strip() for each in str(se.derive(text)).splitlines()]


def test_numbers_go_in_with_units_and_brackets():
    printed = str(se.derive(se.formula("y = a*cos(t)*(T -> K)")(a="-3 ± 0.1 m", t="60 ± 1 deg", T="20 ± 1 degC")))
    assert all(text in printed for text in ("(-3 m)", "tan(60°) × 0.01745 rad", "293.15 K"))


def test_names():
    latex = se.derive("Tabs = theta_0*x1*rate", symbols={"rate": r"\dot{m}_\mathrm{in}"}).render("latex")
    assert all(text in latex for text in (r"T_{\mathrm{abs}}", r"\theta _{0}", "x_{1}", r"\dot{m}_{\mathrm{in}}"))
    assert "cannot hold" in refused(se.derive, "y = x", symbols={"x": r"\input{secret}"})


@pytest.mark.parametrize("text", ["*".join(f"(x{i} + 1)" for i in range(300)), "sin(x*" * 100 + "x" + ")" * 100])
def test_a_large_model_gets_its_budget_instead(text):
    f = se.formula(text)
    printed = str(se.derive(f(**dict.fromkeys(f.inputs, (0.9, 1e-4)))))
    assert "too long to print" in printed and "budget" in printed


def test_a_fit_is_derived():
    (found,) = session("x = [1, 2, 4, 5]; y = [2, 3, 7, 8]; fit y = a + b/x").run("derive fit")
    assert all(text in str(found) for text in ("design matrix", "0.25", "u²(a) + (u(b)/x)² + 2·cov(a, b)/x"))


def document(path):
    return se.report(path.read_text(encoding="utf-8"), directory=path.parent)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_each_example_makes_a_pdf_and_latex_that_compiles(example, tmp_path):
    found = document(example)
    found.save(tmp_path / "typst.pdf")
    assert (tmp_path / "typst.pdf").read_bytes().startswith(b"%PDF")
    if shutil.which("pdflatex"):
        found.save(tmp_path / "a b.tex")
        assert b"Overfull \\hbox" not in compiled(tmp_path, "a b.tex")


def compiled(folder, name):
    done = subprocess.run(["pdflatex", "-halt-on-error", name], cwd=folder, input=b"", capture_output=True)
    assert done.returncode == 0, done.stdout[-1000:]
    return done.stdout


HOSTILE = r"""\input{secret} & 100% a_b a*b <script>c</script> $5 #panic("e") [g] @i ~j^ {k, l} "l" // m ü 中"""


def test_a_report_brackets_a_measurement_inside_a_formula():
    assert "R·(10 ± 0.1)²" in se.report("R = 2 ± 0.1; P = R*(10 ± 0.1)**2").render()


def test_a_report_shows_what_was_also_written_to_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = se.report('x = 2 ± 0.1; y = x**2; plot y, budget to "y.png"; derive y to "y.txt"').render()
    assert "[Figure" in page and "The model is" in page and "y.png" not in page
    assert {path.name for path in tmp_path.iterdir()} == {"y.png", "y.txt"}


@pytest.fixture(scope="module")
def hostile():
    return se.report(
        f"## {HOSTILE}\n# {HOSTILE}\nα_β = 2 ± 0.1 ‰; 长度 = 3 ± 1 Å\nstyle decimal_comma\nderive α_β*长度"
    )


def test_users_text_stays_text(hostile, tmp_path):
    page = hostile.render("html", whole=True)
    assert html.escape(HOSTILE) in page and "<script" not in page and "http" not in page
    hostile.save(tmp_path / "a.docx")
    body = zipfile.ZipFile(tmp_path / "a.docx").read("word/document.xml").decode()
    assert HOSTILE in html.unescape(re.sub("<[^>]*>", "", body)) and "<m:oMath" in body
    hostile.save(tmp_path / "a.pdf")  # #panic would stop it


@needs_latex
def test_users_text_stays_text_in_latex(hostile, tmp_path):
    hostile.save(tmp_path / "a.tex")
    assert b"secret" not in compiled(tmp_path, "a.tex").replace(b"put{secret", b"")


@given(
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\n"), max_size=12)
    | st.text('\\"#[]$*_-+=/.:; 1a', max_size=8)
)
def test_any_comment_compiles_in_typst(tmp_path_factory, comment):
    with contextlib.suppress(se.SymerrError):
        path = tmp_path_factory.getbasetemp() / "comment.pdf"
        se.report(f"# a\n#\n# {comment}\n## {comment}\nx = 1 ± 0.1").save(path)
        assert path.stat().st_size


def test_a_failed_report_leaves_the_old_file(tmp_path):
    (tmp_path / "a.symerr").write_text("x = 1 +/- 0.1\nderive log(-x)")
    (tmp_path / "a.md").write_text("old")
    assert command("report", "a.symerr", "-o", "a.md", cwd=tmp_path).returncode == 1
    assert (tmp_path / "a.md").read_text() == "old"


def test_a_report_is_checked_and_keeps_warnings():
    printed = str(se.report("x = [1, 2, 3]; y = [2, 4.1, 5.9]; fit y = a + b*x; z = predict(x = 9); 1/a"))
    assert "extrapolates" in printed and "Monte Carlo" in printed


def test_one_row_of_a_column_is_derived_by_the_columns_formula():
    """In the last row, v is 1.5, and its slopes by the three rows of x are -1/4, -1/4 and 1/4."""
    s = session("x = [1, 2, 3] ± 0.1 m\nk = 2 ± 0.1\ny = k*x**2\nv = x/mean(x)")
    of_y, of_v = (str(se.derive(s[name][2])) for name in "yv")
    assert "y = k·x²" in of_y and "(0.1/2)²" in of_y and "y = 18.0 ± 1.5 m²" in of_y
    assert "cov(x, x_bar)" in of_v and "v = 1.500 ± 0.043" in of_v


@pytest.mark.parametrize(("function", "order"), [("interp", 1), ("spline", 3)])
@pytest.mark.parametrize("point", [0.5, 2.5, 6.0])
def test_a_value_from_a_table_is_derived_from_its_neighbours(function, order, point):
    knots, heights = [0, 1, 3, 4, 7], [1, 3, 2, 6, 5]
    curve = make_interp_spline(knots, np.eye(5), order, bc_type="natural" if order == 3 else None)(point)
    s = session(f"T = {knots}\nV = {heights} ± 0.1\nz = 2*{function}({point}, T, V)")
    text = str(se.derive(s["z"]))
    assert "s = (" in text and "T_" in text and "V_" in text and ("M_" in text) == (order == 3)
    variance = right_sides(text, "With the values put in")[-3].split()[0]
    assert float(variance) == close(0.04 * curve @ curve, rel=1e-3)
    assert float(text.split("z = ")[-1].split()[0]) == close(2 * curve @ heights, abs=0.006)
