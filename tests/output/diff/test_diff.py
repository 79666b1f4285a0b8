# SPDX-License-Identifier: GPL-2.0-only
"""Comparisons of profiles that are drawn from known distributions, and of real rebuilds."""

import json
import os
import random
from collections import Counter

import pytest

from support import WORKLOADS, health_codes, record, report, run, tracedec
from support.script_text import (APP, HOSTILE_NAMES, IDLE, Script, frame_line, hostile_script,
                                 script_of)

# One function has a fifth of the samples, and 100 share the rest by Zipf's law.
TAIL = {f"f{rank}": 1 / rank for rank in range(2, 102)}


def shares(hot):
    return {"hot": hot, **{name: (1 - hot) * part / sum(TAIL.values())
                           for name, part in TAIL.items()}}


def draw(path, rng, weights, samples=2000):
    counts = Counter(rng.choices(list(weights), list(weights.values()), k=samples))
    return fixed(path, counts)


def fixed(path, counts):
    """Each key is a stack under main, joined by semicolons."""
    path.write_text("".join(("app 100/100 [000] 1000.000000: 1000000 cpu-clock:\n" + "".join(
        map(frame_line, reversed(["main", *stack.split(";")]))) + "\n") * count
        for stack, count in counts.items()))
    return path


def diff(*arguments):
    return json.loads(tracedec("diff", *arguments, "--json").stdout)


def significant(*arguments):
    return [row["name"] for row in diff(*arguments)["rows"] if row["significant"]]


def seeded_comparisons(directory, before, after):
    rng = random.Random(19)
    return [significant(draw(directory / "a", rng, shares(before)),
                        draw(directory / "b", rng, shares(after))) for _ in range(200)]


def test_one_distribution_seldom_differs_from_itself(tmp_path):
    assert sum(map(bool, seeded_comparisons(tmp_path, 0.2, 0.2))) <= 10


def test_growth_from_20_to_28_percent_is_found_alone(tmp_path):
    assert seeded_comparisons(tmp_path, 0.2, 0.28).count(["hot"]) >= 190


@pytest.fixture
def pair(tmp_path):
    return (fixed(tmp_path / "a", {"load;parse": 200, "save;parse": 200, "rest": 500, "old": 100}),
            fixed(tmp_path / "b", {"load;parse": 1000, "save;parse": 200, "rest": 500, "new": 300}))


def test_rows_have_shares_and_intervals_that_hold_the_change(pair):
    rows = {row["name"]: row for row in diff(*pair)["rows"]}
    assert [rows["parse"][key] for key in ("before", "after", "module")] == [40, 60, "app"]
    assert 10 < rows["parse"]["low"] < 20 < rows["parse"]["high"] < 30
    assert (rows["load"]["before_total"], rows["load"]["after_total"]) == (20, 50)
    assert (rows["old"]["after"], rows["new"]["before"]) == (0, 0)


def test_absolute_compares_time_and_not_shares(pair):
    assert "rest" in significant(*pair)
    assert set(significant(*pair, "--absolute")) == {"parse", "old", "new"}


def test_the_gate_fails_only_above_its_limit_and_only_for_growth(pair):
    assert "parse grew by 20.0" in tracedec("diff", *pair, "--fail-above", 19, status=1).stderr
    tracedec("diff", *pair, "--fail-above", 21)
    tracedec("diff", pair[0], pair[0], "--fail-above", 0)


def test_callers_show_which_path_grew(pair):
    callers = diff(*pair, "--callers", "parse", "--absolute")["callers"]
    assert {row["name"]: row["significant"] for row in callers if row["depth"] == 1} == \
        {"load": True, "save": False}


def test_folded_output_has_two_columns(pair):
    assert tracedec("diff", *pair, "--format", "folded").stdout.splitlines() == [
        "app;main;load;parse 200 1000", "app;main;new 0 300", "app;main;old 100 0",
        "app;main;rest 500 500", "app;main;save;parse 200 200"]


