# SPDX-License-Identifier: GPL-2.0-only
"""Every view shows where a stack lacks frames: "[gap]" inside it, and "[truncated]" above it."""

import json
import re

import pytest

from support.script_text import APP, IDLE, WORKER, Script
from support import (compile_workload, folded, health_codes, need_program, prepare_workload, record,
                     report, run, share, tracedec)

STACKS = {
    ("main", "[gap]", "parse", "[gap]", "leaf"): 30,
    ("main", "load", "leaf"): 70,
}


def counts(trace, *arguments):
    return {stack.frames: stack.count for stack in folded(trace, *arguments)}


def edges(nodes):
    return {(nodes[node["parent"]]["name"], node["name"]) for node in nodes if node["depth"]}


@pytest.fixture
def gaps(tmp_path):
    script = Script()
    for frames, count in STACKS.items():
        script.sample(frames, count)
    return script.write(tmp_path / "gaps.txt")


def test_the_report_counts_each_stack_with_a_gap_once(gaps):
    parsed = report(gaps)
    assert parsed["gaps"] == 30
    assert {"name": "[gap]", "module": "", "self": 0, "total": 30} in parsed["rows"]
    assert "; 30 with a gap (30.0%)" in tracedec("report", gaps).stdout


def test_no_tree_has_an_edge_across_a_gap(gaps):
    callees = report(gaps, "--callees", "main")["callees"]
    assert edges(callees) == {("main", "load"), ("load", "leaf"), ("main", "[gap]"),
                              ("[gap]", "parse"), ("parse", "[gap]"), ("[gap]", "leaf")}
    assert not any("recursive" in node for node in callees)
    callers = report(gaps, "--callers", "leaf")["callers"]
    assert {edge[::-1] for edge in edges(callers)} == edges(callees)


def test_a_gap_survives_the_script_export_and_both_packs(gaps, tmp_path):
    copies = [tmp_path / name for name in ("script", "whole", "named")]
    tracedec("export", gaps, "--format", "script", "-o", copies[0])
    tracedec("pack", gaps, "-o", copies[1])
    tracedec("pack", gaps, "--no-memory", "-o", copies[2])
    for copy in copies:
        assert (counts(copy), report(copy)["gaps"]) == (STACKS, 30)


def test_pprof_has_the_gap_between_the_frames(gaps, tmp_path):
    tracedec("export", gaps, "--format", "pprof", "-o", tmp_path / "profile.pb.gz")
    traces = run(need_program("go"), "tool", "pprof", "-symbolize=none", "-traces",
                 tmp_path / "profile.pb.gz").stdout
    assert re.search(r"leaf\n +\[gap\]\n +parse\n +\[gap\]\n +main\n", traces)


def test_firefox_has_the_gap_in_the_category_of_short_stacks(gaps):
    profile = json.loads(tracedec("export", gaps, "--format", "firefox").stdout)
    thread = profile["threads"][0]
    category = thread["frameTable"]["category"][thread["stringArray"].index("[gap]")]
    assert profile["meta"]["categories"][category]["name"] == "Cut stack"


@pytest.mark.parametrize("with_gap, warns", [(10, True), (9, False)])
def test_gaps_in_a_tenth_of_the_samples_get_a_warning(tmp_path, with_gap, warns):
    script = Script()
    script.sample(("run@libjvm.so", "[gap]", "leaf"), with_gap)
    script.sample(("main", "leaf"), 100 - with_gap)
    health = report(script.write(tmp_path / "perf.txt"))["health"]
    assert [entry["message"].partition(":")[0] for entry in health] == (
        ["10 of 100 samples (10%) have a [gap] in their stack in app (Java)"] if warns else [])


def test_jit_code_without_names_gets_a_warning_with_the_remedy(tmp_path):
    command = prepare_workload("luajit", tmp_path)
    trace = record(tmp_path / "trace.tdc", command, "-d", "1s", cwd=tmp_path, status=None)
    tracedec("pack", trace, "--no-memory", "-o", tmp_path / "named.tdc")
    for source in (trace, tmp_path / "named.tdc"):
        warning, = (entry["message"] for entry in report(source)["health"]
                    if entry["code"] == "jit-unnamed")
        assert "in luajit (LuaJIT): build LuaJIT with -DLUAJIT_USE_PERFTOOLS" in warning


def test_waits_and_wakers_that_stop_short_say_so(tmp_path):
    script = Script()
    script.switch(IDLE, APP)
    script.wait(("[truncated]", "lock"), 7000, APP, WORKER, ("[broken]", "unlock"))
    trace = script.write(tmp_path / "perf.txt")
    stack, = folded(trace, "--wakers")
    assert (stack.mark, stack.waker) == ("[truncated]", ("unlock", "[broken]", "worker"))
    text = tracedec("report", trace, "--wakers").stdout
    assert "app: lock < [truncated]" in text and "worker: unlock < [broken]" in text


def test_a_stack_that_stops_in_a_deleted_binary_is_marked_in_every_export(tmp_path):
    program = compile_workload("spinner.c", tmp_path)
    trace = record(tmp_path / "trace.tdc", [program, 200])
    assert share(folded(trace), lambda stack: not stack.mark) > 0.9
    program.unlink()
    assert "binary-missing" in health_codes(report(trace))
    tracedec("export", trace, "--format", "script", "-o", tmp_path / "script")
    tracedec("pack", trace, "--no-memory", "-o", tmp_path / "named")
    for source in (trace, tmp_path / "script", tmp_path / "named"):
        assert share(folded(source), lambda stack: stack.mark == "[truncated]") > 0.9
    assert '"[truncated]"' in tracedec("export", trace, "--format", "firefox").stdout
