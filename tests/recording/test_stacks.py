# SPDX-License-Identifier: GPL-2.0-only
"""Programs whose call paths are known get exactly those paths, from every back end.

All cases run in one recording, each under a thread name of its own.
"""

import math

import pytest

from call_paths import ENOUGH_SAMPLES, assert_path, count, ends_path, follows, in_burn
from machines import MACHINES, RecordingSet, variants
from programs import SPLIT_PATHS, SPLITS
from support.guest import kernel_marks
from support import health_codes, run, share, share_reaching_root

COMMANDS = [
    *(f"./{name}" for name in SPLITS),
    *(f"./lifecycle {name}" for name in ("fork", "vfork", "thread-exec", "swarm", "reuse")),
    *(f"./lifecycle-pie {name}" for name in ("threads", "main-exits")),
    *(f"./frames {name}" for name in ("signal", "altstack", "noreturn", "plt", "vdso", "dlopen")),
]

RECORDINGS = RecordingSet("stacks", {
    "cases": f"$record -- sh -ec '{'; '.join(COMMANDS)}'\n",
    "attach": """
        mkfifo in out
        ./lifecycle-pie attach <>in >out &
        exec 3<out
        read -r running <&3
        $record -p $! -- sh -c 'echo go >in; ./lifecycle bystander; cat' <&3
    """,
}, [*SPLITS, "lifecycle", "lifecycle-pie", "other", "frames", "libfirst.so", "libother.so"])

# The thread's name, and the path of its samples. "*" is the signal frame.
PATHS = {
    **{f"worker-{number}": "worker;burn" for number in range(4)},
    "fork": "main;fork_and_exec;burn",
    "forked": "main;fork_and_exec;in_child;burn",
    "fork-execed": "main;other_work;burn",
    "vfork": "main;vfork_and_exec;burn",
    "vforked": "main;vfork_and_exec;in_child;burn",
    "vfork-execed": "main;other_work;burn",
    "thread-execed": "main;other_work;burn",
    "pid-first": "main;other_work;burn",
    "pid-second": "main;reuse_pid;in_child;burn",
    "survivor": "survivor;burn",
    "first_work": "main;swap_plugins;call_plugin;first_work;burn",
    "other_work": "main;swap_plugins;call_plugin;other_work;burn",
    "signal": "main;on_own_stack;take_signal;interrupted;*;handler;burn",
    "noreturn": "main;ends_in_call;never_returns;burn",
}
ALTERNATE_STACK_PATH = "main;on_alternate_stack;take_signal;interrupted;*;handler;burn"
# The threads that burn after a fork() and before any exec.
CHILD_PATHS = {"forked": PATHS["forked"], "pid-second": PATHS["pid-second"],
               "swarm-forked": "main;swarm;in_child;burn"}


@pytest.fixture(scope="module", params=variants())
def variant(request):
    return request.param


@pytest.fixture(scope="module")
def cases(variant):
    return RECORDINGS.get(*variant, "cases")


@pytest.fixture(scope="module")
def attached(variant):
    return RECORDINGS.get(*variant, "attach")


def assert_split(stacks):
    """The bound is five standard errors, so a right profile fails once in a million runs."""
    for path, expected in SPLIT_PATHS.items():
        error = math.sqrt(expected * (1 - expected) / count(stacks))
        found = share(stacks, lambda stack: follows(stack, path))
        assert found == pytest.approx(expected, abs=5 * error), path


@pytest.mark.parametrize("build", SPLITS)
def test_a_known_split_has_exact_paths_and_its_shares(cases, build):
    stacks = in_burn(cases.of_thread(build))
    assert [s for s in stacks if not any(follows(s, path) for path in SPLIT_PATHS)] == []
    assert count(stacks) >= ENOUGH_SAMPLES
    assert_split(stacks)


def test_the_shares_of_all_builds_together_show_no_bias(cases):
    assert_split([stack for build in SPLITS for stack in in_burn(cases.of_thread(build))])


def test_the_debug_frame_build_has_no_other_rules_for_its_functions(cases):
    """If the compiler ignored the flags, that build would not test .debug_frame."""
    symbols = run("readelf", "--syms", "-W", cases.directory / "debug-frame").stdout.splitlines()
    value = next(line.split()[1] for line in symbols if line.endswith(" fifty"))
    thumb_bit = cases.machine.cross_target == "armhf"
    address = f"{int(value, 16) & ~thumb_bit:0{len(value)}x}"
    frames = run("readelf", "--debug-dump=frames", cases.directory / "debug-frame").stdout
    eh_frame, _, debug_frame = frames.partition("Contents of the .debug_frame section")
    assert f"pc={address}" in debug_frame and f"pc={address}" not in eh_frame


def is_cut_at_old_page(recording, stack):
    """A child's outer frames may be out of reach. Those that are shown must be the right ones."""
    return (stack.thread in CHILD_PATHS and stack.mark == "[truncated]"
            and not recording.machine.reads_old_pages(recording.backend)
            and (stack.user[-1:] != ("burn",) or ends_path(stack, CHILD_PATHS[stack.thread])))


def assert_path_unless_cut(recording, thread, path):
    stacks = in_burn(recording.of_thread(thread))
    assert [stack for stack in stacks
            if not follows(stack, path) and not is_cut_at_old_page(recording, stack)] == []


@pytest.mark.parametrize("thread", PATHS)
def test_the_path_is_exact(cases, thread):
    assert_path_unless_cut(cases, thread, PATHS[thread])
    assert count(in_burn(cases.of_thread(thread))) >= ENOUGH_SAMPLES


