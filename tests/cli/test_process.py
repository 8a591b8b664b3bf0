"""The real program: signals, pipes and terminals."""

import os
import pty
import signal
from pathlib import Path

import numpy as np
import pytest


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
    assert "typer" in err and "pandas" not in err


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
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
    assert "Traceback" not in read_terminal(ours)
    assert process.wait() == status
    assert ((tmp_path / "out.csv").read_text(), set(tmp_path.iterdir())) == ("old", before)


@pytest.mark.parametrize("format", ["csv", "table"])
def test_a_closed_pipe_is_silent(spawn, format):
    process = spawn(f"neighbors diabetes.csv --leave-one-out -k 50 -q --format {format}")
    process.stdout.readline()
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 141)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("command", ["predict", "explain", "predict -o /dev/full"])
def test_a_full_disk_is_an_error(spawn, command):
    with Path("/dev/full").open("w") as full:
        process = spawn(f"{command} iris.csv iris_queries.csv -t species -q", stdout=full)
    assert ("No space left" in process.stderr.read(), process.wait()) == (True, 1)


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
        "_KNNCLI_COMPLETE": "complete_bash",
        "COMP_WORDS": "knncli predict --neigh",
        "COMP_CWORD": "2",
    }
    assert spawn("", env=words).communicate()[0].split() == ["--neighbor-weights"]
