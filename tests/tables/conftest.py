import logging

import pytest

from knncli.tables import InputOptions, Source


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

    def read(content, *, name="data.csv", kinds=None, **options):
        with Source(saved(content, name), InputOptions(**options)) as source:
            return source.read(source.columns, kinds=kinds or {})

    return read


@pytest.fixture
def stream(saved):
    """Read a query file's batches."""

    def stream(content, types, *, written=(), **options):
        with Source(saved(content, "q.csv"), InputOptions(**options), expected=types) as source:
            return list(source.batches(types, written=written))

    return stream


@pytest.fixture
def small_chunks(monkeypatch):
    """Make a few hundred bytes behave like many megabytes."""
    monkeypatch.setattr("knncli.tables.lines.CHUNK_BYTES", 96)
    monkeypatch.setattr("knncli.tables.delimited._STRETCH_BYTES", 48)


@pytest.fixture
def notes(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("knncli"), "propagate", True)
    caplog.set_level(logging.INFO, "knncli")
    return caplog
