# SPDX-License-Identifier: GPL-2.0-only
"""Tables, trees and folded stacks, against sums that the tests make themselves."""

import json
import re
from collections import Counter

import pytest

from support.script_text import (APP, HOSTILE_NAMES, IDLE, OTHER, WORKER, Script, Thread,
                                 hostile_script, random_stacks, script_of)
from support import (WORKLOADS, compile_workload, folded, need_program, record, report,
                     tracedec)

# Names that start each other, followed by bytes on both sides of ' ' and ';'.
NAMES = ["f", "f g", "f 1", "f 10", "f.cold", "f<int>", "fa", "g", "h@libh.so", "i@libh.so", "f:"]


def weights(rows):
    return {row["name"]: (row["self"], row["total"]) for row in rows}


def tree_paths(nodes):
    paths = []
    for node in nodes:
        paths.append((paths[node["parent"]] if node["depth"] else ()) + (node["name"],))
    return {path: node["total"] for path, node in zip(paths, nodes)}


@pytest.fixture(scope="module")
def jumble(tmp_path_factory):
    stacks = random_stacks(1, 4000, NAMES)
    return stacks, script_of(stacks, tmp_path_factory.mktemp("jumble") / "trace.txt")


@pytest.fixture
def waits(tmp_path):
    script = Script()
    script.switch(IDLE, APP)
    for _ in range(3):
        script.sample(("main", "compute"), 10)
        script.wait(("main", "lock", "futex_wait_[k]"), 7000, APP, WORKER,
                    ("work", "unlock", "futex_wake_[k]"))
        script.wait(("main", "nap"), 2000)
    return script.write(tmp_path / "waits.txt")


@pytest.mark.parametrize("by, name_of", [
    ("function", lambda frame: frame.partition("@")[0]),
    ("module", lambda frame: frame.partition("@")[2] or "app"),
])
def test_self_and_total_count_recursion_once(jumble, by, name_of):
    stacks, trace = jumble
    own, total = Counter(), Counter()
    for (_, frames), count in stacks.items():
        own[name_of(frames[-1])] += count
        total.update(dict.fromkeys(map(name_of, frames), count))
    parsed = report(trace, "--by", by)
    assert weights(parsed["rows"]) == {name: (own[name], total[name]) for name in total}
    assert [row["self"] for row in parsed["rows"]] == sorted(own.values(), reverse=True)
    assert (parsed["version"], parsed["unit"]) == (1, "samples")
    assert sum(parsed["stacks"].values()) == parsed["samples"]["total"] == 4000


def test_threads_and_processes_have_their_numbers(jumble):
    stacks, trace = jumble
    counts = Counter()
    for (thread, _), count in stacks.items():
        counts[thread] += count
    rows = report(trace, "--by", "thread")["rows"]
    assert {(row["name"], row["pid"], row["tid"]): row["self"] for row in rows} == counts
    rows = report(trace, "--by", "process")["rows"]
    assert {(row["name"], row["pid"]): row["self"] for row in rows} == {
        ("app", 100): counts[APP] + counts[WORKER], ("other", 200): counts[OTHER]}


def test_a_renamed_thread_is_one_row_under_its_last_name(tmp_path):
    trace = script_of({(Thread("sh", 7, 7), ("main",)): 2, (Thread("cc1", 7, 7), ("main",)): 5},
                      tmp_path / "trace.txt")
    assert weights(report(trace, "--by", "thread")["rows"]) == {"cc1": (7, 7)}


def test_a_thread_that_takes_an_earlier_name_again_is_shown_under_it(tmp_path):
    script = Script()
    for name in ("pool", "job 1", "pool"):
        script.sample(("main",), 1, Thread(name, 7, 8))
    rows = report(script.write(tmp_path / "trace.txt"), "--by", "thread")["rows"]
    assert weights(rows) == {"pool": (3, 3)}


def test_folded_lines_are_exact_and_in_byte_order(jumble):
    stacks, trace = jumble
    lines = [";".join([thread.name, *(frame.partition("@")[0] for frame in frames)]) + f" {count}"
             for (thread, frames), count in stacks.items()]
    assert tracedec("export", trace, "--format", "folded").stdout.splitlines() == sorted(lines)


def test_folded_marks_kernel_and_jit_frames_and_weighs_by_period(tmp_path):
    script = Script()
    script.sample(("main", "hot_[j]", "read", "vfs_read_[k]"), 2, event="cycles", period=300)
    script.sample((), 1, event="cycles", period=7)
    trace = script.write(tmp_path / "trace.txt")
    assert tracedec("export", trace, "--format", "folded", "--weight", "period").stdout == (
        "app;[no stack] 7\napp;main;hot_[j];read;vfs_read_[k] 600\n")


def test_a_cut_table_says_how_much_it_hides(tmp_path):
    trace = script_of({(APP, (f"f{n}",)): 90 if n == 0 else 1 for n in range(11)},
                      tmp_path / "trace.txt")
    text = tracedec("report", trace, "--limit", "3").stdout
    assert text.startswith("Samples  100 of cpu-clock") and text.endswith("\n(8 more, 8.0%)\n")
    assert re.search(r"^ 90.0%   90.0% +90  app +f0$", text, re.M)
    assert "more" not in tracedec("report", trace, "--limit", "3", "--all").stdout


