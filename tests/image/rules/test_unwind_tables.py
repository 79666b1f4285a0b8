# SPDX-License-Identifier: GPL-2.0-only
"""The rules of an image, against readelf's reading of the same tables."""

import random
import re

import pytest
from support.image_probe import functions, probe, rules, system_library
from support import compile_workload, need_program, run

X86 = "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15".split()
NUMBERS = {**{name: number for number, name in enumerate(X86)},
           **{f"x{number}": number for number in range(31)}, "sp": 31}
ARM64_GCC = "aarch64-linux-gnu-gcc"
EH_FRAME, DEBUG_FRAME, CONVENTION, SFRAME = "0", "1", "5", "6"


def rows_by_readelf(path):
    """(address, function start, function end, {column: cell}) for each row of the tables."""
    text = run(need_program("readelf"), "--debug-dump=frames-interp,no-follow-links", path).stdout
    for start, end, body in re.findall(r" FDE cie=\w+ pc=(\w+)\.\.(\w+)\n(.+?)\n\n", text, re.S):
        head, *lines = re.sub(r" \(\w+\)", "", body).split("\n")
        if head.split()[:1] != ["LOC"]:
            continue
        rows = {int(line.split()[0], 16): dict(zip(head.split()[1:], line.split()[1:]))
                for line in lines}
        yield from ((address, int(start, 16), int(end, 16), cells)
                    for address, cells in rows.items() if address < int(end, 16))


def expected_value(cell):
    """A cell in the probe's words, or None where the register is not saved."""
    if cell[0] == "c":
        return f"*{cell}"
    if cell[0] == "v" and cell != "vexp":
        return f"c{cell[1:]}"
    return f"{cell}+0" if cell[0] == "r" else None


def compare_with_readelf(path, origin=EH_FRAME):
    rows = list(rows_by_readelf(path))
    # The last byte of each row too, and in no order, so that no answer leans on the one before.
    rows += [(after[0] - 1, *row[1:3], dict(row[3])) for row, after in zip(rows, rows[1:])
             if row[1] == after[1]]
    random.Random(1).shuffle(rows)
    compared = 0
    for (address, start, end, cells), rule in zip(rows, rules(path, [row[0] for row in rows])):
        where = f"{address:x}: {cells} and {rule}"
        assert rule, where
        if rule["origin"] == CONVENTION or {"exp", "vexp"} & set(cells.values()):
            continue
        assert (rule["start"], rule["end"]) == (f"{start:x}", f"{end:x}"), where
        base, offset = re.fullmatch(r"(\w+)([-+]\d+)", cells.pop("CFA")).groups()
        assert rule["cfa"] == f"r{NUMBERS[base]}{offset}", where
        return_address = expected_value(cells.pop("ra", "u"))
        # readelf does not print the column. arm64's rawmemchr keeps its return address in x15.
        unsaved = ["u", "r30+0", "r15+0"]
        assert rule["ra"] in ([return_address] if return_address else unsaved), where
        saved = {f"r{NUMBERS[name]}": expected_value(cell) for name, cell in cells.items()
                 if name in NUMBERS and expected_value(cell)}
        assert {key: rule[key] for key in rule if key[1].isdigit()} == saved, where
        compared += rule["origin"] == origin
    return compared


@pytest.mark.parametrize("compiler", ["gcc", ARM64_GCC])
def test_every_row_of_the_c_library_is_what_readelf_reads(compiler):
    assert compare_with_readelf(system_library("libc.so.6", compiler)) > 10000


@pytest.mark.parametrize("compiler, flags, origin", [
    ("gcc", ["-fuse-ld=lld"], EH_FRAME),
    ("gcc", ["-Wl,--no-eh-frame-hdr"], EH_FRAME),
    ("gcc", ["-fno-asynchronous-unwind-tables"], DEBUG_FRAME),
    ("gcc", ["-fno-asynchronous-unwind-tables", "-gz"], DEBUG_FRAME),
    (ARM64_GCC, ["-mbranch-protection=pac-ret+b-key"], EH_FRAME),
    (ARM64_GCC, ["-mbranch-protection=pac-ret", "-fno-asynchronous-unwind-tables",
                 "-fno-unwind-tables"], DEBUG_FRAME),
])
def test_tables_are_read_however_they_are_linked(tmp_path, compiler, flags, origin):
    if "-fuse-ld=lld" in flags:
        need_program("ld.lld")
    program = compile_workload("image/shapes.c", tmp_path, *flags, compiler=compiler)
    assert compare_with_readelf(program, origin) >= 8


