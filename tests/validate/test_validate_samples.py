# SPDX-License-Identifier: GPL-2.0-only
"""validate on sampled traces: planted faults, frame pointers, limits, statuses and --explain."""

import json

import pytest
from support.planted_faults import (FAULTS, CORRECT, X86, blamed, build_caller, build_library,
                                    finding_for, symbols, validate)

from support import (WORKLOADS, compile_workload, folded, need_program, prepare_workload, record,
                     report, run, share, tracedec)

TURNS = 40_000_000
FAULTY = [name for name, _, _ in FAULTS]
only_x86 = pytest.mark.skipif(not X86, reason="the function is written for x86-64")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("faults"))


@pytest.fixture(scope="module")
def caller(library):
    return build_caller(library)


def sample(caller, name, functions, *flags):
    return record(caller.parent / name, [caller, TURNS, *functions], "-F", 4000, *flags,
                  backend="perf")


@pytest.fixture(scope="module")
def faulty(caller):
    return sample(caller, "faulty.tdc", [*FAULTY, "no_cfi", *CORRECT])


@pytest.fixture(scope="module")
def result(faulty):
    return validate(faulty, status=1)


@pytest.fixture(scope="module")
def healthy(caller):
    return sample(caller, "healthy.tdc", CORRECT)


def test_each_planted_fault_is_blamed_on_its_function_and_no_other(result):
    assert blamed(result, "wrong-rule", "kernel-mismatch") == sorted(FAULTY)
    assert blamed(result, "no-rule") == ["no_cfi"]


@pytest.mark.parametrize("function, cause, fix", FAULTS)
def test_a_finding_gives_the_place_the_cause_and_the_fix(result, library, function, cause, fix):
    finding = finding_for(result, function, "wrong-rule")
    assert (finding["module"], finding["cause"]) == ("libfaults.so", cause)
    assert fix in finding["fix"]
    table = symbols(library)
    assert finding["offset"] >= table[f"{function}_at"]
    # A call goes by its return address, and its line is that of the byte before.
    address = table[function] + finding["offset"] - (function == "wrong_in_caller")
    place = run("addr2line", "-e", library, hex(address)).stdout.split()[0]
    assert place == f"{WORKLOADS / 'faults.S'}:{finding['line']}" == \
        f"{finding['file']}:{finding['line']}"


@only_x86
def test_blame_holds_where_the_code_cannot_be_followed_to_its_return(caller):
    functions = ["opaque_adjust", "opaque_overwrites", "opaque_register", "opaque_scratch"]
    result = validate(sample(caller, "opaque.tdc", [*functions, "calls_short_frame"]), status=1)
    assert blamed(result, "wrong-rule") == [*functions, "short_frame"]


def test_faults_come_first_and_then_by_their_samples(result):
    order = [(finding["kind"] != "wrong-rule", -finding["samples"])
             for finding in result["findings"]]
    assert order == sorted(order)


def test_the_verdicts_are_those_of_the_report(faulty, result):
    assert result["stacks"] == report(faulty)["stacks"]
    assert [row["stacks"] for row in result["processes"] if row["name"] == "call_faults"] == \
        [result["stacks"]]


def test_the_output_does_not_depend_on_the_number_of_threads(faulty):
    assert len({tracedec("validate", faulty, "--all", "-j", jobs, status=1).stdout
                for jobs in (1, 3)}) == 1


def test_the_text_names_the_function_and_samples_to_explain(faulty, result):
    finding = finding_for(result, "missing_adjust", "wrong-rule")
    text = tracedec("validate", faulty, status=1).stdout
    assert f"wrong-rule: missing_adjust+{finding['offset']:#x} in libfaults.so at " in text
    assert f"try --explain {finding['examples'][0]}" in text
    assert text.splitlines()[-1].startswith("failed: ")


def test_code_that_only_looks_suspicious_passes(healthy):
    assert blamed(validate(healthy), "wrong-rule", "no-rule") == []


@only_x86
def test_a_function_without_a_frame_is_told_from_a_prologue_or_an_epilogue(healthy):
    result = validate(healthy, "--module", "libfaults")
    causes = {finding["function"]: finding["cause"] for finding in result["findings"]
              if finding["function"] != "retpoline"}
    assert causes == {"frameless": "skips-caller", "scratch_described": "goes-astray"}
    samples = {row["name"]: row["self"] for row in report(healthy)["rows"]}
    for fate, function in [("prologue", "slow_prologue"), ("epilogue", "slow_epilogue"),
                           ("astray", "scratch_described"), ("agree", "frame_without_cfi")]:
        assert result["frame_pointers"][fate] == pytest.approx(samples[function], rel=0.2, abs=3)