def test_other_events_and_idle_samples_are_counted_apart(tmp_path):
    script = Script()
    script.sample(("main",), 5, event="cycles")
    script.sample(("main",), 2, event="instructions")
    script.sample(("cpu_idle_[k]",), 3, IDLE, event="cycles")
    trace = script.write(tmp_path / "trace.txt")
    assert report(trace)["samples"] == {"total": 5, "lost": 0, "idle": 3}
    assert report(trace, "--idle")["samples"]["total"] == 8
    text = tracedec("report", trace).stdout
    assert "3 more on idle CPUs" in text and "not counted here: instructions (2)" in text


def test_trees_start_from_the_function_and_fold_recursion(tmp_path):
    trace = script_of({(APP, ("main", "a", *["walk"] * 50, "leaf")): 6,
                       (APP, ("main", "b", *["walk", "visit"] * 40, "walk")): 3,
                       (APP, ("main", "other")): 1}, tmp_path / "trace.txt")
    assert tree_paths(report(trace, "--callers", "walk")["callers"]) == {
        ("walk",): 9, ("walk", "a"): 6, ("walk", "a", "main"): 6, ("walk", "b"): 3,
        ("walk", "b", "main"): 3}
    callees = report(trace, "--callees", "b")["callees"]
    assert tree_paths(callees) == {("b",): 3, ("b", "walk"): 3}
    assert (callees[1]["self"], callees[1]["recursive"]) == (3, "visit")


def test_every_edge_of_a_tree_is_a_real_call(jumble):
    stacks, trace = jumble
    plain = [([f.partition("@")[0] for f in frames], n) for (_, frames), n in stacks.items()]
    plain = [(frames, n) for frames, n in plain if "g" in frames]
    calls = {pair for frames, _ in plain for pair in zip(frames, frames[1:])}
    nodes = report(trace, "--callees", "g")["callees"]
    assert nodes[0]["total"] == sum(node["self"] for node in nodes) == sum(n for _, n in plain)
    for path in tree_paths(nodes):
        assert len(set(path)) == len(path) and set(zip(path, path[1:])) <= calls


def test_a_cut_branch_list_says_how_much_it_hides(tmp_path):
    stacks = {(APP, ("main", f"small{n}", "leaf")): 1 for n in range(37)}
    trace = script_of({**stacks, (APP, ("main", "big", "leaf")): 863}, tmp_path / "trace.txt")
    assert tracedec("report", trace, "--callers", "leaf").stdout.splitlines()[-4:] == [
        "100.0%        900  leaf  app",
        " 95.9%        863  |- big  app",
        " 95.9%        863  |  main  app",
        "               37  `- (37 more, 4.1%)"]


def test_a_function_is_found_by_part_of_its_name_but_never_guessed(tmp_path):
    trace = script_of({(APP, ("main", "ns::parse(int)")): 1, (APP, ("main", "ns::print(int)")): 1},
                      tmp_path / "trace.txt")
    assert report(trace, "--callers", "parse")["callers"][0]["name"] == "ns::parse(int)"
    message = tracedec("report", trace, "--callers", "ns::p", status=2).stderr
    assert "ns::parse(int)" in message and "ns::print(int)" in message
    assert "no stack holds" in tracedec("report", trace, "--callers", "zzz", status=2).stderr


def test_blocked_and_wall_time_are_in_microseconds(waits):
    blocked = report(waits, "--time", "blocked")
    assert blocked["unit"] == "us"
    assert weights(blocked["rows"]) == {"futex_wait": (0, 21000), "nap": (6000, 6000),
                                        "lock": (21000, 21000), "main": (0, 27000)}
    wall = {s.frames: s.count for s in folded(waits, "--time", "wall") if s.thread == "app"}
    assert wall == {("main", "compute"): 30000, ("main", "nap"): 6000,
                    ("main", "lock", "futex_wait_[k]"): 21000}
    row = report(waits, "--by", "thread")["rows"][0]
    assert (row["running_us"], row["runnable_us"], row["blocked_us"]) == (30000, 0, 27000)


def test_wakers_follow_the_waits_that_they_ended(waits):
    assert tracedec("export", waits, "--format", "folded", "--wakers").stdout == (
        "app;main;lock;futex_wait_[k];--;futex_wake_[k];unlock;work;worker 21000\n"
        "app;main;nap 6000\n")
    first, second = report(waits, "--wakers")["wakers"]
    assert (first["blocked_us"], first["waits"], first["waker"]["name"]) == (21000, 3, "worker")
    assert (second["stack"], second["waker"]) == (["nap", "main"], None)
    assert re.search(r"21.00 ms +3  app: lock < main\n +woken by worker: unlock < work\n",
                     tracedec("report", waits, "--time", "blocked").stdout)


