"""The servers' own tools, which read a backlog and write it nowhere."""

import os
from collections.abc import Callable
from pathlib import Path

from bench.databases import Database, MySql, Postgres, psql_program
from bench.job import Invocation

PUBLICATION = "bench"

# Readies the next timed run. Each is made before the backlog is written, to note where it starts.
Contender = Callable[[], Invocation]


def mark_start(source: Postgres, table: str) -> None:
    source.run(
        f"CREATE PUBLICATION {PUBLICATION} FOR TABLE {table}",
        "SELECT pg_create_logical_replication_slot('bench_start', 'pgoutput')",
    )


def slot_at_start(source: Database) -> str:
    source.run(
        "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots "
        "WHERE slot_name = 'bench_reader'",
        "SELECT pg_copy_logical_replication_slot('bench_start', 'bench_reader')",
    )
    return "bench_reader"


def pg_recvlogical(source: Postgres, binary: bool) -> Contender:
    def invocation() -> Invocation:
        slot, end = slot_at_start(source), source.run("SELECT pg_current_wal_flush_lsn()")
        command = [
            str(Path(psql_program()).with_name("pg_recvlogical")),
            *(f"--dbname={source.plain_uri()}", f"--slot={slot}", "--start", "--no-loop"),
            *(f"--endpos={end}", "--file=/dev/null", "--fsync-interval=0"),
            *("--option=proto_version=1", f"--option=publication_names={PUBLICATION}"),
            f"--option=binary={binary}",
        ]
        return Invocation([command])

    return invocation


def mysqlbinlog(source: MySql) -> Contender:
    source.run("FLUSH BINARY LOGS")
    first_file = source.run("SHOW BINARY LOGS").splitlines()[-1].split()[0]
    if source.engine == "mariadb":
        program, no_tls = "mariadb-binlog", ["--skip-ssl"]
    else:
        program = f"{os.environ['ROWLIFT_MYSQL_BIN']}/mysqlbinlog"
        no_tls = ["--ssl-mode=DISABLED", "--get-server-public-key"]
    command = [
        *(program, "--no-defaults", *no_tls, "--read-from-remote-server", "--host=127.0.0.1"),
        *(f"--port={source.port}", f"--user={source.user}", f"--password={source.password}"),
        *("-v", "--base64-output=DECODE-ROWS", "--result-file=/dev/null"),
        *("--to-last-log", first_file),
    ]
    return lambda: Invocation([command])
