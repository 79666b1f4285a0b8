# SPDX-License-Identifier: GPL-2.0-only
"""Asks tests/image/probe.c about addresses in an image, and binutils about the same files."""

import os
import re
from pathlib import Path

from support import BUILD, CACHE, WORKLOADS, need_program, run


def probe(question, path, addresses, build_id="", sysroot=None, state="loaded", **environment):
    """One line of answer for each address. The image must end up in the given state."""
    environment = {**os.environ, "DEBUGINFOD_URLS": "", "HOME": "/nonexistent", **environment}
    first, *answers = run(BUILD / "tests" / "image" / "probe", question, path, build_id,
                          *([sysroot] if sysroot else []), env=environment,
                          input="".join(f"{address:x}\n" for address in addresses),
                          ).stdout.split("\n")[:-1]
    assert state in (None, first)
    assert len(answers) == len(addresses)
    return answers


def names(path, addresses, *arguments, **options):
    """The name at each address: "" in a function without one, None in no function."""
    return [answer.split(" ", 2)[2] if answer else None
            for answer in probe("symbol", path, addresses, *arguments, **options)]


def rules(path, addresses):
    return [dict(word.split("=") for word in answer.split())
            for answer in probe("rule", path, addresses)]


def functions(path, *flags):
    """{name: (start, size)} as nm sees them."""
    listing = run(need_program("nm"), "-S", "--defined-only", *flags, path).stdout
    return {name: (int(start, 16), int(size or "0", 16)) for start, size, name
            in re.findall(r"^(\w+) (?:(\w\w+) )?[TtWi] (.*)$", listing, re.M)}


def build_id(path):
    return re.search(r"Build ID: (\w+)", run(need_program("readelf"), "-n", path).stdout)[1]


def system_library(name, compiler="gcc"):
    return Path(run(need_program(compiler), f"-print-file-name={name}").stdout.strip()).resolve()


def build_go(directory, part, *flags, **environment):
    """Builds routines.go with the file that completes it."""
    sources = WORKLOADS / "image"
    run(need_program("go"), "build", *flags, "-o", directory / "routines", sources / "routines.go",
        sources / part, env={**os.environ, "GOCACHE": str(CACHE / "go"), "GOPROXY": "off",
                             "GOFLAGS": "", "GOTOOLCHAIN": "local", **environment})
    return directory / "routines"
