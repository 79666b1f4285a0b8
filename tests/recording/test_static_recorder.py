# SPDX-License-Identifier: GPL-2.0-only
"""The static recorder needs no other file, and little memory."""

import shutil

import pytest

from call_paths import ENOUGH_SAMPLES, count
from support import (ROOT, compile_workload, folded, guest_directory, need_program, run,
                     run_in_guest)
from support.guest import ARCH, GUEST_BUILD, GUEST_COMPILER, HOST_ARCH, KERNELS

STATIC = GUEST_BUILD / "static/tracedec"
# Debian's 64-bit kernels do not boot with less.
MEMORY = "64M" if ARCH == "armhf" else "128M"


def record_with_busybox(name, recorder, backends):
    directory = guest_directory(f"{name}-{ARCH}")
    shutil.copy(recorder, directory)
    compile_workload("spinner.c", directory, "-static", compiler=GUEST_COMPILER)
    run_in_guest(KERNELS[0], f"""
        set -e
        cd {directory}
        for backend in {" ".join(backends)}; do
            [ $backend != kmod ] || insmod "$TRACECAP_KO"
            ./tracedec record -a -F 499 --backend $backend -o - -- ./spinner 500 | cat >$backend.tdc
        done
    """, "--busybox", "--memory", MEMORY, "--arch", ARCH, "--build", GUEST_BUILD,
                 "--accel", "tcg-counted")
    for backend in backends:
        assert count(stack for stack in folded(directory / f"{backend}.tdc")
                     if stack.has("main", "outer", "inner")) > 5 * ENOUGH_SAMPLES, backend


@pytest.mark.skipif(not STATIC.exists(), reason='"make static" has not been run')
@pytest.mark.skipif("/" in KERNELS[0], reason="under KASAN the rings of 128 MB are too small")
def test_it_needs_only_busybox_and_little_memory():
    record_with_busybox("static", STATIC, ("auto", "kmod"))


@pytest.mark.slow
@pytest.mark.skipif(ARCH != HOST_ARCH, reason="Debian has no cross compiler for musl")
def test_it_works_with_musl():
    need_program("musl-gcc")
    run("make", "-j2", "static-musl", cwd=ROOT, timeout=None)
    record_with_busybox("musl", ROOT / "build/musl/static/tracedec", ("bpf", "perf", "kmod"))
