# SPDX-License-Identifier: GPL-2.0-only
"""Real runtimes: every sample has a row, hot code has its name, and stacks reach their roots."""

import json
import os
import re
from pathlib import Path

import pytest
from support.image_probe import build_go
from support import (WORKLOADS, compile_workload, folded, need_conda, need_program,
                     prepare_workload, record, report, run, share, share_reaching_root)

SOURCES = WORKLOADS / "image"


def profile(directory, command, *flags, **environment):
    """Records a runtime, checks what must hold for any, and returns its trace and stacks."""
    trace = record(directory / "trace.tdc", command, *flags, cwd=directory,
                   env={**os.environ, **environment})
    for row in report(trace, "--by", "process")["rows"]:
        for path in (f"/tmp/perf-{row['pid']}.map", f"/tmp/perfinfo-{row['pid']}.map",
                     f"/tmp/jit-{row['pid']}.dump", directory / f"jit-{row['pid']}.dump"):
            Path(path).unlink(missing_ok=True)
    summary, stacks = report(trace), folded(trace)
    taken = summary["samples"]["total"]
    assert taken >= 100
    assert sum(row["self"] for row in summary["rows"]) == taken
    assert sum(stack.count for stack in stacks) == taken
    assert share(stacks, lambda stack: stack.user[-1:] == ("[unknown]",)) < 0.005
    return trace, stacks


def under(stacks, pattern):
    """The share of stacks whose frames, joined by semicolons, hold the pattern."""
    return share(stacks, lambda stack: re.search(pattern, ";".join(stack.user)))


def test_luajit_traces_have_a_row_and_their_native_callers(tmp_path):
    _, stacks = profile(tmp_path, prepare_workload("luajit", tmp_path))
    assert share_reaching_root(stacks) >= 0.99
    assert under(stacks, r"^_start;.*;lua_pcall;.*JIT_luajit_luajit_\[j\]") > 0.5
    assert under(stacks, r"JIT_luajit_luajit_\[j\];[^;]*(sin|libm)") > 0.1


@pytest.mark.parametrize("flags, name", [
    (["--perf-basic-prof"], r"JS:\*fib "),
    (["--perf-prof"], r"JS:\*fib "),
    (["--perf-prof", "--perf-prof-unwinding-info"], r"JS:\*fib "),
    ([], r"JIT_(node|MainThread)_node"),
])
def test_node(tmp_path, flags, name):
    _, stacks = profile(tmp_path, [need_program("node"), *flags, WORKLOADS / "mixed.js"],
                        "--no-runtimes")
    assert share_reaching_root(stacks) >= 0.99
    assert under(stacks, rf"node::Start;.*;{name}") > 0.2


def test_java(tmp_path):
    _, stacks = profile(tmp_path, prepare_workload("java", tmp_path))
    assert share_reaching_root(stacks) >= 0.99
    assert under(stacks, r"JavaMain;.*Sorter\.fill") > 0.1


@pytest.mark.parametrize("option", ["perf", "perf_jit"])
def test_cpython_names_python_functions_among_its_own(tmp_path, option):
    python = need_conda("python") / "bin" / "python3"
    trace, stacks = profile(tmp_path, [python, "-X", option, SOURCES / "hot.py"], "--no-runtimes")
    assert share_reaching_root(stacks) >= 0.99
    assert report(trace)["stacks"]["complete"] >= 0.95 * sum(stack.count for stack in stacks)
    assert under(stacks, r"^_start;.*;py::outer:.*;py::hot:[^;]*;_PyEval_EvalFrameDefault") > 0.7


@pytest.fixture(scope="module")
def dotnet_program(tmp_path_factory):
    """The compiler is run directly, since "dotnet build" would look for packages online."""
    root = need_conda("dotnet-sdk") / "lib" / "dotnet"
    directory = tmp_path_factory.mktemp("dotnet")
    runtime = max((root / "shared" / "Microsoft.NETCore.App").iterdir())
    libraries = [f"-r:{runtime}/System.{name}.dll" for name in ("Private.CoreLib", "Runtime",
                                                                "Console")]
    run(root / "dotnet", max(root.glob("sdk/*/Roslyn/bincore/csc.dll")), "-nologo", "-optimize",
        *libraries, f"-out:{directory}/Hot.dll", SOURCES / "Hot.cs",
        env={**os.environ, "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"})
    (directory / "Hot.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {
        "framework": {"name": "Microsoft.NETCore.App", "version": runtime.name},
        "configProperties": {"System.Globalization.Invariant": True}}}))
    return [root / "dotnet", directory / "Hot.dll"]


