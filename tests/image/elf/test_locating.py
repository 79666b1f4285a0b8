# SPDX-License-Identifier: GPL-2.0-only
"""Binaries and debug files are found wherever they are kept, and a wrong one is never taken."""

import functools
import http.server
import itertools
import lzma
import os
import shutil
import threading
from types import SimpleNamespace

import pytest
from support.image_probe import build_id, functions, names, probe
from support import BUILD, compile_workload, need_program, run


def split(directory, *flags):
    """Builds a program, and from it a stripped copy and a debug file."""
    whole = compile_workload("image/shapes.c", directory / "whole", *flags)
    run(need_program("objcopy"), "--only-keep-debug", whole, directory / "shapes.debug")
    run(need_program("strip"), "-o", directory / "stripped", whole)
    return SimpleNamespace(whole=whole, stripped=directory / "stripped",
                           debug=directory / "shapes.debug", hidden=[functions(whole)["hidden"][0]])


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    files = split(tmp_path_factory.mktemp("built"))
    files.id = build_id(files.whole)
    files.id_path = f".build-id/{files.id[:2]}/{files.id[2:]}"
    return files


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    return split(tmp_path_factory.mktemp("other"), "-Dhidden=impostor", "-Wl,--defsym=hidden=main")


def place(source, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, path)
    return path


def test_a_file_with_another_build_id_gives_no_names(built, other):
    assert names(other.whole, built.hidden, built.id, state="mismatch") == [None]


