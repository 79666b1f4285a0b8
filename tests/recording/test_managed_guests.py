# SPDX-License-Identifier: GPL-2.0-only
"""Python, Java and JavaScript in a capture of a whole system, on the kmod and bpf back ends."""

import pytest

from machines import RecordingSet, variants
from support import guest_directory, share
from support.managed import CALLS, having, managed, three_runtimes

BACKENDS = ("kmod", "bpf")

pytestmark = pytest.mark.runtimes


@pytest.fixture(scope="module")
def recordings():
    script = three_runtimes(guest_directory("managed-classes"), milliseconds=3000)
    return RecordingSet("managed", {"all": f"$record -a -F 99 -- sh -ec '{script}'\n"}, [],
                        BACKENDS)


@pytest.mark.parametrize("caller, callee", CALLS)
@pytest.mark.parametrize("variant", variants(BACKENDS, guests_only=True))
def test_stacks_have_the_frames_of_the_language(recordings, variant, caller, callee):
    machine, backend = variant
    if machine.is_foreign:
        pytest.skip("a guest of another architecture has no Java and no Node")
    # Node uses instructions that the guests' usual CPU lacks.
    recording = recordings.get(machine._replace(cpu="max"), backend, "all")
    stacks = having(recording.stacks("--inline"), callee)
    assert share(stacks, lambda stack: stack.reaches_root
                 and caller in managed(stack.frames)) >= 0.95