@pytest.mark.parametrize("setting, name", [
    ("0", r"JIT_dotnet_dotnet"), ("2", r"Hot::Spin"), ("3", r"Hot::Spin"),
], ids=["nothing", "jitdump", "map"])
def test_dotnet(tmp_path, dotnet_program, setting, name):
    # .NET 10 abandons its jitdump at the first block of stubs, unless it leaves stubs out.
    _, stacks = profile(tmp_path, dotnet_program, DOTNET_PerfMapEnabled=setting,
                        DOTNET_PerfMapStubGranularity="4")
    assert share_reaching_root(stacks) >= 0.95
    assert under(stacks, rf"coreclr_execute_assembly;.*{name}") > 0.5


@pytest.mark.parametrize("part, flags", [
    ("pure.go", []),
    ("pure.go", ["-ldflags=-s -w"]),
    ("cgo.go", []),
    ("cgo.go", ["-buildmode=pie", "-ldflags=-s -w"]),
], ids=["plain", "stripped", "cgo", "cgo-stripped-pie"])
def test_go(tmp_path, part, flags):
    program = build_go(tmp_path, part, *flags, CGO_CFLAGS="-O2 -g -fno-omit-frame-pointer")
    trace, stacks = profile(tmp_path, [program])
    assert share_reaching_root(stacks) >= 0.98
    hot = [stack for stack in stacks if stack.user[-1:] == ("main.hot",)]
    assert under(hot, r"^runtime\.goexit;.*main\.worker;(main\.descend;){101}main\.hot$") > 0.99
    assert under(folded(trace, "--inline"), r"main\.descend;main\.hot;main\.mix") > 0.1
    if part == "cgo.go":
        leaf = r"routines\+0x\w+" if flags else "spin_in_c"
        assert under(stacks, rf"main\.worker;main\.foreign;.*runtime\.asmcgocall;.*{leaf}$") > 0.05


def test_c_code_without_frame_pointers_never_gets_a_wrong_goroutine(tmp_path):
    _, stacks = profile(tmp_path, [build_go(tmp_path, "cgo.go", CGO_CFLAGS="-O2 -g")])
    in_c = [stack for stack in stacks if "spin_in_c" in stack.user]
    assert share(in_c, lambda stack: stack.has("main.worker", "main.foreign")
                 or (stack.mark, stack.user[0]) == ("[truncated]", "runtime.asmcgocall")) == 1


def emulate(*command):
    libc = run(need_program("aarch64-linux-gnu-gcc"), "-print-file-name=libc.so.6").stdout.strip()
    return [need_conda("qemu-execve-aarch64") / "bin" / "qemu-execve-aarch64", "-L",
            Path(libc).resolve().parents[1], *command]


@pytest.mark.parametrize("names", ["-perfmap", "-jitdump"])
def test_qemu_guest_code_is_named_through_the_guests_files(tmp_path, names):
    guest = compile_workload("image/guest.c", tmp_path, "-lm", compiler="aarch64-linux-gnu-gcc")
    trace, stacks = profile(tmp_path, emulate(names, guest))
    assert share_reaching_root(stacks) >= 0.99
    assert under(stacks, r";__libc_start_main;[^[]*;scramble_\[j\]$") > 0.1
    rows = {(row["name"], row["module"]) for row in report(trace)["rows"]}
    assert {("scramble", "guest [emulated]"), ("cbrt", "libm.so.6 [emulated]")} <= rows
    modules = {row["name"] for row in report(trace, "--by", "module")["rows"]}
    assert {"libm.so.6 [emulated]", "qemu-execve-aarch64"} <= modules


def test_a_jit_inside_qemu_is_emulated_too(tmp_path):
    guest = compile_workload("image/minijit.c", tmp_path, compiler="aarch64-linux-gnu-gcc")
    trace, _ = profile(tmp_path, emulate("-perfmap", guest, "anon", "none", "400"))
    hottest = max(report(trace)["rows"], key=lambda row: row["self"])
    assert re.fullmatch(r"JIT_.+_qemu-execve-aarch64 \[emulated\]", hottest["name"])
    assert hottest["module"] == hottest["name"]


def test_dart_functions_have_names_and_whole_stacks(tmp_path):
    _, stacks = profile(tmp_path, prepare_workload("dart", tmp_path))
    assert share_reaching_root(stacks) >= 0.995
    assert under(stacks, r"stub InvokeDartCode;.*Compiler\.") > 0.3


def test_dart_chains_do_not_stop_at_127_frames(tmp_path):
    _, stacks = profile(tmp_path, prepare_workload("dart", tmp_path), "--call-graph", "fp")
    assert share(stacks, lambda stack: len(stack.user) > 130) > 0.01
    assert not [stack for stack in stacks if stack.mark and 126 <= len(stack.user) <= 128]
