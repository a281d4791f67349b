"""Times kcat and rowlift on one and the same topic."""

import json
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from bench.databases import BenchError, Database, output_of
from bench.job import Invocation
from bench.measure import measure
from bench.pipelines import lake
from bench.pipelines.backlog import LIMIT_SECONDS, Drain
from bench.pipelines.clickhouse import ClickHouse
from bench.tables import LINEITEM, Column

# A topic's format, and the write modes that it is drained in.
CASES = {"raw": ("append",), "debezium": ("append", "upsert")}

_TYPES = {"bigint": "int64", "integer": "int32", "date": "date"}
_SOURCE = (
    '{"version":"3.2.0.Final","connector":"postgresql","name":"shop","ts_ms":1710037800123,'
    '"snapshot":"false","db":"shop","schema":"public","table":"lineitem","lsn":26371336}'
)


def _declared_type(column: Column) -> str:
    if column.type.startswith("numeric"):
        return column.type.replace("numeric", "decimal")
    return _TYPES.get(column.type, "string")


def _as_debezium_sends(column: Column) -> str:
    if column.type.startswith("numeric"):
        return f"encode(int4send((100 * {column.name})::int), 'base64') AS {column.name}"
    if column.type == "date":
        return f"{column.name} - '1970-01-01' AS {column.name}"
    return column.name


def _fill_topic(broker: str, topic: str, generator: Database, messages: int, folder: Path) -> int:
    """Returns the mean size of a message. Raw ones are rows in JSON; the others are inserts."""
    key = f"(SELECT row_to_json(k) FROM (SELECT {', '.join(LINEITEM.key)}) k)"
    value = "row_to_json(t)"
    if topic == "debezium":
        fields = ", ".join(_as_debezium_sends(column) for column in LINEITEM.columns)
        after = f"(SELECT row_to_json(a) FROM (SELECT {fields}) a)"
        value = f"""'{{"before":null,"after":' || {after} || ',"source":{_SOURCE},"op":"c"}}'"""
    rows = f"({LINEITEM.query(messages)}) t ({', '.join(LINEITEM.names)})"
    file = folder / "messages"
    generator.run(f"\\copy (SELECT {key}, {value} FROM {rows}) TO '{file}'")
    size = file.stat().st_size // messages
    with file.open("rb") as lines:
        producer = ["kcat", "-P", "-b", broker, "-t", topic, "-K", "\t"]
        if subprocess.run(producer, stdin=lines).returncode != 0:
            raise BenchError("the topic could not be filled")
    file.unlink()
    return size


def _require_whole(target: str, rows_and_keys: str, messages: int) -> None:
    if rows_and_keys.split() != [str(messages)] * 2:
        raise BenchError(f"{target} holds {rows_and_keys} rows and keys, not {messages}")


