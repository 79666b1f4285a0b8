# SPDX-License-Identifier: GPL-2.0-only
"""JavaScript frames from a Node that was started with no flag for the profiler."""

import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from support import (WORKLOADS, folded, health_codes, need_conda, need_privilege, need_program,
                     record, report, run, share, share_reaching_root, tracedec)
from support.managed import NOT_READ, Frame, line_of, samples

SOURCES = WORKLOADS / "v8"
HAS_MAGLEV = "process.config.variables.v8_enable_maglev"
wide = pytest.mark.runtimes

# The flags that keep all code in one tier.
TIERS = {
    "default": [],
    "interpreter": ["--no-opt", "--no-maglev", "--no-sparkplug"],
    "baseline": ["--no-opt", "--no-maglev", "--always-sparkplug"],
    "not-inlined": ["--no-turbo-inlining", "--no-maglev"],
    "maglev": ["--maglev", "--no-turbofan"],
}


@pytest.fixture(params=["system", *(pytest.param(major, marks=wide)
                                    for major in (18, 20, 22, 24, 26))])
def node(request):
    if request.param == "system":
        return need_program("node")
    return need_conda(f"nodejs-{request.param}") / "bin/node"


def check_chains(trace):
    source = SOURCES / "chains.js"
    calls = {
        "run": {line_of(source, "alternate(200)"): "alternate"},
        "alternate": {line_of(source, f"middle{x}(500)"): f"middle{x}" for x in "AB"},
        **{f"middle{x}": {line_of(source, f"return leaf{x}"): f"leaf{x}"} for x in "AB"},
    }
    # A function spends a little time on the lines of its head and its closing brace.
    bodies = {"leafA": line_of(source, "% 7"), "leafB": line_of(source, "% 11")}
    seen = Counter()
    for _, frames in samples(trace):
        names = [frame.name for frame in frames]
        assert not ({"middleA", "leafA"} & {*names} and {"middleB", "leafB"} & {*names}), frames
        if names and names[-1] in bodies:
            chain = frames[-4:]
            right = (chain[0].name == "run" and all(frame.file == str(source) for frame in chain)
                     and abs(chain[-1].line - bodies[names[-1]]) <= 1
                     and all(calls.get(caller.name, {}).get(caller.line) == callee.name
                             for caller, callee in zip(chain, chain[1:])))
            seen[names[-1] if right else tuple(chain)] += 1
            seen["in the body"] += chain[-1].line == bodies[names[-1]]
    in_body, total = seen.pop("in the body"), seen.total()
    assert min(seen["leafA"], seen["leafB"]) >= 30, seen
    assert seen["leafA"] + seen["leafB"] >= 0.99 * total, seen
    assert in_body >= 0.9 * total
    assert share_reaching_root(folded(trace)) >= 0.99


@pytest.mark.parametrize("tier", ["default", *(pytest.param(tier, marks=wide)
                                               for tier in TIERS if tier != "default")])
def test_chains_that_alternate_on_several_threads_have_every_frame_and_line(tmp_path, node, tier):
    if tier == "maglev" and "1" not in run(node, "-p", HAS_MAGLEV).stdout:
        pytest.skip("this Node was built without Maglev")
    known = run(node, "--v8-options").stdout
    flags = [flag for flag in TIERS[tier] if flag != "--no-maglev" or "--maglev " in known]
    command = [node, *flags, SOURCES / "chains.js", 500]
    check_chains(record(tmp_path / "trace.tdc", command, "-F", 999))


@wide
def test_the_perf_back_end_gives_the_same_frames(tmp_path, node):
    command = [node, SOURCES / "chains.js", 500]
    check_chains(record(tmp_path / "trace.tdc", command, "-F", 999, backend="perf"))


def test_a_process_that_is_already_running_has_names(tmp_path, node):
    need_privilege()
    trace = tmp_path / "trace.tdc"
    program = ("function spin() { for (;;) Math.random(); }"
               "gc(); require('fs').writeSync(1, '\\n'); spin();")
    with subprocess.Popen([node, "--expose-gc", "-e", program], stdout=subprocess.PIPE) as target:
        try:
            target.stdout.readline()
            tracedec("record", "-o", trace, "-F", 999, "-p", target.pid, "--duration", "0.3")
        finally:
            target.kill()
    own = [stack for stack in folded(trace) if "node::Start" in stack.user]
    assert share(own, lambda stack: "spin_[j]" in stack.user) >= 0.9


def test_every_kind_of_function_has_its_name_file_and_line(tmp_path, node):
    source = SOURCES / "names.mjs"
    trace = record(tmp_path / "trace.tdc", [node, source], "-F", 999)

    def at(name, text):
        return Frame(name, str(source), line_of(source, text))

    stacks = Counter(tuple(frames[-10:]) for _, frames in samples(trace)
                     if frames and frames[-1].name == "spin")
    assert stacks.most_common(1)[0][0] == (
        at("resumed", "generator().next()"), at("generator", "yield"),
        at("Shape", "constructor"), at("get area", "get area"), at("面積𝑥", "get area"),
        at("exported.inferred", "exported.inferred ="),
        Frame("withManyVariables", "/made/größe.js", 14), at("(anonymous)", "exported.inferred ="),
        Frame("x" * 1024, "[eval]", 1), at("spin", "while"))
    assert any(stack.user[-1:] == ("[regexp]_[j]",) and "spin_[j]" in stack.user
               for stack in folded(trace))


