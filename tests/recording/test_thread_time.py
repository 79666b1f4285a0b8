# SPDX-License-Identifier: GPL-2.0-only
"""Thread time and wakers agree with what tests/workloads/recording/waits.c measured itself."""

import json

import pytest

from call_paths import count
from machines import RecordingSet, variants
from support import health_codes

RECORDINGS = RecordingSet("waits", {
    "waits": "$record -- ./waits\n",
    "sleeping": "$record -- sleep 1.2\n",
    "brief": "$record -- sleep 0.005\n",
}, ["waits"], timed=True)

THREADS = ("sleeper", "reader", "writer", "locker", "holder", "rival-a", "rival-b")

# The thread, and the path to the function in which it waits.
WAITS = {
    "sleeper": ("live", "sleeper", "nap"),
    "reader": ("live", "reader", "read_pipe"),
    "locker": ("live", "locker", "take_lock"),
}


@pytest.fixture(scope="module", params=variants())
def variant(request):
    return request.param


@pytest.fixture(scope="module")
def waits(variant):
    return RECORDINGS.get(*variant, "waits")


@pytest.fixture(scope="module", params=variants(("kmod", "bpf")))
def with_stacks(request):
    """The perf back end sees switches, but neither wake-ups nor the stacks of waits."""
    return RECORDINGS.get(*request.param, "waits")


def measured(recording, thread):
    return next(entry for entry in map(json.loads, recording.stdout.splitlines())
                if entry["name"] == thread)


def reported(recording, thread):
    return next(row for row in recording.report("--by", "thread")["rows"] if row["name"] == thread)


def close_to(microseconds, truth):
    """Within 5%, plus the steal time, which the program cannot attribute to a state."""
    return pytest.approx(microseconds, abs=0.05 * microseconds + truth["stolen"])


def under(stacks, path):
    return [stack for stack in stacks if stack.has(*path)]


@pytest.mark.parametrize("thread", WAITS)
def test_a_wait_has_its_length_under_its_whole_stack(with_stacks, thread):
    truth = measured(with_stacks, thread)
    stacks = under(with_stacks.of_thread(thread, "--time", "blocked"), WAITS[thread])
    assert count(stacks) == close_to(truth["wall"] - truth["running"] - truth["runnable"], truth)
    for stack in stacks:
        # With PREEMPT_RT a thread also sleeps on spinlocks.
        assert not stack.mark and {"schedule", "schedule_rtlock"} & {*stack.kernel}


@pytest.mark.parametrize("thread", WAITS)
def test_wall_time_under_a_wait_is_the_time_that_the_call_took(with_stacks, thread):
    truth = measured(with_stacks, thread)
    stacks = under(with_stacks.of_thread(thread, "--time", "wall"), WAITS[thread])
    assert count(stacks) == pytest.approx(
        truth["wall"], abs=0.05 * truth["wall"] + truth["runnable"] + truth["stolen"])


def test_wall_time_under_work_is_the_time_that_it_ran(with_stacks):
    truth = measured(with_stacks, "writer")
    stacks = under(with_stacks.of_thread("writer", "--time", "wall"), ("writer", "compute"))
    assert 0.95 * truth["running"] - truth["stolen"] <= count(stacks) <= 1.05 * truth["wall"]


@pytest.mark.parametrize("thread, waker, path", [
    ("reader", "writer", ("write_pipe", "writer", "live")),
    ("locker", "holder", ("release_lock", "holder", "live")),
])
def test_a_wait_names_the_thread_and_the_stack_that_ended_it(with_stacks, thread, waker, path):
    stacks = under(with_stacks.of_thread(thread, "--time", "blocked", "--wakers"), WAITS[thread])
    right = [stack for stack in stacks if stack.waker[-1:] == (waker,)
             and ";".join(path) in ";".join(stack.waker)]
    assert count(right) >= 0.95 * count(stacks) > 0


def test_a_sleep_is_ended_by_a_timer_and_not_by_the_thread_that_it_interrupted(with_stacks):
    stacks = under(with_stacks.of_thread("sleeper", "--time", "blocked", "--wakers"),
                   WAITS["sleeper"])
    right = [stack for stack in stacks
             if "hrtimer_wakeup_[k]" in stack.waker and "timer" in stack.waker[-1]]
    assert count(right) >= 0.95 * count(stacks) > 0


@pytest.mark.parametrize("thread", THREADS)
def test_the_three_states_add_up_to_the_life_of_the_thread(waits, thread):
    truth, row = measured(waits, thread), reported(waits, thread)
    life = row["running_us"] + row["runnable_us"] + row["blocked_us"]
    assert 0.99 * truth["lived_at_least"] <= life <= 1.01 * truth["lived_at_most"] + truth["stolen"]


@pytest.mark.parametrize("thread", ("writer", "rival-a", "rival-b"))
def test_running_time_agrees_with_getrusage(waits, thread):
    truth = measured(waits, thread)
    assert reported(waits, thread)["running_us"] == close_to(truth["rusage"], truth)


@pytest.mark.parametrize("thread", ("rival-a", "rival-b"))
def test_two_spinners_on_one_cpu_are_each_runnable_half_the_time(waits, thread):
    """It is half on an idle machine. On a busy one, it is all the time that it did not run."""
    truth, row = measured(waits, thread), reported(waits, thread)
    waited = truth["wall"] - truth["running"]
    slack = 0.05 * truth["wall"] + truth["stolen"]
    assert row["runnable_us"] >= 0.5 * truth["wall"] - slack
    assert waited - slack <= row["runnable_us"] <= truth["lived_at_most"] - truth["rusage"] + slack


@pytest.mark.parametrize("variant", variants(("perf",)))
def test_the_perf_back_end_keeps_the_time_of_a_wait_that_has_no_stack(variant):
    recording = RECORDINGS.get(*variant, "waits")
    truth = measured(recording, "sleeper")
    stacks = recording.of_thread("sleeper", "--time", "blocked")
    assert 0.95 * (truth["wall"] - truth["running"] - truth["runnable"]) <= count(stacks)
    assert count(stacks) <= truth["lived_at_most"]
    for stack in stacks:
        assert stack.frames == ("[no stack]",) or "live" in stack.frames or stack.kernel


@pytest.mark.parametrize("target", ("sleeping", "brief"))
def test_a_target_that_hardly_runs_gives_no_warning(variant, target):
    recording = RECORDINGS.get(*variant, target)
    assert reported(recording, "sleep")["blocked_us"] > 0
    assert not health_codes(recording.report()) & {"samples-missing", "event-fallback"}
    assert "no sample" not in recording.stderr
