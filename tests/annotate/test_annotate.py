# SPDX-License-Identifier: GPL-2.0-only
"""Lines and instructions, against the source, objdump, addr2line and perf annotate."""

import json
import os
import re
import shutil
from collections import Counter

import pytest

from support import WORKLOADS, need_conda, need_program, record, report, run, tracedec
from support.perf_tools import perf, perf_record
from support.script_text import APP, script_of

SOURCES = WORKLOADS / "annotate"
ROUNDS = "1000000"


def annotate(trace, function, *arguments):
    return json.loads(tracedec("annotate", trace, "--function", function, "--json",
                               *arguments).stdout)


def line_of(marker, name="lines.c"):
    lines = (SOURCES / name).read_text().split("\n")
    return name, next(number for number, text in enumerate(lines, 1) if f"{marker} */" in text)


def by_line(annotation):
    return {(os.path.basename(line["file"]), line["line"]): line for line in annotation["lines"]}


def objdump_addresses(binary, function, objdump="objdump"):
    text = run(objdump, "-d", "--no-show-raw-insn", f"--disassemble={function}", binary).stdout
    return [int(address, 16) for address in re.findall(r"(?m)^ +([0-9a-f]+):\t", text)]


def build(directory, *flags, compiler="gcc"):
    shutil.copytree(SOURCES, directory / "src")
    run(need_program(compiler), "-O2", "-o", directory / "lines", directory / "src/lines.c", *flags)
    return directory / "lines"


def recorded(directory, *flags):
    return record(directory / "t.tdc", [build(directory, *flags), ROUNDS], "-e", "cpu-clock:u",
                  backend="perf")


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("annotate"), "-g", "-fno-plt")


def test_lines_and_instructions_add_up_to_the_row_of_the_report(trace):
    rows = {row["name"]: row for row in report(trace)["rows"]}
    annotation = annotate(trace, "hot")
    assert sum(line["self"] for line in annotation["lines"]) == rows["hot"]["self"] > 0
    for weight in ("self", "total"):
        assert sum(insn[weight] for insn in annotation["instructions"]) == rows["hot"][weight]
    assert by_line(annotation)[line_of("CALL")]["total"] >= rows["callee"]["total"] > 0


def test_inlined_code_counts_for_the_line_that_called_it(trace):
    lines = by_line(annotate(trace, "hot"))
    inlined = sum(line["self"] for (name, _), line in lines.items() if name == "mix.h")
    call = lines[line_of("INLINED")]
    assert call["total"] - call["self"] == inlined > 0
    assert lines[line_of("MIX", "mix.h")]["inlined"] and not call["inlined"]


def test_an_inlined_function_has_only_its_own_instructions(trace):
    annotation = annotate(trace, "mix")
    assert {os.path.basename(insn["file"]) for insn in annotation["instructions"]} == {"mix.h"}
    assert sum(insn["self"] for insn in annotation["instructions"]) == \
        annotation["function"]["self"] > 0


def test_addresses_are_those_of_objdump_and_lines_those_of_addr2line(trace):
    instructions = annotate(trace, "hot")["instructions"]
    addresses = objdump_addresses(trace.parent / "lines", "hot")
    assert [insn["address"] for insn in instructions] == addresses
    places = run("addr2line", "-e", trace.parent / "lines", *map(hex, addresses)).stdout
    assert [f"{insn['file']}:{insn['line']}" for insn in instructions] == \
        [place.split()[0] for place in places.splitlines()]


def test_text_draws_jumps_and_names_targets(trace):
    text = tracedec("annotate", trace, "--function", "hot", "--asm").stdout
    assert re.search(r"(call|bl) \S+ <callee>", text) and re.search(r"<printf(@plt)?>", text)
    loops = re.findall(r"(?m) ([0-9a-f]+) +[| ]*,-*> .*\n(?:.*\n)*?.*`-+ +\S+ .*0x\1 <\+0x", text)
    assert loops, text
    assert "/* OWN */" in text and "Note" not in text


def test_source_that_is_missing_moved_or_newer_is_said_to_be_so(tmp_path):
    trace = recorded(tmp_path, "-g")
    (tmp_path / "src").rename(tmp_path / "moved")
    assert "missing" in annotate(trace, "hot")["problems"][0]
    assert by_line(annotate(trace, "hot"))[line_of("OWN")]["text"] is None
    found = annotate(trace, "hot", "--source-dir", tmp_path / "moved")
    assert "OWN" in by_line(found)[line_of("OWN")]["text"] and not found["problems"]
    source = tmp_path / "moved/lines.c"
    source.write_text(source.read_text().replace("OWN", "\x1b[2J"))
    text = tracedec("annotate", trace, "--function", "hot", "--source-dir", source.parent).stdout
    assert "newer than the binary" in text and "\\x1b[2J" in text and "\x1b" not in text