def test_what_is_not_a_regular_file_is_missing(built, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    for path in (tmp_path / "fifo", tmp_path, "/dev/zero", tmp_path / "absent"):
        assert names(path, built.hidden, built.id, state="missing") == [None]


def test_what_is_not_elf_is_damaged(built, tmp_path):
    (tmp_path / "text").write_text("#!/bin/sh\n" * 20)
    assert names(tmp_path / "text", built.hidden, built.id, state="damaged") == [None]


@pytest.mark.parametrize("where", ["opt/app/shapes", "build/out/any name", "{id_path}"])
def test_a_binary_is_found_anywhere_under_the_sysroot(built, other, tmp_path, where):
    place(other.whole, tmp_path / "opt/app/shapes")
    place(built.debug, tmp_path / "a/debug file alone")
    place(built.whole, tmp_path / where.format(id_path=built.id_path))
    assert names("/opt/app/shapes", built.hidden, built.id, tmp_path) == ["hidden"]


def test_without_a_build_id_our_own_file_does_not_stand_in_for_the_sysroots(built, tmp_path):
    assert names(built.whole, built.hidden, "", tmp_path, state="missing") == [None]


def test_a_binary_is_found_in_the_cache_of_perf(built, tmp_path):
    place(built.whole, tmp_path / ".debug" / built.id_path / "elf")
    assert names("/opt/app/shapes", built.hidden, built.id, HOME=str(tmp_path)) == ["hidden"]


@pytest.mark.parametrize("where", ["usr/lib/debug/{id_path}.debug", "symbols/shapes.sym"])
def test_a_debug_file_is_found_by_build_id(built, tmp_path, where):
    assert names(built.stripped, built.hidden, built.id, tmp_path) == [""]
    place(built.debug, tmp_path / where.format(id_path=built.id_path))
    assert names(built.stripped, built.hidden, built.id, tmp_path) == ["hidden"]
    assert "shapes.c|" in probe("lines", built.stripped, built.hidden, built.id, tmp_path)[0]


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
@pytest.mark.parametrize("directory", [".", ".debug"])
def test_a_debug_link_is_followed_to_the_right_file_only(other, tmp_path, flags, directory):
    files = split(tmp_path, *flags)
    linked = place(files.stripped, tmp_path / "bin" / "shapes")
    run("objcopy", f"--add-gnu-debuglink={files.debug}", linked)
    place(other.debug, linked.parent / directory / "shapes.debug")
    assert names(linked, files.hidden) == [""]
    place(files.debug, linked.parent / directory / "shapes.debug")
    assert names(linked, files.hidden) == ["hidden"]


def test_debug_frame_is_taken_from_the_debug_file(tmp_path):
    files = split(tmp_path, "-fno-asynchronous-unwind-tables")
    assert probe("rule", files.stripped, files.hidden) == [""]
    run("objcopy", f"--add-gnu-debuglink={files.debug}", files.stripped)
    assert "cfa=r7+8" in probe("rule", files.stripped, files.hidden)[0]


def test_names_that_dwz_moved_to_a_supplement_are_found(built, tmp_path):
    copies = [place(built.whole, tmp_path / name) for name in ("one", "two")]
    run(need_program("dwz"), "-m", tmp_path / "common", "-M", "common", *copies)
    start, size = functions(built.whole)["hidden"]
    addresses = range(start, start + size)
    assert b"innermost" not in copies[0].read_bytes()
    assert probe("lines", copies[0], addresses) == probe("lines", built.whole, addresses)


def test_a_supplement_with_another_build_id_gives_no_names(built, tmp_path):
    copies = [place(built.whole, tmp_path / name) for name in ("one", "two")]
    common = tmp_path / "common"
    run(need_program("dwz"), "-m", common, "-M", common, *copies)
    common.write_bytes(common.read_bytes().replace(b"innermost", b"different")
                       .replace(bytes.fromhex(build_id(common)), bytes(20)))
    start, size = functions(built.whole)["hidden"]
    answers = "".join(probe("lines", copies[0], range(start, start + size)))
    assert "shapes.c" in answers and "different" not in answers


def test_libdw_running_out_of_memory_is_an_error_and_not_its_exit(tmp_path):
    if BUILD.name in ("address", "thread"):
        pytest.skip("a sanitizer must have malloc() for itself")
    scarce = compile_workload("image/scarce.c", tmp_path, "-shared", "-fPIC")
    program = compile_workload("image/shapes.c", tmp_path)
    for block in itertools.count(1):
        done = run(BUILD / "tests/image/probe", "lines", program, status=None,
                   input=f"{functions(program)['hidden'][0]:x}\n",
                   env={"LD_PRELOAD": str(scarce), "FAIL_BLOCK": str(block)})
        if not done.stderr:
            break
        assert (done.returncode, done.stdout, done.stderr) == (1, "loaded\n\n", "failed\n")
    assert block > 1 and done.returncode == 0


def test_minidebuginfo_gives_the_names_that_were_stripped(built, tmp_path):
    run("objcopy", "-S", "--keep-symbol=hidden", built.debug, tmp_path / "mini")
    packed = lzma.compress((tmp_path / "mini").read_bytes())
    for contents, name in ((packed, "hidden"), (packed[:-40], "")):
        (tmp_path / "mini.xz").write_bytes(contents)
        run("objcopy", f"--add-section=.gnu_debugdata={tmp_path}/mini.xz", built.stripped,
            tmp_path / "shapes")
        assert names(tmp_path / "shapes", built.hidden) == [name]


@pytest.fixture
def server(tmp_path):
    """A debuginfod server on loopback for the files under tmp_path/buildid."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.02,)).start()
        yield {"DEBUGINFOD_URLS": f"http://127.0.0.1:{listener.server_port}", "no_proxy": "*",
               "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache")}
        listener.shutdown()


def test_debuginfod_gives_a_missing_binary_and_its_symbols(built, tmp_path, server):
    place(built.stripped, tmp_path / "buildid" / built.id / "executable")
    place(built.debug, tmp_path / "buildid" / built.id / "debuginfo")
    assert names("/opt/app/shapes", built.hidden, built.id, **server) == ["hidden"]


def test_a_wrong_file_from_debuginfod_is_not_used(built, other, tmp_path, server):
    place(other.debug, tmp_path / "buildid" / built.id / "debuginfo")
    assert names(built.stripped, built.hidden, built.id, **server) == [""]
    assert (tmp_path / "cache" / built.id / "debuginfo").exists()
