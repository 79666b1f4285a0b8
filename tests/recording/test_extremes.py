# SPDX-License-Identifier: GPL-2.0-only
"""No target makes a sample cost many page faults, or the recorder many descriptors."""

import pytest

from call_paths import ENOUGH_SAMPLES, assert_path, count
from machines import MACHINES, RecordingSet, variants
from support import need_program, share_reaching_root

pytestmark = pytest.mark.slow

RECORDINGS = RecordingSet("extremes", {
    "holes": "$record -F 199 --no-sched -- perf stat -x , -o faults "
             "-e exceptions:page_fault_kernel ./extremes holes\n",
}, ["extremes"], backends=("kmod", "bpf"))

THREADS = RecordingSet("threads", {
    "threads": """
        mkfifo in out
        ./extremes threads <>in >out &
        exec 3<out
        read -r running <&3
        prlimit --nofile=200:200 $record -p $! -- sh -c 'echo go >in; ./extremes holes; cat' <&3
    """,
}, ["extremes"])

AT_THE_TOP = RecordingSet("top", {"top": "$record -- setarch -R ./libc-calls\n"}, ["libc-calls"],
                          backends=("perf",))

# The 60 pages above the workload's frames, and the 24 in which a signal frame is looked for.
MISSING_PAGES = 60 + 24
FAULTS_PER_COPY = 2  # x86's copy tries once more after a fault
OTHER_FAULTS = 500  # those of exec, and of the samples before the thread has its name
NR_THREADS = 300


@pytest.fixture(scope="module", params=variants(("kmod", "bpf"), guests_only=True))
def variant(request):
    return request.param


def test_a_missing_page_costs_a_sample_one_failed_copy(variant):
    need_program("perf")
    if variant[0].arch != "x86_64":
        pytest.skip("only x86 has a tracepoint for the kernel's page faults")
    holes = RECORDINGS.get(*variant, "holes")
    samples = count(holes.of_thread("holes"))
    faults = int((holes.directory / "faults").read_text().splitlines()[-1].split(",")[0])
    assert samples >= ENOUGH_SAMPLES
    assert samples <= faults <= FAULTS_PER_COPY * MISSING_PAGES * samples + OTHER_FAULTS


@pytest.mark.parametrize("variant", variants(("perf",), guests_only=True))
def test_a_32_bit_stack_at_the_end_of_the_address_space_is_read(variant):
    """The kernel then writes records whose size is no multiple of 8."""
    if variant[0].cross_target != "armhf":
        pytest.skip("the programs are not for 32-bit ARM")
    stacks = AT_THE_TOP.get(*variant, "top").of_thread("libc-calls")
    assert count(stacks) >= 200 and share_reaching_root(stacks) >= 0.99


def with_perf(machine):
    """That back end then samples every process, which it may do only in a guest."""
    return tuple(sorted({*machine.backends, "perf"}))


@pytest.mark.parametrize("machine, backend", [
    pytest.param(machine._replace(backends=with_perf(machine)), backend,
                 id=f"{machine.name}-{backend}")
    for machine in MACHINES if machine.kernel for backend in with_perf(machine)])
def test_more_threads_than_descriptors_are_followed_and_nothing_else(machine, backend):
    threads = THREADS.get(machine, backend, "threads")
    assert_path(threads.of_thread("child"), "main;work;burn")
    assert not threads.of_thread("holes")
    assert len(threads.report("--by", "process")["rows"]) == 2
    rows = threads.report("--by", "thread")["rows"]
    assert sum(row["name"] == "threads" and row["blocked_us"] > 0 for row in rows) == 1 + NR_THREADS
