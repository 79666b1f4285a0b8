# SPDX-License-Identifier: GPL-2.0-only
"""What recording costs: bytes, CPU time, the target's time, and samples."""

import os
import re
from functools import partial
from typing import Callable, Iterable, Iterator, Mapping

from .lab import DEFAULT_RATE, EVENT, NATIVE_WORKLOADS, PERF_RING, Lab, Recording
from .table import Figure, Table, rounded
from .timing import Command, take_turns, text_of

Recorder = Callable[[Command], Recording]

OURS = "tracedec"
PERF_DWARF = "perf `--call-graph dwarf`"
PERF_ADDRESS = "perf, the address only"
NOTHING = "no profiler"
PARENT_CPU = "parent_cpu"  # of tests/bench/, which is on the PATH


def perf_with(lab: Lab, *options: str | int) -> Recorder:
    return lambda command: lab.perf_record(command, *options)


def ours_with(lab: Lab, *options: str | int) -> Recorder:
    return lambda command: lab.record(command, *options)


def output_under(lab: Lab, recorder: Recorder | None, command: Command) -> str:
    return (recorder(command).usage if recorder else lab.run(*command)).output


def on_one_cpu(*command: str | int) -> Command:
    return ["taskset", "-c", min(os.sched_getaffinity(0)), *command]


def bytes_per_sample(lab: Lab) -> Iterator[Table]:
    """Bytes in the file for each sample, at 999 Hz."""
    table = Table("Bytes per sample",
                  ["workload", OURS, "with `--no-sched`",
                   "`perf record -z --call-graph dwarf,65528`", "times larger than `--no-sched`"])
    perf = perf_with(lab, *EVENT, *PERF_RING, "-F", 999, "-z", "--call-graph", "dwarf,65528")
    for name in lab.workloads((*NATIVE_WORKLOADS, "python", "node")):
        with lab.attempt(f"size of {name}"):
            command = lab.workload(name)
            default, ours, theirs = (
                made.path.stat().st_size / made.samples for made in
                (lab.trace_of(name), lab.record(command, "--no-sched"), perf(command)))
            table.add(name, *map(rounded, (default, ours, theirs, theirs / ours)))
    yield table


def recorder_microseconds(recorder: Recorder, command: Command) -> float:
    """The recorder's CPU time for each sample of a real program, without its start-up and exit."""
    made = recorder([PARENT_CPU, *command])
    return float(made.usage.output.split()[-1]) * 1e6 / made.samples


def percent_in_interrupts(lab: Lab, recorder: Recorder | None) -> float:
    return float(output_under(lab, recorder, on_one_cpu(str(lab.program("gaps")), 300)).split()[1])


def percent_added(lab: Lab, recorders: Mapping[str, Recorder]) -> dict[str, list[float]]:
    """Of the target's time. Each round is set against its own run without a profiler."""
    taken = take_turns({name: partial(percent_in_interrupts, lab, recorders.get(name))
                        for name in (*recorders, NOTHING)}, 2 * lab.runs + 1)
    return {name: differences(taken[name], taken[NOTHING]) for name in recorders}


def differences(values: Iterable[float], bases: Iterable[float]) -> list[float]:
    return [value - base for value, base in zip(values, bases)]


def samplers(lab: Lab, rate: int) -> dict[str, Recorder]:
    """Of native stacks. perf writes only half-full rings, so large ones would hide its work."""
    perf = (*EVENT, "-m", "2M", "-F", rate)
    return {OURS: ours_with(lab, "-F", rate, "--no-runtimes"),
            PERF_DWARF: perf_with(lab, *perf, "--call-graph", "dwarf"),
            PERF_ADDRESS: perf_with(lab, *perf)}


