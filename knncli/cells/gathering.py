"""One pass over a source's blocks, which keeps text only where it is known to be needed."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from knncli.cells.source import Block
from knncli.cells.spelling.inference import Words, named_like_code
from knncli.cells.spelling.numbers import POINT
from knncli.cells.spelling.plain import PlainNumbers
from knncli.cells.stored import as_text, is_float, is_nested, stored_order, stored_type
from knncli.cells.table import CellType, ColumnType
from knncli.settings import InputOptions

# Gives the same rows each time that it is called, with the named columns.
Blocks = Callable[[Collection[str]], Iterable[Block]]


@dataclass(frozen=True)
class Wanted:
    """The columns to read. Text takes memory, so it is kept only where it is asked for."""

    types: Mapping[str, ColumnType | None]  # None has the type inferred
    written: Collection[str] = ()
    # Their text is kept as well, unless they prove to hold fractions, which are no codes.
    may_be_codes: Collection[str] = ()
    # With up to this many distinct cells, text among their numbers is a label, and not stray.
    labels: Mapping[str, float] = field(default_factory=dict)
    scored: bool = False  # whether they are queries whose answers are known


class Gathered:
    """Each typed column is stored, plain, nested, or else text."""

    def __init__(
        self,
        blocks: Blocks,
        wanted: Wanted,
        options: InputOptions,
        floats: set[str],
        fraction: Callable[[], float | None],
    ) -> None:
        """`floats` is told of the columns whose text is no longer of interest.

        `fraction` says how much of all the blocks has come.
        """
        self._blocks, self._wanted, self._options, self._floats = blocks, wanted, options, floats
        self.types = dict(wanted.types)  # with those that the cells bring
        self.stored: dict[str, list[Any]] = {}
        self.plain: dict[str, PlainNumbers] = {}
        self.nested: dict[str, pa.DataType] = {}
        self.written: dict[str, list[Any]] = {
            n: [] for n in (*wanted.written, *wanted.may_be_codes)
        }
        self.lines: list[Sequence[int]] = []
        self._encoded: dict[str, list[pa.DictionaryArray]] = {}
        rows = 0
        for block in blocks({*self.types, *self.written}):
            for name in () if self.lines else wanted.types:
                self._route(name, block.cells[name])
            rows += len(block.lines)
            self._extend_plain(block, int(1.05 * rows / share) if (share := fraction()) else 0)
            _encode(block, self._encoded)
            for name, pieces in (*self.stored.items(), *self.written.items()):
                pieces.append(block.cells[name])
            self.lines.append(block.lines)

    def _route(self, name: str, cells: Any) -> None:
        """Decides from its first cells how a column is gathered."""
        known, stored = self.types[name], stored_type(cells)
        # These may be something else, though they look like numbers.
        doubtful = not known and (self._options.date_digits or named_like_code(name))
        if stored and not known and not (doubtful and _are_whole_numbers(cells)):
            self.types[name] = known = ColumnType(stored, order=stored_order(cells))
        if known and known.cells is CellType.LIST:
            self.stored[name] = []
            return
        nested = not stored and is_nested(cells)
        if nested or is_float(cells):
            self._drop_text(name)
        if nested:
            self.nested[name] = cells.type
        elif known and stored is known.cells and stored is not CellType.TEXT:
            self.stored[name] = []
        elif not stored and not doubtful and (not known or known.cells is CellType.NUMBER):
            na = self._options.for_column(name).na
            self.plain[name] = PlainNumbers(na, may_be_codes=known is None)
        else:
            self._encoded[name] = []

    def _extend_plain(self, block: Block, expected: int) -> None:
        for name, column in list(self.plain.items()):
            if not column.extend(block.cells[name], expected):
                del self.plain[name]
                self._floats.discard(name)
                if not self.lines:
                    self._encoded[name] = []
                continue
            if name in self.written and column.ends_in_fractions():
                self._drop_text(name)
            if column.evidence == POINT and name not in self.written:
                self._floats.add(name)

    def _drop_text(self, name: str) -> None:
        if name not in self._wanted.written:
            self.written.pop(name, None)

    @property
    def texts(self) -> list[str]:
        others = {*self.stored, *self.plain, *self.nested}
        return [name for name in self.types if name not in others]

    def words(self, names: list[str]) -> dict[str, Words]:
        """Columns as text, with another pass for those that passed for plain numbers."""
        if again := {name: list[Any]() for name in names if name not in self._encoded}:
            self._floats.difference_update(again)
            for block in self._blocks(again):
                _encode(block, again)
            self._encoded |= again
        return {n: Words.of(self._encoded.pop(n), self._options.for_column(n).na) for n in names}


def _are_whole_numbers(cells: Any) -> bool:
    return stored_type(cells) is CellType.NUMBER and "." not in str(as_text(cells[:64]).to_pylist())


def _encode(block: Block, columns: Mapping[str, list[pa.DictionaryArray]]) -> None:
    for name, pieces in columns.items():
        pieces.append(as_text(block.cells[name]).dictionary_encode())
