# SPDX-License-Identifier: GPL-2.0-only
"""Builds the programs of tests/workloads/ that the tests profile."""

import os
import shlex

from .needs import need_conda, need_program
from .paths import WORKLOADS
from .program import run

DEFAULT_FLAGS = ("-O2", "-g", "-fomit-frame-pointer", "-pthread")
RUNTIMES = {"gxx": "g++", "node": "node", "java": "javac", "luajit": "luajit"}


def compile_workload(source, output, *flags, compiler=None):
    """Compiles a C, C++ or assembly file of tests/workloads/ and returns the path of the result.

    `output` is that path, or a directory for it. The flags override DEFAULT_FLAGS.
    """
    source = WORKLOADS / source
    if output.is_dir():
        output = output / source.stem
    compiler = compiler or ("g++" if source.suffix == ".cc" else "gcc")
    run(need_program(compiler), *DEFAULT_FLAGS, "-o", output, source, *flags)
    return output


def prepare_workload(name, directory):
    """Builds a benchmark workload in `directory` and returns the command to run there."""
    path = os.environ["PATH"]
    if name == "dart":
        path = f"{need_conda('dart-sdk')}/bin:{path}"
    elif name in RUNTIMES:
        need_program(RUNTIMES[name])
    return shlex.split(run(WORKLOADS / "prepare", name, cwd=directory,
                           env={**os.environ, "PATH": path}).stdout)
