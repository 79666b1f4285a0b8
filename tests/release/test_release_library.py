# SPDX-License-Identifier: GPL-2.0-only
"""A program that was built against a release keeps working with today's library."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support import BUILD, ROOT, need_program, run

HERE = Path(__file__).parent
LIBRARY = "libtracedec.so.0"


def abidiff(old, old_headers, new, new_headers):
    return run(need_program("abidiff"), "--no-added-syms", "--fail-no-debug-info",
               "--suppressions", HERE / "abi.suppr", "--drop-private-types", "--headers-dir1",
               old_headers, "--headers-dir2", new_headers, old, new, status=None)


def test_abidiff_finds_nothing_removed_or_changed(release):
    done = abidiff(release.build / LIBRARY, release.source / "include", BUILD / LIBRARY,
                   ROOT / "include")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("members, is_break", [
    ("long a; long b; long added;", False),
    ("long a; long added; long b;", True),
    ("long a;", True),
    ("int a; int b;", True),
])
def test_abidiff_allows_only_growth_at_the_end(tmp_path, members, is_break):
    sides = []
    for side, text in (("old", "long a; long b;"), ("new", members)):
        include = tmp_path / side
        include.mkdir()
        (include / "api.h").write_text(f"struct tracedec_row {{ {text} }};\n")
        (tmp_path / "api.c").write_text('#include "api.h"\n'
                                        "long get(struct tracedec_row *row) { return row->a; }\n")
        run("gcc", "-g", "-shared", "-I", include, "-o", f"{include}.so", tmp_path / "api.c")
        sides += [f"{include}.so", include]
    assert bool(abidiff(*sides).returncode) == is_break


def macros(include):
    text = run("gcc", "-E", "-dM", "-I", include, *include.glob("*/*.h")).stdout
    return set(re.findall(r"^#define (TRACE(?:DEC|CAP)_.*)", text, re.M))


def test_every_macro_keeps_its_definition(release):
    then = macros(release.source / "include")
    assert len(then) > 50
    assert then - macros(ROOT / "include") == set()


def test_a_program_of_the_release_prints_the_same_with_todays_library(release, tmp_path):
    client = tmp_path / "client"
    run("gcc", "-I", release.source / "include", "-o", client, HERE / "client.c", "-L",
        release.build, "-ltracedec")

    def output(library):
        shutil.copy(library, tmp_path)
        return run(client, release.stored / "bpf.tdc",
                   env={**os.environ, "LD_LIBRARY_PATH": str(tmp_path)}).stdout

    then = output(release.build / LIBRARY)
    assert "tiny:leaf tiny:descend" in then and "validation 0" in then and then.endswith("a?b\n")
    assert output(BUILD / LIBRARY) == then


def test_a_program_of_the_release_compiles_with_todays_headers():
    run("gcc", "-Wall", "-Werror", "-fsyntax-only", "-I", ROOT / "include", HERE / "client.c")
