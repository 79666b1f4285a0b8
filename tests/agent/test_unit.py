# SPDX-License-Identifier: GPL-2.0-only
"""The agent's systemd unit, under systemd, in a guest with Debian's kernel and its settings."""

from pathlib import Path

import pytest

from support import ROOT, run_in_guest
from support.guest import each_kernel

SYSTEMD = Path("/lib/systemd/systemd")

# Nothing listens on the guest's port, so the profiles stay in the spool.
SCRIPT = f"""
    set -e
    for directory in /var/lib /etc/default /etc/systemd/system; do
        mount -t tmpfs none $directory
    done
    cp $(command -v tracedec) /run/bin/
    cd /etc/systemd/system
    sed 's|@BINDIR@|/run/bin|' {ROOT}/tools/packaging/tracedec-agent.service.in >agent.service
    printf '[Unit]\\nDefaultDependencies=no\\n[Service]\\nStandardOutput=file:/run/log\\n' \
        >>agent.service
    printf 'PUSH=http://127.0.0.1:4040\\nPROTOCOL=otlp\\nOPTIONS=--every 1s\\n' \
        >/etc/default/tracedec-agent
    container=other unshare -pfm --mount-proc sh -c \
        'while :; do :; done & exec {SYSTEMD} --system --unit=agent.service' >/dev/null 2>&1 &
    until [ -s /run/log ]; do sleep 0.5; done
    sleep 3
    cat /run/log
    find /var/lib/private/tracedec-agent/spool -type f -size +0 | wc -l
"""


@pytest.mark.slow
@pytest.mark.parametrize("kernel", each_kernel())
def test_the_unit_has_the_rights_to_profile_the_machine(kernel):
    if not SYSTEMD.exists():
        pytest.skip("systemd is not installed")
    *log, requests = run_in_guest(kernel, SCRIPT, "--timeout", 200).stdout.splitlines()
    assert int(requests) > 0, log
    assert not any("back end" in line or "kallsyms" in line for line in log), log