def test_the_spread_between_runs_counts_as_noise(tmp_path):
    def runs(side, *hot):
        return [word for count in hot for word in
                (f"--{side}", fixed(tmp_path / f"{side}{count}",
                                    {"hot": count, "b": 4000 - count}))]

    assert "hot" in significant(*runs("before", 990, 1000, 1010), *runs("after", 1290, 1300, 1310))
    assert not significant(*runs("before", 600, 1000, 1400), *runs("after", 900, 1300, 1700))


def test_blocked_time_is_compared_by_the_function_that_waited(tmp_path):
    def waits(path, lock_us):
        script = Script()
        script.switch(IDLE, APP)
        for _ in range(100):
            script.wait(("main", "lock", "read@libc.so.6", "schedule_[k]"), lock_us)
            script.wait(("main", "fetch", "read@libc.so.6", "schedule_[k]"), 1000)
        return script.write(path)

    assert significant(waits(tmp_path / "a", 1000), waits(tmp_path / "b", 5000), "--time",
                       "blocked", "--absolute") == ["lock"]


def test_clones_and_renamed_programs_are_matched(tmp_path):
    before = script_of({(APP, ("main@v1", "parse.isra.0@v1")): 500}, tmp_path / "a")
    after = script_of({(APP, ("main@v2", "parse.constprop.1@v2")): 500}, tmp_path / "b")
    assert [(row["name"], row["before"], row["after"]) for row in diff(before, after)["rows"]] == \
        [("parse", 100, 100), ("main", 0, 0)]


def test_traces_that_cannot_be_compared_give_the_cause(pair, tmp_path):
    faults = Script()
    faults.sample(("main",), 5, event="page-faults", period=1)
    assert "page-faults" in tracedec("diff", pair[0], faults.write(tmp_path / "f"), status=2).stderr
    assert "nothing to compare" in tracedec("diff", *pair, "--focus", "old", status=2).stderr
    assert "two traces" in tracedec("diff", pair[0], status=2).stderr


def test_names_stay_text(pair, tmp_path):
    text = tracedec("diff", pair[0], hostile_script(tmp_path / "h"), "--all").stdout
    assert "\x1b" not in text and HOSTILE_NAMES["quotes"] in text


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)], ids=["build ID", "none"])
def test_a_rebuild_does_not_cost_the_first_trace_its_names(tmp_path, flags):
    cached = {"env": {**os.environ, "TRACEDEC_BUILDID_DIR": str(tmp_path / "cache")}}
    for name, level in (("before", "-O2"), ("after", "-O1")):
        run("gcc", level, *flags, "-o", tmp_path / "lines", WORKLOADS / "annotate/lines.c")
        record(tmp_path / name, [tmp_path / "lines", 500000], backend="perf", **cached)
    assert "binary-mismatch" in health_codes(report(tmp_path / "before"))
    rows = json.loads(tracedec("diff", tmp_path / "before", tmp_path / "after", "--json",
                               **cached).stdout)["rows"]
    assert next(row for row in rows if row["name"] == "hot")["before_total"] > 90


def test_the_cache_is_bounded_and_can_be_declined(tmp_path):
    cached = {"env": {**os.environ, "TRACEDEC_BUILDID_DIR": str(tmp_path)}}
    run("gcc", "-O2", "-o", tmp_path / "lines", WORKLOADS / "annotate/lines.c")
    for age, name in enumerate(("elf-older", "elf-newer", "other")):
        with open(tmp_path / name, "w") as sparse:
            sparse.truncate(600 << 20)
        os.utime(tmp_path / name, (age, age))
    record(tmp_path / "t.tdc", [tmp_path / "lines", 200000], "-N", backend="perf", **cached)
    assert len(list(tmp_path.glob("elf-*"))) == 2
    record(tmp_path / "t.tdc", [tmp_path / "lines", 200000], backend="perf", **cached)
    names = {path.name for path in tmp_path.iterdir()}
    assert "elf-older" not in names and {"elf-newer", "other"} <= names
    assert len(list(tmp_path.glob("elf-*"))) > 1
