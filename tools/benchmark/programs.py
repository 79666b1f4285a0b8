# SPDX-License-Identifier: GPL-2.0-only
"""Benchmarks that call the library's internal functions. Each is a program of tests/bench/."""

from pathlib import Path
from typing import Iterator

from .lab import Lab
from .table import Table
from .timing import TIMEOUT_SECONDS


def table_of(lab: Lab, title: str, name: str, *arguments: Path,
             timeout: float = TIMEOUT_SECONDS) -> Table:
    output = lab.run(lab.program(name), *["--quick"] * lab.quick, *arguments,
                     timeout=timeout).output
    return Table(title, body=output)


def replay(lab: Lab) -> Iterator[Table]:
    """The rate at which the recorder drains 64 rings of real records."""
    trace = lab.trace_of("gxx").path
    yield table_of(lab, "64 rings through the recorder", "replay", trace)


def intern(lab: Lab) -> Iterator[Table]:
    """Contention on the stripes of the intern tables."""
    yield table_of(lab, "Contention on the intern tables", "intern")


def soak(lab: Lab) -> Iterator[Table]:
    """Resident memory of a live session over 30 minutes."""
    yield table_of(lab, "A live session under a load that never repeats", "soak",
                   timeout=3600)
