# SPDX-License-Identifier: GPL-2.0-only
"""The decoder's memory on traces with many processes, threads or samples."""

import os
import subprocess

import pytest

from support import BUILD, TRACEDEC, run


def peak_megabytes(directory, shape, count, *arguments):
    trace, peak = directory / "trace.tdc", directory / "peak"
    with open(trace, "wb") as output:
        subprocess.run([BUILD / "tests/bench/large_trace", shape, str(count)], stdout=output,
                       check=True)
    run("time", "-f", "%M", "-o", peak, TRACEDEC, *arguments, trace, "-j", 1)
    return int(peak.read_text()) * 1024 / 1e6


# The limits are in megabytes.
@pytest.mark.parametrize("shape, count, arguments, most_growth", [
    ("forks", 20000, ["report"], 40),
    ("threads", 500, ["report", "--interval", "1ms"], 40),
    ("samples", 400000, ["export", "--format", "firefox", "-o", os.devnull], 20),
])
def test_a_large_trace_takes_little_more_than_a_small_one(tmp_path, shape, count, arguments,
                                                          most_growth):
    small, large = (peak_megabytes(tmp_path, shape, size, *arguments) for size in (10, count))
    assert large - small < most_growth
