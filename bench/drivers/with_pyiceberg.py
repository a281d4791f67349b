"""With PyIceberg: copies a table into Iceberg, sets its properties, or sums it up and drops it."""

import json
import os
import sys
import sysconfig
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

# Each takes a URI and a table's name, and returns the rows as an Arrow table.
Reader = Callable[[str, str], Any]


def _adbc() -> Reader:
    driver, arrow = import_module("adbc_driver_postgresql.dbapi"), import_module("pyarrow")

    def read(uri: str, table: str) -> Any:
        with driver.connect(uri) as connection, connection.cursor() as cursor:
            cursor.execute(f"SELECT * FROM {table}")
            rows = cursor.fetch_arrow_table()
        # It gives a numeric as text.
        for at, column in enumerate(rows.columns):
            if isinstance(column.type, arrow.OpaqueType):
                texts = arrow.chunked_array([chunk.storage for chunk in column.chunks])
                rows = rows.set_column(at, rows.field(at).name, texts.cast(arrow.decimal128(15, 2)))
        return rows

    return read


def _connectorx() -> Reader:
    connectorx = import_module("connectorx")
    return lambda uri, table: connectorx.read_sql(
        uri, f"SELECT * FROM {table}", return_type="arrow"
    )


def _duckdb() -> Reader:
    duckdb = import_module("duckdb")

    def read(uri: str, table: str) -> Any:
        connection = duckdb.connect(config={"autoinstall_known_extensions": False})
        kind = "postgres" if uri.startswith("postgres") else "mysql"
        packages = Path(sysconfig.get_path("purelib"))
        extension = next(packages.glob(f"duckdb_extension_{kind}_scanner/**/*.duckdb_extension"))
        connection.execute(f"SET enable_progress_bar = false; LOAD '{extension}'")
        connection.execute(f"ATTACH '{uri}' AS source (TYPE {kind}, READ_ONLY)")
        return connection.sql(f"FROM source.{table}").to_arrow_table()

    return read


def _connect(uri: str) -> Any:
    settings = {
        "uri": uri,
        "warehouse": "s3://lake/",
        "prefix": "lake",
        "s3.endpoint": os.environ["AWS_ENDPOINT_URL"],
        "s3.region": os.environ["AWS_REGION"],
    }
    return import_module("pyiceberg.catalog.rest").RestCatalog("lake", **settings)


def _summary(table: Any, task: dict[str, Any]) -> str:
    """The number of rows, and that of distinct keys or else a column's sum."""
    rows = table.scan(selected_fields=task.get("key") or [task["column"]]).to_arrow()
    if "key" in task:
        return f"{rows.num_rows} {rows.group_by(task['key']).aggregate([]).num_rows}"
    return f"{rows.num_rows}|{import_module('pyarrow.compute').sum(rows[0]).as_py():.2f}"


def main() -> None:
    task = json.loads(sys.argv[1])
    catalog, target = _connect(task["catalog"]), task["target"]
    if "set" in task:
        catalog.load_table(target).transaction().set_properties(task["set"]).commit_transaction()
        return
    if "reader" not in task:
        print(_summary(catalog.load_table(target), task))
        catalog.drop_table(target)
        return
    read = {"ADBC": _adbc, "ConnectorX": _connectorx, "DuckDB": _duckdb}[task["reader"]]()
    import_module("pyiceberg.io.pyarrow")
    started = time.perf_counter()
    rows = read(task["source"], task["table"])
    catalog.create_namespace_if_not_exists(target.partition(".")[0])
    catalog.create_table(target, rows.schema).append(rows)
    print(f"{time.perf_counter() - started:.2f} s after its imports")


if __name__ == "__main__":
    main()
