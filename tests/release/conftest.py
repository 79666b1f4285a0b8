# SPDX-License-Identifier: GPL-2.0-only
"""Builds each stored release, which is the truth that today's build is compared with."""

import fcntl
import os
from pathlib import Path
from typing import NamedTuple

import pytest

from support import BUILD, run

ARCHIVES = sorted(Path(__file__).parent.glob("*/source.tar.xz"))


class Release(NamedTuple):
    stored: Path  # its directory here, with the traces that it wrote
    source: Path

    @property
    def build(self):
        return self.source / "build"

    @property
    def tracedec(self):
        return self.build / "tracedec"


@pytest.fixture(scope="session", params=ARCHIVES, ids=lambda archive: archive.parent.name)
def release(request):
    found = Release(request.param.parent, BUILD / "releases" / request.param.parent.name)
    found.source.mkdir(parents=True, exist_ok=True)
    with open(found.source / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run("tar", "-xf", request.param, "-C", found.source)
        # A later compiler may warn of more, and the settings of our own make are not the release's.
        run("make", "-C", found.source, "B=build", "CFLAGS=-O0 -g", "WARNINGS=-w", "SANITIZE=",
            env={**os.environ, "MAKEFLAGS": ""})
    return found
