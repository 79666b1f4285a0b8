# SPDX-License-Identifier: GPL-2.0-only
"""Recordings that perf makes here, against what perf itself reads in them."""

import json
import re
from collections import Counter

import pytest

from support.perf_tools import build_thread_workload, by_stack, perf, perf_record
from support import (folded, health_codes, prepare_workload, report, share, share_reaching_root,
                     tracedec)

USER_CLOCK = ("-e", "cpu-clock:u", "-F", 999)
OWN_FUNCTIONS = {"spin", "inner", "outer", "descend", "cpu_ms", "nap", "run", "main"}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    place = tmp_path_factory.mktemp("perf")
    build_thread_workload(place)
    return place


@pytest.fixture(scope="module")
def chains(directory):
    return perf_record(directory, "fp.data", *USER_CLOCK, "-g", "--sample-cpu", "./threads")


def script(directory, data, *arguments):
    path = directory / "script.txt"
    path.write_text(perf(directory, "script", "-i", data, *arguments).stdout)
    return path


def own(name):
    """Libraries have several names for one function, of which perf and we choose differently."""
    return name if name in OWN_FUNCTIONS else "elsewhere"


def leaves(trace):
    counts = Counter()
    for stack in folded(trace):
        counts[stack.thread, own(stack.frames[-1])] += stack.count
    return counts


def test_the_file_its_script_and_perf_report_agree_by_thread_and_function(directory, chains):
    table = perf(directory, "report", "-i", chains, "--stdio", "--no-children", "-g", "none", "-q",
                 "-t", "|", "-F", "sample,comm,sym").stdout
    expected = Counter()
    for count, comm, name in re.findall(r"^ *(\d+) *\|(.*?) *\|\[.\] (.*?) *$", table, re.M):
        expected[comm, own(name)] += int(count)
    assert expected["worker 1", "spin"] > 0
    assert leaves(chains) == expected
    assert leaves(script(directory, chains)) == expected


@pytest.mark.parametrize("fields", [
    "+pid", "-cpu,-period", "-time", "-event", "-tid", "+srcline", "+misc", "comm,ip,sym",
    "comm,pid,ip,sym,dso", "comm,tid,period,event,ip,sym,symoff,dso", "comm,time,ip,sym",
    "comm,event,ip,sym", "comm,cpu,ip,sym",
])
@pytest.mark.parametrize("hide_chains", [(), ("-G",)], ids=["chains", "no-chains"])
def test_every_choice_of_fields_gives_the_same_samples(directory, chains, fields, hide_chains):
    text = script(directory, chains, "--no-inline", "-F", fields, *hide_chains)
    assert leaves(text) == leaves(chains)
    assert not report(text)["health"]


@pytest.mark.parametrize("hide_chains", [(), ("-G",)], ids=["chains", "no-chains"])
def test_text_with_nothing_but_frames_gives_the_same_functions(directory, chains, hide_chains):
    text = script(directory, chains, "-F", "ip,sym,dso", *hide_chains)
    assert share(folded(text), lambda s: s.frames[-1] == "spin") == share(
        folded(chains), lambda s: s.frames[-1] == "spin")


def test_a_chain_at_perfs_depth_limit_is_truncated(directory, chains):
    limit = open("/proc/sys/kernel/perf_event_max_stack").read().strip()
    if limit != "127":
        pytest.skip(f"kernel.perf_event_max_stack is {limit}")
    for trace in chains, script(directory, chains):
        spinning = [stack for stack in folded(trace) if stack.has("inner", "spin")]
        assert {(stack.thread, stack.mark) for stack in spinning} == {
            ("deep", "[truncated]"), ("worker 1", ""), ("a [2] b:", "")}


@pytest.mark.parametrize("flags", [(), ("-z",)], ids=["plain", "zstd"])
def test_snapshots_are_unwound_past_perfs_depth_limit(directory, flags):
    trace = perf_record(directory, "dwarf.data", *USER_CLOCK, "--call-graph", "dwarf,32768", "-m",
                        "8M", *flags, "./threads")
    spinning = [stack for stack in folded(trace) if stack.frames[-1] == "spin"]
    assert {(stack.thread, stack.mark, stack.frames[stack.frames.index("run"):])
            for stack in spinning} == {
        ("deep", "", ("run", *["descend"] * 301, "inner", "spin")),
        ("worker 1", "", ("run", "outer", "inner", "spin")),
        ("a [2] b:", "", ("run", "outer", "inner", "spin"))}


def test_a_snapshot_that_is_too_small_is_truncated(directory):
    trace = perf_record(directory, "small.data", *USER_CLOCK, "--call-graph", "dwarf,1024",
                        "./threads")
    assert {stack.mark for stack in folded(trace)
            if stack.thread == "deep" and stack.frames[-1] == "spin"} == {"[truncated]"}


def test_pipe_mode_gives_the_same_functions_as_perf_script(directory):
    with (directory / "pipe.data").open("wb") as pipe:
        perf_record(directory, "-", *USER_CLOCK, "-g", "./threads", stdout=pipe)
    assert leaves(directory / "pipe.data") == leaves(script(directory, "pipe.data"))


