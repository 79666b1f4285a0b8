# SPDX-License-Identifier: GPL-2.0-only
"""The agent against a stand-in store: what arrives, and what an outage costs."""

import os
import platform
import re
import resource
import ssl
import subprocess
import time

import pytest

from stand_in import StandIn, message_classes
from support import (TRACEDEC, compile_workload, folded, need_privilege, need_program, report, run,
                     tracedec, wait_until)

PROTOCOLS = ("pyroscope", "parca", "otlp")
TOKEN = "s3cret-t0ken"


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return message_classes(tmp_path_factory.mktemp("protoc"))


@pytest.fixture
def closed_store(classes):
    store = StandIn(classes)
    yield store
    store.stop()


@pytest.fixture
def store(closed_store):
    return closed_store.start()


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    return compile_workload("agent/load.c", tmp_path_factory.mktemp("load"))


def arguments(store, *options, protocol="pyroscope"):
    return ["agent", "--push", store.url, "--protocol", protocol, "--every", "200ms", "-F", 499,
            "--backend", "perf", *options]


def agent(store, *options, protocol="pyroscope", **keywords):
    return tracedec(*arguments(store, *options, protocol=protocol), **keywords)


def start(store, *options, **keywords):
    return subprocess.Popen([TRACEDEC, *map(str, arguments(store, *options))], text=True,
                            stdin=subprocess.PIPE, stderr=subprocess.PIPE, **keywords)


def recorded_alongside(tmp_path, load, *work):
    """Options with which the agent's own samples also go to a file, once the work is over."""
    script = '"$@"; kill -USR2 $PPID; sleep 0.1'
    return ["--keep", "16M", "-o", tmp_path / "trace.tdc", "--", "sh", "-c", script, "sh", load,
            *work]


def in_function(stacks, name):
    return sum(count for stack, count in stacks.items() if name in stack)


def in_file(tmp_path, name):
    return sum(stack.count for stack in folded(tmp_path / "trace.tdc.1") if name in stack.frames)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_store_gets_every_sample_once_with_its_labels(store, load, tmp_path, protocol):
    (tmp_path / "token").write_text(TOKEN + "\n")
    began = time.time_ns()
    agent(store, "--label", 'note=a "b" <c>\\', "--header", "X-Scope-OrgID: team", "--token-file",
          tmp_path / "token", *recorded_alongside(tmp_path, load, "spin", 500), protocol=protocol)
    assert in_function(store.stacks(), "spin") == in_file(tmp_path, "spin") > 100
    assert len(store.requests) > 1
    for profile in store.profiles():
        assert profile.labels["note"] == 'a "b" <c>\\' and profile.service
        assert profile.labels["host.name" if protocol == "otlp" else "host"] == platform.node()
        assert began < profile.start_ns < time.time_ns()
    assert any("complete" in profile.verdicts for profile in store.profiles())
    assert {(request.headers["Authorization"], request.headers["X-Scope-OrgID"])
            for request in store.requests} == {(f"Bearer {TOKEN}", "team")}


def test_go_reads_the_pprof_and_the_command_gives_its_status(store, load, tmp_path):
    agent(store, "--every", "1h", "--", "sh", "-c", f"{load} spin 100; exit 7", status=7)
    profile = max(store.profiles(), key=lambda profile: profile.stacks.total())
    (tmp_path / "cpu.pb.gz").write_bytes(profile.pprof)
    top = run(need_program("go"), "tool", "pprof", "-symbolize=none", "-top",
              tmp_path / "cpu.pb.gz")
    assert f"of {profile.stacks.total()} total" in top.stdout and "spin" in top.stdout


@pytest.mark.parametrize("protocol", ["pyroscope", "otlp"])
def test_a_wait_that_spans_intervals_is_pushed_once(store, load, tmp_path, protocol):
    need_privilege()
    agent(store, "--backend", "bpf", "--time", "blocked",
          *recorded_alongside(tmp_path, load, "nap", 700), protocol=protocol)
    waited = sum(stack.count for stack in folded(tmp_path / "trace.tdc.1", "--time", "blocked")
                 if "nap" in stack.frames)
    assert in_function(store.stacks("blocked"), "nap") == pytest.approx(waited, abs=20)
    assert waited > 690000
    assert sum(in_function(profile.stacks, "nap") > 0 for profile in store.profiles("blocked")) > 1


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_profiles_are_cut_to_the_limits_of_a_store(store, load, tmp_path, protocol):
    need_privilege()
    agent(store, "--backend", "bpf", "-F", 9999, "--every", "1h",
          *recorded_alongside(tmp_path, load, "branch", 700), protocol=protocol)
    stacks = store.stacks()
    assert in_function(stacks, "left") == in_file(tmp_path, "left")
    assert len(store.requests) > 1 and ("[truncated]", 1000) in {(s[0], len(s)) for s in stacks}


@pytest.mark.parametrize("protocol, status", [("pyroscope", 429), ("parca", 500), ("otlp", 503)])
def test_a_busy_store_gets_the_same_request_again_when_it_asks(store, load, tmp_path, protocol,
                                                               status):
    refusal = (status, {"Retry-After": 1}, b"wait")
    store.answer = lambda number: (200, {}, b"") if number else refusal
    done = agent(store, *recorded_alongside(tmp_path, load, "spin", 300), protocol=protocol)
    first, second = store.requests[:2]
    assert first.body == second.body and second.time - first.time >= 1
    assert in_function(store.stacks(), "spin") == in_file(tmp_path, "spin")
    assert f"status {status}: wait" in done.stderr and "dropped" not in done.stderr


