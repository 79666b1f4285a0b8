# SPDX-License-Identifier: GPL-2.0-only
"""Whether each frame is true, on programs whose calls are fixed. One judge serves all tools."""

import shlex
import shutil
from collections import Counter
from typing import Iterator

from . import stack_readers
from .call_paths import Judgement, Program
from .lab import EVENT, PERF_RING, ROOT, Lab
from .managed import real_programs
from .stack_readers import Stack
from .table import Table
from .truth_programs import PROGRAMS

MILLISECONDS = 2000
QUICK_MILLISECONDS = 1000


def stacks_by_tool(lab: Lab, name: str) -> Iterator[tuple[str, Counter[Stack]]]:
    command = [*shlex.split(lab.run(ROOT / "tests/workloads/truth/prepare", name).output),
               str(QUICK_MILLISECONDS if lab.quick else MILLISECONDS)]
    yield "tracedec", stack_readers.of_tracedec(lab, lab.record(command).path)
    if name in ("java", "node"):
        trace = lab.record(command, "--no-runtimes").path
        yield "tracedec `--no-runtimes`", stack_readers.of_tracedec(lab, trace)
    data = lab.perf_record(command, *EVENT, *PERF_RING, "-F", 999, "--call-graph",
                           "dwarf,65528").path
    yield "perf", stack_readers.of_perf(lab, data)
    if shutil.which("samply"):
        yield "samply", stack_readers.of_samply(lab, data)
    data.unlink()


def shares(program: Program, stacks: Counter[Stack]) -> list[str]:
    judged: Counter[Judgement] = Counter()
    kept = 0
    for stack, count in stacks.items():
        judgement = program.judge(stack)
        if judgement:
            judged[judgement] += count
            kept += count * (judgement != Judgement.FALSE and program.keeps_outer_part(stack))
    counts = [*(judged[judgement] for judgement in Judgement), kept]
    return [f"{judged.total():,}",
            *(f"{100 * count / max(1, judged.total()):.2f}" for count in counts)]


def truth(lab: Lab) -> Iterator[Table]:
    """Stacks that are wholly right, that have an honest mark, and that hold a false frame."""
    table = Table("The truth of stacks, in percent",
                  ["workload", "tool", "stacks", *(judgement.value for judgement in Judgement),
                   "true, with the outer part whole"])
    for name, (needed, program) in PROGRAMS.items():
        with lab.attempt(name):
            lab.need(needed)
            for tool, stacks in stacks_by_tool(lab, name):
                table.add(name, tool, *shares(program, stacks))
    yield table
    yield from real_programs(lab)
