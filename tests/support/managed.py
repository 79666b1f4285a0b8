# SPDX-License-Identifier: GPL-2.0-only
"""Reads the frames of Python, Java and JavaScript from what tracedec prints."""

import re
from typing import NamedTuple

from .needs import need_program
from .paths import WORKLOADS
from .program import run, tracedec

NOT_READ = "[name not read]"

# For each program of three_runtimes(): a function, and one that runs only under it.
CALLS = [("a_top", "a_leaf"), ("alternate", "leafA"), ("TwoChains.outerA", "TwoChains.leafA")]


class Frame(NamedTuple):
    name: str
    file: str
    line: int


def managed(frames):
    """The names of those frames of a folded stack that end in _[j]."""
    return tuple(frame[:-len("_[j]")] for frame in frames if frame.endswith("_[j]"))


def having(stacks, name):
    return [stack for stack in stacks if name in managed(stack.frames)]


def samples(trace, *arguments):
    """Yields the time of each sample and its managed frames, root first."""
    done = tracedec("export", trace, "--format", "script", "--inline", "--frames", "language",
                    *arguments)
    for sample in done.stdout.strip().split("\n\n"):
        frames = re.findall(r"^\t +0 (.*) \(.*\)(?:\n  (.*):(\d+))?$", sample, re.M)
        yield (float(re.search(r" (\d+\.\d+): ", sample)[1]),
               [Frame(name, file, int(line or 0)) for name, file, line in reversed(frames)])


def line_of(path, text):
    """The number of the one line of a file that holds the text."""
    (number,) = (n for n, line in enumerate(path.read_text().split("\n"), 1) if text in line)
    return number


def three_runtimes(directory, milliseconds, together=False):
    """A shell script that runs a program of each language for that much CPU time.

    The directory takes Java's classes.
    """
    run(need_program("javac"), "-J-XX:TieredStopAtLevel=1", "-d", directory,
        WORKLOADS / "java/TwoChains.java")
    need_program("node")
    commands = [f"/usr/bin/python3 {WORKLOADS}/python/chains.py 2 {milliseconds / 1000}",
                f"node {WORKLOADS}/v8/chains.js {milliseconds}",
                f"java -XX:+UseG1GC -cp {directory} TwoChains {milliseconds}"]
    return " & ".join([*commands, "wait"]) if together else "; ".join(commands)