def test_code_without_lines_shows_its_instructions(tmp_path):
    text = tracedec("annotate", recorded(tmp_path), "--function", "hot").stdout
    assert "no source lines" in text and "<callee>" in text


@pytest.mark.parametrize("options", [("--inline",), ("--inline", "--no-memory")], ids=" ".join)
def test_a_pack_keeps_the_lines_without_the_binary(tmp_path, options):
    trace = recorded(tmp_path, "-g")
    expected = annotate(trace, "hot")
    tracedec("pack", trace, "-o", tmp_path / "pack.tdc", *options)
    (tmp_path / "lines").unlink()
    packed = annotate(tmp_path / "pack.tdc", "hot", "--asm")
    assert packed["lines"] == expected["lines"]
    if "--no-memory" in options:
        assert not packed["instructions"] and packed["problems"]
    else:
        assert packed["instructions"] == expected["instructions"]


def test_python_has_lines_and_says_that_it_has_no_instructions(tmp_path):
    script = tmp_path / "loop.py"
    script.write_text("def spin():\n    total = 0\n    for n in range(4000000):\n"
                      "        total += n * n % 7\n\nspin()\n")
    trace = record(tmp_path / "t.tdc", [need_conda("python") / "bin/python3", script])
    annotation = annotate(trace, "spin", "--asm", "--frames", "language")
    hottest = max(annotation["lines"], key=lambda line: line["self"])
    assert (hottest["line"], hottest["text"].strip()) == (4, "total += n * n % 7")
    assert "no instructions" in annotation["problems"][0]


def test_a_jitdump_gives_the_instructions_of_jit_code(tmp_path):
    script = tmp_path / "loop.js"
    script.write_text("function spinner(n) { let s = 0;"
                      " for (let i = 0; i < n; i++) s = (s * 31 + i)"
                      " | 0; return s; }\nfor (let i = 0; i < 3000; i++) spinner(50000);\n")
    trace = record(tmp_path / "t.tdc", [need_program("node"), "--perf-prof", script],
                   "--no-runtimes", cwd=tmp_path)
    row = next(row for row in report(trace)["rows"] if "spinner" in row["name"])
    instructions = annotate(trace, row["name"])["instructions"]
    assert sum(insn["self"] for insn in instructions) == row["self"] > 0


def perf_annotate(directory, symbol):
    """{address: samples}"""
    text = perf(directory, "annotate", "--stdio", "-n", "--no-source", "-s", symbol).stdout
    return {int(address, 16): int(count) for count, address in
            re.findall(r"(?m)^ +(\d+) +: +([0-9a-f]+):", text) if int(count)}


@pytest.mark.parametrize("compiler, source, symbol", [
    ("gcc", "lines.c", "hot"), ("g++", "sorter.cc", "hot"), ("rustc", "iterators.rs", "hot")])
def test_instructions_and_lines_agree_with_perf_annotate(tmp_path, compiler, source, symbol):
    optimise = "-O" if compiler == "rustc" else "-O2"
    run(need_program(compiler), optimise, "-g", "-o", tmp_path / "program", SOURCES / source)
    data = perf_record(tmp_path, "perf.data", "-e", "cpu-clock:u", "./program", ROUNDS)
    expected = perf_annotate(tmp_path, symbol)
    annotation = annotate(data, symbol)
    assert expected and expected == {insn["address"]: insn["self"]
                                     for insn in annotation["instructions"] if insn["self"]}
    places = run(need_program("llvm-addr2line"), "-e", tmp_path / "program", *map(hex, expected))
    lines = Counter()
    for place, count in zip(places.stdout.splitlines(), expected.values()):
        lines[os.path.basename(place.split()[0]).replace("?", "0")] += count
    ours = Counter()
    for line in annotation["lines"]:
        ours[f"{os.path.basename(line['file'])}:{line['line']}"] += line["self"]
    assert +ours == lines
    own = [line for line in annotation["lines"] if not line["inlined"]]
    assert sum(line["total"] for line in own) == annotation["function"]["total"]
    assert all(line["file"].endswith(source) for line in own)


def test_a_name_that_fits_none_or_several_gives_the_choices(tmp_path):
    trace = script_of({(APP, ("main", "parse@liba.so")): 1, (APP, ("main", "parse@libb.so")): 2,
                       (APP, ("main", "parser")): 1}, tmp_path / "t.txt")

    def refusal(*arguments):
        return tracedec("annotate", trace, *arguments, status=2).stderr

    assert "--module: parse in liba.so, parse in libb.so" in refusal("--function", "parse")
    assert "fits 3 functions" in refusal("--function", "pars")
    assert "no sample" in refusal("--function", "idle")
    assert "--function" in refusal()
    assert annotate(trace, "parse", "--module", "libb.so")["function"]["self"] == 2
