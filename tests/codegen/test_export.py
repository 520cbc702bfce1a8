import csv
import math
import re
import shutil
import subprocess

import pytest
from support import by_mpmath, close, refused, session

import symerr as se
from symerr.algebra.functions import BY_SPELLING
from symerr.codegen.c_names import is_taken_in_c

ARITIES = {row.name: row.arity for row in BY_SPELLING.values() if row.is_common and row.name not in ("gamma", "acosh")}
TEXT = " + ".join(f"{k + 1}*{name}({', '.join('xy'[:arity])})" for k, (name, arity) in enumerate(ARITIES.items()))
TEXT += " + acosh(1 + x) - -x**2 + y**x + cbrt(-y)*(2/3)"
INPUTS = {"x": (0.4, 0.01), "y": (0.7, 0.02)}


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def printed_by(*arguments, cwd):
    return subprocess.run(arguments, cwd=cwd, capture_output=True, text=True, check=True, timeout=180).stdout


def in_python(code, name, arguments, folder):
    scope = {}
    exec(code, scope)
    return scope[name](*arguments)


def in_c(code, name, arguments, folder):
    call = f"double u, v = {name}({', '.join(map(str, arguments))}, &u);"
    (folder / "a.c").write_text(f'{code}#include <stdio.h>\nint main(void) {{ {call} printf("%.17g %.17g", v, u); }}')
    printed_by("gcc", "-std=c99", "-Wall", "-Werror", "a.c", "-lm", "-o", "a.out", cwd=folder)
    return printed_by(folder / "a.out", cwd=folder).split()


def in_matlab(code, name, arguments, folder):
    (folder / f"{name}.m").write_text(code)
    call = f"[v, u] = {name}({', '.join(map(str, arguments))}); printf('%.17g %.17g', v, u)"
    return printed_by("octave", "--no-gui", "--no-history", "-q", "--eval", call, cwd=folder).split()


def in_excel(code, name, arguments, folder):
    rows = [line.split("\t") for line in code.splitlines()]
    rows[1][1:], rows[2][1:] = arguments[:2], arguments[2:4]
    for row, covariance in zip(rows[3:], arguments[4:]):
        row[1] = covariance
    with (folder / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    profile = f"-env:UserInstallation={(folder.parent / 'office').as_uri()}"
    printed_by("soffice", profile, "--headless", "--convert-to", "csv", "--outdir", "out", "a.csv", cwd=folder)
    return next(row[1:] for row in csv.reader((folder / "out" / "a.csv").read_text().splitlines()) if row[0] == name)


@pytest.mark.parametrize(
    "run",
    [
        in_python,
        *(
            pytest.param(run, marks=needs(p))
            for run, p in ((in_c, "gcc"), (in_matlab, "octave"), (in_excel, "soffice"))
        ),
    ],
)
def test_exported_code_runs(run, tmp_path):
    def result(text, arguments, **options):
        code = se.export(f"f = {text}", run.__name__[3:], **options)
        return tuple(map(float, run(code, "f", arguments, tmp_path)))

    assert result(TEXT, [*INPUTS["x"], *INPUTS["y"]]) == close(by_mpmath(TEXT, INPUTS), rel=1e-11)
    # The names are keywords in these languages, and the constant's source is written into the code.
    found = result("if/lambda*(1 ± 0.1) # */ \\", [6, 0.3, 2, 0.1, 0.01], covariances=True)
    assert found == close((3, math.sqrt(0.03 + 0.09)))
    assert result("x**p", [-2, 0.1, 3, 0]) == close((-8, 1.2))


def test_a_quantity_is_exported_as_a_function_of_its_sources():
    (code,) = session("a = 1 ± 0.1 m; b = 50 ± 4 cm; y = a + b").run("export y")
    assert in_python(code.text, "y", [2, 0.03, 10, 4], None) == close((2.1, 0.05)) and "b in cm" in code.text


@pytest.mark.parametrize("text", ["y = x - mean(x)", "y = root(y**3 = x)", "y = gamma(x)"])
def test_what_cannot_be_exported(text):
    assert refused(se.export, text, "c")


@needs("gcc")
def test_c_avoids_every_name_of_math_h(tmp_path):
    (tmp_path / "a.c").write_text("#include <math.h>\n")
    header = printed_by("gcc", "-D_GNU_SOURCE", "-E", "-dD", "-P", "a.c", cwd=tmp_path)
    declared = re.findall(r"^#define ([A-Za-z]\w*)|^ ?extern [\w ]*\b([a-z]\w*) \(", header, re.MULTILINE)
    names = {*(macro or function for macro, function in declared), "signgam", "float_t"}
    assert len(names) > 300 and not [name for name in names if not is_taken_in_c(name)]
    code = se.export("logb = NAN*sinf + HUGE_VAL*M_LN2", "c")
    assert float(in_c(code, "logb_", [2, 0, 3, 0, 4, 0, 5, 0], tmp_path)[0]) == 26


def test_code_for_correlated_inputs_cannot_be_called_without_their_covariance():
    scope = {}
    exec(se.export(session("a = 1 ± 0.1; b = 2 ± 0.1; corr(a, b) = 0.5; y = a - b")["y"]), scope)
    assert scope["y"](1, 0.1, 2, 0.1, 0.005) == close((-1, 0.1))
    with pytest.raises(TypeError, match="cov_a_b"):
        scope["y"](1, 0.1, 2, 0.1)


def test_the_parts_of_a_loaded_result_do_not_pass_for_its_inputs(tmp_path):
    (tmp_path / "in.csv").write_text("a,u_a\n1,0.1\n2,0.1\n")
    se.table(tmp_path / "in.csv", "y = a**2", tmp_path / "out.csv")
    assert "loaded from a table" in refused(se.export, 2 * se.load(tmp_path / "out.csv")["y"][0])
