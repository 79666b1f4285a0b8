# SPDX-License-Identifier: GPL-2.0-only
"""What the recorder saves beside the samples, and what it leaves out."""

import bisect
import json
import os
import re
import resource
import shutil
import sys
from pathlib import Path

import pytest

from support import tdc_file
from support import (KERNELS, TRACEDEC, compile_workload, folded, guest_directory, health_codes,
                     need_privilege, record, report, run, run_in_guest, share, tracedec)

KERNEL_SYMBOL = 23
IN_KERNEL = ["dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=60", "status=none"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_workload("trace/secret.c", tmp_path_factory.mktemp("saved"))


def copies(trace):
    binaries = json.loads(tracedec("info", trace, "--json").stdout)["binaries"]
    return {binary["path"]: binary["copied_bytes"] for binary in binaries
            if binary["copied_bytes"] and binary["path"] != "[vdso]"}


def is_named(trace):
    return any(stack.has("main", "guard") for stack in folded(trace))


def test_a_file_that_stays_is_not_copied(program, tmp_path):
    assert copies(record(tmp_path / "trace.tdc", [program, "12345678", 2])) == {}


def test_files_with_one_build_id_are_copied_once(program, tmp_path):
    script = 'for name; do cp "$0" "$name"; "./$name" 12345678 5; rm "$name"; done'
    trace = record(tmp_path / "trace.tdc", ["sh", "-c", script, program, *"abc"], cwd=tmp_path)
    (size,) = copies(trace).values()
    assert size < program.stat().st_size
    assert is_named(trace)


def test_a_program_in_a_memfd_is_a_file_and_no_jit_code(program, tmp_path):
    script = ("import os, sys; fd = os.memfd_create('m'); os.write(fd, open(sys.argv[1], 'rb')"
              ".read()); os.execve(fd, ['m', '12345678', '10'], {})")
    assert is_named(record(tmp_path / "trace.tdc", [sys.executable, "-c", script, program]))


def test_an_inode_that_is_overwritten_never_lends_the_old_code_its_names(program, tmp_path):
    other = compile_workload("trace/secret.c", tmp_path / "other", "-Dguard=impostor")
    shutil.copy(program, tmp_path / "run")
    script = 'kill -STOP $PPID; ./run 12345678 2; sleep 0.02; cat "$0" > run; kill -CONT $PPID'
    trace = record(tmp_path / "trace.tdc", ["sh", "-c", script, other], cwd=tmp_path)
    assert not any("impostor" in stack.frames for stack in folded(trace))
    assert is_named(trace) or "binary-mismatch" in health_codes(report(trace))


def test_more_files_than_descriptors_cost_no_names(program, tmp_path):
    limit = 100 + 4 * os.cpu_count()
    for i in range(limit):
        shutil.copy("/bin/true", tmp_path / f"true{i}")
    script = 'for name in true*; do "./$name"; done; cp "$0" run; ./run 12345678 5; rm run'
    trace = record(tmp_path / "trace.tdc", ["sh", "-c", script, program],
                   cwd=tmp_path, preexec_fn=lambda: resource.setrlimit(
                       resource.RLIMIT_NOFILE, (limit, limit)))
    assert is_named(trace)
    assert "binary-missing" not in health_codes(report(trace))


def test_the_rings_are_drained_while_a_copy_waits_for_its_disk(tmp_path):
    (tmp_path / "ballast.s").write_text('.text\n.fill 9000000\n.section .note.GNU-stack\n')
    compile_workload("trace/secret.c", tmp_path / "run", tmp_path / "ballast.s")
    disk = compile_workload("trace/slow_disk.c", tmp_path, "-shared", "-fPIC")
    script = """exec 3<run; rm run; /proc/self/fd/3 12345678 1000000 &
                until [ -e read ]; do sleep 0.05; done; kill $(pgrep -P $!) $!"""
    trace = record(tmp_path / "trace.tdc", ["env", "-u", "LD_PRELOAD", "sh", "-c", script],
                   cwd=tmp_path, env={**os.environ, "LD_PRELOAD": disk,
                                      "ASAN_OPTIONS": "verify_asan_link_order=0"})
    (size,) = copies(trace).values()
    assert size > 9000000 and is_named(trace)


@pytest.mark.parametrize("source", ["lookup", "list"])
def test_just_the_kernel_symbols_that_stacks_touch_are_saved(tmp_path, source):
    need_privilege()
    listing = Path("/proc/kallsyms").read_bytes()
    truth = set(re.findall(rb"^(\w+) \w (\S+)", listing, re.M))
    caps = "-bpf,-sys_admin"
    without_bpf = ["setpriv", f"--inh-caps={caps}", f"--ambient-caps={caps}",
                   *([f"--bounding-set={caps}"] if os.geteuid() == 0 else [])]
    if source == "list" and int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("this kernel lets nobody record without CAP_SYS_ADMIN")
    done = run(*(without_bpf if source == "list" else []), TRACEDEC, "record", "--backend", "perf",
               "-o", tmp_path / "trace.tdc", "sh", "-c",
               'grep rchar /proc/$PPID/io; exec "$@"', "sh", *IN_KERNEL)
    assert (int(done.stdout.split()[1]) > len(listing) / 2) == (source == "list")
    data = (tmp_path / "trace.tdc").read_bytes()
    touched = {address for event in tdc_file.events(data) for address in event.kernel}
    symbols = [(body.number(), body.number(), body.string(), body.string())
               for record_type, _, _, body in tdc_file.listed(data) if record_type == KERNEL_SYMBOL]
    assert len(symbols) > 5
    for start, size, name, module in symbols:
        assert module == b"bpf" or (b"%016x" % start, name) in truth
        assert any(start <= address <= start + size for address in touched)
    starts = sorted(int(start, 16) for start, _ in truth)
    first, end = sorted(int(start, 16) for start, name in truth if name in (b"_stext", b"_etext"))
    assert {starts[bisect.bisect(starts, address) - 1] for address in touched
            if first <= address < end} <= {start for start, _, _, _ in symbols}


def test_hidden_kernel_addresses_are_a_warning(tmp_path):
    need_privilege()
    drop = ["setpriv", "--bounding-set=-syslog", "--inh-caps=-syslog", "--ambient-caps=-syslog"]
    seen = run(*drop, "grep", "-m1", " T ", "/proc/kallsyms", status=None).stdout
    if not seen.startswith("0" * 16):
        pytest.skip("this kernel shows its addresses without CAP_SYSLOG")
    run(*drop, TRACEDEC, "record", "-o", tmp_path / "trace.tdc", "--", *IN_KERNEL)
    assert "kernel-symbols-hidden" in health_codes(report(tmp_path / "trace.tdc"))


def test_bpf_programs_that_are_loaded_during_the_recording_have_their_names():
    directory = guest_directory("late-bpf")
    program = compile_workload("trace/late_bpf.c", directory)
    trace = directory / "trace.tdc"
    run_in_guest(KERNELS[-1], f"tracedec record -F 200 -o {trace} -- {program}")
    stacks = folded(trace)
    for name in ("first", "second"):
        pattern = re.compile(f"bpf_prog_[0-9a-f]{{16}}_{name}")
        assert share(stacks, lambda stack: any(map(pattern.fullmatch, stack.kernel))) > 0.05
