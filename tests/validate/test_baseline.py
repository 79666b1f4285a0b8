# SPDX-License-Identifier: GPL-2.0-only
"""--baseline and --write-baseline."""

import pytest
from support.planted_faults import blamed, build_caller, build_library, validate

from support import run, tracedec

LATE_ROW = "wrong-rule cfa libfaults.so late_row\n"


@pytest.fixture
def library(tmp_path):
    return build_library(tmp_path)


@pytest.fixture
def baseline(library, tmp_path):
    tracedec("validate", library, "--write-baseline", tmp_path / "known")
    return tmp_path / "known"


def rebuild_elsewhere(directory):
    """The same functions at other addresses, in a file with a version in its name."""
    directory.mkdir()
    (directory / "padding.h").write_text(".text\n.skip 4112, 0\n")
    library = build_library(directory, "-include", directory / "padding.h")
    return library.rename(directory / "libfaults.so.1.2")


def test_a_baseline_survives_a_rebuild(baseline, tmp_path):
    assert LATE_ROW in baseline.read_text()
    result = validate(rebuild_elsewhere(tmp_path / "new"), "--baseline", baseline)
    assert {finding["known"] for finding in result["findings"]
            if finding["kind"] == "wrong-rule"} == {True}
    assert result["stale"] == []


def test_functions_without_a_name_are_known_by_their_code(library, tmp_path):
    def strip(path):
        run("objcopy", "--strip-all", "-R", ".dynsym", "-R", ".dynamic", path)
        return path

    tracedec("validate", strip(library), "--write-baseline", tmp_path / "known")
    assert "[code " in (tmp_path / "known").read_text()
    validate(strip(rebuild_elsewhere(tmp_path / "new")), "--baseline", tmp_path / "known")


def test_a_new_finding_fails(library, baseline):
    baseline.write_text(baseline.read_text().replace(LATE_ROW, ""))
    result = validate(library, "--baseline", baseline, status=1)
    assert [finding["function"] for finding in result["findings"] if finding["fails"]] == \
        ["late_row"]


def test_a_stale_entry_is_reported_and_dropped_and_comments_stay(library, baseline):
    commented = baseline.read_text().replace(LATE_ROW, "# harmless\n" + LATE_ROW)
    baseline.write_text(commented + "wrong-rule cfa libfaults.so frameless\n")
    assert [entry["function"] for entry in validate(library, "--baseline", baseline)["stale"]] == \
        ["frameless"]
    tracedec("validate", library, "--baseline", baseline, "--write-baseline", baseline)
    assert baseline.read_text() == commented


def test_the_baseline_of_a_binary_serves_for_stepping_too(library, baseline):
    result = validate("--step", "--module", "libfaults", "--baseline", baseline, "--",
                      build_caller(library), 1, "late_row")
    assert blamed(result, "wrong-rule") == ["late_row"]


def test_a_bad_line_is_named(library, tmp_path):
    (tmp_path / "known").write_text(LATE_ROW + "wrong-rule cfa\n")
    assert "known:2: " in \
        tracedec("validate", library, "--baseline", tmp_path / "known", status=2).stderr


def test_another_file_is_not_overwritten(library):
    before = library.read_bytes()
    assert "is no baseline" in \
        tracedec("validate", library, "--write-baseline", library, status=2).stderr
    assert library.read_bytes() == before
