# SPDX-License-Identifier: GPL-2.0-only
"""The second walk over the stacks of real kernels: one boot of each, and validate on the host."""

import json
import re

import pytest

from support.guest import each_kernel
from support import (ROOT, compile_workload, folded, guest_directory, report, run,
                     run_scripts_in_guest, tracedec)

RECORD = "tracedec record --backend kmod --kernel-stacks --no-sched -m 16M"
SCRIPTS = {
    "hints": f"""
        insmod "$TRACECAP_KO"
        cp "$HINTS_KO" hints.ko
        knobs=/sys/module/hints/parameters
        {RECORD} -- sh -c "insmod hints.ko; echo 400 >$knobs/right; echo 400 >$knobs/wrong"
    """,
    "stock": f"""
        if [ -d /sys/class/net/lo ]; then busybox ip link set lo up; fi
        {RECORD} -a -- ../kernel_load 1
    """,
    # Where the kernel has them, ftrace and a return probe put trampolines on some of the stacks.
    "traced": f"""
        t=/sys/kernel/tracing
        if [ -d $t ] && [ ! -e $t/trace ]; then mount -t tracefs none $t; fi
        if [ -e $t/set_ftrace_filter ]; then
            echo vfs_read '*pipe_write' >$t/set_ftrace_filter
            echo function >$t/current_tracer
        fi
        if [ -e $t/kprobe_events ]; then
            echo 'r vfs_write' >$t/kprobe_events
            echo 1 >$t/events/kprobes/enable
        fi
        {RECORD} -a -- ../kernel_load 1
    """,
}


@pytest.fixture(scope="module", params=each_kernel())
def directory(request):
    place = guest_directory(f"kernel-stacks-{request.param}")
    compile_workload("kernel_load.c", place)
    results = run_scripts_in_guest(request.param, place, SCRIPTS, "--module",
                                   ROOT / "tests/validate/hints")
    for result in results.values():
        assert result.returncode == 0, result.stderr
    return place


def validate(directory, name, *flags, status):
    return json.loads(tracedec("validate", directory / name / "trace.tdc", "--json", *flags,
                               status=status).stdout)


def faults(result):
    return [finding for finding in result["findings"]
            if finding["kind"] in ("wrong-rule", "kernel-mismatch")]


def test_a_wrong_hint_is_named_by_function_and_offset(directory):
    [finding] = faults(validate(directory, "hints", status=1))
    assert (finding["kind"], finding["module"], finding["function"]) == \
        ("wrong-rule", "[hints]", "spin_with_wrong_hint")
    listing = run("nm", directory / "hints" / "hints.ko").stdout
    loop = int(re.search(r"(\w+) A wrong_from", listing)[1], 16)
    assert finding["offset"] in (loop, loop + 3)
    assert "sp_offset=24" in finding["fix"]


def spin_lines():
    """The lines of the loop in spin_with_wrong_hint."""
    lines = (ROOT / "tests/validate/hints/spin.S").read_text().splitlines()
    first = next(number for number, line in enumerate(lines, 1) if "wrong_from, " in line) + 1
    return first, first + 1


def test_a_finding_in_a_module_has_its_source_line(directory):
    [finding] = faults(validate(directory, "hints", "--module", "kernel", "--sysroot",
                                directory / "stock", "--sysroot", directory / "hints", status=1))
    assert finding["file"].endswith("spin.S") and finding["line"] in spin_lines()


def test_a_report_has_the_source_lines_of_a_module(directory):
    rows = report(directory / "hints/trace.tdc", "--by", "line", "--sysroot",
                  directory / "hints")["rows"]
    lines = {row["line"] for row in rows if (row["file"] or "").endswith("spin.S")}
    assert lines & set(spin_lines())


def test_annotate_has_the_instructions_of_a_module(directory):
    shown = tracedec("annotate", directory / "hints/trace.tdc", "--asm", "--sysroot",
                     directory / "hints", "--function", "spin_with_wrong_hint").stdout
    assert re.search(r"%.* [0-9a-f]{2,} .*(dec %rdi|jnz )", shown) and "spin.S" in shown


def test_another_build_of_a_module_gives_no_line(directory, tmp_path):
    module = directory / "hints/hints.ko"
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", run("readelf", "-n", module).stdout)[1])
    (tmp_path / "hints.ko").write_bytes(module.read_bytes().replace(build_id, build_id[::-1]))
    [finding] = faults(validate(directory, "hints", "--sysroot", tmp_path, status=1))
    assert finding["file"] is None


def test_the_wrong_hint_is_found_without_loading_the_module(directory):
    result = json.loads(tracedec("validate", "--json", directory / "hints/hints.ko",
                                 status=1).stdout)
    [finding] = faults(result)
    assert (finding["function"], finding["line"]) == ("spin_with_wrong_hint", spin_lines()[0])
    assert "sp_offset=24" in finding["fix"]


def test_the_same_code_without_the_hint_passes(directory):
    result = validate(directory, "hints", "--module", "hints", "--function", "spin_with_right_hint",
                      status=0)
    assert result["coverage"]["kernel_stacks"] > 0


def test_explain_shows_the_orc_row(directory):
    [finding] = faults(validate(directory, "hints", status=1))
    [frame] = validate(directory, "hints", "--explain", finding["examples"][0], status=0)["kernel"]
    assert frame["rule"].startswith("ORC") and "CFA = %rsp+8" in frame["rule"]
    assert frame["checks"].startswith("failed")


def test_a_stock_kernel_under_load_raises_no_false_alarm(directory):
    result = validate(directory, "stock", status=0)
    stacks = [stack for stack in folded(directory / "stock" / "trace.tdc") if stack.kernel]
    assert result["coverage"]["kernel_stacks"] > 0.5 * sum(stack.count for stack in stacks) > 50
    seen = {function for stack in stacks for function in stack.kernel}
    assert {"do_syscall_64", "asm_exc_page_fault", "schedule"} <= seen


def test_tracing_trampolines_raise_no_false_alarm(directory):
    result = validate(directory, "traced", status=None)
    assert result["coverage"]["kernel_stacks"] > 50
    # A true fault, which a sample hits now and then. This code is entered by a return, so it has
    # no return address until its first instruction has pushed one, but its ORC row says it has.
    assert {(finding["function"], finding["offset"]) for finding in faults(result)} <= \
        {("arch_rethook_trampoline", 0)}