def test_a_chain_alone_shows_the_function_without_a_frame_but_never_a_wrong_rule(caller):
    trace = sample(caller, "chain.tdc", ["frameless", "missing_adjust"], "--call-graph", "fp")
    result = validate(trace, "--min-samples", 0)
    assert "frameless" in blamed(result, "no-frame-pointer")
    assert blamed(result, "wrong-rule") == []


def test_function_and_module_narrow_the_findings_and_the_status(faulty):
    narrowed = validate(faulty, "--function", "wrong_epilogue", status=1)
    assert blamed(narrowed, "wrong-rule") == ["wrong_epilogue"]
    assert blamed(validate(faulty, "--module", "libc", "--max-broken", 100), "wrong-rule") == []
    assert validate(faulty, "--function", "no_cfi")["outcome"] == "passed"


@pytest.mark.parametrize("flags", [("--module", "libfault"), ("--function", "missing"),
                                   ("--min-samples", 10**9)])
def test_a_check_of_too_little_is_no_pass(healthy, flags):
    done = tracedec("validate", healthy, "--json", *flags, status=2)
    assert json.loads(done.stdout)["outcome"] == "inconclusive"
    assert "--min-samples" in done.stderr


def test_explain_shows_the_step_that_went_wrong(faulty, result):
    number = finding_for(result, "overwrites_return", "wrong-rule")["examples"][0]
    explained = validate(faulty, "--explain", number)
    leaf = explained["user"][0]
    assert (explained["sample"], leaf["function"]) == (number, "overwrites_return")
    assert leaf["rule"].startswith(".eh_frame")
    assert not X86 or "= 0x41414141 (return address)" in leaf["read"]
    assert leaf["checks"] == "failed: the return address is not in executable memory"
    assert leaf["finding"].startswith("wrong-rule")
    assert explained["user"][-1]["function"] == "_start"
    text = tracedec("validate", faulty, "--explain", number).stdout
    assert all(leaf[key] in text for key in ("rule", "state", "read", "checks", "finding"))


def test_explain_refuses_a_sample_that_is_not_there(faulty):
    assert "there is no sample 999999999" in \
        tracedec("validate", faulty, "--explain", 999999999, status=2).stderr


def test_a_limit_that_cuts_stacks_is_named(tmp_path):
    trace = record(tmp_path / "deep.tdc", ["timeout", 1, compile_workload("deep.c", tmp_path)],
                   "--stack-size", "4K", backend="perf", status=None)
    [finding] = [finding for finding in validate(trace)["findings"]
                 if finding["kind"] == "depth-limit"]
    assert "4096 bytes" in finding["message"] and "--stack-size" in finding["fix"]


def test_an_imported_recording_is_checked_but_its_text_is_not(caller, tmp_path):
    data = tmp_path / "perf.data"
    run(need_program("perf"), "record", "-N", "-e", "cpu-clock:u", "-F", 4000, "-m", "4M",
        "--call-graph", "dwarf,4096", "-o", data, "--", caller, TURNS, *FAULTY)
    assert blamed(validate(data, status=1), "wrong-rule") == sorted(FAULTY)
    text = run("perf", "script", "--no-inline", "-i", data).stdout
    result = validate("-", input=text, status=2)
    assert result["stacks"]["unchecked"] == sum(result["stacks"].values()) > 0


@pytest.mark.parametrize("workload", ["gxx", "python"])
def test_real_programs_raise_no_false_alarm(workload, tmp_path):
    command = ["timeout", 2, *prepare_workload(workload, tmp_path)]
    trace = record(tmp_path / "trace.tdc", command, backend="perf", cwd=tmp_path, status=None)
    result = validate(trace, "--min-samples", 100)
    assert blamed(result, "wrong-rule", "kernel-mismatch") == []


@only_x86
@pytest.mark.parametrize("how, function", [
    ("throw", "_Unwind_RaiseException"), ("longjmp", "longjmp"), ("swapcontext", "swapcontext")])
def test_a_function_that_replaces_its_frame_is_not_blamed(tmp_path, how, function):
    program = compile_workload("validate/nonlocal_jumps.cc", tmp_path)
    trace = record(tmp_path / "trace.tdc", [program, how], "-F", 10000, backend="perf")
    assert share(folded(trace), lambda stack: any(function in name for name in stack.user)) > 0.05
    assert blamed(validate(trace), "wrong-rule") == []
