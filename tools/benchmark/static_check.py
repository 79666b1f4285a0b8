# SPDX-License-Identifier: GPL-2.0-only
"""The speed and the memory of "tracedec validate BINARY"."""

import json
from functools import partial
from pathlib import Path
from typing import Iterator

from .decode import megabytes
from .lab import Lab
from .table import Figure, Table, rounded
from .timing import Command, take_turns

FILES = ("libstdc++.so.6", "cc1plus", "libLLVM-14.so.1")


def binaries(lab: Lab) -> Iterator[Table]:
    """Text checked for each second of CPU time, without running it."""
    table = Table("Checking binaries on one thread",
                  ["file", "text, MB", "functions checked", "MB a second", "memory, MB"])
    for name in FILES[:1] if lab.quick else FILES:
        path = Path(lab.run(lab.need("gcc"), f"-print-file-name={name}").output.strip())
        if not path.is_absolute():
            print(f"Skipped {name}: it is not installed.\n")
            continue
        ours: Command = [lab.tracedec, "validate", path, "-j", 1, "--fail-on", "none", "--json"]
        usages = take_turns({name: partial(lab.run, *ours)}, lab.runs)[name]
        size = lab.section_size(path, ".text") / 1e6
        coverage = json.loads(usages[0].output)["coverage"]
        table.add(name, rounded(size),
                  f"{coverage['functions_checked']:,} of {coverage['functions']:,}",
                  Figure(size / usage.cpu_seconds for usage in usages), megabytes(usages))
    yield table
