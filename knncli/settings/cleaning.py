"""The options of `impute` and `outliers`."""

from dataclasses import dataclass

from knncli.settings.fields import OptionGroup, columns, option, switch, whole_number


@dataclass(frozen=True)
class ImputeOptions(OptionGroup):
    fill: tuple[str, ...] = option((), columns)
    learn: bool = option(True, switch)


@dataclass(frozen=True)
class OutlierOptions(OptionGroup):
    top: int | None = option(None, whole_number(1))