def cost_per_sample(lab: Lab) -> Iterator[Table]:
    """CPU time of the recorder and of the kernel for each sample."""
    rate = 4999
    recorders = samplers(lab, rate)
    own = {name: Figure(values) for name, values in take_turns(
        {name: partial(recorder_microseconds, recorder, lab.workload("python"))
         for name, recorder in recorders.items()}, lab.runs).items()}
    kernel = {name: [percent / 100 * 1e6 / rate for percent in values]
              for name, values in percent_added(lab, recorders).items()}
    sums = {name: [own[name].median + value for value in kernel[name]] for name in recorders}
    beyond = {name: Figure(differences(sums[name], sums[PERF_ADDRESS])) for name in recorders}
    table = Table(f"CPU time per sample at {rate:,} Hz, in µs",
                  ["recorder", "in the recorder", "in the interrupt", "share of perf's sum",
                   "sum beyond the address only", "share of perf's"])
    for name in recorders:
        extra = (beyond[name], beyond[name].over(beyond[PERF_DWARF]))
        table.add(name, own[name], Figure(kernel[name]),
                  Figure(sums[name]).over(Figure(sums[PERF_DWARF])),
                  *(("", "") if name == PERF_ADDRESS else extra))
    yield table


def slowdown(lab: Lab) -> Iterator[Table]:
    """The share of a target's time that sampling at 999 Hz takes from it."""
    recorders = samplers(lab, DEFAULT_RATE)
    added = percent_added(lab, recorders)
    table = Table(f"Time taken from a target at {DEFAULT_RATE} Hz, in percent",
                  ["recorder", "by interrupts", "more than the address only",
                   "by the recorder, if it has no other CPU"])
    for name, recorder in recorders.items():
        own = recorder_microseconds(recorder, lab.workload("python")) * DEFAULT_RATE / 1e6
        table.add(name, Figure(added[name]),
                  "" if name == PERF_ADDRESS else
                  Figure(differences(added[name], added[PERF_ADDRESS])), f"{100 * own:.2f}")
    yield table


def loss(lab: Lab) -> Iterator[Table]:
    """Samples lost at 10 kHz with every CPU busy."""
    workload = text_of(lab.workload("python" if lab.quick else "gxx"))
    command = ["sh", "-c", f"{workload} & " * len(os.sched_getaffinity(0)) + "wait"]
    perf = (*EVENT, "-F", 10000, "--call-graph")
    table = Table("Samples lost at 10 kHz with every CPU busy",
                  ["recorder", "stored", "lost", "percent", "file, MB"])
    for name, recorder in {OURS: ours_with(lab, "-F", 10000),
                           PERF_DWARF: perf_with(lab, *perf, "dwarf"),
                           "perf `--call-graph dwarf,32768`": perf_with(lab, *perf, "dwarf,32768"),
                           }.items():
        made = recorder(command)
        table.add(name, f"{made.samples:,}", f"{made.lost:,}",
                  f"{100 * made.lost / (made.samples + made.lost):.1f}",
                  rounded(made.path.stat().st_size / 1e6))
        made.path.unlink()
    yield table


def context_switches(lab: Lab) -> Iterator[Table]:
    """What recording every switch adds to "perf bench sched pipe" on one CPU."""
    loops = 20000 if lab.quick else 100000
    command = on_one_cpu(lab.need("perf"), "bench", "sched", "pipe", "-l", loops)
    perf = "`perf record -e context-switches -c 1 -g`"
    switches: dict[str, list[int]] = {OURS: [], perf: []}

    def ours(command: Command) -> Recording:
        made = lab.record(command)
        switches[OURS].append(lab.report("info", made.path)["records"]["switch"])
        return made

    def theirs(command: Command) -> Recording:
        made = lab.perf_record(command, *PERF_RING, "-e", "context-switches", "-c", 1, "-g")
        switches[perf].append(made.samples)
        return made

    def microseconds(recorder: Recorder | None) -> float:
        return float(re.findall(r"([\d.]+) usecs/op", output_under(lab, recorder, command))[0])

    times = take_turns({NOTHING: partial(microseconds, None), OURS: partial(microseconds, ours),
                        perf: partial(microseconds, theirs)}, lab.runs)
    bare = Figure(times[NOTHING])
    added = {name: Figure(value - bare.median for value in times[name]) for name in switches}
    table = Table(f"{loops:,} round trips through a pipe on one CPU",
                  ["recorder", "µs per round trip", "added", "share of perf's",
                   "fewest switches stored"])
    table.add(NOTHING, bare, "", "", "")
    for name, counts in switches.items():
        table.add(name, Figure(times[name]), added[name], added[name].over(added[perf]),
                  f"{min(counts):,}")
    yield table
