# SPDX-License-Identifier: GPL-2.0-only
"""Probes on the host, in processes of our own. The truth is in the source of workloads/probes/."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from support import (OWN_MOUNTS, TRACEDEC, WORKLOADS, compile_workload, folded, health_codes,
                     need_privilege, need_program, record, report, run, tracedec, unprivileged,
                     wait_until)

BACKENDS = pytest.mark.parametrize("backend", ["bpf", "perf"])
SYSCALL = "syscalls:sys_enter_pwrite64"
# The rings hold all of so many hits with their stacks, however late the recorder gets to run.
ROUNDS = {"bpf": 1000, "perf": 20}
LARGE_RING = {"bpf": ("-m", "16M", "--no-sched"), "perf": ()}


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    return compile_workload("probes/calls.c", tmp_path_factory.mktemp("calls"), "-no-pie")


@pytest.fixture(scope="module")
def parser(tmp_path_factory):
    return compile_workload("probes/parser.cc", tmp_path_factory.mktemp("parser"))


@pytest.fixture
def trace(tmp_path):
    need_privilege()
    return tmp_path / "trace.tdc"


def by_path(trace, *options, frame="{}"):
    """The weights of the whole stacks that lead to leaf() through often() and through seldom()."""
    stacks = folded(trace, *options)
    return [sum(stack.count for stack in stacks
                if stack.reaches_root and stack.has(frame.format(caller), frame.format("leaf")))
            for caller in ("often", "seldom")]


def with_tracefs(*command):
    return run(*OWN_MOUNTS, "sh", "-c", 'mount -t tracefs none /sys/kernel/tracing; exec "$@"',
               "sh", *command)


@BACKENDS
@pytest.mark.parametrize("event, value", [
    ("uprobe:{}:leaf", "arg0"), ("uprobe:libc:pwrite", "arg2"), ("usdt:{}:calls:leaf", "arg0"),
    (SYSCALL, "count")])
def test_counts_and_values_are_exact_under_whole_stacks(trace, calls, backend, event, value):
    rounds = ROUNDS[backend]
    record(trace, [calls, rounds], "-e", event.format(calls), "--value", value,
           *LARGE_RING[backend], backend=backend)
    assert by_path(trace) == [9 * rounds, rounds]
    assert by_path(trace, "--weight", "value") == [90 * rounds, 1000 * rounds]


@BACKENDS
def test_a_breakpoint_counts_the_writes_of_a_variable(trace, calls, backend):
    address = re.search(r"(\w+) B watched", run("nm", calls).stdout)[1]
    record(trace, [calls, 20], "-e", f"mem:0x{address}/8:w", backend=backend)
    assert by_path(trace) == [180, 20]


@BACKENDS
def test_threads_and_children_are_probed_to_their_ends(trace, calls, backend):
    # On one CPU a parent and its child follow each other, and the kernel may swap their events.
    record(trace, ["taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c",
                   f"{calls} 5 fork; {calls} 5 threads; true"],
           "-e", f"uprobe:{calls}:leaf", backend=backend)
    assert by_path(trace) == [8 * 45, 8 * 5]


def test_counts_agree_with_perf_stat(trace):
    command = ["sh", "-c", "ls / | sort >/dev/null"]
    events = ["syscalls:sys_enter_openat", "sched:sched_process_exit"]
    counted = with_tracefs(need_program("perf"), "stat", "-x,", "-e", ",".join(events), *command)
    record(trace, command, "-e", ",".join(events))
    theirs = {name: int(count) for count, _, name, *_ in
              (line.split(",") for line in counted.stderr.splitlines() if "," in line)}
    assert {event["name"]: event["samples"] for event in report(trace)["events"]} == theirs


@BACKENDS
def test_several_events_keep_their_own_counts_and_stand_side_by_side(trace, calls, backend):
    record(trace, [calls, 20, "spin"], "-e", f"uprobe:{calls}:leaf", "--value", "arg0",
           "-e", "cpu-clock", "-F", 99, "-e", SYSCALL, backend=backend)
    assert by_path(trace, "--event", "leaf") == by_path(trace, "--event", SYSCALL) == [180, 20]
    assert by_path(trace, "--weight", "value") == [1800, 20000]
    whole = report(trace)
    assert whole["event"] == "cpu-clock" and 25 <= whole["total"] <= 100
    seldom = {column["event"]: row["total"] for column in whole["columns"][1:]
              for row in column["rows"] if row["name"] == "seldom"}
    assert seldom == {f"uprobe:{calls}:leaf": 20, SYSCALL: 20}
    assert re.search(r" 0 +180 +0 +180 +calls +often$", tracedec("report", trace, "--all").stdout,
                     re.M)


@BACKENDS
def test_with_a_period_a_hit_stands_for_that_many(trace, calls, backend):
    record(trace, ["taskset", "-c", min(os.sched_getaffinity(0)), calls, 100],
           "-e", f"uprobe:{calls}:leaf", "-c", 10, "--value", "arg0", backend=backend)
    assert report(trace)["samples"]["total"] == 100
    assert by_path(trace) == [900, 100]
    assert by_path(trace, "--weight", "value") == [9000, 100000]


def start_waiting(*command):
    process = subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE,
                               stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert process.stdout.readline() == "ready\n", process.communicate()
    return process


@BACKENDS
def test_a_full_ring_costs_stacks_and_no_hits(trace, calls, backend):
    # The recorder is stopped for the whole of the burst.
    script = f"kill -STOP $PPID; {calls} 1000; kill -CONT $PPID"
    record(trace, ["sh", "-c", script], "-m", "64K", "--no-sched", "-e", SYSCALL, "--value", "arg2",
           backend=backend)
    found = report(trace, "--weight", "value")
    assert (found["samples"]["total"], found["samples"]["lost"]) == (10000, 0)
    assert found["total"] == 1090000
    assert "stacks-cut" in health_codes(found)


def first_byte_of_leaf(process, calls):
    address = int(re.search(r"(\w+) T leaf", run("nm", calls).stdout)[1], 16)
    with open(f"/proc/{process.pid}/mem", "rb", buffering=0) as memory:
        memory.seek(address)
        return memory.read(1)


@BACKENDS
def test_a_uprobe_is_only_in_the_target_and_is_gone_after_a_kill(trace, calls, backend):
    with start_waiting(calls, 1, "wait") as target, start_waiting(calls, 1, "wait") as bystander:
        original = first_byte_of_leaf(target, calls)
        with subprocess.Popen([TRACEDEC, "record", "--backend", backend, "-o", trace, "-p",
                               str(target.pid), "-e", "uprobe:calls:leaf"]) as recorder:
            def is_defined():
                return (f"tracedec_{recorder.pid}/" in
                        with_tracefs("cat", "/sys/kernel/tracing/uprobe_events").stdout)

            try:
                wait_until(lambda: first_byte_of_leaf(target, calls) != original)
                assert is_defined() and first_byte_of_leaf(bystander, calls) == original
            finally:
                recorder.send_signal(signal.SIGKILL)
        wait_until(lambda: not is_defined())
        assert first_byte_of_leaf(target, calls) == original


def test_a_file_is_found_as_the_target_sees_it(trace, calls, tmp_path):
    # Outside of the target's mount namespace, that path holds another program.
    hidden = tmp_path / "inside"
    hidden.mkdir()
    shutil.copy("/bin/true", hidden / "server")
    script = (f"mount -t tmpfs none {hidden}; cp {calls} {hidden}/server; "
              f"exec {hidden}/server 20 wait")
    with start_waiting(*OWN_MOUNTS, "sh", "-ec", script) as target:
        # The recorder's command lets the target go on, and waits for the end of its output.
        record(trace, ["sh", "-c", f"cd /proc/{os.getpid()}/fd; echo >{target.stdin.fileno()}; "
                                   f"cat {target.stdout.fileno()}"],
               "-p", target.pid, "-e", f"uprobe:{hidden}/server:leaf")
    assert report(trace)["total"] == 200


def test_probes_are_found_by_cxx_names_and_in_a_library_of_the_system(trace, parser):
    done = tracedec("record", "-o", trace, "-e", "usdt:libstdc++:libstdcxx:throw",
                    "-e", f"uprobe:{parser}:app::Parser::parse(char const*, int),"
                          f"uprobe:{parser}:app::tiny", "--", parser)
    assert [event["samples"] for event in report(trace)["events"]] == [10, 10, 0]
    assert "app::tiny misses the calls that were inlined, such as one in main" in done.stderr
    thrown = folded(trace, "--event", "throw")
    assert thrown and all(stack.reaches_root and "main" in stack.frames for stack in thrown)


def test_hits_have_their_python_callers(trace):
    record(trace, ["/usr/bin/python3", WORKLOADS / "probes/calls.py"], "-e", SYSCALL,
           "--value", "count", *LARGE_RING["bpf"])
    assert by_path(trace, frame="{}_[j]") == [900, 100]
    assert by_path(trace, "--weight", "value", frame="{}_[j]") == [9000, 100000]


@pytest.mark.slow
def test_hits_have_their_java_callers(trace, tmp_path):
    run(need_program("javac"), "-d", tmp_path, WORKLOADS / "probes/Calls.java")
    record(trace, ["java", "-cp", tmp_path, "Calls"], "-e", "uprobe:libc:pwrite", "--value", "arg2",
           *LARGE_RING["bpf"])
    assert by_path(trace, frame="Calls.{}_[j]") == [9000, 1000]
    assert by_path(trace, "--weight", "value", frame="Calls.{}_[j]") == [90000, 1000000]


@pytest.mark.parametrize("options, message", [
    ("-e cycels", "the nearest: cycles"),
    ("-e sched:sched_swich", "the nearest: sched:sched_switch"),
    ("-e sched_switch", "the nearest: sched:sched_switch"),
    (f"-e {SYSCALL} --value cont", "it has fd, buf, count, pos"),
    ("-e uprobe:{calls}:leef", "the nearest: leaf"),
    ("-e uprobe:{calls}:cpu_milliseconds", "was inlined into spin"),
    ("-e uprobe:{calls}:leaf --value arg6", "arg0 to arg5"),
    ("-e uprobe:{calls}:leaf --value arg0:float", "is not a type"),
    ("-e uprobe:{calls}:0x1", "has no code at 0x1"),
    ("-e uprobe:{parser}:app::Parser::parse", "app::Parser::parse(int) at 0x"),
    ("-e uprobe:{parser}:app::Parser::parse(int) --value arg1", "may have other arguments"),
    ("-e uprobe:libc:strlen", "it is an IFUNC"),
    ("-e uprobe:libstdc+:f", "the nearest: libstdc++"),
    ("-e uprobe:/etc/passwd:f", "neither a program nor a library"),
    ("-e uprobe:libc", "give a file and a function"),
    ("-e usdt:{calls}:leaf", "the nearest: calls:leaf"),
    ("-e usdt:{calls}:calls:leaf --value arg1", "the first is arg0"),
    ("-e usdt:{parser}:a:b", "has no USDT probes"),
    ("-e kprobe:a+", "is not a kprobe"),
    ("-e mem:0x1000/9", "is not a breakpoint"),
    ("-e softwar/config=3/", "the nearest: software"),
    ("-e software/confg=3/", "unknown term"),
    ("-e cs --value arg0", "has no values"),
    ("--value arg0 -e cs", "follows the -e"),
    ("-e cs -c 2 -F 3", "give only one"),
])
def test_bad_input_is_explained_before_the_command_starts(trace, calls, parser, options, message):
    started = trace.with_name("started")
    done = tracedec("record", "-o", trace, *options.format(calls=calls, parser=parser).split(),
                    "--", "touch", started, status=2)
    assert message in done.stderr and not started.exists()


def test_without_tracefs_the_way_to_mount_it_is_given():
    need_privilege()
    done = run(*OWN_MOUNTS, "sh", "-c", 'mount -t tmpfs none /sys/kernel/tracing; exec "$@"', "sh",
               *unprivileged(), TRACEDEC, "record", "-o", "/dev/null", "-e", SYSCALL, "--", "true",
               status=2)
    assert "mount -t tracefs" in done.stderr


def listed(*arguments):
    return {event["name"]: event["detail"]
            for event in json.loads(tracedec("list", "--json", *arguments).stdout)["events"]}


def test_list_shows_what_the_machine_and_a_file_offer(calls, parser):
    need_privilege()
    assert listed("*:sys_enter_pwrite6?") == {SYSCALL: "fd, buf, count, pos"}
    assert listed("context-sw") == {"context-switches": ""}
    assert listed(calls).items() >= {f"usdt:{calls}:calls:leaf": "arg0",
                                     f"uprobe:{calls}:leaf": ""}.items()
    assert f"uprobe:{parser}:app::Parser::parse(int)" in listed(f"uprobe:{parser}:parse")
    assert "the nearest: sched:sched_switch" in tracedec("list", "shed_switch", status=2).stderr