def test_without_samples_the_scheduler_gives_the_cpu_time(tmp_path):
    script = Script()
    script.switch(IDLE, APP)
    script.now += 250000
    script.wait(("main", "nap"), 1000)
    script.sample(("main",), 1, OTHER)
    trace = script.write(tmp_path / "trace.txt")
    options = ("--pid", "100", "--event", "cpu-clock", "--to", "251ms")
    text = tracedec("report", trace, *options).stdout
    assert "there are no samples, but the scheduler saw 250.00 ms of CPU time" in text
    assert re.search(r"250.00 ms .* 100  app$", text, re.M)
    assert "250.00 ms" in tracedec("export", trace, "--format", "folded", *options).stderr


@pytest.mark.parametrize("options, reason", [(("--time", "blocked"), "no context switches"),
                                             (("--comm", "absent"), "check --pid")])
def test_an_empty_view_says_why(jumble, options, reason):
    assert reason in tracedec("report", jumble[1], *options).stdout
    assert reason in report(jumble[1], *options)["note"]
    assert reason in tracedec("export", jumble[1], "--format", "folded", *options).stderr


@pytest.mark.parametrize("words", [
    "report", "report --json", "report --callers f", "report --by thread --json",
    "report --interval 100ms", "export --format folded", "export --format html"])
def test_output_does_not_depend_on_threads_or_addresses(jumble, words):
    assert len({tracedec(*words.split(), jumble[1], "-j", n).stdout for n in (1, 2, 16)}) == 1


@pytest.mark.parametrize("words", [
    "report", "report --by module", "report --by thread", "report --by process",
    "report --callees main", "report --time wall", "report --interval 4ms", "report --json",
    "report --time blocked --json", "export --format folded", "export --format folded --wakers",
    "export --format html"])
def test_hostile_names_stay_text(tmp_path, words):
    output = tracedec(*words.split(), hostile_script(tmp_path / "trace.txt"), text=False).stdout
    text = output.decode("utf-8")
    assert re.search(r"\\x1b|\\u001b", text)
    assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u2028-\u202e]", text)


def test_hostile_names_come_back_from_json_and_keep_folded_lines_whole(tmp_path):
    trace = hostile_script(tmp_path / "trace.txt")
    names = {row["name"] for row in json.loads(tracedec("report", trace, "--json").stdout)["rows"]}
    assert {re.sub("[\udc80-\udcff]", "\ufffd", n) for n in HOSTILE_NAMES.values()} <= names
    assert {len(stack.frames) for stack in folded(trace)} == {2}


def test_inline_gives_inlined_functions_their_rows_and_lines(tmp_path):
    trace = record(tmp_path / "trace.tdc", [compile_workload("frames.c", tmp_path)], backend="perf")
    assert "burn" not in weights(report(trace)["rows"])
    row = report(trace, "--inline")["rows"][0]
    assert (row["name"], row["inlined"]) == ("burn", True)
    assert sum(line["self"] for line in row["lines"]) == row["self"]
    source = (WORKLOADS / "frames.c").read_text().splitlines()
    assert re.search(r"sink \+= i|i < 20000", source[row["lines"][0]["line"] - 1])
    assert re.search(r"burn \(inlined\)\n .*% \S*frames.c:\d+$",
                     tracedec("report", trace, "--inline").stdout, re.M)


def test_jit_regions_without_names_come_with_the_runtimes_flag(tmp_path):
    loop = "local s = 0 while os.clock() < 0.2 do for i = 1, 1e6 do s = s + i % 7 end end"
    trace = record(tmp_path / "trace.tdc", [need_program("luajit"), "-e", loop], backend="perf")
    parsed = report(trace, "--by", "jit")
    region, rest = sorted(parsed["rows"], key=lambda row: row["name"])
    assert (region["name"], region["names"], region["path"]) == ("JIT_luajit_luajit", "none", "")
    assert rest["name"] == "[not JIT]" and region["self"] + rest["self"] == parsed["total"]
    assert "LUAJIT_USE_PERFTOOLS" in tracedec("report", trace, "--by", "jit").stdout


def test_rows_by_line_keep_the_lines_of_a_function_apart(tmp_path):
    def sample(line):
        return (f"app 7 1.0: cycles:\n\t1{line} leaf (/opt/app)\n  a.c:{line}\n"
                "\t20 main (/opt/app)\n  b.c:9\n\t30 start (/opt/app)\n\n")

    (tmp_path / "perf.txt").write_text(sample(3) * 5 + sample(4) * 2)
    rows = report(tmp_path / "perf.txt", "--by", "line")["rows"]
    assert [(row["name"], row["file"], row["line"], row["self"], row["total"]) for row in rows] == [
        ("leaf", "a.c", 3, 5, 5), ("leaf", "a.c", 4, 2, 2), ("main", "b.c", 9, 0, 7),
        ("start", None, 0, 0, 7)]
    assert "leaf  a.c:3\n" in tracedec("report", tmp_path / "perf.txt", "--by", "line").stdout
