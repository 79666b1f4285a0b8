# SPDX-License-Identifier: GPL-2.0-only
"""tools/vm itself. Every other guest test counts on it to notice a kernel's warning."""

import os
import re

import pytest

from support import KERNELS, ROOT, run, run_in_guest

WARNING = ("--module", ROOT / "tests/tools/warning")


def test_a_command_runs_as_root_in_the_project_and_its_results_come_back(tmp_path):
    done = run_in_guest(KERNELS[0], f"""
        insmod $WARNING_KO
        echo "$(id -u) $PWD $(nproc) $GIVEN" >{tmp_path}/written
        touch /etc/written 2>/dev/null && exit 1
        sleep 1000 &
        printf 'out\\0\\377\\r\\n'
        echo err >/dev/stderr
        exit 42
    """, *WARNING, "--expect-warning", "was asked for", "--share", tmp_path, "--env", "GIVEN=a 'b",
                        status=42, text=False)
    assert (done.stdout, done.stderr) == (b"out\0\377\r\n", b"err\n")
    assert (tmp_path / "written").read_text() == f"0 {ROOT} 2 a 'b\n"
    assert (tmp_path / "written").stat().st_uid == os.getuid()


def test_a_warning_other_than_the_expected_one_fails_the_run():
    done = run_in_guest(KERNELS[-1], "insmod $WARNING_KO", *WARNING, "--busybox", "--memory",
                        "256M", "--expect-warning", "something else", status=125)
    assert "this warning was asked for" in done.stderr


def test_a_guest_is_ended_at_its_time_limit():
    done = run_in_guest(KERNELS[0], "sleep 1000", "--timeout", "0.5", status=124)
    assert "did not finish in 0.5 s" in done.stderr


@pytest.mark.slow
def test_an_unpacked_kernel_boots_and_takes_a_prebuilt_module():
    root = ROOT / run(ROOT / "tools/fetch", "kernel", "6.12").stdout.strip() / "root"
    [module] = root.glob("usr/lib/modules/*/kernel/drivers/net/dummy.ko*")
    done = run_in_guest(root, "insmod $DUMMY_KO && uname -r && ls /sys/module", "--module", module,
                        "--busybox")
    assert done.stdout.startswith("6.12") and "dummy" in done.stdout.split()


def test_a_directory_without_a_kernel_is_refused(tmp_path):
    assert "--kernel takes 6.1" in run_in_guest(tmp_path, "true", status=125).stderr


def test_what_a_kernel_lacks_for_booting_is_named(tmp_path):
    (tmp_path / "arch/x86/boot").mkdir(parents=True)
    (tmp_path / "arch/x86/boot/bzImage").touch()
    (tmp_path / ".config").write_text("#\nCONFIG_TMPFS=y\n# CONFIG_VIRTIO_FS is not set\n")
    message = run_in_guest(tmp_path, "true", "--arch", "x86_64", status=125).stderr
    assert "CONFIG_VIRTIO_FS" in message and "CONFIG_TMPFS" not in message


@pytest.mark.parametrize("option", ["PERF_EVENTS", "TRACEPOINTS", "STACKTRACE"])
def test_a_missing_option_fails_the_modules_build_by_name(option, tmp_path):
    for header in re.findall(r'#include [<"](.*)[>"]', (ROOT / "kmod/compat.h").read_text()):
        (tmp_path / header).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / header).touch()
    present = {"X86_64", "PERF_EVENTS", "TRACEPOINTS", "STACKTRACE", "HIGH_RES_TIMERS"} - {option}
    done = run("gcc", "-E", "-I", tmp_path, *(f"-DCONFIG_{name}" for name in present),
               ROOT / "kmod/compat.h", status=1)
    assert done.stderr.count("error: #error") == 1 and f"needs CONFIG_{option}" in done.stderr


@pytest.mark.parametrize("variables, message", [
    (["ARCH=mips"], "mips is not supported; ARCH is one of x86_64 arm64 arm riscv"),
    (["ARCH=riscv"], "give CROSS_COMPILE=riscv64-linux-gnu-"),
    (["ARCH=arm", "CROSS_COMPILE=no-such-"], 'no-such-gcc is missing; "tools/setup armhf"'),
])
def test_make_refuses_a_wrong_architecture_in_one_line(variables, message):
    done = run("make", "--no-print-directory", "-n", *variables, cwd=ROOT, status=2,
               env={"PATH": os.environ["PATH"]})
    assert message in done.stderr and done.stderr.count("\n") == 1
