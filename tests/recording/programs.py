# SPDX-License-Identifier: GPL-2.0-only
"""Builds the programs of the recording suite, for the host or with a cross compiler."""

import functools
import os

from support import CACHE, compile_workload, guest_directory, need_program
from support.guest import ARCH, TRIPLETS

FRAME_POINTERS = {"fp": "-fno-omit-frame-pointer", "nofp": "-fomit-frame-pointer"}
LINKAGES = {"static": ("-static", "-fno-pie", "-no-pie"), "pie": ("-fpie", "-pie")}
OTHER_WORK = ("-DWORK=other_work", "-DFRAME_BYTES=1000")

# The builds of split.c. A name is also the thread's, so it has at most 15 characters.
SPLITS = {
    **{f"{level}-{frames}-{linkage}": (f"-{level}", FRAME_POINTERS[frames], *LINKAGES[linkage])
       for level in ("O0", "O2") for frames in FRAME_POINTERS for linkage in LINKAGES},
    # LLD links RISC-V's C library only from version 15 on.
    **({} if ARCH == "riscv64" else {"lld": ("-fuse-ld=lld",)}),
    "debug-frame": ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables"),
}

SPLIT_PATHS = {
    "main;fifty;burn": 0.5,
    "main;thirty;shared;burn": 0.3,
    "main;twenty;recurse;recurse;recurse;shared;burn": 0.2,
}

RECIPES = {
    **{name: ("split.c", *flags) for name, flags in SPLITS.items()},
    "lifecycle": ("lifecycle.c", *LINKAGES["static"]),
    "lifecycle-pie": ("lifecycle.c",),
    "other": ("plugin.c", "-DPROGRAM", *OTHER_WORK, *LINKAGES["static"]),
    "libfirst.so": ("plugin.c", "-shared", "-fPIC"),
    "libother.so": ("plugin.c", "-shared", "-fPIC", *OTHER_WORK),
    "frames": ("frames.c", "-fno-builtin", "-falign-functions=1", "-fno-toplevel-reorder"),
    "calls": ("../probes/calls.c", "-fno-pie", "-no-pie"),
    "libc-calls": ("libc_calls.c", "-fno-builtin", "-lm"),
    "libc-stripped": ("libc_calls.c", "-fno-builtin", "-lm", "-s"),
    "libc-exidx": ("libc_calls.c", "-fno-builtin", "-lm", "-g0", "-funwind-tables"),
    "libc-arm": ("libc_calls.c", "-fno-builtin", "-lm", "-g0", "-marm"),
    "extremes": ("extremes.c",),
    "waits": ("waits.c",),
    "wakers": ("wakers.c",),
    "signed-split": ("split.c", "-mbranch-protection=standard", FRAME_POINTERS["fp"]),
    "signed-frames": ("frames.c", "-mbranch-protection=pac-ret+leaf"),
}


@functools.cache
def program_directory(foreign_arch):
    worker = os.environ.get("PYTEST_XDIST_WORKER", "main")
    return guest_directory(f"programs-{foreign_arch or 'native'}-{worker}")


@functools.cache
def build_program(foreign_arch, name, compat=False):
    directory = program_directory(foreign_arch)
    source, *flags = RECIPES[name]
    if "-fuse-ld=lld" in flags:
        # A cross compiler looks for the linker only under its own prefix, or where -B says.
        (directory / "ld.lld").symlink_to(need_program("ld.lld"))
        flags.append(f"-B{directory}")
    if compat and foreign_arch == "armhf" and "-static" not in flags:
        # The arm64 guest has no 32-bit libraries, but sees the cache.
        libraries = CACHE / "sysroot-armhf/usr/lib" / TRIPLETS["armhf"]
        flags += [f"-Wl,--dynamic-linker={libraries}/ld-linux-armhf.so.3,-rpath={libraries}"]
    return compile_workload(f"recording/{source}", directory / name, *flags,
                            compiler=cross_compiler(foreign_arch))


def cross_compiler(arch):
    if not arch:
        return None
    if arch == ARCH and "CROSS_COMPILE" in os.environ:
        return os.environ["CROSS_COMPILE"] + "gcc"
    return need_program("i686-linux-gnu-gcc" if arch == "i386" else f"{TRIPLETS[arch]}-gcc")


def build_programs(foreign_arch, names, compat=False):
    return [build_program(foreign_arch, name, compat) for name in names]
