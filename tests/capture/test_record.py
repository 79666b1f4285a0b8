# SPDX-License-Identifier: GPL-2.0-only
"""What record and doctor do with files, signals, pressure and options, on processes of our own."""

import json
import os
import re
import shutil
import signal
import stat
import subprocess

import pytest

from support import (TRACEDEC, compile_workload, folded, health_codes, need_privilege, record,
                     report, run, share, tracedec, wait_until)

BACKENDS = ("bpf", "perf")


@pytest.fixture(scope="module")
def evidence(tmp_path_factory):
    return compile_workload("evidence.c", tmp_path_factory.mktemp("evidence"), "-pthread",
                            "-fno-omit-frame-pointer", "-fno-stack-clash-protection")


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "trace.tdc"


def test_the_file_is_private_and_the_last_one_is_kept(trace):
    trace.write_text("precious")
    trace.chmod(0o666)
    record(trace, ["true"], backend="perf")
    assert stat.S_IMODE(trace.stat().st_mode) == 0o600
    assert trace.with_suffix(".tdc.old").read_text() == "precious"
    assert len(list(trace.parent.iterdir())) == 2


def test_a_second_recorder_does_not_take_the_file_of_the_first(trace):
    record(trace, ["true"], backend="perf")
    trace.unlink()
    arguments = ("record", "--backend", "perf", "-o", trace, "--")
    with subprocess.Popen([TRACEDEC, *arguments, "cat"], stdin=subprocess.PIPE) as first:
        wait_until(trace.exists)
        assert "another recorder" in tracedec(*arguments, "true", status=2).stderr
    assert first.returncode == 0
    assert list(trace.parent.iterdir()) == [trace]
    assert re.search(r"\bcat\b", tracedec("info", trace).stdout)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_set_user_id_child_that_the_perf_back_end_loses_is_named(trace):
    if os.statvfs(trace.parent).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary directory is mounted nosuid")
    program = shutil.copy(shutil.which("true"), trace.parent / "other-user")
    os.chown(program, 65534, -1)
    program.chmod(0o4700)
    record(trace, ["sh", "-c", f"env true; {program}; env true"], backend="perf")
    warnings = [entry for entry in report(trace, status=None)["health"]
                if "set-user-ID" in entry["message"]]
    assert [(entry["code"], entry["message"].split()[0]) for entry in warnings] == [
        ("samples-missing", "other-user")]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_under_sudo_the_file_is_the_users(trace):
    record(trace, ["true"], backend="perf",
           env={**os.environ, "SUDO_UID": "1234", "SUDO_GID": "567"})
    assert (trace.stat().st_uid, trace.stat().st_gid) == (1234, 567)


def test_a_trace_on_standard_output_has_none_of_the_commands(trace):
    done = tracedec("record", "--backend", "perf", "-o", "-", "echo", "greetings", text=False)
    trace.write_bytes(done.stdout)
    assert b"greetings\n" in done.stderr
    assert not health_codes(report(trace))


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -9 $$", 137)])
def test_the_commands_status_is_passed_on(trace, script, status):
    record(trace, ["sh", "-c", script], backend="perf", status=status)


def test_a_command_that_outlasts_the_duration_is_ended(trace):
    done = tracedec("record", "--backend", "perf", "-o", trace, "-d", "100ms", "sleep", "3000")
    assert re.search(r"\d+ samples, 0 lost, .* back end perf, event ", done.stderr)


@pytest.mark.parametrize("options, words", [
    ("-F 99 -c 1000", "only one"),
    ("-F 0", "-F"),
    ("-F 2000000000", "perf_event_max_sample_rate"),
    ("-e cpu-clock -c 5", "nanoseconds"),
    ("-e cycles:p", "modifier"),
    ("-e cpu-clock,cpu-clock", "given twice"),
    ("-m 4K", "from 64K"),
    ("-m 1T", "-m"),
    ("--stack-size 1G", "8M or less"),
    ("--stack-size 1M -m 1M", "twice"),
    ("--keep 1K", "1M"),
    ("--call-graph lbr", "dwarf"),
    ("--kernel-stacks --backend perf", "kmod"),
    ("-d 0", "no time"),
    ("-p 2147483647", "no such process"),
    ("-G /no/such/group", "no cgroup"),
    ("-p 2147483647 -G /no/such/group", "only one"),
])
def test_a_bad_option_is_refused_before_anything_happens(trace, options, words):
    done = tracedec("record", "-o", trace, *options.split(), "touch", trace.parent / "ran",
                    status=2)
    assert words in done.stderr and done.stderr.count("\n") == 1
    assert not list(trace.parent.iterdir())


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_recorders_stub_is_not_in_the_profile(trace, backend):
    # Failing to find the program in so many directories keeps the stub busy for many samples.
    path = ":".join(["/none"] * 20000 + [os.environ["PATH"]])
    record(trace, ["sleep", "0.01"], backend=backend, env={**os.environ, "PATH": path})
    assert {stack.thread for stack in folded(trace, "--time", "wall")} == {"sleep"}


