"""Runs an invocation and takes its wall time, client CPU and peak memory."""

import os
import resource
import signal
import socket
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bench.databases import BenchError
from bench.job import Invocation

KILLED = 128 + signal.SIGKILL


@dataclass(frozen=True)
class Sample:
    wall_seconds: float
    cpu_seconds: float  # User and system, of every client process; the servers' is not counted.
    peak_megabytes: float  # The largest process of each command, summed over a pipe.
    stopped: bool = False  # At the time limit, so all three are lower bounds.
    log_megabytes: float | None = None  # What the destination logged, in a reload.


def _environment(folder: Path, closed_port: int) -> dict[str, str]:
    """No settings of the user's, and no way out for update checks that have no switch."""
    proxy = f"http://127.0.0.1:{closed_port}"
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "TMPDIR": str(folder),
        "LANG": "C.UTF-8",
        "HTTP_PROXY": proxy,
        "HTTPS_PROXY": proxy,
        "DO_NOT_TRACK": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def _complaint(*outputs: Path) -> str:
    lines = [
        line.strip() for file in outputs for line in file.read_text(errors="replace").splitlines()
    ]
    errors = [line for line in lines if "error" in line.lower()]
    return (errors or [line for line in lines if line] or ["no message"])[-1]


def measure(invocation: Invocation, folder: Path, limit: float | None) -> tuple[Sample, str]:
    """Returns the sample and what the last command printed. Raises BenchError if one failed."""
    stdout, stderr = folder / "stdout", folder / "stderr"
    peaks = [folder / f"peak-{index}" for index in range(len(invocation.commands))]
    guard = ["timeout", "--foreground", "--signal=KILL", str(limit)] if limit else []
    processes: list[subprocess.Popen[bytes]] = []
    with stdout.open("wb") as out, stderr.open("wb") as err, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        environment = _environment(folder, closed.getsockname()[1]) | invocation.environment
        sink = subprocess.DEVNULL if invocation.side_by_side else out.fileno()
        at_once = invocation.piped or invocation.side_by_side
        before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        try:
            for command, peak in zip(invocation.commands, peaks, strict=True):
                upstream = processes[-1].stdout if processes else None
                feeds_next = invocation.piped and peak != peaks[-1]
                # A direct child would inherit this process's peak memory; GNU time's does not.
                process = subprocess.Popen(
                    ["time", "--quiet", "--format=%M", f"--output={peak}", *guard, *command],
                    stdin=upstream or subprocess.DEVNULL,
                    stdout=subprocess.PIPE if feeds_next else sink,
                    stderr=err,
                    cwd=folder,
                    env=environment,
                    start_new_session=True,
                )
                processes.append(process)
                if upstream:
                    upstream.close()
                if not at_once:
                    process.wait()
            statuses = [process.wait() for process in processes]
            wall = time.perf_counter() - started
        finally:
            # A stopped or interrupted contender may leave workers behind.
            for process in processes:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)

    stopped = limit is not None and wall >= limit and KILLED in statuses
    if set(statuses) != {invocation.good_status} and not stopped:
        raise BenchError(f"exit status {max(statuses)}: {_complaint(stdout, stderr)}")
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    kilobytes = [int(peak.read_text()) for peak in peaks]
    megabytes = (sum(kilobytes) if at_once else max(kilobytes)) / 1024
    sample = Sample(round(wall, 4), round(cpu, 4), round(megabytes, 1), stopped)
    return sample, stdout.read_text(errors="replace")
