# SPDX-License-Identifier: GPL-2.0-only
"""validate on the ORC tables of the guests' kernels and modules, which have no symbols."""

import struct

import pytest
from support.planted_faults import X86, validate

from support import KERNELS, ROOT, need_program, run

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not X86, reason="only x86-64 has ORC")]


@pytest.fixture(params=[kernel for kernel in KERNELS if "/" not in kernel])
def kernel(request):
    return ROOT / run(ROOT / "tools/fetch", "kernel", request.param).stdout.strip()


def extract_vmlinux(kernel, directory):
    """The header is in Documentation/arch/x86/boot.rst. The payload ends with its own size."""
    image = (kernel / "vmlinuz").read_bytes()
    offset, size = struct.unpack_from("<II", image, 0x248)
    payload = image[(image[0x1f1] + 1) * 512 + offset:][:size - 4]
    program, suffix = {0xfd: ("xz", "xz"), 0x28: ("zstd", "zst"), 0x02: ("lz4", "lz4")}[payload[0]]
    (directory / f"vmlinux.{suffix}").write_bytes(payload)
    run("sh", "-c", f'"$0" -dc vmlinux.{suffix} >vmlinux', need_program(program), cwd=directory)
    return directory / "vmlinux"


def test_a_stock_kernel_is_checked_and_has_only_its_known_faults(kernel, tmp_path):
    result = validate(extract_vmlinux(kernel, tmp_path), "--min-checked", 98, "--fail-on", "none")
    assert result["coverage"]["functions_checked"] > 20000
    # In Linux 6.1 the rows of FILL_RETURN_BUFFER describe only one of its two alternatives.
    assert [finding for finding in result["findings"]
            if ".altinstructions" not in finding["message"]] == []
    assert len(result["findings"]) <= 2


def test_stock_file_systems_pass(kernel):
    modules = sorted((kernel / "modules/kernel/fs").rglob("*.ko*"))
    assert validate(*modules, "--min-checked", 99)["coverage"]["functions_checked"] > 5000
