# SPDX-License-Identifier: GPL-2.0-only
"""Stacks through the C library on the machines that were ported last, and of 32-bit programs.

Their C code often has no unwind table, so most steps come from reading instructions.
"""

import itertools
import json
import re

import pytest

from call_paths import count
from machines import MACHINES, Machine, RecordingSet
from programs import build_program
from support import folded, run, share, tracedec
from support.guest import ARCH, HOST_ARCH
from support.perf_tools import perf_record

# What each function of libc_calls.c calls, as the next frame may be named.
CALLEES = {
    "sorts": r"qsort(_r)?",
    "formats": r"snprintf|strto[df]\w*|_*strtod_\w+",
    "allocates": r"calloc|c?free|memset",  # calloc() ends in a jump to it
    "computes": r"(sin|pow|log)\w*",
    "matches": r"regcomp|regexec|regfree",
    "calls_kernel": r"access",
}
NO_NAME = re.compile(r"[\w.-]+\+0x\w+|\.plt")


def chosen():
    if ARCH == HOST_ARCH == "x86_64" and not MACHINES[0].compat:
        return [Machine("host-i386", ("bpf", "perf"), compat=True)]
    return [machine for machine in MACHINES if machine.cross_target]


def builds(machine):
    on_arm = ["libc-exidx", "libc-arm"] if machine.cross_target == "armhf" else []
    return ["libc-calls", "libc-stripped", *on_arm]


def recordings_for(machine):
    script = f"$record -- sh -ec '{'; '.join(f'./{name}' for name in builds(machine))}'\n"
    return RecordingSet("libc", {"calls": script}, builds(machine))


RECORDINGS = {machine: recordings_for(machine) for machine in chosen()}


@pytest.fixture(scope="module", params=[
    pytest.param((machine, backend), id=f"{machine.name}-{backend}")
    for machine in RECORDINGS for backend in machine.backends])
def calls(request):
    machine, backend = request.param
    return RECORDINGS[machine].get(machine, backend, "calls")


def in_library_calls(calls, build):
    return [stack for stack in calls.of_thread(build) if CALLEES.keys() & {*stack.user}]


def is_whole(stack):
    """Of the user half. The kernel's chain may have a gap of its own, in a prologue."""
    user_half = itertools.takewhile(lambda frame: not frame.endswith("_[k]"), stack.frames)
    return stack.reaches_root and "[gap]" not in user_half


def has_false_frame(stack):
    """Whether two neighbouring frames of the program's own contradict its source."""
    for caller, callee in zip(stack.user, stack.user[1:]):
        if "[gap]" in (caller, callee):
            continue
        if callee in CALLEES and caller != "main":
            return True
        if caller in CALLEES and not (NO_NAME.fullmatch(callee) or callee.startswith("__x86.")
                                      or re.fullmatch(f"({CALLEES[caller]})(@plt)?", callee)):
            return True
    return "compare" in stack.user[:-1]


def test_nearly_all_stacks_are_whole_and_none_has_a_false_frame(calls):
    for build in builds(calls.machine):
        stacks = calls.of_thread(build)
        assert count(stacks) >= 200
        assert share(stacks, is_whole) >= 0.99, build
        assert [stack for stack in stacks if has_false_frame(stack)] == []
    assert count(in_library_calls(calls, "libc-calls")) >= 200


@pytest.mark.skipif(not ARCH == HOST_ARCH == "x86_64", reason="the program is for i386")
def test_perf_data_has_whole_stacks_of_a_32_bit_program(tmp_path):
    stacks = folded(perf_record(tmp_path, "perf.data", "-e", "cpu-clock:u", "-F", 999, "-m", 256,
                                "--call-graph", "dwarf,32768",
                                build_program("i386", "libc-calls", True)))
    # perf.data does not hold the vDSO, through which such a program makes its system calls.
    outside_vdso = [stack for stack in stacks if not stack.user[-1].startswith("[vdso]")]
    assert count(outside_vdso) >= 200
    assert share(outside_vdso, is_whole) >= 0.99
    assert [stack for stack in stacks if has_false_frame(stack)] == []


def test_a_stripped_program_has_the_same_frames(calls, tmp_path):
    def addresses():
        text = tracedec("export", calls.trace, *calls.sysroot, "--format", "script", "--comm",
                        "libc-calls").stdout
        return [re.findall(r"^\t *(\w+) ", sample, re.M) for sample in text.split("\n\n")]

    program = calls.directory / "libc-calls"
    with_tables = addresses()
    program.rename(tmp_path / "original")
    try:
        run("llvm-objcopy", "--strip-all", tmp_path / "original", program)
        pairs = list(zip(addresses(), with_tables, strict=True))
    finally:
        (tmp_path / "original").replace(program)
    assert len(pairs) >= 200
    assert sum(ours == truth for ours, truth in pairs) >= 0.99 * len(pairs)


def test_validate_blames_no_rule_of_the_compiler(calls):
    done = tracedec("validate", calls.trace, *calls.sysroot, "--json", status=None)
    assert [finding for finding in json.loads(done.stdout)["findings"]
            if finding["kind"] == "wrong-rule" and finding["function"] in CALLEES] == []
