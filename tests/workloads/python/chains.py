# SPDX-License-Identifier: GPL-2.0-only
"""Call chains that alternate within microseconds. Usage: chains.py THREADS CPU_SECONDS

Each function of a chain has one statement, so a test finds its lines in this source.
"""
import sys
import threading
import time


def a_leaf():
    return sum(range(150))


class Alpha:
    def a_method(self):
        return a_leaf()


def a_generator():
    yield Alpha().a_method()


def a_top():
    return list(a_generator())


def b_leaf():
    return sum(range(150))


def b_callback(_):
    return b_leaf()


async def b_coroutine():
    return sorted([1], key=b_callback)


def b_top():
    return list(b_coroutine().__await__())


def work(seconds):
    while time.thread_time() < seconds:
        for _ in range(100):
            a_top()
            b_top()


def main():
    count = int(sys.argv[1])
    threads = [threading.Thread(target=work, args=(float(sys.argv[2]) / count,))
               for _ in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


main()
