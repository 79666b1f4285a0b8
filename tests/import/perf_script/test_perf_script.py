# SPDX-License-Identifier: GPL-2.0-only
"""perf script text, written here so that the right answer is known."""

import gzip
import random
from collections import Counter

import pytest

from support.perf_tools import by_stack, health_message
from support import cap_memory, folded, health_codes, report, tracedec

FRAMES = "\t          401100 leaf+0x10 (/opt/app)\n\t          401200 main+0x20 (/opt/app)\n"


def event(frames=FRAMES, comm="app", tid=100, time=1.0, name="cycles", period=7, details=""):
    return f"{comm} {tid:5} [001] {time:12.6f}: {period:10} {name}: {details}\n{frames}\n"


def frame(name, module="/opt/app", address=0x401000):
    return f"\t{address:16x} {name} ({module})\n"


@pytest.fixture
def write(tmp_path):
    def write_file(content):
        path = tmp_path / "perf.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path
    return write_file


@pytest.mark.parametrize("header, thread, pid, tid, name, period", [
    ("app  4242  5.000001:         33 cycles:u: ", "app", -1, 4242, "cycles:u", 33),
    ("app  4241/4242  [003]  5.000001: cycles: ", "app", 4241, 4242, "cycles", 1),
    ("app  4242 cycles: ", "app", -1, 4242, "cycles", 1),
    ("app  4242         33 cycles: ", "app", -1, 4242, "cycles", 33),
    ("app  4242 [003]         33 cycles: ", "app", -1, 4242, "cycles", 33),
    ("app         33 cycles: ", "app", -1, -1, "cycles", 33),
    ("app  4242 ", "app", -1, 4242, "samples", 1),
    ("app ", "app", -1, -1, "samples", 1),
    ("app  4242  5.000001: ", "app", -1, 4242, "samples", 1),
    ("pool 7  4242 cycles: ", "pool 7", -1, 4242, "cycles", 1),
    ("pool [007]  4242 [001] 5.000001: cycles: ", "pool [007]", -1, 4242, "cycles", 1),
    ("tmux: server  4242 cycles: ", "tmux: server", -1, 4242, "cycles", 1),
    ("#0 pool  4242  5.000001: cycles: ", "#0 pool", -1, 4242, "cycles", 1),
    (":-1    -1/-1    [000]  5.000001: cycles: ", ":-1", -1, -1, "cycles", 1),
    ("app  4242 [001] U      5.000001:         33 cycles: ", "app", -1, 4242, "cycles", 33),
    ("app  4242 2024-01-02 03:04:05.000006  5.000001: cycles: ", "app", -1, 4242, "cycles", 1),
    ("app  4242  5.000001123:         33 raw 0x3c: ", "app", -1, 4242, "raw 0x3c", 33),
    ("app\t4241/4242 [007] 5.000001:\t\t33 task-clock:u:", "app", 4241, 4242, "task-clock:u", 33),
])
def test_each_field_of_a_header_is_told_from_the_others(write, header, thread, pid, tid, name,
                                                        period):
    path = write(f"{header}\n{FRAMES}\n" * 3)
    parsed = report(path, "--by", "thread")
    assert parsed["events"] == [{"name": name, "samples": 3}]
    assert [(row["name"], row["pid"], row["tid"]) for row in parsed["rows"]] == [(thread, pid, tid)]
    assert not parsed["health"]
    assert [(s.frames, s.count) for s in folded(path, "--weight", "period")] == [
        (("main", "leaf"), 3 * period)]


@pytest.mark.parametrize("line, name, module", [
    ("401000 f(int, void (*)(char)) const+0x1f (/opt/app)", "f(int, void (*)(char)) const", "app"),
    ("401000 (anonymous namespace)::f (/opt/my app (x86)/a b)", "(anonymous namespace)::f", "a b"),
    ("401000 operator+ (/opt/app (deleted))", "operator+", "app"),
    ("401000 f (/opt/smile :)/app)", "f", "app"),
    ("401000 f+0x4 (/opt/libx.so+0x1004)", "f", "libx.so"),
    ("401000 _ZN2ns5gammaEv (/opt/app)", "ns::gamma", "app"),
    ("ffffffff81000000 schedule+0x4 ([kernel.kallsyms])", "schedule", "[kernel]"),
])
def test_a_symbol_is_told_from_its_module(write, line, name, module):
    rows = report(write(event(f"\t{line}\n")))["rows"]
    assert [(row["name"], row["module"]) for row in rows] == [(name, module)]


