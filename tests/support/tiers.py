# SPDX-License-Identifier: GPL-2.0-only
"""Chooses the tests of the quick tier, and the order in which the workers take test files."""

from .paths import ROOT

# The files that take more than about ten seconds, the longest first. A worker runs a whole file,
# so a long one that starts late leaves the other workers idle.
LONG_FILES = [ROOT / "tests" / name for name in (
    "recording/test_stacks.py",
    "kmod/test_module.py",
    "recording/test_system_wide.py",
    "recording/test_thread_time.py",
    "capture/watchdog/test_watchdog.py",
    "validate/test_kernel_stacks.py",
    "runtime/test_runtimes.py",
    "install/test_demo.py",
    "validate/step/test_validate_steps.py",
    "recording/test_real_programs.py",
    "install/test_install.py",
    "import/test_against_perf.py",
    "fuzz/test_fuzz_round.py",
    "recording/test_data_races.py",
    "recording/test_failures.py",
    "validate/test_validate_samples.py",
    "output/html/test_page.py",
    "agent/test_agent.py",
    "output/diff/test_diff.py",
    "annotate/test_annotate.py",
    "output/export/test_viewers.py",
    "output/test_live_exports.c",
    "session/test_live.c",
    "session/test_library.py",
    "runtime/go/test_pclntab.py",
    "runtime/hotspot/test_hotspot.py",
    "runtime/v8/test_v8.py",
    "runtime/test_managed_views.py",
    "image/jit/test_jit.py",
    "bench/test_bench.py",
    "cli/test_top.py",
    "trace/live/test_flight.py",
)]

# A file that imports one of these boots a guest.
GUEST_NAMES = {"run_in_guest", "run_scripts_in_guest", "Guest", "RecordingSet"}


def boots_a_guest(item):
    module = getattr(item, "module", None)
    return module is not None and not GUEST_NAMES.isdisjoint(vars(module))


def is_quick(item):
    return not (item.path in LONG_FILES or boots_a_guest(item)
                or item.get_closest_marker("slow") or item.get_closest_marker("runtimes"))


def start_order(item):
    """A key for sorting: the long files, then the other files that boot a guest, then the rest."""
    if item.path in LONG_FILES:
        return LONG_FILES.index(item.path)
    return len(LONG_FILES) + (not boots_a_guest(item))
