# SPDX-License-Identifier: GPL-2.0-only
"""What the function table of a stripped Go program gives, against the DWARF that was stripped."""

import re
from types import SimpleNamespace

import pytest
from support.image_probe import build_go, functions, names, probe, rules
from support import need_program, run


@pytest.fixture(scope="module", params=[("amd64", ""), ("arm64", "aarch64-linux-gnu-")],
                ids=["amd64", "arm64"])
def program(request, tmp_path_factory):
    machine, prefix = request.param
    whole = build_go(tmp_path_factory.mktemp("go"), "pure.go", GOARCH=machine)
    run(need_program(f"{prefix}strip"), "-o", f"{whole}.stripped", whole)
    return SimpleNamespace(whole=whole, stripped=f"{whole}.stripped", prefix=prefix,
                           symbols=functions(whole))


def test_functions_have_their_names(program):
    wanted = {name: start + size - 1 for name, (start, size) in program.symbols.items()
              if size and re.fullmatch(r"(main|runtime)\.[\w.()*]+", name)}
    assert len(wanted) > 500
    assert names(program.stripped, list(wanted.values())) == [
        name.removesuffix(".abi0") for name in wanted]


def test_frames_have_the_sizes_that_debug_frame_gives(program):
    table = run("readelf", "--debug-dump=frames-interp", program.whole).stdout
    rows = {int(address, 16): int(offset) for address, offset
            in re.findall(r"^(\w{16}) r?sp\+(\d+) ", table.split(" FDE ", 1)[1], re.M)}
    starts = {start for start, _ in program.symbols.values()}
    found = {address: int(rule["cfa"].split("+")[1])
             for address, rule in zip(rows, rules(program.stripped, list(rows))) if rule}
    assert len(found) > 2000 and starts & set(rows) <= set(found) | {0}
    assert found == {address: rows[address] for address in found}


def test_the_frame_pointer_is_in_the_frame_only_after_it_is_stored(program):
    start, size = program.symbols["main.worker"]
    listing = run(f"{program.prefix}objdump", "-d", f"--start-address={start}",
                  f"--stop-address={start + size}", program.whole).stdout
    store, after = re.search(r"(\w+):.*(?:push +%rbp|mov +%rbp,.*rsp|stur\tx29).*\n *(\w+):",
                             listing).groups()
    register = "r29" if program.prefix else "r6"
    found = rules(program.stripped, [int(store, 16), int(after, 16)])
    assert [register in rule for rule in found] == [False, True]


def test_inlined_functions_have_their_own_lines(program):
    start, size = program.symbols["main.hot"]
    source = open(probe("lines", program.stripped, [start])[0].split("|")[1]).read().split("\n")
    body = next(at for at, line in enumerate(source, 1) if "return (x ^" in line)
    call = next(at for at, line in enumerate(source, 1) if "x = mix(x)" in line)
    assert any(re.fullmatch(rf"main\.mix\|.*routines\.go\|{body}\t\|.*routines\.go\|{call}", answer)
               for answer in probe("lines", program.stripped, range(start, start + size)))
