# SPDX-License-Identifier: GPL-2.0-only
"""validate on samples from NMIs, which also hit entry code, context switches and retpolines."""

import pytest
from support.planted_faults import X86, blamed, validate

from support import (BUILD, KERNELS, ROOT, compile_workload, folded, guest_directory,
                     run_scripts_in_guest)

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not X86, reason="the NMI source is x86-64's")]

BACKENDS = ("kmod", "bpf", "perf")
RECORD = "tracedec record -e cycles --no-sched -m 32M"
WALKED = f"{RECORD} --backend kmod --kernel-stacks"
SCRIPTS = {
    "setup": """
        insmod "$TRACECAP_KO"
        busybox ip link set lo up
        cat /sys/devices/system/cpu/vulnerabilities/spectre_v2
        grep -ow pti /proc/cpuinfo
    """,
    "stock": f"{WALKED} -F 10000 -a -- ../kernel_load 1.6",
    "hints": f"""
        insmod "$HINTS_KO"
        {WALKED} -- sh -c "echo 200 >/sys/module/hints/parameters/wrong"
    """,
    **{backend: f"{RECORD} --backend {backend} -F 5000 -- ../kernel_load 0.4"
       for backend in BACKENDS},
}


@pytest.fixture(scope="module", params=KERNELS)
def directory(request):
    place = guest_directory(f"nmi-{request.param}")
    compile_workload("kernel_load.c", place)
    results = run_scripts_in_guest(request.param, place, SCRIPTS, "--nmi", "--build", BUILD,
                                   "--module", ROOT / "tests/validate/hints", "--timeout", 1500,
                                   timeout=None)
    for result in results.values():
        assert result.returncode == 0, result.stderr
    assert "Retpolines" in results["setup"].stdout
    return place


def test_a_stock_kernel_passes(directory):
    trace = directory / "stock/trace.tdc"
    result = validate(trace, "--module", "kernel", "--min-samples", 10000)
    assert result["coverage"]["kernel_stacks"] > 10000
    leaves = {stack.kernel[-1] for stack in folded(trace) if stack.kernel}
    assert "__switch_to" in leaves and any(name.startswith("entry_SYSCALL_64") for name in leaves)


def test_a_wrong_hint_is_still_found(directory):
    result = validate(directory / "hints/trace.tdc", "--module", "kernel", status=1)
    assert blamed(result, "wrong-rule", "kernel-mismatch") == ["spin_with_wrong_hint"]


@pytest.mark.parametrize("backend", BACKENDS)
def test_user_stacks_raise_no_false_alarm(directory, backend):
    result = validate(directory / backend / "trace.tdc", "--module", "kernel_load")
    assert result["stacks"]["complete"] > 1000
    assert blamed(validate(directory / backend / "trace.tdc"), "wrong-rule") == []
