# SPDX-License-Identifier: GPL-2.0-only
"""The machines on which the recording suite runs, and how a recording is made on each.

A recording is a shell script that leaves trace.tdc in its directory. Programs are built and traces
are decoded on the host, so a guest needs no compiler and emulates only the capture.
"""

import functools
import os
from pathlib import Path
from typing import NamedTuple

import pytest

from call_paths import has_unreadable_user_stack
from programs import build_programs
from support import (BUILD, CACHE, KERNELS, folded, guest_directory, need_privilege, report, run,
                     run_scripts_in_guest)
from support.guest import ARCH, HOST_ARCH, kernel_marks

TIME_LIMIT_SECONDS = 1500


class Machine(NamedTuple):
    name: str
    backends: tuple
    kernel: str = ""  # none for the host
    arch: str = HOST_ARCH
    cpu: str = ""  # QEMU's model, if not the usual one
    nmi: bool = False  # samples come from NMIs, and mitigations are on
    compat: bool = bool(os.environ.get("TRACEDEC_32_BIT"))  # the programs are 32-bit ones

    @property
    def is_foreign(self):
        return self.arch != HOST_ARCH

    @property
    def cross_target(self):
        """What the programs are compiled for, or None for the host."""
        if self.compat:
            return {"x86_64": "i386", "arm64": "armhf"}[self.arch]
        return self.arch if self.is_foreign else None

    @property
    def is_slow(self):
        """Emulated on another architecture, under NMIs, or maybe with debugging options."""
        return self.is_foreign or self.nmi or "/" in self.kernel

    def lacks_option(self, option):
        """Only a kernel that is given by its build directory may lack one."""
        return "/" in self.kernel and f"{option}=y" not in Path(self.kernel, ".config").read_text()

    def reads_old_pages(self, backend):
        """Whether it copies a page that a child has not touched since fork()."""
        return backend == "kmod" or self.arch not in ("armhf", "riscv64")

    @property
    def short_processes(self):
        """How many the "swarm" case starts. Under emulation each takes 20 ms to start and end."""
        return 100 if self.kernel else 1000


# It has pointer authentication, SVE, hardware updates of the access flag, and pages of 16 KiB.
RECENT_ARM64 = Machine("arm64-recent", ("kmod", "bpf", "perf"), "6.12-16k", "arm64",
                       "max,pauth-impdef=on")


def chosen_machines():
    """The host and its guests, or only the guests of TRACEDEC_ARCH.

    TRACEDEC_BACKENDS names the back ends, as for a kernel that lacks one. With TRACEDEC_NMI there
    are only guests that sample in NMIs.
    """
    wanted = os.environ.get("TRACEDEC_BACKENDS", "").split()
    # Guests are slow, so they leave the perf back end to the host where it can run there.
    usual = {"armhf": ("kmod", "perf"),
             "riscv64": ("kmod", "bpf", "perf")}.get(ARCH, ("kmod", "bpf"))
    guests = [Machine(f"{ARCH}-{Path(kernel).name}", tuple(wanted or usual), kernel, ARCH)
              for kernel in KERNELS]
    if os.environ.get("TRACEDEC_NMI"):
        return [guest._replace(name=f"{guest.name}-nmi", nmi=True,
                               backends=tuple(wanted or ("kmod", "bpf", "perf")))
                for guest in guests]
    if ARCH == HOST_ARCH:
        on_host = [name for name in wanted or ("bpf", "perf") if name != "kmod"]
        return [Machine("host", tuple(on_host)), *guests]
    if ARCH == "arm64" and not wanted:
        # On the usual core, perf cannot copy the pages that a child has not touched since fork().
        guests.append(RECENT_ARM64._replace(backends=("perf",)))
    return guests


MACHINES = chosen_machines()


def variants(backends=("kmod", "bpf", "perf"), guests_only=False):
    """Parameters for a fixture: each machine with each of these back ends that it has."""
    return [pytest.param((machine, backend), id=f"{machine.name}-{backend}",
                         marks=kernel_marks(machine.kernel))
            for machine in MACHINES if machine.kernel or not guests_only
            for backend in machine.backends if backend in backends]


