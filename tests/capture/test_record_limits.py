# SPDX-License-Identifier: GPL-2.0-only
"""Recording where the kernel sets limits: descriptors, memory, namespaces, CPUs and privilege."""

import json
import re
import resource
from pathlib import Path

import pytest

from support import (KERNELS, OWN_MOUNTS, TRACEDEC, compile_workload, folded, guest_directory,
                     health_codes, need_privilege, record, report, run, run_scripts_in_guest,
                     tracedec)

CPUS = Path("/sys/devices/system/cpu")
SPIN_MS = 100


@pytest.fixture(scope="module")
def spinner(tmp_path_factory):
    return compile_workload("spinner.c", tmp_path_factory.mktemp("limits"))


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "trace.tdc"


def is_named(trace):
    return any(stack.has("main", "outer", "inner") for stack in folded(trace))


def with_own_mounts(script, directory, *arguments, **options):
    need_privilege()
    return run(*OWN_MOUNTS, "sh", "-ec", script, TRACEDEC, *arguments, cwd=directory, **options)


def descriptors_of_events(trace):
    """The limit on descriptors that the recorder's events just fit under."""
    listing = tracedec("record", "--backend", "perf", "-o", trace, "sh", "-c",
                       "ls -l /proc/$PPID/fd", status=None)
    return max(map(int, re.findall(r"(\d+) -> anon_inode:\[perf_event", listing.stdout))) + 1


def limited_to(soft, hard):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))}


def test_events_that_just_fit_the_soft_limit_leave_descriptors_for_binaries(trace, spinner):
    used = descriptors_of_events(trace)
    for soft in range(used, used + 3):
        record(trace, [spinner, SPIN_MS], backend="perf", **limited_to(soft, used + 100))
        assert is_named(trace)
        assert not health_codes(report(trace)) & {"binary-missing", "binary-mismatch"}


def test_events_that_just_fit_the_hard_limit_are_refused(trace):
    used = descriptors_of_events(trace)
    done = tracedec("record", "--backend", "perf", "-o", trace, "true", status=2,
                    **limited_to(used + 1, used + 1))
    assert "ulimit -n" in done.stderr


def test_messages_stay_out_of_the_trace_when_standard_streams_are_closed(trace):
    for closed in ("2>&-", "<&- 2>&-", "<&- >&- 2>&-"):
        run("sh", "-c", f'exec "$@" {closed}', "sh", TRACEDEC, "record", "--backend", "perf", "-o",
            trace, "sh", "-c", "! [ -e /proc/self/fd/2 ]")
        assert not health_codes(report(trace)) & {"chunk-damaged", "file-truncated"}


@pytest.mark.parametrize("name", ["memory.max", "memory/memory.limit_in_bytes"])
def test_the_rings_fit_the_memory_limit_of_the_recorders_cgroup(tmp_path, name):
    done = with_own_mounts(f"""
        mount -t tmpfs none /sys/fs/cgroup
        mkdir /sys/fs/cgroup/memory
        echo 4194304 >/sys/fs/cgroup/{name}
        "$0" record --backend perf sh -c 'grep perf_event /proc/$PPID/maps'""", tmp_path)
    sizes = [int(end, 16) - int(start, 16)
             for start, end in re.findall(r"^(\w+)-(\w+)", done.stdout, re.M)]
    assert max(sizes) == 512 * 1024 + resource.getpagesize()


def test_a_cpu_that_is_added_during_the_recording_is_told_of(tmp_path):
    if (CPUS / "possible").read_text() == "0\n":
        pytest.skip("this machine can have only one CPU")
    done = with_own_mounts(f"""
        echo 0 >present
        mount --bind present {CPUS}/present
        "$0" record --backend perf sh -c 'echo 0-1 >present'""", tmp_path)
    assert done.stderr.count("CPU 1 was added") == 1
    assert "samples-missing" in health_codes(report(tmp_path / "trace.tdc"))


