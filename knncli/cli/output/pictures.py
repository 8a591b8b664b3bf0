"""The file of `--plot`. matplotlib is imported only if there is one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import PurePath
from typing import Any

from knncli.errors import UsageError
from knncli.files.destinations import replacing

# Makes a figure with the `plots` module.
Draw = Callable[[Any], Any]


@contextmanager
def open_picture(path: str | None) -> Iterator[Callable[[Draw], None]]:
    """Opened before the work, so that a path which cannot be written fails at once."""
    if not path:
        yield lambda _: None
        return
    format = PurePath(path).suffix.lower().removeprefix(".") or "png"
    if format not in ("png", "svg"):
        raise UsageError(f"--plot cannot draw {path}.\nGive a name that ends in .png or .svg.")
    if find_spec("matplotlib") is None:
        raise UsageError(
            '--plot needs matplotlib.\nInstall it, or in a checkout run: pip install ".[plot]"'
        )
    from knncli.views import plots

    with replacing(path) as stream:
        yield lambda draw: plots.save(draw(plots), stream, format)
