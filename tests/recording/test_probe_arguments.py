# SPDX-License-Identifier: GPL-2.0-only
"""The arguments of probes on 32-bit ARM and RISC-V. test_kernel_probes.py has the others."""

import pytest

from machines import RecordingSet, variants
from support.guest import ARCH

pytestmark = pytest.mark.skipif(ARCH not in ("armhf", "riscv64"),
                                reason='"make test-armhf" and "make test-riscv64" run these')

SCRIPTS = {"kernel": "$record --no-sched -e kprobe:vfs_write --value arg2 -- "
                     "dd if=/dev/zero of=/dev/null bs=1000 count=70 status=none\n"}
if ARCH == "armhf":
    RECORDINGS = RecordingSet("arguments", {
        **SCRIPTS, "fifth": "! $record -e kprobe:vfs_write --value arg4 -- true\n"}, [])
else:
    RECORDINGS = RecordingSet("arguments", {
        **SCRIPTS,
        "uprobe": "$record --no-sched -e uprobe:./calls:leaf --value arg0 -- ./calls 10\n",
        "usdt": "$record --no-sched -e usdt:./calls:calls:leaf --value arg0 -- ./calls 10\n",
    }, ["calls"])


@pytest.fixture(scope="module", params=variants(guests_only=True))
def variant(request):
    return request.param


def test_a_kprobe_takes_an_argument(variant):
    assert RECORDINGS.get(*variant, "kernel").report("--weight", "value")["total"] == 70000


@pytest.mark.skipif(ARCH != "armhf", reason="only 32-bit ARM passes the fifth on the stack")
def test_an_argument_that_is_in_no_register_is_refused(variant):
    assert "only 4 arguments in registers" in RECORDINGS.get(*variant, "fifth").stderr


@pytest.mark.skipif(ARCH == "armhf", reason="uprobes on 32-bit ARM code are refused")
@pytest.mark.parametrize("probe", ["uprobe", "usdt"])
def test_a_probe_in_a_program_takes_an_argument(variant, probe):
    stacks = RECORDINGS.get(*variant, probe).stacks("--weight", "value")
    assert [sum(stack.count for stack in stacks if stack.reaches_root and stack.has(caller, "leaf"))
            for caller in ("often", "seldom")] == [900, 10000]
