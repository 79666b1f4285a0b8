# SPDX-License-Identifier: GPL-2.0-only
"""Each wait of tests/workloads/recording/wakers.c has the only waker that can have ended it."""

import re

import pytest

from machines import MACHINES, Machine, RecordingSet
from support import health_codes, tracedec
from support.guest import ARCH

# A guest's loopback device is down. Without CAP_SYSLOG the recorder sees no kernel addresses.
PREPARE = """[ -z "$TRACECAP_KO" ] || busybox ip link set lo up\n"""
RECORDINGS = RecordingSet("wakers", {
    "symbols": PREPARE + "$record -- ./wakers\n",
    "no-symbols": PREPARE + """[ -z "$TRACECAP_KO" ] || echo 2 >/proc/sys/kernel/kptr_restrict
setpriv --bounding-set -syslog --inh-caps -syslog $record -- ./wakers
[ -z "$TRACECAP_KO" ] || echo 0 >/proc/sys/kernel/kptr_restrict
""",
    "outsiders": """mkfifo ready
{ read -r _ <ready; for _ in 1 2; do sh -c 'echo $$ >&3; sleep 0.3; echo'; done; } 3>ids |
    $record -- sh -c 'echo >ready; exec cat'
""",
}, ["wakers"], backends=("kmod", "bpf"))

NEWEST = [Machine(kernel, ("kmod", "bpf"), kernel) for kernel in ("newest", "newest-rt")
          if ARCH == "x86_64"]
VARIANTS = [pytest.param((machine, backend), id=f"{machine.name}-{backend}",
                         marks=[pytest.mark.slow] * bool(machine.kernel))
            for machine in MACHINES + NEWEST for backend in machine.backends if backend != "perf"]


@pytest.fixture(scope="module", params=VARIANTS)
def variant(request):
    return request.param


@pytest.fixture(scope="module", params=("symbols", "no-symbols"))
def recording(request, variant):
    recording = RECORDINGS.get(*variant, request.param)
    if recording.machine.kernel:
        assert ("kernel-symbols-hidden" in health_codes(recording.report())) == (
            request.param == "no-symbols")
    return recording


def wakers_of(recording, thread, function):
    """The waker of each wait of a thread under a function that matches."""
    return [wait["waker"] for wait in recording.report("--wakers")["wakers"]
            if wait["thread"] == thread and wait["waker"]
            and any(re.search(function, name) for name in wait["stack"])
            for _ in range(wait["waits"])]


def test_a_packet_on_the_loopback_device_is_the_wake_up_of_its_sender(recording):
    wakers = wakers_of(recording, "server", "^receive_byte$")
    right = [waker for waker in wakers
             if waker["name"] == "client" and "send_byte" in waker["stack"]]
    assert len(right) >= 0.75 * len(wakers) > 5


def test_a_timer_is_not_the_thread_that_it_interrupted(recording):
    wakers = wakers_of(recording, "sleeper", "^usleep$")
    assert len(wakers) > 10
    assert {(waker["name"], waker["kind"], waker["tid"]) for waker in wakers} == {
        ("[timer]", "timer", -1)}


def test_two_wakers_of_one_name_are_told_apart(recording):
    writers = set(recording.stdout.split())
    wakers = wakers_of(recording, "reader", "^receive_byte$")
    assert writers == {str(waker["tid"]) for waker in wakers if waker["name"] == "writer"}
    text = tracedec("report", recording.trace, *recording.sysroot, "--wakers", "--all").stdout
    assert set(re.findall(r"woken by writer \((\d+)\): .*send_byte", text)) == writers
    assert "woken by client: " in text


def test_a_waker_that_is_no_target_has_its_id(variant):
    recording = RECORDINGS.get(*variant, "outsiders")
    writers = set(map(int, (recording.directory / "ids").read_text().split()))
    assert len(writers) == 2
    assert writers <= {waker["tid"] for waker in wakers_of(recording, "cat", "read")}
    assert not writers & {row["tid"] for row in recording.report("--by", "thread")["rows"]}
