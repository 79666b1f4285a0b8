# SPDX-License-Identifier: GPL-2.0-only
"""tracedec top, in a real terminal and as JSON. Each test waits for what it expects to see."""

import json
import os
import re
import shlex
import signal
import subprocess
import time

import pytest

from support import TRACEDEC, compile_workload, need_program, report, run, tracedec

HANG_SECONDS = 120


@pytest.fixture(scope="module")
def phases(tmp_path_factory):
    return compile_workload("phases.c", tmp_path_factory.mktemp("phases"))


class Terminal:
    """Runs a command in a tmux server of its own, and then compares the terminal's settings."""

    def __init__(self, directory):
        self.directory = directory
        self.prefix = [need_program("tmux"), "-S", directory / "socket", "-f", "/dev/null"]

    def tmux(self, *words, **options):
        return run(*self.prefix, *words, cwd=self.directory, **options).stdout

    def start(self, *arguments):
        command = shlex.join(map(str, [TRACEDEC, "top", *arguments]))
        self.tmux("new-session", "-d", "-x", "120", "-y", "30", "env", "LINES=9", "COLUMNS=40",
                  "sh", "-c",
                  f'trap : INT; echo before top; old=$(stty -g); {command}; status=$?; '
                  '[ "$old" = "$(stty -g)" ] && echo "restored with $status"; read line')

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def wait_for(self, pattern):
        deadline = time.monotonic() + HANG_SECONDS
        while not re.search(pattern, screen := self.tmux("capture-pane", "-p", "-S", "-"), re.M):
            assert time.monotonic() < deadline, f"no {pattern!r} in\n{screen}"
            time.sleep(0.05)
        return screen


@pytest.fixture
def terminal(tmp_path):
    made = Terminal(tmp_path)
    yield made
    made.tmux("kill-server", status=None)


def test_keys_change_the_view_and_save_the_window(terminal, phases, tmp_path):
    terminal.start("--backend", "perf", "--", phases)
    screen = terminal.wait_for(r"Function\n.* phases +first_phase$")
    assert re.match(r"\d+ Hz, \d+ lost; \d+ complete", screen)
    assert "noise" not in screen
    terminal.press("Enter")
    terminal.wait_for(r"then its callers\n.* first_phase  phases\n.* main  phases$")
    terminal.press("Escape")
    terminal.wait_for(r"Module +Function$")
    terminal.press("m")
    terminal.wait_for(r"Samples +Module\n.* phases$")
    terminal.press("t", "b")
    terminal.wait_for(r"Share +Blocked .* Thread\n.* dozer\\x1b\[2J$")
    terminal.press("f")
    terminal.wait_for(r"Total +Blocked .* Function$")
    terminal.press("s")
    terminal.wait_for("saved the newest window as top-1.tdc")
    assert report(tmp_path / "top-1.tdc")["rows"][0]["name"] == "first_phase"
    terminal.press("q")
    assert " Hz" not in terminal.wait_for("^before top\nrestored with 0")


def test_the_screen_follows_a_resize_and_ctrl_c_restores_the_terminal(terminal, phases):
    terminal.start("--backend", "perf", "--", phases)
    terminal.wait_for("first_phase")
    for width, height in ((8, 2), (90, 12), (150, 45)):
        terminal.tmux("resize-window", "-x", width, "-y", height)
        if height > 2:
            terminal.wait_for(rf"^\d+ Hz(.*\n){{{height - 1}}}\d+/\d+ .* q:quit\n\Z")
    terminal.press("C-c")
    terminal.wait_for("restored with 0")


def test_the_last_window_stays_when_the_command_ends(terminal, phases, tmp_path):
    terminal.start("--backend", "perf", "--window", "10m", "--", phases)
    terminal.wait_for("first_phase")
    for name in ("stop", "next"):
        (tmp_path / name).touch()
    terminal.wait_for(r"^Samples (.*\n)+.* first_phase\n(.*\n)*restored with 0")


def test_a_failure_to_start_is_readable_afterwards(terminal):
    terminal.start("--backend", "perf", "--", "./absent")
    terminal.wait_for(r"^tracedec: .*absent(.*\n)+restored with 2")


def test_json_lines_slide_with_the_window_and_end_with_their_reader(phases, tmp_path):
    with subprocess.Popen([TRACEDEC, "top", "--backend", "perf", "--json", "--window", "500ms",
                           "--", phases], cwd=tmp_path, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True) as top:
        def wait_for(wanted):
            for line in top.stdout:
                parsed = json.loads(line)
                assert sum(row["self"] for row in parsed["rows"]) == parsed["samples"]["total"]
                if {row["name"] for row in parsed["rows"] if "_phase" in row["name"]} == {wanted}:
                    return
            pytest.fail(f"top ended before it showed only {wanted}")

        try:
            wait_for("first_phase")
            (tmp_path / "next").touch()
            wait_for("second_phase")
        finally:
            top.stdout.close()
        # This ends only once the command, which has the same standard error, has gone too.
        assert "noise from the command" in top.stderr.read()
    assert top.returncode == 0


def test_a_signal_ends_json_with_a_whole_last_line(phases, tmp_path):
    with subprocess.Popen([TRACEDEC, "top", "--backend", "perf", "--json", "--by", "thread", "--",
                           phases], cwd=tmp_path, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as top:
        top.stdout.readline()
        os.kill(top.pid, signal.SIGTERM)
        assert json.loads(top.stdout.readlines()[-1])["rows"][0]["name"] == "phases"
    assert top.returncode == 0


@pytest.mark.parametrize("words, message", [
    ("", "top needs a terminal"),
    ("--json --window 1ms", "the minimum is 100ms"),
    ("--json --keep 4K", "the minimum is 1 MiB"),
])
def test_what_cannot_work_is_refused(words, message):
    assert message in tracedec("top", *words.split(), "--", "true", status=2).stderr
