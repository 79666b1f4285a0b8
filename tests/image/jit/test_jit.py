# SPDX-License-Identifier: GPL-2.0-only
"""JIT regions and their names, on a small JIT whose stacks tell which name is right."""

import os
import subprocess
from pathlib import Path

import pytest
from support import (compile_workload, folded, health_codes, need_privilege, report, share,
                     tracedec)
from support.needs import NOBODY, OWN_MOUNTS

FIRST, SECOND, NAMELESS = "first_[j]", "second_[j]", "JIT_minijit_minijit_[j]"


@pytest.fixture(scope="module")
def minijit(tmp_path_factory):
    return compile_workload("image/minijit.c", tmp_path_factory.mktemp("minijit"))


def profile(directory, *command, backend="bpf"):
    """Records minijit, removes the files that it wrote, and returns the trace."""
    if backend != "perf":
        need_privilege()
    done = tracedec("record", "--backend", backend, "-o", "trace.tdc", "--", *command,
                    cwd=directory)
    pid = done.stdout.split()[0]
    Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    (directory / f"jit-{pid}.dump").unlink(missing_ok=True)
    return directory / "trace.tdc"


def in_jit(trace):
    stacks = [stack for stack in folded(trace) if any(name.endswith("_[j]") for name in stack.user)]
    assert sum(stack.count for stack in stacks) >= 30
    return stacks


def is_named_rightly(stack):
    return stack.has("main", "run_first", FIRST) or stack.has("main", "run_second", SECOND)


@pytest.mark.parametrize("memory", ["anon", "mprotect", "memfd", "double"])
def test_code_without_names_is_a_frame_between_its_caller_and_its_callee(minijit, tmp_path, memory):
    trace = profile(tmp_path, minijit, memory, "none", "200")
    stacks = in_jit(trace)
    assert share(stacks, lambda stack: stack.has("main", "run_first", NAMELESS)
                 and not stack.mark) == 1
    assert any(stack.has(NAMELESS, "native") for stack in stacks)
    assert "JIT_minijit_minijit" in [row["name"] for row in report(trace, "--by", "module")["rows"]]


@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
def test_two_threads_in_one_region_get_two_rows(tmp_path, compiler):
    program = compile_workload("image/minijit.c", tmp_path, compiler=compiler)
    trace = profile(tmp_path, program, "anon", "threads")
    assert share(in_jit(trace), lambda stack: stack.reaches_root) == 1
    rows = report(trace)["rows"]
    assert {row["name"] for row in rows if row["name"].startswith("JIT_")} == {
        "JIT_left_minijit", "JIT_right_minijit"}


def test_a_jitdump_from_a_time_namespace_is_read_on_its_own_clock(minijit, tmp_path):
    if not Path("/proc/self/timens_offsets").exists():
        pytest.skip("the kernel has no time namespaces")
    stacks = in_jit(profile(tmp_path, "unshare", "--time", "--monotonic", "100000", "--fork",
                            minijit, "anon", "dump"))
    assert share(stacks, is_named_rightly) == 1


@pytest.mark.parametrize("names, memory, backend", [
    ("dump", "anon", "bpf"), ("dump", "mprotect", "perf"), ("ticks", "double", "bpf"),
])
def test_a_jitdump_names_each_function_of_a_reused_address(minijit, tmp_path, names, memory,
                                                           backend):
    stacks = in_jit(profile(tmp_path, minijit, memory, names, backend=backend))
    assert share(stacks, is_named_rightly) == 1
    assert 0.3 < share(stacks, lambda stack: SECOND in stack.user) < 0.7


def test_a_map_names_each_function_of_a_reused_address(minijit, tmp_path):
    """A line is dated by the file's time, which is as coarse as the kernel's tick."""
    stacks = in_jit(profile(tmp_path, minijit, "anon", "map", "400"))
    assert share(stacks, is_named_rightly) > 0.95


@pytest.mark.parametrize("names", ["at-exit", "fork"])
def test_a_map_that_is_written_last_or_by_the_parent_is_used(minijit, tmp_path, names):
    assert share(in_jit(profile(tmp_path, minijit, "anon", names)), is_named_rightly) == 1


def test_attaching_finds_the_dump_and_what_it_already_holds(minijit, tmp_path):
    need_privilege()
    with subprocess.Popen([minijit, "anon", "dump", "600000"], cwd=tmp_path,
                          stdout=subprocess.PIPE) as target:
        try:
            target.stdout.readline()
            tracedec("record", "-o", tmp_path / "trace.tdc", "-p", target.pid, "--", minijit,
                     "anon", "none", "200")
        finally:
            target.kill()
    stacks = [stack for stack in folded(tmp_path / "trace.tdc", "--pid", target.pid)
              if "run_first" in stack.user[:-1]]
    assert share(stacks, is_named_rightly) > 0.9


def test_the_map_comes_from_the_namespaces_of_the_target(minijit, tmp_path):
    """There the process has PID 1, and its /tmp is gone as soon as it is."""
    need_privilege()
    trace = tmp_path / "trace.tdc"
    tracedec("record", "-o", trace, "--", *OWN_MOUNTS, "--pid", "--fork", "sh", "-c",
             "mount -n -t tmpfs none /tmp && exec ./minijit anon at-exit 500", cwd=minijit.parent)
    assert share(in_jit(trace), is_named_rightly) == 1


BAD_MAPS = {
    "symbolic link": "ln -s $PWD/names $map",
    "FIFO": "mkfifo $map",
    "neither the process's user nor root": f"cp names $map; chown {NOBODY} $map",
    "older than the process": "cp names $map; touch -d yesterday $map",
}


@pytest.mark.parametrize("reason", BAD_MAPS)
def test_a_map_that_the_runtime_cannot_have_written_is_ignored_with_a_warning(minijit, tmp_path,
                                                                              reason):
    if "chown" in BAD_MAPS[reason] and os.geteuid():
        pytest.skip("only root can give a file away")
    (tmp_path / "names").write_text("".join(f"{start:x} {1 << 40:x} planted\n"
                                            for start in range(0, 1 << 48, 1 << 40)))
    script = f"map=/tmp/perf-$$.map; rm -f $map; {BAD_MAPS[reason]}; exec {minijit} anon none"
    trace = profile(tmp_path, "sh", "-ec", script)
    assert share(in_jit(trace), lambda stack: NAMELESS in stack.user) == 1
    assert any(entry["code"] == "jit-names-ignored" and reason in entry["message"]
               for entry in report(trace)["health"])


def test_an_untidy_map_is_read_and_its_bad_lines_are_counted(minijit, tmp_path):
    lines = [f"0x{start:x} 0x{1 << 40:X} a name with spaces\r\n"
             for start in range(0, 1 << 48, 1 << 40)]
    (tmp_path / "names").write_text("".join(["0 ffffffffff old\n", "junk\n", *lines, "7f00 1"]))
    trace = profile(tmp_path, "sh", "-ec", f"cp names /tmp/perf-$$.map; exec {minijit} anon none")
    assert share(in_jit(trace), lambda stack: "a name with spaces_[j]" in stack.user) == 1
    assert "jit-names-skipped" in health_codes(report(trace))
