# SPDX-License-Identifier: GPL-2.0-only
"""Runs commands in the guests of tools/vm.

A boot takes seconds, so a test file runs all its scripts in one, from a fixture of module scope,
and each test looks at the result of its own script.
"""

import os
import platform
import shlex
import shutil
import subprocess

import pytest

from .paths import BUILD, ROOT
from .program import run


def read_table(name):
    lines = (ROOT / "tools/guest" / name).read_text().splitlines()
    return [line.split() for line in lines if not line.startswith("#")]


KBUILD_NAMES = {name: kbuild for name, kbuild, *_ in read_table("architectures")}
TRIPLETS = {name: triplet for name, _, triplet, *_ in read_table("architectures")}
HOST_ARCH = {"aarch64": "arm64"}.get(platform.machine(), platform.machine())
ARCH = os.environ.get("TRACEDEC_ARCH", HOST_ARCH)
# The compiler and the build directory of the guests' programs. None is the host's compiler.
GUEST_COMPILER = None if ARCH == HOST_ARCH else f"{TRIPLETS[ARCH]}-gcc"
GUEST_BUILD = BUILD if ARCH == HOST_ARCH else ROOT / "build" / KBUILD_NAMES[ARCH]
# TRACEDEC_KERNELS names other kernels to test, as tools/vm --kernel takes them.
KERNELS = tuple(os.environ.get("TRACEDEC_KERNELS", "").split()
                or (name for name, arch, *_ in read_table("kernels")
                    if arch == ARCH and name in ("6.1", "6.12")))


def kernel_marks(kernel):
    """Of the usual kernels, "make test" has time for the newer one alone."""
    return [pytest.mark.slow] * (kernel in KERNELS[:-1])


def each_kernel():
    return [pytest.param(kernel, id=os.path.basename(kernel), marks=kernel_marks(kernel))
            for kernel in KERNELS]


def guest_directory(name):
    """A new, empty directory that guests can write to. It stays after the run, for debugging."""
    directory = BUILD / "guest-tests" / name.replace("/", "_")
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    return directory


def run_in_guest(kernel, script, *vm_options, **options):
    """Boots a guest for one shell script. Takes the options of run() and returns its result."""
    return run(ROOT / "tools" / "vm", "--kernel", kernel, *vm_options, "--", "sh", "-c", script,
               cwd=ROOT, **options)


def run_scripts_in_guest(kernel, directory, scripts, *vm_options, kmemleak=False, **options):
    """Runs each script of {name: text} with "sh -e" in directory/name, in order and in one boot.

    Returns {name: CompletedProcess}. A script may fail, but a kernel warning is an error.
    A kernel that has kmemleak is much faster without it, so it is off unless a script will scan.
    """
    lines = []
    for name, text in scripts.items():
        script_directory = directory / name
        script_directory.mkdir(exist_ok=True)
        (script_directory / "script").write_text(text)
        lines.append(f"(cd {shlex.quote(str(script_directory.relative_to(ROOT)))}; "
                     "sh -e ./script </dev/null >stdout 2>stderr; echo $? >status)\n")
    (directory / "scripts").write_text("".join(lines))
    run_in_guest(kernel, f"sh {shlex.quote(str((directory / 'scripts').relative_to(ROOT)))}",
                 *vm_options, "--append", f"kmemleak={'on' if kmemleak else 'off'}", **options)

    def result(name):
        status, stdout, stderr = ((directory / name / part).read_text(errors="replace")
                                  for part in ("status", "stdout", "stderr"))
        return subprocess.CompletedProcess(name, int(status), stdout, stderr)

    return {name: result(name) for name in scripts}
