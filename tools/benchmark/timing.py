# SPDX-License-Identifier: GPL-2.0-only
"""Runs commands, in turns, and says what they cost."""

import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Mapping, Sequence, TypeVar

Command = Sequence[str | Path | int]
Result = TypeVar("Result")

TIMEOUT_SECONDS = 240
# A run of this length evens out the machine's noise by itself.
LONG_RUN_SECONDS = 6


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


def kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


def run(command: Command, directory: Path, output: str | Path | None = None,
        timeout: float = TIMEOUT_SECONDS) -> Usage:
    """Standard output goes to the file `output`, or else into the result."""
    with (open(output, "w+b") if output else tempfile.TemporaryFile()) as stdout, \
            tempfile.TemporaryFile() as stderr, tempfile.NamedTemporaryFile("r") as peak:
        # A child of ours would start with the peak of this interpreter, which time(1) hides.
        timed = ["time", "-f", "%M", "-o", peak.name, *map(str, command)]
        start = time.monotonic()
        child = subprocess.Popen(timed, cwd=directory, stdin=subprocess.DEVNULL, stdout=stdout,
                                 stderr=stderr, start_new_session=True)
        timer = threading.Timer(timeout, kill_group, [child.pid])
        timer.start()
        try:
            _, child.returncode, usage = os.wait4(child.pid, 0)
        except KeyboardInterrupt:
            kill_group(child.pid)
            raise
        finally:
            timer.cancel()
        seconds = time.monotonic() - start
        stdout.seek(0)
        stderr.seek(0)
        if child.returncode:
            raise CommandFailed(f"{text_of(command)} failed after {seconds:.0f} s:\n"
                                f"{stderr.read()[-2000:].decode(errors='replace')}")
        return Usage(seconds, usage.ru_utime + usage.ru_stime, int(peak.read()) * 1024 / 1e6,
                     "" if output else stdout.read().decode(errors="replace"))


def take_turns(tools: Mapping[str, Callable[[], Result]], runs: int) -> dict[str, list[Result]]:
    """Each round starts with another tool, so that none always follows the same one.

    A tool is not run again after a long run.
    """
    names = list(tools)
    results: dict[str, list[Result]] = {name: [] for name in names}
    slow = set()
    for number in range(runs):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            if name in slow:
                continue
            start = time.monotonic()
            results[name].append(tools[name]())
            if time.monotonic() - start > LONG_RUN_SECONDS:
                slow.add(name)
    return results
