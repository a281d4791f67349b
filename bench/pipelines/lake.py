"""The throw-away Iceberg catalog and its S3, as rowlift and PyIceberg reach them."""

import json
import os
from itertools import count
from urllib.parse import urlsplit

from bench.databases import output_of
from bench.peers import DRIVERS, ENVIRONMENTS, install_environment

REQUIREMENTS = (
    *("pyiceberg[pyarrow,pyiceberg-core]==0.12.0", "adbc-driver-postgresql", "connectorx"),
    *("duckdb==1.5.5", "duckdb-extension-postgres-scanner==1.5.5"),
    "duckdb-extension-mysql-scanner==1.5.5",
)
_numbers = count()


def is_started() -> bool:
    return "ROWLIFT_TEST_ICEBERG" in os.environ


def install() -> str:
    """Returns PyIceberg's version."""
    return install_environment("pyiceberg", REQUIREMENTS)


class Lake:
    def __init__(self) -> None:
        server = urlsplit(os.environ["ROWLIFT_TEST_ICEBERG"])
        self._catalog = f"http://127.0.0.1:{server.port}"
        self.sink = {"uri": self._catalog, "warehouse": "s3://lake/", "prefix": "lake"}
        self.environment = {
            "AWS_ENDPOINT_URL": os.environ["ROWLIFT_TEST_S3"],
            "AWS_ACCESS_KEY_ID": server.username or "",
            "AWS_SECRET_ACCESS_KEY": server.password or "",
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "NO_PROXY": "127.0.0.1",
        }

    def new_target(self) -> str:
        return f"bench.copy_{next(_numbers)}"

    def pyiceberg(self, **task: object) -> list[str]:
        python = ENVIRONMENTS / "pyiceberg" / "bin" / "python"
        text = json.dumps({"catalog": self._catalog, **task})
        return [str(python), str(DRIVERS / "with_pyiceberg.py"), text]

    def for_clickhouse(self, target: str) -> str:
        """The call of its table function that reads a table."""
        names = ("ENDPOINT_URL", "ACCESS_KEY_ID", "SECRET_ACCESS_KEY")
        s3, key, secret = (self.environment[f"AWS_{name}"] for name in names)
        return f"icebergS3('{s3}/lake/{target.replace('.', '/')}/', '{key}', '{secret}')"

    def run(self, command: list[str]) -> str:
        return output_of(["env", *(f"{k}={v}" for k, v in self.environment.items()), *command])
