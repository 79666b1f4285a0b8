# SPDX-License-Identifier: GPL-2.0-only
"""The decoder's memory on traces and binaries that are large in one way."""

import os
from pathlib import Path
from typing import Iterator

from .decode import megabytes, race, seconds
from .lab import ROOT, Lab
from .table import Table, rounded
from .timing import Command

UNUSED_UNIT = """#include <bits/stdc++.h>
__attribute__((used)) static void unused() {}
"""


def large_traces(lab: Lab) -> Iterator[Table]:
    """Memory for 20,000 forks, for fine slices of 3,000 threads, and for 2 million samples."""
    scale = 10 if lab.quick else 1
    cases: list[tuple[str, str, int, list[str]]] = [
        ("forks of 300 mappings", "forks", 20000, ["report"]),
        ("threads for 2 s", "threads", 3000, ["report", "--interval", "1ms"]),
        ("samples", "samples", 2000000, ["export", "--format", "firefox"])]
    table = Table("Large traces", ["trace", "command", "seconds", "memory, MB"])
    trace = lab.directory / "large.tdc"
    for title, shape, count, arguments in cases:
        lab.run(lab.program("large_trace"), shape, count // scale, output=trace)
        usage = lab.run(lab.tracedec, *arguments, trace, output=os.devnull)
        table.add(f"{count // scale:,} {title}", f"`{' '.join(arguments)}`",
                  rounded(usage.seconds), rounded(usage.megabytes))
    yield table


def link_with_dwarf(lab: Lab, size: int, compression: str) -> Path:
    """One unit has all the samples. The others declare the whole C++ library."""
    copies = round(size / lab.section_size(lab.directory / "unused.o", ".debug_info"))
    program = lab.directory / "large-dwarf"
    lab.run("g++", "-fuse-ld=lld", f"-Wl,--compress-debug-sections={compression}", "-o", program,
            *["unused.o"] * copies, "deep.o")
    return program


def large_dwarf(lab: Lab) -> Iterator[Table]:
    """Time and memory of --inline for one sampled unit in 400 MB of DWARF."""
    lab.need("ld.lld")
    (lab.directory / "unused.cc").write_text(UNUSED_UNIT)
    lab.run(lab.need("g++"), "-g", "-fno-eliminate-unused-debug-types", "-c", "unused.cc")
    lab.run("cc", "-g", "-O2", "-c", ROOT / "tests/workloads/deep.c")
    table = Table("`--inline` with one sampled unit",
                  ["`.debug_info`, MB", "compression", "seconds", "memory, MB",
                   "memory without `--inline`, MB"])
    largest = 40 if lab.quick else 400
    for size, compression in ((largest // 10, "none"), (largest, "none"), (largest, "zlib")):
        program = link_with_dwarf(lab, size * 10**6, compression)
        trace = lab.record(["sh", "-c", f"timeout 0.5 {program}; true"]).path
        report: Command = [lab.tracedec, "report", trace]
        usages = race(lab, {"inline": [*report, "--inline"], "plain": report}, lab.runs)
        table.add(size, compression, seconds(usages["inline"]), megabytes(usages["inline"]),
                  megabytes(usages["plain"]))
        program.unlink()
    yield table
