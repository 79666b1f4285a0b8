# SPDX-License-Identifier: GPL-2.0-only
"""What the BPF back end finds out about a machine: its NUMA nodes, and whether it could hang."""

import re

import pytest

from support import guest_directory, run_scripts_in_guest
from support.guest import ARCH, HOST_ARCH, KERNELS

pytestmark = [pytest.mark.slow,
              pytest.mark.skipif(ARCH != HOST_ARCH, reason="it is the same on every machine")]

RING_PAGES = 1024
# Under this personality the kernel calls itself 2.6, so its version does not vouch for it.
AS_OLD_KERNEL = "setarch --uname-2.6 tracedec record --backend bpf -- true"


@pytest.fixture(scope="module")
def results():
    return run_scripts_in_guest(KERNELS[-1], guest_directory("bpf-support"), {
        "nodes": "taskset 1 tracedec record --backend bpf -m 4M -- cat /proc/vmallocinfo",
        "tested": AS_OLD_KERNEL,
        "untestable": f"echo 0 >/sys/kernel/debug/kprobes/enabled; {AS_OLD_KERNEL}",
    }, "--numa", "--memory", "512M")


def test_the_rings_of_a_cpu_are_on_its_node(results):
    rings = re.findall(r"array_map_alloc.* pages=(\d+) [^N]*(N.*)", results["nodes"].stdout)
    assert sorted(re.findall(r"N(\d)=", nodes) for pages, nodes in rings
                  if int(pages) >= RING_PAGES) == [["0"], ["1"]]


def test_a_kernel_whose_version_promises_nothing_is_tested_and_taken(results):
    assert results["tested"].returncode == 0 and "back end bpf" in results["tested"].stderr


def test_a_kernel_that_cannot_be_tested_is_refused(results):
    assert results["untestable"].returncode == 2
    assert "could hang Linux 2.6" in results["untestable"].stderr