def test_a_command_has_its_names_without_proc(tmp_path, spinner):
    if b"libasan" in TRACEDEC.read_bytes() or b"libtsan" in TRACEDEC.read_bytes():
        pytest.skip("sanitizers need /proc")
    with_own_mounts(f'mount -t tmpfs none /proc; "$0" record --backend perf "$1" {SPIN_MS}',
                    tmp_path, spinner)
    assert is_named(tmp_path / "trace.tdc")


def test_stepping_is_refused_under_the_proc_of_another_namespace():
    need_privilege()
    done = run("unshare", "--pid", "--fork", TRACEDEC, "validate", "--step", "--", "true", status=2)
    assert "mount -t proc" in done.stderr


def test_root_of_a_user_namespace_is_not_taken_for_root(trace):
    contained = ("unshare", "--map-root-user")
    if run(*contained, "true", status=None).returncode:
        pytest.skip("user namespaces are not allowed")
    checks = json.loads(run(*contained, TRACEDEC, "doctor", "--json", status=None).stdout)["checks"]
    assert {check["name"]: check["status"] for check in checks}["privileges"] == "limited"
    done = run(*contained, TRACEDEC, "record", "--backend", "bpf", "-o", trace, "true", status=2)
    assert "outside this user namespace" in done.stderr


GUEST_SCRIPTS = {
    "unprivileged": """
        echo 2 >/proc/sys/kernel/perf_event_paranoid
        setpriv --bounding-set -all tracedec record -F 499 -- ../spinner 300
    """,
    "foreign_child": """
        echo 2 >/proc/sys/kernel/perf_event_paranoid
        mkfifo /tmp/child
        powerless="setpriv --bounding-set -all"
        sh -c "sh -c 'echo \\$\\$ >/tmp/child; exec sleep 600' &
               exec $powerless ../spinner 600000" & parent=$!
        read -r child </tmp/child
        trap 'kill $parent $child' EXIT
        until grep -q spinner /proc/$parent/comm; do sleep 0.1; done
        $powerless tracedec record -p $parent -d 0.5s -F 499
    """,
    "contained": """
        taskset 1 ../spinner 600000 & first=$!
        taskset 2 ../spinner 600000 & second=$!
        trap 'kill $first $second' EXIT
        unshare --pid --fork --mount-proc tracedec record --backend perf -a -F 499 -- ../spinner 300
    """,
    "switches": """
        tracedec record --backend bpf -a -F 99 --wait-stacks 0 -- sh -c \\
            'for i in $(seq 20); do ../spinner 10 & seq 2000 | sort >/dev/null; done; wait'
    """,
}


@pytest.fixture(scope="module")
def guest_trace():
    directory = guest_directory("record-limits")
    compile_workload("spinner.c", directory)
    results = run_scripts_in_guest(KERNELS[-1], directory, GUEST_SCRIPTS)

    def trace_of(script):
        assert results[script].returncode == 0, results[script].stderr
        return directory / script / "trace.tdc"

    return trace_of


def test_a_user_without_privilege_can_record_on_a_stable_kernel(guest_trace):
    assert is_named(guest_trace("unprivileged"))


def test_a_child_that_may_not_be_attached_to_is_counted_as_lost(guest_trace):
    """The child kept the capabilities that its parent and the recorder gave up."""
    trace = guest_trace("foreign_child")
    losses = json.loads(tracedec("info", trace, "--json").stdout)["losses"]
    assert {"cpu": -1, "count": 1, "cause": "targets"} in losses
    assert "samples-missing" in health_codes(report(trace))
    assert is_named(trace)


def test_work_outside_the_pid_namespace_is_not_shown_as_idle_time(guest_trace):
    assert is_named(guest_trace("contained"))
    assert report(guest_trace("contained"))["samples"]["idle"] == 0


def test_a_kernel_that_reports_every_switch_is_not_blamed(guest_trace):
    described = json.loads(tracedec("info", guest_trace("switches"), "--json").stdout)
    assert described["records"]["switch"] > 100
    assert "switch-ins" not in {loss["cause"] for loss in described["losses"]}
