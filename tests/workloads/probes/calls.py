# SPDX-License-Identifier: GPL-2.0-only
"""The calls of calls.c, from Python. It then waits, so that its names can still be read."""

import os
import time


def leaf(size):
    try:
        os.pwrite(-1, bytes(size), 0)
    except OSError:
        pass


def often():
    for _ in range(900):
        leaf(10)


def seldom():
    for _ in range(100):
        leaf(1000)


# The recorder must have seen that this is Python.
time.sleep(0.5)
often()
seldom()
time.sleep(0.5)
