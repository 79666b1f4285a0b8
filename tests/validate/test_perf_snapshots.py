# SPDX-License-Identifier: GPL-2.0-only
"""validate on perf.data, whose snapshots end for causes that are no fault of a rule."""

from support.image_probe import build_go
from support.perf_tools import perf_record
from support.planted_faults import (CORRECT, FAULTS, blamed, build_caller, build_library,
                                    validate)

from support import compile_workload, folded, share


def perf_data_of(directory, size, *command):
    return perf_record(directory, "perf.data", "-e", "cpu-clock:u", "-F", 2000, "-m", "4M",
                       "--call-graph", f"dwarf,{size}", "--", *command)


def test_an_untouched_page_of_a_large_frame_truncates_the_stack_and_blames_no_rule(tmp_path):
    trace = perf_data_of(tmp_path, 32768,
                         compile_workload("evidence.c", tmp_path, "-fno-stack-clash-protection"),
                         "hole")
    spinning = [stack for stack in folded(trace) if "spin" in stack.user]
    assert share(spinning, lambda stack: (stack.mark, *stack.user[:2]) ==
                 ("[truncated]", "above_hole", "spin")) == 1
    assert blamed(validate(trace), "wrong-rule") == []


def test_wrong_rules_are_still_blamed_where_a_snapshot_may_end_at_such_a_page(tmp_path):
    faulty = [name for name, _, _ in FAULTS]
    caller = build_caller(build_library(tmp_path))
    trace = perf_data_of(tmp_path, 32768, caller, 40_000_000, *faulty, *CORRECT)
    assert blamed(validate(trace, status=1), "wrong-rule") == sorted(faulty)


def test_a_larger_snapshot_is_not_advised_for_callers_on_another_stack(tmp_path):
    program = build_go(tmp_path, "cgo.go", CGO_CFLAGS="-O2 -g")
    trace = perf_data_of(tmp_path, 1024, program)
    in_c = [stack for stack in folded(trace) if "spin_in_c" in stack.user]
    assert share(in_c, lambda stack: stack.user[0] == "runtime.asmcgocall") > 0.9
    findings = validate(trace)["findings"]
    # The limit still cuts the deep goroutines, whose samples are not those in C.
    [limit] = [finding for finding in findings if finding["kind"] == "depth-limit"]
    cut = [stack for stack in folded(trace) if stack.mark == "[truncated]"]
    assert limit["samples"] <= sum(stack.count for stack in cut if stack not in in_c)
