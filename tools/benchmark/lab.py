# SPDX-License-Identifier: GPL-2.0-only
"""What all benchmarks share: the tools to compare, the workloads and a temporary directory."""

import contextlib
import functools
import json
import os
import platform
import re
import shlex
import shutil
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Iterator

from guest.kernel import cache_directory

from .timing import TIMEOUT_SECONDS, Command, CommandFailed, Usage, run, text_of

ROOT = Path(__file__).resolve().parents[2]
RUNTIMES = {"gxx": "g++", "python": "python3", "deep": "cc", "dart": "dartaotruntime",
            "node": "node", "java": "javac", "luajit": "luajit", "clang": "clang++",
            "rustc": "rustc", "build": "make", "chromium": "chromium", "postgres": "pgbench"}
NATIVE_WORKLOADS = ("gxx", "clang", "rustc", "build", "chromium", "postgres", "dart")
CONDA_PROGRAMS = ("dart-sdk/bin", "samply/bin", "dotnet-sdk/lib/dotnet", "py-spy/bin")

DEFAULT_RATE = 999
# The same event for all, since a PMU is not everywhere.
EVENT = ("-e", "cpu-clock")
# Its default ring of 512 KiB overflows with large snapshots, which only "loss" is about.
PERF_RING = ("-m", "16M")


class Unavailable(Exception):
    pass


@dataclass
class Recording:
    path: Path
    samples: int
    lost: int
    usage: Usage


class Lab:
    def __init__(self, build: Path, directory: Path, quick: bool, runs: int) -> None:
        self.build = build
        self.directory = directory
        self.quick = quick
        self.runs = runs
        self.failures: list[str] = []
        self.tracedec = build / "tracedec"
        for programs in CONDA_PROGRAMS:
            os.environ["PATH"] += f":{cache_directory()}/conda/{programs}"
        os.environ["PATH"] += f":{build}/tests/bench"
        # No tool may download symbols while it is timed.
        os.environ["DEBUGINFOD_URLS"] = ""

    def run(self, *command: str | Path | int, output: str | Path | None = None,
            timeout: float = TIMEOUT_SECONDS) -> Usage:
        return run(command, self.directory, output, timeout)

    def need(self, program: str) -> str:
        if not shutil.which(program):
            raise Unavailable(f'{program} is not installed; see "tools/setup bench"')
        return program

    def program(self, name: str) -> Path:
        """One of tests/bench/."""
        path = self.build / "tests" / "bench" / name
        if not path.exists():
            raise Unavailable(f'{path} is not built; run "make bench-programs"')
        return path

    @contextlib.contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        """A failure costs only this measure or row, since a whole run is long."""
        try:
            yield
        except Unavailable as reason:
            print(f"Skipped {name}: {reason}.\n", flush=True)
        except Exception as failure:
            self.failures.append(name)
            details = failure if isinstance(failure, CommandFailed) else traceback.format_exc()
            print(f"tools/bench: {name}: {details}", file=sys.stderr)

    def section_size(self, path: Path, name: str) -> int:
        sections = (line.split() for line in self.run("size", "-A", path).output.splitlines())
        return next(int(words[1]) for words in sections if words[:1] == [name])

    def describe(self) -> str:
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        versions = [self.run(program, "--version").output.strip()
                    for program in (str(self.tracedec), "perf", "samply")
                    if shutil.which(program)]
        return (f"{model[1] if model else platform.machine()}, {os.cpu_count()} CPUs, "
                f"Linux {platform.release()}; {', '.join(versions)}. Runs: {self.runs}; "
                f"load average at the start: {os.getloadavg()[0]:.1f}.")

    @functools.cache
    def workload(self, name: str) -> Command:
        self.need(RUNTIMES[name])
        return shlex.split(self.run(ROOT / "tests/workloads/prepare", name).output)

    def workloads(self, names: Iterable[str]) -> Iterator[str]:
        """Those that this machine can run; in a quick run, only the first of them."""
        for name in names:
            ready = False
            with self.attempt(name):
                ready = bool(self.workload(name))
            if ready:
                yield name
            if ready and self.quick:
                return

    def repeated(self, name: str, cpu_seconds: float) -> Command:
        """The workload, as many times as come nearest to that much CPU time."""
        times = max(1, round(cpu_seconds / self.cpu_seconds_of(name)))
        return ["sh", "-ec", "; ".join([text_of(self.workload(name))] * times)]

    def cpu_seconds_of(self, name: str) -> float:
        """By its samples, since rusage leaves out the children that nobody waits for."""
        return self.trace_of(name).samples / DEFAULT_RATE

    def report(self, *arguments: str | Path) -> Any:
        return json.loads(self.run(self.tracedec, *arguments, "--json").output)

    def record(self, command: Command, *options: str | int, name: str = "trace",
               event: tuple[str, str] = EVENT) -> Recording:
        path = self.directory / f"{name}.tdc"
        path.unlink(missing_ok=True)
        usage = self.run(self.tracedec, "record", "--backend", "bpf", *event, "-o", path, *options,
                         "--", *command)
        samples = self.report("report", path)["samples"]
        return Recording(path, samples["total"], samples["lost"], usage)

    @functools.cache
    def trace_of(self, name: str) -> Recording:
        """A workload under the default options, which several benchmarks share."""
        return self.record(self.workload(name), name=name)

    def perf_record(self, command: Command, *options: str | int, name: str = "perf") -> Recording:
        """Spares perf the work that it need not do while recording: build IDs and BPF names."""
        path = self.directory / f"{name}.data"
        path.unlink(missing_ok=True)
        usage = self.run(self.need("perf"), "record", "--quiet", "--no-buildid",
                         "--no-buildid-cache", "--no-bpf-event", "-o", path, *options, "--",
                         *command)
        # Counts by event follow the totals, and there LOST_SAMPLES counts samples, not records.
        stats = self.run("perf", "report", "--stats", "-i", path).output
        by_event = stats.partition("Aggregated stats:")[2].partition(" stats:")[2]

        def count(kind: str) -> int:
            return sum(map(int, re.findall(rf"\b{kind} events:\s*(\d+)", by_event)))

        return Recording(path, count("SAMPLE"), count("LOST_SAMPLES"), usage)
