# SPDX-License-Identifier: GPL-2.0-only
"""record --keep: each file opens alone, long after the start of the recording has left the ring."""

import sys

import pytest

from support import tdc_file
from support import compile_workload, folded, health_codes, need_program, record, report, tracedec

THREAD, EXEC = 18, 2

# Parsing changes much of the stack, so each CPU second of it is over a megabyte at 5 kHz.
NOISE = """
import argparse, ast, time
source = open(argparse.__file__).read()
while time.process_time() < 1.5:
    compile(ast.parse(source), "", "exec")
"""

SCRIPT = """
sleep 1000 & sleeper=$!
./secret 12345678 1000000 &
until [ "$(pgrep -c -x -P $! child)" = 1 ]; do sleep 0.01; done
rm secret
"$0" -c "$1"
for number in 1 2; do
    kill -USR2 $PPID
    until [ -e trace.tdc.$number ]; do sleep 0.05; done
done
kill $sleeper $(pgrep -P $!) $!
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The two snapshots, and then the file that the end wrote."""
    need_program("pgrep")
    directory = tmp_path_factory.mktemp("flight")
    compile_workload("trace/secret.c", directory)
    last = record(directory / "trace.tdc", ["sh", "-c", SCRIPT, sys.executable, NOISE],
                  "--keep", "1M", "-F", 5000, cwd=directory)
    return [*sorted(set(directory.iterdir()) - {last}), last]


def test_each_signal_writes_a_numbered_file_and_the_recording_goes_on(files):
    assert [path.name for path in files] == ["trace.tdc.1", "trace.tdc.2", "trace.tdc"]
    ends = [report(path)["end_ns"] for path in files]
    assert ends[0] < ends[1] < ends[2]


def test_only_the_newest_data_is_kept(files):
    for path in files:
        assert path.stat().st_size < 1.1 * 2**20
        execs = [(body.number(), body.string())[1]
                 for record_type, _, _, body in tdc_file.listed(path.read_bytes())
                 if record_type == THREAD and body.number() == EXEC]
        assert b"secret" not in execs
    assert b"pgrep" in execs, "the last file lacks the script's last command"


def test_processes_from_before_the_window_have_their_names(files):
    for path in files:
        assert not health_codes(report(path)) & {
            "binary-missing", "binary-mismatch", "file-truncated", "chunk-damaged"}
        assert {"secret", "child"} <= {
            stack.thread for stack in folded(path) if stack.has("main", "guard") and not stack.mark}


def test_a_thread_that_blocked_before_the_window_is_blocked_all_through_it(files):
    result = report(files[0], "--by", "thread")
    window_us = (result["end_ns"] - result["start_ns"]) // 1000
    assert max(row["blocked_us"] for row in result["rows"]
               if row["name"] == "sleep") == pytest.approx(window_us, abs=2)


def test_too_small_a_size_is_refused_with_the_minimum(tmp_path):
    done = tracedec("record", "-o", tmp_path / "trace.tdc", "--keep", "4K", "--", "true", status=2)
    assert "minimum is 1M" in done.stderr
    assert not list(tmp_path.iterdir())
