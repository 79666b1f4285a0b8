# SPDX-License-Identifier: GPL-2.0-only
"""Functions whose names collide are told apart, and no others are."""

import re

import pytest
from support import (WORKLOADS, compile_workload, folded, need_program, record, report, run,
                     tracedec)


@pytest.fixture(scope="module", params=["g++", pytest.param("clang++", marks=pytest.mark.slow)])
def trace(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("collisions")
    source = (WORKLOADS / "image" / "collisions.cc").read_text()
    (directory / "other.cc").write_text("#define OTHER_FILE\n" + source)
    program = compile_workload("image/collisions.cc", directory, directory / "other.cc",
                               f"-I{WORKLOADS / 'image'}", compiler=request.param)
    return record(directory / "trace.tdc", [program])


def paths_to_burn(trace, *arguments):
    return {stack.user[stack.user.index("main") + 1:stack.user.index(leaf)]
            for stack in folded(trace, *arguments) for leaf in stack.user
            if re.match(r"burn(_us)?\b", leaf) and "main" in stack.user}


def test_only_names_that_collide_get_parameters_or_a_place(trace):
    assert paths_to_burn(trace) == {
        (), ("parse(int)",), ("parse(int)", "parse(double)"), ("unique",), ("Table::find()",),
        ("Table::find() const",), ("Table::~Table [deleting]", "Table::~Table"),
        ("helper [collisions.cc]",), ("other_file",), ("other_file", "helper [other.cc]")}


def test_inlined_functions_are_told_apart(trace):
    paths = paths_to_burn(trace, "--inline")
    assert {("scale(int)",), ("scale(long)",), ("step [collisions.cc]",),
            ("other_file", "step [other.cc]"), ("unique",)} <= paths
    assert len({path for path in paths if len(path) == 1 and "operator()" in path[0]}) == 2


def test_callers_selects_all_of_a_name_or_one(trace):
    totals = {row["name"]: row["total"] for row in report(trace, "--all")["rows"]}

    def selected(name):
        text = tracedec("report", trace, "--callers", name).stdout
        return int(re.search(rf"([\d,]+)  {re.escape(name)}(  |$)", text, re.M)[1])

    assert selected("helper") == totals["helper [collisions.cc]"] + totals["helper [other.cc]"]
    assert selected("Table::find") == totals["Table::find()"] + totals["Table::find() const"]
    assert selected("parse(double)") == totals["parse(double)"]
    assert "recursive" not in tracedec("report", trace, "--callers", "parse(int)").stdout


@pytest.mark.slow
@pytest.mark.parametrize("split", ["off", "packed", "unpacked"])
def test_rust_instantiations_have_a_row_each(tmp_path, split):
    run(need_program("rustc"), "-O", "-g", f"-Csplit-debuginfo={split}",
        WORKLOADS / "image" / "instances.rs", cwd=tmp_path)
    trace = record(tmp_path / "trace.tdc", [tmp_path / "instances"])
    names = [row["name"] for row in report(trace, "--all")["rows"]]
    assert len([name for name in names if name.startswith("instances::checksum")]) == 2
    assert any("instances::mix" in stack.user for stack in folded(trace, "--inline"))
