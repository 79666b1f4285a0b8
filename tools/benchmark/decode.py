# SPDX-License-Identifier: GPL-2.0-only
"""The time and the memory that decoding takes. Files are in the page cache."""

import os
from functools import partial
from pathlib import Path
from typing import Iterator, Mapping

from .lab import EVENT, NATIVE_WORKLOADS, PERF_RING, Lab
from .table import Figure, Table, rounded
from .timing import Command, Usage, take_turns

RATE = 10000
FEW_SAMPLES = 2000


def sample_count(lab: Lab) -> int:
    return 10000 if lab.quick else 50000


def to_folded(lab: Lab, path: Path, *options: str | int) -> Command:
    return [lab.tracedec, "export", path, "--format", "folded", *options]


def race(lab: Lab, commands: Mapping[str, Command], runs: int) -> dict[str, list[Usage]]:
    # Otherwise the kernel would write the recordings out while the first tool is timed.
    os.sync()
    return take_turns({name: partial(lab.run, *command, output=os.devnull)
                       for name, command in commands.items()}, runs)


def seconds(usages: list[Usage]) -> Figure:
    return Figure(usage.seconds for usage in usages)


def megabytes(usages: list[Usage]) -> Figure:
    return Figure(usage.megabytes for usage in usages)


def file_to_stacks(lab: Lab) -> Iterator[Table]:
    """Time and memory from a trace of 50,000 samples to stacks, on one thread and on two."""
    table = Table("From a trace to stacks",
                  ["workload", "samples", "`-j 1`, s", "`-j 2`, s", "memory, MB",
                   "two threads against one", "two processes against one",
                   "share of the processes' gain"])
    for name in lab.workloads(("python",) if lab.quick else ("gxx", "dart")):
        trace = lab.record(lab.repeated(name, sample_count(lab) / RATE), "-F", RATE)
        single = to_folded(lab, trace.path, "-j", 1)
        usages = race(lab, {"one": single, "threads": to_folded(lab, trace.path, "-j", 2),
                            "processes": ["sh", "-c", '"$@" & "$@" && wait $!', "sh", *single]},
                      2 * lab.runs + 1)
        one, threads = seconds(usages["one"]), seconds(usages["threads"])
        each_process = Figure(usage.seconds / 2 for usage in usages["processes"])
        table.add(name, f"{trace.samples:,}", one, threads, megabytes(usages["threads"]),
                  one.over(threads), one.over(each_process), each_process.over(threads))
    yield table


def compare_importers(lab: Lab, name: str, count: int) -> list[object]:
    length = lab.cpu_seconds_of(name) * max(1, round(count / RATE / lab.cpu_seconds_of(name)))
    data = lab.perf_record(lab.repeated(name, length), *EVENT, *PERF_RING, "-F",
                           round(count / length), "--call-graph", "dwarf,32768")
    tools: dict[str, Command] = {
        "ours": to_folded(lab, data.path),
        "perf": ["perf", "script", "--no-inline", "-i", data.path],
        "samply": [lab.need("samply"), "import", "--save-only", "-o", "samply.json", data.path]}
    if count == FEW_SAMPLES:
        tools["uncached"] = ["env", "TRACEDEC_BUILDID_DIR=", *tools["ours"]]
    usages = race(lab, tools, lab.runs)
    data.path.unlink()
    ours, perf, samply = (seconds(usages[tool]) for tool in ("ours", "perf", "samply"))
    return [f"{data.samples:,}", ours, seconds(usages["uncached"]) if "uncached" in usages else "",
            rounded(megabytes(usages["ours"]).median), perf, perf.over(ours), samply,
            samply.over(ours)]


def the_same_perf_data(lab: Lab) -> Iterator[Table]:
    """Time from one perf.data to stacks, for many programs, at 2,000 and 50,000 samples."""
    table = Table("The same perf.data, for each workload",
                  ["workload", "samples", "tracedec, s", "without its cache, s", "memory, MB",
                   "`perf script`, s", "times faster", "`samply import`, s", "times faster"])
    for name in lab.workloads(NATIVE_WORKLOADS):
        for count in (FEW_SAMPLES, sample_count(lab)):
            with lab.attempt(f"imports of {name}"):
                table.add(name, *compare_importers(lab, name, count))
    yield table


def script_text(lab: Lab) -> Iterator[Table]:
    """The speed of reading "perf script" text, against md5sum."""
    workload = lab.workload("python" if lab.quick else "gxx")
    data = lab.perf_record(workload, *EVENT, *PERF_RING, "-F", 2999, "--call-graph", "dwarf,32768")
    text = lab.directory / "script.txt"
    lab.run("perf", "script", "--no-inline", "-i", data.path, output=text)
    data.path.unlink()
    # Copies make the file large enough to time, without minutes of perf script.
    once = text.read_bytes()
    copies = max(1, (50 if lab.quick else 200) * 10**6 // len(once))
    text.write_bytes(once * copies)
    size = text.stat().st_size / 1e6
    usages = race(lab, {"`md5sum`": ["md5sum", text],
                        "tracedec `-j 1`": to_folded(lab, text, "-j", 1),
                        "tracedec `-j 2`": to_folded(lab, text, "-j", 2)}, 2 * lab.runs - 1)
    text.unlink()
    table = Table(f"{rounded(size)} MB of `perf script` text to folded stacks "
                  f"({copies} copies of {data.samples:,} samples)",
                  ["reader", "MB per second", "times md5sum's speed", "memory, MB"])
    for name, runs in usages.items():
        table.add(name, Figure(size / usage.seconds for usage in runs),
                  seconds(usages["`md5sum`"]).over(seconds(runs)), megabytes(runs))
    yield table


def ten_times_the_samples(lab: Lab) -> Iterator[Table]:
    """Time and memory for one workload at 1 kHz and at 10 kHz."""
    workload = lab.workload("python" if lab.quick else "gxx")
    made = {f"{rate:,} Hz": lab.record(workload, "-F", rate, name=f"at-{rate}")
            for rate in (RATE // 10, RATE)}
    usages = race(lab, {name: to_folded(lab, made[name].path) for name in made}, lab.runs)
    table = Table("Ten times the samples", ["rate", "samples", "distinct stacks", "seconds",
                                            "times the first", "memory, MB"])
    for name, recording in made.items():
        stacks = lab.run(*to_folded(lab, recording.path)).output.count("\n")
        table.add(name, f"{recording.samples:,}", f"{stacks:,}", seconds(usages[name]),
                  seconds(usages[name]).over(seconds(next(iter(usages.values())))),
                  megabytes(usages[name]))
    yield table
