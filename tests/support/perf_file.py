# SPDX-License-Identifier: GPL-2.0-only
"""Writes perf.data, for what perf cannot be made to record on demand.

The layouts are those of linux/perf_event.h and perf's perf.data-file-format.txt.
"""

from struct import pack

IP, TID, TIME, READ, CALLCHAIN, CPU, PERIOD, IDENTIFIER = 1, 2, 4, 16, 32, 128, 256, 1 << 16
SAMPLE_TYPE = IDENTIFIER | IP | TID | TIME | CPU | PERIOD | CALLCHAIN
REGS_USER, STACK_USER, X86_64_REGS = 1 << 12, 1 << 13, 0xff0fff
MMAP, SAMPLE_ID_ALL, DEFER_CALLCHAIN = 1 << 8, 1 << 18, 1 << 38
KERNEL, USER, GUEST_KERNEL = 1, 2, 4
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512
CONTEXT_USER_DEFERRED = 2**64 - 640
HARDWARE, SOFTWARE = 0, 1
ROUND = pack("<IHH", 68, 0, 8)


def padded(text):
    data = text.encode() + b"\0"
    return data + bytes(-len(data) % 8)


def attr(kind=SOFTWARE, config=0, period=1000000, size=128, sample_type=SAMPLE_TYPE, flags=0):
    fields = pack("<IIQQQQQ", kind, size, config, period, sample_type, 0, SAMPLE_ID_ALL | flags)
    return fields.ljust(min(size, 128), b"\0").ljust(size, b"\xff")


def snapshot_attr():
    """As for "perf record --call-graph dwarf" on x86-64."""
    fields = bytearray(attr(sample_type=SAMPLE_TYPE | REGS_USER | STACK_USER))
    fields[80:88] = pack("<Q", X86_64_REGS)
    return bytes(fields)


def record(kind, body, misc=USER):
    return pack("<IHH", kind, misc, 8 + len(body)) + body


def side_band(kind, body, time, pid=10, misc=USER):
    return record(kind, body + pack("<IIQQQ", pid, pid, time, 0, 1), misc)


def comm(name, time, pid=10, is_exec=False):
    return side_band(3, pack("<II", pid, pid) + padded(name), time, pid, is_exec << 13)


def mmap(path, start, time, pid=10, size=0x1000, offset=0, misc=USER):
    body = pack("<IIQQQ", pid, pid, start, size, offset) + padded(path)
    return side_band(1, body, time, pid, misc)


def exit_of(pid, time):
    return side_band(4, pack("<IIIIQ", pid, 1, pid, 1, time), time, pid)


def lost(count, time):
    return side_band(2, pack("<QQ", 1, count), time)


def lost_in_total(count):
    return side_band(13, pack("<Q", count), 0)


def switch(time, is_out):
    return side_band(14, b"", time, misc=is_out << 13)


def sample(time, *user, kernel=(), event=1, pid=10, misc=None, period=1000000):
    chain = [*([CONTEXT_KERNEL, *kernel] if kernel else []), CONTEXT_USER, *user]
    body = pack(f"<QQIIQQQQ{len(chain)}Q", event, [*kernel, *user][0], pid, pid, time, 0, period,
                len(chain), *chain)
    return record(9, body, misc or (KERNEL if kernel else USER))


def deferred_sample(time, cookie, kernel, pid=10):
    chain = [CONTEXT_KERNEL, kernel, CONTEXT_USER_DEFERRED, cookie]
    return record(9, pack("<QQIIQQQQ4Q", 1, kernel, pid, pid, time, 0, 1000000, 4, *chain), KERNEL)


def deferred_chain(time, cookie, *user, pid=10):
    return side_band(22, pack(f"<QQ{len(user)}Q", cookie, len(user), *user), time, pid)


def snapshot_sample(time, leaf, *callers, room, kernel=()):
    """The callers are only in the snapshot, as a chain of frame pointers."""
    sp = 0x7ffc0000
    frames = b"".join(pack("<QQ", sp + 16 * depth if depth < len(callers) else 0, caller)
                      for depth, caller in enumerate(callers, 1))
    regs = pack("<21Q", 2, *[0] * 6, sp, sp, leaf, *[0] * 11)
    start = sample(time, leaf, kernel=kernel)
    return record(9, start[8:] + regs + pack(f"<Q{room}sQ", room, frames, len(frames)),
                  KERNEL if kernel else USER)


def aux_trace(size):
    """The record that `size` bytes of a hardware trace follow."""
    return record(71, pack("<Q", size) + bytes(32))


def build_id(path, identity, misc=USER):
    return record(0, pack("<i20sB3x", -1, identity, len(identity)) + padded(path), misc | 1 << 15)


def pipe_file(records, attrs=(attr(),)):
    """The events have the ids 1, 2 and so on."""
    described = [record(64, one + pack("<Q", number)) for number, one in enumerate(attrs, 1)]
    return b"".join([b"PERFILE2", pack("<Q", 16), *described, *records])


def seekable_file(records, attrs=(attr(),), build_ids=b""):
    ids = b"".join(pack("<Q", number + 1) for number in range(len(attrs)))
    table = b"".join(one + pack("<QQ", 104 + 8 * number, 8) for number, one in enumerate(attrs))
    data = b"".join(records)
    start = 104 + len(ids) + len(table)
    header = pack("<8s8Q4Q", b"PERFILE2", 104, len(attrs[0]) + 16, 104 + len(ids), len(table),
                  start, len(data), 0, 0, 1 << 2, 0, 0, 0)
    return b"".join([header, ids, table, data, pack("<QQ", start + len(data) + 16, len(build_ids)),
                     build_ids])
