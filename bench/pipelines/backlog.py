"""Times each contender on one and the same backlog of changes."""

import json
import subprocess
import sys
from dataclasses import dataclass, field
from statistics import median

from bench.databases import BenchError, Database, MySql, Postgres
from bench.job import Invocation
from bench.measure import Sample, measure
from bench.pipelines.debezium import debezium
from bench.pipelines.product import WRITE_MODES, Bench, Pipeline
from bench.pipelines.readers import Contender, mark_start, mysqlbinlog, pg_recvlogical
from bench.tables import LINEITEM, Table

TABLE = LINEITEM.name
LINES_PER_ORDER = 4
ORDERS_PER_TRANSACTION = 25
# Six transactions of inserts, three of updates and one of deletes.
CHANGES_PER_ROUND = 10 * ORDERS_PER_TRANSACTION * LINES_PER_ORDER
LIMIT_SECONDS = 600


@dataclass
class Drain:
    contender: str
    samples: list[Sample] = field(default_factory=list)
    note: str = ""

    def median(self, metric: str = "wall_seconds") -> float:
        return float(median(getattr(sample, metric) for sample in self.samples))


def _seed(bench: Bench, generator: Database, rows: int) -> None:
    file = bench.folder / "seed.tsv"
    generator.run(f"\\copy ({LINEITEM.query(rows)}) TO '{file}'")
    bench.source.create_table(LINEITEM)
    bench.source.create_table(Table("seed", LINEITEM.columns, LINEITEM.key))
    bench.source.run(bench.source.load_statement("seed", file))
    file.unlink()


def _round(number: int) -> list[str]:
    def orders(part: int) -> str:
        first = (6 * number + part) * ORDERS_PER_TRANSACTION + 1
        return f"l_orderkey BETWEEN {first} AND {first + ORDERS_PER_TRANSACTION - 1}"

    return [
        *(f"INSERT INTO {TABLE} SELECT * FROM seed WHERE {orders(part)};" for part in range(6)),
        *(f"UPDATE {TABLE} SET l_tax = l_tax + 1 WHERE {orders(part)};" for part in range(3)),
        f"DELETE FROM {TABLE} WHERE {orders(5)};",
    ]


def _write_changes(source: Database, rounds: int) -> None:
    script = "\n".join(statement for number in range(rounds) for statement in _round(number))
    if subprocess.run(source.client(), input=script, text=True).returncode != 0:
        raise BenchError("the backlog could not be written")


def _rowlift(bench: Bench, mode: str, repeats: int, changes: int) -> Contender:
    pipelines = [Pipeline(bench, TABLE, mode, f"backlog_{mode}_{n}") for n in range(repeats)]

    def review(pipeline: Pipeline, output: str) -> str:
        summary = "SELECT count(*), round(100 * sum(l_tax + l_extendedprice)) FROM "
        if mode == "upsert":
            expected = bench.source.run(summary + TABLE).replace("|", "\t")
            found = bench.sink.run(summary + pipeline.rows)
        else:
            expected = str(changes * 9 // 10)
            found = bench.sink.run(f"SELECT count() FROM {pipeline.rows}")
        if found != expected or json.loads(output)["status"] != "success":
            raise BenchError(f"{pipeline.target} holds {found}, not {expected}")
        # So that its merges do not run into the next contender's time.
        pipeline.remove()
        return ""

    def invocation() -> Invocation:
        pipeline = pipelines.pop()
        command = pipeline.command("--until-caught-up")
        return Invocation([command], review=lambda output: review(pipeline, output))

    return invocation


def _own_tools(source: Database) -> dict[str, Contender]:
    if isinstance(source, MySql):
        return {"mysqlbinlog -v": mysqlbinlog(source)}
    assert isinstance(source, Postgres)
    mark_start(source, TABLE)
    return {
        "pg_recvlogical": pg_recvlogical(source, binary=False),
        "pg_recvlogical, binary": pg_recvlogical(source, binary=True),
    }


def drain_backlog(
    bench: Bench, generator: Database, changes: int, repeats: int, debezium_repeats: int
) -> list[Drain]:
    """`changes` is a multiple of CHANGES_PER_ROUND. PostgreSQL's `generator` computes the rows."""
    _seed(bench, generator, changes * 6 // 10)
    contenders = _own_tools(bench.source)
    contenders |= {f"rowlift, {m}": _rowlift(bench, m, repeats, changes) for m in WRITE_MODES}
    runs = dict.fromkeys(contenders, repeats)
    if debezium_repeats:
        contenders["Debezium"] = debezium(bench.source, TABLE, bench.folder, changes)
        runs["Debezium"] = debezium_repeats
    _write_changes(bench.source, changes // CHANGES_PER_ROUND)
    bench.source.settle(LINEITEM)

    drains = {name: Drain(name) for name in contenders}
    # In turns, so that a slow spell of the machine falls on all alike.
    for turn in range(max(runs.values())):
        for name in (name for name in contenders if turn < runs[name]):
            invocation = contenders[name]()
            sample, output = measure(invocation, bench.folder, LIMIT_SECONDS)
            if sample.stopped:
                raise BenchError(f"{name} had not finished after {LIMIT_SECONDS} seconds")
            drains[name].samples.append(sample)
            drains[name].note = invocation.review(output)
            print(f"==> {name}: {sample.wall_seconds:.2f} s", file=sys.stderr)
    return list(drains.values())
