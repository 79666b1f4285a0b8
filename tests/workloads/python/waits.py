# SPDX-License-Identifier: GPL-2.0-only
"""Threads that wait for the GIL and for a lock, a deep stack, and a forked child.

With an argument it only parks two threads and says so, for a recorder that attaches.
"""
import os
import sys
import threading
import time


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(2000))


def holds_the_gil():
    burn(0.1)


def wants_the_gil():
    burn(0.1)


def takes_the_lock(lock):
    lock.acquire()


def größe_測定():
    burn(0.03)


def descend(depth):
    return descend(depth - 1) if depth else burn(0.03)


def in_the_child():
    burn(0.05)
    os._exit(0)


def start(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def gives_the_lock(lock):
    time.sleep(0.05)
    lock.release()


def parked():
    print("ready", flush=True)
    sys.stdin.read()


def main():
    lock = threading.Lock()
    lock.acquire()
    if sys.argv[1:]:
        start(takes_the_lock, lock)
        time.sleep(0.05)
        return parked()
    for thread in [start(holds_the_gil), start(wants_the_gil)]:
        thread.join()
    thread = start(takes_the_lock, lock)
    gives_the_lock(lock)
    thread.join()
    größe_測定()
    descend(500)
    if not os.fork():
        in_the_child()
    os.wait()


main()
