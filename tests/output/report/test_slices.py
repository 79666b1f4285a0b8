# SPDX-License-Identifier: GPL-2.0-only
"""--interval and --marks."""

import gzip
import json
import re

import pytest

from support.script_text import APP, IDLE, START_US, WORKER, Script, Thread
from support import cap_memory, compile_workload, record, report, tracedec

T0 = START_US * 1000
MS = 10**6
A, B, C = T0, T0 + 10 * MS, T0 + 30 * MS
END = T0 + 29 * MS


@pytest.fixture
def trace(tmp_path):
    """Runs for 4 ms, waits for 20, and runs for 5."""
    script = Script()
    script.switch(IDLE, APP)
    script.sample(("main", "before"), 4)
    script.wait(("main", "nap"), 20000)
    script.sample(("main", "after"), 5)
    script.switch(APP, IDLE)
    return script.write(tmp_path / "trace.txt")


def own(piece):
    return {row["name"]: row["self"] for row in piece["rows"] if row["self"]}


def with_marks(trace, content, *arguments, **options):
    marks = trace.with_name("marks")
    marks.write_bytes(content if isinstance(content, bytes) else content.encode())
    return tracedec("report", trace, "--marks", marks, *arguments, **options)


def test_a_wait_is_split_at_each_boundary(trace):
    slices = report(trace, "--interval", "10ms", "--time", "wall")["slices"]
    assert [(s["label"], s["start_ns"], s["end_ns"], s["samples"]) for s in slices] == [
        ("0", A, B, 4), ("1", B, B + 10 * MS, 0), ("2", B + 10 * MS, END, 5)]
    assert [own(s) for s in slices] == [
        {"before": 4000, "nap": 6000}, {"nap": 10000}, {"nap": 4000, "after": 5000}]


def test_slices_add_up_to_the_whole_report(trace):
    sliced, whole = report(trace, "--interval", "1.66ms"), report(trace)
    assert sum(piece["samples"] for piece in sliced["slices"]) == 9
    assert {key: sliced[key] for key in whole} == whole


def test_slices_keep_their_numbers_in_a_part_of_the_trace(trace):
    slices = report(trace, "--interval", "10ms", "--from", "15ms")["slices"]
    assert [(s["label"], s["start_ns"]) for s in slices] == [
        ("1", A + 15 * MS), ("2", A + 20 * MS)]


@pytest.mark.parametrize("content", [
    f"{A} one\n{B} two, too\n{C}\n",
    f"{A} one\r\n{B} two, too\r\n{C}\r\n",
    f"{A} one\r{B} two, too\r{C}",
    f"\ufeff{A} one\n\n  \n{B}\ttwo, too  \n# a comment\n{C}\n\n",
    f"Frame times\ntime_ns,label\n{A},one\n{B},\"two, too\"\n{C},\n,\n",
    f'"time";"label"\n"{A}";"one"\n"{B}";"two, too"\n"{C}";""\n',
    f"{C}\n{A} one\n{B} two, too\n",
    f"{A:,} one\n\"{B:,}\",two, too\n{C:,}\n",
    f"{A}.0,one\n{B}.0,two, too\n{C}.0\n",
    f"{A} one\r\n{B} two, too\r\n{C}\r\n".encode("utf-16"),
], ids=["plain", "crlf", "cr", "bom-and-blanks", "csv", "quoted", "unsorted", "thousands", "floats",
        "utf-16"])
def test_marks_are_read_however_they_were_saved(trace, content):
    slices = json.loads(with_marks(trace, content, "--json").stdout)["slices"]
    assert [(s["label"], s["start_ns"], s["end_ns"], own(s)) for s in slices] == [
        ("one", A, B, {"before": 4}), ("two, too", B, C, {"after": 5})]


@pytest.mark.parametrize("content, message", [
    ("", "has no marks"),
    (f"time\n{A}\n", "only one mark"),
    (f"{A}\n1000.25\n", 'line 2: "1000.25" does not start with a whole number'),
    ("1.0E+12\n1.1E+12\n", "line 1:"),
    (f"{A}\r\n{B}\r\noops\r\n", 'line 3: "oops"'),
    (f"-{A}\n{B}\n", "line 1:"),
    (f"{A}\n{2**64}\n", "line 2:"),
    ("\0\1\2", "is not text"),
    ("5\n9\n", f"run from 5 to 9 ns, but the trace from {A} to {END}"),
    (f"{T0 * 1000}\n{T0 * 1001}\n", f"run from {T0 * 1000} to {T0 * 1001} ns, but the trace from"),
])
def test_marks_that_cannot_be_used_say_why(trace, content, message):
    done = with_marks(trace, content, status=2)
    assert message in done.stderr and not done.stdout


