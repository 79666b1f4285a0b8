# SPDX-License-Identifier: GPL-2.0-only
"""Runs commands, in turns, and says what they cost."""

import os
import shlex
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Mapping, Sequence, TypeVar

Command = Sequence[str | Path | int]
Result = TypeVar("Result")


class CommandFailed(Exception):
    pass


@dataclass
class Usage:
    seconds: float
    cpu_seconds: float  # with the children that it waited for
    megabytes: float  # peak resident memory
    output: str


def text_of(command: Command) -> str:
    return shlex.join(map(str, command))


def run(command: Command, directory: Path, output: str | Path | None = None) -> Usage:
    """Standard output goes to the file `output`, or else into the result."""
    with (open(output, "w+b") if output else tempfile.TemporaryFile()) as stdout, \
            tempfile.TemporaryFile() as stderr, tempfile.NamedTemporaryFile("r") as peak:
        # A child of ours would start with the peak of this interpreter, which time(1) hides.
        timed = ["time", "-f", "%M", "-o", peak.name, *map(str, command)]
        start = time.monotonic()
        child = subprocess.Popen(timed, cwd=directory, stdin=subprocess.DEVNULL, stdout=stdout,
                                 stderr=stderr)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        seconds = time.monotonic() - start
        stdout.seek(0)
        stderr.seek(0)
        if child.returncode:
            raise CommandFailed(f"{text_of(command)} failed:\n"
                                f"{stderr.read()[-2000:].decode(errors='replace')}")
        return Usage(seconds, usage.ru_utime + usage.ru_stime, int(peak.read()) * 1024 / 1e6,
                     "" if output else stdout.read().decode(errors="replace"))


def take_turns(tools: Mapping[str, Callable[[], Result]], runs: int) -> dict[str, list[Result]]:
    """Each round starts with another tool, so that none always follows the same one."""
    names = list(tools)
    results: dict[str, list[Result]] = {name: [] for name in names}
    for number in range(runs):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            results[name].append(tools[name]())
    return results
