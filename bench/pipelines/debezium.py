"""Debezium's embedded engine, with a consumer that discards."""

import shutil
import sys
from pathlib import Path

from bench.databases import Command, Database, Postgres, output_of
from bench.job import Invocation
from bench.peers import DRIVERS, ENVIRONMENTS
from bench.pipelines.readers import PUBLICATION, Contender, slot_at_start

HOME = ENVIRONMENTS / "debezium"
CLASS_PATH = f"{HOME}/*:{HOME}"
CONNECTORS = {
    "postgres": "postgresql.PostgresConnector",
    "mysql": "mysql.MySqlConnector",
    "mariadb": "mariadb.MariaDbConnector",
}


def install() -> str:
    """Returns the version."""
    if not (HOME / "Discard.class").exists():
        print("==> Installing Debezium", file=sys.stderr)
        project = DRIVERS / "debezium"
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
        output_of(["mvn", "-q", "-f", str(project), goal, f"-DoutputDirectory={HOME}"])
        output_of(["javac", "-cp", CLASS_PATH, "-d", str(HOME), str(project / "Discard.java")])
    return next(HOME.glob("debezium-embedded-*")).stem.removeprefix("debezium-embedded-")


def _command(source: Database, table: str, state: Path, changes: int) -> Command:
    properties: dict[str, object] = {
        "name": "bench",
        "topic.prefix": "bench",
        "connector.class": f"io.debezium.connector.{CONNECTORS[source.engine]}",
        "database.hostname": "127.0.0.1",
        "database.port": source.port,
        "database.user": source.user,
        "database.password": source.password,
        "table.include.list": f"{source.schema}.{table}",
        "snapshot.mode": "no_data",
        "tombstones.on.delete": "false",
        "offset.storage.file.filename": state / "offsets",
        "offset.flush.interval.ms": 1000 if changes else 0,
        "heartbeat.interval.ms": 0 if changes else 100,
        # The defaults would have it wait half a second whenever its queue runs empty.
        "poll.interval.ms": 10,
        "max.batch.size": 8192,
        "max.queue.size": 32768,
    }
    if isinstance(source, Postgres):
        properties |= {
            "database.dbname": source.name,
            "database.sslmode": "disable",
            "plugin.name": "pgoutput",
            "publication.name": PUBLICATION,
            "slot.name": slot_at_start(source),
        }
    else:
        properties |= {
            "database.server.id": 5400,
            "database.include.list": source.name,
            "database.ssl.mode": "disabled" if source.engine == "mysql" else "disable",
            "database.allowPublicKeyRetrieval": "true",
            "schema.history.internal": "io.debezium.storage.file.history.FileSchemaHistory",
            "schema.history.internal.file.filename": state / "history",
            "schema.history.internal.store.only.captured.databases.ddl": "true",
        }
    file = state / "properties"
    file.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
    return ["java", "-XX:+UseParallelGC", "-cp", CLASS_PATH, "Discard", str(file), str(changes)]


def debezium(source: Database, table: str, folder: Path, changes: int) -> Contender:
    start, running = folder / "debezium-start", folder / "debezium"
    start.mkdir()
    if not isinstance(source, Postgres):
        output_of(_command(source, table, start, 0))

    def invocation() -> Invocation:
        shutil.rmtree(running, ignore_errors=True)
        shutil.copytree(start, running)
        return Invocation(
            [_command(source, table, running, changes)],
            review=lambda output: f"{float(output):.1f} s from its first change to its last",
        )

    return invocation