def test_a_spool_outlasts_a_store_that_is_down(closed_store, load, tmp_path):
    done = agent(closed_store, "--spool", tmp_path / "spool",
                 *recorded_alongside(tmp_path, load, "spin", 400))
    assert done.stderr.count("cannot push") == 1 and "wait in" in done.stderr
    assert "another protocol" in agent(closed_store, "--spool", tmp_path / "spool", "--", "true",
                                       protocol="otlp", status=2).stderr
    agent(closed_store.start(), "--spool", tmp_path / "spool", "--", "true")
    assert in_function(closed_store.stacks(), "spin") == in_file(tmp_path, "spin") > 0
    assert not list((tmp_path / "spool").iterdir())


def test_a_kill_during_a_push_that_hangs_loses_nothing_and_damage_only_one(store, load, tmp_path):
    spool = tmp_path / "spool"
    store.answer = lambda number: (200 if number else 0, {}, b"")
    with start(store, "--spool", spool, "--", load, "serve") as first:
        wait_until(lambda: store.requests and len(list(spool.glob("*.pyroscope"))) >= 4)
        assert "another agent" in agent(store, "--spool", spool, "--", "true", status=2).stderr
        first.kill()
    files = sorted(spool.glob("*.pyroscope"))
    bodies = [file.read_bytes()[32:] for file in files]
    files[1].write_bytes(files[1].read_bytes()[:-1])
    done = agent(store, "--spool", spool, "--", "true")
    assert store.requests[0].body == bodies[0] and "damaged" in done.stderr
    assert [request.body for request in store.requests[1:len(files)]] == [bodies[0], *bodies[2:]]


def dropped_samples(stderr):
    return int(re.search(r"with (\d+) samples were dropped in all", stderr)[1])


def test_a_full_spool_drops_the_oldest_and_counts_them(closed_store, load, tmp_path):
    done = agent(closed_store, "--spool", tmp_path / "spool", "--spool-size", "2K",
                 *recorded_alongside(tmp_path, load, "spin", 1000))
    assert 0 < sum(file.stat().st_size for file in (tmp_path / "spool").iterdir()) <= 2048
    agent(closed_store.start(), "--spool", tmp_path / "spool", "-F", 1, "--", "true")
    assert dropped_samples(done.stderr) + closed_store.stacks().total() == \
        pytest.approx(report(tmp_path / "trace.tdc.1")["total"], abs=5)


def test_a_write_that_fails_costs_only_its_profile(store, load):
    done = agent(store, "--", load, "spin", 300,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert done.stderr.count("cannot write to the spool") == 1 and dropped_samples(done.stderr) > 50


@pytest.mark.parametrize("protocol, status", [("pyroscope", 401), ("parca", 400), ("otlp", 500)])
def test_a_refusal_is_told_once_and_not_retried(store, load, tmp_path, protocol, status):
    (tmp_path / "token").write_text(TOKEN)
    store.answer = lambda number: (status, {}, f"bad \x1b[2J{TOKEN}".encode())
    done = agent(store, "--token-file", tmp_path / "token", "--", load, "spin", 500,
                 protocol=protocol)
    assert len({request.body for request in store.requests}) == len(store.requests) > 1
    assert done.stderr.count(f"status {status}: bad ?[2J***") == 1 and TOKEN not in done.stderr
    assert dropped_samples(done.stderr) == sum(profile.stacks.total() for request in store.requests
                                               for profile in store.decode(request))


def test_a_partial_success_counts_what_was_rejected(store, load):
    store.answer = lambda number: (200, {}, b"\x0a\x09\x08\x01\x12\x05stale")
    done = agent(store, "--", load, "spin", 100, protocol="otlp")
    assert "stale" in done.stderr and f"{len(store.requests)} profiles with" in done.stderr


def test_a_certificate_is_checked(closed_store, load, tmp_path):
    pem = tmp_path / "own.pem"
    run(need_program("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt",
        "ec_paramgen_curve:prime256v1", "-nodes", "-subj", "/CN=store", "-addext",
        "subjectAltName=IP:127.0.0.1", "-keyout", pem, "-out", pem)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    store = closed_store
    store.socket = context.wrap_socket(store.socket, server_side=True)
    store.url = store.url.replace("http", "https")
    done = agent(store.start(), "--", load, "spin", 50)
    assert "certificate" in done.stderr and not store.requests
    agent(store, "--ca-file", pem, "--", load, "spin", 50)
    assert in_function(store.stacks(), "spin")


@pytest.mark.parametrize("options, cause", [
    (("--push", "store:4040"), "URL"),
    (("--push", "file:///etc/passwd"), "URL"),
    (("--push", "http://"), "URL"),
    (("--label", "env"), "KEY=VALUE"),
    (("--label", "a-b=c"), "letters"),
    (("--label", "__name__=x"), "underscores"),
    (("--label", "a=\udcff"), "UTF-8"),
    (("--label", "a=1", "--label", "a=2"), "twice"),
    (("--header", "A: b\r\nC: d"), "one line"),
    (("--token-file", "/nonexistent"), "No such file"),
    (("--token-file", os.devnull), "one word"),
    (("--spool", os.devnull), "spool"),
    (("--every", "1ms"), "100ms"),
])
def test_bad_settings_are_refused_before_the_command_starts(closed_store, tmp_path, options, cause):
    assert cause in agent(closed_store, *options, "--", "touch", tmp_path / "ran", status=2).stderr
    assert not (tmp_path / "ran").exists()
