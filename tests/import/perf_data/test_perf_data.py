# SPDX-License-Identifier: GPL-2.0-only
"""perf.data that is written here, so that the right answer is known."""

import gzip
import os
import random
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from struct import pack, unpack

import pytest

from support import perf_file as pf
from support.perf_tools import all_samples, health_message
from support import TRACEDEC, cap_memory, folded, health_codes, report, run, tracedec

MS = 1000000
START = [pf.comm("app", 0), pf.mmap("/nowhere/first", 0x1000, 0)]


@pytest.fixture
def write(tmp_path):
    def write_file(content):
        (tmp_path / "perf.data").write_bytes(content)
        return tmp_path / "perf.data"
    return write_file


def modules(path, **options):
    return {row["name"]: row["self"] for row in report(path, "--by", "module", **options)["rows"]}


def samples(count):
    return [pf.sample((number + 1) * MS, 0x1100) for number in range(count)]


@pytest.mark.parametrize("layout", [pf.seekable_file, pf.pipe_file])
def test_a_mapping_holds_from_its_time_wherever_it_lies_in_the_file(write, layout):
    records = [*START, pf.sample(9 * MS, 0x1100), pf.sample(8 * MS, 0x1100), pf.ROUND,
               pf.mmap("/nowhere/second", 0x1000, 5 * MS), pf.sample(2 * MS, 0x1100), pf.ROUND]
    assert modules(write(layout(records))) == {"first": 1, "second": 2}


def test_samples_come_out_in_order_of_time(write):
    records = samples(5000)
    random.Random(8).shuffle(records)
    text = tracedec("export", write(pf.seekable_file(START + records)), "--format", "script").stdout
    times = [line.split()[3] for line in text.splitlines() if line.startswith("app")]
    assert times == [f"{number / 1000:.6f}:" for number in range(1, 5001)]


@pytest.mark.parametrize("layout", [pf.seekable_file, pf.pipe_file])
@pytest.mark.parametrize("pack_up", [bytes, gzip.compress])
def test_either_mode_can_come_through_a_pipe(layout, pack_up):
    done = tracedec("export", "-", "--format", "folded", text=False,
                    input=pack_up(layout(START + samples(20000))))
    assert done.stdout.endswith(b" 20000\n") and done.stdout.count(b"\n") == 1


@pytest.mark.parametrize("layout", [pf.seekable_file, pf.pipe_file])
@pytest.mark.parametrize("size", [64, 512])
def test_attributes_of_any_size_are_read(write, layout, size):
    attrs = [pf.attr(size=size), pf.attr(config=2, size=size)]
    records = [*START, *samples(2), pf.sample(5 * MS, 0x1100, event=2)]
    assert report(write(layout(records, attrs)))["events"] == [
        {"name": "cpu-clock", "samples": 2}, {"name": "page-faults", "samples": 1}]


def test_one_event_on_two_kinds_of_core_counts_as_one(write):
    attrs = [pf.attr(pf.HARDWARE, 4 << 32), pf.attr(pf.HARDWARE, 8 << 32),
             pf.attr(pf.HARDWARE, 4 << 32 | 1)]
    records = [pf.sample(event * MS, 0x1100, event=event) for event in (1, 1, 2, 2, 2, 3)]
    assert report(write(pf.seekable_file(START + records, attrs)))["samples"]["total"] == 5


def test_perfs_own_total_of_lost_samples_is_not_counted_twice(write):
    records = [*START, *samples(3), pf.lost(40, 2 * MS), pf.lost_in_total(42)]
    assert report(write(pf.seekable_file(records)))["samples"]["lost"] == 42


def test_switches_without_samples_are_samples_missing(write):
    spans = [pf.switch((n * 100 + 1 + 90 * is_out) * MS, is_out)
             for n in range(30) for is_out in (False, True)]
    assert "samples-missing" in health_codes(report(write(pf.seekable_file(START + spans))))
    taken = [pf.sample((n * 100 + 2 + ms) * MS, 0x1100) for n in range(30) for ms in range(89)]
    parsed = report(write(pf.seekable_file(START + spans + taken)), "--by", "thread")
    assert "samples-missing" not in health_codes(parsed)
    assert parsed["rows"][0]["running_us"] == 30 * 90000


def test_a_guests_address_is_not_looked_up_in_the_host(write):
    records = [*START, pf.sample(MS, 0x1100, misc=pf.GUEST_KERNEL)]
    assert modules(write(pf.seekable_file(records))) == {"[guest]": 1}


