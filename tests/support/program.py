# SPDX-License-Identifier: GPL-2.0-only
"""Runs tracedec and reads what it prints."""

import json
import os
import re
import resource
import shlex
import subprocess
from typing import NamedTuple

from .needs import need_privilege
from .paths import BUILD, RACE_CHECKED, TRACEDEC

# This limit only ends a hang. No test may depend on how fast the machine is.
TIMEOUT_SECONDS = 600

# A sanitizer exits with status 1, which some tests expect, so its report is looked for too.
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|\.[ch]:\d+:\d+: runtime error: ")

# The outermost frames of a thread. Without symbols, the C library and the loader show offsets.
THREAD_ENTRY = re.compile(r"""
    _start | _dl_start_user | (__GI_)?_*clone3? | thread_start     # the C library's entry points
    | [^;]+\+0x\w+;__libc_start_main                             # a stripped executable's _start
    | libc\.so(\.6)?\+0x\w+;libc\.so(\.6)?\+0x\w+ | ld-linux[^;]*\+0x\w+
    | runtime\.(goexit|mstart|rt0_go|mcall|morestack|clone)        # a goroutine, or Go's own stack
""", re.X)
# Kernel functions under which a task has no user stack.
KERNEL_ONLY = re.compile(r"ret_from_fork\w*|kthread|do_exit|do_idle|\w*execve\w*")


def run(*command, status=0, text=True, **options):
    """Runs a command and checks its exit status, unless that is given as None.

    Takes the options of subprocess.run() and returns its result, with both outputs captured.
    """
    words = [str(word) for word in command]
    defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": TIMEOUT_SECONDS}
    if "input" not in options:
        defaults["stdin"] = subprocess.DEVNULL
    if text:
        defaults.update(encoding="utf-8", errors="surrogateescape")
    done = subprocess.run(words, **{**defaults, **options})
    assert not SANITIZER_REPORT.search(str(done.stderr)), done.stderr
    if status is not None and done.returncode != status:
        raise AssertionError(f"{shlex.join(words)} gave status {done.returncode}, not {status}:\n"
                             f"{(done.stdout or '')[-2000:]}\n{(done.stderr or '')[-4000:]}")
    return done


def cap_memory():
    """A preexec_fn that allows 1 GB of addresses, unless a sanitizer needs more."""
    if BUILD.name not in ("address", "thread"):
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))


def tracedec(*arguments, **options):
    return run(TRACEDEC, *arguments, **options)


def run_race_checked(program, *arguments, **options):
    """Runs a program of the build with ThreadSanitizer, which fails at the first data race."""
    # ThreadSanitizer's memory layout does not work with the randomisation of recent kernels.
    return run("setarch", "-R", RACE_CHECKED / program, *arguments,
               env={**os.environ, "TSAN_OPTIONS": "halt_on_error=1"}, **options)


def record(trace, command, *arguments, backend="bpf", **options):
    """Records a command, given as a list, into the file `trace` and returns that path."""
    if backend != "perf":
        need_privilege()
    tracedec("record", "--backend", backend, "-o", trace, *arguments, "--", *command, **options)
    return trace


def report(trace, *arguments, **options):
    return json.loads(tracedec("report", trace, "--json", *arguments, **options).stdout)


def health_codes(parsed_report):
    return {entry["code"] for entry in parsed_report["health"]}


class Stack(NamedTuple):
    """A line of folded output."""

    thread: str
    frames: tuple  # root first, without the mark
    count: int
    mark: str  # "[truncated]", "[broken]", or empty
    waker: tuple  # what follows "--": leaf first, ending in the waker's thread name

    @property
    def user(self):
        return tuple(frame for frame in self.frames if not frame.endswith("_[k]"))

    @property
    def kernel(self):
        return tuple(frame[:-len("_[k]")] for frame in self.frames if frame.endswith("_[k]"))

    @property
    def reaches_root(self):
        """Whether it has no mark, and its outermost frame is really where a thread starts."""
        if self.mark:
            return False
        if not self.user:
            return any(map(KERNEL_ONLY.fullmatch, self.kernel))
        return any(THREAD_ENTRY.fullmatch(";".join(self.user[:depth])) for depth in (1, 2))

    def has(self, *path):
        """Whether these frames call each other directly, in this order."""
        return any(self.frames[at:at + len(path)] == path for at in range(len(self.frames)))


def parse_folded(text):
    stacks = []
    for line in text.split("\n")[:-1]:
        names, _, count = line.rpartition(" ")
        own, _, waker = names.partition(";--;")
        thread, *frames = own.split(";")
        mark = frames.pop(0) if frames[:1] in (["[truncated]"], ["[broken]"]) else ""
        stacks.append(Stack(thread, tuple(frames), int(count), mark,
                            tuple(waker.split(";")) if waker else ()))
    return stacks


def folded(trace, *arguments, **options):
    done = tracedec("export", trace, "--format", "folded", *arguments, **options)
    return parse_folded(done.stdout)


def share(stacks, wanted):
    """The fraction, by count, of the stacks for which wanted(stack) holds."""
    total = sum(stack.count for stack in stacks)
    assert total, "there are no stacks"
    return sum(stack.count for stack in stacks if wanted(stack)) / total


def share_reaching_root(stacks):
    return share(stacks, lambda stack: stack.reaches_root)
