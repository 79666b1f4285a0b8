# SPDX-License-Identifier: GPL-2.0-only
"""Runs perf for the tests of import and export, and counts what it and tracedec print."""

import os
from collections import Counter

import pytest

from support import compile_workload, need_program, run


def perf(directory, *arguments, **options):
    """Runs perf in `directory`, which is also its home, so that its build-ID cache stays there."""
    environment = {**os.environ, "HOME": str(directory), "DEBUGINFOD_URLS": ""}
    return run(need_program("perf"), *arguments, cwd=directory, env=environment, **options)


def perf_record(directory, name, *arguments, **options):
    """Records with perf into directory/name, or skips if this user may not."""
    done = perf(directory, "record", "-N", "--no-bpf-event", "-o", name, *arguments, status=None,
                **options)
    message = str(done.stderr)
    if done.returncode and any(sign in message for sign in (
            "perf_event_paranoid", "No permission", "Permission error")):
        pytest.skip(f"perf may not record {' '.join(map(str, arguments))} here")
    assert done.returncode == 0, message
    return directory / name


def build_thread_workload(directory):
    return compile_workload("import/threads.c", directory, "-O0", "-fno-omit-frame-pointer")


def by_stack(stacks):
    """{(thread, mark, frames): count} of parsed folded output."""
    counts = Counter()
    for stack in stacks:
        counts[stack.thread, stack.mark, stack.frames] += stack.count
    return counts


def all_samples(parsed_report):
    return sum(event["samples"] for event in parsed_report["events"])


def health_message(parsed_report, code):
    return "\n".join(entry["message"] for entry in parsed_report["health"]
                     if entry["code"] == code)
