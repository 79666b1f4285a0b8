# SPDX-License-Identifier: GPL-2.0-only
"""record --rotate: each file opens alone, and together they are the whole recording."""

import json
import re
import shutil
from collections import Counter

import pytest

from support import (compile_workload, folded, health_codes, need_privilege, record, report,
                     tracedec)


def numbered(base):
    return sorted(base.parent.glob(f"{base.name}.*"), key=lambda path: int(path.suffix[1:]))


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    return compile_workload("agent/load.c", tmp_path_factory.mktemp("load"))


@pytest.fixture(scope="module")
def rotated(tmp_path_factory, load):
    """The files of a program that is deleted as it starts, and how many samples were taken."""
    need_privilege()
    directory = tmp_path_factory.mktemp("rotation")
    shutil.copy(load, directory / "gone")
    script = f"{load} nap 900 & ./gone spin 1200 & sleep 0.1; rm gone; wait"
    done = tracedec("record", "--backend", "bpf", "--rotate", "250ms", "-o", "day.tdc", "--", "sh",
                    "-c", script, cwd=directory)
    return numbered(directory / "day.tdc"), int(re.search(r"(\d+) samples", done.stderr)[1])


def stacks(*arguments):
    return Counter({stack.frames: stack.count for stack in folded(*arguments, "--comm", "gone")})


def test_each_sample_is_in_exactly_one_file_with_its_names(rotated):
    files, taken = rotated
    assert len(files) >= 4 and sum(report(file)["total"] for file in files) == taken
    assert sum(map(stacks, files[2:]), Counter()) == stacks(*files[2:])
    for file in files[2:-1]:
        assert "file-truncated" not in health_codes(report(file))
        assert report(file, "--comm", "gone")["rows"][0]["name"] == "spin"


def test_the_files_are_one_trace_in_any_order(rotated, tmp_path):
    files, taken = rotated
    whole = report(*files)
    assert whole == report(*files[::-1], "-j", 1) and whole["total"] == taken
    assert (whole["start_ns"], whole["end_ns"]) == \
        (report(files[0])["start_ns"], report(files[-1])["end_ns"])
    assert sum(wait.count for wait in folded(*files, "--time", "blocked")
               if "nap" in wait.frames) > 890000
    assert json.loads(tracedec("info", *files, "--json").stdout)["samples"]["total"] == taken
    tracedec("pack", *files, "-o", tmp_path / "pack.tdc")
    assert stacks(tmp_path / "pack.tdc") == stacks(*files)
    tracedec("validate", *files)


def test_a_missing_file_is_told_of_and_adds_no_time(rotated):
    first, last = rotated[0][0], rotated[0][3]
    both = report(first, last)
    assert "files-missing" in health_codes(both)
    assert both["total"] == report(first)["total"] + report(last)["total"]
    assert both["scheduler"]["blocked_us"] == pytest.approx(
        report(first)["scheduler"]["blocked_us"] + report(last)["scheduler"]["blocked_us"], abs=5)


def test_files_that_are_no_one_trace_are_refused(rotated, tmp_path):
    first, second = rotated[0][:2]
    other = record(tmp_path / "other.tdc", ["true"])
    assert "overlap" in tracedec("report", first, first, status=2).stderr
    assert "same recording" in tracedec("report", first, other, status=2).stderr
    tracedec("export", first, second, "--format", "folded", "-o", second, status=2)
    assert report(second)["end_ns"]


def test_only_the_newest_files_of_this_recording_are_kept(tmp_path, load):
    (tmp_path / "t.tdc.7").write_text("earlier")
    record(tmp_path / "t.tdc", [load, "nap", 900], "--rotate", "100ms", "--max-files", 2,
           backend="perf")
    earlier, *kept = numbered(tmp_path / "t.tdc")
    assert earlier.read_text() == "earlier" and len(kept) == 2 and int(kept[0].suffix[1:]) > 8
    assert "files-missing" not in health_codes(report(*kept))


@pytest.mark.parametrize("options, cause", [
    (("--max-files", 2), "--rotate"), (("--rotate", "1s", "--keep", "1M"), "one of them"),
    (("--rotate", "1s", "-o", "-"), "numbered"), (("--rotate", "1ms"), "100ms")])
def test_options_that_do_not_fit_are_refused(tmp_path, options, cause):
    assert cause in tracedec("record", *options, "--", "true", cwd=tmp_path, status=2).stderr