@pytest.mark.parametrize("before, after", [
    ("    7ffd12345678 ", ""), ("a => b ", ""), ("", " ABI:2    AX:0x0 "),
    ("", " 0x401000/0x401100/P/-/-/0 "), ("", " ilen: 1 insn: c3"),
    ("", " =>           401100 main (/opt/app)"),
])
def test_the_frame_of_a_sample_without_a_chain_is_told_from_other_fields(write, before, after):
    path = write(f"{'app':>16}   100  1.000000: cycles: {before} {0x401000:16x} f (/a){after}\n")
    assert [(row["name"], row["module"]) for row in report(path)["rows"]] == [("f", "a")]


def test_an_inlined_frame_is_kept_and_lies_in_its_callers_module(write):
    plain = frame("small", "inlined", 0x10) + frame("big", address=0x10)
    with_lines = ("\t              10 small+0x4\n  a.h:3 (inlined)\n"
                  "\t              10 big+0x4 (/opt/app)\n  a.c:9\n")
    parsed = report(write(event(plain) + event(with_lines) + event(with_lines.expandtabs())))
    assert {(row["name"], row["module"], row["self"], row["total"]) for row in parsed["rows"]} == {
        ("small", "app", 3, 3), ("big", "app", 0, 3)}
    assert not parsed["health"]


def test_kernel_and_jit_frames_are_known_by_their_modules(write):
    frames = (frame("x_xmit", "/lib/modules/6.1/x.ko.xz", 0x100)
              + frame("sys_write", "/boot/vmlinux-6.1", 0x200)
              + frame("La/B;::outer->La/C;::inner", "/tmp/perf-7.map") + frame("main"))
    assert folded(write(event(frames)))[0].frames == (
        "main", "La/B:::outer_[j]", "La/C:::inner_[j]", "sys_write_[k]", "x_xmit_[k]")


def test_events_are_never_mixed_in_one_count(write):
    path = write(event(name="instructions") * 2 + event(frame("other"), name="cycles") * 3)
    assert by_stack(folded(path)) == {("app", "", ("other",)): 3}
    assert by_stack(folded(path, "--event", "instructions")) == {("app", "", ("main", "leaf")): 2}


def test_one_event_on_two_kinds_of_core_counts_as_one(write):
    path = write(event(name="cpu_core/cycles/P") * 2 + event(name="cpu_atom/cycles/P") * 3)
    assert report(path)["samples"]["total"] == 5


def test_only_a_chain_at_perfs_depth_limit_is_truncated(write):
    def chain(depth):
        return event("".join(frame(f"f{i}", address=i + 1) for i in range(depth)))
    stacks = report(write(chain(126) + chain(127) + chain(128)))["stacks"]
    assert (stacks["truncated"], stacks["unchecked"]) == (1, 2)


SCHEDULER_FORMS = {
    "kernel": ("prev_comm={0} prev_pid={1} prev_prio=120 prev_state={2} ==> "
               "next_comm={3} next_pid={4} next_prio=120",
               "comm={0} pid={1} prio=120 target_cpu=001"),
    "plug-in": ("{0}:{1} [120] {2} ==> {3}:{4} [120]", "{0}:{1} [120] success=1 CPU:001"),
}


