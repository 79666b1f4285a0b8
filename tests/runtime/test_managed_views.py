# SPDX-License-Identifier: GPL-2.0-only
"""The frames of Python, Java and JavaScript are wherever stacks are."""

import gzip
import json

import pytest
from support import (OWN_MOUNTS, folded, need_privilege, need_program, record, report, share,
                     tdc_file, tracedec)
from support.managed import CALLS, having, managed, three_runtimes


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    return three_runtimes(tmp_path_factory.mktemp("classes"), milliseconds=300)


@pytest.fixture(scope="module")
def trace(script, tmp_path_factory):
    return record(tmp_path_factory.mktemp("three") / "trace.tdc", ["sh", "-ec", script])


def assert_calls(stacks):
    for caller, callee in CALLS:
        assert share(having(stacks, callee),
                     lambda stack: stack.reaches_root and caller in managed(stack.frames)) >= 0.9


@pytest.mark.parametrize("name", ["folded", "html", "pprof", "firefox", "script"])
def test_every_export_has_the_names(trace, tmp_path, name):
    tracedec("export", trace, "--format", name, "-o", tmp_path / "out")
    data = (tmp_path / "out").read_bytes()
    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    assert all(caller.encode() in data for caller, _ in CALLS)


@pytest.mark.parametrize("flags", [[], ["--no-memory"]], ids=["whole", "no-memory"])
def test_a_pack_has_the_same_stacks_in_every_mode(trace, tmp_path, flags):
    tracedec("pack", trace, "--inline", *flags, "-o", tmp_path / "pack.tdc")
    assert_calls(folded(tmp_path / "pack.tdc", "--inline"))
    for mode in "all", "language", "native":
        assert (folded(tmp_path / "pack.tdc", "--inline", "--frames", mode)
                == folded(trace, "--inline", "--frames", mode))


@pytest.mark.parametrize("program, source", [
    ("/usr/bin/python3", "def spin(secret='{}'):\n for _ in range(10**7): pass\nspin()"),
    ("node", "function spin(secret = '{}') {{ for (let i = 0; i < 1e8; i++); }} spin()"),
], ids=["python", "node"])
def test_a_trace_holds_names_but_no_other_contents_of_the_heap(tmp_path, program, source):
    secret, managed_segments, stack_pointer = "correct-horse-battery-staple", 1 << 62, 7
    (tmp_path / "source").write_text(source.format(secret))
    trace = record(tmp_path / "trace.tdc", [need_program(program), tmp_path / "source"])
    assert having(folded(trace), "spin")
    data = trace.read_bytes()
    assert not any(secret.encode() in contents for kind, _, contents in tdc_file.chunks(data)
                   if kind != tdc_file.EVENTS)
    for event in tdc_file.events(data):
        for start, contents in event.segments:
            if start >= managed_segments:
                assert secret.encode() not in contents
            else:
                assert abs(start - event.registers[stack_pointer]) < 1 << 23


def test_self_time_goes_to_the_language_or_to_the_interpreter(trace):
    def own_time(mode):
        return {row["name"]: row["self"] for row in report(trace, "--frames", mode)["rows"]}

    # a_leaf() spends its time in sum(), which is C.
    assert own_time("language")["a_leaf"] > 2 * own_time("all")["a_leaf"]
    assert "a_leaf" not in own_time("native")
    assert "_PyEval_EvalFrameDefault" in own_time("native")


def test_top_has_the_names(script):
    need_privilege()
    lines = tracedec("top", "--json", "--window", "600s", "--", "sh", "-ec",
                     f"{script}; sleep 1.5").stdout.splitlines()
    names = {row["name"] for line in lines for row in json.loads(line)["rows"]}
    assert {caller for caller, _ in CALLS} <= names


@pytest.mark.runtimes
def test_a_container_has_the_names(script, tmp_path):
    """It has process ids of its own, and its Python and Node are files that the host lacks."""
    inside = (f"mount -t tmpfs tmpfs {tmp_path}; cp /usr/bin/python3 $(command -v node) {tmp_path};"
              f"export PYTHONHOME=/usr PATH={tmp_path}:$PATH;"
              + script.replace("/usr/bin/python3", "python3"))
    assert_calls(folded(record(tmp_path / "trace.tdc",
                               [*OWN_MOUNTS, "--pid", "--fork", "sh", "-ec", inside]), "--inline"))


@pytest.mark.runtimes
def test_the_flight_recorder_has_names_that_were_read_before_its_window(tmp_path):
    script = three_runtimes(tmp_path, milliseconds=6000, together=True)
    need_privilege()
    done = tracedec("record", "--keep", "1M", "-F", 4999, "-o", tmp_path / "trace.tdc", "--",
                    "sh", "-ec", script)
    taken = int(done.stderr.split(" samples, ")[0].split()[-1])
    stacks = folded(tmp_path / "trace.tdc", "--inline")
    assert sum(stack.count for stack in stacks) < 0.9 * taken
    assert share([stack for stack in stacks if managed(stack.frames)],
                 lambda stack: "[name not read]" in managed(stack.frames)) < 0.01
