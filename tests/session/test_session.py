import json
import math
import os
import pickle
import re
import shlex
import statistics
import sys

import pytest
from support import ROOT, SPHERICITY, close, command, pair, refused, session

import symerr as se
from symerr.cli.main import main
from symerr.session.commands import COMMANDS
from symerr.session.commands.topics import TOPICS

CELLS = f"V = 96 ± 16.1; A = 130 ± 15.8; {SPHERICITY}"


def test_definitions_and_functions_stay_live():
    s = session("f(a) = c*a; y = f(x); x = 1 ± 0.1; c = 2")
    assert pair(s["y"]) == (2, 0.2)
    for text, expected in (("x = 3 ± 0.5", (6, 1)), ("c = 4", (12, 2)), ("g(a) = a + 1; f(a) = g(a)", (4, 0.5))):
        s.run(text)
        assert pair(s["y"]) == expected
    s.run("g(a) = 10*a")
    assert pair(s["y"]) == (30, 5)


@pytest.mark.parametrize(
    "text", ["x = log(-1)", "x = y", "x = 1 +", "corr(x, z) = 2", "x = sqrt(0 ± 1)", "f(a) = f(a)", "delete z, w"]
)
def test_a_failed_statement_changes_nothing(text):
    s = session("x = 2 ± 0.3; z = 1 ± 0.4; corr(x, z) = 1; f(a) = 2*a; y = f(x) + z")
    before = s["y"]
    assert refused(s.run, text)
    assert (s["y"] - before).u == 0 and s["y"].u == close(1)


def test_correlations_arrive_one_by_one():
    s = session("a = 0 ± 1; b = 0 ± 1; c = 0 ± 2; y = a + b + c; corr(a, b) = 0.9; cov(b, c) = 1.8")
    assert "impossible" in refused(lambda: s["y"])
    s.run("corr(c, a) = 0.9")
    assert s["y"].u == close(math.sqrt(6 + 1.8 + 3.6 + 3.6))
    s.run("delete corr(a, c), corr(c, b); a = 0 ± 2")
    assert s["y"].u == close(math.sqrt(9 + 3.6))
    assert "computed from" in refused(s.run, "corr(y, a) = 0.1")


def test_a_long_chain_of_definitions():
    s = session("\n".join(f"y{i + 1} = y{i} + 1" for i in reversed(range(3000))) + "\ny0 = 0 ± 1")
    assert pair(s["y3000"]) == (3000, 1)


def test_a_column_takes_an_uncertainty_under_its_own_name():
    s = se.Session()
    s["h"] = [1.0, 2.0]
    s.run("y = 2*h; h = h ± 0.1; h = h ± 0.2")
    assert s["y"].u.tolist() == [0.4, 0.4]


def test_command_words_are_names_too():
    assert [each.value for each in se.Session().run("list = 2; fit = 3; load = fit*list; load; list")] == [6, 2]


def test_a_clause_may_follow_its_command_at_once(tmp_path):
    s = session("x = [1, 2, 3, 4]; start = [2.1, 3.9, 6.2, 7.8]; to = 2 ± 0.1; fit start = a + b*x", directory=tmp_path)
    s.run('plot to "fit.png"; derive to "fit.md"')
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fit.md", "fit.png"]
    assert s.run("residuals with p = 0.9")[0].p == 0.9
    assert s.run("budget to + 1")[0].rows[0].name == "to"


@pytest.mark.parametrize("name", [*COMMANDS, *TOPICS])
def test_the_examples_in_help_run(name, tmp_path):
    example = COMMANDS[name].example if name in COMMANDS else TOPICS[name][1]
    s = se.Session(directory=tmp_path)
    for result in s.run(example):
        assert str(result) and json.dumps(result.to_json(), allow_nan=False)
    assert example.splitlines()[-1] in str(s.run(f"help {name}")[0])


@pytest.mark.parametrize("name", COMMANDS)
def test_help_explains_each_option_and_clause(name):
    spec = COMMANDS[name]
    explained = {word for term in spec.options for word in term.split(", ")}
    assert {*re.findall(r"\[, (\w+) =", spec.usage), *spec.clauses} <= explained
    assert spec.about.endswith(".")


def test_every_function_has_help():
    s = se.Session()
    for name in str(s.run("help functions")[0]).partition("Also:")[2].rstrip(".").split(","):
        assert f"{name.strip()}(" in str(s.run(f"help {name.strip()}")[0])