def test_a_page_that_was_never_touched_does_not_end_the_snapshot(trace, evidence):
    record(trace, [evidence, "hole"], "-q")
    stacks = [stack for stack in folded(trace) if "spin" in stack.frames]
    assert share(stacks, lambda s: not s.mark and s.has("main", "above_hole", "spin")) == 1


def test_the_chain_alone_goes_deeper_than_perfs(trace, evidence):
    record(trace, [evidence, "chain"], "--call-graph", "fp")
    stacks = [stack for stack in folded(trace) if stack.frames[-1] == "spin"]
    assert share(stacks, lambda stack: stack.frames.count("descend") == 900) > 0.9


def test_a_thread_that_seldom_blocks_keeps_its_stacks_in_a_storm(trace, evidence):
    cpu = str(min(os.sched_getaffinity(0)))
    record(trace, ["taskset", "-c", cpu, evidence, "storm"], "--wait-stacks", "400")
    assert "wait-stacks-skipped" in health_codes(report(trace, "--time", "blocked"))
    naps = [stack for stack in folded(trace, "--time", "blocked") if stack.thread == "napper"]
    assert share(naps, lambda stack: "nap" in stack.frames) > 0.9


def test_a_stalled_recorder_cuts_then_drops_and_counts_both(trace, evidence):
    record(trace, ["sh", "-c", f"exec {evidence} stall $PPID"], "-m", "256K", "-e", "cpu-clock")
    parsed = report(trace)
    assert {"stacks-cut", "samples-lost"} <= health_codes(parsed)
    assert parsed["samples"]["lost"] > parsed["samples"]["total"] > 0
    # The work is 400 ms long. A virtual CPU skips the periods for which it is held up.
    assert 200 < parsed["samples"]["total"] + parsed["samples"]["lost"] < 600


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_thread_that_was_blocked_before_the_trace_has_its_stack(trace, evidence, backend):
    with subprocess.Popen([evidence, "blocked"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        wait_until(lambda: ") S " in open(f"/proc/{target.pid}/stat").read())
        try:
            open(f"/proc/{target.pid}/syscall").read()
        except PermissionError:
            pytest.skip("the system forbids looking into a process that is no child")
        record(trace, ["sleep", "0.2"], "-p", target.pid, backend=backend)
    stack, = folded(trace, "--time", "blocked")
    assert stack.has("main", "wait_for_byte") and stack.count >= 200000


@pytest.mark.skipif(os.geteuid() != 0, reason="a PID namespace needs root")
def test_ids_are_those_of_the_recorders_namespace(trace, evidence):
    done = run("unshare", "--pid", "--fork", "--mount-proc", TRACEDEC, "record", "--backend", "bpf",
               "-o", trace, "sh", "-c", f"{evidence} hole & echo $!; wait")
    row = report(trace, "--by", "process")["rows"][0]
    assert (row["name"], row["pid"]) == ("evidence", int(done.stdout))


def test_a_flight_recording_writes_snapshots_while_it_goes_on(trace, evidence):
    need_privilege()
    script = f"{evidence} hole; echo; read -r line; {evidence} chain"
    with subprocess.Popen([TRACEDEC, "record", "--keep", "4M", "-o", trace, "sh", "-c", script],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        recorder.stdout.readline()
        for number in (1, 2):
            recorder.send_signal(signal.SIGUSR2)
            wait_until(trace.with_suffix(f".tdc.{number}").exists)
    assert recorder.returncode == 0

    def functions(path):
        assert "file-truncated" not in health_codes(report(path))
        frames = {frame for stack in folded(path) for frame in stack.frames}
        return frames & {"above_hole", "descend"}

    assert functions(trace.with_suffix(".tdc.1")) == {"above_hole"}
    assert functions(trace) == {"above_hole", "descend"}


def test_a_snapshot_that_is_asked_for_just_before_the_end_is_written(trace):
    script = "for name in STOP USR2 INT CONT; do kill -$name $PPID; done; exec sleep 3000"
    record(trace, ["sh", "-c", script], "--keep", "1M", backend="perf")
    assert "file-truncated" not in health_codes(report(trace.with_suffix(".tdc.1")))


def test_a_flight_recorder_that_is_killed_leaves_no_file(trace):
    record(trace, ["sh", "-c", "kill -9 $PPID"], "--keep", "1M", backend="perf", status=-9)
    assert not list(trace.parent.iterdir())


def test_the_doctor_finds_the_back_end_that_record_takes(trace):
    done = tracedec("doctor", "--json", status=None)
    diagnosis = json.loads(done.stdout)
    faults = [check for check in diagnosis["checks"] if check["status"] == "fault"]
    assert (done.returncode, diagnosis["faults"]) == (int(bool(faults)), len(faults))
    assert f"back end {diagnosis['backend']}," in tracedec("record", "-o", trace, "true").stderr
    text = tracedec("doctor", status=None).stdout
    assert all(f" {check['name']} " in text for check in diagnosis["checks"])
