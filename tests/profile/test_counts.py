# SPDX-License-Identifier: GPL-2.0-only
"""No sample or time is miscounted: unequal periods, withheld samples, threads nobody followed."""

import os

import pytest

from support import (compile_workload, folded, health_codes, need_privilege, need_program, record,
                     report, run, tracedec)
from support.script_text import APP, IDLE, OTHER, WORKER, Script


@pytest.fixture(scope="module")
def counts(tmp_path_factory):
    return compile_workload("counts.c", tmp_path_factory.mktemp("counts") / "counts")


def selves(parsed):
    return {row["name"]: row["self"] for row in parsed["rows"] if row["self"]}


def test_shares_go_by_period_and_counts_add_up_to_the_samples(tmp_path):
    script = Script()
    script.sample(("main", "trickle"), 40, event="page-faults", period=3)
    script.sample(("main", "burst"), 60, event="page-faults", period=98)
    trace = script.write(tmp_path / "trace.txt")
    parsed = report(trace)
    assert selves(parsed) == {"burst": 98, "trickle": 2}
    assert (parsed["unit"], parsed["total"], parsed["weighted_by"]) == ("samples", 100, "period")
    assert {stack.frames[-1]: stack.count for stack in folded(trace)} == selves(parsed)
    assert "(weighted by period)" in tracedec("report", trace).stdout
    assert selves(report(trace, "--weight", "period")) == {"burst": 5880, "trickle": 120}
    alike = report(trace, "--weight", "samples")
    assert selves(alike) == {"burst": 60, "trickle": 40} and "weighted_by" not in alike


@pytest.mark.parametrize("backend", ["bpf", "perf"])
def test_a_function_with_few_page_faults_has_a_small_share(tmp_path, counts, backend):
    parsed = report(record(tmp_path / "trace.tdc", [counts, "faults"], "-e", "page-faults",
                           backend=backend))
    assert parsed["total"] == parsed["samples"]["total"]
    assert selves(parsed)["burst"] > 0.9 * parsed["total"]


def test_samples_that_the_kernel_withholds_from_bpf_are_counted_as_lost(tmp_path, counts):
    parsed = report(record(tmp_path / "trace.tdc", [counts, "map"], "-e", "cpu-clock"))
    samples = parsed["samples"]
    assert samples["lost"] > 20 and "samples-lost" in health_codes(parsed)
    assert samples["total"] + samples["lost"] == pytest.approx(400, rel=0.15)


def test_no_sample_is_called_withheld_in_other_work(tmp_path, counts):
    parsed = report(record(tmp_path / "trace.tdc", [counts, "spin"], "-e", "cpu-clock"))
    assert parsed["samples"]["total"] > 300 and parsed["samples"]["lost"] < 5


def test_a_rate_is_either_delivered_or_reported(tmp_path, counts):
    parsed = report(record(tmp_path / "trace.tdc", [counts, "spin"], "-e", "cpu-clock",
                           "-F", "100000", "--call-graph", "fp"))
    assert (parsed["samples"]["total"] > 0.8 * parsed["scheduler"]["running_us"] / 10
            or health_codes(parsed) & {"samples-missing", "samples-lost", "throttled"})


def test_a_thread_that_perf_did_not_follow_has_no_time(tmp_path):
    script = Script()
    script.sample(("main",), 2)
    script.switch(APP, OTHER, ("main", "nap"))
    script.now += 500000
    script.sample(("main",), 2)
    rows = report(script.write(tmp_path / "trace.txt"), "--by", "thread")["rows"]
    assert [(row["name"], row["blocked_us"]) for row in rows] == [("app", 500500)]


def test_a_per_task_perf_data_invents_no_running_time(tmp_path):
    need_privilege()
    perf, trace = need_program("perf"), tmp_path / "perf.data"
    if os.geteuid():
        pytest.skip("only root may read tracefs")
    # perf mounts tracefs if it must, and that should not outlast the test.
    run("unshare", "--mount", perf, "record", "-q", "-N", "--no-bpf-event", "-m", "64", "-o", trace,
        "-e", "cpu-clock", "-e", "sched:sched_switch", "-g", "sh", "-c", "sleep .2; sleep .2; true",
        env={**os.environ, "HOME": str(tmp_path)})
    parsed = report(trace, "--by", "thread")
    assert {row["name"] for row in parsed["rows"]} <= {"sh", "sleep", "perf-exec", "perf"}
    assert parsed["scheduler"]["running_us"] < 100000
    assert sum(row["blocked_us"] for row in parsed["rows"] if row["name"] == "sleep") >= 400000
    assert "samples-missing" not in health_codes(parsed)


@pytest.mark.parametrize("frames, name", [
    (("send", "__dev_queue_xmit_[k]", "do_softirq_[k]", "process_backlog_[k]"), "worker"),
    (("work", "asm_common_interrupt_[k]", "__do_softirq_[k]", "process_backlog_[k]"),
     "[interrupt]"),
])
def test_the_waker_of_a_packet_in_a_trace_of_perf(tmp_path, frames, name):
    script = Script()
    script.switch(IDLE, APP)
    script.wait(("main", "recv"), 1000, APP, WORKER, frames)
    waits = report(script.write(tmp_path / "trace.txt"), "--wakers")["wakers"]
    assert [wait["waker"]["name"] for wait in waits] == [name]
