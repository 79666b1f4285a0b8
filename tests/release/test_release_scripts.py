# SPDX-License-Identifier: GPL-2.0-only
"""A script that was written for a release finds its commands, flags and JSON keys."""

import json
import re

import pytest

from support import TRACEDEC, run, tracedec

JSON_COMMANDS = [
    "info",
    *(f"report --by {by}" for by in ("function", "module", "thread", "process", "cgroup", "jit")),
    "report --inline",
    "report --callers leaf",
    "report --callees parent",
    "report --wakers",
    "report --time wall",
    "report --weight period",
    "report --interval 100ms",
    "validate",
    "validate --explain 20",
]


def typed_keys(value, path=""):
    """Yields the path of each value in a JSON document, with its type."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from typed_keys(member, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from typed_keys(item, f"{path}[]")
    else:
        yield path, "number" if type(value) in (int, float) else type(value).__name__


def keys_of(program, *arguments):
    return set(typed_keys(json.loads(run(program, *arguments, "--json", status=None).stdout)))


@pytest.mark.parametrize("command", JSON_COMMANDS)
def test_every_json_key_remains(release, command):
    arguments = [*command.split(), release.stored / "kmod.tdc"]
    then = keys_of(release.tracedec, *arguments)
    assert len(then) > 10
    assert then - keys_of(TRACEDEC, *arguments) == set()


def test_every_json_key_of_the_doctor_remains(release):
    assert keys_of(release.tracedec, "doctor") - keys_of(TRACEDEC, "doctor") == set()


def is_option(command, flag):
    # The flag may take the first --help as its value. Either way the command does not run.
    return "is not an option" not in tracedec(command, flag, "--help", "--help", status=None).stderr


def test_every_flag_remains(release):
    commands = re.findall(r"^  (\w+)   ?", run(release.tracedec, "--help").stdout, re.M)
    flags = [(command, flag) for command in commands
             for flag in set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*",
                                        run(release.tracedec, command, "--help").stdout))]
    assert len(commands) >= 8 and len(flags) > 100
    assert not is_option("report", "--no-such-flag") and not is_option("report", "-Z")
    assert [pair for pair in flags if not is_option(*pair)] == []