@pytest.mark.parametrize("form", SCHEDULER_FORMS)
def test_scheduler_lines_give_thread_time(write, form):
    switch, wake = SCHEDULER_FORMS[form]
    a, b = ("a:1 x", 100), ("b", 200)

    def line(task, time, name, details):
        return event(frame(f"in_{task[1]}"), *task, time, f"sched:{name}", 1, details)

    path = write(line(b, 1.000, "sched_switch", switch.format(*b, "R", *a))
                 + line(a, 1.010, "sched_switch", switch.format(*a, "S", *b))
                 + line(b, 1.040, "sched_wakeup", wake.format(*a))
                 + line(b, 1.045, "sched_switch", switch.format(*b, "R+", *a))
                 + line(a, 1.047, "sched_switch", switch.format(*a, "D", *b)))
    row = next(row for row in report(path, "--by", "thread")["rows"] if row["tid"] == 100)
    assert (row["running_us"], row["blocked_us"], row["runnable_us"]) == (12000, 30000, 5000)
    assert [(s.thread, s.frames, s.waker, s.count) for s in folded(path, "--wakers")] == [
        ("a:1 x", ("in_100",), ("in_200", "b"), 30000)]


@pytest.mark.parametrize("state", "xXZ")
def test_a_thread_that_has_exited_is_not_blocked(write, state):
    switch, a, b = SCHEDULER_FORMS["kernel"][0], ("a", 100), ("b", 200)
    path = write("".join(
        event(frame("f"), *task, time, "sched:sched_switch", 1, switch.format(*task, left, *to))
        for task, time, left, to in [(b, 1, "R", a), (a, 2, state, b), (b, 3, "R", ("c", 300))]))
    row = next(row for row in report(path, "--by", "thread")["rows"] if row["tid"] == 100)
    assert (row["running_us"], row["blocked_us"]) == (1000000, 0)


def test_simpleperfs_tracing_data_is_not_a_frame(write):
    path = write(event(FRAMES + "\ttracing data:\n\t\tcomm : b (c)\n") * 2)
    assert by_stack(folded(path)) == {("app", "", ("main", "leaf")): 2}
    assert not report(path)["health"]


def test_side_band_lines_are_not_samples(write):
    parsed = report(write("app   100  1.000000: PERF_RECORD_COMM exec: app:100/100\n" + event()
                          + "app   100  2.000000: PERF_RECORD_LOST lost 17\n"
                          + "PERF_RECORD_FINISHED_ROUND\n"))
    assert (parsed["samples"]["total"], parsed["samples"]["lost"]) == (1, 17)
    assert "lines-skipped" not in health_codes(parsed)


@pytest.fixture(scope="module")
def many():
    """Text of several blocks, and the folded stacks that it holds."""
    chance = random.Random(8)
    parts, counts = [], Counter()
    for number in range(4000):
        names = [f"f\N{GRINNING FACE}{chance.randrange(6)}" for _ in range(chance.randrange(1, 9))]
        comm = f"pool {chance.randrange(3)}"
        parts.append(event("".join(frame(name, address=chance.randrange(4)) for name in names),
                           comm, 100 + int(comm[-1]), 1 + number / 1000))
        counts[comm, "", tuple(reversed(names))] += 1
    return "".join(parts), counts


@pytest.mark.parametrize("save", [
    pytest.param(lambda text: text.encode(), id="plain"),
    pytest.param(lambda text: text.encode("utf-8-sig"), id="bom"),
    pytest.param(lambda text: text.replace("\n", "\r\n").encode("utf-16"), id="powershell"),
    pytest.param(lambda text: text.replace("\n", "\r").encode(), id="cr"),
    pytest.param(lambda text: text.encode("utf-16-be"), id="utf-16-be"),
    pytest.param(lambda text: text.rstrip().encode(), id="no-final-newline"),
    pytest.param(lambda text: text.replace("\n\n", "\n").encode(), id="no-blank-lines"),
    pytest.param(lambda text: text.expandtabs().encode(), id="spaces"),
    pytest.param(lambda text: gzip.compress(text.encode(), 1), id="gzip"),
])
def test_text_reads_the_same_however_it_was_saved(many, write, save):
    text, counts = many
    done = tracedec("export", "-", "--format", "folded", input=save(text), text=False)
    assert done.stderr == b""
    path = write(save(text))
    assert tracedec("export", path, "--format", "folded", text=False).stdout == done.stdout
    assert by_stack(folded(path)) == counts


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_half_of_a_surrogate_pair_costs_one_character(write, encoding):
    text = event(frame("a\ud83db\ude00c"), "app", 100, 1)
    path = write(("\ufeff" + text).encode(encoding, "surrogatepass"))
    assert by_stack(folded(path)) == {("app", "", ("a\ufffdb\ufffdc",)): 1}


