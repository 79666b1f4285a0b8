# SPDX-License-Identifier: GPL-2.0-only
"""CPython's frames, on programs whose source tells their stacks."""

import ast
import re
import subprocess

import pytest
from support import (WORKLOADS, compile_workload, folded, health_codes, need_conda, need_privilege,
                     record, report, run, share, share_reaching_root, tracedec)
from support.managed import NOT_READ, having, managed

SOURCES = WORKLOADS / "python"
CHAINS = [("a_top", "a_generator", "Alpha.a_method", "a_leaf"),
          ("b_top", "b_coroutine", "b_callback", "b_leaf")]
OUTER = ("Thread._bootstrap", "Thread._bootstrap_inner", "Thread.run", "work")


@pytest.fixture(scope="module", params=["debian", *(
    pytest.param(version, marks=pytest.mark.runtimes)
    for version in ("3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15"))])
def python(request):
    """Debian's is static and stripped."""
    if request.param == "debian":
        return "/usr/bin/python3"
    package = "python" if request.param == "3.13" else f"python-{request.param}"
    return need_conda(package) / "bin/python3"


def assert_chains(trace):
    stacks = [stack for stack in folded(trace)
              if set(managed(stack.frames)) & {*CHAINS[0], *CHAINS[1]}]
    possible = {OUTER + chain[:depth] for chain in CHAINS for depth in range(1, 5)}
    assert sum(stack.count for stack in stacks) >= 200
    assert share(stacks, lambda stack: managed(stack.frames) in possible
                 or "[gap]" in stack.frames or NOT_READ in managed(stack.frames)) == 1
    assert share(stacks, lambda stack: managed(stack.frames) in possible
                 and stack.reaches_root and "[gap]" not in stack.frames) >= 0.99
    # sorted() is C, and lies between its caller and its key function.
    assert share(having(stacks, "b_callback"),
                 lambda stack: not stack.has("b_coroutine_[j]", "b_callback_[j]")) == 1


@pytest.fixture(scope="module")
def chains(python, tmp_path_factory):
    return record(tmp_path_factory.mktemp("chains") / "trace.tdc",
                  [python, SOURCES / "chains.py", 3, 0.7])


def test_chains_that_alternate_on_several_threads_are_never_mixed(chains):
    assert_chains(chains)


@pytest.mark.runtimes
def test_a_sample_in_the_first_instructions_of_the_evaluator_has_no_stale_frame(python, tmp_path):
    """In 3.12 one sample in 2,000 comes while a call's record is linked but not filled in."""
    assert_chains(record(tmp_path / "trace.tdc", [python, SOURCES / "chains.py", 1, 1.5],
                         "-F", 10000))


def test_each_frame_has_its_file_and_line(chains):
    source = SOURCES / "chains.py"
    lines = {node.name: (node.lineno, node.body[0].lineno)
             for node in ast.walk(ast.parse(source.read_text()))
             if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))}
    rows = report(chains, "--by", "line", "--frames", "language")["rows"]
    for name in CHAINS[0] + CHAINS[1]:
        definition, statement = lines[name.split(".")[-1]]
        own = [row for row in rows if row["name"] == name]
        assert {row["file"] for row in own} == {str(source)}
        assert max(own, key=lambda row: row["total"])["line"] == statement
        # A function that is being entered is on the line of its definition, or on none.
        assert all(row["line"] == statement or row["total"] == row["self"]
                   and row["line"] in (definition, 0) for row in own)


def test_code_that_is_freed_never_gets_another_name(python, tmp_path):
    trace = record(tmp_path / "trace.tdc", [python, SOURCES / "short_lived.py", 0.5])
    named = 0
    for stack in folded(trace):
        via, *called = managed(stack.frames)[1:] or [""]
        if not via.startswith("via_"):
            continue
        numbers = {re.fullmatch(rf"{prefix}_(\d+)", name)[1]
                   for prefix, name in zip(("outer", "inner"), called) if name != NOT_READ}
        assert len(numbers) <= 1 and all(number[-1] == via[-1] for number in numbers), stack
        named += stack.count * len(numbers)
    assert named >= 20


@pytest.fixture(scope="module")
def waits(python, tmp_path_factory):
    return record(tmp_path_factory.mktemp("waits") / "trace.tdc", [python, SOURCES / "waits.py"])


def test_a_wait_for_the_gil_or_a_lock_shows_both_functions(waits):
    stacks = folded(waits, "--wakers")
    assert any("holds_the_gil" in managed(stack.waker) for stack in having(stacks, "wants_the_gil"))
    assert share(having(stacks, "takes_the_lock"),
                 lambda stack: "gives_the_lock" in managed(stack.waker)) > 0.5