@pytest.mark.parametrize("compiler", ["gcc", ARM64_GCC])
def test_sframe_gives_the_rule_where_there_is_no_other_table(tmp_path, compiler):
    tools = compiler.removesuffix("gcc")
    if "--gsframe" not in run(need_program(f"{tools}as"), "--help").stdout:
        pytest.skip("this assembler cannot write SFrame")
    program = compile_workload("image/shapes.c", tmp_path, "-Wa,--gsframe", compiler=compiler)
    start, size = functions(program)["main"]
    expected = rules(program, range(start, start + size, 4))
    run(f"{tools}objcopy", "--rename-section", ".eh_frame=.gone", "-R", ".eh_frame_hdr", program)
    found = rules(program, range(start, start + size, 4))
    assert {rule["origin"] for rule in found} == {SFRAME}
    assert len({rule["cfa"] for rule in found}) > 1
    assert [(rule["cfa"], rule["ra"]) for rule in found] == \
        [(rule["cfa"], rule["ra"]) for rule in expected]


def test_lazy_binding_on_arm64_gives_back_what_the_plt_pushed():
    loader = system_library("ld-linux-aarch64.so.1", ARM64_GCC)
    rows = [row for row in rows_by_readelf(loader) if row[3].get("ra") == "c+8"]
    if not rows:
        pytest.skip("this C library counts the push itself")
    _, start, end, _ = rows[0]
    found = rules(loader, range(start, end, 4))
    assert {rule["r31"] for rule in found} == {"c+16"}
    assert found[-1]["ra"] == "r30+0"


def test_the_signal_trampoline_restores_every_register_from_the_stack():
    libc = system_library("libc.so.6")
    address = next(row[0] for row in rows_by_readelf(libc) if row[3].get("ra") == "exp")
    rule, = rules(libc, [address + 1])
    # The offsets of struct ucontext_t's gregs[REG_RSP], [REG_RIP] and [REG_RBP].
    assert (rule["signal"], rule["cfa"], rule["ra"], rule["r6"]) == (
        "1", "*r7+160", "*r7+168", "*r7+120")


@pytest.mark.parametrize("flags", [[], ["-fuse-ld=lld"], ["-fcf-protection", "-Wl,-z,ibtplt"]])
def test_a_plt_rule_counts_the_pushes_before_it(tmp_path, flags):
    if "-fuse-ld=lld" in flags:
        need_program("ld.lld")
    program = compile_workload("image/shapes.c", tmp_path, *flags)
    listing = run(need_program("objdump"), "-d", "-j", ".plt", program).stdout
    expected, depth = {}, 16
    for address, mnemonic in re.findall(r"^ *(\w+):\t[\w ]+\t(?:bnd )?(\w+)", listing, re.M):
        address = int(address, 16)
        if expected and address % 16 == 0:
            depth = 8
        expected[address] = f"r7+{depth}"
        depth += 8 * mnemonic.startswith("push")
    assert set(expected.values()) == {"r7+8", "r7+16", "r7+24"}
    assert [rule["cfa"] for rule in rules(program, list(expected))] == list(expected.values())


@pytest.mark.parametrize("compiler", ["gcc", ARM64_GCC])
def test_only_a_program_or_the_loader_has_an_entry(tmp_path, compiler):
    program = compile_workload("image/shapes.c", tmp_path, compiler=compiler)
    symbols = functions(program)
    assert probe("roles", program, [symbols["_start"][0] + 8, symbols["main"][0]]) == [" entry", ""]
    library = compile_workload("image/shapes.c", tmp_path / "lib.so", "-shared", "-fPIC",
                               "-Wl,-e,exported", compiler=compiler)
    assert probe("roles", library, [functions(library)["exported"][0]]) == [""]
