"""The package's exceptions. Each message says where, what, and what to do."""

from knncli.keywords import in_keywords


class KnnError(ValueError):
    """Base of every error that knncli raises for bad input."""

    exit_status = 1

    @property
    def message(self) -> str:
        """As the command gives it, with flags."""
        return super().__str__()

    def __str__(self) -> str:
        return in_keywords(self.message)


class DataError(KnnError):
    """The data cannot be used as it is."""


class UsageError(KnnError):
    """An option is wrong, or does not fit the data."""

    exit_status = 2


class KnnWarning(UserWarning):
    """The run goes on, but its answer may not be what you meant."""

    def __str__(self) -> str:
        return in_keywords(super().__str__())
