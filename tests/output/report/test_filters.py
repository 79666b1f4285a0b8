# SPDX-License-Identifier: GPL-2.0-only
"""Narrowing a report, and its rows by command, CPU and context."""

import datetime
import json
import os
import platform

import pytest

from support import folded, record, report, tracedec
from support.script_text import APP, IDLE, OTHER, WORKER, Script, Thread


def selves(trace, *arguments, **options):
    return {row["name"]: row["self"] for row in report(trace, *arguments, **options)["rows"]
            if row["self"]}


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    script = Script()
    script.sample(("main", "load", "parse", "scan"), 40)
    script.sample(("main", "save", "write", "do_syscall_64_[k]", "vfs_write_[k]"), 20)
    script.sample(("work", "parse"), 10, WORKER)
    script.sample(("main", "asm_common_interrupt_[k]", "handle_softirqs_[k]", "net_rx_action_[k]"),
                  5, OTHER)
    script.sample(("main", "asm_common_interrupt_[k]", "handle_irq_event_[k]"), 3, OTHER)
    script.sample(("main", "scan"), 2, Thread("other", 300, 300))
    return script.write(tmp_path_factory.mktemp("filters") / "trace.txt")


@pytest.mark.parametrize("arguments, expected", [
    (("--focus", "^pars"), {"scan": 40, "parse": 10}),
    (("--focus", "load", "--focus", "save"), {"scan": 40, "vfs_write": 20}),
    (("--focus", "parse", "--ignore", "load"), {"parse": 10}),
    (("--tid", "101"), {"parse": 10}),
    (("--tid", "101", "--tid", "300"), {"parse": 10, "scan": 2}),
    (("--cpu", "1,3"), {"parse": 10, "scan": 2}),
    (("--by", "comm"), {"app": 60, "worker": 10, "other": 10}),
    (("--by", "cpu"), {"0": 60, "1": 10, "2": 8, "3": 2}),
    (("--by", "context"), {"user": 52, "kernel": 20, "softirq": 5, "hardirq": 3}),
], ids=lambda value: " ".join(value) if isinstance(value, tuple) else "")
def test_each_choice_keeps_exactly_its_samples(trace, arguments, expected):
    assert selves(trace, *arguments) == expected
    if "--by" not in arguments:
        assert sum(stack.count for stack in folded(trace, *arguments)) == sum(expected.values())


def test_depth_limits_a_tree(trace):
    callers = report(trace, "--callers", "scan", "--depth", 1)["callers"]
    assert [(node["name"], node["total"]) for node in callers] == \
        [("scan", 42), ("parse", 40), ("main", 2)]


def test_a_bad_expression_and_a_repeated_flag_are_named(trace):
    assert "(" in tracedec("report", trace, "--focus", "(", status=2).stderr
    assert "replaces" in tracedec("report", trace, "--by", "cpu", "--by", "comm").stderr


def test_blocked_time_goes_to_the_function_that_waited_and_idle_threads_are_apart(tmp_path):
    script = Script()
    script.switch(IDLE, APP)
    script.switch(WORKER, IDLE, ("work", "spare", "pthread_cond_wait@libc.so.6", "schedule_[k]"))
    for _ in range(10):
        script.wait(("main", "flush", "fsync@libc.so.6", "io_schedule_[k]", "__schedule_[k]"), 5000)
    script.switch(IDLE, WORKER)
    trace = script.write(tmp_path / "t.txt")
    assert selves(trace, "--time", "blocked") == {"flush": 50000, "spare": 50000}
    shown, apart = tracedec("report", trace, "--time", "blocked").stdout.split("1 idle thread")
    assert "flush" in shown and "spare" not in shown and "spare" in apart


def test_runnable_time_has_the_longest_delays_and_who_ran_meanwhile(tmp_path):
    def preempt(before, after):
        script.add(before, f"sched:sched_switch: prev_comm={before.name} prev_pid={before.tid} "
                   f"prev_prio=120 prev_state=R ==> next_comm={after.name} next_pid={after.tid} "
                   "next_prio=120", ("main", "spin"), cpu_of=APP)

    script = Script()
    script.switch(IDLE, APP)
    for us in (100, 30000, 2000):
        script.now += 10
        preempt(APP, OTHER)
        script.now += us
        preempt(OTHER, APP)
    delays = report(script.write(tmp_path / "t.txt"), "--time", "runnable", "--pid", 100)["delays"]
    assert [delay["us"] for delay in delays["longest"]] == [30000, 2000, 100]
    assert sum(bucket["count"] for bucket in delays["histogram"]) == 3
    assert [(ran["thread"], ran["us"]) for ran in delays["meanwhile"]] == [("other", 32100)]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return record(tmp_path_factory.mktemp("day") / "t.tdc",
                  ["sh", "-c", "i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done # secret"],
                  backend="perf")


@pytest.mark.parametrize("zone, hours", [("UTC0", 0), ("EAST-5", 5)])
def test_a_time_of_day_selects_what_seconds_do(recording, zone, hours):
    whole = report(recording)
    middle_us = (whole["realtime_ns"] + (whole["end_ns"] - whole["start_ns"]) // 2) // 1000
    time = datetime.datetime(1970, 1, 1) + datetime.timedelta(hours=hours, microseconds=middle_us)
    expected = selves(recording, "--from", f"{middle_us * 1000 - whole['realtime_ns']}ns")
    for text in (f"{time:%H:%M:%S.%f}", f"{time:%Y-%m-%dT%H:%M:%S.%f}"):
        assert selves(recording, "--from", text, env={**os.environ, "TZ": zone}) == expected != {}


def test_the_host_and_command_lines_are_known_but_not_in_a_pack_without_memory(recording, tmp_path):
    assert json.loads(tracedec("info", recording, "--json").stdout)["host"]["name"] == \
        platform.node()
    assert report(recording, "--by", "process")["rows"][0]["command"].endswith("# secret")
    tracedec("pack", recording, "--no-memory", "-o", tmp_path / "p.tdc")
    assert "secret" not in tracedec("report", tmp_path / "p.tdc", "--by", "process",
                                    "--json").stdout
