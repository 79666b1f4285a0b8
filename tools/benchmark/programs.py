# SPDX-License-Identifier: GPL-2.0-only
"""Benchmarks that call the library's internal functions. Each is a program of tests/bench/."""

from pathlib import Path
from typing import Iterator

from .lab import Lab, Unavailable
from .table import Table


def table_of(lab: Lab, title: str, name: str, *arguments: Path) -> Table:
    program = lab.build / "tests" / "bench" / name
    if not program.exists():
        raise Unavailable(f'{program} is not built; run "make bench-programs"')
    return Table(title, body=lab.run(program, *["--quick"] * lab.quick, *arguments).output)


def replay(lab: Lab) -> Iterator[Table]:
    """The rate at which the recorder drains 64 rings of real records."""
    trace = lab.trace_of("gxx").path
    yield table_of(lab, "64 rings through the recorder", "replay", trace)


def intern(lab: Lab) -> Iterator[Table]:
    """Contention on the stripes of the intern tables."""
    yield table_of(lab, "Contention on the intern tables", "intern")


def soak(lab: Lab) -> Iterator[Table]:
    """Resident memory of a live session over 30 minutes."""
    yield table_of(lab, "A live session under a load that never repeats", "soak")
