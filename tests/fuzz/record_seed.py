#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Writes a seed for the fuzzer hotspot or v8, in the format of tests/support/recorded_process.h.

Usage: record_seed.py FUZZER SEED FUNCTION COMMAND...

It runs the command, stops it, and records the first of its busiest threads that is in the function.
"""

import ctypes
import os
import re
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

PTRACE_GETREGS, PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 12, 17, 0x4206, 0x4207
WAIT_ALL = 0x40000000
# The place of each DWARF register in struct user_regs_struct.
DWARF_REGISTERS = (10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16)
WARM_UP_SECONDS = 10
READERS = "".join(path.read_text() for path in
                  (Path(__file__).parents[2] / "userspace/runtime").rglob("*.[ch]"))

libc = ctypes.CDLL(None)


def symbols_of(pid):
    """The symbols of the runtime that the readers name, with their addresses in the process."""
    maps = Path(f"/proc/{pid}/maps").read_text()
    start, path = (re.search(r"^(\w+)-.* 0{8} .* (/.*/lib(?:jvm|node)\.so.*)", maps, re.M)
                   or re.search(r"^(\w+)-.* (/.*)", maps, re.M)).groups()
    is_fixed = Path(path).open("rb").read(17)[16] == 2
    listing = subprocess.check_output(["nm", "-D", "--defined-only", path], text=True)
    return {name: int(value, 16) + (0 if is_fixed else int(start, 16))
            for value, name in re.findall(r"^(\w+) [BDR] (\w+)", listing, re.M)
            if name.startswith("gHotSpot") or f'"{name}"' in READERS}


def merged(reads):
    memory, at = {}, 0
    while at < len(reads):
        address, size = struct.unpack_from("=QI", reads, at)
        memory.update(zip(range(address, address + size), reads[at + 12:at + 12 + size]))
        at += 12 + size
    ranges = []
    for address in sorted(memory):
        if address - 1 not in memory:
            ranges.append((address, bytearray()))
        ranges[-1][1].append(memory[address])
    return b"".join(struct.pack("=QI", address, len(data)) + data for address, data in ranges)


def run_fuzzer(fuzzer, seed, **environment):
    done = subprocess.run([fuzzer, "-detect_leaks=0", seed], env=environment, capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return done.stdout


def record_thread(fuzzer, seed, pid, tid, symbols):
    registers = (ctypes.c_uint64 * 27)()
    if libc.ptrace(PTRACE_SEIZE, tid, None, None):
        return
    libc.ptrace(PTRACE_INTERRUPT, tid, None, None)
    os.waitpid(tid, WAIT_ALL)
    libc.ptrace(PTRACE_GETREGS, tid, None, registers)
    libc.ptrace(PTRACE_DETACH, tid, None, None)
    head = struct.pack("=17QB", *(registers[index] for index in DWARF_REGISTERS), len(symbols))
    head += b"".join(name.encode() + struct.pack("=xQ", value) for name, value in symbols.items())
    seed.write_bytes(head)
    seed.write_bytes(head + merged(run_fuzzer(fuzzer, seed, FUZZ_READ_PID=str(pid))))


def busiest_threads(pid):
    def cpu_time(task):
        return int((task / "schedstat").read_text().split()[0])

    tasks = sorted(Path(f"/proc/{pid}/task").iterdir(), key=cpu_time, reverse=True)
    return [int(task.name) for task in tasks[:4]]


def main(fuzzer, seed, function, *command):
    with subprocess.Popen(command, env={}) as target:
        try:
            time.sleep(WARM_UP_SECONDS)
            target.send_signal(signal.SIGSTOP)
            symbols = symbols_of(target.pid)
            for tid in busiest_threads(target.pid):
                record_thread(fuzzer, Path(seed), target.pid, tid, symbols)
                if function in run_fuzzer(fuzzer, seed, FUZZ_PRINT_FRAMES="1").decode().split():
                    return 0
        finally:
            target.kill()
    Path(seed).unlink(missing_ok=True)
    return f"no thread was in {function}"


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 4 else __doc__)
