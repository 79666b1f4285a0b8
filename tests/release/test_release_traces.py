# SPDX-License-Identifier: GPL-2.0-only
"""A trace that a release wrote opens whole, and gives what it gave in that release."""

import json

import pytest

from support import folded, parse_folded, report, run, tracedec

TRACES = ("kmod", "bpf", "perf", "flight", "pack", "pack-no-memory")


@pytest.fixture(params=TRACES)
def trace(release, request):
    return release.stored / f"{request.param}.tdc"


def test_it_has_the_same_records(release, trace):
    then = json.loads(run(release.tracedec, "info", trace, "--json").stdout)
    now = json.loads(tracedec("info", trace, "--json").stdout)
    assert then["records"]["sample"] > 50
    assert then["records"].items() <= now["records"].items()
    for key in ("processes", "threads", "start_ns", "end_ns"):
        assert now[key] == then[key]


def test_it_has_the_same_counts(release, trace):
    then = json.loads(run(release.tracedec, "report", trace, "--json").stdout)
    now = report(trace)
    assert then["samples"].items() <= now["samples"].items()
    assert now["stacks"]["complete"] == then["stacks"]["complete"] > 50


@pytest.mark.parametrize("time", ["cpu", "wall"])
def test_it_has_the_same_stacks(release, trace, time):
    then = parse_folded(run(release.tracedec, "export", trace, "--format", "folded", "--time",
                            time).stdout)
    assert any(stack.has("parent", "descend") for stack in then)
    assert any(stack.has("child", "jit_loop_[j]") for stack in then)
    assert folded(trace, "--time", time) == then