class Recording:
    def __init__(self, machine, backend, directory, done):
        self.machine, self.backend, self.directory = machine, backend, directory
        self.stdout, self.stderr = done.stdout, done.stderr
        self.trace = directory / "trace.tdc"
        self.sysroot = ("--sysroot", CACHE / f"sysroot-{machine.arch}") * machine.is_foreign
        assert done.returncode == 0, f"{directory}/script failed:\n{done.stderr}"

    @functools.cache
    def stacks(self, *arguments):
        return folded(self.trace, *self.sysroot, *arguments)

    @functools.cache
    def report(self, *arguments):
        return report(self.trace, *self.sysroot, *arguments)

    def lost(self):
        """QEMU's PMU for Arm skips an overflow now and then. Only BPF counts those, as withheld."""
        skips = self.backend == "bpf" and self.machine.arch == "arm64"
        return self.report()["samples"]["lost"] - sum(
            int(entry["message"].split()[0]) for entry in self.report()["health"]
            if skips and "withheld by the kernel" in entry["message"])

    def of_thread(self, name, *arguments):
        return [stack for stack in self.stacks(*arguments) if stack.thread == name
                and not (self.machine.nmi and has_unreadable_user_stack(stack))]


class RecordingSet:
    """The recordings of a test file. The first request for a machine makes all of them there.

    `scripts` maps a name to a script, in which $record is "tracedec record" with the back end and
    the output chosen, and the programs of programs.py are in the current directory. If they are
    `timed`, or the guest is slow, it gets one CPU and a clock that the host's load cannot move.
    """

    def __init__(self, name, scripts, programs, backends=("kmod", "bpf", "perf"), timed=False):
        self.name, self.scripts, self.programs, self.backends = name, scripts, programs, backends
        self.timed = timed
        self.outcomes = {}

    def get(self, machine, backend, script):
        if not machine.kernel:
            need_privilege()
        if machine not in self.outcomes:
            try:
                self.outcomes[machine] = self.run_all(machine)
            except AssertionError as error:
                self.outcomes[machine] = error
        if isinstance(self.outcomes[machine], AssertionError):
            raise self.outcomes[machine]
        directory, results = self.outcomes[machine]
        name = f"{script}-{backend}"
        return Recording(machine, backend, directory / name, results[name])

    def run_all(self, machine):
        directory = guest_directory(f"{self.name}-{machine.name}")
        programs = build_programs(machine.cross_target, self.programs, machine.compat)
        scripts = {}
        for backend in (name for name in machine.backends if name in self.backends):
            for script, text in self.scripts.items():
                name = f"{script}-{backend}"
                (directory / name).mkdir()
                for program in programs:
                    os.link(program, directory / name / program.name)
                scripts[name] = preamble(machine, backend) + text
        if machine.kernel:
            return directory, run_scripts_in_guest(machine.kernel, directory, scripts,
                                                   *vm_options(machine, self.timed), timeout=None)
        environment = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}
        return directory, {name: run("sh", "-ec", text, cwd=directory / name, env=environment,
                                     status=None) for name, text in scripts.items()}


def vm_options(machine, timed):
    options = ["--timeout", TIME_LIMIT_SECONDS]
    options += ["--arch", machine.arch] if machine.is_foreign else ["--build", BUILD]
    if machine.cpu:
        options += ["--cpu", machine.cpu]
    if machine.nmi:
        options += ["--nmi"]
    if machine.cross_target == "armhf":
        # The kernel warns of its own record if it has cut a stack at the end of the address space.
        options += ["--expect-warning", r"core\.c:\d+ perf_(event_output|prepare_sample)"]
    if timed or machine.is_slow:
        options += ["--accel", "tcg-counted"]
    return options


def preamble(machine, backend):
    text = f'record="tracedec record --backend {backend} -o trace.tdc"\n'
    text += f"export SWARM_SIZE={machine.short_processes}\n"
    # On one slow CPU the recorder may spend a second on the kernel's symbols.
    text += f"LARGE_RING={'64M' if machine.is_slow else '16M'}\n"
    if backend == "kmod":
        text += 'insmod "$TRACECAP_KO"\ntrap "rmmod tracecap" EXIT\n'
    return text
