# SPDX-License-Identifier: GPL-2.0-only
"""validate --step, and the shadow stack as the oracle of our own unwinder."""

import json
import os

import pytest
from support.planted_faults import (FAULTS, CORRECT, X86, blamed, build_caller, build_library,
                                    finding_for, symbols, validate)

from support import BUILD, compile_workload, run, tracedec

WAYS = ["jump", "exception", "signal", "fault", "blocked", "trap", "restart", "coroutine",
        "thread", "fork", "exec", "fill"]
FAULTY = [name for name, _, _ in FAULTS] + ["late_row"]


def on_one_cpu():
    """A step is two context switches, which cost less without a wake-up of another CPU."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("faults"))


@pytest.fixture(scope="module")
def result(library):
    return validate("--step", "--module", "libfaults", "--", build_caller(library), 3, *FAULTY,
                    "no_cfi", *CORRECT, status=1)


@pytest.fixture(scope="module")
def control(library):
    return compile_workload("control.cc", library.parent, library, "-static-libstdc++",
                            "-static-libgcc")


def test_each_planted_fault_is_blamed_on_its_function_and_no_other(result):
    assert blamed(result, "wrong-rule") == sorted(FAULTY)
    assert blamed(result, "no-rule") == ["no_cfi"]


@pytest.mark.parametrize("function, cause, fix", FAULTS)
def test_the_first_wrong_instruction_is_named(result, library, function, cause, fix):
    finding = finding_for(result, function, "wrong-rule")
    assert (finding["offset"], finding["cause"]) == (symbols(library)[f"{function}_at"], cause)
    assert fix in finding["fix"]


def test_a_rule_that_is_wrong_for_one_instruction_is_found(result, library):
    finding = finding_for(result, "late_row", "wrong-rule")
    assert (finding["offset"], finding["samples"]) == (symbols(library)["late_row_at"], 1)


@pytest.mark.skipif(not X86, reason="the function is written for x86-64")
def test_a_return_to_the_wrong_place_is_blamed_on_the_function_that_made_it(library):
    result = validate("--step", "--module", "libfaults", "--", build_caller(library), 1,
                      "hijacks_return", status=1)
    assert blamed(result, "wrong-rule") == ["hijacks_return"]


@pytest.mark.skipif(not X86, reason="only x86-64 has a trap flag")
def test_a_program_that_saves_and_restores_its_flags_does_not_inherit_the_trap_flag(library):
    result = validate("--step", "--module", "libfaults", "--", build_caller(library), 1,
                      "saves_flags")
    assert result["wait_status"] == 0


@pytest.mark.skipif(not X86, reason="the function is written for x86-64")
def test_a_helper_with_a_convention_of_its_own_is_not_blamed(library):
    result = validate("--step", "--module", "libfaults", "--function", "sets_rbx", "--",
                      build_caller(library), 1, "own_convention")
    assert result["stacks"]["complete"] == 6


def step_control(control, ways, *flags):
    """Each way calls late_row() once, so it must be the one finding, with a step for each."""
    done = tracedec("validate", "--step", "--json", *flags, "--", control, *ways, status=1,
                    preexec_fn=on_one_cpu)
    result = json.loads(done.stdout)
    assert result["wait_status"] == 0
    assert all(f"{way} done" in done.stderr for way in ways)
    assert blamed(result, "wrong-rule") == ["late_row"]
    assert finding_for(result, "late_row", "wrong-rule")["samples"] == len(ways)
    return result


@pytest.mark.parametrize("way", WAYS)
def test_a_module_is_followed_through(control, way):
    step_control(control, [way], "--module", "libfaults.so")


def test_a_whole_program_is_followed_through_every_way_of_leaving_a_frame(control):
    result = step_control(control, [way for way in WAYS if way != "exec"])
    assert result["stacks"]["complete"] > 0.95 * sum(result["stacks"].values())


@pytest.mark.parametrize("module", ["control", "libc"])
def test_jumps_into_and_out_of_a_module_raise_no_false_alarm(control, module):
    result = validate("--step", "--module", module, "--", control, "jump", "exception", "fault",
                      "restart", "coroutine", "fork", preexec_fn=on_one_cpu)
    assert result["wait_status"] == 0 and result["stacks"]["complete"] > 1000


def test_code_outside_the_module_runs_at_full_speed(control):
    """Stepping its billion instructions would take hours."""
    step_control(control, ["busy"], "--module", "libfaults")


def test_a_module_that_is_loaded_late_by_a_child_is_checked(library):
    script = f"import ctypes; ctypes.CDLL('{library}').late_row(1)"
    result = validate("--step", "--module", library, "--", "sh", "-c",
                      f'/usr/bin/python3 -S -c "{script}"; exit 3', status=1)
    assert blamed(result, "wrong-rule") == ["late_row"]
    assert result["wait_status"] == 3 << 8


def test_a_module_whose_first_segment_is_its_code_is_checked(tmp_path):
    """The loader then maps all of it as executable, and its data over the end of that."""
    caller = build_caller(build_library(tmp_path, "-Wl,-z,noseparate-code"))
    result = validate("--step", "--module", "libfaults", "--", caller, 1, "late_row", status=1)
    assert (blamed(result, "wrong-rule"), result["wait_status"]) == (["late_row"], 0)


def test_a_module_that_never_runs_is_no_pass():
    done = tracedec("validate", "--step", "--module", "libnothing", "--", "true", status=2)
    assert "in the module libnothing" in done.stderr


@pytest.mark.parametrize("arguments, message", [
    (["--step"], "needs a command"),
    (["--step", "--", "/no/such/program"], "cannot run /no/such/program: no such program"),
    (["--step", "--explain", "1", "--", "true"], "reads no trace"),
])
def test_bad_usage_is_explained(arguments, message):
    assert message in tracedec("validate", *arguments, status=2).stderr


def test_no_complete_stack_is_wrong_in_a_million_instructions_of_real_libraries(tmp_path):
    """zlib is stripped of its unwind tables, so that there are recovered stacks to judge too."""
    program = compile_workload("libraries.c", tmp_path, "-lz", "-lzstd", "-lm")
    zlib = run("gcc", "-print-file-name=libz.so.1").stdout.strip()
    run("objcopy", "-R", ".eh_frame", "-R", ".eh_frame_hdr", zlib, tmp_path / "libz.so.1")
    done = run(BUILD / "tests/validate/step/oracle", program, 3, preexec_fn=on_one_cpu,
               env={"LD_LIBRARY_PATH": str(tmp_path)})
    counts = json.loads(done.stdout)
    print(counts)
    complete, recovered = counts["complete"], counts["recovered"]
    assert complete["wrong"] == 0, done.stderr
    assert complete["right"] + recovered["right"] >= 1_000_000
    assert recovered["wrong"] < 0.05 * recovered["right"], done.stderr
    assert counts["broken"]["wrong"] + counts["unjudged"] < 1000, done.stderr
