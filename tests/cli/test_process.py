"""The real program: signals, pipes and terminals."""

import os
import pty
import resource
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

IRIS = "iris.csv iris_queries.csv -t species"
SHOW_CURSOR = "\x1b[?25h"


@pytest.fixture
def long_job(tmp_path):
    """Takes minutes, since a power of 2.5 gets no help from a product or a tree."""
    points = np.random.default_rng(0).integers(1000, size=(60_000, 30))
    np.savetxt(
        tmp_path / "big.csv",
        points,
        "%d",
        ",",
        header=",".join(f"c{i}" for i in range(30)),
        comments="",
    )
    return "predict big.csv --leave-one-out -t c0 -p 2.5"


@pytest.fixture
def starting_with(tmp_path):
    """An environment in which Python runs some code before the program."""

    def starting_with(code):
        (tmp_path / "sitecustomize.py").write_text(code)
        return {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}

    return starting_with


def read_terminal(descriptor, until=None):
    text = ""
    while until is None or until not in text:
        try:
            text += os.read(descriptor, 4096).decode(errors="replace")
        except OSError:  # The program has ended.
            break
    return text


def test_a_small_job_imports_neither_numba_nor_scipy_nor_rich(spawn):
    out, err = spawn(
        "predict iris.csv iris_queries.csv -t species", env={"PYTHONPROFILEIMPORTTIME": "1"}
    ).communicate()
    imported = {line.split("|")[-1].strip() for line in err.splitlines()}
    assert len(out.splitlines()) == 4
    assert imported & {"pandas", "numba", "scipy", "rich"} == {"pandas"}


def test_help_does_not_import_pandas(spawn):
    out, err = spawn("predict --help", env={"PYTHONPROFILEIMPORTTIME": "1"}).communicate()
    assert "knncli predict sales.csv" in out
    assert "click" in err and "pandas" not in err


@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGHUP, 129)]
)
def test_a_long_job_shows_progress_and_a_signal_stops_it_cleanly(
    spawn, long_job, tmp_path, sent, status
):
    (tmp_path / "out.csv").write_text("old")
    before = set(tmp_path.iterdir())
    ours, theirs = pty.openpty()
    process = spawn(f"{long_job} -o out.csv", stderr=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    assert "Predicting" in read_terminal(ours, until="Predicting")
    process.send_signal(sent)
    screen = read_terminal(ours)
    assert "Traceback" not in screen and SHOW_CURSOR in screen
    assert process.wait() == status
    assert ((tmp_path / "out.csv").read_text(), set(tmp_path.iterdir())) == ("old", before)


INTERRUPTED_IMPORT = """
import signal, sys, time

class Finder:
    def find_spec(name, *_):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except BaseException:
                {reaction}

sys.meta_path.insert(0, Finder)
"""


@pytest.mark.parametrize(
    ("module", "reaction"),
    [
        ("click", "raise"),
        ("click", "raise ImportError from None"),
        ("click", "time.sleep(600)"),
        ("pandas", "raise ImportError from None"),
    ],
)
def test_ctrl_c_is_silent_whatever_an_import_makes_of_it(spawn, starting_with, module, reaction):
    code = INTERRUPTED_IMPORT.format(module=module, reaction=reaction)
    process = spawn(f"predict {IRIS}", env=starting_with(code))
    assert (process.communicate(), process.returncode) == (("", ""), 130)


def test_a_hangup_is_ignored_under_nohup(spawn):
    process = spawn(
        "neighbors diabetes.csv --leave-one-out -k 5",
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN),
    )
    process.stdout.readline()  # The rest is more than a pipe holds, so it is still running.
    process.send_signal(signal.SIGHUP)
    process.communicate()
    assert process.returncode == 0


def test_a_system_without_sighup_can_start(spawn, starting_with):
    code = "import signal; del signal.SIGHUP"
    assert spawn("--version", env=starting_with(code)).wait() == 0


def test_notes_stay_out_of_the_results_when_standard_error_is_closed(spawn, knncli):
    process = spawn(f"predict {IRIS}", preexec_fn=lambda: os.close(2))
    assert (process.communicate()[0], process.returncode) == (knncli(f"predict {IRIS}").out, 0)


def test_a_file_is_written_when_every_standard_stream_is_closed(spawn, knncli):
    process = spawn(
        f"predict {IRIS} -o out.csv",
        preexec_fn=lambda: os.closerange(0, 3),
        env={"PYTHONPROFILEIMPORTTIME": "1"},  # C code that writes to descriptor 2
    )
    assert (process.wait(), Path("out.csv").read_text()) == (0, knncli(f"predict {IRIS}").out)


def test_results_for_a_closed_standard_output_are_an_error(spawn):
    process = spawn(f"predict {IRIS}", preexec_fn=lambda: os.close(1))
    assert "standard output: it is closed.\nPass -o" in process.communicate()[1]
    assert process.returncode == 1


