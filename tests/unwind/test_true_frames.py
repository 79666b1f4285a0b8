# SPDX-License-Identifier: GPL-2.0-only
"""No frame is false where unwind tables are missing, and a fiber's start is a root."""

import json
import os
import re
import shlex
import shutil
from collections import Counter
from pathlib import Path

import pytest
from support import perf_file as pf
from support.planted_faults import X86

from support import (WORKLOADS, compile_workload, folded, need_conda, need_program,
                     record, report, run, share, tracedec)

only_x86 = pytest.mark.skipif(not X86, reason="the program is written for x86-64")


def profile(directory, command, *flags, backend="perf", **options):
    trace = record(directory / "trace.tdc", command, "-F", 2999, *flags, cwd=directory,
                   backend=backend, **options)
    for row in report(trace, "--by", "process")["rows"]:
        for name in (f"perf-{row['pid']}.map", f"perfinfo-{row['pid']}.map",
                     f"jit-{row['pid']}.dump"):
            Path("/tmp", name).unlink(missing_ok=True)
    return trace


def profile_truth_program(directory, name, milliseconds, *flags, backend="perf", **options):
    command = run(WORKLOADS / "truth" / "prepare", name, cwd=directory, **options).stdout
    return profile(directory, [*shlex.split(command), milliseconds], *flags, backend=backend,
                   **options)


def paths(trace, pattern):
    """Counts the user stacks, each with its mark, that hold the pattern."""
    counts = Counter()
    for stack in folded(trace):
        path = ";".join(filter(None, (stack.mark, *stack.user)))
        if re.search(pattern, path):
            counts[path] += stack.count
    assert counts.total() >= 20
    return counts


def matching(counts, pattern):
    return sum(n for path, n in counts.items() if re.fullmatch(pattern, path)) / counts.total()


def blames(trace):
    findings = json.loads(tracedec("validate", trace, "--json").stdout)["findings"]
    return [finding for finding in findings if finding["kind"] == "wrong-rule"]


def test_musl_has_whole_stacks_without_stale_callers(tmp_path):
    need_program("musl-gcc")
    sorting = paths(profile_truth_program(tmp_path, "musl", 200), "qsort_r")
    unnamed = r"(;libc\.so\+0x\w+)"
    assert matching(sorting, rf"_start{unnamed};main;sorts;qsort_r{unnamed}*(;\w+)?") >= 0.95
    assert matching(sorting, rf"_start{unnamed};main;sorts;qsort_r.*") == 1


@only_x86
def test_stripped_assembly_is_unwound_by_its_instructions(tmp_path):
    stacks = paths(profile_truth_program(tmp_path, "assembly", 100), ";leaf$")
    assert matching(stacks, r"_start;.*;main;outer;enter_assembly(;libassembly[^;]*){2};leaf") == 1


def addresses(trace):
    """The stacks of a trace, leaf first, as text in which a mark is a pattern for any frames."""
    samples = tracedec("export", trace, "--format", "script").stdout.split("\n\n")
    frames = (re.findall(r"^\t *(\w+) (\[gap|\[truncated|\[broken)?", text, re.M)
              for text in samples)
    return ["".join(r"(\w+ )*" if mark else f"{address} " for address, mark in stack)
            for stack in frames if stack]


def test_instructions_give_the_same_stacks_as_unwind_tables(tmp_path):
    """An interpreter has large functions, jump tables and tail calls through pointers."""
    perl = shutil.copy(need_program("perl"), tmp_path)
    trace = profile(tmp_path, [perl, "-e", "for (1..8) { my %h; $h{$_ x 3} = 1 for 1..9000; "
                               r"s/(\d)1/x$1/g for sort { $a cmp $b } keys %h }"])
    by_tables = addresses(trace)
    run("objcopy", "-R", ".eh_frame", "-R", ".eh_frame_hdr", perl)
    assert report(trace)["stacks"]["recovered"] > 0.8 * len(by_tables)
    pairs = list(zip(addresses(trace), by_tables, strict=True))
    assert sum(ours == truth for ours, truth in pairs) >= 0.97 * len(pairs)
    assert all(ours == truth or re.fullmatch(ours, truth) for ours, truth in pairs)


def test_ucontext_fibers_are_complete(tmp_path):
    trace = profile_truth_program(tmp_path, "fibers", 100)
    stacks = paths(trace, "_fiber.*;leaf$")
    assert matching(stacks, r"[^;[]+;(first_fiber|second_fiber;middle);leaf") == 1
    assert not blames(trace)


