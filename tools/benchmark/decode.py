# SPDX-License-Identifier: GPL-2.0-only
"""The time and the memory that decoding takes. Files are in the page cache."""

import os
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Iterator, Mapping

from .lab import EVENT, PERF_RING, Lab, Recording
from .table import Figure, Table, rounded
from .timing import Command, Usage, take_turns

RATE = 10000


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


def perf_snapshots(lab: Lab, command: Command) -> Recording:
    return lab.perf_record(command, *EVENT, *PERF_RING, "-F", RATE, "--call-graph", "dwarf,32768")


def file_to_stacks(lab: Lab) -> Iterator[Table]:
    """Time and memory from a file of 50,000 samples to symbolised stacks."""
    for name in lab.workloads(("python",) if lab.quick else ("gxx", "dart")):
        command = lab.repeated(name, sample_count(lab) / RATE)
        ours, theirs = lab.record(command, "-F", RATE), perf_snapshots(lab, command)
        script = "`perf script --no-inline`"
        tools: dict[str, tuple[Recording, Command]] = {
            script: (theirs, ["perf", "script", "--no-inline", "-i", theirs.path]),
            "tracedec, the same perf.data": (theirs, to_folded(lab, theirs.path)),
            "tracedec, its own file": (ours, to_folded(lab, ours.path)),
            "tracedec, its own file, `-j 1`": (ours, to_folded(lab, ours.path, "-j", 1)),
            "tracedec, its own file, `-j 2`": (ours, to_folded(lab, ours.path, "-j", 2)),
            # The speed-up that the second CPU gives to independent processes.
            "two processes of `-j 1` at once": (
                replace(ours, samples=2 * ours.samples),
                ["sh", "-c", '"$@" & "$@" && wait $!', "sh", *to_folded(lab, ours.path, "-j", 1)]),
        }
        if shutil.which("samply"):
            tools["`samply import`, the same perf.data, no symbols"] = (
                theirs, ["samply", "import", "--save-only", "-o", "samply.json", theirs.path])
        usages = race(lab, {tool: argv for tool, (_, argv) in tools.items()}, lab.runs)
        each = {tool: Figure(usage.seconds * 1e6 / made.samples for usage in usages[tool])
                for tool, (made, _) in tools.items()}
        table = Table(f"From file to stacks: {name}",
                      ["decoder", "samples", "seconds", "µs per sample", "times perf's speed",
                       "memory, MB"])
        for tool, (made, _) in tools.items():
            table.add(tool, f"{made.samples:,}", seconds(usages[tool]), each[tool],
                      each[script].over(each[tool]), megabytes(usages[tool]))
        theirs.path.unlink()
        yield table


def the_same_perf_data(lab: Lab) -> Iterator[Table]:
    """Time from one perf.data to stacks, for many programs, at 2,000 and 50,000 samples."""
    table = Table("The same perf.data, for each workload",
                  ["workload", "samples", "tracedec, s", "memory, MB", "`perf script`, s",
                   "times faster", "`samply import`, s", "times faster"])
    for name in lab.workloads(("gxx", "clang", "rustc", "build", "chromium", "dart")):
        for count in (2000, sample_count(lab)):
            length = max(count / RATE, lab.cpu_seconds_of(name))
            data = lab.perf_record(lab.repeated(name, length), *EVENT, *PERF_RING, "-F",
                                   round(count / length), "--call-graph", "dwarf,32768")
            tools: dict[str, Command] = {
                "ours": to_folded(lab, data.path),
                "perf": ["perf", "script", "--no-inline", "-i", data.path],
                "samply": [lab.need("samply"), "import", "--save-only", "-o", "samply.json",
                           data.path]}
            usages = race(lab, tools, lab.runs)
            ours, perf, samply = (seconds(usages[tool]) for tool in tools)
            table.add(name, f"{data.samples:,}", ours, rounded(megabytes(usages["ours"]).median),
                      perf, perf.over(ours), samply, samply.over(ours))
            data.path.unlink()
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
