# SPDX-License-Identifier: GPL-2.0-only
"""Capture of a whole system and of a cgroup. It sees other processes, so it runs only in guests."""

import re

import pytest

from call_paths import ENOUGH_SAMPLES, assert_path, count, reading_zeros
from machines import RecordingSet, variants
from support import WORKLOADS, share, share_reaching_root
from support.managed import having, managed
from support.perf_tools import health_message

BACKENDS = ("kmod", "bpf")

# The list of present CPUs is all that tells an added CPU from one that comes online.
ADD_A_CPU = """
    cpus=/sys/devices/system/cpu
    echo 0 >present
    mount --bind present $cpus/present
    (trap "umount $cpus/present" EXIT
     taskset 1 $record {target} -m 16M -- sh -ec 'echo 0-1 >present; sleep 1
        taskset 2 ./lifecycle member')
"""

RECORDINGS = RecordingSet("system", {
    # Writes to the shared directory go through two modules, and kernel threads complete them.
    "all": """
        mkfifo in out
        ./lifecycle-pie attach <>in >out &
        exec 3<out
        read -r running <&3
        $record -a -m $LARGE_RING -- sh -ec 'echo go >in; ./lifecycle member; cat
            dd if=/dev/zero of=/dev/null bs=1M count=300
            dd if=/dev/zero of=written bs=512 count=1000 oflag=sync
            sleep 0.5' <&3
    """,
    "idle": "$record -a -d 1500ms\n",
    "added": ADD_A_CPU.format(target="-a"),
    "added-command": ADD_A_CPU.format(target=""),
    "cgroup": """
        group=/sys/fs/cgroup/watched
        # New cgroups get the perf_event controller only after some controller has been enabled.
        echo +pids >/sys/fs/cgroup/cgroup.subtree_control
        mkdir $group $group/inner
        $record -G $group -- sh -ec "./lifecycle bystander
            (echo 0 >$group/cgroup.procs; exec ./lifecycle member)
            (echo 0 >$group/inner/cgroup.procs; exec ./lifecycle-pie threads)"
        rmdir $group/inner $group
    """,
    "python": f"""
        group=/sys/fs/cgroup/python
        mkdir $group
        $record -G $group -F 199 -- sh -ec "echo 0 >$group/cgroup.procs
            exec /usr/bin/python3 -IS {WORKLOADS}/python/chains.py 2 0.4"
        rmdir $group
    """,
}, ["lifecycle", "lifecycle-pie"], BACKENDS)


@pytest.fixture(scope="module", params=variants(BACKENDS, guests_only=True))
def variant(request):
    return request.param


@pytest.fixture(scope="module")
def system(variant):
    return RECORDINGS.get(*variant, "all")


@pytest.fixture(scope="module")
def cgroup(variant):
    return RECORDINGS.get(*variant, "cgroup")


def test_old_and_new_processes_have_exact_paths(system):
    assert_path(system.of_thread("attach"), "main;await_recorder;burn")
    assert_path(system.of_thread("old-thread"), "old_thread;burn")
    assert_path(system.of_thread("member"), "main;plain;burn")


@pytest.mark.parametrize("script", ["added", "added-command"])
def test_a_cpu_that_is_added_is_sampled(variant, script):
    if variant[0].is_slow:
        pytest.skip("this guest has one CPU")
    assert_path(RECORDINGS.get(*variant, script).of_thread("member"), "main;plain;burn")


def test_python_in_a_cgroup_has_its_own_frames_or_is_told_why_not(variant):
    if variant[0].arch not in ("x86_64", "arm64"):
        pytest.skip("Python's frames are read only on x86-64 and arm64")
    python = RECORDINGS.get(*variant, "python")
    if variant[0].lacks_option("CONFIG_CROSS_MEMORY_ATTACH"):
        assert "CONFIG_CROSS_MEMORY_ATTACH" in health_message(python.report(), "runtime-unreadable")
        return
    stacks = having(python.stacks(), "a_leaf")
    assert share(stacks, lambda stack: stack.reaches_root and managed(stack.frames)[3:] == (
        "work", "a_top", "a_generator", "Alpha.a_method", "a_leaf")) >= 0.9


