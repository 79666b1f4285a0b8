# SPDX-License-Identifier: GPL-2.0-only
"""The names and source lines of an image, against nm, objdump and addr2line."""

import random
import re

import pytest
from support.image_probe import functions, names, probe, system_library
from support import compile_workload, need_program, run


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    return compile_workload("image/shapes.c", tmp_path_factory.mktemp("shapes"), "-rdynamic")


def test_a_function_has_its_name_from_its_first_byte_to_its_last(shapes):
    start, size = functions(shapes)["hidden"]
    assert names(shapes, [start, start + size - 1]) == ["hidden", "hidden"]
    assert "hidden" not in names(shapes, [start - 1, start + size])


def test_of_several_names_the_plain_one_is_shown(shapes):
    assert names(shapes, [functions(shapes)["__exported"][0]]) == ["exported"]
    libc = system_library("libc.so.6")
    symbols = functions(libc, "-D", "--without-symbol-versions")
    wanted = ["malloc", "free", "read", "write", "fork"]
    assert names(libc, [symbols[name][0] for name in wanted]) == wanted


def test_assembly_without_a_size_runs_to_the_next_function(shapes):
    assert names(shapes, [functions(shapes)["sizeless"][0] + 4]) == ["sizeless"]


def test_stripped_code_has_the_bounds_of_its_function_and_no_neighbours_name(shapes, tmp_path):
    start, size = functions(shapes)["hidden"]
    run(need_program("strip"), "-o", tmp_path / "stripped", shapes)
    answers = probe("symbol", tmp_path / "stripped", [start, start + size - 1])
    assert answers == [f"{start:x} {size:x} "] * 2
    assert names(tmp_path / "stripped", [functions(shapes)["exported"][0]]) == ["exported"]


def test_an_exported_label_does_not_claim_the_stripped_code_after_it(shapes, tmp_path):
    run(need_program("strip"), "-o", tmp_path / "stripped", shapes)
    start = functions(shapes)["unexported"][0]
    assert names(tmp_path / "stripped", [start - 1, start]) == ["sizeless", None]


def test_a_file_without_section_headers_keeps_its_exported_names(shapes, tmp_path):
    data = bytearray(shapes.read_bytes())
    data[0x28:0x30] = bytes(8)  # e_shoff
    data[0x3c:0x40] = bytes(4)  # e_shnum, e_shstrndx
    (tmp_path / "bare").write_bytes(data)
    symbols = functions(shapes)
    assert names(tmp_path / "bare", [symbols["exported"][0], symbols["hidden"][0]]) == [
        "exported", ""]


def test_cpp_names_are_those_of_cxxfilt_without_parameters():
    library = system_library("libstdc++.so.6")
    spelled = {}
    for name, (start, size) in functions(library, "-D", "--without-symbol-versions").items():
        spelled.setdefault(start + size // 2, []).append(name)
    every = [name for aliases in spelled.values() for name in aliases]
    plain = dict(zip(every, run(need_program("c++filt"), "-p", "-i", input="\n".join(every))
                     .stdout.split("\n")))
    wrong = [(name, aliases) for name, aliases
             in zip(names(library, list(spelled)), spelled.values())
             if name not in [plain[alias] for alias in aliases]]
    assert len(spelled) > 3000 and not wrong


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []), ("gcc", ["-fuse-ld=lld"]), ("gcc", ["-Wl,-z,now"]), ("gcc", ["-no-pie"]),
    ("gcc", ["-fcf-protection", "-Wl,-z,ibtplt"]),
    ("aarch64-linux-gnu-gcc", []),
    ("aarch64-linux-gnu-gcc", ["-no-pie", "-Wl,-z,force-bti,-z,pac-plt"]),
])
def test_plt_stubs_have_the_names_that_objdump_gives_them(tmp_path, compiler, flags):
    if "-fuse-ld=lld" in flags:
        need_program("ld.lld")
    program = compile_workload("image/shapes.c", tmp_path, *flags, compiler=compiler)
    listing = run(need_program(compiler.replace("gcc", "objdump")), "-d", program).stdout
    stubs = {int(start, 16) + 4: name
             for start, name in re.findall(r"^(\w+) <(\w+@plt)>:", listing, re.M)}
    assert "puts@plt" in stubs.values()
    assert names(program, list(stubs)) == list(stubs.values())


@pytest.mark.parametrize("linker, flags", [
    ("mold", []), ("gold", []), ("lld", ["-Wl,-z,retpolineplt"]),
    ("lld", ["-Wl,-z,retpolineplt,-z,now"]),
])
def test_each_call_of_an_import_leads_to_its_stub(tmp_path, linker, flags):
    need_program(f"ld.{linker}")
    program = compile_workload("image/shapes.c", tmp_path, f"-fuse-ld={linker}", *flags)
    listing = run(need_program("objdump"), "--disassemble=main", program).stdout
    targets = [int(target, 16) for target in re.findall(r"\t(?:call|bl) +([0-9a-f]+) <", listing)]
    assert set(names(program, targets)) == {"exported", "getenv@plt", "strdup@plt", "free@plt"}


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []), ("gcc", ["-gz", "-gdwarf-4"]), ("gcc", ["-flto"]), ("clang", ["-gdwarf-4"]),
])
def test_inlined_functions_and_lines_are_those_of_addr2line(tmp_path, compiler, flags):
    program = compile_workload("image/shapes.c", tmp_path, "-rdynamic", *flags, compiler=compiler)
    addresses = [start + offset for name, (start, size) in functions(program).items()
                 if name in ("hidden", "exported", "main") for offset in range(size)]
    listing = run(need_program("addr2line"), "-aife", program, *map(hex, addresses)).stdout
    expected = []
    for block in re.split(r"^0x\w+\n", listing, flags=re.M)[1:]:
        frames = re.findall(r"(.*)\n.*:(\d+|\?).*\n", block)
        expected.append([(name if at < len(frames) - 1 else "", line.replace("?", "0"))
                         for at, (name, line) in enumerate(frames)])
    answers = [[frame.split("|") for frame in answer.split("\t")]
               for answer in probe("lines", program, addresses)]
    assert [[(name, line) for name, _, line in frames] for frames in answers] == expected
    assert ["innermost", "between", ""] in [[frame[0] for frame in frames] for frames in answers]
    assert all(frame[1].endswith("image/shapes.c") for frames in answers for frame in frames)


def test_split_dwarf_gives_inlined_functions(tmp_path):
    program = compile_workload("image/shapes.c", tmp_path, "-gsplit-dwarf")
    start, size = functions(program)["hidden"]
    assert any(re.fullmatch(r"innermost\|.*\tbetween\|.*\t\|.*", answer)
               for answer in probe("lines", program, range(start, start + size)))


def test_a_damaged_file_never_stops_the_reader(shapes, tmp_path):
    whole = shapes.read_bytes()
    start, size = functions(shapes)["hidden"]
    addresses = [*range(0x1000, 0x1100, 12), *range(start, start + size, 5)]
    chance = random.Random(1)
    for turn in range(60):
        data = bytearray(whole[:chance.randrange(len(whole))] if turn % 6 == 0 else whole)
        for _ in range(200):
            data[chance.randrange(len(data))] = chance.choice([0, 0xff, chance.randrange(256)])
        (tmp_path / "damaged").write_bytes(data)
        for question in ("symbol", "rule", "lines", "roles"):
            probe(question, tmp_path / "damaged", addresses, state=None)
