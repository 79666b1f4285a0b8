# SPDX-License-Identifier: GPL-2.0-only
"""The directives that validate advises, put into the source; and further kinds of fault."""

import re

import pytest
from support.planted_faults import X86, blamed, finding_for, validate

from support import compile_workload

pytestmark = [pytest.mark.skipif(not X86, reason="the functions are written for x86-64"),
              pytest.mark.parametrize("stepped", [False, True], ids=["static", "step"])]
FIXABLE = ["cfa_in_scratch", "copies", "keeps_sp_in_frame", "pushes", "realigns", "same_value"]


def check(directory, stepped, fixes, *flags, status):
    program = compile_workload("validate/advice.S", directory, *flags,
                               *(f"-DFIX_{name}={fixes.get(name, '')}" for name in FIXABLE))
    mode = ["--step", "--module", "advice", "--"] if stepped else []
    return validate(*mode, program, status=status)


def test_the_advised_directives_fix_the_rules(tmp_path, stepped):
    result = check(tmp_path, stepped, {}, status=1)
    assert blamed(result, "wrong-rule") == FIXABLE
    fixes = {name: re.search(r'"(\.cfi_.*?)"', finding_for(result, name, "wrong-rule")["fix"])[1]
             for name in FIXABLE}
    assert blamed(check(tmp_path, stepped, fixes, status=0), "wrong-rule") == []


def test_the_advice_is_the_same_on_each_run(tmp_path, stepped):
    runs = [sorted((finding["function"], finding["fix"])
                   for finding in check(tmp_path, stepped, {}, status=1)["findings"])
            for _ in range(3)]
    assert runs[0] == runs[1] == runs[2]


def test_each_kind_of_fault_is_named(tmp_path, stepped):
    result = check(tmp_path, stepped, {}, "-DMORE_FAULTS", status=1)
    assert finding_for(result, "false_root", "wrong-rule")["cause"] == "false-root"
    assert "it needs %rax" in finding_for(result, "cfa_in_scratch", "wrong-rule")["message"]
    assert sorted(finding_for(result, "two_registers", "wrong-rule")["registers"]) == \
        ["%r12", "%rbx"]
    assert ("enters_interpreter", "cfa", 0) in \
        {(finding["function"], finding["cause"], finding["offset"])
         for finding in result["findings"]}
