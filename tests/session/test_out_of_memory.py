# SPDX-License-Identifier: GPL-2.0-only
"""Running out of memory, at any allocation, is an error: no crash, leak or wrong output."""

import gzip

import pytest

from support import BUILD, ROOT, run, tracedec

TRACE = ROOT / "tests/trace/tdc/version1.tdc"
ACTIONS = ["report", "inline", "waits", "html", "pprof", "firefox", "script", "validate", "info",
           "pack", "pack-no-memory"]


def sweep(action, path):
    assert int(run(BUILD / "tests/session/failing_allocator", action, path).stdout) > 5


@pytest.mark.parametrize("action", ACTIONS)
def test_any_allocation_may_fail_in_each_action(action):
    sweep(action, TRACE)


def test_any_allocation_may_fail_on_named_stacks(tmp_path):
    tracedec("pack", TRACE, "--no-memory", "-o", tmp_path / "named.tdc")
    sweep("waits", tmp_path / "named.tdc")


def test_any_allocation_may_fail_on_a_gzipped_and_damaged_file(tmp_path):
    data = bytearray(TRACE.read_bytes()[:-10])
    data[-100] ^= 1
    (tmp_path / "damaged.gz").write_bytes(gzip.compress(data))
    sweep("report", tmp_path / "damaged.gz")


def test_any_allocation_may_fail_on_script_text(tmp_path):
    tracedec("export", TRACE, "--format", "script", "-o", tmp_path / "perf.txt")
    sweep("report", tmp_path / "perf.txt")


@pytest.mark.parametrize("name", sorted(path.name for path in ROOT.glob("tests/fuzz/perf_data/*")))
def test_any_allocation_may_fail_on_perf_data(name):
    sweep("waits", ROOT / "tests/fuzz/perf_data" / name)
