# SPDX-License-Identifier: GPL-2.0-only
"""Hardware events, on the PMU that QEMU emulates for arm64. "make test-arm64" runs these."""

import json
import os

import pytest

from support.driver_guest import ARCH, Guest
from support import CACHE, KERNELS, folded, report, share, share_reaching_root, tracedec

pytestmark = pytest.mark.skipif(ARCH != "arm64", reason='only arm64 has a PMU: "make test-arm64"')

BACKENDS = os.environ.get("TRACEDEC_BACKENDS", "kmod bpf").replace("perf", "").split()
CPU_CYCLES = "r11"  # the architecture's number for that event
SYSROOT = ("--sysroot", CACHE / "sysroot-arm64")

RECORDINGS = {
    "cycles": """
        $record -F 499 -- ../spinner 2000
        tracedec report --json >report
        tracedec export --format folded >folded
    """,
    "raw": f"$record -e {CPU_CYCLES}:u -c 5000000 -- ../spinner 500",
    "instructions": "$record -e instructions:u -c 1000000 -- ../spinner 0",
    "kernel": "$record -e cycles:k -c 1000000 -- dd if=/dev/zero of=/dev/null bs=1M count=100",
}
SCRIPTS = {f"{name}-{backend}": f'record="tracedec record --backend {backend}"\n{text}\n'
           for backend in BACKENDS for name, text in RECORDINGS.items()}


@pytest.fixture(scope="module", params=KERNELS, ids=os.path.basename)
def guest(request):
    return Guest("pmu", request.param, SCRIPTS, "--accel", "tcg-counted")


@pytest.fixture(params=BACKENDS)
def backend(request):
    return request.param


def event_names(summary):
    return [event["name"] for event in summary["events"] if event["samples"]]


def test_cycles_are_the_default_and_their_stacks_reach_the_root(guest, backend):
    trace = guest.file(f"cycles-{backend}", "trace.tdc")
    assert event_names(report(trace)) == ["cycles"]
    stacks = folded(trace, *SYSROOT)
    assert share_reaching_root(stacks) >= 0.995
    assert share(stacks, lambda stack: stack.has("main", "outer", "inner")) > 0.5


def test_the_host_gives_the_same_report_as_the_guest(guest, backend):
    trace = guest.file(f"cycles-{backend}", "trace.tdc")
    assert report(trace, *SYSROOT) == json.loads(trace.with_name("report").read_text())
    assert (tracedec("export", trace, "--format", "folded", *SYSROOT).stdout
            == trace.with_name("folded").read_text())


def test_a_raw_event_with_a_fixed_period_samples_user_mode_alone(guest, backend):
    trace = guest.file(f"raw-{backend}", "trace.tdc")
    stacks = folded(trace)
    # The interrupt comes a little after the overflow, by when the kernel may have been entered.
    assert share(stacks, lambda stack: not stack.kernel) > 0.8
    assert (sum(stack.count for stack in folded(trace, "--weight", "period"))
            == 5000000 * sum(stack.count for stack in stacks))


def test_another_generic_event_can_be_named(guest, backend):
    trace = guest.file(f"instructions-{backend}", "trace.tdc")
    assert event_names(report(trace)) == ["instructions:u"]
    assert share(folded(trace, *SYSROOT), lambda stack: stack.has("main", "outer", "inner")) > 0.8


def test_an_event_can_be_limited_to_the_kernel(guest, backend):
    stacks = folded(guest.file(f"kernel-{backend}", "trace.tdc"))
    assert sum(stack.count for stack in stacks) >= 20
    assert share(stacks, lambda stack: stack.kernel) > 0.8