def test_kernel_frames_are_named_and_follow_the_user_frames(system):
    stacks = reading_zeros(system.of_thread("dd"))
    assert count(stacks) >= ENOUGH_SAMPLES
    for stack in stacks:
        assert not stack.mark
        # A sample in a kernel function's prologue may have a gap among its kernel frames.
        user = tuple(frame for frame in stack.user if frame != "[gap]")
        assert user and stack.frames[:len(user)] == user
        # On these machines read() makes the system call in a helper that has no symbol.
        unnamed = system.machine.cross_target in ("armhf", "riscv64")
        assert re.search(r"^libc\.so\.6\+" if unnamed else "read|syscall", user[-1])
        assert stack.has("ksys_read_[k]", "vfs_read_[k]")


def test_a_kernel_thread_has_a_whole_stack_with_no_user_frames(system):
    stacks = [stack for stack in system.stacks() if "worker_thread" in stack.kernel]
    assert stacks
    for stack in stacks:
        assert stack.thread.startswith("kworker/")
        assert not stack.mark and not stack.user
        assert stack.has("kthread_[k]", "worker_thread_[k]")


def test_code_in_a_module_has_its_name_and_its_module(system):
    rows = system.report()["rows"]
    modules = {row["module"] for row in rows if row["name"] == "fuse_file_write_iter"}
    assert len(modules) == 1
    if system.machine.kernel == "6.1":  # The others have it built in.
        assert "fuse" in modules.pop()


def test_idle_samples_are_counted_separately(system):
    summary = system.report()
    assert summary["samples"]["total"] == count(system.stacks())
    assert not [stack for stack in system.stacks() if stack.kernel[-1:] == ("default_idle",)]
    # A cycle counter stands still on an idle CPU.
    if summary["events"][0]["name"] == "cpu-clock":
        assert summary["samples"]["idle"] >= ENOUGH_SAMPLES


def test_nearly_every_stack_of_the_system_reaches_its_root(system):
    # An NMI in entry code or in a context switch may find no user stack, and says so.
    assert share_reaching_root(system.stacks()) >= (0.97 if system.machine.nmi else 0.99)
    assert system.lost() == 0


def test_an_idle_system_gives_no_warning(variant):
    idle = RECORDINGS.get(*variant, "idle")
    assert idle.report()["end_ns"] - idle.report()["start_ns"] >= 1e9
    # An emulated CPU may really be too slow for the rate, and then that warning is true.
    assert not [entry for entry in idle.report()["health"]
                if entry["code"] in ("samples-missing", "event-fallback", "throttled")
                and not entry["message"].startswith("samples came at")]
    assert "warning" not in idle.stderr


def test_a_cgroup_and_those_below_it_are_recorded(cgroup):
    assert_path(cgroup.of_thread("member"), "main;plain;burn")
    assert_path(cgroup.of_thread("worker-0"), "worker;burn")


def test_nothing_outside_the_cgroup_is_recorded(cgroup):
    threads = {stack.thread for stack in cgroup.stacks()}
    assert threads & {"member", "bystander", "tracedec"} == {"member"}


def test_samples_are_grouped_by_cgroup(cgroup):
    rows = {row["name"]: row["self"] for row in cgroup.report("--by", "cgroup")["rows"]}
    assert rows["/watched"] >= count(cgroup.of_thread("member"))
    assert rows["/watched/inner"] >= count(cgroup.of_thread("worker-0"))


def test_a_cgroup_that_is_gone_still_selects_its_samples_and_those_below_it(cgroup):
    inner, outer = ({stack.thread for stack in cgroup.stacks("--cgroup", path)}
                    for path in ("/watched/inner", "/watched"))
    assert "worker-0" in inner and "member" not in inner
    assert {"worker-0", "member"} <= outer
