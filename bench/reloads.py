"""The destination of a reload: a full table with four indexes, some of whose rows are stale."""

from enum import Enum

from bench.databases import BenchError, Database
from bench.dataset import Dataset
from bench.tables import HISTORY_COLUMNS, with_history

# The row's number, from 1.
_NUMBER = "(l_orderkey * 4 + l_linenumber - 4)"


class Staleness(Enum):
    NONE = "none"
    SOME = "some"  # Spread evenly: 0.8 % changed, 0.1 % missing and 0.1 % extra.
    ALL = "all"
    EMPTY = "empty"

    def counts(self, rows: int) -> tuple[int, int, int]:
        """How many rows are changed, missing and extra."""
        if self is Staleness.SOME:
            missing = (rows + 999) // 1000
            return rows // 125, missing, missing
        return (rows if self is Staleness.ALL else 0, rows if self is Staleness.EMPTY else 0, 0)


class ReloadedTable:
    """It is filled once, and made stale again before each run."""

    def __init__(self, dataset: Dataset, server: Database, historical: bool) -> None:
        self.database = server.named(f"reloaded_{dataset.rows}_{int(historical)}")
        self.staleness: Staleness | None = None  # None if it is not known what the table holds.
        self._dataset = dataset
        self._historical = historical
        self._table = with_history(dataset.table) if historical else dataset.table

    def make(self, staleness: Staleness) -> None:
        if self.staleness is staleness:
            return
        # Rewriting every row would leave the table bloated.
        if self.staleness is not Staleness.NONE or staleness in (Staleness.ALL, Staleness.EMPTY):
            self._fill(staleness)
        if staleness is Staleness.SOME:
            self._spoil()
        self.database.settle(self._table)
        self.staleness = staleness

    def check(self, by_peer: bool) -> None:
        """No peer deletes the extra rows, and most rewrite the table, so it is then filled anew."""
        rows = "l_orderkey > 0" if by_peer else "is_current" if self._historical else "TRUE"
        found = self.database.checksum(self._dataset.table, rows)
        if found != self._dataset.checksum_on(self.database):
            raise BenchError("the destination's checksum differs from the source's")
        self.staleness = None if by_peer else Staleness.NONE

    def _fill(self, staleness: Staleness) -> None:
        database, name = self.database, self._table.name
        database.drop()
        database.create()
        database.create_table(self._table)
        if staleness is not Staleness.EMPTY:
            database.run(
                database.load_statement(name, self._dataset.text_file_with(self._ending(staleness)))
            )
        database.run(
            *(f"CREATE INDEX by_{each} ON {name} ({each})" for each in self._table.indexed)
        )

    def _ending(self, staleness: Staleness) -> str:
        history = "".join("\t" + column.value for column in HISTORY_COLUMNS)
        return ("!" if staleness is Staleness.ALL else "") + (history if self._historical else "")

    def _spoil(self) -> None:
        name = self._table.name
        self.database.run(
            *([f"DELETE FROM {name} WHERE NOT is_current"] if self._historical else []),
            f"UPDATE {name} SET l_comment = 'stale' WHERE {_NUMBER} % 125 = 0",
            f"UPDATE {name} SET l_orderkey = -l_orderkey WHERE {_NUMBER} % 1000 = 1",
        )
