"""Units and currencies beside numbers. They are checked, and never converted."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knncli.cells.spelling.numbers import CURRENCY
from knncli.cells.text import as_mask, joined
from knncli.engine.arrays import Ints, Mask

_SIGNS = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "jpy": "¥", "￥": "¥", "inr": "₹"}
# Only these may stand first, since any other word there makes a code, such as "Lot 12".
_CODES = "USD|EUR|GBP|JPY|INR|CHF|CAD|AUD|CNY|SEK|NOK|DKK|PLN|BRL|Rs[.]?"
_WORD = r"[\pL°/][\pL°/.²³ ]{0,11}[23]?"
_WORDED = (
    rf"^(?:(?P<before>{_CODES}) ?)?(?P<number>[^\pL]*\d[^\pL°/]*?)[\s\pZ]*(?P<after>{_WORD})?$"
)
# Compiling the classes of all letters and spaces takes 12 ms, each time.
_WORDED_ASCII = _WORDED.replace(r"\pL", "A-Za-z").replace(r"\pZ", "")


def comparable(unit: str) -> str:
    """The same for spellings of one unit: GB and gb, km and kms, EUR and €."""
    if re.fullmatch("m(Wh?|V|J|Pa|Hz)", unit):  # MW is a billion mW.
        return unit
    plain = re.sub(r"[ .]", "", unit.casefold())
    return _SIGNS.get(plain) or (plain.removesuffix("s") if len(plain) > 2 else plain)


def is_currency(unit: str) -> bool:
    return bool(re.fullmatch(f"{CURRENCY}|{_CODES}", unit))


@dataclass(frozen=True)
class Units:
    """The unit of each of some cells."""

    spellings: list[str]  # with "" for none
    codes: Ints

    def other_than(self, unit: str) -> Mask:
        """The cells that have another unit. Where the column has none, any currency will do."""
        wanted = comparable(unit)
        fits = [
            not s or comparable(s) == wanted or (not unit and is_currency(s))
            for s in self.spellings
        ]
        return ~np.array(fits, dtype=bool)[self.codes]

    @property
    def bare(self) -> Mask:
        return np.array([not spelling for spelling in self.spellings], dtype=bool)[self.codes]

    def commonest(self, rows: Ints) -> str:
        """From how many rows each cell fills. Amounts often omit their currency, so that wins."""
        totals = np.bincount(self.codes, rows, len(self.spellings))
        counts = {s: n for s, n in zip(self.spellings, totals.tolist(), strict=True) if n}
        if any(map(is_currency, counts)):
            counts.pop("", None)
        by_unit = dict.fromkeys(map(comparable, counts), 0.0)
        for spelling, count in counts.items():
            by_unit[comparable(spelling)] += count
        return max(sorted(counts), key=lambda s: (by_unit[comparable(s)], counts[s]), default="")


def split_units(text: pa.Array) -> tuple[pa.Array, Units]:
    """The cells without the words around their numbers, and their units. Signs such as $ stay."""
    parts = pc.extract_regex(text, _WORDED_ASCII if joined(text).isascii() else _WORDED)
    # The exponent in 1e3 is no unit.
    worded = as_mask(parts.is_valid()) & ~as_mask(pc.match_substring_regex(text, r"[\d.][eE]\d+$"))
    before, number, after = (pc.if_else(worded, parts.field(at), "") for at in range(3))
    numbers = pc.if_else(worded, number, text)
    signs = pc.struct_field(pc.extract_regex(numbers, f"(?P<sign>{CURRENCY}|%)"), "sign")
    units = pc.binary_join_element_wise(before, signs.fill_null(""), after, "").dictionary_encode()
    return numbers, Units(units.dictionary.to_pylist(), np.asarray(units.indices))