@pytest.mark.parametrize("path", [("größe_測定",), ("descend",) * 501, ("in_the_child",)],
                         ids=["unicode", "recursion", "fork"])
def test_a_stack_is_whole(waits, path):
    stacks = having(having(folded(waits), path[0]), "burn")
    assert share(stacks, lambda stack: stack.reaches_root
                 and managed(stack.frames) == ("<module>", "main", *path, "burn")) > 0.9


def test_threads_that_were_blocked_before_the_recording_have_their_frames(python, tmp_path):
    need_privilege()
    with subprocess.Popen([python, SOURCES / "waits.py", "park"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        while "State:\tS" not in open(f"/proc/{target.pid}/status").read():
            pass
        tracedec("record", "--backend", "bpf", "-p", target.pid, "-d", "100ms", "-o",
                 tmp_path / "trace.tdc")
    assert {managed(stack.frames) for stack in folded(tmp_path / "trace.tdc", "--time", "blocked")
            } == {("<module>", "main", "parked"), (*OUTER[:3], "takes_the_lock")}


@pytest.mark.runtimes
def test_an_interpreter_that_is_loaded_with_dlopen_has_its_frames(python, tmp_path):
    library, home = run(python, "-c", """if True:
        import sys, sysconfig
        print(sysconfig.get_config_var("LIBDIR") + "/libpython%d.%d.so.1.0" % sys.version_info[:2])
        print(sys.prefix)""").stdout.split()
    if run("test", "-e", library, status=None).returncode:
        pytest.skip(f"there is no {library}")
    embedder = compile_workload("python/embedder.c", tmp_path)
    assert_chains(record(tmp_path / "trace.tdc", ["env", f"PYTHONHOME={home}", embedder, library,
                                                  SOURCES / "chains.py", 3, 0.7]))


def warning_of(trace):
    return " ".join(entry["message"] for entry in report(trace)["health"]
                    if entry["code"].startswith("runtime-"))


def assert_only_native_frames(trace):
    stacks = folded(trace)
    assert share(stacks, lambda stack: managed(stack.frames)) == 0
    assert share_reaching_root(stacks) > 0.9


@pytest.mark.parametrize("flags, backend, warning", [
    (["--no-runtimes"], "bpf", "^$"), ([], "perf", "only the bpf and kmod back ends"),
], ids=["no-runtimes", "perf"])
def test_frames_that_are_not_copied_stay_native(tmp_path, flags, backend, warning):
    trace = record(tmp_path / "trace.tdc", ["/usr/bin/python3", SOURCES / "chains.py", 1, 0.1],
                   *flags, backend=backend)
    assert_only_native_frames(trace)
    assert re.search(warning, warning_of(trace))


@pytest.mark.runtimes
def test_a_free_threaded_build_is_refused_by_name(tmp_path):
    python = need_conda("python-freethreading-3.14") / "bin/python3"
    trace = record(tmp_path / "trace.tdc", [python, SOURCES / "chains.py", 2, 0.2])
    assert_only_native_frames(trace)
    assert "free-threaded build of 3.14" in warning_of(trace)


def pretend(directory, fault, *flags, compiler=None):
    program = compile_workload("python/pretender.c", directory, "-rdynamic", *flags,
                               compiler=compiler)
    return record(directory / "trace.tdc", [program, fault])


@pytest.mark.parametrize("fault, frames, has_gap", [
    ("none", ("pretended",) * 3, False),
    ("cycle", (), True),
    ("wild-frame", (), True),
    ("wild-code", ("pretended", NOT_READ, "pretended"), False),
    ("gigabyte", ("pretended".ljust(1023, "x"),) * 3, False),
    ("long", ("pretended",) * 1024, True),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_damaged_list_gives_a_gap_and_no_false_frame(tmp_path, fault, frames, has_gap):
    assert share(folded(pretend(tmp_path, fault)), lambda stack: managed(stack.frames) == frames
                 and ("[gap]" in stack.frames) == has_gap) > 0.5


def test_the_thread_state_is_found_in_musl(tmp_path):
    stacks = folded(pretend(tmp_path, "none", compiler="musl-gcc"))
    assert share(stacks, lambda stack: managed(stack.frames) == ("pretended",) * 3) > 0.5


def test_an_unknown_version_gets_a_warning(tmp_path):
    trace = pretend(tmp_path, "none", "-DVERSION=0x036300f0")
    assert_only_native_frames(trace)
    assert "runtime-unknown-version" in health_codes(report(trace))
    assert "3.99" in warning_of(trace)


def test_a_program_with_only_the_symbols_gets_a_warning(tmp_path):
    trace = pretend(tmp_path, "no-type")
    assert_only_native_frames(trace)
    assert "not that of CPython" in warning_of(trace)
