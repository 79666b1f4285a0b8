# SPDX-License-Identifier: GPL-2.0-only
"""tools/bench runs, and its test of stacks tells whole ones from cut ones. Nothing is timed."""

import re
import sys

from support import BUILD, ROOT, need_privilege, need_program, run

sys.path.insert(0, str(ROOT / "tools"))

from benchmark.stacks import is_whole  # noqa: E402
from benchmark.table import Figure  # noqa: E402
from benchmark.timing import take_turns  # noqa: E402


def test_a_stack_is_whole_only_if_start_up_code_is_outermost():
    assert is_whole(["[unknown]", "__libc_start_main@@GLIBC_2.34", "main"])
    assert is_whole(["__GI___clone3", "start_thread", "worker"])
    assert not is_whole(["[truncated]", "descend", "descend", "spin"])
    assert not is_whole(["a", "b", "c", "clone"])
    assert not is_whole(["_start_timer", "clone_tree"])


def test_a_figure_is_the_median_and_half_the_range():
    assert str(Figure([12.0, 10.0, 30.0])) == "12.0 ± 10.0"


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
