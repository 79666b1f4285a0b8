# SPDX-License-Identifier: GPL-2.0-only
"""What the agent costs, as it pushes to a server on loopback that takes everything."""

import http.server
import os
import re
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from .lab import ROOT, Lab, Unavailable
from .table import Table, rounded
from .timing import text_of

WORKLOADS = ROOT / "tests/workloads"

# Each round runs a binary with a new build ID in a mount namespace of its own, and then the rest.
CHURN = f"""
    mkdir -p container
    for round in $(seq 1000000); do
        unshare -m sh -ec 'mount -t tmpfs none container
            cc -O1 -Wl,--build-id=uuid -o container/load {WORKLOADS}/agent/load.c
            container/load spin 200; container/load map 200'
        for _ in $(seq 20); do /bin/true; done
        /usr/bin/python3 {WORKLOADS}/python/short_lived.py 1
        java -Xmx16m Churn 300 2000 10
        sleep 5
    done
"""


class Sink(http.server.BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, format: str, *arguments: object) -> None:
        pass


@dataclass
class Reading:
    time: float
    cpu_seconds: float
    wakeups: int
    mebibytes: float


def read_usage(pid: int) -> Reading:
    process = Path(f"/proc/{pid}")
    threads = [path.read_text().split() for path in process.glob("task/*/schedstat")]
    resident = re.findall(r"VmRSS:\s*(\d+)", (process / "status").read_text())
    if not resident:
        raise Unavailable("the agent's command ended early")
    return Reading(time.monotonic(), sum(int(fields[0]) for fields in threads) / 1e9,
                   sum(int(fields[2]) for fields in threads), int(resident[0]) / 1024)


def watch_agent(lab: Lab, script: str, seconds: int) -> list[Reading]:
    """One reading for each second."""
    readings = []
    with http.server.HTTPServer(("127.0.0.1", 0), Sink) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with subprocess.Popen([lab.tracedec, "agent", "--protocol", "pyroscope", "--push",
                               f"http://127.0.0.1:{server.server_port}", "--", "timeout",
                               str(seconds + 3), "sh", "-ec", script], cwd=lab.directory,
                              env={**os.environ, "no_proxy": "*"},
                              stdout=subprocess.DEVNULL) as agent:
            start = time.monotonic()
            for second in range(seconds):
                time.sleep(max(0, start + second + 1 - time.monotonic()))
                readings.append(read_usage(agent.pid))
        server.shutdown()
    return readings


def cost(lab: Lab) -> Iterator[Table]:
    """CPU time and memory of the agent at 19 Hz, with every CPU busy."""
    table = Table("The agent at 19 Hz, with every CPU busy",
                  ["workload", "percent of one CPU", "wake-ups a second", "most resident, MiB"])
    for name in lab.workloads(("python", "gxx")):
        loop = f"while :; do {text_of(lab.workload(name))}; done & "
        readings = watch_agent(lab, loop * len(os.sched_getaffinity(0)) + "wait", 45)
        first, last = readings[14], readings[-1]
        length = last.time - first.time
        table.add(name, rounded(100 * (last.cpu_seconds - first.cpu_seconds) / length),
                  rounded((last.wakeups - first.wakeups) / length),
                  rounded(max(reading.mebibytes for reading in readings)))
    yield table


def soak(lab: Lab) -> Iterator[Table]:
    """Resident memory of the agent over 30 minutes of containers, new binaries and JIT code."""
    lab.run(lab.need("javac"), "-d", ".", WORKLOADS / "java/Churn.java")
    seconds, parts = 120 if lab.quick else 1800, 6
    sizes = [reading.mebibytes for reading in watch_agent(lab, CHURN, seconds)]
    length = seconds // parts
    table = Table("Most resident MiB of the agent under churn, with its rings",
                  [f"to {(part + 1) * length} s" for part in range(parts)])
    table.add(*(rounded(max(sizes[start:start + length])) for start in range(0, seconds, length)))
    yield table
