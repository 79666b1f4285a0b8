# SPDX-License-Identifier: GPL-2.0-only
"""How many stacks are whole. One test serves all tools, and ignores their own verdicts."""

import functools
import json
import re
import shutil
from pathlib import Path
from typing import Any, Iterable, Iterator

from .lab import EVENT, PERF_RING, RUNTIMES, Lab
from .table import Table

# A stack is whole if one of its outermost frames is the C library's or the loader's start-up code.
ROOT_FUNCTION = re.compile(r"(_start|__libc_start_(call_)?main\w*|_dl_start\w*|start_thread|"
                           r"thread_start|(__GI_)?_*clone3?)(@.*)?$")
OUTERMOST = 3
# Left out: a task in here has no user stack left, and perf's events mostly stop before it.
EXITING = "do_exit"


def percent(classified: Iterable[tuple[bool, int]]) -> str:
    counts = {True: 0, False: 0}
    for whole, count in classified:
        counts[whole] += count
    return f"{100 * counts[True] / max(1, counts[True] + counts[False]):.1f}"


def is_whole(root_first: list[str]) -> bool:
    return any(map(ROOT_FUNCTION.match, root_first[:OUTERMOST]))


def classify_ours(lab: Lab, trace: Path) -> Iterator[tuple[bool, int]]:
    for line in lab.run(lab.tracedec, "export", trace, "--format", "folded").output.splitlines():
        names, _, count = line.rpartition(" ")
        if f";{EXITING}_[k]" not in names:
            yield is_whole(names.split(";")[1:]), int(count)


def classify_perf(lab: Lab, data: Path) -> Iterator[tuple[bool, int]]:
    text = lab.run("perf", "script", "-i", data, "--no-inline", "-F", "tid,ip,sym").output
    for sample in filter(str.strip, text.split("\n\n")):
        frames = [line.split(None, 1)[-1] for line in sample.strip().split("\n")[1:]]
        if EXITING not in frames:
            yield is_whole(frames[::-1]), 1


@functools.cache
def root_ranges(lab: Lab, path: str, build_id: str) -> list[range]:
    """samply leaves the naming of addresses to its viewer."""
    if not re.match(r"(libc\.so|ld-linux)", Path(path).name):
        return []
    debug_file = Path(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    source = [str(debug_file)] if debug_file.exists() else ["--dynamic", path]
    symbols = map(str.split, lab.run("nm", "--print-size", *source).output.splitlines())
    return [range(int(words[0], 16), int(words[0], 16) + int(words[1], 16)) for words in symbols
            if len(words) == 4 and ROOT_FUNCTION.match(words[3])]


def classify_samply_thread(lab: Lab, libraries: Any, thread: Any) -> Iterator[tuple[bool, int]]:
    def is_root(frame: int) -> bool:
        resource = thread["funcTable"]["resource"][thread["frameTable"]["func"][frame]]
        if resource < 0:
            return False
        library = libraries[thread["resourceTable"]["lib"][resource]]
        return any(thread["frameTable"]["address"][frame] in function
                   for function in root_ranges(lab, library["path"], library["codeId"] or ""))

    depths: list[int] = []
    whole: list[bool] = []
    for parent, frame in zip(thread["stackTable"]["prefix"], thread["stackTable"]["frame"]):
        depths.append(1 if parent is None else depths[parent] + 1)
        whole.append(parent is not None and whole[parent]
                     or depths[-1] <= OUTERMOST and is_root(frame))
    for stack in thread["samples"]["stack"]:
        yield stack is not None and whole[stack], 1


def classify_samply(lab: Lab, data: Path) -> Iterator[tuple[bool, int]]:
    lab.run("samply", "import", "--save-only", "-o", "samply.json", data)
    profile = json.loads((lab.directory / "samply.json").read_bytes())
    for thread in profile["threads"]:
        yield from classify_samply_thread(lab, profile["libs"], thread)


def reaching_the_root(lab: Lab) -> Iterator[Table]:
    """Stacks that reach the thread's root, on each workload."""
    table = Table("Stacks that reach the root, in percent",
                  ["workload", "tracedec", "perf `fp`", "perf `dwarf,65528`",
                   "`samply import` of the same file"])
    for name in lab.workloads(RUNTIMES):
        command = lab.workload(name)
        options = (*EVENT, *PERF_RING, "-F", 999, "--call-graph")
        ours = percent(classify_ours(lab, lab.trace_of(name).path))
        chains = percent(classify_perf(lab, lab.perf_record(command, *options, "fp").path))
        data = lab.perf_record(command, *options, "dwarf,65528").path
        table.add(name, ours, chains, percent(classify_perf(lab, data)),
                  percent(classify_samply(lab, data)) if shutil.which("samply")
                  else "not installed")
        data.unlink()
    yield table
