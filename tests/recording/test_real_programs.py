# SPDX-License-Identifier: GPL-2.0-only
"""Real programs that were built without frame pointers, and the decoder's use of threads."""

import functools

import pytest

from support import (folded, health_codes, parse_folded, prepare_workload, record, report,
                     run_race_checked, share, share_reaching_root, tracedec)

VIEWS = [
    ("export", "--format", "folded"),
    ("export", "--format", "folded", "--time", "wall", "--wakers"),
    ("report", "--json"),
    ("report", "--by", "thread"),
    ("report", "--callers", "malloc"),
    ("validate", "--json"),
]


@pytest.fixture(scope="module")
def trace_of(tmp_path_factory):
    @functools.cache
    def recorded(name):
        directory = tmp_path_factory.mktemp(name)
        return record(directory / "trace.tdc", prepare_workload(name, directory), cwd=directory)

    return recorded


@pytest.mark.parametrize("name", ["gxx", "python", "deep"])
def test_stacks_reach_the_root_and_none_is_lost(trace_of, name):
    summary = report(trace_of(name))
    assert summary["samples"]["total"] >= 500
    assert summary["samples"]["lost"] == 0
    assert not health_codes(summary) & {"samples-lost", "samples-missing", "binary-missing"}
    verdicts = summary["stacks"]
    assert verdicts["complete"] + verdicts["recovered"] >= 0.995 * summary["samples"]["total"]
    assert share_reaching_root(folded(trace_of(name))) >= 0.995


@pytest.mark.parametrize("name, caller", [("gxx", "toplev::main"), ("python", "Py_BytesMain")])
def test_stacks_pass_through_the_function_that_runs_the_program(trace_of, name, caller):
    """This checks the frames, and does not rely on the verdicts."""
    stacks = [stack for stack in folded(trace_of(name)) if stack.thread not in ("as", "g++")]
    assert share(stacks, lambda stack: any(f.startswith(caller) for f in stack.frames[:6])) >= 0.95


def test_a_stack_of_two_thousand_frames_is_whole(trace_of):
    stacks = [stack for stack in folded(trace_of("deep")) if "spin" in stack.frames]
    whole = ("main", *["descend"] * 2000, "spin")

    def is_whole(stack):
        # The compiler may have made "descend.isra.0" of it.
        return tuple(name.partition(".")[0] for name in stack.frames[3:3 + len(whole)]) == whole

    assert share(stacks, is_whole) >= 0.995


@pytest.mark.parametrize("view", VIEWS, ids=" ".join)
def test_output_is_the_same_for_any_number_of_threads(trace_of, view):
    def output(threads):
        return tracedec(view[0], trace_of("gxx"), *view[1:], "-j", threads, text=False).stdout

    expected = output(1)
    assert len(expected) > 100
    for threads in [2, 16] * (10 if view == VIEWS[0] else 1):
        assert output(threads) == expected


@pytest.mark.parametrize("name", ["gxx", "deep"])
def test_the_decoder_has_no_data_race(trace_of, name):
    done = run_race_checked("tracedec", "export", trace_of(name), "--format", "folded", "-j", 16)
    assert parse_folded(done.stdout) == folded(trace_of(name))
