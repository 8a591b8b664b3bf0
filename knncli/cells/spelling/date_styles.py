"""Writes new dates and times as their column writes the others. Both are counted in seconds.

An example is cut into runs of digits and of letters. Each run is then taken for the field, such as
the month's name, that most often spells it.
"""

import re
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from functools import partial

import numpy as np
import pyarrow as pa

from knncli.cells.spelling.dates import DAY_FIRST
from knncli.cells.spelling.inference import Words, read_as
from knncli.cells.spelling.styles import Writer, commonest
from knncli.cells.table import CellType, ColumnType
from knncli.engine.arrays import Floats
from knncli.settings import InputOptions

_RUNS = re.compile(r"(\d+|[^\W\d_]+)")
_OFFSET = re.compile(r":\d\d[\d:.]* ?([-+])(\d\d):?(\d\d)?$")
_MONTHS = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
]
# In microseconds, what a column's dates may be whole numbers of. Times begin at the minute.
_STEPS = (86_400e6, 3600e6, 60e6, 1e6, 1e3, 1)
_EXAMPLES = 200

# Each way to spell a part of a moment. The first letter of its key says which part that is.
Fields = dict[str, str]


def rounded_moments(seconds: Floats, known: Floats, *, are_dates: bool) -> Floats:
    """To the month, day, hour, minute or second, as the known ones are."""
    for shift in (0, 86_400) if are_dates else ():  # A month goes by its first day, or its last.
        if (_month_starts(known + shift) == known + shift).all():
            return _month_starts(seconds + shift + 15 * 86_400) - shift
    origin, ticks = known.min(), np.rint(known * 1e6)
    steps = _STEPS if are_dates else _STEPS[2:]
    step = next(step for step in steps if not ((ticks - ticks.min()) % step).any()) / 1e6
    rounded: Floats = origin + np.rint(((seconds - origin) / step).round(6)) * step
    return rounded


def _month_starts(seconds: Floats) -> Floats:
    moments = np.floor(seconds).astype(np.int64).astype("datetime64[s]")
    return moments.astype("datetime64[M]").astype(moments.dtype).astype(float)


def _moment(seconds: float) -> datetime:
    return datetime(1970, 1, 1) + timedelta(seconds=seconds)


def _clock(moment: datetime) -> Fields:
    hour, half, fraction = moment.hour % 12 or 12, "AP"[moment.hour // 12], f"{moment:%f}"
    fields = {"H": f"{moment:%H}", "H short": str(moment.hour)}
    fields |= {"H 12": f"{hour:02}", "H 12 short": str(hour), "H M S": f"{moment:%H%M%S}"}
    fields |= {"H M": f"{moment:%H%M}", "M": f"{moment:%M}", "S": f"{moment:%S}"}
    fields |= {f"f {size}": fraction.ljust(size, "0")[:size] for size in range(1, 10)}
    return fields | {"p": f"{half}M", "p lower": f"{half}M".lower()}


def _date(seconds: float, order: str | None) -> Fields:
    moment = _moment(seconds)
    name = _MONTHS[moment.month - 1]
    month = {"m": f"{moment:%m}", "m short": str(moment.month)}
    short = name[: 4 if moment.month == 9 else 3]
    for size, spelling in enumerate((name[:3], name, short)):
        month |= {f"m {case}{size}": case(spelling) for case in (str, str.upper, str.lower)}
    day = {"d": f"{moment:%d}", "d short": str(moment.day)}
    year = {"y": f"{moment.year:04}", "y m d": f"{moment.year:04}{moment:%m%d}"}
    ordered = day | month if order == DAY_FIRST else month | day
    return year | ordered | {"y short": f"{moment:%y}"} | _clock(moment)


def _time(seconds: float, minutes_first: bool | None) -> Fields:
    """Hours may run past a day, and minutes that come first past an hour."""
    fields, hours = _clock(_moment(seconds)), int(seconds // 3600)
    minutes = {"M all": f"{int(seconds // 60):02}", "M all short": str(int(seconds // 60))}
    return fields | {"H": f"{hours:02}", "H short": str(hours)} | (minutes if minutes_first else {})


def _like(known: Mapping[str, float], fields: Callable[[float], Fields]) -> Writer:
    def shape(text: str) -> tuple[str, ...]:
        return *_RUNS.split(text)[::2], *(_OFFSET.findall(text) or [()])[0]

    common = commonest(map(shape, known), ())
    texts = [text for text in known if shape(text) == common]
    texts, shift, zone = texts[:: len(texts) // _EXAMPLES + 1], 0, ""
    if offset := _OFFSET.search(texts[0]):
        sign, hours, minutes = offset.groups("0")
        shift, zone = (
            int(f"{sign}1") * (3600 * int(hours) + 60 * int(minutes)),
            texts[0][offset.start(1) :],
        )
    cut = [_RUNS.split(text.removesuffix(zone)) for text in texts]
    spelled = [fields(known[text] + shift) for text in texts]
    pieces, keys = cut[0], dict[int, str]()
    for at in range(1, len(pieces), 2):
        taken = {part for key in keys.values() for part in key.split() if len(part) == 1}
        hits = {
            key: sum(runs[at] == each[key] for runs, each in zip(cut, spelled, strict=True))
            for key in spelled[0]
            if key[0] not in taken
        }
        if 2 * max(hits.values(), default=0) > len(texts):
            keys[at] = max(hits, key=hits.__getitem__)

    def write(seconds: float) -> str:
        own = fields(seconds + shift)
        return "".join(own[keys[at]] if at in keys else run for at, run in enumerate(pieces)) + zone

    return lambda values: list(map(write, values.tolist()))


def moment_writer(known: Mapping[str, float], found: ColumnType, options: InputOptions) -> Writer:
    """Each value takes the first of several styles in which it reads back as itself."""
    is_date = found.cells is CellType.DATE
    fields = partial(_time, minutes_first=found.minutes_first)
    writers: list[Writer] = []
    if known:
        writers.append(_like(known, partial(_date, order=found.spelling) if is_date else fields))
    if is_date and (pattern := options.date_format):
        writers.append(lambda values: [_moment(value).strftime(pattern) for value in values])

    def plainly(seconds: float) -> str:
        if is_date:
            return str(_moment(seconds)).removesuffix(" 00:00:00")
        return "{H}:{M}:{S}.{f 6}".format_map(fields(seconds)).removesuffix(".000000")

    def write(values: Floats) -> list[str]:
        texts = np.array(list(map(plainly, values.tolist())), dtype=object)
        for writer in reversed(writers):
            styled = np.array(writer(values), dtype=object)
            words = Words(pa.array(styled, pa.string()), np.arange(len(values), dtype=np.int32))
            readings = read_as(found, words, options, queries=True).by_spelling
            moments = readings.get(found.spelling or "", next(iter(readings.values())))
            is_right = np.abs(moments.view(np.int64) / 1e6 - values) < 1e-5
            texts[is_right] = styled[is_right]
        return list(texts)

    return write
