# SPDX-License-Identifier: GPL-2.0-only
"""What a probe costs for each hit, and whether a hot one loses any."""

import contextlib
import os
from functools import partial
from pathlib import Path
from typing import Callable, Iterator

from .lab import PERF_RING, Lab, Recording
from .table import Figure, Table, rounded
from .timing import Command, take_turns

OURS = "tracedec"
PERF_DWARF = "perf `--call-graph dwarf`"
PERF_COUNT = "`perf stat`, which only counts"
TRACEPOINT = "syscalls:sys_enter_getppid"
RATE = 50000


@contextlib.contextmanager
def perf_uprobe(lab: Lab, program: Path) -> Iterator[str]:
    name = f"bench_{os.getpid()}:probed"
    lab.run(lab.need("perf"), "probe", "--quiet", "-x", program, "--add", f"{name}=probed")
    try:
        yield name
    finally:
        lab.run("perf", "probe", "--quiet", "--del", name)


def ours(lab: Lab, event: str, command: Command) -> Recording:
    return lab.record(command, event=("-e", event))


def perf_dwarf(lab: Lab, event: str, command: Command) -> Recording:
    return lab.perf_record(command, "-e", event, *PERF_RING, "--call-graph", "dwarf")


def perf_count(lab: Lab, event: str, command: Command) -> Recording:
    return Recording(Path(os.devnull), 0, 0, lab.run("perf", "stat", "-e", event, *command))


def added_microseconds(record: Callable[[Command], Recording], program: Path,
                       hits: int) -> tuple[float, float]:
    """For each hit: in the target, and in all processes beyond what a run with one hit takes."""
    idle, busy = (record([program, count, RATE]).usage for count in (1, hits))
    return float(busy.output) / 1000, (busy.cpu_seconds - idle.cpu_seconds) * 1e6 / hits


def compare(lab: Lab, title: str, program: Path, our_event: str, perf_event: str) -> Table:
    hits = RATE
    made: dict[str, Recording] = {}

    def keeping(name: str, record: Callable[[Command], Recording], command: Command) -> Recording:
        made[name] = record(command)
        return made[name]

    def bare(command: Command) -> Recording:
        return Recording(Path(os.devnull), 0, 0, lab.run(*command))

    recorders: dict[str, Callable[[Command], Recording]] = {
        OURS: partial(ours, lab, our_event), PERF_DWARF: partial(perf_dwarf, lab, perf_event),
        PERF_COUNT: partial(perf_count, lab, perf_event), "": bare}
    runs = take_turns({name: partial(added_microseconds, partial(keeping, name, record), program,
                                     hits) for name, record in recorders.items()}, lab.runs)
    base = [Figure(column).median for column in zip(*runs.pop(""))]
    added = {name: [Figure(value - base[index] for value in column)
                    for index, column in enumerate(zip(*results))]
             for name, results in runs.items()}
    table = Table(f"{title} at {RATE:,} hits a second",
                  ["recorder", "µs added in the target", "µs with the recorder", "share of perf's",
                   "bytes", "hits lost"])
    for name, (target, whole) in added.items():
        stored = made[name].samples
        table.add(name, target, whole, whole.over(added[PERF_DWARF][1]),
                  rounded(made[name].path.stat().st_size / stored) if stored else "",
                  f"{hits - stored:,}" if stored else "")
    return table


def cost_per_hit(lab: Lab) -> Iterator[Table]:
    """CPU time, bytes and losses for each hit of a uprobe and of a tracepoint."""
    program = lab.build / "tests/bench/hits"
    with perf_uprobe(lab, program) as name:
        yield compare(lab, "A uprobe", program, f"uprobe:{program}:probed", name)
    yield compare(lab, "A tracepoint", program, TRACEPOINT, TRACEPOINT)
