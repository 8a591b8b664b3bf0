"""Standard error: what was understood, notes, warnings and progress."""

import logging
import os
import re
import sys
import textwrap
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import click

from knncli.errors import KnnWarning
from knncli.notes import Count
from knncli.views.escaping import escaped

# Seconds before a job counts as long enough for a progress bar.
PATIENCE = 1.0


def say(message: str, label: str = "") -> None:
    """A line break in a message is its own; any other control character is a user's."""
    lines = list(map(escaped, message.split("\n")))
    text = "\n".join(_wrapped(line, len(label) + 2 if label else 0) for line in lines)
    color = {"error": "red", "warning": "yellow"}.get(label)
    prefix = click.style(f"{label}: ", fg=color, bold=True) if label else ""
    with suppress(OSError):  # A closed standard error must not cost the results.
        click.echo(
            prefix + text, file=sys.stderr, color=False if os.environ.get("NO_COLOR") else None
        )


def _wrapped(line: str, taken: int) -> str:
    """A terminal would break it in mid-word. A command stays whole, and a flag with its value."""
    try:
        width = os.get_terminal_size(sys.stderr.fileno()).columns
    except (OSError, ValueError, AttributeError):
        return line
    if "knncli " in line or width < 40:
        return line
    bound = re.sub(r"--[\w-]+ ('[^']*')?", lambda flag: flag[0].replace(" ", "\0"), line)
    parts = textwrap.wrap(
        "\0" * taken + bound, width, break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(parts)[taken:].replace("\0", " ")


class Messages(logging.Handler):
    """Prints notes and warnings: after the summary, and with counts added up over batches."""

    @contextmanager
    def shown(self, *, quiet: bool, is_typed: bool) -> Iterator[None]:
        """`is_typed` says that a table is being typed, where a bar would be in the way."""
        self.quiet, self.has_bars = quiet, not (quiet or is_typed)
        self._begun = False
        self.summary: list[str] = []
        self._waiting: list[tuple[int, str]] = []
        self._counts: dict[tuple[int, Count], int] = {}
        log = logging.getLogger("knncli")
        log.setLevel(logging.WARNING if quiet else logging.INFO)
        log.addHandler(self)
        try:
            with warnings.catch_warnings(action="always", category=KnnWarning):
                warnings.showwarning = self._show_warning
                yield
            self.begin([])
        finally:
            log.removeHandler(self)

    def begin(self, summary: Iterable[str]) -> None:
        """Prints the summary, then all that has been held back."""
        self._begun = True
        for text in summary:
            self.summary.append(text)
            self.note(text)
        counts = [
            (level, str(replace(count, number=n))) for (level, count), n in self._counts.items()
        ]
        for level, text in [*self._waiting, *counts]:
            self._print(level, text)
        self._waiting, self._counts = [], {}

    def note(self, text: str) -> None:
        if not self.quiet:
            say(text)

    def emit(self, record: logging.LogRecord) -> None:
        self._take(record.levelno, record.msg)

    def _show_warning(self, message: Warning | str, *_: object, **__: object) -> None:
        self._take(logging.WARNING, message.args[0] if isinstance(message, KnnWarning) else message)

    def _take(self, level: int, message: object) -> None:
        if isinstance(message, Count):
            key = level, replace(message, number=0)
            self._counts[key] = self._counts.get(key, 0) + message.number
        elif self._begun:
            self._print(level, str(message))
        else:
            self._waiting.append((level, str(message)))

    @staticmethod
    def _print(level: int, text: str) -> None:
        say(text, "warning" if level >= logging.WARNING else "")


messages = Messages()


class ProgressBar:
    """Appears on a terminal once a job has run for a while, and leaves no trace."""

    def __init__(self, title: str, fraction: Callable[[], float | None] | None = None) -> None:
        """The bar asks `fraction` how much is done, or else goes by `update`."""
        self._title, self._done = title, 0.0
        self._fraction = fraction or (lambda: self._done)
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)

    def __enter__(self) -> "ProgressBar":
        if messages.has_bars and sys.stderr.isatty():
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def update(self, fraction: float) -> None:
        self._done = fraction

    def close(self) -> None:
        self._over.set()
        if self._thread.is_alive():
            self._thread.join()

    def _show(self) -> None:
        if self._over.wait(PATIENCE):
            return
        from rich.console import Console
        from rich.progress import Progress

        # The bar must be erased even after a signal has silenced `sys.stderr`.
        console = Console(file=sys.__stderr__)
        with Progress(console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(self._title, total=None)
            while not self._over.wait(0.1):
                if (fraction := self._fraction()) is not None:
                    bar.update(task, total=1, completed=min(fraction, 0.999))
