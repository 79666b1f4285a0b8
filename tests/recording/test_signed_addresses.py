# SPDX-License-Identifier: GPL-2.0-only
"""Stacks on an arm64 processor that signs return addresses, in programs and in the kernel.

Its kernel has pages of 16 KiB.
"""

import json

import pytest

from call_paths import ENOUGH_SAMPLES, assert_path, in_burn, count, follows, reading_zeros
from machines import MACHINES, RECENT_ARM64, RecordingSet
from programs import SPLIT_PATHS
from support import run, tracedec

pytestmark = pytest.mark.skipif(not any(machine.name == RECENT_ARM64.name for machine in MACHINES),
                                reason='it needs an emulated arm64: "make test-arm64"')

RECORDINGS = RecordingSet("signed", {
    "snapshots": """
        grep -q paca /proc/cpuinfo
        $record -- sh -ec './signed-split; ./signed-frames signal
            dd if=/dev/zero of=/dev/null bs=1M count=200'
    """,
    "chains": "$record --call-graph fp -- ./signed-split\n",
}, ["signed-split", "signed-frames"])


@pytest.fixture(scope="module", params=RECENT_ARM64.backends)
def snapshots(request):
    return RECORDINGS.get(RECENT_ARM64, request.param, "snapshots")


def test_the_trace_has_the_size_of_a_page(snapshots):
    assert '"page_size":16384' in tracedec("info", snapshots.trace, "--json").stdout


def test_signed_frames_have_exact_paths(snapshots):
    assert "negate_ra_state" in run("readelf", "-wf", snapshots.directory / "signed-split").stdout
    stacks = in_burn(snapshots.of_thread("signed-split"))
    assert [s for s in stacks if not any(follows(s, path) for path in SPLIT_PATHS)] == []
    assert count(stacks) >= ENOUGH_SAMPLES
    assert_path(snapshots.of_thread("signal"),
                "main;on_own_stack;take_signal;interrupted;*;handler;burn")


def test_signed_kernel_frames_are_named(snapshots):
    stacks = reading_zeros(snapshots.of_thread("dd"))
    assert count(stacks) >= ENOUGH_SAMPLES
    assert [stack for stack in stacks if stack.mark or "ksys_read" not in stack.kernel] == []


def test_signed_addresses_raise_no_false_alarm(snapshots):
    done = tracedec("validate", snapshots.trace, "--json", *snapshots.sysroot)
    assert json.loads(done.stdout)["stacks"]["broken"] == 0


@pytest.mark.parametrize("backend", RECENT_ARM64.backends)
def test_a_chain_of_signed_addresses_is_named(backend):
    stacks = in_burn(RECORDINGS.get(RECENT_ARM64, backend, "chains").stacks())
    assert count(stacks) >= ENOUGH_SAMPLES
    assert [stack for stack in stacks if "main" not in stack.user] == []
