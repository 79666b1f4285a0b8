# SPDX-License-Identifier: GPL-2.0-only
"""No target makes a sample cost many page faults, or the recorder many descriptors."""

import pytest

from call_paths import ENOUGH_SAMPLES, assert_path, count
from machines import RecordingSet, variants
from support import need_program

pytestmark = pytest.mark.slow

RECORDINGS = RecordingSet("extremes", {
    "holes": "$record -F 199 --no-sched -- perf stat -x , -o faults "
             "-e exceptions:page_fault_kernel ./extremes holes\n",
    "threads": """
        mkfifo in out
        ./extremes threads <>in >out &
        exec 3<out
        read -r running <&3
        prlimit --nofile=200:200 $record -p $! -- sh -c 'echo go >in; ./extremes holes; cat' <&3
    """,
}, ["extremes"], backends=("kmod", "bpf"))

# The 60 pages above the workload's frames, and the 24 in which a signal frame is looked for.
MISSING_PAGES = 60 + 24


@pytest.fixture(scope="module", params=variants(("kmod", "bpf"), guests_only=True))
def variant(request):
    return request.param


def test_a_missing_page_costs_a_sample_one_fault(variant):
    need_program("perf")
    if variant[0].arch != "x86_64":
        pytest.skip("only x86 has a tracepoint for the kernel's page faults")
    holes = RECORDINGS.get(*variant, "holes")
    samples = count(holes.of_thread("holes"))
    faults = int((holes.directory / "faults").read_text().splitlines()[-1].split(",")[0])
    assert samples >= ENOUGH_SAMPLES
    assert samples <= faults <= 2 * MISSING_PAGES * samples


def test_more_threads_than_descriptors_are_followed_and_nothing_else(variant):
    threads = RECORDINGS.get(*variant, "threads")
    assert_path(threads.of_thread("child"), "main;work;burn")
    assert not threads.of_thread("holes")
    assert len(threads.report("--by", "process")["rows"]) == 2
