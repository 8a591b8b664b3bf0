"""How an option is declared, and the checks that options share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, Self, get_args

from knncli.errors import UsageError
from knncli.wording import listed, quoted

# From an option's flag and the value that was given, to that value in its plain type.
Check = Callable[[str, Any], Any]


@dataclass(frozen=True)
class Option:
    check: Check
    names: Literal["columns", "features"] | None  # what its values name in the training table
    saved: bool  # whether it belongs to the model, and not to one run


def option(
    default: Any,
    check: Check,
    *,
    names: Literal["columns", "features"] | None = None,
    saved: bool = True,
) -> Any:
    return field(default_factory=lambda: default, metadata={"option": Option(check, names, saved)})


@dataclass(frozen=True)
class OptionGroup:
    """Each field is the command-line option of the same name. None leaves it to the data."""

    @classmethod
    def options(cls) -> dict[str, Option]:
        return {declared.name: declared.metadata["option"] for declared in fields(cls)}

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> Self:
        """From what a person typed. An option that is None takes its default."""
        options = cls.options()
        for name in given.keys() - options:
            raise UsageError(
                f"There is no option {quoted(name)}.\nThe options are: {listed(options, 60)}."
            )
        values = {name: value for name, value in given.items() if value is not None}
        return cls(**{name: options[name].check(flag(name), values[name]) for name in values})

    @classmethod
    def taken(cls, keywords: dict[str, Any]) -> Self:
        """From those of the keywords that are its own, which are removed."""
        return cls.checked({name: keywords.pop(name, None) for name in cls.options()})

    def differing(self, other: Self) -> dict[str, Any]:
        return {
            n: getattr(self, n) for n in self.options() if getattr(self, n) != getattr(other, n)
        }


def flag(name: str) -> str:
    if name == "types":  # It is given once for each.
        return "--type"
    if name in ("curves", "positions", "held_out"):  # Only a settings file has these.
        return f"[{name}]"
    return f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"


def rule(
    wording: str, holds: Callable[[Any], object], plain: Callable[[Any], Any] = lambda value: value
) -> Check:
    def check(flag: str, value: Any) -> Any:
        if not holds(value):
            raise UsageError(f"{flag} must be {wording}, not {value!r}.")
        return plain(value)

    return check


def is_a(value: object, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def one_of(literal: Any) -> Check:
    return rule(f"one of {listed(get_args(literal))}", lambda value: value in get_args(literal))


def whole_number(least: int) -> Check:
    wording = f"a whole number of at least {least}"
    return rule(wording, lambda value: is_a(value, Integral) and value >= least, int)


def number(wording: str, holds: Callable[[float], bool]) -> Check:
    return rule(f"a number {wording}", lambda value: is_a(value, Real) and holds(value), float)


def several(item: Check) -> Check:
    def check(flag: str, value: Any) -> tuple[Any, ...]:
        values = value if is_collection(value) else [value]
        return tuple(dict.fromkeys(item(flag, each) for each in values))

    return check


switch = rule("true or false", lambda value: value in (True, False), bool)
column = rule("a column's name", lambda value: isinstance(value, str) or is_a(value, Integral), str)
columns = several(column)
