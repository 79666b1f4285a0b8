# SPDX-License-Identifier: GPL-2.0-only
"""Two call chains that alternate; one passes through C. The argument is in milliseconds."""

import sys
import time


def leaf_a():
    total = 0
    for number in range(200):
        total += number % 7


def leaf_b(item):
    total = 0
    for number in range(20):
        total ^= number
    return total - item


def outer_a():
    leaf_a()


def outer_b():
    sorted(range(10), key=leaf_b)


def chains(seconds):
    while time.process_time() < seconds:
        for _ in range(100):
            outer_a()
            outer_b()


chains(int(sys.argv[1]) / 1000)
