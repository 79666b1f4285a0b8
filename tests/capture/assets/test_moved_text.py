# SPDX-License-Identifier: GPL-2.0-only
"""Code that is a copy or a part of a file has that file's names and rules."""

import subprocess
import zipfile

import pytest
from support import compile_workload, folded, need_privilege, record, share, tracedec
from support.image_probe import functions

ALIGNMENT = 16384


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    directory = tmp_path_factory.mktemp("moved_text")
    return (compile_workload("image/moved_text.c", directory),
            compile_workload("image/moved_text.c", directory / "libmoved.so", "-DLIBRARY",
                             "-shared", "-fPIC", "-fno-stack-protector"))


def share_named(trace):
    return share(folded(trace), lambda stack: stack.has("main", "entry", "middle", "burn")
                 and stack.reaches_root)


def test_text_in_anonymous_memory_keeps_its_names(built, tmp_path):
    assert share_named(record(tmp_path / "trace.tdc", [built[0], "copy", built[1]])) > 0.8


def test_other_code_in_the_place_of_text_does_not_get_its_names(built, tmp_path):
    stacks = folded(record(tmp_path / "trace.tdc", [built[0], "other", built[1]]))
    assert share(stacks, lambda stack: any("JIT_" in name for name in stack.user)) > 0.8
    assert not any({"entry", "middle", "burn"} & set(stack.user) for stack in stacks)


def test_text_that_moved_before_attaching_keeps_its_names(built, tmp_path):
    need_privilege()
    with subprocess.Popen([built[0], "wait", built[1]], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            tracedec("record", "-p", process.pid, "-d", "0.5", "-o", tmp_path / "trace.tdc")
        finally:
            process.kill()
    assert share_named(tmp_path / "trace.tdc") > 0.8


def test_a_library_in_an_archive_has_its_names_and_lines(built, tmp_path):
    program, library = built
    with zipfile.ZipFile(tmp_path / "app.zip", "w") as archive:
        member = zipfile.ZipInfo("lib/libmoved.so")
        member.extra = bytes(ALIGNMENT - zipfile.sizeFileHeader - len(member.filename))
        archive.writestr(member, library.read_bytes())
    trace = record(tmp_path / "trace.tdc", [program, "archive", tmp_path / "app.zip", ALIGNMENT,
                                            functions(library)["entry"][0]])
    script = tracedec("export", trace, "--format", "script").stdout
    assert "app.zip!/lib/libmoved.so" in script
    assert "burn.h" in tracedec("report", trace, "--inline", "--json").stdout
    (tmp_path / "app.zip").unlink()
    assert share_named(trace) > 0.8
