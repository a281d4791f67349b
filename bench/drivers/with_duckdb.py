"""Copies or merges one table through DuckDB's PostgreSQL and MySQL extensions."""

import json
import sys
import sysconfig
from importlib import import_module
from pathlib import Path


def main() -> None:
    task = json.loads(sys.argv[1])
    connection = import_module("duckdb").connect(config={"autoinstall_known_extensions": False})
    packages = Path(sysconfig.get_path("purelib"))
    for end in ("source", "target"):
        kind = "postgres" if task[end].startswith("postgres") else "mysql"
        extension = next(packages.glob(f"duckdb_extension_{kind}_scanner/**/*.duckdb_extension"))
        connection.execute(f"LOAD '{extension}'")
        connection.execute(f"ATTACH '{task[end]}' AS {end} (TYPE {kind})")

    table, key = task["table"], task["merge_key"]
    if not key:
        connection.execute(f"INSERT INTO target.{table} SELECT * FROM source.{table}")
        return
    differs = " OR ".join(f"t.{name} IS DISTINCT FROM s.{name}" for name in task["columns"])
    connection.execute(
        f"MERGE INTO target.{table} t USING source.{table} s USING ({', '.join(key)}) "
        f"WHEN MATCHED AND ({differs}) THEN UPDATE WHEN NOT MATCHED THEN INSERT"
    )


if __name__ == "__main__":
    main()
