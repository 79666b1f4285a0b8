# SPDX-License-Identifier: GPL-2.0-only
"""A pack must tell what the original told, when nothing else is left."""

import gzip
import json
from types import SimpleNamespace

import pytest

from support import tdc_file
from support import (compile_workload, folded, health_codes, need_program, record, report, run,
                     tracedec)

MARKER = b"correct-horse-battery-staple-0451"
VIEWS = [("report", "--json"), ("report", "--json", "--by", "thread"),
         ("report", "--json", "--by", "module"), ("report", "--json", "--by", "cgroup"),
         ("export", "--format", "folded"),
         ("export", "--format", "folded", "--time", "wall", "--wakers")]
INLINE = ("export", "--format", "folded", "--inline")


def view(trace, words):
    return tracedec(words[0], trace, *words[1:]).stdout


def pack(trace, output, *options, **run_options):
    tracedec("pack", trace, "-o", output, *options, **run_options)
    return output


@pytest.fixture(scope="module", params=["whole", "no-build-id", "debug-file"])
def gone(request, tmp_path_factory):
    """A recording, its views and its packs, made before the program was deleted."""
    directory = tmp_path_factory.mktemp("pack")
    flags = ["-Wl,--build-id=none"] if request.param == "no-build-id" else []
    program = compile_workload("trace/secret.c", directory, *flags)
    debug = directory / "secret.debug"
    if request.param == "debug-file":
        run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug)
        run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    trace = record(directory / "trace.tdc", [program, MARKER.decode(), 5])
    made = SimpleNamespace(
        trace=trace, views={words: view(trace, words) for words in (*VIEWS, INLINE)},
        whole=pack(trace, directory / "whole.tdc"),
        named=pack(trace, directory / "named.tdc", "--no-memory"),
        named_inline=pack(trace, directory / "inline.tdc", "--no-memory", "--inline"))
    program.unlink()
    debug.unlink(missing_ok=True)
    assert "binary-missing" in health_codes(report(trace))
    return made


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    directory = tmp_path_factory.mktemp("pack")
    program = compile_workload("trace/secret.c", directory)
    return record(directory / "trace.tdc", [program, "12345678", 8])


def test_a_pack_gives_the_same_views_after_its_binaries_are_deleted(gone):
    assert ";main;guard;mix" in gone.views[INLINE]
    for words, text in gone.views.items():
        assert view(gone.whole, words) == text


def test_a_pack_without_memory_gives_the_same_views(gone):
    for words in VIEWS:
        assert view(gone.named, words) == gone.views[words]
    assert view(gone.named_inline, INLINE) == gone.views[INLINE]


def test_a_marker_on_the_stack_is_absent_without_memory(gone):
    assert any(MARKER in data for event in tdc_file.events(gone.whole.read_bytes())
               for _, data in event.segments)
    data = gone.named.read_bytes()
    events = list(tdc_file.events(data))
    assert any(b"guard" in event.names for event in events)
    assert not any(event.segments or event.registers or event.chain for event in events)
    for _, _, contents in tdc_file.chunks(data):
        assert MARKER[1:8] not in contents


def test_a_pack_holds_every_binary_that_it_needs(gone):
    binaries = json.loads(view(gone.whole, ("info", "--json")))["binaries"]
    used = [binary for binary in binaries if binary["state"] != "unused"]
    assert len(used) >= 2
    assert all(binary["state"] == "found" and binary["copied_bytes"] for binary in used)


@pytest.mark.parametrize("options", [[], ["--no-memory"]])
def test_a_binary_that_is_missing_is_reported_when_packing_and_afterwards(gone, tmp_path, options):
    done = tracedec("pack", gone.trace, "-o", tmp_path / "late.tdc", *options)
    assert "binary-missing" in done.stderr
    assert "binary-missing" in health_codes(report(tmp_path / "late.tdc"))


def test_a_pack_can_be_packed_again(gone, tmp_path):
    assert view(pack(gone.whole, tmp_path / "again.tdc"), INLINE) == gone.views[INLINE]


@pytest.mark.parametrize("options", [[], ["--no-memory"]])
def test_pipes_gzip_and_the_number_of_jobs_change_nothing(trace, tmp_path, options):
    piped = tracedec("pack", "-", "-o", "-", "-j", "4", *options, text=False,
                     input=gzip.compress(trace.read_bytes())).stdout
    assert piped == pack(trace, tmp_path / "one.tdc", "-j", "1", *options).read_bytes()


@pytest.mark.parametrize("options", [[], ["--no-memory"]])
@pytest.mark.parametrize("selection", [["--comm", "child"], ["--from", "0.05", "--to", "0.12"]])
def test_filters_choose_what_is_packed(trace, tmp_path, options, selection):
    packed = pack(trace, tmp_path / "part.tdc", *options, *selection)
    # A thread is packed whole, so the child may have samples from before it took its name.
    whole_threads = selection if "--comm" in selection else []
    assert folded(packed, *whole_threads) == folded(trace, *selection) != folded(trace)
    if whole_threads:
        assert [row["name"] for row in report(packed, "--by", "thread")["rows"]] == ["child"]
    assert health_codes(report(packed)) <= health_codes(report(trace))


@pytest.mark.parametrize("options", [[], ["--no-memory"]])
def test_imported_files_are_packed_too(tmp_path, options):
    program = compile_workload("trace/secret.c", tmp_path)
    data, text = tmp_path / "perf.data", tmp_path / "perf.txt"
    run(need_program("perf"), "record", "-N", "-e", "cpu-clock", "--call-graph", "dwarf", "-o",
        data, program, "12345678", 3)
    text.write_text(run("perf", "script", "--no-inline", "-i", data).stdout)
    packs = [(folded(source), pack(source, tmp_path / f"{source.name}.tdc", *options))
             for source in (data, text)]
    program.unlink()
    for stacks, packed in packs:
        assert any(stack.has("main", "guard") for stack in stacks)
        assert folded(packed) == stacks


def test_a_failure_leaves_the_output_as_it_was(tmp_path):
    (tmp_path / "junk").write_bytes(bytes(range(256)))
    (tmp_path / "out").write_text("precious")
    tracedec("pack", tmp_path / "junk", "-o", tmp_path / "out", status=2)
    assert "-o FILE" in tracedec("pack", tmp_path / "junk", status=2).stderr
    assert (tmp_path / "out").read_text() == "precious"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["junk", "out"]
