# SPDX-License-Identifier: GPL-2.0-only
"""Public perf.data files and perf script dumps, against the counts of those who published them."""

import csv
import re
from collections import Counter

import pytest

from support.perf_tools import all_samples, by_stack
from support import ROOT, folded, health_codes, need_shared, report, tracedec

INDEX = ROOT.parent / "shared" / "corpus" / "SOURCES.tsv"


def sources(*kinds):
    """The files of these kinds that have samples, as test parameters."""
    if not INDEX.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason="../shared/corpus is not there"))]
    with INDEX.open() as lines:
        return [pytest.param(row, id=row["file"]) for row in csv.DictReader(lines, delimiter="\t")
                if row["kind"] in kinds and int(row["samples"])]


@pytest.mark.parametrize("source", sources("perf-script", "perf-data"))
def test_every_sample_is_counted_and_only_damage_is_reported(source):
    parsed = report(need_shared(f"corpus/{source['file']}"))
    assert all_samples(parsed) == int(source["samples"])
    assert sum(1 for event in parsed["events"] if event["samples"]) == int(source["events"])
    damage = health_codes(parsed) & {"lines-skipped", "file-truncated", "chunk-damaged"}
    if "malformed" in source["peculiarity"]:
        assert damage == {"lines-skipped"}
    elif "status text" in source["peculiarity"]:
        assert damage == {"chunk-damaged"}
    else:
        assert not damage


def plain(name):
    """A frame without what the collapsers and we spell differently."""
    name = re.sub(r"_\[[kji]\]$", "", name)
    if re.fullmatch(r"\[.*\]|\S+\+0x[0-9a-f]+|JIT_.*", name):
        return "?"
    if re.search(r"\$u7b\$|\$LT\$|{{", name):
        # One collapser finishes the demangling of Rust that old perf left half done.
        name = re.sub(r"\$\w+?\$|\W", "", re.sub(r"::h[0-9a-f]{16}$", "", name))
    name = re.sub(r"\((?!anonymous namespace\)).*", "", name)
    return re.sub(r"""^L(?=.*/)|["';:]""", "", name).strip()


@pytest.mark.parametrize("source", sources("expected"))
def test_folded_stacks_agree_with_the_collapsers(source):
    expected = Counter()
    for line in need_shared(f"corpus/{source['file']}").read_text().splitlines():
        names, _, count = line.rpartition(" ")
        thread, *frames = names.split(";")
        expected[(thread, *map(plain, frames))] += int(count)

    text = need_shared("corpus/" + re.search(r"perf-script/\S+\.txt", source["peculiarity"])[0])
    weight = "period" if "period sums" in source["peculiarity"] else "samples"
    events = [event["name"] for event in report(text)["events"]]
    ours = Counter()
    for event in events[:int(source["events"])]:
        for stack in folded(text, "--weight", weight, "--event", event):
            ours[(stack.thread.replace(" ", "_"), *map(plain, stack.frames))] += stack.count

    assert not expected - ours
    assert len(ours - expected) == ("one short" in source["peculiarity"])


@pytest.mark.parametrize("source", sources("perf-script", "perf-data"))
def test_our_script_export_imports_to_the_same_profile(source, tmp_path):
    trace = need_shared(f"corpus/{source['file']}")
    tracedec("export", trace, "--format", "script", "-o", tmp_path / "again.txt")
    assert (by_stack(folded(tmp_path / "again.txt", "--weight", "period"))
            == by_stack(folded(trace, "--weight", "period")))


def test_a_sample_without_a_call_chain_is_unchecked():
    parsed = report(need_shared("corpus/perf-data/armv7.data"))
    assert parsed["stacks"]["unchecked"] == parsed["samples"]["total"] > 0


def test_lost_and_throttle_records_reach_the_health_list():
    assert "throttled" in health_codes(report(need_shared("corpus/perf-data/hw-and-sw.data")))
    assert report(need_shared("corpus/perf-data/lost-samples.data"))["samples"]["lost"] == 2
