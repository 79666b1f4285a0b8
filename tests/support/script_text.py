# SPDX-License-Identifier: GPL-2.0-only
"""Writes traces whose every sample and wait is known, as the text of "perf script"."""

import random
from collections import Counter
from typing import NamedTuple

START_US = 1000 * 10**6


class Thread(NamedTuple):
    name: str
    pid: int
    tid: int


APP = Thread("app", 100, 100)
WORKER = Thread("worker", 100, 101)
OTHER = Thread("other", 200, 200)
IDLE = Thread("swapper", 0, 0)


def frame_line(frame):
    """A frame is spelled as in folded output, or as "name@module"."""
    if frame.endswith("_[k]"):
        return f"\tffffffff81001000 {frame[:-4]} ([kernel.kallsyms])\n"
    if frame.endswith("_[j]"):
        return f"\t7f0000001000 {frame[:-4]} (/tmp/perf-100.map)\n"
    if frame in ("[gap]", "[truncated]", "[broken]"):
        return f"\t0 {frame} ([unknown])\n"
    name, _, module = frame.partition("@")
    return f"\t401000 {name} (/absent/{module or 'app'})\n"


class Script:
    """Stacks are given root first. Each thread has a CPU of its own."""

    def __init__(self):
        self.events = []
        self.cpus = {}
        self.now = START_US

    def add(self, thread, event, frames, at=None, cpu_of=None):
        at = self.now if at is None else at
        cpu = self.cpus.setdefault(cpu_of or thread, len(self.cpus))
        header = f"{thread.name} {thread.pid}/{thread.tid} [{cpu:03}] {at / 10**6:.6f}: {event}\n"
        self.events.append((at, header + "".join(map(frame_line, reversed(frames))) + "\n"))

    def sample(self, frames, count=1, thread=APP, event="cpu-clock", period=10**6):
        """Each takes a millisecond, and is taken in the middle of it."""
        for _ in range(count):
            self.add(thread, f"{period} {event}:", frames, self.now + 500)
            self.now += 1000

    def switch(self, before, after, frames=(), at=None):
        state = "R" if before is IDLE else "S"
        self.add(before, f"sched:sched_switch: prev_comm={before.name} prev_pid={before.tid} "
                 f"prev_prio=120 prev_state={state} ==> next_comm={after.name} "
                 f"next_pid={after.tid} next_prio=120", frames, at,
                 cpu_of=after if before is IDLE else before)

    def wait(self, frames, us, thread=APP, waker=None, waker_frames=()):
        self.switch(thread, IDLE, frames)
        self.now += us
        if waker:
            self.add(waker, f"sched:sched_waking: comm={thread.name} pid={thread.tid} prio=120 "
                     "target_cpu=000", waker_frames)
        self.switch(IDLE, thread)

    def write(self, path):
        text = "".join(text for _, text in sorted(self.events, key=lambda event: event[0]))
        path.write_bytes(text.encode("utf-8", "surrogateescape"))
        return path


def script_of(stacks, path):
    """Writes {(thread, frames): count}."""
    script = Script()
    for (thread, frames), count in stacks.items():
        script.sample(frames, count, thread)
    return script.write(path)


def random_stacks(seed, count, names, depth=12):
    rng = random.Random(seed)
    return Counter((rng.choice((APP, WORKER, OTHER)),
                    tuple(rng.choices(names, k=rng.randint(1, depth)))) for _ in range(count))


HOSTILE_NAMES = {
    "markup": "</script><img src=x onerror=alert(1)><!--<script>",
    "semicolon": "a;b",
    "quotes": "say \"hi\" 'there' \\",
    "escape": "red\x1b[31m\x07\x9b2J",
    "invalid": "bad\udcff\udcc3",
    "reordering": "\u202egnp.exe\u2028",
    "format": "%s%n%d",
    "unicode": "\u95a2\u6570_\u00e9",
}


def hostile_script(path):
    """Has each name as a function, a module, a waiting stack and a waker's stack."""
    script = Script()
    thread = Thread("t\x1b[2J;<b>\udcff", 100, 100)
    script.switch(IDLE, thread)
    for name in HOSTILE_NAMES.values():
        script.sample(("main", name), 2, thread)
        script.sample(("main", f"in_module@{name.replace('/', '')}"), 1, thread)
        script.wait(("main", name), 1000, thread, WORKER, ("work", name))
    return script.write(path)
