# SPDX-License-Identifier: GPL-2.0-only
"""The .tdc file as users meet it: an old one, described, piped, damaged, forged."""

import ctypes
import gzip
import json
import struct
from collections import Counter

import pytest

from support import tdc_file
from support import ROOT, cap_memory, folded, health_codes, report, tracedec

# A pack of tests/workloads/trace/tiny.c. It stands for users' files, so it is never made anew.
TRACE = ROOT / "tests/trace/tdc/version1.tdc"
DATA = TRACE.read_bytes()
EVENTS = list(tdc_file.events(DATA))
SAMPLES = [event for event in EVENTS if event.type == 1]
JIT_ADDRESS = 0x10000000
PC = 16


def info(trace, *arguments, **options):
    return json.loads(tracedec("info", trace, "--json", *arguments, **options).stdout)


def test_a_version_1_file_opens_whole():
    result = report(TRACE)
    assert result["health"] == []
    assert result["stacks"]["complete"] == result["samples"]["total"] == len(SAMPLES)

    stacks = folded(TRACE, "--inline")
    in_jit = sum(0 <= event.registers[PC] - JIT_ADDRESS < 16
                 for event in SAMPLES if event.registers)
    assert in_jit > 5
    assert sum(stack.count for stack in stacks if stack.user[-1:] == ("jit_loop_[j]",)) == in_jit
    assert ("_start", "parent", *["descend"] * 4, "leaf", "add") in {stack.user for stack in stacks}


def test_a_version_1_file_has_its_waits_and_wakers():
    waits = folded(TRACE, "--time", "blocked", "--wakers")
    assert any("child" in wait.user and "schedule" in wait.kernel and "parent" in wait.waker
               for wait in waits)


def test_info_agrees_with_a_second_reader():
    described = info(TRACE)
    counts = Counter(event.type for event in EVENTS)
    counts.update(record_type for record_type, *_ in tdc_file.listed(DATA))
    types = dict(sample=1, switch=2, wake=3, thread=18, fork=19, exit=20, map=21, cgroup=22,
                 kernel_symbol=23, file=48, jit=49, kernel_code=50, function=51)
    assert described["records"] == {name: counts[number] for name, number in types.items()}
    assert (described["bytes"], described["format"]) == (len(DATA), "tdc")
    assert (described["processes"], described["threads"]) == (2, 2)
    assert described["host"]["arch"] == "x86_64"
    assert described["capture"]["command"] == "./tiny"
    assert described["events"] == [
        {"name": "cpu-clock", "samples": len(SAMPLES), "frequency": 999, "period": 0}]
    assert described["start_ns"] <= EVENTS[0].time < EVENTS[-1].time <= described["end_ns"]
    assert [binary["path"] for binary in described["binaries"] if binary["copied_bytes"]] == [
        "/tmp/tiny/tiny"]


def test_info_counts_what_the_filters_select():
    pid = SAMPLES[-1].pid
    described = info(TRACE, "--pid", pid)
    assert described["processes"] == 1
    assert described["samples"]["selected"] == sum(event.pid == pid for event in SAMPLES)


def test_info_describes_text_too():
    text = "a\x1bb 7 [000] 1.000000: 1 cycles:\n\t4005d0 main+0x10 (/bin/a)\n\n" * 3
    described = info("-", input=text.replace("cycles", "cy\x1bcles"))
    assert (described["format"], described["samples"]["total"]) == ("perf script", 3)
    assert "\x1b" not in tracedec("info", "-", input=text.replace("cycles", "cy\x1bcles")).stdout


@pytest.mark.parametrize("wrap", [
    bytes, gzip.compress, lambda data: gzip.compress(data[:5]) + gzip.compress(data[5:]) + bytes(9)
], ids=["plain", "gzip", "members-and-padding"])
def test_a_pipe_gives_what_the_file_does(wrap):
    assert report("-", input=wrap(DATA), text=False) == report(TRACE)


