# SPDX-License-Identifier: GPL-2.0-only
"""Java frames from a JVM that was started with no flag for the profiler."""

import re
import subprocess
from collections import Counter

import pytest
from support import (WORKLOADS, compile_workload, folded, health_codes, need_conda, need_privilege,
                     need_program, record, report, run, share, share_reaching_root, tracedec)
from support.managed import NOT_READ, having, line_of, managed, samples

SOURCES = WORKLOADS / "java"
wide = pytest.mark.runtimes

# The flags that keep all code in one tier. The serial collector removes safepoints from loops.
TIERS = {
    "default": ["-XX:+UseG1GC"],
    "interpreter": ["-Xint"],
    "c1": ["-XX:TieredStopAtLevel=1"],
    "c2": ["-XX:+UseG1GC", "-XX:-TieredCompilation", "-Xbatch"],
    "serial": ["-XX:+UseSerialGC", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"],
}


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    directory = tmp_path_factory.mktemp("classes")
    run(need_program("javac"), "-J-XX:TieredStopAtLevel=1", "--release", 11, "-d", directory,
        *SOURCES.glob("*.java"))
    compile_workload("java/mixed.c", directory / "libmixed.so", "-shared", "-fPIC")
    return directory


@pytest.fixture(scope="module", params=["system", *(pytest.param(major, marks=wide)
                                                    for major in (11, 17, 21, 25))])
def java(request, classes):
    program = (need_program("java") if request.param == "system"
               else need_conda(f"openjdk-{request.param}") / "bin/java")
    return [program, "-cp", classes, f"-Djava.library.path={classes}"]


def chain(letter):
    """Each method is on one line."""
    source = SOURCES / "TwoChains.java"
    return [("TwoChains.run", line_of(source, f"x = outer{letter}")),
            (f"TwoChains.outer{letter}", line_of(source, f"long outer{letter}")),
            (f"TwoChains.middle{letter}", line_of(source, f"long middle{letter}")),
            ("TwoChains.dispatch", line_of(source, "long dispatch")),
            (f"TwoChains$Step{letter}.take", line_of(source, f"class Step{letter}")),
            (f"TwoChains.leaf{letter}", line_of(source, f"long leaf{letter}"))]


def check_chains(trace):
    chains, seen = {letter: chain(letter) for letter in "AB"}, Counter()
    for _, frames in samples(trace):
        letters = set(re.findall(r"(?:outer|middle|Step|leaf)([AB])\b",
                                 " ".join(frame.name for frame in frames)))
        assert len(letters) <= 1, frames
        # The threads call dispatch() directly while they warm up, but never with these steps.
        for letter in letters:
            path = [(frame.name, frame.line) for frame in frames]
            if path == chains[letter][:len(path)]:
                assert {frame.file for frame in frames} == {"TwoChains.java"}
                seen[letter if path == chains[letter] else "in a caller"] += 1
            else:
                seen[tuple(path)] += 1
    assert min(seen["A"], seen["B"]) >= 100, seen
    assert seen["A"] + seen["B"] + seen["in a caller"] >= 0.99 * seen.total(), seen
    assert seen["in a caller"] <= 0.1 * seen.total(), seen
    assert share(having(folded(trace), "TwoChains.run"),
                 lambda stack: stack.reaches_root and "[gap]" not in stack.frames) >= 0.99


@pytest.mark.parametrize("tier", ["default", *(pytest.param(tier, marks=wide)
                                               for tier in TIERS if tier != "default")])
def test_chains_that_alternate_on_several_threads_have_every_frame_and_line(tmp_path, java, tier):
    check_chains(record(tmp_path / "trace.tdc", [*java, *TIERS[tier], "TwoChains", 900]))


@wide
def test_the_perf_back_end_gives_the_same_frames(tmp_path, java):
    check_chains(record(tmp_path / "trace.tdc", [*java, *TIERS["default"], "TwoChains", 900],
                        backend="perf"))


@pytest.fixture(scope="module")
def mixed(java, tmp_path_factory):
    return record(tmp_path_factory.mktemp("mixed") / "trace.tdc",
                  [*java, "-Xbatch", "-XX:+UseSerialGC", "-XX:CompileCommand=quiet",
                   "-XX:CompileCommand=dontinline,Mixed::notInlined", "Mixed",
                   "monitor,jni,deoptimise,copy,recurse,loop", 200])


def methods(names):
    return tuple(f"Mixed.{name}" for name in names.split())


@pytest.mark.parametrize("path", [
    methods("main jni inC calledFromC spin"),
    methods("main deoptimise hot inlined maybeRare rare spin"),
    methods(f"main {'recurse ' * 501} spin"),
], ids=["jni", "deoptimised", "recursion"])
def test_a_stack_is_whole(mixed, path):
    stacks = having(having(folded(mixed, "--frames", "language"), path[-2]), path[-1])
    assert share(stacks, lambda stack: not stack.mark and stack.user
                 == tuple(f"{name}_[j]" for name in path)) >= 0.95


def test_a_native_method_lies_between_its_caller_and_its_callee(mixed):
    stacks = folded(mixed)
    assert share([stack for stack in stacks if "spin_in_c" in stack.user],
                 lambda stack: stack.reaches_root
                 and stack.has("Mixed.jni_[j]", "Mixed.inC_[j]", "Java_Mixed_inC")) >= 0.95
    assert share(having(stacks, "Mixed.calledFromC"),
                 lambda stack: stack.has("Java_Mixed_inC", "jni_CallStaticVoidMethod")) >= 0.95


def test_a_stub_has_its_callers(mixed):
    assert share(having(folded(mixed), "Mixed.copy"), lambda stack: stack.reaches_root
                 and stack.has("Mixed.main_[j]", "Mixed.copy_[j]")
                 and "[gap]" not in stack.frames) >= 0.95


def test_a_loop_without_a_safepoint_is_not_blamed_on_the_method_after_it(mixed):
    stacks = having(folded(mixed), "Mixed.loopOnce")
    assert sum(stack.count for stack in stacks) >= 50
    assert share(stacks, lambda stack: "Mixed.afterLoop" in managed(stack.frames)) < 0.1


def test_a_wait_for_a_monitor_shows_the_method_that_waits_and_the_one_that_wakes(mixed):
    # The first waiter of a monitor also wakes up by a timer.
    waits = [stack for stack in having(folded(mixed, "--wakers"), "Mixed.waitForLock")
             if re.search("monitorexit|ObjectMonitor::", " ".join(stack.waker))]
    assert share(waits, lambda stack: "Mixed.holdLock" in managed(stack.waker)) >= 0.9


def test_a_process_that_is_already_running_has_names(tmp_path, java):
    need_privilege()
    trace = tmp_path / "trace.tdc"
    with subprocess.Popen([*map(str, java), "Mixed", "park,recurse", "100000"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
        try:
            target.stdout.readline()
            target.stdin.close()
            tracedec("record", "-o", trace, "-p", target.pid, "--duration", "0.5")
        finally:
            target.kill()
    assert share(having(folded(trace), "Mixed.spin"), lambda stack: stack.reaches_root
                 and stack.has("Mixed.main_[j]", "Mixed.recurse_[j]")) >= 0.9


@pytest.mark.parametrize("flags, arguments", [
    ([], [40, 2000, 2]),
    pytest.param([], [400, 200, 1], marks=wide),
    pytest.param(["-Xbatch", "-XX:ReservedCodeCacheSize=3m"], [600, 1500, 10], marks=wide),
], ids=["unloading", "constant-collection", "small-code-cache"])
def test_no_frame_has_the_name_of_a_method_that_took_its_address(tmp_path, java, flags, arguments):
    trace = record(tmp_path / "trace.tdc", [*java, "-Xmx16m", *flags, "Churn", *arguments])
    named = 0
    for stack in folded(trace):
        text = " ".join(managed(stack.frames))
        via = re.search(r"Churn\.via(\d)(.*)", text)
        numbers = set(re.findall(r"(?:Gen|work)(\d+)", via[2] if via else ""))
        assert len(numbers) <= 1 and all(int(n) % 3 == int(via[1]) for n in numbers), stack
        assert not via or re.fullmatch(rf"( (Churn\$Gen\S+|{re.escape(NOT_READ)}))*( [^.]*)?",
                                       via[2]) or "loadClass" in via[2], stack
        named += stack.count * len(numbers)
    assert named >= 20


@wide
@pytest.mark.parametrize("major", [21, 25])
def test_the_frames_of_a_virtual_thread_that_are_in_the_heap_are_a_gap(tmp_path, classes, major):
    java = need_conda(f"openjdk-{major}") / "bin/java"
    trace = record(tmp_path / "trace.tdc", [java, "-cp", classes, "Mixed", "virtual", 0])
    assert share(having(folded(trace), "Mixed.spin"), lambda stack: stack.reaches_root
                 and (managed(stack.frames).count("Mixed.yielding") == 11
                      or "[gap]" in stack.frames)) == 1


@wide
def test_java_8_keeps_its_native_frames_with_a_warning(tmp_path):
    trace = record(tmp_path / "trace.tdc", [need_conda("openjdk-8") / "bin/java", "-version"])
    assert "is not that of Java 11, 17, 21 or 25" in str(report(trace)["health"])
    assert not any(name.startswith("java.") for stack in folded(trace)
                   for name in managed(stack.frames))


def test_a_program_that_pretends_to_be_hotspot_keeps_its_native_frames(tmp_path):
    program = compile_workload("java/pretender.c", tmp_path, "-rdynamic")
    trace = record(tmp_path / "trace.tdc", [program])
    stacks = folded(trace)
    assert share(stacks, lambda stack: stack.has("main", "spin")) >= 0.8
    assert share_reaching_root(stacks) >= 0.9
    assert "runtime-unknown-version" in health_codes(report(trace))