@pytest.mark.parametrize("name", ["eval", "run", "report", "table", "export"])
def test_the_example_of_a_subcommand_runs(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gc.freeze", lambda: None)
    (tmp_path / "lab.symerr").write_text("r = 2 +/- 0.1; pi*r**2")
    (tmp_path / "falls.csv").write_text("h,t,u_t\n1,0.45,0.01\n")
    with pytest.raises(SystemExit):
        main([name, "--help"])
    program, *arguments = shlex.split(capsys.readouterr().out.partition("example:")[2])
    assert (program, arguments[0], main(arguments)) == ("symerr", name, 0)


def test_the_correlation_of_errors_is_not_taken_for_that_of_data():
    s = session("x = [1, 2, 3]; y = [1, 2, 4] ± 0.1; z = [2, 4, 7] ± 0.1")
    assert "pearson" in refused(s.run, "corr(x, y)") and "pearson" in refused(s.run, "cov(y, x)")
    with pytest.warns(se.SymerrWarning, match="pearson"):
        assert s.run("corr(y, z)")[0].value.tolist() == [0, 0, 0]
    assert s.run("corr(y, y + z)")[0].value == close([0.5**0.5] * 3)
    assert s.run("corr(value(y), x)")[0].value == close(statistics.correlation([1, 2, 3], [1, 2, 4]))


def test_a_saved_script_repeats_the_work_from_another_folder(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "data.csv").write_text("x\n1\n3\n")
    s = session('load "data.csv"; y = mean(x ± 0.2)', directory=tmp_path)
    assert refused(s.run, "y = log(-1)") and refused(s.run, 'save "data.csv"')
    s.run('save "elsewhere/work.symerr"')
    assert pair(session('run "elsewhere/work.symerr"', directory=tmp_path)["y"]) == close(pair(s["y"]))


@pytest.mark.parametrize(
    "text", ['load "a.csv"', 'save "a.json"', 'run "a"', 'report "a.md"', 'derive x to "a.md"', 'plot x to "a.png"']
)
def test_a_session_without_files(text, tmp_path):
    assert "may not" in refused(session, f"x = 1 ± 0.1; {text}", files=False, directory=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_hosts_caps():
    assert "rows" in refused(session, "x = [1, 2, 3]; y = 1", max_rows=2)
    assert "1,000" in refused(session, "x = 1 ± 1; monte_carlo x, trials = 2000", max_trials=1000)


def test_the_first_example():
    printed = command("run", ROOT / "examples" / "sphericity.symerr").stdout
    assert all(text in printed for text in ("S = 0.78 ± 0.13", "Uncertainty budget", "4/3 · cov(V, A)", "249.1 µm⁵"))
    assert "Monte Carlo" not in printed


def test_json_and_exit_status():
    first, second = json.loads(command("eval", f"{CELLS}; S; 1/(1 ± 0.6)", "--json").stdout)["results"]
    assert first == {"kind": "quantity", "name": "S", "unit": "", "dof": None, "method": "linear"} | {
        "value": close(0.7799287460349501),
        "u": close(0.1287994645985433),
    }
    assert second["check"]["ok"] is False
    failed = command(stdin="x = 2 ± 1\nx\nlog(-x)")
    assert (failed.returncode, failed.stdout) == (1, "x = 2.0 ± 1.0\n") and failed.stderr.startswith("error: log")
    assert command("nonsense").returncode == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_scripts_as_editors_save_them(encoding, tmp_path):
    (tmp_path / "a.symerr").write_bytes("x = 2 ± 0.1 µm\r\nx²\r\n".encode(encoding))
    assert str(se.Session(directory=tmp_path).run('run "a.symerr"')[0]) == "4.00 ± 0.40 µm²"


def test_a_terminal_without_unicode():
    done = command("eval", "x = 2 ± 0.1 um; budget x**2; derive x**2", env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert done.stdout.isascii() and "4.00 +/- 0.40 um^2" in done.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_the_repl(tmp_path):
    import pexpect

    environment = {**os.environ, "SYMERR_HISTORY": str(tmp_path / "history"), "TERM": "xterm", "NO_COLOR": "1"}
    environment["PROMPT_TOOLKIT_NO_CPR"] = "1"
    repl = pexpect.spawn(sys.executable, ["-m", "symerr"], env=environment, cwd=tmp_path, encoding="utf-8", timeout=60)

    def typed(keys, answer):
        repl.expect_exact("\x1b[?2004h")  # the editor is ready
        repl.send(keys)
        repl.expect_exact(answer)

    typed("\x1b[200~radius = 2 +/- 0.1\narea = pi*radius**2\x1b[201~\r", "area = 12.6 ± 1.3")
    typed("area = 2radius\r", "to multiply")
    typed("radiu\t", "s")
    repl.send("\r")
    repl.expect_exact("radius = 2.00 ± 0.10")
    typed("x = [1,\r2]\r", "x = [1, 2]")
    typed("monte_carlo area*exp(sin(area)), trials = 2e8\r", "Ctrl-C stops")
    repl.sendintr()
    repl.expect_exact("Interrupted")
    typed("list\r", "12.6 ± 1.3")
    typed("\x1b[A\r", "12.6 ± 1.3")
    typed("plot area\r", "plot-1.png")
    typed('save "work.symerr"\r', "Saved")
    typed("quit\r", "\n")
    repl.expect(pexpect.EOF)
    assert "area = pi*radius**2" in (tmp_path / "work.symerr").read_text(encoding="utf-8")
    assert "+list" in (tmp_path / "history").read_text(encoding="utf-8")


def test_a_session_can_be_pickled():
    restored = pickle.loads(pickle.dumps(session("x = [1, 2, 6] ± 0.1\ny = 2*max(x)")))
    assert pair(restored["y"]) == close((12, 0.2))


def test_neither_loaded_data_nor_a_script_is_written_over(tmp_path, capsys):
    (data := tmp_path / "d.csv").write_text("# raw\nx\n1\n2\n")
    assert "would replace d.csv" in refused(session, 'load "d.csv"; show 2*x to "./d.csv"', directory=tmp_path)
    (script := tmp_path / "lab.txt").write_text("x = 1 ± 0.1\n", encoding="utf-8")
    assert main(["report", str(script), "-o", str(script)]) == 1 and "replace its script" in capsys.readouterr().err
    assert (data.read_text(), script.read_text(encoding="utf-8")) == ("# raw\nx\n1\n2\n", "x = 1 ± 0.1\n")