def test_a_handler_on_an_alternate_stack_has_the_interrupted_callers(cases):
    stacks = in_burn(cases.of_thread("altstack"))
    if cases.backend != "perf":
        assert_path(stacks, ALTERNATE_STACK_PATH)
        return
    # A perf event copies one stack only. What is missing must be marked as missing.
    assert count(stacks) >= ENOUGH_SAMPLES
    for stack in stacks:
        assert stack.user[-2:] == ("handler", "burn")
        assert stack.mark or follows(stack, ALTERNATE_STACK_PATH)


def test_a_thousand_short_processes_are_all_seen(cases):
    rows = cases.report("--by", "process")["rows"]
    pids = {row["pid"] for row in rows if row["name"].startswith("swarm-")}
    assert len(pids) == cases.machine.short_processes


@pytest.mark.parametrize("machine_and_backend", variants(("kmod", "bpf")))
def test_processes_shorter_than_a_period_are_sampled_with_exact_paths(machine_and_backend):
    """The perf back end's events belong to a task, and never fire in so short a life."""
    cases = RECORDINGS.get(*machine_and_backend, "cases")
    forked, execed = (in_burn(cases.of_thread(f"swarm-{how}")) for how in ("forked", "execed"))
    assert count(forked + execed) >= cases.machine.short_processes / 50
    assert_path_unless_cut(cases, "swarm-forked", CHILD_PATHS["swarm-forked"])
    assert [stack for stack in execed if not follows(stack, "main;swarm_member;burn")] == []


def test_two_processes_with_one_pid_are_two_rows(cases):
    rows = [row for row in cases.report("--by", "process")["rows"]
            if row["name"] in ("pid-first", "pid-second")]
    assert len(rows) == 2 and rows[0]["pid"] == rows[1]["pid"]


def test_no_thread_outlives_its_process(cases):
    """A thread that calls exec gives up its own id without an exit."""
    rows = cases.report("--by", "thread")["rows"]

    def life(row):
        return row["running_us"] + row["runnable_us"] + row["blocked_us"]

    pid = next(row["pid"] for row in rows if row["name"] == "thread-execed")
    own = [row for row in rows if row["pid"] == pid]
    main = sum(life(row) for row in own if row["tid"] == pid)
    assert max(life(row) for row in own if row["tid"] != pid) <= main


def test_a_plt_stub_is_named_and_has_its_caller(cases):
    stacks = [s for s in cases.of_thread("plt") if s.user[-1:] in (("labs@plt",), ("labs",))]
    assert [s for s in stacks if not follows(s, "main;through_plt;labs*")] == []
    assert any(stack.user[-1] == "labs@plt" for stack in stacks)


def test_the_vdso_is_a_module_and_has_its_callers(cases):
    stacks = [stack for stack in cases.of_thread("vdso")
              if any("clock_gettime" in frame for frame in stack.user)]
    assert count(stacks) >= ENOUGH_SAMPLES
    assert [s for s in stacks if s.mark or not s.has("main", "through_vdso")] == []
    rows = cases.report("--by", "module", "--comm", "vdso")["rows"]
    assert next(row["total"] for row in rows if row["name"] == "[vdso]") >= ENOUGH_SAMPLES


def test_nearly_every_stack_reaches_its_root(cases):
    stacks = [s for s in cases.stacks() if cases.backend != "perf" or s.thread != "altstack"]
    assert share_reaching_root([s for s in stacks if not is_cut_at_old_page(cases, s)]) >= 0.995


def test_every_sample_is_accounted_for(cases):
    summary = cases.report()
    total = summary["samples"]["total"]
    assert sum(summary["stacks"].values()) == total
    assert sum(row["self"] for row in summary["rows"]) == total
    assert count(cases.stacks()) == total
    assert f"{total:,}" in cases.stderr or f"{total} " in cases.stderr


def test_nothing_is_lost_and_no_file_is_missed(cases):
    codes = health_codes(cases.report())
    assert not codes & {"file-truncated", "chunk-damaged", "binary-missing", "binary-mismatch"}
    # The perf back end has a small ring, and has to say so when that overflows.
    assert cases.lost() == 0 or (cases.backend == "perf" and "samples-lost" in codes)


@pytest.mark.parametrize("thread, path", [
    ("attach", "main;await_recorder;burn"),
    ("old-thread", "old_thread;burn"),
    ("new-thread", "worker;burn"),
])
def test_a_process_that_was_already_running_has_exact_paths(attached, thread, path):
    assert_path(attached.of_thread(thread), path)


def test_attaching_records_no_other_process(attached):
    assert {stack.thread for stack in attached.stacks()} == {"attach", "old-thread", "new-thread"}
    assert len(attached.report("--by", "process")["rows"]) == 1


@pytest.mark.parametrize("machine", [
    pytest.param(machine, id=machine.name, marks=kernel_marks(machine.kernel))
    for machine in MACHINES if len(machine.backends) > 1])
def test_all_back_ends_give_the_same_stacks(machine):
    whole = all(map(machine.reads_old_pages, machine.backends))
    threads = [thread for thread in PATHS if whole or thread not in CHILD_PATHS]

    def paths(backend):
        cases = RECORDINGS.get(machine, backend, "cases")
        return {(thread, stack.user) for thread in (*threads, *SPLITS)
                for stack in in_burn(cases.of_thread(thread))}

    first, *others = map(paths, machine.backends)
    assert len(first) == len(threads) + len(SPLITS) * len(SPLIT_PATHS)
    for other in others:
        assert other == first
