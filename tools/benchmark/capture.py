# SPDX-License-Identifier: GPL-2.0-only
"""What recording costs: bytes, CPU time, the target's time, and samples."""

import os
import re
from functools import partial
from typing import Callable, Iterator

from .lab import EVENT, PERF_RING, Lab, Recording
from .table import Figure, Table, rounded
from .timing import Command, take_turns, text_of

Recorder = Callable[[Command], Recording]

OURS = "tracedec"
PERF_DWARF = "perf `--call-graph dwarf`"
PERF_ADDRESS = "perf, the address only"
NOTHING = "no profiler"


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
                  ["workload", OURS, "`perf record -z --call-graph dwarf,65528`", "times smaller"])
    perf = perf_with(lab, *EVENT, *PERF_RING, "-F", 999, "-z", "--call-graph", "dwarf,65528")
    for name in lab.workloads(("gxx", "python", "dart", "node")):
        ours, theirs = (made.path.stat().st_size / made.samples for made in
                        (lab.trace_of(name), perf(lab.workload(name))))
        table.add(name, rounded(ours), rounded(theirs), rounded(theirs / ours))
    yield table


def own_cpu_seconds(recorder: Recorder, command: Command) -> tuple[float, int]:
    """The recorder's own CPU time, and its samples."""
    made = recorder(["bash", "-c", f"{text_of(command)} >/dev/null; times"])
    target = sum(60 * int(minutes) + float(seconds.replace(",", "."))
                 for minutes, seconds in re.findall(r"(\d+)m([\d.,]+)s", made.usage.output))
    return made.usage.cpu_seconds - target, made.samples


def recorder_microseconds(recorder: Recorder, command: Command) -> float:
    """The recorder's CPU time for each sample of a real program, less that of recording true."""
    start_up, _ = own_cpu_seconds(recorder, ["true"])
    seconds, samples = own_cpu_seconds(recorder, command)
    return (seconds - start_up) * 1e6 / samples


def percent_taken(lab: Lab, recorder: Recorder | None, meter: str) -> float:
    """Column `meter` of tests/bench/gaps.c."""
    command = on_one_cpu(str(lab.build / "tests/bench/gaps"), 500 if lab.quick else 1000)
    words = output_under(lab, recorder, command).split()
    return float(words[words.index(meter) + 1])


def cost_per_sample(lab: Lab) -> Iterator[Table]:
    """CPU time of the recorder and of the kernel for each sample."""
    rate = 4999
    perf = (*EVENT, *PERF_RING, "-F", rate)
    recorders = {OURS: ours_with(lab, "-F", rate),
                 PERF_DWARF: perf_with(lab, *perf, "--call-graph", "dwarf"),
                 PERF_ADDRESS: perf_with(lab, *perf)}
    workload = lab.repeated("python", 2 if lab.quick else 6)
    own = take_turns({name: partial(recorder_microseconds, recorder, workload)
                      for name, recorder in recorders.items()}, lab.runs)
    taken = take_turns({name: partial(percent_taken, lab, recorders.get(name), "interrupts")
                        for name in (*recorders, NOTHING)}, lab.runs)
    background = Figure(taken[NOTHING]).median
    kernel = {name: [(percent - background) / 100 * 1e6 / rate for percent in taken[name]]
              for name in recorders}
    sums = {name: Figure(map(sum, zip(own[name], kernel[name]))) for name in recorders}
    table = Table(f"CPU time per sample at {rate:,} Hz, in µs",
                  ["recorder", "in the recorder", "in the interrupt", "sum", "share of perf's",
                   "the same, beyond the address only"])
    beyond = {name: Figure(value - sums[PERF_ADDRESS].median for value in sums[name].values)
              for name in sums}
    for name in recorders:
        table.add(name, Figure(own[name]), Figure(kernel[name]), sums[name],
                  sums[name].over(sums[PERF_DWARF]), beyond[name].over(beyond[PERF_DWARF]))
    yield table


def slowdown(lab: Lab) -> Iterator[Table]:
    """The share of a target's time that sampling at 999 Hz takes from it."""
    recorders = {NOTHING: None, PERF_ADDRESS: perf_with(lab, *EVENT, "-F", 999),
                 OURS: ours_with(lab),
                 PERF_DWARF: perf_with(lab, *EVENT, "-F", 999, "--call-graph", "dwarf")}
    taken = take_turns({name: partial(percent_taken, lab, recorder, "all")
                        for name, recorder in recorders.items()}, 2 * lab.runs - 1)
    table = Table("Time taken from a target at 999 Hz, in percent",
                  ["recorder", "taken", "more than the address only"])
    for name, values in taken.items():
        bare = Figure(taken[PERF_ADDRESS]).median
        table.add(name, Figure(values),
                  "" if name == PERF_ADDRESS else Figure(value - bare for value in values))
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
