# SPDX-License-Identifier: GPL-2.0-only
"""Real programs in Python, Java and JavaScript, and the profiler that each language has."""

import functools
import json
import re
import shutil
import zipfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator

from guest.kernel import cache_directory

from .lab import Lab, Unavailable
from .timing import Command

PYTHON = "/usr/bin/python3"
PYTHON_TESTS = ("test_argparse", "test_difflib", "test_fractions", "test_pickle", "test_tokenize")
TYPESCRIPT = Path("/usr/share/nodejs/typescript/lib")


@dataclass
class RealProgram:
    command: Command
    peer: str
    under_peer: Command
    # After a run under the peer: its samples by innermost function.
    peer_samples: Callable[[], Counter[str]]
    # Whether the peer sees the time that the function spends in native code.
    peer_sees_native: bool


def cpython_tests(lab: Lab) -> RealProgram:
    if not list(Path("/usr/lib").glob(f"python3*/test/{PYTHON_TESTS[0]}.py")):
        raise Unavailable('CPython\'s tests are not installed; see "tools/setup bench"')
    command = [PYTHON, "-m", "test", "-q", *PYTHON_TESTS]
    output = lab.directory / "py-spy.txt"

    def samples() -> Counter[str]:
        counts: Counter[str] = Counter()
        for name, count in re.findall(r"(?m)([^; ]+) \([^;]*\) (\d+)$", output.read_text()):
            counts[name] += int(count)
        return counts

    # py-spy may fail to wait for a child that has ended, after it has written its profile.
    peer: Command = [lab.need("py-spy"), "record", "--format", "raw", "--rate", 200, "-o", output,
                     "--"]
    return RealProgram(command, "py-spy", ["sh", "-c", f'"$@"; test -s {output}', "sh", *peer,
                                           *command], samples, True)


def javac(lab: Lab) -> RealProgram:
    jdk = cache_directory() / "conda/openjdk/lib/jvm"
    if not jdk.exists():
        raise Unavailable('there is no JDK with its sources; see "tools/setup bench"')
    with zipfile.ZipFile(jdk / "lib/src.zip") as archive:
        sources = [archive.extract(name, lab.directory) for name in archive.namelist()
                   if re.fullmatch(r"java\.base/java/util/concurrent/.*\.java", name)]
    (lab.directory / "sources").write_text("\n".join(sources))
    command: Command = [jdk / "bin/javac", "-nowarn", "-d", "classes", "--patch-module",
                        "java.base=java.base", "@sources"]

    def samples() -> Counter[str]:
        text = lab.run(jdk / "bin/jfr", "print", "--events", "jdk.ExecutionSample",
                       "--stack-depth", 1, "javac.jfr").output
        return Counter(re.findall(r"stackTrace = \[\s+([^(\s]+)\(", text))

    peer = "-J-XX:StartFlightRecording=filename=javac.jfr,jdk.ExecutionSample#period=1ms"
    return RealProgram(command, "JFR", [*command, peer], samples, False)


def typescript(lab: Lab) -> RealProgram:
    if not TYPESCRIPT.exists() or not shutil.which("node"):
        raise Unavailable('the TypeScript compiler is not installed; see "tools/setup bench"')
    arguments: Command = [TYPESCRIPT / "tsc.js", "--noEmit", "--lib", "es2020,dom",
                          TYPESCRIPT / "typescript.d.ts"]

    def samples() -> Counter[str]:
        profile = json.loads((lab.directory / "tsc.cpuprofile").read_bytes())
        frames = {node["id"]: node["callFrame"] for node in profile["nodes"]}
        # A frame without a script is the collector, a regular expression or a native function.
        return Counter(frames[node]["functionName"] or "(anonymous)"
                       for node in profile["samples"] if frames[node]["url"])

    return RealProgram(["node", *arguments], "`node --cpu-prof`",
                       ["node", "--cpu-prof", "--cpu-prof-name=tsc.cpuprofile", *arguments],
                       samples, True)


PROGRAMS = {"CPython's tests": cpython_tests, "javac": javac, "tsc": typescript}


@functools.cache
def prepared(lab: Lab, name: str) -> RealProgram:
    return PROGRAMS[name](lab)


def available(lab: Lab) -> Iterator[tuple[str, RealProgram]]:
    for name in PROGRAMS:
        try:
            program = prepared(lab, name)
        except Unavailable as reason:
            print(f"Skipped {name}: {reason}.\n")
            continue
        yield name, program
