# SPDX-License-Identifier: GPL-2.0-only
"""The exports for other programs, as those programs read them."""

import gzip
import json
import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.perf_tools import build_thread_workload, by_stack, perf_record
from support import WORKLOADS, folded, need_program, record, report, run, tracedec

FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
MEASURES = [(), ("--weight", "period"), ("--time", "blocked"), ("--time", "wall")]
HOSTILE = [b"</script><img src=x>", b"semi;colon", b'qu"ote\\', b"\x1b[31mred", b"bad\xff\xfe"]


def scheduled_text():
    """Two threads that take turns on a CPU, with samples of unequal periods."""
    def event(comm, tid, ms, name, details, *frames, period=1):
        lines = "".join(f"\t{0x1000 + i:16x} {frame}\n" for i, frame in enumerate(frames))
        return f"{comm} 100/{tid} [000] {5 + ms / 1000:.6f}: {period} {name}: {details}\n{lines}\n"

    main, kernel = "main (/opt/app)", "schedule ([kernel.kallsyms])"
    parts = []
    for start in range(0, 500, 50):
        parts.append(event("b", 101, start, "sched:sched_switch", "b:101 [1] S ==> a:100 [1]",
                           kernel, "wait_b (/opt/app)", main))
        parts += [event("a", 100, start + ms, "cpu-clock", "", leaf, main, period=period)
                  for ms, leaf, period in ((5, "hot (/opt/app)", 5000000),
                                           (10, "hot (/opt/app)", 5000000),
                                           (20, "script (/tmp/perf-100.map)", 10000000))]
        parts.append(event("a", 100, start + 29, "sched:sched_wakeup", "b:101 [1] CPU:000", main))
        parts.append(event("a", 100, start + 30, "sched:sched_switch", "a:100 [1] D ==> b:101 [1]",
                           kernel, "wait_a (/opt/app)", main))
    return "".join(parts)


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "perf.txt"
    path.write_text(scheduled_text())
    return path


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    directory = tmp_path_factory.mktemp("recording")
    build_thread_workload(directory)
    return perf_record(directory, "perf.data", "-e", "cpu-clock:u", "-F", 999, "-g", "./threads")


@pytest.fixture
def hostile(tmp_path):
    (tmp_path / "hostile.txt").write_bytes(b"".join(
        b"%s 7 1.0: cycles:\n\t10 %s (/opt/%s)\n\n" % (name, name, name) for name in HOSTILE))
    return tmp_path / "hostile.txt"


def pprof(source, directory, *arguments, measure=()):
    tracedec("export", source, "--format", "pprof", "-o", directory / "profile.pb.gz", *measure)
    return run(need_program("go"), "tool", "pprof", "-symbolize=none", *arguments,
               directory / "profile.pb.gz").stdout


@pytest.mark.parametrize("measure", MEASURES, ids=" ".join)
def test_pprof_gives_our_totals(trace, tmp_path, measure):
    unit = "us" if "--time" in measure else "ns" if measure else "count"
    table = pprof(trace, tmp_path, "-top", "-nodefraction=0", f"-unit={unit}", measure=measure)
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.*)$", table, re.M)
    leaves = Counter()
    for stack in folded(trace, *measure):
        leaves[re.sub(r"_\[.]$", "", stack.frames[-1])] += stack.count
    assert {name: (int(own), int(total)) for own, total, name in rows} == {
        row["name"]: (leaves[row["name"]], row["total"])
        for row in report(trace, *measure)["rows"]} != {}


def test_pprof_has_mappings_build_ids_and_labels(recording, tmp_path):
    program = recording.parent / "threads"
    identity = re.search(r"Build ID: (\w+)", run(need_program("readelf"), "-n", program).stdout)[1]
    assert re.search(rf"^1: \S+ {re.escape(str(program))} {identity}",
                     pprof(recording, tmp_path, "-raw"), re.M)

    tags = Counter()
    for count, value in re.findall(r"(\d+)\.0 \( *[\d.]+%\): (.*)",
                                   pprof(recording, tmp_path, "-tags", "-tagshow=verdict|thread")):
        tags[value] += int(count)
    expected = Counter(report(recording)["stacks"])
    for stack in folded(recording):
        expected[stack.thread] += stack.count
    assert tags == +expected


def test_pprof_has_the_start_time_and_the_first_line_of_each_function(recording, tmp_path):
    raw = pprof(recording, tmp_path, "-raw")
    source = (WORKLOADS / "import/threads.c").read_text().split("\n")
    starts = set(re.findall(r" (\w+) \S+threads\.c:[\d:]+ s=(\d+)", raw))
    assert starts and all(f"{name}(" in source[int(line) - 1] for name, line in starts)
    own = record(tmp_path / "own.tdc", ["true"], backend="perf")
    assert re.search(r"^Time: 2\d{3}-", pprof(own, tmp_path, "-raw"), re.M)


