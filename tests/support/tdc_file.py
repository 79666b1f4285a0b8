# SPDX-License-Identifier: GPL-2.0-only
"""A second reader of .tdc files, which follows Documentation/file-format.md and shares no code."""

import ctypes
import struct
from collections import defaultdict
from itertools import islice
from types import SimpleNamespace

MASK = (1 << 64) - 1
GOLDEN = 0x9E3779B97F4A7C15
ASSETS, SIDE_BAND, EVENTS, MARK, END = range(1, 6)
NAMED = 1 << 16


class Bytes:
    def __init__(self, data):
        self.data, self.at = data, 0

    def take(self, size):
        self.at += size
        assert self.at <= len(self.data)
        return self.data[self.at - size:self.at]

    def number(self):
        value = shift = 0
        while (byte := self.take(1)[0]) >= 0x80:
            value, shift = value | (byte & 0x7F) << shift, shift + 7
        return value | byte << shift

    def difference(self):
        number = self.number()
        return number >> 1 ^ -(number & 1)

    def string(self):
        return self.take(self.data.index(0, self.at) + 1 - self.at)[:-1]

    def sized(self):
        return Bytes(self.take(self.number()))


def decompress(stored, size):
    out = ctypes.create_string_buffer(size)
    zstd = ctypes.CDLL("libzstd.so.1")
    assert zstd.ZSTD_decompress(out, ctypes.c_size_t(size), stored,
                                ctypes.c_size_t(len(stored))) == size
    return out.raw


def chunks(data):
    """Yields the kind, the number of records and the contents of each chunk."""
    file = Bytes(data)
    assert file.take(16)[:12] == b"\x89TDC\r\n\x1a\n\1\0\0\0"
    while file.at < len(data):
        magic, kind, stored, size, _, records = struct.unpack("<4s5I24x", file.take(48))
        assert magic == b"\xc7TDK"
        yield kind, records, decompress(file.take(stored), size)


def listed(data):
    """Yields the type, the time, the pid and the remaining fields of side band and assets."""
    for kind, records, contents in chunks(data):
        stream = Bytes(contents)
        for _ in range(records if kind in (ASSETS, SIDE_BAND) else 0):
            record_type, body = stream.number(), stream.sized()
            time, _, pid, _ = (body.number() for _ in range(4))
            yield record_type, time, pid - 1, body


class Words:
    def __init__(self, masks, tags, indexes, low, high):
        self.masks, self.tags, self.indexes, self.low, self.high = masks, tags, indexes, low, high
        self.known, self.recent, self.bases = [0] * 4096, [0] * 32, [0] * 32

    def replace_low(self, word, size):
        low = int.from_bytes(self.low.take(1) + self.high.take(size - 1), "little")
        return word >> 8 * size << 8 * size | low

    def word(self, address):
        tag = self.tags.take(1)[0]
        if tag < 16:
            word = tag
        elif tag < 48:
            word = self.recent[tag - 16]
        elif tag < 64:
            word = self.known[(tag - 48) * 256 + self.indexes.take(1)[0]]
        elif tag < 68:
            word = address - 256 + 8 * ((tag - 64) * 256 + self.indexes.take(1)[0]) & MASK
        elif tag < 72:
            word = self.replace_low(0, (1, 2, 6, 8)[tag - 68])
        else:
            word = self.replace_low(self.bases[tag % 32], tag // 32 - 3)
        product = word * GOLDEN & MASK
        self.known[product >> 52] = self.recent[product >> 59] = word
        self.bases[((word >> 24) * GOLDEN & MASK) >> 59] = word
        return word

    def changes(self, address):
        masks = self.masks.sized().data
        return {i: self.word(address + 8 * i)
                for i in range(8 * len(masks)) if masks[i // 8] >> i % 8 & 1}


class EventChunk:
    def __init__(self, contents):
        payload = Bytes(contents)
        sizes = [payload.number() for _ in range(payload.number())]
        self.events, self.times, *rest = (Bytes(payload.take(size)) for size in sizes)
        self.words = Words(*rest[:5])
        self.threads, self.frames, self.time = [], [], 0

    def thread(self, body):
        if number := body.number():
            return self.threads[number - 1]
        pid = body.number() - 1
        self.threads.append(SimpleNamespace(
            pid=pid, tid=(pid + body.number()) % 2**32, cpu=-1, period=0, counter=0, windows={},
            valid=[0, 0], registers=[[0] * 33, [0] * 33], chains=[[], [], []]))
        return self.threads[-1]

    def chain(self, body, thread, which, entries):
        dropped, added = body.number(), body.number()
        thread.chains[which] = list(islice(entries, added)) + thread.chains[which][dropped:]
        return thread.chains[which]

    def stored_entries(self):
        while True:
            yield self.words.word(0)

    def user_entries(self, body, event):
        register = body.number() if body.at < len(body.data) else 0
        if not register:
            yield from self.stored_entries()
        (start, data), record = event.segments[0], event.registers[register - 1]
        while True:
            record, entry = struct.unpack_from("<2Q", data, record - start)
            yield entry

    def segment(self, body, thread):
        choice, _, size = body.number(), body.number(), body.number()
        if choice & 1:
            thread.windows[choice >> 1] = SimpleNamespace(end=body.number(), words=defaultdict(int))
        else:
            thread.windows[choice >> 1].end += body.difference()
        window = thread.windows[choice >> 1]
        start = window.end - size
        window.words.update((start + 8 * i, word) for i, word in self.words.changes(start).items())
        assert size % 8 == 0
        return start, struct.pack(f"<{size // 8}Q",
                                  *(window.words[at] for at in range(start, window.end, 8)))

    def stack(self, body, thread, event):
        if body.number() & NAMED:
            event.verdict = body.number()
            self.frames += [body.sized().string() for _ in range(body.number())]
            numbers = self.chain(body, thread, 2, iter(body.number, None))
            event.names = [self.frames[i] for i in numbers]
            return
        event.segments = [self.segment(body, thread) for _ in range(body.number())]
        near = event.segments[0][0] if event.segments else 0
        for which in range(2):
            thread.valid[which] ^= body.number()
            for i, word in (self.words.changes(near) if thread.valid[which] else {}).items():
                thread.registers[which][i] = word
        event.registers = list(thread.registers[0]) if thread.valid[0] else []
        event.kernel = self.chain(body, thread, 0, self.stored_entries())
        event.chain = self.chain(body, thread, 1, self.user_entries(body, event))

    def event(self):
        event_type, body = self.events.number(), self.events.sized()
        thread, fields = self.thread(body), body.number()
        self.time += self.times.difference()
        thread.cpu = body.number() - 1 if fields & 1 else thread.cpu
        thread.period += body.difference() if fields & 8 else 0
        thread.counter = body.number() if fields & 16 else thread.counter
        for bit in (4, 32):
            if fields & bit:
                body.string()
        event = SimpleNamespace(type=event_type, time=self.time, pid=thread.pid, tid=thread.tid,
                                segments=[], registers=[], kernel=[], chain=[], names=[])
        if event_type != 1:
            event.other, event.detail = self.thread(body).tid, body.number()
        if fields & 2:
            self.stack(body, thread, event)
        assert body.at == len(body.data)
        return event


def events(data):
    for kind, records, contents in chunks(data):
        if kind == EVENTS:
            chunk = EventChunk(contents)
            yield from (chunk.event() for _ in range(records))
