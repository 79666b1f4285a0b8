# SPDX-License-Identifier: GPL-2.0-only
"""A capture knows when it is blind: events are stopped, throttled and unplugged under it."""

import json
import os
import re

import pytest

from support.driver_guest import ARCH, GUEST_COMPILER, Guest
from support import KERNELS, compile_workload, folded, guest_directory, health_codes, report

BACKENDS = os.environ.get("TRACEDEC_BACKENDS", "kmod bpf perf").split()
KERNEL = KERNELS[-1]
RATE = "/proc/sys/kernel/perf_event_max_sample_rate"
RATE_GUARD = "/proc/sys/kernel/perf_cpu_time_max_percent"  # lowers RATE under a slow emulator
LATER_MS = 600
SOME_SAMPLES = 5  # an emulator that the host starves skips most of its timers


def recording(options, harm, wait="grep -q 'no sample of' log"):
    """Both CPUs spin, `harm` is done, and once `wait` holds a program named later runs on CPU 1."""
    return f"""
        echo 0 >{RATE_GUARD}
        cp ../spinner later
        cat >load <<'END'
taskset 1 ../spinner 600000 & first=$!
taskset 2 ../spinner 600000 & second=$!
sleep 0.5
{harm}
for try in $(seq 100); do {wait} && break; sleep 0.1; done
kill $first $second
taskset 2 ./later {LATER_MS}
END
        tracedec record -F 199 {options} -- sh -e load 2>log
    """


def stop(backend, cpus):
    if backend == "kmod":
        return f"echo {cpus if cpus == 'all' else 1} >/sys/module/tracecap/parameters/stop_counters"
    return f"../../watchdog-programs-{ARCH}/stop_events $PPID {cpus}"


STOPS = [(backend, cpus) for backend in BACKENDS for cpus in ("all", "last")
         if (backend, cpus) != ("perf", "last")]
UNPLUG = ("taskset -p 1 $second; echo 0 >/sys/devices/system/cpu/cpu1/online; "
          "echo 1 >/sys/devices/system/cpu/cpu1/online; sleep 0.5")
CHIEF = "bpf" if "bpf" in BACKENDS else BACKENDS[0]

SCRIPTS = {f"stop-{backend}-{cpus}": recording(f"--backend {backend}", stop(backend, cpus))
           for backend, cpus in STOPS}
SCRIPTS["named"] = recording(f"--backend {CHIEF} -e cpu-clock", stop(CHIEF, "all"))
SCRIPTS["hotplug"] = recording(f"--backend {CHIEF} -a", UNPLUG, wait="true")
SCRIPTS["throttled"] = f"""
    echo 25 >{RATE_GUARD}
    old=$(cat {RATE})
    trap 'echo $old >{RATE}' EXIT
    echo 1 >{RATE}
    tracedec record --backend {CHIEF} -e cpu-clock -c 500000 -- ../spinner 600 2>log
    tracedec record --backend perf -o lowered.tdc true 2>lowered
"""
SCRIPTS["doctor"] = "tracedec doctor --json"

RIVAL = 'insmod "$RIVAL_KO" irq=$(grep arm-pmu /proc/interrupts | cut -d: -f1 | tr -d " ")'
if ARCH == "arm64":
    for backend in ("kmod", "bpf"):
        SCRIPTS[f"rival-{backend}"] = ("trap 'rmmod rival' EXIT\n"
                                       + recording(f"--backend {backend}", RIVAL))
    SCRIPTS["pinned"] = ("trap 'rmmod rival' EXIT\n"
                         + recording(f"--backend {CHIEF}", 'insmod "$RIVAL_KO" pin=1'))
    for name, load in (("masked", RIVAL), ("pinned", 'insmod "$RIVAL_KO" pin=1')):
        SCRIPTS[f"doctor-{name}"] = (f"{load}\ntrap 'rmmod rival' EXIT\n"
                                     "! tracedec doctor --json")