def test_kernel_symbols_come_from_perfs_cache_and_follow_kaslr(write, tmp_path):
    text, identity = 0xffffffff9a000000, bytes(range(20))
    records = [*START, pf.mmap("[kernel.kallsyms]_text", text, 0, 2**32 - 1, 1 << 24, text,
                               pf.KERNEL),
               *[pf.sample(MS, 0x1100)] * 5000, pf.sample(MS, 0x1100, kernel=[text + 0x110])]
    path = write(pf.seekable_file(records, build_ids=pf.build_id("[kernel.kallsyms]", identity,
                                                                 pf.KERNEL)))
    environment = {**os.environ, "PERF_BUILDID_DIR": str(tmp_path)}
    assert identity.hex() in health_message(report(path, env=environment), "binary-missing")
    assert {stack.kernel for stack in folded(path, env=environment)} == {(), ("[unknown]",)}

    cached = tmp_path / "[kernel.kallsyms]" / identity.hex()
    cached.mkdir(parents=True)
    (cached / "kallsyms").write_text("ffffffff81000000 T _text\nffffffff81000100 t wanted\n"
                                     "ffffffff81000200 T next\n")
    assert {stack.kernel for stack in folded(path, env=environment)} == {(), ("wanted",)}


@pytest.mark.parametrize("moved, name", [(0, "x_send"), (0x4000, "[unknown]")])
def test_a_kernel_module_is_named_only_if_it_has_not_moved(write, tmp_path, moved, name):
    text, module, identity = 0xffffffff81000000, 0xffffffffc0000000 + moved, bytes(range(20))
    cached = tmp_path / "[kernel.kallsyms]" / identity.hex()
    cached.mkdir(parents=True)
    (cached / "kallsyms").write_text("ffffffff81000000 T _text\n"
                                     "ffffffffc0000000 t x_init\t[x_y]\n"
                                     "ffffffffc0000100 t x_send\t[x_y]\n"
                                     "ffffffffc0004100 t x_other\t[x_y]\n")
    records = [pf.mmap("[kernel.kallsyms]_text", text, 0, 2**32 - 1, 1 << 24, text, pf.KERNEL),
               pf.mmap("/lib/modules/x-y.ko", module, 0, 2**32 - 1, 0x8000, misc=pf.KERNEL),
               pf.sample(MS, 0x1100, kernel=[module + 0x110])]
    path = write(pf.seekable_file(records, build_ids=pf.build_id("[kernel.kallsyms]", identity,
                                                                 pf.KERNEL)))
    assert folded(path, env={**os.environ, "PERF_BUILDID_DIR": str(tmp_path)})[0].kernel == (name,)


def test_kernel_names_are_the_same_with_a_cold_a_warm_and_a_damaged_cache(write, tmp_path):
    listed = {line.split()[2]: int(line.split()[0], 16)
              for line in Path("/proc/kallsyms").read_text().splitlines()}
    if not listed.get("_stext"):
        pytest.skip("the kernel hides its addresses")
    text, unnamed = listed["_stext"], 2**64 - 0x10000
    notes = Path("/sys/kernel/notes").read_bytes()
    identity = notes.partition(b"\x03\0\0\0GNU\0")[2][:20]
    # The second sample may be in a module, so the whole list is read after all.
    records = [pf.mmap("[kernel.kallsyms]_stext", text, 0, 2**32 - 1, 1 << 24, text, pf.KERNEL),
               pf.mmap("/lib/modules/x.ko", unnamed, 0, 2**32 - 1, 0x1000, misc=pf.KERNEL),
               pf.sample(MS, 0x1100, kernel=[listed["schedule"] + 1]),
               pf.sample(2 * MS, 0x1100, kernel=[unnamed + 1]),
               pf.sample(3 * MS, 0x1100, kernel=[listed["do_exit"] + 1])]
    path = write(pf.seekable_file(records, build_ids=pf.build_id("[kernel.kallsyms]", identity,
                                                                 pf.KERNEL)))
    environment = {**os.environ, "PERF_BUILDID_DIR": str(tmp_path),
                   "TRACEDEC_BUILDID_DIR": str(tmp_path / "cache")}
    cache = tmp_path / "cache" / "kallsyms"

    def decode():
        names = {stack.kernel for stack in folded(path, env=environment)}
        assert names == {("schedule",), ("[unknown]",), ("do_exit",)}
        return cache.stat().st_ino

    written = decode()
    assert decode() == written
    cache.write_bytes(cache.read_bytes().replace(b"\0schedule\0", b"\0scribble\0"))
    assert decode() != written


def test_jit_code_is_named_from_the_perf_map_of_its_process(write):
    pid = 2**22 + os.getpid()  # above the highest that Linux gives
    names = Path(f"/tmp/perf-{pid}.map")
    names.write_text("1000 200 compiled one\n")
    try:
        records = [pf.mmap("//anon", 0x1000, MS, pid), pf.sample(2 * MS, 0x1100, pid=pid)]
        assert folded(write(pf.seekable_file(records)))[0].frames == ("compiled one_[j]",)
    finally:
        names.unlink()


