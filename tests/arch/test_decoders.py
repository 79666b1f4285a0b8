# SPDX-License-Identifier: GPL-2.0-only
"""The decoders of the cross-compiled machines, against objdump's reading of their C library."""

import re
from typing import NamedTuple

import pytest

from support import BUILD, need_program, run

LINE = re.compile(r"^ *([0-9a-f]+):\t([0-9a-f ]+?) *\t([a-z]\S*)[ \t]*([^@#\n]*(?:#-?\d[^@\n]*)?)",
                  re.M)
ARM_NAMES = {"sl": "r10", "fp": "r11", "ip": "r12"}
CONDITION = "(eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)"


class Insn(NamedTuple):
    text: str
    size: int
    kind: str
    target: int
    sp_change: int
    written: set


def decode(machine, triplet, directory, *flags):
    """Yields (mnemonic, operands, size, ours) for a program with parts of the C library."""
    (directory / "main.c").write_text(
        "#include <stdio.h>\n#include <stdlib.h>\n"
        "int main(int n, char **v) { double d[600]; for (int i = 0; i < n; i++) d[i] = atof(v[i]);"
        'return n > 5 ? printf("%g %lld", d[n / 2] * n, (long long)n * rand()) : n / rand(); }')
    run(need_program(f"{triplet}-gcc"), "-O2", "-static", *flags, "main.c", cwd=directory)
    width = ["--insn-width=15"] * (machine == "i386")
    lines = LINE.findall(run(f"{triplet}-objdump", "-dj.text", *width, directory / "a.out").stdout)
    if machine in ("arm", "thumb"):
        lines = [line for line in lines if (len(line[1]) == 8) == (machine == "arm")]
    lines = list({line[1]: line for line in lines}.values())
    codes = [b"".join(bytes.fromhex(part)[::-1] for part in line[1].split()) for line in lines]
    output = run(BUILD / "tests/arch/decode", machine, input="".join(
        f"{line[0]} {code.hex(' ')}\n" for line, code in zip(lines, codes))).stdout
    assert len(lines) >= 300
    for line, code, answer in zip(lines, codes, output.splitlines(), strict=True):
        size, kind, target, sp_change, *written = answer.split()
        yield line[2], line[3].strip(), len(code), Insn(
            " ".join(line), int(size), kind, int(target), int(sp_change), set(written))


def check_target(operands, ours):
    target = re.search(r"([0-9a-f]+) <", operands)
    assert ours.target == (int(target[1], 16) if target else 0), ours


@pytest.mark.parametrize("machine", ["arm", "thumb"])
def test_arm_instructions_are_decoded_as_by_objdump(machine, tmp_path):
    for mnemonic, operands, size, ours in decode(machine, "arm-linux-gnueabihf", tmp_path, "-marm"):
        name = re.sub(r"\.[nw]$", "", mnemonic)
        registers = [ARM_NAMES.get(word, word) for word in re.findall(r"\w+", operands)]
        if re.fullmatch("it[te]*", name):
            continue
        assert ours.size == size, ours
        if re.fullmatch(f"b{CONDITION}?|blx?|cbn?z", name):
            check_target(operands, ours)
            assert (ours.kind == "call") == (name in ("bl", "blx")), ours
        elif name in ("push", "pop") or name in ("stmdb", "ldmia") and operands.startswith("sp!"):
            count = operands.partition("{")[2].count(",") + 1
            assert ours.sp_change == count * (4 if name in ("pop", "ldmia") else -4), ours
            assert (ours.kind == "return") == ("pc" in registers), ours
        elif re.fullmatch("(add|sub)w?", name) and re.fullmatch(r"sp, (sp, )?#\d+", operands):
            assert ours.sp_change == int(registers[-1]) * (1 if name[0] == "a" else -1), ours
        elif re.fullmatch("cmp|cmn|tst|teq|str[bhd]?", name) and not re.search(r"!|\],", operands):
            assert (ours.kind, ours.written) == ("other", set()), ours
        elif re.fullmatch("(mov[wt]?|mvn|add|sub|rsb|and|orr|eor|bic|ls[lr]|asr|mul|ml[as]|clz|"
                          "[us]xt[bh]|ubfx|ldr(s?[bh])?)s?", name) and registers[0] != "pc":
            based = {registers[1]} if re.search(r"!|\],", operands) else set()
            assert ours.written == {registers[0]} | based, ours


def test_riscv_instructions_are_decoded_as_by_objdump(tmp_path):
    for name, operands, size, ours in decode("riscv64", "riscv64-linux-gnu", tmp_path):
        first = operands.partition(",")[0]
        assert ours.size == size, ours
        if re.fullmatch(r"j|jal|b(eq|ne|lt|ge|gt|le)[uz]?", name):
            check_target(operands, ours)
            assert ours.kind == {"j": "jump", "jal": "call"}.get(name, "branch"), ours
        elif name in ("ret", "ecall", "jr", "jalr"):
            assert ours.kind == {"ret": "return", "ecall": "syscall", "jr": "jump",
                                 "jalr": "call"}[name], ours
        elif re.fullmatch("addi?", name) and re.fullmatch(r"sp,sp,-?\d+", operands):
            assert ours.sp_change == int(operands.split(",")[2]), ours
        elif re.fullmatch("f?s[bhwd]", name) or re.fullmatch(r"f[ast]\d+", first):
            assert not ours.written, ours
        elif re.fullmatch(r"[ast]\d+|ra", first) and not name.startswith("fs"):
            assert ours.written == {first}, ours


def test_i386_instructions_are_decoded_as_by_objdump(tmp_path):
    for name, operands, size, ours in decode("i386", "i686-linux-gnu", tmp_path):
        if name in ("push", "pop") and re.fullmatch("%e[a-d]x|%e[sd]i|%ebp", operands):
            assert ours.sp_change == (4 if name == "pop" else -4), ours
            assert ours.written == {"%esp", operands if name == "pop" else "%esp"}, ours
        elif name in ("jmp", "je", "jne") and "*" not in operands:
            check_target(operands, ours)
        elif name == "sub" and re.fullmatch(r"\$0x\w{1,4},%esp", operands):
            assert ours.sp_change == -int(operands[1:-5], 16), ours
        elif name == "mov" and re.search(",%e(..)$", operands):
            assert (ours.size, ours.written) == (size, {operands[-4:]}), ours
