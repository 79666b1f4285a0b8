# SPDX-License-Identifier: GPL-2.0-only
"""Prerequisites that a machine may lack. Each need_*() returns it, or skips with the reason."""

import os
import re
import shutil
from pathlib import Path

import pytest

from .paths import CACHE, ROOT

CAP_SYS_ADMIN = 21
NOBODY = 65534

# The prefix for a command that mounts. mount(8) is set-user-ID, and running it as such
# would cost a user who is not root their capabilities.
OWN_MOUNTS = ("setpriv", "--no-new-privs", "unshare", "--mount")


def need_shared(path):
    """A file or directory of the public test material that is kept beside the checkout."""
    found = ROOT.parent / "shared" / path
    if not found.exists():
        pytest.skip(f"../shared/{path} is not there")
    return found


def need_program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    if not found:
        pytest.skip(f"{name} is not installed")
    return Path(found)


def need_conda(package):
    """The prefix into which tools/setup has put a package of conda-forge."""
    prefix = CACHE / "conda" / package
    if not (prefix / ".installed").exists():
        pytest.skip(f"{package} comes from conda-forge; tools/setup fetches it with micromamba")
    return prefix


def need_privilege():
    """The right to load BPF programs, which "make test" gets through sudo."""
    effective = re.search(r"^CapEff:\s*(\w+)", Path("/proc/self/status").read_text(), re.M)[1]
    if not int(effective, 16) >> CAP_SYS_ADMIN & 1:
        pytest.skip('capture with BPF needs privileges; "make test" gets them through sudo')


def unprivileged():
    """The prefix that makes a command run with no capability, and not as root."""
    user = [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    return ["setpriv", "--inh-caps=-all", "--ambient-caps=-all",
            *(user if os.geteuid() == 0 else [])]
