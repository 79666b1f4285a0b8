# SPDX-License-Identifier: GPL-2.0-only
"""Waiting for what another process does in its own time."""

import time

# Long enough for a busy machine. Only a test that fails waits for all of it.
TIMEOUT_SECONDS = 300


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
