# SPDX-License-Identifier: GPL-2.0-only
"""Makes and frees code, so that addresses are used again. Usage: short_lived.py CPU_SECONDS

The functions outer_N and inner_N are in the file file_N, and only via_D calls those whose N ends in
the digit D. All of them have the same size and the same lines.
"""
import sys
import time

SOURCE = """\
def inner_{0:06}(count):
    return sum(range(count))
def outer_{0:06}(count):
    return inner_{0:06}(count)
"""
for digit in range(10):
    exec(f"def via_{digit}(function, count): return function(count)")

number = 0
while time.process_time() < float(sys.argv[1]):
    number += 1
    names = {}
    exec(compile(SOURCE.format(number), f"file_{number:06}", "exec"), names)
    # Most are gone before the recorder looks, and a few are not.
    globals()[f"via_{number % 10}"](names[f"outer_{number:06}"],
                                    10_000 if number % 101 else 1_000_000)
    names.clear()
