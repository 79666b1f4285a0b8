# SPDX-License-Identifier: GPL-2.0-only
"""A recording that cannot start says why; one that is cut short keeps what it had."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from call_paths import assert_path
from programs import build_program
from support import (OWN_MOUNTS, TRACEDEC, folded, health_codes, need_privilege, prepare_workload,
                     report, run, tracedec, unprivileged)

BACKENDS = ("bpf", "perf")


@pytest.fixture(autouse=True)
def privileged():
    need_privilege()


@pytest.fixture
def public_directory():
    """A directory that any user can enter, with a copy of tracedec in it."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        shutil.copy(TRACEDEC, name)
        yield Path(name)


def assert_refused(done, *patterns, status=2):
    """There is one message, which names the object, the cause and the remedy."""
    assert done.returncode == status and done.stdout == ""
    assert done.stderr.startswith("tracedec: ") and done.stderr.count("\n") == 1
    for pattern in patterns:
        assert re.search(pattern, done.stderr, re.I)


def with_own_mounts(script, directory):
    return run(*OWN_MOUNTS, "sh", "-ec", script, TRACEDEC, cwd=directory, status=None)


def test_bpf_without_privilege_is_refused(public_directory):
    done = run(*unprivileged(), "./tracedec", "record", "--backend", "bpf", "--", "touch", "ran",
               cwd=public_directory, status=None)
    assert_refused(done, "CAP_BPF|root|privilege", "sudo|--backend perf")
    assert os.listdir(public_directory) == ["tracedec"]


def test_a_user_without_privilege_profiles_their_own_command(public_directory):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("perf_event_paranoid allows an unprivileged user nothing")
    shutil.copy(build_program(None, "lifecycle"), public_directory)
    done = run(*unprivileged(), "./tracedec", "record", "--", "./lifecycle", "member",
               cwd=public_directory)
    assert "perf" in done.stderr
    assert_path(folded(public_directory / "trace.tdc"), "main;plain;burn")


def test_bpf_without_btf_is_refused(tmp_path):
    done = with_own_mounts('mount -t tmpfs none /sys/kernel/btf; "$0" record --backend bpf -- true',
                           tmp_path)
    assert_refused(done, "BTF", "kmod|tracecap.ko|--backend")


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_unknown_event_is_refused_with_some_that_are_known(tmp_path, backend):
    done = tracedec("record", "--backend", backend, "-e", "cylces", "--", "true", cwd=tmp_path,
                    status=None)
    assert_refused(done, "cylces", "cycles")


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_missing_command_is_refused_and_the_last_trace_stays(tmp_path, backend):
    (tmp_path / "trace.tdc").write_text("the last trace")
    done = tracedec("record", "--backend", backend, "--", "no-such-program", cwd=tmp_path,
                    status=None)
    assert done.returncode in (2, 127)
    assert_refused(done, "no-such-program", "no such program.*PATH", status=done.returncode)
    assert b"the last trace" in [path.read_bytes() for path in tmp_path.iterdir()]


def test_no_target_is_refused(tmp_path):
    assert_refused(tracedec("record", cwd=tmp_path, status=None), "command", "-a", "-p")


@pytest.mark.parametrize("output, cause", [("missing/trace.tdc", "no such file"),
                                           (".", "directory")])
def test_an_unwritable_output_is_refused_before_the_command_runs(tmp_path, output, cause):
    done = tracedec("record", "-o", output, "--", "touch", "ran", cwd=tmp_path, status=None)
    assert_refused(done, re.escape(output), cause, "-o")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["report", "info"])
def test_a_file_that_is_not_a_trace_is_refused(command):
    assert_refused(tracedec(command, TRACEDEC, status=None), re.escape(str(TRACEDEC)),
                   "not a trace|ELF", "record")


def interrupted_recording(directory, backend, interrupt):
    """Calls interrupt(recorder) a second and a half after the work was done."""
    script = f"{build_program(None, 'lifecycle')} member; sleep 1.5; echo done; exec cat"
    with subprocess.Popen([TRACEDEC, "record", "--backend", backend, "--", "sh", "-c", script],
                          cwd=directory, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          start_new_session=True) as recorder:
        assert recorder.stdout.readline() == b"done\n"
        interrupt(recorder)
    return directory / "trace.tdc"


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_killed_recorder_leaves_all_but_the_last_second(tmp_path, backend):
    trace = interrupted_recording(tmp_path, backend, lambda recorder: recorder.kill())
    assert "file-truncated" in health_codes(report(trace))
    assert_path([stack for stack in folded(trace) if stack.thread == "member"], "main;plain;burn")


@pytest.mark.parametrize("backend", BACKENDS)
def test_control_c_ends_the_file_cleanly(tmp_path, backend):
    trace = interrupted_recording(tmp_path, backend,
                                  lambda recorder: os.killpg(recorder.pid, signal.SIGINT))
    assert "file-truncated" not in health_codes(report(trace))
    assert_path([stack for stack in folded(trace) if stack.thread == "member"], "main;plain;burn")


def test_a_full_disk_is_reported_and_the_file_opens(tmp_path):
    (tmp_path / "small").mkdir()
    work = " ".join(prepare_workload("python", tmp_path))
    # The disk holds several batches, and the work goes on until the recorder ends it.
    done = with_own_mounts(f"""
        mount -t tmpfs -o size=1m none small
        "$0" record -o small/trace.tdc -- sh -c 'for i in $(seq 50); do {work}; done' \
            || status=$?
        cp small/trace.tdc .
        exit ${{status:-0}}""", tmp_path)
    assert done.returncode == 2
    assert re.search("small/trace.tdc.*(no space|full)", done.stderr, re.I)
    summary = report(tmp_path / "trace.tdc")
    assert "file-truncated" in health_codes(summary)
    assert summary["stacks"]["complete"] >= 20
