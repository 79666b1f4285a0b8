# SPDX-License-Identifier: GPL-2.0-only
"""QEMU and the virtiofs daemons of one run, and the pipes that carry the guest's output."""

import ctypes
import os
import selectors
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from . import GuestError
from .architecture import ARCHITECTURES, HOST_ARCH
from .kernel import Kernel

PORTS = ("stdout", "stderr", "status")
PR_SET_PDEATHSIG = 1
# With a thread for each CPU, QEMU 7.2 now and then keeps its translation of code that another CPU
# has just patched. A guest that toggles a tracepoint then spins on a breakpoint that is long gone.
ACCELERATORS = {"auto": "tcg,thread=single", "kvm": "kvm", "tcg": "tcg,thread=single",
                "tcg-threads": "tcg,thread=multi", "tcg-counted": "tcg,thread=single"}
# Each instruction takes 2 ns of the guest's time, and a pause of the emulator takes none.
COUNTED = ("-icount", "shift=1")


@dataclass
class Hardware:
    cpus: int
    memory: str
    cpu_model: str | None
    accelerator: str
    kernel_arguments: list[str]
    numa: bool


@dataclass
class Outcome:
    status: int | None
    timed_out: bool
    console: str
    host_log: str


def kvm_works(arch: str) -> bool:
    """Some virtual machines have a /dev/kvm without the processor support behind it."""
    if arch != HOST_ARCH or not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False
    return arch != "x86_64" or bool({"vmx", "svm"} & set(Path("/proc/cpuinfo").read_text().split()))


def ram(name: str, size: str) -> str:
    """The daemons that share directories map the guest's memory."""
    return f"memory-backend-memfd,id={name},size={size},share=on"


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def virtiofsd_command(directory: Path, fd: int) -> list[str]:
    daemon = shutil.which("virtiofsd", path="/usr/lib/qemu:/usr/libexec")
    if not daemon:
        raise GuestError("virtiofsd is missing; install qemu-system-common")
    # With any other cache mode, each open() unmaps the file from the programs that run from it.
    command = [daemon, f"--fd={fd}", "-o", "source=" + str(directory).replace(",", "\\,"),
               "-o", "sandbox=chroot", "-o", "cache=always"]
    if os.geteuid() == 0:
        return command
    # The daemon insists on being root and on dropping its groups, which a user namespace allows
    # only if newgidmap has set it up.
    if os.getgroups() and not shutil.which("newgidmap"):
        raise GuestError("sharing directories without root needs newgidmap; install uidmap")
    return ["unshare", "--map-root-user", *(["--map-auto"] if os.getgroups() else []), *command]


