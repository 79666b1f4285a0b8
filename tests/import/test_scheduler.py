# SPDX-License-Identifier: GPL-2.0-only
"""The scheduler's tracepoints, which perf records system-wide and so only in a guest."""

import re

import pytest

from support.perf_tools import build_thread_workload
from support import (KERNELS, folded, guest_directory, health_codes, need_program, report,
                     run_scripts_in_guest)

SCRIPT = """
export HOME=$PWD DEBUGINFOD_URLS=
mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing
perf record -q -N --no-bpf-event -o perf.data -a -g -m 256 \\
    -e sched:sched_switch -e sched:sched_waking -e sched:sched_wakeup_new ../threads
perf script --ns --no-inline -F comm,pid,tid,cpu,time,event,trace,ip,sym,dso >perf.txt
"""


@pytest.fixture(scope="module")
def place():
    need_program("perf")
    directory = guest_directory("import-scheduler")
    build_thread_workload(directory)
    done = run_scripts_in_guest(KERNELS[0], directory, {"sched": SCRIPT})["sched"]
    assert done.returncode == 0, done.stderr
    return directory / "sched"


def times(trace, name):
    row = next(row for row in report(trace, "--by", "thread")["rows"] if row["name"] == name)
    return row["running_us"], row["runnable_us"], row["blocked_us"]


@pytest.mark.parametrize("name", ["perf.data", "perf.txt"])
def test_running_time_is_the_sum_of_the_runs_between_switches(place, name):
    """The summary of "perf sched" would not do, since it leaves out a thread's last run."""
    text = (place / "perf.txt").read_text()
    tid = re.search(r"prev_comm=worker 1 prev_pid=(\d+)", text)[1]
    starts, ends = (re.findall(rf"([\d.]+): +sched:sched_switch:.* {field}={tid} ", text)
                    for field in ("next_pid", "prev_pid"))
    assert len(starts) == len(ends) > 0
    seconds = sum(map(float, ends)) - sum(map(float, starts))
    assert times(place / name, "worker 1")[0] == pytest.approx(seconds * 1e6, rel=0.01)


@pytest.mark.parametrize("name", ["perf.data", "perf.txt"])
def test_a_sleep_is_blocked_time_with_its_stack_and_waker(place, name):
    # glibc 2.41 makes its cancellable system calls in one function, which has no frame.
    naps = [stack for stack in folded(place / name, "--wakers") if stack.thread == "napper"
            and any(re.search("nanosleep|syscall_cancel", frame) for frame in stack.user)]
    assert sum(stack.count for stack in naps) >= 100000
    assert any(stack.waker for stack in naps)
    assert not health_codes(report(place / name)) & {"lines-skipped", "chunk-damaged"}


def test_the_file_and_its_script_give_the_same_blocked_time(place):
    # perf prints a record that came too late where it came, and we count it as of then.
    assert times(place / "perf.data", "napper")[2] == pytest.approx(
        times(place / "perf.txt", "napper")[2], rel=0.1)