@pytest.mark.parametrize("size", ["0", "²"])
def test_a_screen_size_that_makes_no_sense_is_ignored(spawn, knncli, size):
    process = spawn(f"explain {IRIS}", env={"COLUMNS": size, "LINES": size})
    assert process.communicate()[0] == knncli(f"explain {IRIS}", columns=100).out


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_wide_table_needs_few_more_addresses_than_a_narrow_one(spawn, starting_with):
    """A `ulimit -v` counts them. How many the libraries take varies with the machine."""
    code = """
import os
leave = os._exit
os._exit = lambda status: (os.write(2, open("/proc/self/status", "rb").read()), leave(status))
"""

    def gigabytes(width):
        row = ",".join(["1.25"] * width)
        Path("t.csv").write_text("\n".join([row] * 500))
        command = "neighbors t.csv --no-header --query 1=1 --no-contributions --threads 2"
        process = spawn(command, env=starting_with(code))
        err = process.communicate()[1]
        assert process.returncode == 0, err
        return int(err.split("VmPeak:")[1].split()[0]) / 2**20

    assert gigabytes(2000) < gigabytes(2) + 2


@pytest.mark.parametrize("format", ["csv", "table"])
def test_a_closed_pipe_is_silent(spawn, format):
    process = spawn(f"neighbors diabetes.csv --leave-one-out -k 50 -q --format {format}")
    process.stdout.readline()
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 141)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    "command", [f"predict {IRIS}", "tune-k iris.csv -t species --save s.toml", "--help"]
)
def test_a_full_standard_output_is_named(spawn, command):
    with Path("/dev/full").open("w") as full:
        process = spawn(command, stdout=full)
    assert "cannot write standard output: No space left" in process.stderr.read()
    assert (process.wait(), Path("s.toml").exists()) == (1, False)


def test_a_pipe_that_cannot_be_copied_names_the_temporary_folder(spawn, tmp_path):
    process = spawn(
        "predict - --leave-one-out -t species",
        stdin=subprocess.PIPE,
        env={"TMPDIR": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    err = process.communicate(Path("iris.csv").read_text())[1]
    assert f"cannot write a copy of standard input in {tmp_path}" in err


@pytest.mark.parametrize(("environment", "colored"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_a_table(spawn, environment, colored):
    ours, theirs = pty.openpty()
    environment = {"TERM": "xterm", "NO_COLOR": "", **environment}
    process = spawn("predict iris.csv iris_queries.csv -t species", stdout=theirs, env=environment)
    os.close(theirs)
    screen = read_terminal(ours)
    assert (process.wait(), "100%" in screen, "\x1b[36m" in screen) == (0, True, colored)


def test_an_ascii_locale_changes_nothing(spawn):
    process = spawn(
        "explain iris.csv iris_queries.csv -t species", env={"PYTHONIOENCODING": "ascii"}
    )
    assert ("→" in process.communicate()[0], process.returncode) == (True, 0)


def test_the_shell_can_complete_an_option(spawn):
    words = {
        "_KNNCLI_COMPLETE": "bash_complete",
        "COMP_WORDS": "knncli predict --neigh",
        "COMP_CWORD": "2",
    }
    assert spawn("", env=words).communicate()[0].split() == ["plain,--neighbor-weights"]


@pytest.mark.parametrize(
    ("command", "top", "above"),
    [
        ("predict textbook.csv - -t response", "x1,x2\n", 1),
        ("predict textbook.csv - -t response --format jsonl", "Export\n\nx2;x1\n", 0),
        ("neighbors textbook.csv - -t response -k 1 --ties first", "", 1),
        ("outliers textbook.csv - -t response", "x1,x2\n", 1),
        ("impute textbook.csv - -t response", "x1,x2\n", 1),
    ],
)
def test_each_query_on_an_open_pipe_is_answered_before_the_next_is_sent(
    spawn, knncli, command, top, above
):
    queries = [line.replace(",", ";" if ";" in top else ",") for line in ("0,1\n", "3,\n", "1,5\n")]
    process, answers = spawn(command, stdin=subprocess.PIPE), []
    watchdog = threading.Timer(60, process.kill)
    watchdog.start()
    for line in [*top.splitlines(keepends=True), *queries]:
        process.stdin.write(line)
        process.stdin.flush()
        if line in queries:
            answers += [process.stdout.readline() for _ in range(1 + above * (not answers))]
    watchdog.cancel()
    assert process.communicate()[0] == "" and process.returncode == 0
    assert "".join(answers) == knncli(command, stdin=top + "".join(queries)).out


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        (["color,x,z", "#f00,1,2"], None),
        (["color,x,z", "", "red,,"], None),
        (["color,x,z", ",cm,kg", "red,1,2"], None),
        (["color,x,z", "red,1"], 1),
        (["colour,xx,zz"], 1),
    ],
)
def test_an_open_pipe_is_not_waited_on_once_a_line_is_a_query_or_a_fault(
    spawn, write, lines, status
):
    write("t.csv", "color,x,z,y / red,1,2,1.5 / red,2,2,2.5 / #f00,3,1,3.5")
    with spawn("predict t.csv - -t y --format jsonl", stdin=subprocess.PIPE) as process:
        watchdog = threading.Timer(60, process.kill)
        watchdog.start()
        for line in lines:
            print(line, file=process.stdin, flush=True)
            time.sleep(0.5)
        assert process.wait() == status if status else "prediction" in process.stdout.readline()
        watchdog.cancel()
