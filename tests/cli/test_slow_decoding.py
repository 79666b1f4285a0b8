# SPDX-License-Identifier: GPL-2.0-only
"""A dead debuginfod server costs a few seconds once, and a terminal shows what is going on."""

import json
import os
import pty
import socket

import pytest

from support import TRACEDEC, health_codes, record, report, run

PROGRAM = "int main(void) { for (volatile long i = 0; i < 100000000; i++); }"


@pytest.fixture
def trace(tmp_path):
    (tmp_path / "spin.c").write_text(PROGRAM)
    run("gcc", "-s", "-Wl,--build-id", "-o", tmp_path / "spin", tmp_path / "spin.c")
    record(tmp_path / "trace.tdc", [tmp_path / "spin"], backend="perf")
    return tmp_path / "trace.tdc"


@pytest.fixture
def silent_server(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{listener.getsockname()[1]}")
        monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.delenv("DEBUGINFOD_TIMEOUT", raising=False)
        yield listener


def test_a_silent_server_is_asked_once_and_named(trace, silent_server):
    assert "debuginfod-failed" in health_codes(report(trace, "-j", "1", "--inline"))
    silent_server.setblocking(False)
    silent_server.accept()[0].close()
    with pytest.raises(BlockingIOError):
        silent_server.accept()


def test_a_terminal_shows_progress_and_loses_it_before_the_report(trace, silent_server):
    shown = []
    status = pty.spawn([str(TRACEDEC), "report", "--json", str(trace)],
                       lambda fd: shown.append(os.read(fd, 65536)) or shown[-1], lambda fd: b"")
    progress, _, output = b"".join(shown).rpartition(b"\r\x1b[K")
    assert status == 0 and b"tracedec: debuginfod: waiting for an answer" in progress
    assert json.loads(output)["rows"]
