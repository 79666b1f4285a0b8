# SPDX-License-Identifier: GPL-2.0-only
"""A live session across a step of the wall clock and a suspend to RAM, in an x86-64 guest."""

import json

import pytest

from support import KERNELS, run_in_guest
from support.guest import ARCH

RATE, CPUS, SET_TO, ASLEEP = 49, 2, 1_000_000_000, 4

# virtiofs refuses to suspend, so the session runs in a copy in memory, with that driver unbound.
COPY_TO_MEMORY = """
    root=/tmp/root
    mkdir -p $root/bin $root/proc $root/sys $root/dev
    cp --parents $(ldd $(command -v tracedec) | grep -o '/[^ ]*') $root
    cp $(command -v tracedec) /run/bin/busybox $root/bin
    for directory in proc sys dev; do mount --rbind /$directory $root/$directory; done
    insmod $TRACECAP_KO
"""

SESSION = f"""
    export PATH=/bin
    busybox --install -s /bin
    for device in /sys/bus/virtio/drivers/virtiofs/virtio*; do
        echo ${{device##*/}} >/sys/bus/virtio/drivers/virtiofs/unbind
    done
    tracedec top --json -a -F {RATE} --backend $0 >/lines &
    until [ -s /lines ]; do sleep 0.2; done
    date -s @{SET_TO} >/dev/null
    echo +{ASLEEP} >/sys/class/rtc/rtc0/wakealarm
    echo mem >/sys/power/state
    for cpu in 1 2; do taskset $cpu timeout 8 sh -c "while :; do :; done" & done
    sleep 7
    date +%s
    tail -n 2 /lines | head -n 1
"""


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["kmod", "bpf"])
def test_every_cpu_is_sampled_afterwards_and_the_wall_clock_is_followed(backend):
    if ARCH != "x86_64":
        pytest.skip("only the x86-64 guest can suspend")
    now, line = run_in_guest(KERNELS[-1], f"set -e; {COPY_TO_MEMORY} exec chroot $root "
                             f"/bin/busybox sh -ec '{SESSION}' {backend}").stdout.splitlines()
    last = json.loads(line)
    seconds = (last["end_ns"] - last["start_ns"]) / 1e9
    assert last["samples"]["total"] > 0.6 * CPUS * RATE * seconds
    assert last["samples"]["lost"] == 0
    assert int(now) >= SET_TO + ASLEEP
    assert -1 <= int(now) - (last["realtime_ns"] / 1e9 + seconds) < ASLEEP - 1
