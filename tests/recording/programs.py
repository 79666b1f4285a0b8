# SPDX-License-Identifier: GPL-2.0-only
"""Builds the programs of the recording suite, for the host or with a cross compiler."""

import functools
import os

from support import compile_workload, guest_directory, need_program

CROSS_COMPILERS = {"arm64": "aarch64-linux-gnu-gcc", "x86_64": "x86_64-linux-gnu-gcc"}
FRAME_POINTERS = {"fp": "-fno-omit-frame-pointer", "nofp": "-fomit-frame-pointer"}
LINKAGES = {"static": ("-static", "-fno-pie", "-no-pie"), "pie": ("-fpie", "-pie")}
OTHER_WORK = ("-DWORK=other_work", "-DFRAME_BYTES=1000")

# The builds of split.c. A name is also the thread's, so it has at most 15 characters.
SPLITS = {
    **{f"{level}-{frames}-{linkage}": (f"-{level}", FRAME_POINTERS[frames], *LINKAGES[linkage])
       for level in ("O0", "O2") for frames in FRAME_POINTERS for linkage in LINKAGES},
    "lld": ("-fuse-ld=lld",),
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
def build_program(foreign_arch, name):
    directory = program_directory(foreign_arch)
    source, *flags = RECIPES[name]
    if "-fuse-ld=lld" in flags:
        # A cross compiler looks for the linker only under its own prefix, or where -B says.
        (directory / "ld.lld").symlink_to(need_program("ld.lld"))
        flags.append(f"-B{directory}")
    return compile_workload(f"recording/{source}", directory / name, *flags,
                            compiler=cross_compiler(foreign_arch))


def cross_compiler(arch):
    if not arch:
        return None
    name = CROSS_COMPILERS[arch]
    return os.environ["CROSS_COMPILE"] + "gcc" if "CROSS_COMPILE" in os.environ else name


def build_programs(foreign_arch, names):
    return [build_program(foreign_arch, name) for name in names]
