# SPDX-License-Identifier: GPL-2.0-only
"""The recorder and live sessions under ThreadSanitizer.

Each test also checks its result, which shows that the threads in question had work to do.
"""

import json

import pytest

from support import (RACE_CHECKED, compile_workload, folded, need_privilege, run_race_checked,
                     share)

# The recorder copies a deleted binary and reads a jitdump while it drains the rings.
WORK = "cp {secret} run; ./run 12345678 10 & sleep 0.05; rm run; {minijit} anon dump 200; wait"


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    directory = tmp_path_factory.mktemp("races")
    return WORK.format(secret=compile_workload("trace/secret.c", directory),
                       minijit=compile_workload("image/minijit.c", directory))


@pytest.fixture(params=["bpf", "perf"])
def backend(request):
    if request.param != "perf":
        need_privilege()
    return "--backend", request.param, "-m", "1M"


def assert_has_the_work(trace):
    stacks = folded(trace)
    assert share(stacks, lambda stack: stack.has("main", "guard")) > 0
    assert share(stacks, lambda stack: stack.has("run_first", "first_[j]")) > 0


def test_the_recorder_has_no_data_race(work, backend, tmp_path):
    run_race_checked("tracedec", "record", *backend, "--", "sh", "-ec", work, cwd=tmp_path)
    assert_has_the_work(tmp_path / "trace.tdc")


def test_the_flight_recorder_has_no_data_race(work, backend, tmp_path):
    script = f"{work}; kill -USR2 $PPID; until [ -e trace.tdc.1 ]; do sleep 0.05; done"
    run_race_checked("tracedec", "record", *backend, "--keep", "4M", "--", "sh", "-ec", script,
                     cwd=tmp_path)
    assert_has_the_work(tmp_path / "trace.tdc")
    assert folded(tmp_path / "trace.tdc.1")


def test_top_has_no_data_race(work, backend, tmp_path):
    done = run_race_checked("tracedec", "top", *backend, "--json", "--window", "10m",
                            "--", "sh", "-ec", work, cwd=tmp_path)
    assert "guard" in [row["name"] for row in json.loads(done.stdout.splitlines()[-1])["rows"]]


@pytest.mark.parametrize("name", ["tables_empty_when_what_filled_them_has_expired",
                                  "gives_the_profile_that_its_saved_records_give"])
def test_a_live_session_has_no_data_race(name):
    need_privilege()
    assert "pass:1 " in run_race_checked("tests/session/test_live", "-t", name).stdout


def test_the_checked_build_has_the_sanitizer():
    assert b"__tsan_read" in (RACE_CHECKED / "tracedec").read_bytes()
