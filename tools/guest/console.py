# SPDX-License-Identifier: GPL-2.0-only
"""Finds warnings and oopses in the kernel's console output."""

import re

HEADLINE = re.compile(
    r"WARNING:|\bBUG:|kernel BUG at|Oops|UBSAN:|Kernel panic|general protection fault|"
    r"Internal error:|Unable to handle kernel|INFO: task .* blocked|INFO: rcu_\w+ .*stall|"
    r"INFO: trying to register non-static key|kmemleak: \d+ new suspected|ODEBUG: \w+ active")
# The kernel prints these at boot about the emulated processor.
HARMLESS = re.compile(r"(RETBleed|Spectre V2 |Speculative Return Stack Overflow|ITS): WARNING:")
CUT_HERE = "[ cut here ]"


def kernel_warnings(console: str) -> list[str]:
    """Each warning or oops, with the lines that belong to it."""
    found: list[list[str]] = []
    inside = False
    preamble: list[str] = []
    for line in console.splitlines():
        if HEADLINE.search(line) and not HARMLESS.search(line):
            found.append([*preamble, line])
            inside, preamble = True, []
        elif CUT_HERE in line:
            # WARN() prints its message between this line and the headline.
            inside, preamble = False, [line]
        elif preamble:
            preamble.append(line)
        elif inside:
            found[-1].append(line)
            inside = "[ end trace" not in line
    return ["\n".join(lines) for lines in found]
