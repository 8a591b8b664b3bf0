"""Output files that are replaced whole or not at all, and named when they cannot be written."""

import errno
import io
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from gzip import GzipFile
from pathlib import Path
from typing import IO, Any, BinaryIO, cast

from knncli.errors import DataError, UsageError
from knncli.files.formats import folder_files, is_gzip, is_part
from knncli.files.streams import is_rewindable, is_terminal

# These may lead to a regular file, but the shell has opened it and decided what it keeps.
_DESCRIPTORS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


@contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """A stream whose bytes become `path` only if the block succeeds."""
    target = Path(path)
    with ExitStack() as stack:
        with writing_to(path):
            if path.startswith(_DESCRIPTORS) or (target.exists() and not target.is_file()):
                file: BinaryIO = stack.enter_context(target.open("ab", buffering=0))
            else:
                file = stack.enter_context(_renamed_to(Path(os.path.realpath(path))))
        with named(file, path) as stream:
            yield stream
        with writing_to(path):
            stack.close()


@contextmanager
def output_file(path: str) -> Iterator[BinaryIO]:
    """As `replacing`, and compressed if the name ends in .gz."""
    with ExitStack() as stack:
        stream = stack.enter_context(replacing(path))
        if is_gzip(path):
            packer = GzipFile("", "wb", compresslevel=3, fileobj=stream, mtime=0)
            stream = cast(BinaryIO, stack.enter_context(packer))
        yield stream


@contextmanager
def writing_to(name: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except FileNotFoundError as error:
        raise DataError(f"cannot write {name}: its folder does not exist.") from error
    except OSError as error:
        raise DataError(f"cannot write {name}: {error.strerror or error}.") from error


def named(file: IO[bytes], name: str) -> BinaryIO:
    """A stream to `file` whose own errors name it, since a run may be writing to several."""
    return io.BufferedWriter(_Named(file, name))


class _Named(io.RawIOBase):
    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file, self.name = file, name

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._file.fileno()

    def isatty(self) -> bool:
        return is_terminal(self._file)

    def write(self, data: Any) -> int:
        with writing_to(self.name):
            try:
                count = self._file.write(data)
                self._file.flush()
            except OSError as error:
                if error.errno == errno.EINVAL and not is_rewindable(self._file):
                    raise BrokenPipeError from error  # as Windows reports it
                raise
        return count


@contextmanager
def _renamed_to(target: Path) -> Iterator[BinaryIO]:
    # A rename needs no permission on the file itself, so it would defeat a write protection.
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    temporary = target.with_name(f".knncli-{os.urandom(6).hex()}.tmp")
    try:
        with temporary.open("xb", buffering=0) as stream:
            if target.exists():
                temporary.chmod(stat.S_IMODE(target.stat().st_mode))
            yield stream
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def refuse_overwrite(output: str, inputs: Iterable[str]) -> None:
    """Raise if `output` is one of `inputs` under any name. `-` is standard input."""
    for path in inputs:
        if path != "-" and os.path.isdir(path):  # noqa: PTH112 (it never raises)
            refuse_overwrite(output, map(str, filter(is_part, folder_files(path))))
            target = Path(os.path.realpath(output))
            if is_part(target) and target.is_relative_to(os.path.realpath(path)):
                raise UsageError(
                    f"{output} would become a part of {path}, which is an input of this run. "
                    "Put the output outside that folder."
                )
        with suppress(OSError):  # what does not exist cannot be overwritten
            status = os.fstat(0) if path == "-" else Path(path).stat()
            if stat.S_ISREG(status.st_mode) and os.path.samestat(status, Path(output).stat()):
                raise UsageError(
                    f"{output} is an input of this run and would be overwritten. "
                    "Choose another name for the output."
                )
