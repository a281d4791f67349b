"""Copies or merges one table with dlt: ConnectorX reads Arrow, which skips normalising rows."""

import json
import sys
from importlib import import_module


def main() -> None:
    task = json.loads(sys.argv[1])
    dlt = import_module("dlt")
    rows = import_module("dlt.sources.sql_database").sql_table(
        credentials=task["source"].replace("postgresql:", "postgresql+psycopg2:"),
        table=task["table"],
        backend="connectorx",
        backend_kwargs={"conn": task["source"].replace("+pymysql", "")},
        reflection_level="full_with_precision",
    )
    to_postgres = task["target"].startswith("postgres")
    destination = dlt.destinations.postgres if to_postgres else dlt.destinations.sqlalchemy
    pipeline = dlt.pipeline(
        "bench", destination=destination(task["target"]), dataset_name=task["target_schema"]
    )
    pipeline.run(
        rows,
        write_disposition="merge" if task["merge_key"] else "append",
        primary_key=task["merge_key"] or None,
        loader_file_format="csv" if to_postgres else "parquet",
    )


if __name__ == "__main__":
    main()
