import io
import json
import logging
import os
import subprocess
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from knncli import KnnWarning
from knncli.cells.conversion import Wanted, read_batches, read_table
from knncli.cells.table import ColumnType
from knncli.cli.app import app
from knncli.files.opening import open_source
from knncli.settings import InputOptions

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SAMPLES = Path(__file__).parent.parent / "sample_data"


@dataclass(frozen=True)
class Result:
    status: int
    out: str
    err: str

    @property
    def table(self):
        assert self.status == 0, self.err
        return pd.read_csv(io.StringIO(self.out))

    @property
    def text_table(self):
        assert self.status == 0, self.err
        return pd.read_csv(io.StringIO(self.out), dtype=str, keep_default_na=False)

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def samples():
    return SAMPLES


@pytest.fixture
def knncli(tmp_path, monkeypatch):
    """Runs a command in this process, in a folder that has the sample files."""
    for sample in SAMPLES.glob("*.csv"):
        (tmp_path / sample.name).write_bytes(sample.read_bytes())
    monkeypatch.chdir(tmp_path)

    def run(command, *more, stdin=None, columns=80):
        words = [*command.split(), *map(str, more)]
        done = CliRunner().invoke(
            app, words, input=stdin, env={"COLUMNS": str(columns)}, catch_exceptions=False
        )
        assert "has a fault" not in done.stderr, done.stderr
        return Result(done.exit_code, done.stdout, done.stderr)

    return run


@pytest.fixture
def write(tmp_path):
    """Writes a file, with " / " for a line break."""

    def write(name, text):
        (tmp_path / name).write_text(text.replace(" / ", "\n") + "\n", encoding="utf-8")
        return name

    return write


@pytest.fixture
def spawn(knncli):
    """Starts the real program, for what only a process shows: signals, pipes, terminals."""

    def spawn(command, *, env=None, **streams):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
        words = [sys.executable, "-m", "knncli", *command.split()]
        return subprocess.Popen(words, env={**os.environ, **(env or {})}, text=True, **streams)

    return spawn


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes, and give the path."""

    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return save


@pytest.fixture
def read(saved):
    """Read every column of a training file."""

    def read(content, *, name="data.csv", types=None, **options):
        with open_source(saved(content, name), InputOptions.checked(options)) as source:
            fixed = {name: ColumnType(cells) for name, cells in (types or {}).items()}
            return read_table(source, Wanted(dict.fromkeys(source.columns) | fixed))

    return read


@pytest.fixture
def stream(saved):
    """Read a query file's batches."""

    def stream(content, types, *, written=(), **options):
        with open_source(
            saved(content, "q.csv"), InputOptions(**options), expected=types
        ) as source:
            return list(read_batches(source, Wanted(types, written)))

    return stream


@pytest.fixture
def small_chunks(monkeypatch):
    """Make a few hundred bytes behave like many megabytes."""
    monkeypatch.setattr("knncli.files.csv.lines.CHUNK_BYTES", 96)
    monkeypatch.setattr("knncli.files.csv.delimited._STRETCH_BYTES", 48)


@pytest.fixture
def notes(caplog):
    caplog.set_level(logging.INFO, "knncli")
    return caplog


@pytest.fixture
def warned(recwarn):
    """Gives the warnings so far, as the command words them."""
    warnings.simplefilter("always", KnnWarning)
    return lambda: "\n".join(str(w.message.args[0]) for w in recwarn if w.category is KnnWarning)
