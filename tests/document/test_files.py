"""Scripts in, and whole files out."""

import os
import stat
import subprocess
import sys

import pytest
from support import command, refused

import symerr as se
from symerr.document.files import replacing

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\u2028"])
def test_a_script_takes_any_line_ending(tmp_path, end):
    text = end.join(["# Title", "x = 2 +/- 0.1  # a comment", "2*x", ""])
    (tmp_path / "a.symerr").write_bytes(text.encode())
    for script in (text, 'run "a.symerr"'):
        assert se.Session(directory=tmp_path).run(script)[-1].value == 4
    assert "  3 | 2*" in refused(se.Session().run, text.replace("2*x", "2*"))


@posix
def test_a_draft_stands_beside_its_target_and_is_as_private(tmp_path):
    target = tmp_path / "a.txt"
    target.touch(0o640)
    with replacing(target) as draft:
        assert draft.parent == tmp_path.resolve() and not draft.stat().st_mode & 0o077
        draft.write_text("new")
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode), os.listdir(tmp_path)) == ("new", 0o640, ["a.txt"])


@posix
def test_only_a_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe.txt")
    assert "not a file" in refused(se.measured(1, 0.1).save, tmp_path / "pipe.txt")


# A limit on the size of files fails a write just as a full disk does.
EVERY_WRITER = """
import os, resource, matplotlib.figure, symerr as se
session = se.Session()
session.run('load "in.csv"; y = 2*x; fit y = a*x + b*x**2')
calls = {f"out.{end}": lambda name: se.table("in.csv", "y = 2*x", name) for end in ("csv", "xlsx", "parquet")}
calls |= {f"out.{end}": session["y"].save for end in ("txt", "tex", "html", "pdf", "docx")}
calls |= {f"out.{end}": lambda name: session.run(f'save "{name}"') for end in ("json", "symerr")}
calls["out.png"] = lambda name: session.run(f'plot to "{name}"')
for name in calls:
    with open(name, "w") as file:
        file.write("old")
resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))
for name, call in calls.items():
    try:
        call(name)
    except se.SymerrError as error:
        print(error.message.startswith(f"cannot write {name}: ") and open(name).read())
print(sorted(os.listdir()) == sorted(["in.csv", *calls]))
"""


@posix
def test_a_full_disk_is_an_error_and_loses_nothing(tmp_path):
    (tmp_path / "in.csv").write_text("x\n" + "".join(f"{row}.5\n" for row in range(2000)))
    done = subprocess.run([sys.executable, "-c", EVERY_WRITER], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == [*["old"] * 11, "True"], done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", [["eval", "1 + 1"], ["export", "2*x"]])
def test_output_to_a_full_disk(arguments):
    with open("/dev/full", "w") as full:
        run = [sys.executable, "-m", "symerr", *arguments]
        done = subprocess.run(run, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "error: cannot write the output: no space left on device\n")


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.txt", "out.pdf"])
def test_a_script_is_not_saved_as_something_else(tmp_path, name):
    done = command("eval", f'x = 2 +/- 0.1; save "{name}"', cwd=tmp_path)
    assert "the script as .symerr" in done.stderr and not os.listdir(tmp_path)