def test_a_binary_with_another_build_id_is_not_used(write):
    records = [pf.mmap("/bin/sh", 0x1000, 0, size=1 << 20), pf.sample(MS, 0x9000)]
    path = write(pf.seekable_file(records, build_ids=pf.build_id("/bin/sh", bytes(range(20)))))
    assert "binary-mismatch" in health_codes(report(path))


@pytest.mark.parametrize("layout", [pf.seekable_file, pf.pipe_file])
def test_a_file_that_is_cut_off_gives_the_whole_samples_before_the_cut(write, layout):
    whole = layout(START + samples(10))
    first, size = whole.index(samples(1)[0]), len(samples(1)[0])
    for cut in range(first + size + 3, first + 10 * size, 37):
        if (cut - first) % size:
            parsed = report(write(whole[:cut]))
            assert all_samples(parsed) == (cut - first) // size
            assert "file-truncated" in health_codes(parsed)


def test_the_file_of_a_perf_that_was_killed_is_read_to_its_end(write):
    whole = bytearray(pf.seekable_file(START + samples(10))[:-16])
    whole[48:56] = bytes(8)
    parsed = report(write(whole))
    assert all_samples(parsed) == 10 and "file-truncated" in health_codes(parsed)


def test_a_cut_header_is_refused_with_the_reason(write):
    done = tracedec("report", write(pf.seekable_file(samples(1))[:130]), status=2)
    assert "header is cut off" in done.stderr


def test_damaged_samples_are_counted_and_told(write):
    short = bytearray(pf.sample(2 * MS, 0x1100))
    short[56:64] = pack("<Q", 2**61)
    records = [*START, *samples(1), short, pf.sample(3 * MS, 0x1100, event=9)]
    parsed = report(write(pf.seekable_file(records, [pf.attr(), pf.attr(config=2)])))
    assert all_samples(parsed) == 2
    assert "1 records" in health_message(parsed, "chunk-damaged")
    assert "1 samples" in health_message(parsed, "chunk-damaged")


def test_a_record_of_an_unknown_type_is_passed_over(write):
    records = [*START, pf.record(63, bytes(40)), pf.record(200, bytes(8)),
               pf.record(32772, bytes(8), 0), *samples(2)]
    parsed = report(write(pf.pipe_file(records)))
    assert all_samples(parsed) == 2 and "chunk-damaged" not in health_codes(parsed)


def test_too_many_events_are_refused_by_name(write):
    done = tracedec("report", write(pf.pipe_file([], [pf.attr()] * 4097)), status=2)
    assert "4096 events" in done.stderr


def snapshots(count, room):
    """Sample N has 1 + N % 5 callers. Some have kernel chains, which move the snapshot far back."""
    return [pf.snapshot_sample((number + 1) * MS, 0x1100, *range(0x1201, 0x1202 + number % 5),
                               room=room, kernel=[2**64 - 2**31] * (number % 3 * 60))
            for number in range(count)]


@pytest.mark.parametrize("layout", [pf.seekable_file, pf.pipe_file])
@pytest.mark.parametrize("room", [128, 2560, 8192, 60000])
def test_each_sample_is_unwound_from_its_own_snapshot(write, layout, room):
    depths = Counter()
    for stack in folded(write(layout(START + snapshots(300, room), [pf.snapshot_attr()]))):
        depths[len(stack.user)] += stack.count
    assert depths == {depth: 60 for depth in range(2, 7)}


def test_a_file_that_is_cut_inside_a_snapshot_gives_the_samples_before_it(write):
    records = snapshots(4, 8192)
    whole = pf.seekable_file(START + records, [pf.snapshot_attr()])
    for into in 20, 300, 4000, len(records[3]) - 1:
        parsed = report(write(whole[:whole.index(records[3]) + into]))
        assert all_samples(parsed) == 3 and "file-truncated" in health_codes(parsed)


