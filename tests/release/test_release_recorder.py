# SPDX-License-Identifier: GPL-2.0-only
"""The recorder of a release works with today's module, in a guest."""

from support import KERNELS, folded, report, share
from support.driver_guest import Guest


def test_it_records_samples_waits_and_kernel_stacks(release):
    guest = Guest(f"release-{release.stored.name}", KERNELS[-1], {"record": f"""
        {release.tracedec} record --backend kmod -F 199 --kernel-stacks -- \\
            sh -c '../spinner 400; sleep 0.1'
    """})
    trace = guest.file("record", "trace.tdc")
    assert report(trace)["samples"]["lost"] == 0
    stacks = folded(trace, "--comm", "spinner")
    assert sum(stack.count for stack in stacks) > 20
    assert share([stack for stack in stacks if "main" in stack.user],
                 lambda stack: stack.user[0] == "_start") == 1
    assert any("do_nanosleep" in wait.kernel for wait in folded(trace, "--time", "blocked"))