def test_kernel_frames_have_the_names_that_perf_gives_them(directory):
    trace = perf_record(directory, "kernel.data", "-e", "context-switches:k", "-c", 1, "-g",
                        "./threads")
    text = script(directory, trace)
    if "do_nanosleep" not in text.read_text():
        pytest.skip("perf cannot name kernel functions for this user")
    theirs = [stack for stack in folded(text) if "do_nanosleep" in stack.kernel]
    ours = [stack for stack in folded(trace) if "do_nanosleep" in stack.kernel]
    assert {s.kernel[-3:] for s in ours} == {s.kernel[-3:] for s in theirs} != set()
    assert sum(s.count for s in ours) == sum(s.count for s in theirs)


def napper_times(trace):
    row = next(row for row in report(trace, "--by", "thread")["rows"] if row["name"] == "napper")
    return row["running_us"], row["blocked_us"] + row["runnable_us"]


def test_switch_records_give_thread_time(directory):
    trace = perf_record(directory, "switch.data", *USER_CLOCK, "--switch-events", "./threads")
    running, waiting = napper_times(trace)
    assert running > 0 and running + waiting >= 200000
    text = script(directory, trace, "--ns", "--show-switch-events")
    assert napper_times(text)[1] == pytest.approx(waiting, rel=0.5)
    assert "samples-missing" not in health_codes(report(trace))


def test_the_file_and_its_script_fold_alike_within_the_program(directory, chains):
    def inside(trace):
        return by_stack(stack._replace(frames=stack.frames[-3:]) for stack in folded(trace)
                        if stack.has("inner", "spin"))
    assert inside(chains) == inside(script(directory, chains)) != {}


def test_darts_stacks_reach_the_root_where_perfs_own_do_not(tmp_path):
    trace = perf_record(tmp_path, "dart.data", "-e", "cpu-clock:u", "-F", 199, "--call-graph",
                        "dwarf,65528", "-m", "8M", "--", *prepare_workload("dart", tmp_path))
    parsed = report(trace)
    assert parsed["samples"]["total"] >= 200
    assert (parsed["stacks"]["complete"] + parsed["stacks"]["recovered"]
            >= 0.995 * parsed["samples"]["total"])
    assert share_reaching_root(folded(trace)) >= 0.995
    assert share_reaching_root(folded(script(tmp_path, trace, "--no-inline"))) < 0.5
    trace.unlink()


@pytest.mark.parametrize("as_text", [False, True], ids=["perf.data", "text"])
def test_every_view_works_on_what_is_imported(directory, chains, as_text):
    trace = script(directory, chains) if as_text else chains
    total = report(trace)["samples"]["total"]
    for by in "function", "module", "thread", "process", "cgroup", "jit":
        assert sum(row["self"] for row in report(trace, "--by", by)["rows"]) == total
    assert sum(part["samples"] for part in report(trace, "--interval", "20ms")["slices"]) == total
    assert "inner" in tracedec("report", trace, "--callers", "spin").stdout
    assert "descend" in tracedec("export", trace, "--format", "html").stdout

    checked = json.loads(tracedec("validate", trace, "--json", status=None).stdout)
    assert checked["stacks"] == report(trace)["stacks"]


@pytest.mark.parametrize("options", [("-g",), ("-z", "-g"), ("--call-graph", "dwarf,4096")],
                         ids=" ".join)
def test_the_directory_of_a_threaded_recording_has_what_perf_reads(directory, tmp_path, options):
    data = perf_record(directory, tmp_path / "threaded", "--threads", *USER_CLOCK, *options,
                       "./threads")
    expected = leaves(script(directory, data, "-G"))
    assert expected["worker 1", "spin"] > 0
    assert leaves(data) == leaves(data / "data") == expected


def test_a_threaded_recording_that_lacks_a_part_says_so(directory, tmp_path):
    data = perf_record(directory, tmp_path / "threaded", "--threads", *USER_CLOCK, "./threads")
    largest = max(data.glob("data.*"), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:-4])
    assert "file-truncated" in health_codes(report(data))
    (data / "data.0").unlink()
    assert "data.0" in tracedec("report", data, status=2).stderr


@pytest.mark.parametrize("hide_chains", [(), ("-G",)], ids=["chains", "leaves"])
def test_page_sizes_and_physical_addresses_change_no_stack(directory, hide_chains):
    data = perf_record(directory, "pages.data", "-e", "page-faults", "-c", 1, "-g", "-d",
                       "--phys-data", "--data-page-size", "--code-page-size", "true")
    expected = by_stack(folded(script(directory, data, *hide_chains, "-F", "+pid")))
    for fields in ("+code_page_size", "+phys_addr", "+phys_addr,+data_page_size,+code_page_size"):
        text = script(directory, data, *hide_chains, "-F", fields)
        assert by_stack(folded(text)) == expected != {}
        assert health_codes(report(text)) == set()
