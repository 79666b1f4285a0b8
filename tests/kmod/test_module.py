# SPDX-License-Identifier: GPL-2.0-only
"""tracecap.ko in one boot of each kernel: its kselftests, then the recorder under rough handling.

Any warning of the guest's kernel fails them all.
"""

import os
import re

import pytest

from support.driver_guest import ARCH, GUEST_BUILD, Guest
from support.guest import each_kernel
from support import ROOT, folded, report, share

SELFTESTS = GUEST_BUILD / "tests/kmod/selftests"
TESTS = {source.stem: names for source in sorted((ROOT / "tests/kmod/selftests").glob("*.c"))
         if (names := re.findall(r"^TEST(?:_F)?\((?:\w+, )?(\w+)\)", source.read_text(), re.M))}
# The kselftests make 200 rounds with a small reader. Those of the whole recorder take longer.
ROUNDS = int(os.environ.get("TRACEDEC_ROUNDS", 2))
# Under KASAN the recorder may take seconds for a round. These rings hold that, and spinner's stack.
WHOLE_SYSTEM = "-a --backend kmod -F 199 -m 16M --stack-size 4K"
USER_TICKS = 100  # of 10 ms; a limit on all CPU time could run out during exec

SCRIPTS = {
    **{program: str(SELFTESTS / program) for program in TESTS},
    # These machines stop all CPUs for each patch of their text, which takes an emulator very long.
    "lifetime": f"""
        online=/sys/devices/system/cpu/cpu1/online
        case {ARCH} in armhf | riscv64) echo 0 >$online; trap "echo 1 >$online" EXIT; esac
        {SELFTESTS}/lifetime
    """,
    "rounds": f"""
        for round in $(seq {ROUNDS}); do
            rmmod tracecap
            insmod $TRACECAP_KO
            tracedec record -a -F 199 -- ../spinner 50
        done
    """,
    "killed": """
        start_recorder trace -a --backend kmod -F 199
        if rmmod tracecap; then exit 1; fi
        kill -9 $trace
        wait $trace || true
        rmmod tracecap
    """,
    "hotplug": f"""
        start_recorder trace {WHOLE_SYSTEM}
        echo 0 >/sys/devices/system/cpu/cpu1/online
        echo 1 >/sys/devices/system/cpu/cpu1/online
        taskset -c 1 ../spinner 500
        stop_recorder trace
    """,
    "two": f"""
        start_recorder outer {WHOLE_SYSTEM}
        tracedec record --backend kmod -F 199 -o inner.tdc -- ../spinner 400
        stop_recorder outer
    """,
    "32-bit": f"""
        [ {ARCH} = x86_64 ] || exit 0
        tracedec record --backend kmod -F 199 -- sh -ec '{SELFTESTS}/spin32 &
            until read -r stat </proc/$!/stat; set -- $stat; [ ${{14}} -ge {USER_TICKS} ]; do
                sleep 0.5
            done
            kill $!'
    """,
    "version": """
        echo 77 >/sys/module/tracecap/parameters/abi_version
        tracedec record --backend kmod -- true || echo $?
        rmmod tracecap
    """,
    "unloaded": """
        rmmod tracecap
        tracedec record --backend kmod -- true || echo $?
    """,
    "incapable": """
        echo -1 >/proc/sys/kernel/perf_event_paranoid
        setpriv --bounding-set -perfmon,-sys_admin tracedec record --backend kmod -- true || echo $?
    """,
    "kmemleak": """
        [ -e /sys/kernel/debug/kmemleak ] || { echo absent; exit 0; }
        for pass in 1 2; do sleep 6; echo scan >/sys/kernel/debug/kmemleak; done
        cat /sys/kernel/debug/kmemleak
    """,
    # Lockdown cannot be undone, so this script is the last.
    "lockdown": """
        echo confidentiality >/sys/kernel/security/lockdown
        tracedec record --backend kmod -- true || echo $?
    """,
}


@pytest.fixture(scope="module", params=each_kernel())
def guest(request):
    return Guest("module", request.param, SCRIPTS, kmemleak=True)


@pytest.mark.parametrize("program, name",
                         [(program, name) for program in TESTS for name in TESTS[program]])
def test_selftest(guest, program, name):
    done = guest.results[program]
    if "32_bit" in name and ARCH != "x86_64":
        pytest.skip("the 32-bit program is x86 code")
    passed = re.search(rf"^ok \d+ \w+\.{name}\b(.*)", done.stdout, re.M)
    assert passed, done.stderr + done.stdout
    if "# SKIP" in passed[1]:
        pytest.skip(passed[1].partition("# SKIP")[2].strip())


def spinner_share(trace):
    """Of the spinner's samples in inner(), those that have its whole path."""
    stacks = [stack for stack in folded(trace)
              if stack.thread == "spinner" and "inner" in stack.frames]
    return share(stacks, lambda stack: stack.has("main", "outer", "inner") and not stack.mark)


def test_the_module_is_preferred_and_can_be_reloaded_between_recordings(guest):
    trace = guest.file("rounds", "trace.tdc")
    assert guest.passed("rounds").stderr.count("back end kmod") == ROUNDS
    assert report(trace)["samples"]["total"] > 0


def test_rmmod_is_refused_during_a_recording_and_works_once_the_recorder_is_killed(guest):
    assert re.search("in use|temporarily unavailable", guest.passed("killed").stderr)


def test_a_program_on_a_cpu_that_has_been_offline_is_recorded(guest):
    assert spinner_share(guest.file("hotplug", "trace.tdc")) > 0.99


@pytest.mark.parametrize("name", ["outer.tdc", "inner.tdc"])
def test_two_recorders_see_the_same_program(guest, name):
    assert spinner_share(guest.file("two", name)) > 0.99


@pytest.mark.skipif(ARCH != "x86_64", reason="the 32-bit program is x86 code")
def test_a_32_bit_program_is_recorded(guest):
    rows = report(guest.file("32-bit", "trace.tdc"), "--by", "module")["rows"]
    assert any(row["name"] == "spin32" and row["self"] > 10 for row in rows), rows


@pytest.mark.parametrize("script, message", [
    ("version", r"ABI version 77 .* needs version 1\b"),
    ("unloaded", "insmod tracecap.ko"),
    ("incapable", "CAP_PERFMON"),
    ("lockdown", "lockdown"),
])
def test_a_refusal_names_its_cause(guest, script, message):
    done = guest.passed(script)
    assert done.stdout == "2\n" and re.search(message, done.stderr), done.stderr


def test_kmemleak_finds_nothing(guest):
    found = guest.passed("kmemleak").stdout
    if found == "absent\n":
        pytest.skip('this kernel has no kmemleak; "make test-debug-kernel" builds one that has')
    assert not found