def test_samples_outside_the_marks_are_accounted_for(trace):
    text = with_marks(trace, f"{B} \x1b[2J\n{C}\n{C + 10 * MS}\n{C + 20 * MS}\n").stdout
    assert "3 slices, 2 of them empty or outside the trace; 4 samples (44.4%) are in none" in text
    assert "\\x1b[2J" in text


def test_too_many_slices_are_refused_by_the_limit(trace):
    assert "limit of 2,000,000 slices" in tracedec("report", trace, "--interval", "1ns", status=2,
                                                   preexec_fn=cap_memory).stderr


@pytest.mark.parametrize("piece, count, limit", [(b"1\n" * 1000001, 2, "2000000 marks"),
                                                 (b" " * 2**20, 2000, "256 MiB")],
                         ids=["marks", "bytes"])
def test_a_marks_file_past_a_limit_is_refused_by_name(trace, piece, count, limit):
    done = tracedec("report", trace, "--marks", "-", input=gzip.compress(piece) * count, text=False,
                    status=2, preexec_fn=cap_memory)
    assert f"limit of {limit}" in done.stderr.decode()


def test_slow_frames_are_listed_with_their_causes_and_not_with_bystanders(tmp_path):
    script, marks, sleeper = Script(), "", Thread("app", 100, 102)
    script.switch(IDLE, APP)
    script.switch(sleeper, IDLE)
    script.switch(WORKER, IDLE, ("idle",))
    for frame in range(1, 360):
        marks += f"{script.now * 1000} frame {frame}\n"
        script.sample(("main", "render", "math"), 3)
        for step in range(12 if frame % 50 == 0 else 0):
            script.sample(("main", "slow", f"step{step}", "math"))
        if frame % 70 == 0:
            script.wait(("main", "lock", "futex_wait_[k]"), 9000, APP, WORKER, ("unlock",))
            script.switch(WORKER, IDLE, ("idle",))
    script.switch(IDLE, sleeper)
    text = with_marks(script.write(tmp_path / "trace.txt"), f"{marks}{script.now * 1000}\n").stdout

    ran = "app ran 12.00 ms more in slow < main"
    waited = "app waited 9.00 ms more for worker in lock < main"
    listed = {int(frame): [line.strip() for line in causes.splitlines()]
              for frame, causes in re.findall(r"frame (\d+) .*\n((?: {12}.*\n)*)", text)}
    assert listed == {n: [ran] * (n % 50 == 0) + [waited] * (n % 70 == 0)
                      for n in range(1, 360) if n % 50 == 0 or n % 70 == 0}
    assert "Length: least 3.00 ms, median 3.00 ms, 90% 3.00 ms, 99% 15.00 ms, most 24.00 ms" in text
    assert "(348 more, none above 3.00 ms)" in text


def test_a_recorded_game_loop_has_its_slow_frames_explained(tmp_path):
    with open(tmp_path / "marks", "w") as marks:
        trace = record(tmp_path / "trace.tdc", [compile_workload("frames.c", tmp_path)],
                       "--wait-stacks", "all", stdout=marks)
    parsed = report(trace, "--marks", tmp_path / "marks", "--all", "--time", "wall")
    causes = {entry["slice"] + 1: entry["causes"] for entry in parsed["slowest"]}
    for frame, piece in enumerate(parsed["slices"], 1):
        totals = {row["name"]: row["total"] for row in piece["rows"]}
        for name, every in (("rebuild_paths", 50), ("wait_for_assets", 70)):
            assert (name in totals) == (frame % every == 0), (frame, name)
            # On a loaded machine, waiting for a CPU may rightly be the only cause that matters.
            if frame % every == 0 and piece["end_ns"] - piece["start_ns"] < 120 * MS:
                assert any(name in cause["stack"] for cause in causes[frame]), causes[frame]
