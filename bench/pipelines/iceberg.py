"""Times a table's snapshot into Iceberg, beside PyIceberg behind each of its fast readers."""

import json
import os
import sys
from itertools import count
from urllib.parse import urlsplit

from bench.databases import BenchError, Database, Postgres, output_of
from bench.job import Invocation
from bench.markdown import seconds, table
from bench.measure import measure
from bench.peers import DRIVERS, ENVIRONMENTS, install_environment
from bench.pipelines.backlog import LIMIT_SECONDS, Drain
from bench.pipelines.product import WRITE_MODES, Bench
from bench.tables import LINEITEM, Table

REQUIREMENTS = (
    *("pyiceberg[pyarrow,pyiceberg-core]==0.12.0", "adbc-driver-postgresql", "connectorx"),
    *("duckdb==1.5.5", "duckdb-extension-postgres-scanner==1.5.5"),
    "duckdb-extension-mysql-scanner==1.5.5",
)
COPIED = Table("copied", LINEITEM.columns, LINEITEM.key)
SUMMED = "l_extendedprice"
_numbers = count()


class _Lake:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        server = urlsplit(os.environ["ROWLIFT_TEST_ICEBERG"])
        self._catalog = f"http://127.0.0.1:{server.port}"
        self._environment = {
            "AWS_ENDPOINT_URL": os.environ["ROWLIFT_TEST_S3"],
            "AWS_ACCESS_KEY_ID": server.username or "",
            "AWS_SECRET_ACCESS_KEY": server.password or "",
            "AWS_REGION": "us-east-1",
            "NO_PROXY": "127.0.0.1",
        }
        self._expected = bench.source.run(f"SELECT count(*), sum({SUMMED}) FROM {COPIED.name}")

    def _driver(self, **task: str) -> list[str]:
        python = ENVIRONMENTS / "pyiceberg" / "bin" / "python"
        text = json.dumps({"catalog": self._catalog, **task})
        return [str(python), str(DRIVERS / "with_pyiceberg.py"), text]

    def _run(self, command: list[str]) -> str:
        return output_of(["env", *(f"{k}={v}" for k, v in self._environment.items()), *command])

    def _check_and_drop(self, target: str) -> None:
        found = self._run(self._driver(target=target, column=SUMMED))
        if found != self._expected.replace("\t", "|"):
            raise BenchError(f"{target} holds {found}, not {self._expected}")

    def rowlift(self, mode: str) -> Invocation:
        source, target = self._bench.source, f"bench.copy_{next(_numbers)}"
        keys = {"writeMode": mode} | ({"onDelete": "skip"} if mode == "append" else {})
        pipeline = {
            "pipeline": target,
            "source": {"uri": source.plain_uri()},
            "sink": {"uri": self._catalog, "warehouse": "s3://lake/", "prefix": "lake"},
            "tables": [{"source": f"{source.schema}.{COPIED.name}", "target": target} | keys],
        }
        file = self._bench.folder / "lake.yaml"
        file.write_text(json.dumps(pipeline, indent=2))
        program = str(self._bench.program)

        def review(_: str) -> str:
            self._run([program, "state", "reset", str(file)])
            self._check_and_drop(target)
            return ""

        command = [program, "run", "--until-caught-up", str(file)]
        return Invocation([command], environment=self._environment, review=review)

    def pyiceberg(self, reader: str) -> Invocation:
        source, target = self._bench.source, f"bench.copy_{next(_numbers)}"
        if isinstance(source, Postgres):
            uri = source.plain_uri()
        else:
            uri = source.uri("mysql") + ("?ssl-mode=disabled" if reader == "DuckDB" else "")

        def review(output: str) -> str:
            self._check_and_drop(target)
            return output.strip()

        command = self._driver(reader=reader, source=uri, table=COPIED.name, target=target)
        return Invocation([command], environment=self._environment, review=review)


def install() -> str:
    """Returns PyIceberg's version."""
    return install_environment("pyiceberg", REQUIREMENTS)


def time_snapshots(bench: Bench, generator: Database, rows: int, repeats: int) -> str:
    """Returns a table of the results. PostgreSQL's `generator` computes the rows."""
    file = bench.folder / "copied.tsv"
    generator.run(f"\\copy ({COPIED.query(rows)}) TO '{file}'")
    bench.source.create_table(COPIED)
    bench.source.run(bench.source.load_statement(COPIED.name, file))
    bench.source.settle(COPIED)
    file.unlink()

    lake = _Lake(bench)
    readers = ["DuckDB", "ConnectorX", *(["ADBC"] if isinstance(bench.source, Postgres) else [])]
    contenders = {f"rowlift, {mode}": (lake.rowlift, mode) for mode in WRITE_MODES} | {
        f"PyIceberg, {reader}": (lake.pyiceberg, reader) for reader in readers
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