class Machine(ExitStack):
    """Leaving the context ends every process that it started."""

    def __init__(self, kernel: Kernel, hardware: Hardware) -> None:
        super().__init__()
        scratch = tempfile.TemporaryDirectory(prefix="tracedec-vm-")
        self.directory = Path(self.enter_context(scratch))
        self.log = self.enter_context(open(self.directory / "log", "a+", errors="replace"))
        self.selector = self.enter_context(selectors.DefaultSelector())
        self.guest_ends: list[int] = []
        board = ARCHITECTURES[kernel.arch].board
        qemu = shutil.which(board.qemu)
        if not qemu:
            raise GuestError(f"{board.qemu} is missing; run tools/setup {kernel.arch}")
        kvm = hardware.accelerator == "kvm" or (
            hardware.accelerator == "auto" and kvm_works(kernel.arch))
        accelerator = "kvm" if kvm else hardware.accelerator
        if accelerator == "auto" and board.needs_threads:
            accelerator = "tcg-threads"
        arguments = [f"console={board.console}", "loglevel=5", "panic=-1", "oops=panic",
                     "no_timer_check", "tsc=reliable", "cryptomgr.notests", "mitigations=off",
                     "sysctl.net.core.bpf_jit_enable=1"]
        if board.has_pmu and not kvm:
            # Otherwise the kernel throttles the slow, emulated PMU to one interrupt a tick.
            arguments.append("sysctl.kernel.perf_cpu_time_max_percent=0")
        arguments += hardware.kernel_arguments
        self.command = [
            qemu, "-nodefaults", "-no-user-config", "-display", "none", "-no-reboot",
            "-machine", board.machine,
            "-accel", ACCELERATORS[accelerator],
            "-cpu", hardware.cpu_model or ("host" if kvm else board.cpu),
            "-smp", f"{hardware.cpus},sockets={hardware.cpus}",
            "-kernel", str(kernel.image), "-append", " ".join(arguments),
            "-initrd", str(self.directory / "initramfs"),
            "-device", "virtio-serial-pci", "-serial", "chardev:console",
        ]
        if hardware.numa:
            self.add_nodes(hardware)
        else:
            self.command += ["-m", hardware.memory, "-object", ram("ram", hardware.memory),
                             "-machine", "memory-backend=ram"]
        if hardware.accelerator == "tcg-counted":
            self.command += COUNTED
        self.add_pipe("console")
        for port in PORTS:
            self.add_pipe(port)
            self.command += ["-device", f"virtserialport,chardev={port},name={port}"]

    def add_nodes(self, hardware: Hardware) -> None:
        number, unit = hardware.memory[:-1], hardware.memory[-1]
        if not number.isdigit() or unit not in "MG":
            raise GuestError("with --numa, give --memory as a number and M or G")
        self.command += ["-m", f"{int(number) * hardware.cpus}{unit}"]
        for cpu in range(hardware.cpus):
            self.command += ["-object", ram(f"ram{cpu}", hardware.memory),
                             "-numa", f"node,nodeid={cpu},cpus={cpu},memdev=ram{cpu}"]

    def add_pipe(self, name: str) -> None:
        reader, writer = os.pipe()
        self.callback(os.close, reader)
        self.selector.register(reader, selectors.EVENT_READ, name)
        self.guest_ends.append(writer)
        self.command += ["-chardev", f"file,id={name},path=/dev/fd/{writer}"]

    def spawn(self, command: list[str], fds: list[int]) -> None:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=self.log,
                                   stderr=self.log, pass_fds=fds, preexec_fn=die_with_parent)
        self.callback(process.wait)
        self.callback(process.kill)

    def share(self, tag: str, directory: Path) -> None:
        # Connecting here leaves no socket behind through which another process could get in.
        with socket.socket(socket.AF_UNIX) as listener, socket.socket(socket.AF_UNIX) as client:
            home = os.open(self.directory, os.O_PATH)
            address = f"/proc/self/fd/{home}/{tag}"  # short, however long TMPDIR is
            listener.bind(address)
            listener.listen(1)
            client.connect(address)
            os.unlink(address)
            os.close(home)
            self.spawn(virtiofsd_command(directory, listener.fileno()), [listener.fileno()])
            self.guest_ends.append(client.detach())
        self.command += ["-chardev", f"socket,id={tag},fd={self.guest_ends[-1]}",
                         "-device", f"vhost-user-fs-pci,chardev={tag},tag={tag}"]

    def run(self, initramfs: bytes, seconds: float, show_console: bool) -> Outcome:
        (self.directory / "initramfs").write_bytes(initramfs)
        self.spawn(self.command, self.guest_ends)
        for fd in self.guest_ends:
            os.close(fd)
        kept = {"console": bytearray(), "status": bytearray()}
        shown = {"stdout": sys.stdout.buffer, "stderr": sys.stderr.buffer}
        if show_console:
            shown["console"] = sys.stderr.buffer
        deadline = time.monotonic() + seconds
        while self.selector.get_map() and time.monotonic() < deadline:
            for key, _ in self.selector.select(deadline - time.monotonic()):
                data = os.read(key.fd, 1 << 16)
                if not data:
                    self.selector.unregister(key.fd)
                if key.data in kept:
                    kept[key.data] += data
                if key.data in shown:
                    shown[key.data].write(data)
                    shown[key.data].flush()
        self.log.seek(0)
        return Outcome(int(kept["status"]) if kept["status"].strip().isdigit() else None,
                       bool(self.selector.get_map()),
                       kept["console"].decode(errors="replace").replace("\r", ""), self.log.read())