@only_x86
@pytest.mark.parametrize("backend", ["perf", pytest.param("bpf", marks=pytest.mark.slow)])
def test_a_fiber_starts_at_a_root_and_a_second_stack_is_truncated(tmp_path, backend):
    trace = profile(tmp_path, [compile_workload("unwind/fibers.c", tmp_path)], backend=backend)
    assert set(paths(trace, "leaf$")) == {
        "returns_to_zero;leaf", "returns_to_function;leaf", "returns_to_filler;leaf",
        "on_main_stack;leaf", "bare_trampoline;after_trampoline;leaf",
        "described_trampoline;after_trampoline;leaf", "[truncated];call_on_stack;leaf"}
    assert not blames(trace)


@only_x86
def test_a_function_that_will_return_is_no_root(tmp_path):
    trace = profile(tmp_path, [compile_workload("unwind/fibers.c", tmp_path), "false_root"],
                    backend="bpf")
    stacks = [stack for stack in folded(trace) if "false_root" in stack.user]
    assert share(stacks, lambda stack: stack.reaches_root and stack.has("main", "false_root")) == 1
    assert report(trace)["stacks"]["recovered"] >= sum(stack.count for stack in stacks)


@pytest.mark.parametrize("function, mark", [
    ("entry_SYSCALL_64", "[truncated]"), ("do_exit", ""), ("bprm_execve", ""),
    ("ret_from_fork", "")])
def test_a_lost_user_half_has_a_mark(tmp_path, function, mark):
    text, identity = 0xffffffff81000000, bytes(range(20))
    cached = tmp_path / "[kernel.kallsyms]" / identity.hex()
    cached.mkdir(parents=True)
    (cached / "kallsyms").write_text(
        f"{text:x} T _text\n{text + 0x100:x} T {function}\n{text + 0x200:x} T next\n")
    records = [pf.mmap("[kernel.kallsyms]_text", text, 0, 2**32 - 1, 1 << 24, text, pf.KERNEL),
               pf.mmap("/missing", 0x1000, 0), pf.sample(1000, kernel=[text + 0x110])]
    path = tmp_path / "perf.data"
    path.write_bytes(pf.seekable_file(
        records, build_ids=pf.build_id("[kernel.kallsyms]", identity, pf.KERNEL)))
    stack, = folded(path, env={**os.environ, "PERF_BUILDID_DIR": str(tmp_path)})
    assert (stack.mark, stack.kernel, stack.user) == (mark, (function,), ())


@pytest.mark.runtimes
def test_java_without_frame_pointers_has_a_gap_and_its_native_callers(tmp_path):
    need_program("javac")
    trace = profile_truth_program(tmp_path, "java", 500, "--no-runtimes", backend="bpf")
    stacks = paths(trace, r"Chains\.leaf")
    native = r"[^[]*;JavaMain;[^[]*;JavaCalls::call_helper"
    assert matching(stacks, rf"{native}(;\[gap\]|;[^;]*_\[j\])*;[^;]*Chains\.leaf.*") >= 0.99
    assert not [path for path in stacks if re.search(r"(outer|middle)(A.*leafB|B.*leafA)", path)]
    warnings = {entry["code"]: entry["message"] for entry in report(trace)["health"]}
    assert "(Java)" in warnings["stack-gaps"] and "PreserveFramePointer" in warnings["stack-gaps"]


@pytest.mark.runtimes
def test_dotnet_keeps_the_caller_of_a_replaced_method(tmp_path):
    path = f"{need_conda('dotnet-sdk')}/lib/dotnet:{os.environ['PATH']}"
    trace = profile_truth_program(tmp_path, "dotnet", 500, env={**os.environ, "PATH": path})
    stacks = paths(trace, r"LeafA\(\)\[OptimizedTier1OSR\]")
    assert matching(stacks, r"[^[]*;[^;]*::Main[^;]*;[^;]*::OuterA[^;]*;[^;]*::LeafA[^;]*") >= 0.99


@pytest.mark.runtimes
def test_c_code_below_erlang_is_not_broken(tmp_path):
    run(need_program("erlc"), WORKLOADS / "unwind" / "md5.erl", cwd=tmp_path)
    trace = profile(tmp_path, "erl +S 1 +sbwt none +JPperf true -noshell -s md5 main".split())
    assert matching(paths(trace, "MD5Update"), r"\[broken\].*") == 0
    assert not blames(trace)