def test_a_gzip_stream_that_is_cut_is_a_truncated_file():
    assert health_codes(report("-", input=gzip.compress(DATA)[:-40], text=False)) == {
        "file-truncated"}


def test_a_pipe_with_nowhere_to_go_names_the_way_out(tmp_path):
    done = tracedec("info", "-", input=DATA, text=False, status=2,
                    env={"TMPDIR": str(tmp_path / "none")})
    assert b"set TMPDIR" in done.stderr


def xxh32(data):
    return ctypes.CDLL("libxxhash.so.0").XXH32(data, ctypes.c_size_t(len(data)), 0) % 2**32


def sealed(header):
    return header + struct.pack("<I", xxh32(header))


def number(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + number(value >> 7)


def sized(data):
    return number(len(data)) + data


def forge(kind, records, contents, size=None):
    """A file of one chunk, whose zstd frame has one block that is not compressed."""
    payload = (b"\x28\xb5\x2f\xfd\0\x58" + (len(contents) << 3 | 1).to_bytes(3, "little")
               + contents)
    first = struct.pack("<4s7IQI", b"\xc7TDK", kind, len(payload), size or len(contents), 0,
                        records, 0, 0, 1, xxh32(payload))
    end = struct.pack("<4s7IQI", b"\xc7TDK", tdc_file.END, 0, 0, 1, 0, 0, 0, 1, xxh32(b""))
    return DATA[:16] + sealed(first) + payload + sealed(end)


def forge_samples(count, stack):
    """Each sample is of a new thread."""
    streams = [(b"\1" + sized(b"\0\2\0\2" + stack)) * count, bytes(count), bytes(count)]
    return forge(tdc_file.EVENTS, count,
                 b"\3" + b"".join(number(len(stream)) for stream in streams) + b"".join(streams))


def segment_of(size):
    return b"\0\1\1\0" + number(size) + number(1 << 40) + bytes(6)


def capped(data, status):
    done = tracedec("info", "-", "-j", 2, input=data, text=False, status=status,
                    preexec_fn=cap_memory)
    return (done.stderr if status else done.stdout).decode()


@pytest.mark.parametrize("command", ["report", "info", "validate"])
def test_the_code_of_a_note_cannot_drive_the_terminal(command):
    data = forge(tdc_file.SIDE_BAND, 1, number(25) + sized(bytes(4) + b"\x1b[2J\0why\0"))
    text = tracedec(command, "-", input=data, text=False, status=None).stdout
    assert b"\\x1b[2J: why" in text and b"\x1b" not in text


def test_a_forged_file_within_the_limits_is_read():
    text = capped(forge_samples(3, segment_of(16 << 20)), 0)
    assert "sample 3" in text and "chunk-damaged" not in text


@pytest.mark.parametrize("data, name", [
    (forge(tdc_file.EVENTS, 1, b"x", size=0xFFFFFFFF), "chunk size limit of 64 MiB"),
    (forge(tdc_file.SIDE_BAND, 1 << 31, b"x"), "limit of 65536 records"),
    (forge(tdc_file.ASSETS, 1, b"\x30" + sized(bytes(10) + number(1 << 60))), "limit of 4096 MiB"),
    (sealed(DATA[:8] + b"\2\0\0\0") + DATA[16:], "version 2"),
], ids=["size", "records", "copy", "version"])
def test_a_file_past_a_limit_is_refused_by_name_within_a_gigabyte(data, name):
    assert name in capped(data, 2)


@pytest.mark.parametrize("count, stack", [
    (1, segment_of(1 << 31)),
    (4000, segment_of(16 << 20)),
    (1, b"\0\0\0\0\0" + number(1 << 31)),
    (1, b"\0" + number(65)),
], ids=["snapshot", "history", "depth", "segments"])
def test_an_event_past_a_limit_costs_its_chunk_within_a_gigabyte(count, stack):
    assert "past the limit" in capped(forge_samples(count, stack), 0)