# The faster the machine, the more collections come between drains, and the fewer names are read.
@pytest.mark.parametrize("collect_every, flags, least_named", [
    (1, [], 0.1),
    pytest.param(1, ["--compact-on-every-full-gc"], 0.1, marks=wide),
    pytest.param(10**9, ["--max-semi-space-size=1"], 0.5, marks=wide),
], ids=["major", "compacting", "minor"])
def test_no_frame_has_the_name_of_a_function_that_took_its_address(tmp_path, node, collect_every,
                                                                   flags, least_named):
    need_privilege()
    trace = tmp_path / "trace.tdc"
    output = tracedec("record", "-o", trace, "-F", 999, "--", node, "--expose-gc", *flags,
                      SOURCES / "churn.js", 600, collect_every).stdout
    lives = {n: (float(born), float(died)) for n, born, died in map(str.split, output.splitlines())}
    named = in_pair = 0
    for time, frames in samples(trace):
        made = [match[1] for frame in frames
                if (match := re.fullmatch(r"(?:inner|outer)_(\d+)", frame.name))]
        assert all(lives[n][0] - 1e-5 <= time <= lives[n][1] + 1e-5 for n in made), (time, frames)
        named += bool(made)
        in_pair += bool(made) or any(frame.name == NOT_READ for frame in frames[-2:])
    assert named >= max(10, least_named * in_pair)


def test_webassembly_gives_no_false_frame(tmp_path, node):
    trace = record(tmp_path / "trace.tdc", [node, WORKLOADS / "truth/chains.js", 400], "-F", 999)
    paths = Counter()
    for stack in folded(trace, "--inline"):
        names = [frame.removesuffix("_[j]") for frame in stack.user]
        if "chains" in names and "Builtins_CEntry" not in ";".join(names):
            paths[";".join("wasm" if name.startswith("JIT_") else name
                           for name in names[names.index("chains") + 1:]
                           if re.match("JIT_|outer|leaf", name))] += stack.count
    for path in paths:
        assert re.fullmatch(r"|wasm|outerA(;leafA|;wasm)?|outerB(;wasm)*|outerB(;wasm)+;leafB",
                            path)
    assert any(path.endswith("wasm;leafB") for path in paths)
    assert any(path.endswith("wasm") for path in paths)


@pytest.mark.parametrize("node_flags, flags", [
    ([], []), (["--perf-basic-prof"], []), (["--perf-basic-prof"], ["--no-runtimes"])])
def test_a_stale_frame_record_in_webassembly_makes_no_gap(tmp_path, node, node_flags, flags):
    command = [node, "--liftoff-only", *node_flags, SOURCES / "stale_record.js"]
    trace = record(tmp_path / "trace.tdc", command, *flags, cwd=tmp_path)
    for row in report(trace, "--by", "process")["rows"]:
        Path(f"/tmp/perf-{row['pid']}.map").unlink(missing_ok=True)
    calls = (r"\w+:outer\W[^;]*;\w+:large\W[^;]*;\w+:spin\W[^;]*" if node_flags else
             r"JIT_[^;]*;JIT_[^;]*;JIT_[^;]*")
    stacks = [stack for stack in folded(trace) if stack.user and stack.user[-1].endswith("_[j]")]
    assert share(stacks, lambda stack: stack.reaches_root and "[gap]" not in stack.frames
                 and re.search(f";{calls}$", ";".join(stack.user)) is not None) >= 0.95


def test_a_wait_shows_the_function_that_waits_and_the_one_that_wakes(tmp_path, node):
    trace = record(tmp_path / "trace.tdc", [node, SOURCES / "waits.js"])
    waits = [stack for stack in folded(trace, "--wakers") if "awaitAnswer_[j]" in stack.user]
    assert share(waits, lambda stack: "answer_[j]" in stack.waker) >= 0.9


def test_native_functions_and_the_deoptimiser_have_their_callers(tmp_path, node):
    """The deoptimiser gets few of the samples, and now and then works on another function."""
    command = [node, "--allow-natives-syntax", SOURCES / "exits.js", 1000]
    stacks = folded(record(tmp_path / "trace.tdc", command, "-F", 4999), "--inline")
    for callee, caller in ("node::fs::", "reads_[j]"), ("_NotifyDeoptimized", "deoptimises_[j]"):
        inside = [stack for stack in stacks if re.search(f"{callee}.*;", ";".join(stack.user))
                  and "exits_[j]" in stack.user]
        assert share(inside, lambda stack: stack.reaches_root and caller in stack.user
                     and "[gap]" not in stack.frames) >= 0.9


@pytest.mark.parametrize("major, minor, known", [(99, 1, False), (11, 3, True), (13, 6, True)])
def test_a_program_that_pretends_to_be_v8_keeps_its_native_frames(tmp_path, major, minor, known):
    program = tmp_path / "pretend"
    run("gcc", "-O1", "-rdynamic", f"-DMAJOR={major}", f"-DMINOR={minor}", "-o", program,
        SOURCES / "pretend.c")
    trace = record(tmp_path / "trace.tdc", [program], "-F", 999)
    stacks, summary = folded(trace), report(trace)
    assert share(stacks, lambda stack: stack.has("main", "spin")) >= 0.9
    assert not any(frame.endswith("_[j]") for stack in stacks for frame in stack.user)
    assert ("runtime-unknown-version" in health_codes(summary)) != known
    assert known or "its version, 99.1, is not known" in str(summary["health"])
