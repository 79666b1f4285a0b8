# SPDX-License-Identifier: GPL-2.0-only
"""The frames of Python, Java and JavaScript: how many are there, and what they cost."""

import re
import subprocess
import time
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Iterator

from .capture import Recorder, on_one_cpu, ours_with, output_under, recorder_microseconds
from .lab import ROOT, Lab
from .real_programs import PYTHON, RealProgram, available
from .table import Figure, Table, rounded
from .timing import Command, take_turns, text_of

HOTTEST = 10
NAMELESS = re.compile(r"\[name not read\]|JIT_.*")
MARKS = {"[truncated]", "[broken]", "[gap]"}

METER_RATE = 4999
METER_DEPTH = 30
# Runs tests/bench/gaps.c under that many Python frames, which each interrupt then copies.
PYTHON_METER = f"""
import ctypes
def descend(depth):
    if depth:
        return descend(depth - 1)
    ctypes.PyDLL("./gaps.so").main(2, (ctypes.c_char_p * 2)(b"gaps", b"1000"))
descend({METER_DEPTH - 2})
"""


def user_stacks(lab: Lab, trace: Path) -> Iterator[tuple[list[str], int]]:
    text = lab.run(lab.tracedec, "export", trace, "--format", "folded", "--inline").output
    for line in text.splitlines():
        frames, _, count = line.rpartition(" ")
        yield [frame for frame in frames.split(";") if not frame.endswith("_[k]")], int(count)


def language_frames(frames: list[str]) -> list[str]:
    return [frame.removesuffix("_[j]") for frame in frames if frame.endswith("_[j]")]


def completeness(lab: Lab, program: RealProgram) -> list[str]:
    stacks = whole = frames = named = 0
    for stack, count in user_stacks(lab, lab.record(program.command).path):
        names = language_frames(stack)
        frames += count * len(names)
        named += count * sum(not NAMELESS.fullmatch(name) for name in names)
        stacks += count * bool(names)
        whole += count * (bool(names) and MARKS.isdisjoint(stack))
    return [f"{stacks:,}", f"{100 * named / max(1, frames):.2f}",
            f"{100 * whole / max(1, stacks):.2f}"]


def agreement(lab: Lab, program: RealProgram) -> list[str]:
    """Both profilers watch one run."""
    ours: Counter[str] = Counter()
    for stack, count in user_stacks(lab, lab.record(program.under_peer).path):
        names = language_frames(stack)
        if names and (program.peer_sees_native or stack[-1].endswith("_[j]")):
            # py-spy has no qualified names.
            ours[names[-1].rpartition(".")[2] if program.peer == "py-spy" else names[-1]] += count
    theirs = program.peer_samples()
    hottest = [name for name, _ in theirs.most_common(HOTTEST)]
    shared = set(hottest) & {name for name, _ in ours.most_common(2 * HOTTEST)}
    difference = max(abs(ours[name] / ours.total() - theirs[name] / theirs.total())
                     for name in hottest)
    return [program.peer, str(len(shared)), f"{100 * difference:.1f}"]


def real_programs(lab: Lab) -> Iterator[Table]:
    """The part of "truth" that is about real programs in Python, Java and JavaScript."""
    table = Table("Real programs in Python, Java and JavaScript",
                  ["program", "stacks", "frames with names, %", "whole stacks, %", "peer",
                   f"of its {HOTTEST} hottest, among our {2 * HOTTEST}",
                   "their largest difference, points"])
    for name, program in available(lab):
        table.add(name, *completeness(lab, program), *agreement(lab, program))
    yield table


def interrupt_microseconds(lab: Lab, recorder: Recorder | None) -> float:
    words = output_under(lab, recorder, on_one_cpu(PYTHON, "-c", PYTHON_METER)).split()
    return float(words[words.index("interrupts") + 1]) / 100 * 1e6 / METER_RATE


def cost_per_sample(lab: Lab) -> Iterator[Table]:
    """CPU time for a sample with the frames of Python, Java or JavaScript, and without them."""
    flags = {"with": (), "without": ("--no-runtimes",)}
    lab.run("cc", "-O2", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT}/userspace",
            f"-I{ROOT}/include", "-o", "gaps.so", ROOT / "tests/bench/gaps.c")
    meters = {name: partial(interrupt_microseconds, lab, ours_with(lab, "-F", METER_RATE, *more))
              for name, more in flags.items()}
    taken = take_turns({**meters, "bare": partial(interrupt_microseconds, lab, None)}, lab.runs)
    kernel = {name: Figure(taken[name]).median - Figure(taken["bare"]).median for name in flags}
    table = Table("CPU time per sample with managed frames at 999 Hz, in µs",
                  ["program", "in the recorder", "with `--no-runtimes`", "in the interrupt",
                   "with `--no-runtimes`", "ratio of the sums"])
    for name, program in available(lab):
        times = take_turns({how: partial(recorder_microseconds, ours_with(lab, *more),
                                         program.command) for how, more in flags.items()}, lab.runs)
        own, native = Figure(times["with"]), Figure(times["without"])
        # Only for CPython does the kernel side do more.
        interrupt = kernel["with" if program.command[0] == PYTHON else "without"]
        table.add(name, own, native, rounded(interrupt), rounded(kernel["without"]),
                  rounded((own.median + interrupt) / (native.median + kernel["without"])))
    yield table


def resident_mebibytes(lab: Lab, command: Command, seconds: int) -> list[float]:
    """Of "tracedec top", once a second, while the command runs again and again."""
    loop = f"while :; do {text_of(command)} >/dev/null; done"
    sizes = []
    with subprocess.Popen([lab.tracedec, "top", "--json", "--keep", "8M", "--", "timeout",
                           str(seconds + 2), "sh", "-ec", loop], cwd=lab.directory,
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as top:
        for _ in range(seconds):
            time.sleep(1)
            status = Path(f"/proc/{top.pid}/status").read_text()
            sizes += [int(size) / 1024 for size in re.findall(r"VmRSS:\s*(\d+)", status)]
    return sizes


def live_memory(lab: Lab) -> Iterator[Table]:
    """Resident memory of a live session while a runtime makes and frees code."""
    seconds, workloads = 60 if lab.quick else 600, ROOT / "tests/workloads"
    lab.run(lab.need("javac"), "-d", ".", workloads / "java/Churn.java")
    commands: dict[str, Command] = {
        "CPython": [PYTHON, workloads / "python/short_lived.py", seconds],
        "HotSpot": ["java", "-Xmx16m", "Churn", 899999, 2000, 10],
        "V8": [lab.need("node"), "--expose-gc", workloads / "v8/churn.js", 1000 * seconds, 10],
    }
    table = Table(f"Resident MiB of `top` over {seconds} s of code that is made and freed",
                  ["runtime", "most in the first half", "most in the second"])
    for name, command in commands.items():
        sizes = resident_mebibytes(lab, command, seconds)
        half = len(sizes) // 2
        table.add(name, rounded(max(sizes[:half])), rounded(max(sizes[half:])))
    yield table
