"""What a contender is asked to do, and the form of its answer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from bench.databases import Command, Database
from bench.dataset import Dataset
from bench.faults import Fault
from bench.tables import Table, tenth


@dataclass(frozen=True)
class Job:
    """Makes the target's table equal the source's, in one of rowlift's load modes."""

    mode: str
    dataset: Dataset
    source: Database
    target: Database
    folder: Path  # Empty, and the contender's own.
    parallel: int = 1
    fault: Fault | None = None
    up_to_date: bool = False  # The same task has just run, and nothing is new.
    ignores_late_rows: bool = False

    @property
    def table(self) -> Table:
        return self.dataset.table

    @property
    def merges(self) -> bool:
        return self.mode in ("upsert", "historical_upsert")

    def counters(self) -> dict[str, int]:
        """The counters that a correct run reports."""
        rows, some = self.dataset.rows, tenth(self.dataset.rows)
        if self.fault:
            return {"rows_inserted": rows - self.fault.count, "rows_failed": self.fault.count}
        if not self.merges:
            return {"rows_inserted": 0 if self.up_to_date else rows}
        unchanged = {"rows_unchanged": rows - 2 * some}
        if self.mode == "upsert":
            return {"rows_inserted": some, "rows_updated": some, **unchanged}
        return {"rows_inserted": 2 * some, "rows_expired": some, **unchanged}


@dataclass(frozen=True)
class Invocation:
    """The commands to time."""

    commands: list[Command]
    piped: bool = False  # Joined by pipes, rather than run one after another.
    environment: dict[str, str] = field(default_factory=dict)
    # Checks what the commands printed, raising BenchError, and returns a note for the table.
    review: Callable[[str], str] = lambda _: ""


Planner = Callable[[Job], Invocation]
