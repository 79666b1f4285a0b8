# SPDX-License-Identifier: GPL-2.0-only
"""The demo shows a profile also where the machine refuses BPF, or all capture."""

import pytest

from support import (ROOT, TRACEDEC, compile_workload, folded, guest_directory, need_privilege, run,
                     share)


@pytest.mark.parametrize("refused, way", [("bpf", "record --backend perf"),
                                          ("capture", "records in a QEMU guest")])
def test_the_demo_falls_back(refused, way):
    need_privilege()
    build = guest_directory(f"demo-without-{refused}")
    (build / "tracedec").symlink_to(TRACEDEC)
    done = run(compile_workload("refuse.c", build), refused, ROOT / "tools/demo", build,
               timeout=None)
    assert way in done.stdout and "cc1plus" in done.stdout
    assert "cc1plus" in (build / "demo/profile.html").read_text()
    stacks = folded(build / "demo/trace.tdc")
    assert share(stacks, lambda stack: stack.thread == "cc1plus" and "main" in stack.user) > 0.5
