# SPDX-License-Identifier: GPL-2.0-only
"""tools/bench runs, and its judge tells true stacks from false ones. Nothing is timed."""

import re
import sys

import pytest

from support import BUILD, ROOT, need_privilege, need_program, run

sys.path.insert(0, str(ROOT / "tools"))

from benchmark.call_paths import Judgement  # noqa: E402
from benchmark.stack_readers import MARK  # noqa: E402
from benchmark.table import Figure  # noqa: E402
from benchmark.timing import take_turns  # noqa: E402
from benchmark.truth_programs import libc_program  # noqa: E402

START = "a!_start libc.so.6!__libc_start_main"


@pytest.mark.parametrize("stack, judgement", [
    (f"{START} a!main a!grows a!leaf", Judgement.RIGHT),
    (f"{START} a!main a!formats libc.so.6!vfprintf libc.so.6!memcpy", Judgement.RIGHT),
    (f"{START} a!main {MARK} a!leaf", Judgement.MARKED),
    (f"{MARK} a!grows a!leaf", Judgement.MARKED),
    ("a!grows a!leaf", Judgement.UNMARKED),
    (f"{START} a!main a!leaf", Judgement.FALSE),
    (f"{START} a!main a!formats a!grows a!leaf", Judgement.FALSE),
    (f"{START} a!main a!grows libc.so.6!memcpy a!leaf", Judgement.FALSE),
    (f"{MARK} a!formats {MARK} a!leaf", Judgement.FALSE),
    (f"{START} a!main a!allocates libc.so!malloc libc.so!free libc.so!malloc", Judgement.FALSE),
])
def test_the_judge_goes_by_the_calls_in_the_source(stack, judgement):
    assert libc_program().judge(tuple(stack.split())) == judgement


def test_a_figure_is_the_median_and_half_the_range():
    assert str(Figure([12.0, 10.0, 30.0])) == "12.0 ± 10.0"


def test_one_outlier_among_many_runs_does_not_hide_a_figure():
    assert str(Figure([10.0, 11.0, 12.0, 13.0, 300.0])) == "12.0 ± 1.0"


def test_a_run_goes_on_after_a_measure_fails(tmp_path):
    (tmp_path / "tests/bench").mkdir(parents=True)
    (tmp_path / "tracedec").symlink_to(BUILD.resolve() / "tracedec")
    (tmp_path / "tests/bench/intern").symlink_to("/bin/false")
    (tmp_path / "tests/bench/large_trace").symlink_to(BUILD.resolve() / "tests/bench/large_trace")
    done = run(ROOT / "tools/bench", "--build", tmp_path, "--quick", "intern", "memory", status=1)
    assert "these failed: intern" in done.stderr
    assert len(re.findall(r"^\| [\d,]+ ", done.stdout, re.M)) == 3


def test_tools_take_turns_at_going_first():
    order = []
    take_turns({name: lambda name=name: order.append(name) for name in "ab"}, 3)
    assert "".join(order) == "abbaab"


def test_every_switch_of_a_storm_is_stored():
    need_privilege()
    need_program("perf")
    text = run(ROOT / "tools/bench", "--build", BUILD, "--quick", "sched").stdout
    trips = re.search(r"### ([\d,]+) round trips", text)[1]
    stored = re.search(r"^\| tracedec \|.* ([\d,]+) \|$", text, re.M)[1]
    # A round trip has two switches, but for the first and the last.
    assert int(stored.replace(",", "")) >= 2 * (int(trips.replace(",", "")) - 1)
