# SPDX-License-Identifier: GPL-2.0-only
"""The user stacks that tracedec, perf and samply give, in one form."""

import bisect
import functools
import json
import re
from collections import Counter
from pathlib import Path
from typing import Any, Iterator

from .lab import Lab

# Root first. A frame is "MODULE!NAME", and the module of all JIT code is "jit". MARK stands where
# the tool says that frames are missing.
Stack = tuple[str, ...]
MARK = "[mark]"

SCRIPT_FRAME = re.compile(r"\s+([0-9a-f]+) (.*) \(((?!deleted\)).*)\)$")
JIT_PATH = re.compile(r"/tmp/perf-\d+\.map|//anon|/memfd:|\[anon|\[jit\]|JIT")
KERNEL_START = 1 << 63


def frame_of(path: str, name: str) -> str:
    return f"{'jit' if JIT_PATH.match(path) else Path(path).name}!{name}"


def parse_script_sample(lines: list[str]) -> Stack:
    frames = []
    for match in filter(None, map(SCRIPT_FRAME.match, lines)):
        address, name, path = match.groups()
        if name in ("[truncated]", "[broken]", "[gap]"):
            frames.append(MARK)
        elif int(address, 16) < KERNEL_START:
            frames.append(frame_of(path, name))
    # perf has no mark, but it ends some of the stacks that it gave up on with an unmapped address.
    if len(frames) > 1 and frames[-1] == "[unknown]![unknown]":
        frames[-1] = MARK
    return tuple(reversed(frames))


def parse_script(text: str) -> Counter[Stack]:
    return Counter(parse_script_sample(sample.split("\n")) for sample in text.split("\n\n"))


def of_tracedec(lab: Lab, trace: Path) -> Counter[Stack]:
    return parse_script(lab.run(lab.tracedec, "export", trace, "--format", "script").output)


def of_perf(lab: Lab, data: Path) -> Counter[Stack]:
    return parse_script(lab.run("perf", "script", "-i", data, "--no-inline", "-F",
                                "tid,ip,sym,dso").output)


def is_elf(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


@functools.cache
def symbols_of(lab: Lab, path: str, build_id: str) -> list[tuple[int, int, str]]:
    """The start, end and name of each function, counted from the file's lowest address."""
    if JIT_PATH.match(path) or not is_elf(Path(path)):
        return []
    load = re.search(r"LOAD +\w+ (\w+)", lab.run("readelf", "-lW", path).output)
    base = int(load[1], 16) if load else 0
    debug_file = Path(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    tables = (lab.run("nm", "-S", "--quiet", debug_file if debug_file.exists() else path).output
              or lab.run("nm", "-S", "--quiet", "--dynamic", path).output)
    return sorted((int(start, 16) - base, int(start, 16) - base + int(size, 16), name)
                  for start, size, name in re.findall(r"(?m)^(\w+) (\w+) [TtWi] (.*)", tables))


def samply_frames(lab: Lab, libraries: Any, thread: Any) -> Iterator[str]:
    """samply names JIT code, and leaves the naming of files' addresses to its viewer."""
    functions = thread["funcTable"]
    for function, address in zip(thread["frameTable"]["func"], thread["frameTable"]["address"]):
        name = thread["stringArray"][functions["name"][function]]
        resource = functions["resource"][function]
        if functions["isJS"][function] and resource < 0:
            # This is a label that samply puts above the frame of the same function.
            yield ""
            continue
        if resource < 0:
            is_kernel = re.fullmatch("0xffff[0-9a-f]{12}", name)
            yield "" if is_kernel else f"jit!{'[unknown]' if name.startswith('0x') else name}"
            continue
        library = libraries[thread["resourceTable"]["lib"][resource]]
        symbols = symbols_of(lab, library["path"], library["codeId"] or "")
        place = bisect.bisect(symbols, (address + 1,)) - 1
        if name.startswith("0x"):
            name = symbols[place][2] if place >= 0 and address < symbols[place][1] else "[unknown]"
        yield "" if library["name"].startswith("[kernel") else frame_of(library["path"], name)


def of_samply(lab: Lab, data: Path) -> Counter[Stack]:
    lab.run("samply", "import", "--save-only", "-o", "samply.json", data)
    profile = json.loads((lab.directory / "samply.json").read_bytes())
    counts: Counter[Stack] = Counter()
    for thread in profile["threads"]:
        frames = list(samply_frames(lab, profile["libs"], thread))
        stacks: list[Stack] = []
        for parent, frame in zip(thread["stackTable"]["prefix"], thread["stackTable"]["frame"]):
            callers = () if parent is None else stacks[parent]
            stacks.append((*callers, frames[frame]) if frames[frame] else callers)
        counts.update(stacks[stack] for stack in thread["samples"]["stack"] if stack is not None)
    return counts