def test_pprof_shows_inlined_functions_as_such(tmp_path):
    (tmp_path / "perf.txt").write_text("app 7 1.0: cycles:\n\t10 small (inlined)\n  a.h:3\n"
                                       "\t10 big (/opt/app)\n  a.c:9\n\t20 main (/opt/app)\n")
    traces = pprof(tmp_path / "perf.txt", tmp_path, "-traces")
    assert re.search(r"small \(inline\)\n +big\n +main\n", traces)


def firefox(source, *measure):
    return json.loads(tracedec("export", source, "--format", "firefox", *measure).stdout)


def firefox_stack(profile, thread, index):
    """The names and categories of a stack, root first."""
    frames = []
    while index is not None:
        frame = thread["stackTable"]["frame"][index]
        name = thread["funcTable"]["name"][thread["frameTable"]["func"][frame]]
        category = profile["meta"]["categories"][thread["stackTable"]["category"][index]]
        frames.insert(0, (thread["stringArray"][name], category["name"]))
        assert (thread["stackTable"]["prefix"][index] or -1) < index
        index = thread["stackTable"]["prefix"][index]
    return frames


@pytest.mark.parametrize("measure", MEASURES, ids=" ".join)
def test_the_firefox_profile_holds_the_folded_stacks(trace, measure):
    profile, counts = firefox(trace, *measure), Counter()
    suffixes = {"Kernel": "_[k]", "JIT": "_[j]"}
    for thread in profile["threads"]:
        for table in thread.values():
            if isinstance(table, dict):
                assert {len(column) for column in table.values()
                        if isinstance(column, list)} == {table["length"]}
        samples = thread["samples"]
        assert samples["time"] == sorted(samples["time"])
        scale = 1000 if samples["weightType"] == "tracing-ms" else 1
        for stack, weight in zip(samples["stack"], samples["weight"]):
            frames = tuple(name + suffixes.get(category, "")
                           for name, category in firefox_stack(profile, thread, stack))
            counts[thread["name"], "", frames] += round(weight * scale)
    assert counts == by_stack(folded(trace, *measure)) != {}


def test_the_firefox_profile_has_each_wait_as_a_marker(trace):
    profile = firefox(trace)
    thread = next(thread for thread in profile["threads"] if thread["name"] == "b")
    markers = thread["markers"]
    waits = [(start, end, data["waker"], firefox_stack(profile, thread, data["cause"]["stack"])[1])
             for name, start, end, data
             in zip(markers["name"], markers["startTime"], markers["endTime"], markers["data"])
             if thread["stringArray"][name] == "sleeping"]
    assert [thread[key] for key in ("processName", "pid", "tid", "isMainThread")] == [
        "a", "100", "101", False]
    assert waits == [(start, start + 29, "a", ("wait_b", "Native")) for start in range(0, 500, 50)]


@pytest.mark.parametrize("measure", MEASURES, ids=" ".join)
def test_the_script_export_imports_to_the_same_stacks(trace, tmp_path, measure):
    tracedec("export", trace, "--format", "script", "-o", tmp_path / "again.txt", *measure)
    again = folded(tmp_path / "again.txt", *(("--weight", "period") if measure else ()))
    assert again == folded(trace, *measure) != []


@pytest.mark.parametrize("flags", [(), ("--inline",)])
def test_a_recording_survives_the_script_export_with_its_marks(recording, tmp_path, flags):
    tracedec("export", recording, "--format", "script", "-o", tmp_path / "again.txt", *flags)
    assert folded(tmp_path / "again.txt") == folded(recording, *flags)
    assert (report(tmp_path / "again.txt", "--by", "module")["rows"]
            == report(recording, "--by", "module", *flags)["rows"])


def flame_graph(source):
    if not FLAMEGRAPH.exists():
        pytest.skip("flamegraph.pl comes with libdevel-nytprof-perl")
    text = tracedec("export", source, "--format", "folded").stdout
    done = run(need_program("perl"), FLAMEGRAPH, input=text)
    assert done.stderr == ""
    return [title.text for title in ElementTree.fromstring(done.stdout).iterfind(".//{*}title")]


def test_flamegraph_draws_the_folded_file(trace):
    titles = flame_graph(trace)
    assert "hot (15 samples, 50.00%)" in titles and "all (30 samples, 100%)" in titles


def test_hostile_names_stay_text_in_every_export(hostile, tmp_path):
    assert "all (5 samples, 100%)" in flame_graph(hostile)
    for kind in "folded", "script", "firefox":
        output = tracedec("export", hostile, "--format", kind, text=False).stdout
        assert not re.search(r"[\x00-\x08\x0b-\x1f]", output.decode("utf-8"))

    strings = {text for thread in firefox(hostile)["threads"] for text in thread["stringArray"]}
    assert {name.decode(errors="replace") for name in HOSTILE} <= strings

    table = pprof(hostile, tmp_path, "-top")
    assert all(name in table for name in ("</script><img src=x>", "semi;colon", r"\x1b[31mred"))
    assert b"bad\xff" not in gzip.decompress((tmp_path / "profile.pb.gz").read_bytes())

    tracedec("export", hostile, "--format", "script", "-o", tmp_path / "again.txt")
    assert folded(tmp_path / "again.txt") == folded(hostile)