needs_pmu = pytest.mark.skipif(ARCH != "arm64", reason="only the arm64 guest has a PMU")


@pytest.fixture(scope="module")
def guest():
    compile_workload("stop_events.c", guest_directory(f"watchdog-programs-{ARCH}"),
                     compiler=GUEST_COMPILER)
    rival = ("--module", "tests/capture/watchdog/rival") if ARCH == "arm64" else ()
    return Guest("watchdog", KERNEL, SCRIPTS, *rival)


def later_samples(guest, script):
    return sum(stack.count for stack in folded(guest.file(script, "trace.tdc"))
               if stack.thread == "later" and stack.has("main", "outer", "inner"))


def assert_fell_back(guest, script):
    log = guest.file(script, "log").read_text()
    assert int(re.search(r"busy for (\d+) ms with no sample", log)[1]) < 1000
    assert "event cpu-clock" in log
    assert later_samples(guest, script) > SOME_SAMPLES
    health = {entry["code"]: entry["message"]
              for entry in report(guest.file(script, "trace.tdc"))["health"]}
    assert "no sample of" in health["event-fallback"]
    return health


def checks(guest, script):
    diagnosis = json.loads(guest.passed(script).stdout)
    return {check["name"]: check["status"] for check in diagnosis["checks"]}


@pytest.mark.parametrize("backend, cpus", STOPS)
def test_a_stopped_event_is_noticed_and_replaced(guest, backend, cpus):
    health = assert_fell_back(guest, f"stop-{backend}-{cpus}")
    assert "samples-missing" in health
    if cpus == "last":
        assert "CPU 1 had" in health["event-fallback"]


def test_a_named_event_is_warned_about_but_kept(guest):
    trace = guest.file("named", "trace.tdc")
    assert "named with -e" in guest.file("named", "log").read_text()
    assert later_samples(guest, "named") == 0
    by_process = report(trace, "--by", "process")
    assert "samples-missing" in health_codes(by_process)
    assert "event-fallback" not in health_codes(by_process)
    later, = (row for row in by_process["rows"] if row["name"] == "later")
    assert later["running_us"] >= 0.9 * LATER_MS * 1000


def test_a_cpu_that_was_unplugged_is_sampled_again_without_an_alarm(guest):
    assert later_samples(guest, "hotplug") > SOME_SAMPLES
    assert "no sample of" not in guest.file("hotplug", "log").read_text()


def test_throttling_is_told_at_once_and_in_the_report(guest):
    assert "throttling" in guest.file("throttled", "log").read_text()
    assert "throttled" in health_codes(report(guest.file("throttled", "trace.tdc")))


def test_a_rate_that_the_kernel_forbids_is_lowered_with_a_warning(guest):
    assert "sampling at 1 Hz, not 999" in guest.file("throttled", "lowered").read_text()


def test_the_doctor_tries_each_back_end(guest):
    found = checks(guest, "doctor")
    assert [found[f"backend-{backend}"] for backend in BACKENDS] == ["ok"] * len(BACKENDS)
    assert found["module"] == "ok"
    pmu = "ok" if ARCH == "arm64" else "limited"
    assert (found["pmu-counts"], found["pmu-interrupts"]) == (pmu, pmu)


@needs_pmu
@pytest.mark.parametrize("backend", ("kmod", "bpf"))
def test_a_rival_that_takes_the_pmu_is_survived(guest, backend):
    assert "of cycles" in assert_fell_back(guest, f"rival-{backend}")["event-fallback"]


@needs_pmu
def test_pinned_events_that_hold_every_counter_are_named(guest):
    assert "pinned events" in assert_fell_back(guest, "pinned")["event-fallback"]
    assert checks(guest, "doctor-pinned")["pmu-users"] == "fault"


@needs_pmu
def test_the_doctor_tells_a_pmu_that_counts_from_one_that_interrupts(guest):
    found = checks(guest, "doctor-masked")
    assert (found["pmu-counts"], found["pmu-interrupts"]) == ("ok", "fault")
