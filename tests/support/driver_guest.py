# SPDX-License-Identifier: GPL-2.0-only
"""Runs scripts in a guest of the architecture under test, with tracecap.ko loaded."""

from pathlib import Path

from support import compile_workload, guest_directory, run_scripts_in_guest
from support.guest import ARCH, GUEST_BUILD, GUEST_COMPILER

TIME_LIMIT_SECONDS = 1500

# "start_recorder NAME OPTION..." starts a recorder in the background, and returns once it is
# recording. It records until "stop_recorder NAME".
PREAMBLE = """
    [ -e /dev/tracecap ] || insmod "$TRACECAP_KO"
    start_recorder() {
        name=$1
        shift
        mkfifo /tmp/$$-$name-began /tmp/$$-$name-end
        tracedec record -o $name.tdc "$@" -- sh -c \\
            "echo >/tmp/$$-$name-began; read -r line </tmp/$$-$name-end" 2>$name.log &
        eval "$name=$!"
        read -r line </tmp/$$-$name-began
    }
    stop_recorder() {
        echo >/tmp/$$-$1-end
        eval "wait \\$$1"
    }
"""


class Guest:
    """One boot. ../spinner MILLISECONDS is a program that uses that much CPU time."""

    def __init__(self, name, kernel, scripts, *vm_options, **options):
        self.directory = guest_directory(f"{name}-{ARCH}-{Path(kernel).name}")
        compile_workload("spinner.c", self.directory, compiler=GUEST_COMPILER)
        self.results = run_scripts_in_guest(
            kernel, self.directory, {name: PREAMBLE + text for name, text in scripts.items()},
            "--arch", ARCH, "--build", GUEST_BUILD, "--timeout", TIME_LIMIT_SECONDS, *vm_options,
            timeout=None, **options)

    def passed(self, script):
        done = self.results[script]
        assert done.returncode == 0, f"{self.directory / script}/script failed:\n{done.stderr}"
        return done

    def file(self, script, name):
        self.passed(script)
        return self.directory / script / name
