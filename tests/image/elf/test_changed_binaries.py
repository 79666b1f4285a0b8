# SPDX-License-Identifier: GPL-2.0-only
"""Binaries as they are in the field: deleted, replaced, stripped, damaged, or in a container."""

import re
import shutil

import pytest
from support.image_probe import functions
from support import (TRACEDEC, compile_workload, folded, health_codes, need_privilege, need_program,
                     record, report, run, share, tracedec)

PATH = ("main", "outer", "spin")


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    directory = tmp_path_factory.mktemp("builds")
    return {name: compile_workload("image/spinner.c", directory / name, *flags) for name, flags in {
        "plain": [], "other": ["-Dspin=impostor"], "static": ["-static"],
        "no id": ["-Wl,--build-id=none"], "other, no id": ["-Wl,--build-id=none", "-Dspin=spun"],
    }.items()}


def install(source, directory):
    directory.mkdir(parents=True, exist_ok=True)
    return shutil.copy(source, directory / "spinner")


def own_stacks(trace, *flags):
    return [stack for stack in folded(trace, *flags) if stack.thread == "spinner"]


def is_whole(trace, *flags):
    return share(own_stacks(trace, *flags), lambda stack: stack.has(*PATH) and not stack.mark) > 0.9


@pytest.mark.parametrize("build, other", [("plain", "other"), ("no id", "other, no id")])
def test_a_binary_replaced_afterwards_gives_offsets_and_never_wrong_names(builds, tmp_path, build,
                                                                          other):
    trace = record(tmp_path / "trace.tdc", [install(builds[build], tmp_path)])
    assert is_whole(trace)
    install(builds[other], tmp_path)
    summary = report(trace)
    assert "binary-mismatch" in health_codes(summary)
    own = [row["name"] for row in summary["rows"] if row["module"] == "spinner"]
    assert own and all(re.fullmatch(r"spinner\+0x\w+", name) for name in own)


def test_a_binary_deleted_afterwards_is_missing_until_a_sysroot_has_it(builds, tmp_path):
    trace = record(tmp_path / "trace.tdc", [install(builds["plain"], tmp_path)])
    (tmp_path / "spinner").unlink()
    assert "binary-missing" in health_codes(report(trace))
    assert is_whole(trace, "--sysroot", builds["plain"].parent)


@pytest.mark.parametrize("change", ["rm spinner", "mv next spinner"])
@pytest.mark.parametrize("build, other", [("plain", "other"), ("no id", "other, no id")])
def test_a_binary_that_goes_during_the_recording_keeps_its_names(builds, tmp_path, build, other,
                                                                 change):
    install(builds[build], tmp_path)
    shutil.copy(builds[other], tmp_path / "next")
    trace = record(tmp_path / "trace.tdc", ["./spinner", change], cwd=tmp_path)
    assert is_whole(trace)
    assert not {"binary-missing", "binary-mismatch"} & health_codes(report(trace))


def test_a_container_that_is_gone_keeps_its_names(builds, tmp_path):
    (tmp_path / "root").mkdir()
    script = (f"mount -n -t tmpfs none root; mkdir root/bin; cp '{builds['static']}' "
              "root/bin/spinner; exec unshare --root root /bin/spinner")
    trace = record(tmp_path / "trace.tdc", ["unshare", "--map-root-user", "--mount", "--pid",
                                            "--fork", "sh", "-ec", script], cwd=tmp_path)
    assert is_whole(trace)


def test_a_chroot_that_is_gone_keeps_its_names(builds, tmp_path):
    install(builds["static"], tmp_path / "root" / "bin")
    trace = record(tmp_path / "trace.tdc", ["unshare", "--map-root-user", "--root", "root",
                                            "/bin/spinner"], cwd=tmp_path)
    shutil.rmtree(tmp_path / "root")
    assert is_whole(trace)


@pytest.mark.parametrize("backend", ["bpf", "perf"])
def test_a_recorder_in_a_pid_namespace_uses_the_pids_that_it_sees(builds, tmp_path, backend):
    need_privilege()
    trace = tmp_path / "trace.tdc"
    done = run("unshare", "--pid", "--fork", "--mount-proc", TRACEDEC, "record", "--backend",
               backend, "-o", trace, "--", install(builds["plain"], tmp_path))
    assert is_whole(trace)
    assert [row["pid"] for row in report(trace, "--by", "process")["rows"]] == [int(done.stdout)]


def test_stripped_code_has_one_row_for_each_function(builds, tmp_path):
    run(need_program("strip"), install(builds["plain"], tmp_path))
    trace = record(tmp_path / "trace.tdc", [tmp_path / "spinner"])
    expected = [f"spinner+0x{functions(builds['plain'])[name][0]:x}" for name in PATH]
    assert share(own_stacks(trace), lambda stack: stack.has(*expected) and not stack.mark) > 0.9
    assert is_whole(trace, "--sysroot", builds["plain"].parent)


def test_a_damaged_binary_costs_only_its_own_names(builds, tmp_path):
    data = bytearray(builds["plain"].read_bytes())
    table = int.from_bytes(data[0x28:0x30], "little")
    data[table:] = b"\xff" * (len(data) - table)
    install(builds["plain"], tmp_path).write_bytes(data)
    stacks = own_stacks(record(tmp_path / "trace.tdc", [tmp_path / "spinner"]))
    assert share(stacks, lambda stack: "__libc_start_main" in stack.user and not stack.mark) > 0.9
    assert not any("spin" in stack.user for stack in stacks)


def test_inlined_functions_and_lines_come_with_the_inline_flag(builds, tmp_path):
    trace = record(tmp_path / "trace.tdc", [install(builds["plain"], tmp_path)])
    assert not any("step" in stack.user for stack in own_stacks(trace))
    assert share(own_stacks(trace, "--inline"), lambda stack: stack.has(*PATH, "step")) > 0.3
    assert re.search(r"spinner\.c:\d+", tracedec("export", trace, "--format", "script",
                                                 "--inline").stdout)
