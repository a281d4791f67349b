"""The benchmark's ClickHouse server."""

import os
from base64 import b64encode
from http.client import HTTPConnection
from urllib.parse import urlsplit

from bench.databases import BenchError


class ClickHouse:
    def __init__(self) -> None:
        self.uri = os.environ["ROWLIFT_TEST_CLICKHOUSE"]
        parts = urlsplit(self.uri)
        login = b64encode(f"{parts.username}:{parts.password}".encode()).decode()
        self._headers = {"Authorization": f"Basic {login}", "Connection": "close"}
        self._port = parts.port

    def run(self, statement: str) -> str:
        connection = HTTPConnection("127.0.0.1", self._port)
        connection.request("POST", "/?wait_end_of_query=1", statement.encode(), self._headers)
        reply = connection.getresponse()
        text = reply.read().decode().strip()
        connection.close()
        if reply.status != 200:
            raise BenchError(f"ClickHouse: {text.splitlines()[0]}")
        return text