def export_and_truncate(trace, victim, workers):
    """The pipe is full long before the last sample, and holds the export up meanwhile."""
    with subprocess.Popen([TRACEDEC, "export", trace, "--format", "script", "-j", workers],
                          text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as reader:
        assert any(line.startswith("\t") for line in reader.stdout)
        os.truncate(victim, 4096)
        errors = reader.communicate()[1]
    return reader.returncode, errors


def test_a_file_that_shrinks_while_it_is_read_is_reported_as_cut_off(write):
    records = [part for one in snapshots(6000, 4096) for part in (one, pf.ROUND)]
    path = write(pf.seekable_file(START + records, [pf.snapshot_attr()]))
    status, errors = export_and_truncate(path, path, "1")
    assert status == 0 and "file-truncated" in errors


@pytest.mark.parametrize("workers", ["1", "4"])
def test_a_binary_that_shrinks_while_it_is_read_is_named(write, tmp_path, workers):
    binary = shutil.copy(TRACEDEC, tmp_path / "shrinking")
    offset = int(re.search(r"LOAD +(\w+) .* R E", run("readelf", "-lW", binary).stdout)[1], 16)
    addresses = [0x100000] * 200000 + list(range(0x100000, 0x120000, 64))
    records = [pf.sample(time, address) + pf.ROUND for time, address in enumerate(addresses, 1)]
    path = write(pf.pipe_file([pf.mmap(str(binary), 0x100000, 0, size=0x20000, offset=offset),
                               *records]))
    status, errors = export_and_truncate(path, binary, workers)
    assert status == 2 and f"{binary} was cut short" in errors


def test_a_file_may_be_larger_than_the_memory_allowed(write):
    hole, last = 2**31, pf.sample(9 * MS, 0x1100)
    whole = bytearray(pf.seekable_file([*START, *samples(2), pf.aux_trace(hole)])[:-16])
    whole[48:56] = pack("<Q", unpack("<Q", whole[48:56])[0] + hole + len(last))
    whole[72:80] = bytes(8)
    with open(path := write(whole), "r+b") as file:
        file.seek(hole, os.SEEK_END)
        file.write(last)
    parsed = report(path, "-j", 2, preexec_fn=cap_memory)
    assert all_samples(parsed) == 3 and "file-truncated" not in health_codes(parsed)


@pytest.mark.parametrize("size, words", [(2**25 + 8, "4194304 event ids"), (2**31, "64 MiB")])
def test_too_long_a_list_of_ids_is_refused_by_name(write, size, words):
    whole = bytearray(pf.seekable_file(samples(1)))
    whole[248:256] = pack("<Q", size)
    os.truncate(path := write(whole), 2**32)
    assert words in tracedec("report", path, status=2, preexec_fn=cap_memory).stderr


KERNEL_ADDRESS = 0xffffffff81000010
DEFERRING = (pf.attr(flags=pf.DEFER_CALLCHAIN),)
TWO_FILES = [*START, pf.mmap("/nowhere/second", 0x2000, 0)]


def user_frames(path):
    counts = Counter()
    for stack in folded(path):
        counts[tuple(name for name in stack.frames if "+0x" in name)] += stack.count
    return counts


@pytest.mark.parametrize("layout", [pf.seekable_file, pf.pipe_file])
def test_a_deferred_call_chain_reaches_its_samples_however_late_it_comes(write, layout):
    between = [part for number in range(5000)
               for part in (pf.sample((10 + number) * MS, 0x1300, pid=11), pf.ROUND)]
    records = [*TWO_FILES, pf.mmap("/nowhere/first", 0x1000, 0, pid=11),
               pf.deferred_sample(1 * MS, 7, KERNEL_ADDRESS),
               pf.deferred_sample(2 * MS, 7, KERNEL_ADDRESS), *between,
               pf.deferred_sample(6001 * MS, 8, KERNEL_ADDRESS),
               pf.deferred_chain(6000 * MS, 7, 0x1100, 0x2201),
               pf.deferred_chain(6002 * MS, 8, 0x2100)]
    assert user_frames(write(layout(records, DEFERRING))) == {
        ("second+0x200", "first+0x100"): 2, ("second+0x100",): 1, ("first+0x300",): 5000}


def test_a_sample_whose_deferred_chain_was_lost_gets_no_other(write):
    records = [*TWO_FILES, pf.deferred_sample(1 * MS, 7, KERNEL_ADDRESS),
               pf.deferred_chain(2 * MS, 7, 0x1100, pid=11),
               pf.deferred_sample(3 * MS, 8, KERNEL_ADDRESS), pf.deferred_chain(4 * MS, 8, 0x2100),
               pf.deferred_sample(5 * MS, 9, KERNEL_ADDRESS)]
    path = write(pf.seekable_file(records, DEFERRING))
    assert user_frames(path) == {(): 2, ("second+0x100",): 1}
    assert report(path)["stacks"]["complete"] == 0


def test_a_process_that_lost_its_events_in_an_exec_is_named(write):
    records = [*START, *samples(1),
               pf.comm("plain", 2 * MS, 11, is_exec=True),
               pf.mmap("/bin/plain", 0x1000, 3 * MS, 11),
               pf.exit_of(11, 4 * MS), pf.comm("passwd", 5 * MS, 12, is_exec=True),
               pf.exit_of(12, 6 * MS)]
    parsed = report(write(pf.seekable_file(records, (pf.attr(flags=pf.MMAP),))))
    message = health_message(parsed, "samples-missing")
    assert "passwd (12)" in message and "set-user-ID" in message and "plain" not in message
