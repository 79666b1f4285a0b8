# SPDX-License-Identifier: GPL-2.0-only
"""validate BINARY for 32-bit ARM, whose functions are in two instruction sets and hold literals."""

import pytest

from support import compile_workload, run
from support.planted_faults import validate

GCC = "arm-linux-gnueabihf-gcc"
# The offsets follow from the sizes of the instructions in arm_faults.S.
FAULTS = {"-marm": {("missing_adjust", 8), ("swapped_slots", 4)},
          "-mthumb": {("missing_adjust", 4), ("swapped_slots", 2)}}


def unchecked(result):
    return {entry["name"]: entry["reason"] for entry in result["coverage"]["functions_unchecked"]}


@pytest.mark.parametrize("instruction_set", FAULTS)
def test_planted_faults_are_found_and_literals_are_not_taken_for_code(tmp_path, instruction_set):
    library = compile_workload("validate/arm_faults.S", tmp_path / "libfaults.so", "-shared",
                               "-nostdlib", *["-Wa,-mthumb"] * (instruction_set == "-mthumb"),
                               compiler=GCC)
    result = validate(library, status=1)
    assert {(finding["function"], finding["offset"])
            for finding in result["findings"]} == FAULTS[instruction_set]
    assert "indirect jump" in unchecked(result)["jump_table"]
    assert "right" not in unchecked(result)


@pytest.mark.parametrize("instruction_set", FAULTS)
def test_the_rules_of_the_compiler_pass(tmp_path, instruction_set):
    program = compile_workload("recording/split.c", tmp_path, instruction_set, compiler=GCC)
    result = validate(program, status=0)
    assert result["findings"] == [] and result["coverage"]["functions_checked"] >= 6
    assert not {"main", "fifty", "recurse", "burn"} & set(unchecked(result))


def test_a_function_that_has_only_exidx_is_listed_as_unchecked(tmp_path):
    program = compile_workload("recording/split.c", tmp_path, "-funwind-tables", compiler=GCC)
    run("arm-linux-gnueabihf-strip", "--strip-debug", program)
    assert ".ARM.exidx" in unchecked(validate(program, status=None))["fifty"]
