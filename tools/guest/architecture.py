# SPDX-License-Identifier: GPL-2.0-only
"""The tables "architectures" and "kernels", and the board that QEMU emulates for each."""

import platform
from pathlib import Path
from typing import NamedTuple


def read_table(name: str) -> list[list[str]]:
    lines = Path(__file__).with_name(name).read_text().splitlines()
    return [line.split() for line in lines if not line.startswith("#")]


class Board(NamedTuple):
    qemu: str
    machine: str
    cpu: str
    console: str
    image: str  # in a kernel's build directory
    has_pmu: bool
    needs_threads: bool = False  # in one thread, each stop_machine() of two CPUs takes seconds


BOARDS = {
    "x86_64": Board("qemu-system-x86_64", "pc", "qemu64,+ssse3,+sse4.2,+popcnt", "ttyS0",
                    "arch/x86/boot/bzImage", False),
    "arm64": Board("qemu-system-aarch64", "virt", "cortex-a72", "ttyAMA0",
                   "arch/arm64/boot/Image", True),
    # A kernel without LPAE cannot reach a PCI bus above 4 GiB.
    "armhf": Board("qemu-system-arm", "virt,highmem=off", "cortex-a15", "ttyAMA0",
                   "arch/arm/boot/zImage", True, needs_threads=True),
    "riscv64": Board("qemu-system-riscv64", "virt", "rv64", "ttyS0",
                     "arch/riscv/boot/Image", False, needs_threads=True),
}


class Architecture(NamedTuple):
    name: str
    kbuild: str
    triplet: str

    @property
    def board(self) -> Board:
        return BOARDS[self.name]

    @property
    def kernels(self) -> list[str]:
        """Debian's kernels for it, the default first."""
        return [name for name, arch, *_ in read_table("kernels") if arch == self.name]


ARCHITECTURES = {row[0]: Architecture(*row[:3]) for row in read_table("architectures")}
HOST_ARCH = next((arch.name for arch in ARCHITECTURES.values()
                  if platform.machine().startswith(arch.triplet.partition("-")[0])),
                 platform.machine())
