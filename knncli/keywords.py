"""A message's flags as Python's keywords. Messages are written once, for the command."""

import csv
import json
import re

_RENAMED = {"t": "target", "w": "weights", "type": "types"}
_SWITCHES = {
    "adjust",
    "balance",
    "keep_totals",
    "learn",
    "log_target",
    "no_header",
    "probabilities",
    "why",
}
_LISTS = {"categorical", "exclude", "features", "fill", "na", "same"}
_COMMAND_ONLY = {"all", "debug", "format", "leave_one_out", "o", "plot", "query", "save"}
# What follows a flag in a sentence, and is not its value.
_PROSE = "a|and|as|for|if|in|instead|is|on|or|that|to|with"
_FLAG = re.compile(
    rf"""
    "[^"\n]*"  # a user's text
    | (?P<verb>\b(?:[Pp]ass|Write|like|likely|or|and|with)\ )?
      (?<![\w./-])(?:--(?P<long>[a-z][a-z-]*[a-z])|-(?P<short>[kptwo]))(?![\w-])
      (?(verb)(?:\ (?!(?:{_PROSE})\b)(?P<value>'[^'\n]*'|(?!--)[^\s']\S*?(?=[.,;:]?(?:\s|$))))?)
    """,
    re.VERBOSE,
)


def in_keywords(message: str) -> str:
    return _FLAG.sub(_keyword, message)


def _keyword(match: re.Match[str]) -> str:
    name = (match["long"] or match["short"] or "").replace("-", "_")
    name, verb, value = _RENAMED.get(name, name), match["verb"] or "", match["value"]
    if not name or name in _COMMAND_ONLY:
        return match[0]
    if name in _SWITCHES or name.removeprefix("no_") in _SWITCHES:
        setting = f"{name}=True" if name in _SWITCHES else f"{name.removeprefix('no_')}=False"
        return verb + (setting if verb else f"`{name}`") + (f" {value}" if value else "")
    if value is None:
        return f"{verb}`{name}`"
    value = value.strip("'")
    key, _, item = value.partition("=")
    if name == "types" and item:
        return f"{verb}types={json.dumps({key: item}, ensure_ascii=False)}"
    if name == "weights" and re.fullmatch(r"\d+", item):
        return f"{verb}weights={json.dumps({key: int(item)}, ensure_ascii=False)}"
    if name in _LISTS:
        items = next(csv.reader([value]), [])
        return (
            f"{verb}{name}={json.dumps(items[0] if len(items) == 1 else items, ensure_ascii=False)}"
        )
    is_bare = re.fullmatch(r"[\d.]+|N", value) and name != "decimal"
    return f"{verb}{name}={value if is_bare else json.dumps(value, ensure_ascii=False)}"
