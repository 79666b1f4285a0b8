# SPDX-License-Identifier: GPL-2.0-only
"""kprobes, the module's probes, and probes on all processes. They run only in guests."""

import pytest

from machines import MACHINES, RecordingSet
from support import tracedec
from support.guest import ARCH

PREFIX = {"x86_64": "__x64", "arm64": "__arm64"}[ARCH]
KPROBE = f"kprobe:{PREFIX}_sys_pwrite64"
SYSCALL = "syscalls:sys_enter_pwrite64"
BACKENDS = ("kmod", "bpf", "perf")

# Each script pays for a recorder's start under emulation, so the one of "make test" is short.
QUICK = RecordingSet("probes", {
    "counts": f"""
        $record --no-sched -e {KPROBE} -e uprobe:./calls:leaf --value arg0 -e {SYSCALL} \
            -- ./calls 10
        ! grep tracedec /sys/kernel/tracing/[ku]probe_events
    """,
}, ["calls"], BACKENDS)

WIDE = RecordingSet("probes-wide", {
    "values": f"""
        $record --no-sched -e {SYSCALL} --value count -e usdt:./calls:calls:leaf --value arg0 \
            -e kprobe:fput -e cpu-clock -F 99 -- sh -c './calls 10 fork; true'
    """,
    "argument": """
        $record --no-sched -e kprobe:vfs_write --value arg2 -- dd if=/dev/zero of=/dev/null \
            bs=1000 count=70 status=none
    """,
    "pressure": f"""
        $record --no-sched -m 64K -e {KPROBE} -- sh -c \
            'kill -STOP $PPID; ./calls 100; kill -CONT $PPID'
    """,
    # A warning of the kernel fails the whole boot.
    "hot": """
        $record -a -F 99 -e cpu-clock -e sched:sched_switch,sched:sched_waking,kmem:kmalloc \
            -e kmem:mm_page_alloc,kprobe:handle_mm_fault,kprobe:try_to_wake_up,context-switches \
            -- sh -c 'sleep 0.1; ./calls 1 fork'
    """,
    "own-work": "$record -a --no-sched -e syscalls:sys_enter_write -- sh -c 'sleep 2; echo'\n",
    "errors": """
        for function in vfs_writ vfs_write+1000000 do_int3; do
            ! $record -e kprobe:$function -- true
        done
        tracedec list kprobe:vfs_write
    """,
}, ["calls"], BACKENDS)

RAW = RecordingSet("probes-raw", {
    "raw": """
        $record --no-sched --kernel-stacks -e kprobe:fput -- sh -c 'cat /proc/self/stat | cat'
    """,
}, [], ("kmod",))


def guests(backends=BACKENDS, quick=False):
    """A kernel that someone built has debugging options, and is always there to be tested."""
    machines = [machine for machine in MACHINES if machine.kernel]
    return pytest.mark.parametrize("variant", [
        pytest.param((machine, backend), id=f"{machine.name}-{backend}",
                     marks=[] if "/" in machine.kernel or quick and machine is machines[0]
                     else [pytest.mark.slow])
        for machine in machines for backend in machine.backends if backend in backends])


def by_path(recording, *options):
    return [sum(stack.count for stack in recording.stacks(*options)
                if stack.reaches_root and stack.has(caller, "leaf"))
            for caller in ("often", "seldom")]


@guests(quick=True)
def test_a_kprobe_a_uprobe_and_a_tracepoint_give_exact_counts_under_whole_stacks(variant):
    recording = QUICK.get(*variant, "counts")
    assert by_path(recording, "--event", KPROBE) == [90, 10]
    assert by_path(recording, "--event", SYSCALL) == [90, 10]
    assert {stack.kernel[-1] for stack in recording.stacks("--event", KPROBE)} == {KPROBE[7:]}
    assert by_path(recording, "--weight", "value") == [900, 10000]


@guests()
def test_values_are_exact_in_children_too(variant):
    recording = WIDE.get(*variant, "values")
    for event in (SYSCALL, "calls:leaf"):
        assert by_path(recording, "--event", event, "--weight", "value") == [2700, 30000]


@guests()
def test_a_kprobe_takes_an_argument(variant):
    assert WIDE.get(*variant, "argument").report("--weight", "value")["total"] == 70000


@guests()
def test_a_kprobe_at_an_entry_has_the_direct_caller_or_a_gap(variant):
    lacks_link_register = (ARCH, variant[1]) == ("arm64", "perf")
    callers = {stack.frames[-2] for stack in WIDE.get(*variant, "argument").stacks()}
    assert callers == {"[gap]" if lacks_link_register else "ksys_write_[k]"}


@guests()
def test_a_full_ring_costs_no_hit(variant):
    found = WIDE.get(*variant, "pressure").report()
    assert (found["total"], found["samples"]["lost"]) == (1000, 0)
    assert found["stacks"]["complete"] < 1000


@guests()
def test_probes_on_the_scheduler_faults_and_the_allocator_all_give_hits(variant):
    events = WIDE.get(*variant, "hot").report()["events"]
    assert len(events) == 8 and all(event["samples"] for event in events)


@guests()
def test_the_recorder_does_not_record_its_own_writes(variant):
    threads = {stack.thread for stack in WIDE.get(*variant, "own-work").stacks()}
    assert "sh" in threads and "tracedec" not in threads


@guests()
def test_a_bad_kprobe_is_explained(variant):
    recording = WIDE.get(*variant, "errors")
    assert "the nearest: vfs_write" in recording.stderr
    assert "give a smaller offset" in recording.stderr
    assert ARCH != "x86_64" or "does not let it be probed" in recording.stderr
    assert "kprobe:vfs_write " in recording.stdout


@guests(("kmod",))
def test_validate_walks_the_raw_kernel_stacks_of_a_kprobe(variant):
    recording = RAW.get(*variant, "raw")
    hits = recording.report()["total"]
    text = tracedec("validate", recording.trace, *recording.sysroot, "--module", "kernel").stdout
    assert hits and f"\n{hits:,} kernel stacks were walked a second time" in text
