"""Ways to spoil a few rows of lineitem as they are read."""

from dataclasses import dataclass

from bench.tables import Table

SPOILED_ROWS = 100


@dataclass(frozen=True)
class Fault:
    name: str
    column: str
    value: str
    count: int = SPOILED_ROWS

    def condition(self, rows: int) -> str:
        """Picks the second line of evenly spaced orders."""
        spacing = max(1, rows // 4 // SPOILED_ROWS)
        last = spacing * self.count
        return f"l_linenumber = 2 AND l_orderkey % {spacing} = 0 AND l_orderkey <= {last}"

    def query(self, table: Table, rows: int) -> str:
        spoiled = f"CASE WHEN {self.condition(rows)} THEN {self.value} ELSE {self.column} END"
        outputs = (f"{spoiled} AS {n}" if n == self.column else n for n in table.names)
        return f"SELECT {', '.join(outputs)} FROM {table.name}"


# The clean run evaluates the same expression, so that the source costs the same.
NO_FAULT = Fault("", "l_shipmode", "'too long for this column'", count=0)
BAD_VALUES = Fault("100 bad values", NO_FAULT.column, NO_FAULT.value)
# Repeats the key of the order's first line, which only the server can know.
REFUSALS = Fault("100 refusals", "l_linenumber", "1")
