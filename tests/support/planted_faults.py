# SPDX-License-Identifier: GPL-2.0-only
"""The planted faults of tests/workloads/faults.S, and what validate must say of each."""

import json
import platform

from support import compile_workload, run, tracedec

X86 = platform.machine() == "x86_64"

# The function, the cause, and a part of the fix.
FAULTS = [
    ("missing_adjust", "cfa", f".cfi_adjust_cfa_offset {8 if X86 else 16}"),
    ("wrong_register", "saved-register", ".cfi_offset"),
    ("wrong_epilogue", "cfa", f".cfi_adjust_cfa_offset {-8 if X86 else -16}"),
    ("scratch_base", "scratch-register", "another scratch register"),
    ("overwrites_return", "overwritten", "stray store"),
] + X86 * [
    ("stale_return", "cfa", ".cfi_adjust_cfa_offset"),
    ("wrong_in_caller", "saved-register", ".cfi_offset %rbp, -24"),
    ("scratch_unsaid", "saved-register", "%rbp"),
]

CORRECT = ["frameless"] + X86 * ["scratch_described", "slow_prologue", "slow_epilogue",
                                 "frame_without_cfi", "retpoline"]


def build_library(directory, *flags):
    return compile_workload("faults.S", directory / "libfaults.so", "-shared", "-Wl,-Bsymbolic",
                            *flags)


def build_caller(library):
    return compile_workload("call_faults.c", library.parent, "-fno-omit-frame-pointer",
                            "-Wl,--no-as-needed", library)


def symbols(path):
    """The values of a file's symbols, by nm."""
    lines = [line.split() for line in run("nm", "--defined-only", path).stdout.splitlines()]
    return {name: int(value, 16) for value, _, name in lines}


def validate(*arguments, status=0, **options):
    return json.loads(tracedec("validate", "--json", *arguments, status=status, **options).stdout)


def blamed(result, *kinds):
    """The functions of the findings of these kinds."""
    return sorted(finding["function"] for finding in result["findings"]
                  if finding["kind"] in kinds)


def finding_for(result, function, kind):
    [finding] = [finding for finding in result["findings"]
                 if (finding["function"], finding["kind"]) == (function, kind)]
    return finding
