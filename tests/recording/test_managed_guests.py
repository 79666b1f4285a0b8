# SPDX-License-Identifier: GPL-2.0-only
"""Python, Java and JavaScript in a capture of a whole system, on the kmod and bpf back ends."""

import shlex

import pytest

from machines import RecordingSet, variants
from support import CACHE, ROOT, folded, guest_directory, run, share
from support.guest import ARCH, HOST_ARCH
from support.managed import CALLS, having, managed, three_runtimes

BACKENDS = ("kmod", "bpf")
FOREIGN_ROOT = None if ARCH == HOST_ARCH else CACHE / f"runtimes-{ARCH}"

pytestmark = pytest.mark.runtimes


@pytest.fixture(scope="module")
def recordings():
    command = ["sh", "-ec", three_runtimes(guest_directory("managed-classes"), milliseconds=3000)]
    if FOREIGN_ROOT:
        run(ROOT / "tools/fetch", "runtimes", ARCH, timeout=None)
        command[2] = (f"mount --bind {FOREIGN_ROOT}/etc /etc; mount --bind {FOREIGN_ROOT}/usr /usr;"
                      f"PATH=$PATH:/usr/lib/jvm/default-java/bin; {command[2]}")
        command = ["unshare", "-m", *command]
    return RecordingSet("managed", {"all": f"$record -a -F 199 -- {shlex.join(command)}\n"}, [],
                        BACKENDS)


@pytest.mark.parametrize("caller, callee", CALLS)
@pytest.mark.parametrize("variant", variants(BACKENDS, guests_only=True))
def test_stacks_have_the_frames_of_the_language(recordings, variant, caller, callee):
    machine, backend = variant
    # Node for x86-64 uses instructions that the guests' usual CPU lacks.
    recording = recordings.get(machine if FOREIGN_ROOT else machine._replace(cpu="max"), backend,
                               "all")
    sysroot = ("--sysroot", FOREIGN_ROOT) if FOREIGN_ROOT else ()
    stacks = having(folded(recording.trace, "--inline", *sysroot), callee)
    assert share(stacks, lambda stack: stack.reaches_root
                 and caller in managed(stack.frames)) >= 0.95
