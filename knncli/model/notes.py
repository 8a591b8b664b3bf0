"""Things worth counting on standard error. They are logged, and the command line prints them."""

import logging
from dataclasses import dataclass

from knncli.model.wording import counted

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Count:
    """A log message about a number of things, which a handler may add up over batches."""

    number: int
    noun: str
    text: str  # with {} for the counted noun

    def __str__(self) -> str:
        plural = self.noun.removesuffix("y") + "ies" if self.noun.endswith("y") else None
        return self.text.replace("{}", counted(self.number, self.noun, plural), 1)


def count(number: int, noun: str, text: str, *, warn: bool = False) -> None:
    if number:
        log.log(logging.WARNING if warn else logging.INFO, Count(int(number), noun, text))
