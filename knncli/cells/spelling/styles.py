"""Writes new numbers as their column writes the others. `date_styles` does dates and times."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from knncli.engine.arrays import Array, Floats

# Distinct cells that a style is judged by.
EXAMPLES = 2000
# With more decimals than this, a column has no precision of its own.
MOST_DECIMALS = 12
_PARTS = re.compile(r"(\D*)(\d+(?:[.,'’\s]\d+)*)([eE][-+]?\d+)?(.*)", re.DOTALL)

Item = TypeVar("Item")
Writer = Callable[[Floats], list[str]]


def examples(texts: pa.Array, values: Floats) -> dict[str, float]:
    """Some filled cells with their values. Which ones does not depend on the order of the rows."""
    cells = pd.Series(values, pd.array(texts, dtype="str")).dropna()
    cells = cells[~cells.index.duplicated()].sort_index()
    return {str(text): value for text, value in cells.iloc[:: len(cells) // EXAMPLES + 1].items()}


def commonest(items: Iterable[Item], default: Item) -> Item:
    return next((item for item, _ in Counter(items).most_common(1)), default)


@np.errstate(over="ignore", invalid="ignore")
def decimals_of(values: Array) -> int | None:
    """As many as nearly all the values need, so that one odd cell does not decide."""
    slack = 4 * np.finfo(values.dtype if values.dtype.kind == "f" else float).eps
    values = values.astype(float)
    for decimals in range(MOST_DECIMALS + 1):
        if np.mean(np.abs(values.round(decimals) - values) <= slack * np.abs(values)) > 0.99:
            return decimals
    return None


def number_writer(known: Mapping[str, float], mark: str, new_mark: str) -> Writer:
    """With the examples' unit, sign, separator of thousands, and zeros on either side.

    `mark` is their decimal mark, and `new_mark` the one to write.
    """
    affixes: dict[bool, list[tuple[str, str]]] = {False: [], True: []}
    separators, wholes, decimals = [], [], []
    for text, value in known.items():
        if not (parts := _PARTS.fullmatch(text)):
            continue
        before, digits, exponent, after = parts.groups()
        if before.endswith(mark) and abs(value) < 1:  # such as .5
            before, digits = before[:-1], f"0{mark}{digits}"
        affixes[value < 0].append((before, after.removeprefix(mark)))
        whole, _, fraction = digits.partition(mark)
        if not exponent:
            decimals.append(len(fraction))
            separators += [re.sub(r"\d", "", whole)[:1]] * (abs(value) >= 1000)
            wholes.append(whole)

    first, last = commonest(affixes[True], ("", ""))
    unsigned = re.sub("[-−()]", "", first), re.sub("[-−()]", "", last)
    positive = commonest(affixes[False], unsigned)
    negative = commonest(affixes[True], ("-" + positive[0].removeprefix("+"), positive[1]))
    separator, fewest = commonest(separators, ""), min(decimals or [0])
    width = min(map(len, wholes)) if any(whole.startswith("0") for whole in wholes) else 1
    separator = separator.replace(new_mark, mark)

    has_exponents = 2 * len(decimals) < len(known)

    def write(value: float) -> str:
        before, after = negative if value < 0 else positive
        if has_exponents:
            digits = np.format_float_scientific(abs(value), MOST_DECIMALS, trim="-")
            return before + digits.replace(".", new_mark) + after
        whole, _, fraction = np.format_float_positional(abs(value), trim="-").partition(".")
        whole = f"{int(whole):,}".replace(",", separator).zfill(width)
        digits = f"{whole}{new_mark}{fraction.ljust(fewest, '0')}"
        return before + digits.removesuffix(new_mark) + after

    return lambda values: list(map(write, values.tolist()))