def test_output_is_the_same_for_any_number_of_workers(many, write):
    path = write(many[0])
    formats = ("folded", "pprof", "firefox", "script")
    outputs = {name: set() for name in formats}
    for turn in range(100):
        name = formats[turn % 5 % 4]
        outputs[name].add(tracedec("export", path, "--format", name, "-j", turn % 7 + 1,
                                   text=False).stdout)
    assert [len(found) for found in outputs.values()] == [1, 1, 1, 1]


def test_a_bad_line_is_skipped_and_reported_with_its_number(many, write):
    text, counts = many
    lines = text.split("\n")
    numbers = [1, 5, len(lines) // 2, len(lines) - 3]
    for number in numbers:
        lines.insert(number - 1, "Warning: \x1b[31m something else wrote here")
    path = write("\n".join(lines))
    message = health_message(report(path), "lines-skipped")
    assert message.startswith("4 lines") and ", ".join(map(str, numbers)) in message
    assert "\x1b" not in message
    assert by_stack(folded(path)) == counts


def test_a_bad_frame_leaves_a_gap_and_not_a_false_call(write):
    path = write(event(frame("leaf") + "\tgarbled\n" + frame("main")))
    assert folded(path)[0].frames == ("main", "[unknown]", "leaf")


def test_text_that_is_cut_off_gives_what_it_has(write):
    path = write(event() + event()[:-len("in+0x20 (/opt/app)\n\n")])
    assert by_stack(folded(path)) == {("app", "", ("main", "leaf")): 1,
                                      ("app", "[truncated]", ("leaf",)): 1}
    assert health_codes(report(path)) == {"file-truncated"}


def test_gzip_that_is_cut_off_gives_what_it_has(many, write):
    packed = gzip.compress(many[0].encode(), 1)
    parsed = report(write(packed[:len(packed) // 2]))
    assert 1500 < parsed["samples"]["total"] < 2500
    assert "file-truncated" in health_codes(parsed)


def test_more_distinct_frames_than_a_worker_caches_are_all_kept(write):
    text = "".join(event("".join(f"\t{first + i:x} f{i} (a)\n" for i in range(100)))
                   for first in range(0, 300000, 100))
    assert by_stack(folded(write(text), "-j", 1)) == {
        ("app", "", tuple(f"f{i}" for i in reversed(range(100)))): 3000}


def test_a_stack_past_the_depth_limit_is_cut_and_marked(write):
    stack, = folded(write(event(frame("again") * 20000)))
    assert stack.mark == "[truncated]" and 1024 <= len(stack.frames) <= 16384


def test_a_line_past_the_limit_is_refused_by_name(write):
    done = tracedec("report", write(event() + "x" * (60 << 20)), status=2,
                    preexec_fn=cap_memory)
    assert "32 MiB" in done.stderr


@pytest.mark.parametrize("content, words", [
    (b"", ("empty", "perf record")),
    (b"# ========\n# captured on: today\n#\n\n", ("comments", "perf script")),
    (b"# Samples: 4K of event 'cycles'\n# Overhead  Command\n#\n  99.0%  app  app  [.] main\n",
     ("perf report", "perf script")),
    (b"    99.00%  app  app  [.] main\n", ("perf report", "perf script")),
    (b"\n Performance counter stats for 'ls':\n\n  1.5 msec task-clock\n", ("perf stat",)),
    (b"app;main;leaf 12\n", ("folded", "perf script")),
    (b"Dear reader: this is a letter.\n\n\tIt has 2 lines.\n", ("no sample", "perf script")),
    (b"\x7fELF\2\1\1\0", ("program", "tracedec record")),
    (b"\x28\xb5\x2f\xfd\0\0", ("zstd", "zstdcat")),
    (b"2ELIFREP" + bytes(96), ("big-endian", "perf script")),
    (bytes(range(256)), ("binary",)),
])
def test_another_kind_of_file_is_named_with_what_to_run_instead(write, content, words):
    path = write(content)
    done = tracedec("report", path, status=2)
    assert done.stdout == ""
    assert all(word in done.stderr for word in (str(path), *words))
