# SPDX-License-Identifier: GPL-2.0-only
"""Usage, exit statuses and what happens when output cannot be written."""

import os
import re
import signal

import pytest

from support.script_text import APP, script_of
from support import report, tracedec

COMMANDS = ("record", "report", "annotate", "diff", "export", "validate", "top", "list", "agent",
            "info", "doctor", "pack")


@pytest.fixture
def trace(tmp_path):
    return script_of({(APP, ("main", "spin")): 2000}, tmp_path / "trace.txt")


def test_help_lists_every_command_and_version_is_a_number():
    assert re.findall(r"^  (\w+)  ", tracedec("--help").stdout, re.M) == list(COMMANDS)
    assert re.fullmatch(r"tracedec \d+\.\d+\.\d+\n", tracedec("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command):
    text = tracedec(command, "--help").stdout
    assert text.startswith(f"usage: tracedec {command}")
    assert tracedec("help", command).stdout == text


@pytest.mark.parametrize("words, message", [
    ("reprot", '"reprot" is not a command'),
    ("report --frob", "--frob is not an option"),
    ("report --json -xj2", "-x is not an option"),
    ("report --by", "--by needs a value"),
    ("report --json=yes", "--json=yes takes no value"),
    ("report --by file",
     "function, module, thread, process, cgroup, jit, line, comm, cpu or context"),
    ("report -j 0", "-j takes a whole number from 1"),
    ("report -j 18446744073709551617", "-j takes a whole number"),
    ("report --from 1,5", '--from takes a time such as 500ms, 2.5s or 10m, not "1,5"'),
    ("report --from -1", "--from takes a time"),
    ("report --to 99999999999h", "--to takes a time"),
    ("report --from 2 --to 1", "--from must be earlier than --to"),
    ("report --pid 1,,2", "--pid takes process IDs"),
    ("report --interval 0ms", "--interval must be longer than 0"),
    ("report --callers a --callees b", "give --callers or --callees"),
    ("report --wakers --time cpu", "only waits have wakers"),
    ("report --weight period --time wall", "only samples have a period"),
    ("report --sysroot absent", "cannot use --sysroot absent"),
    ("report a b", "cannot open a"),
    ("report", "trace.tdc"),
    ("export", "export needs --format"),
    ("export --format svg", 'not "svg"'),
])
def test_bad_usage_gives_one_line_and_status_2(words, message, tmp_path):
    done = tracedec(*words.split(), status=2, cwd=tmp_path)
    assert done.stdout == ""
    assert re.fullmatch(r"tracedec: [^\n]+\n", done.stderr) and message in done.stderr


@pytest.mark.parametrize("spelling", ["1.5", "1.5s", "1500ms", "1500000us", "0.025m"])
def test_times_take_units(trace, spelling):
    assert report(trace, "--to", spelling)["samples"]["total"] == 1500


def test_an_argument_cannot_drive_the_terminal():
    assert "\x1b" not in tracedec("report", "--by", "\x1b[2J", status=2).stderr


@pytest.mark.parametrize("words", ["report", "report --json", "export --format folded",
                                   "export --format html", "report --help"])
def test_a_full_disk_is_an_error(trace, words):
    with open("/dev/full", "w") as full:
        done = tracedec(*words.split(), trace, stdout=full, status=2)
    assert done.stderr.count("No space left on device") == 1


def test_a_full_disk_under_an_output_file_is_an_error(trace):
    done = tracedec("export", trace, "--format", "html", "-o", "/dev/full", status=2)
    assert done.stderr.count("No space left on device") == 1


@pytest.mark.parametrize("handler, status",
                         [(signal.SIG_DFL, -signal.SIGPIPE), (signal.SIG_IGN, 2)])
def test_a_reader_that_leaves_gets_no_message(trace, handler, status):
    reader, writer = os.pipe()
    os.close(reader)
    done = tracedec("report", trace, stdout=writer, status=status,
                    preexec_fn=lambda: signal.signal(signal.SIGPIPE, handler))
    os.close(writer)
    assert done.stderr == ""


def test_an_export_replaces_a_file_only_when_it_has_something_to_write(trace, tmp_path):
    output = tmp_path / "out"
    output.write_text("precious " * 100)
    tracedec("export", tmp_path / "absent", "--format", "folded", "-o", output, status=2)
    assert output.read_text() == "precious " * 100
    tracedec("export", trace, "--format", "folded", "-o", output)
    assert output.read_text() == "app;main;spin 2000\n"


def test_an_export_never_overwrites_its_trace(trace, tmp_path):
    before = trace.read_bytes()
    (tmp_path / "link").symlink_to(trace)
    done = tracedec("export", trace, "--format", "folded", "-o", tmp_path / "link", status=2)
    assert "is the trace being read" in done.stderr
    assert trace.read_bytes() == before
