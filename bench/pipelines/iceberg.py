"""Times a table's snapshot into Iceberg, beside PyIceberg behind each of its fast readers."""

import json
import sys

from bench.databases import BenchError, Database, Postgres
from bench.job import Invocation
from bench.markdown import seconds, table
from bench.measure import measure
from bench.pipelines.backlog import LIMIT_SECONDS, Drain
from bench.pipelines.lake import Lake
from bench.pipelines.product import WRITE_MODES, Bench
from bench.tables import LINEITEM, Table

COPIED = Table("copied", LINEITEM.columns, LINEITEM.key)
SUMMED = "l_extendedprice"


class _Copies:
    def __init__(self, bench: Bench) -> None:
        self._bench, self._lake = bench, Lake()
        self._expected = bench.source.run(f"SELECT count(*), sum({SUMMED}) FROM {COPIED.name}")

    def _check_and_drop(self, target: str) -> None:
        found = self._lake.run(self._lake.pyiceberg(target=target, column=SUMMED))
        if found != self._expected.replace("\t", "|"):
            raise BenchError(f"{target} holds {found}, not {self._expected}")

    def rowlift(self, mode: str) -> Invocation:
        source, target = self._bench.source, self._lake.new_target()
        keys = {"writeMode": mode} | ({"onDelete": "skip"} if mode == "append" else {})
        pipeline = {
            "pipeline": target,
            "source": {"uri": source.plain_uri()},
            "sink": self._lake.sink,
            "tables": [{"source": f"{source.schema}.{COPIED.name}", "target": target} | keys],
        }
        file = self._bench.folder / "lake.yaml"
        file.write_text(json.dumps(pipeline, indent=2))
        program = str(self._bench.program)

        def review(_: str) -> str:
            self._lake.run([program, "state", "reset", str(file)])
            self._check_and_drop(target)
            return ""

        command = [program, "run", "--until-caught-up", str(file)]
        return Invocation([command], environment=self._lake.environment, review=review)

    def pyiceberg(self, reader: str) -> Invocation:
        source, target = self._bench.source, self._lake.new_target()
        if isinstance(source, Postgres):
            uri = source.plain_uri()
        else:
            uri = source.uri("mysql") + ("?ssl-mode=disabled" if reader == "DuckDB" else "")

        def review(output: str) -> str:
            self._check_and_drop(target)
            return output.strip()

        command = self._lake.pyiceberg(reader=reader, source=uri, table=COPIED.name, target=target)
        return Invocation([command], environment=self._lake.environment, review=review)


def time_snapshots(bench: Bench, generator: Database, rows: int, repeats: int) -> str:
    """Returns a table of the results. PostgreSQL's `generator` computes the rows."""
    file = bench.folder / "copied.tsv"
    generator.run(f"\\copy ({COPIED.query(rows)}) TO '{file}'")
    bench.source.create_table(COPIED)
    bench.source.run(bench.source.load_statement(COPIED.name, file))
    bench.source.settle(COPIED)
    file.unlink()

    copies = _Copies(bench)
    readers = ["DuckDB", "ConnectorX", *(["ADBC"] if isinstance(bench.source, Postgres) else [])]
    contenders = {f"rowlift, {mode}": (copies.rowlift, mode) for mode in WRITE_MODES} | {
        f"PyIceberg, {reader}": (copies.pyiceberg, reader) for reader in readers
    }
    drains = [Drain(name) for name in contenders]
    # In turns, so that a slow spell of the machine falls on all alike.
    for drain in drains * repeats:
        plan, choice = contenders[drain.contender]
        invocation = plan(choice)
        sample, output = measure(invocation, bench.folder, LIMIT_SECONDS)
        drain.samples.append(sample)
        drain.note = invocation.review(output)
        print(f"==> {drain.contender}: {sample.wall_seconds:.2f} s", file=sys.stderr)

    peer = min(drain.median() for drain in drains if drain.contender.startswith("PyIceberg"))
    header = ["contender", "wall s", "speed", "client CPU s", "peak MB", "note"]
    lines = [
        [
            *(drain.contender, seconds(drain.median()), f"{peer / drain.median():.2f}"),
            *(seconds(drain.median("cpu_seconds")), f"{drain.median('peak_megabytes'):.0f}"),
            drain.note,
        ]
        for drain in drains
    ]
    return table(header, lines, range(1, 5))
