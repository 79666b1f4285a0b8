# SPDX-License-Identifier: GPL-2.0-only
"""libtracedec as its users meet it: headers, exported names, and the example."""

import re

import pytest

from support import BUILD, ROOT, need_privilege, need_program, parse_folded, run, share

HEADERS = sorted((ROOT / "include" / "tracedec").glob("*.h"))
EXAMPLE = ROOT / "Documentation" / "examples" / "game_loop.c"


def symbols(*arguments):
    lines = run(need_program("nm"), *arguments).stdout.splitlines()
    return {line.split()[-1].partition("@")[0] for line in lines if re.search(r" [TDBRUW] ", line)}


def declared_functions():
    text = "".join(re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.S) for header in HEADERS)
    return set(re.findall(r"\b(tracedec_\w+)\(", text))


@pytest.mark.parametrize("language, standard", [("c", "c99"), ("c++", "c++11")])
def test_each_header_stands_alone(language, standard):
    run(need_program("gcc"), "-x", language, f"-std={standard}", "-Wall", "-Wextra", "-Werror",
        "-pedantic", "-fsyntax-only", "-I", ROOT / "include", *HEADERS)


def test_a_cxx_program_links_with_every_function(tmp_path):
    source = tmp_path / "all.cc"
    source.write_text("".join(f"#include <tracedec/{header.name}>\n" for header in HEADERS)
                      + "".join(f"auto *use_{name} = {name};\n" for name in declared_functions())
                      + "int main() {}\n")
    run(need_program("g++"), "-I", ROOT / "include", "-o", tmp_path / "all", source, "-L", BUILD,
        "-ltracedec")


def test_both_libraries_export_the_declared_functions_and_nothing_else():
    assert symbols("-D", "--defined-only", BUILD / "libtracedec.so") == declared_functions()
    assert symbols("-g", "--defined-only", BUILD / "libtracedec.a") == declared_functions()


def test_the_library_never_prints_or_exits_by_itself():
    used = symbols("-D", "--undefined-only", BUILD / "libtracedec.so")
    assert "malloc" in used
    assert not used & {"stdout", "stderr", "printf", "puts", "perror", "exit", "abort", "err"}


def test_the_example_explains_its_slow_frames(tmp_path):
    need_privilege()
    assert len(EXAMPLE.read_text().splitlines()) < 100
    game = tmp_path / "game_loop"
    run(need_program("gcc"), "-O2", "-fno-ipa-cp", "-I", ROOT / "include", "-o", game, EXAMPLE,
        "-L", BUILD, "-ltracedec", f"-Wl,-rpath,{BUILD}")
    _, *parts = re.split(r"^frame (\d+) took .*\n", run(game).stdout, flags=re.M)
    frames = {int(number): [stack for stack in parse_folded(text) if "main" in stack.frames]
              for number, text in zip(parts[::2], parts[1::2])}
    for number in (49, 99, 149):
        assert share(frames[number], lambda stack: "find_paths" in stack.frames) > 0.5
    for number in (69, 139):
        assert share(frames[number], lambda stack: "usleep" in stack.frames) > 0.5