class Topics:
    """Makes the topics, and drains them into one database of ClickHouse, and into Iceberg."""

    def __init__(self, program: Path, sink: ClickHouse, database: str, folder: Path) -> None:
        self._broker = f"127.0.0.1:{urlsplit(os.environ['ROWLIFT_TEST_KAFKA']).port}"
        self._program, self._sink, self._folder = str(program), sink, folder
        self._target = f"{database}.messages"

    def drain(
        self, topic: str, generator: Database, messages: int, repeats: int
    ) -> tuple[int, list[Drain]]:
        """Returns the mean size of a message, and kcat's result before rowlift's."""
        size = _fill_topic(self._broker, topic, generator, messages, self._folder)
        plans = {"kcat": partial(self._kcat, topic)}
        for mode in CASES[topic]:
            plans[f"rowlift, ClickHouse, {mode}"] = partial(self._clickhouse, topic, mode, messages)
        if lake.is_started():
            for mode in CASES[topic]:
                plans[f"rowlift, Iceberg, {mode}"] = partial(self._iceberg, topic, mode, messages)
            on_disk = partial(self._iceberg, topic, "append", messages, self._folder / "data")
            plans["rowlift, Iceberg on disk, append"] = on_disk
        drains = [Drain(name) for name in plans]
        # In turns, after one in which the broker's code is compiled.
        measure(self._kcat(topic), self._folder, LIMIT_SECONDS)
        for _ in range(repeats):
            for drain in drains:
                invocation = plans[drain.contender]()
                sample, output = measure(invocation, self._folder, LIMIT_SECONDS)
                if sample.stopped:
                    raise BenchError(f"{drain.contender} had not finished in {LIMIT_SECONDS} s")
                drain.samples.append(sample)
                invocation.review(output)
                print(f"==> {drain.contender}: {sample.wall_seconds:.2f} s", file=sys.stderr)
        return size, drains

    def _kcat(self, topic: str) -> Invocation:
        # By default it would wait half a second at the topic's end, to be sure of it.
        command = f"exec kcat -C -b {self._broker} -t {topic} -e -q -X fetch.wait.max.ms=10"
        return Invocation([["sh", "-c", command + " >/dev/null"]])

    def _write_file(
        self, topic: str, mode: str, sink: dict[str, str], target: str, start: str = "initial"
    ) -> str:
        source = {"kind": "kafka", "uri": self._broker, "format": topic, "snapshotMode": start}
        table: dict[str, object] = {"source": topic, "target": target, "writeMode": mode}
        if topic == "debezium":
            source["partitionedByPrimaryKey"] = "true"
            table["columns"] = {column.name: _declared_type(column) for column in LINEITEM.columns}
        if mode == "append":
            table["onDelete"] = "skip"
        else:
            table["primaryKey"] = LINEITEM.key
        file = self._folder / "pipeline.yaml"
        file.write_text(
            json.dumps({"pipeline": "bench", "source": source, "sink": sink, "tables": [table]})
        )
        return str(file)

    def _clickhouse(self, topic: str, mode: str, messages: int) -> Invocation:
        sink = {"type": "clickhouse", "uri": self._sink.uri}
        file = self._write_file(topic, mode, sink, self._target)

        def review(_: str) -> str:
            row = "cityHash64(payload)" if topic == "raw" else ", ".join(LINEITEM.key)
            counts = f"SELECT count(), uniqExact({row}) FROM {self._target}"
            _require_whole(self._target, self._sink.run(counts), messages)
            output_of([self._program, "state", "reset", file])
            self._sink.run(f"DROP TABLE {self._target} SYNC")
            return ""

        return Invocation([[self._program, "run", "--until-caught-up", file]], review=review)

    def _iceberg(
        self, topic: str, mode: str, messages: int, disk: Path | None = None
    ) -> Invocation:
        """The data files go to S3, unless `disk` names a folder for them."""
        catalog = lake.Lake()
        target = catalog.new_target()
        if disk:
            file = self._write_file(topic, mode, catalog.sink, target, start="none")
            catalog.run([self._program, "run", "--until-caught-up", file])
            catalog.run([self._program, "state", "reset", file])
            catalog.run(catalog.pyiceberg(target=target, set={"write.data.path": disk.as_uri()}))
        file = self._write_file(topic, mode, catalog.sink, target)

        def review(_: str) -> str:
            catalog.run([self._program, "state", "reset", file])
            key = ["payload"] if topic == "raw" else LINEITEM.key
            if mode == "append":
                counts = catalog.run(catalog.pyiceberg(target=target, key=key))
            else:
                # PyIceberg reads no equality deletes.
                rows = catalog.for_clickhouse(target)
                counts = self._sink.run(f"SELECT count(), uniqExact({', '.join(key)}) FROM {rows}")
            _require_whole(target, counts, messages)
            if disk:
                shutil.rmtree(disk)
            return ""

        command = [self._program, "run", "--until-caught-up", file]
        return Invocation([command], environment=catalog.environment, review=review)
