# SPDX-License-Identifier: GPL-2.0-only
"""Each form of debug information gives what the plain form gives, or else a warning."""

import os
import re
import shutil

import pytest
from support import (TRACEDEC, WORKLOADS, compile_workload, folded, health_codes, need_program,
                     record, report, run, share, tracedec)
from support.image_probe import functions, probe

SOURCES = [WORKLOADS / "image" / "spinner.c", WORKLOADS / "image" / "shapes.c"]


def build(directory, compiler, *flags):
    """Links two units, so that the one that is asked about does not start its sections."""
    directory.mkdir()
    run(need_program(compiler), "-O2", "-g", *flags, "-c", "-Dmain=unused_main", SOURCES[0],
        cwd=directory)
    run(compiler, "-O2", "-g", *flags, "-c", SOURCES[1], cwd=directory)
    run(compiler, *flags, "-o", "program", "spinner.o", "shapes.o", cwd=directory)
    return directory / "program"


def lines_of(program):
    start, size = functions(program)["hidden"]
    answers = probe("lines", program, range(start, start + size))
    assert any(re.fullmatch(r"innermost\|.*\tbetween\|.*\t\|.*", answer) for answer in answers)
    # clang makes a path relative to the directory of the build if the two have a common parent.
    return [re.sub(r"/[^|]*", lambda path: os.path.normpath(path[0]), answer) for answer in answers]


@pytest.mark.parametrize("compiler, version, packager", [
    ("gcc", 4, "dwp"), ("gcc", 5, None), ("clang", 4, "llvm-dwp"), ("clang", 5, "llvm-dwp"),
])
def test_split_dwarf_is_read_after_it_has_moved(tmp_path, compiler, version, packager):
    program = build(tmp_path / "built", compiler, f"-gdwarf-{version}", "-gsplit-dwarf")
    if packager:
        run(need_program(packager), "-o", "program.dwp", "spinner.dwo", "shapes.dwo",
            cwd=program.parent)
        for path in program.parent.glob("*.dwo"):
            path.unlink()
    program.parent.rename(tmp_path / "moved")
    assert lines_of(tmp_path / "moved" / "program") == lines_of(
        build(tmp_path / "plain", compiler, f"-gdwarf-{version}"))


def test_compressed_sections_and_a_dwarf_5_supplement_are_read(tmp_path):
    program = build(tmp_path / "built", "gcc")
    for method in ("zstd", "zlib", "zlib-gnu"):
        run("objcopy", f"--compress-debug-sections={method}", program, tmp_path / method)
        assert lines_of(tmp_path / method) == lines_of(program)
    copies = [shutil.copy(program, tmp_path / name) for name in ("one", "two")]
    run(need_program("dwz"), "--dwarf-5", "-m", tmp_path / "common", *copies)
    assert lines_of(copies[0]) == lines_of(program)


@pytest.mark.parametrize("method", ["zstd", "zlib"])
def test_a_large_compressed_section_takes_memory_only_where_it_is_read(tmp_path, method):
    padding = tmp_path / "padding.s"
    padding.write_text('.section .debug_line\n.zero 80000000\n.section .note.GNU-stack,""\n')
    program = compile_workload("recording/split.c", tmp_path, padding)
    trace = record(tmp_path / "trace.tdc", [program])
    command = [TRACEDEC, "export", trace, "--inline", "--format", "script", "-j", 1]

    def decode(**variables):
        done = run("time", "-f", "%M", *command, env={**os.environ, **variables})
        return done.stdout, int(done.stderr.split()[-1]) * 1024

    plain, plain_peak = decode()
    assert "split.c:" in plain
    run("objcopy", f"--compress-debug-sections={method}", program)
    text, peak = decode()
    assert text == plain and peak < plain_peak + 40e6
    assert decode(TMPDIR=str(tmp_path / "missing"))[0] == plain


def record_split(directory, *flags):
    program = compile_workload("recording/split.c", directory, *flags)
    return program, record(directory / "trace.tdc", [program])


def test_debug_information_that_cannot_be_used_is_reported(tmp_path):
    program, trace = record_split(tmp_path, "-gsplit-dwarf")
    assert not any("debug" in code for code in health_codes(report(trace, "--inline")))
    for path in tmp_path.glob("*.dwo"):
        path.unlink()
    assert "debug-info-missing" in health_codes(report(trace, "--inline"))
    assert "debug-info-missing" not in health_codes(report(trace))
    (tmp_path / "junk").write_bytes(b"\xfe" * 64)
    run("objcopy", "--update-section", f".debug_info={tmp_path / 'junk'}", program)
    assert "debug-info-unreadable" in health_codes(report(trace, "--inline"))


@pytest.mark.parametrize("flag", ["-no-pie", "-fuse-ld=lld"])
def test_addresses_are_those_of_the_file_whatever_the_linker(tmp_path, flag):
    need_program("ld.lld")
    program, trace = record_split(tmp_path, flag)
    start, size = functions(program)["burn"]
    tracedec("export", trace, "--format", "pprof", "-o", tmp_path / "profile.pb.gz")
    for view, line in (("-disasm", r"[0-9a-f]+: "), ("-list", r"\d+:")):
        text = run(need_program("go"), "tool", "pprof", view, "burn",
                   tmp_path / "profile.pb.gz").stdout
        assert re.search(rf"^ +\d\S* +\d\S* +{line}", text, re.M), text
    program.unlink()
    assert share(folded(trace), lambda stack: any(
        int(address, 16) - start in range(size)
        for address in re.findall(r"^split\+(0x\w+)$", "".join(stack.user[-1:])))) > 0.8
