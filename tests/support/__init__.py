# SPDX-License-Identifier: GPL-2.0-only
"""What the Python tests share. Each module has one job; tests import the names from here."""

from .guest import KERNELS, guest_directory, run_in_guest, run_scripts_in_guest
from .needs import (OWN_MOUNTS, need_conda, need_privilege, need_program, need_shared,
                    unprivileged)
from .paths import BUILD, CACHE, RACE_CHECKED, ROOT, TRACEDEC, WORKLOADS
from .program import (Stack, cap_memory, folded, health_codes, parse_folded, record, report, run,
                      run_race_checked, share, share_reaching_root, tracedec)
from .waiting import wait_until
from .workloads import compile_workload, prepare_workload

__all__ = [
    "BUILD", "CACHE", "KERNELS", "OWN_MOUNTS", "RACE_CHECKED", "ROOT", "Stack", "TRACEDEC",
    "WORKLOADS", "cap_memory", "compile_workload", "folded", "guest_directory", "health_codes",
    "need_conda", "need_privilege", "need_program", "need_shared", "parse_folded",
    "prepare_workload", "record", "report", "run", "run_in_guest", "run_race_checked",
    "run_scripts_in_guest", "share", "share_reaching_root", "tracedec", "unprivileged",
    "wait_until",
]
