"""Runs ClickHouse from its embeddable library: clickhouse_server.py LIBRARY ARGUMENT..."""

import ctypes
import sys

# The library serves HTTP for as long as its own query lasts.
SERVE = (
    "--query=SYSTEM START LISTEN HTTP;"
    " SELECT sleepEachRow(1) FROM system.numbers SETTINGS max_block_size=1 FORMAT Null"
)

arguments = [argument.encode() for argument in ("clickhouse", *sys.argv[2:], SERVE)]
library = ctypes.CDLL(sys.argv[1])
library.chdb_query_cmdline(len(arguments), (ctypes.c_char_p * len(arguments))(*arguments))
sys.exit("ClickHouse stopped")
