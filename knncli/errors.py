"""The package's exceptions. Each message says where, what, and what to do."""


class KnnError(ValueError):
    """Base of every error that knncli raises for bad input."""

    exit_status = 1


class DataError(KnnError):
    """The data cannot be used as it is."""


class UsageError(KnnError):
    """An option is wrong, or does not fit the data."""

    exit_status = 2


class RowError(DataError):
    """One row is at fault. Whoever read the file can put its line in place of the row's label."""

    def __init__(self, row: object, column: str, problem: str) -> None:
        super().__init__(row, column, problem)
        self.row, self.column, self.problem = row, column, problem

    def at(self, place: str) -> str:
        return f'{place}, column "{self.column}": {self.problem}'

    def __str__(self) -> str:
        return self.at(f"row {self.row}")
