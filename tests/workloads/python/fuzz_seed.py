# SPDX-License-Identifier: GPL-2.0-only
"""Writes a seed for tests/fuzz/python.c from its own memory. Usage: fuzz_seed.py FUZZER SEED"""
import ctypes
import os
import struct
import sys
import threading

SYMBOLS = ("_PyRuntime", "PyCode_Type", "Py_Version", "PyIter_Send", "PyFrame_GetCode",
           "_PyEval_EvalFrameDefault", "PyFunction_Type")


def address(name):
    return ctypes.cast(getattr(ctypes.pythonapi, name, None), ctypes.c_void_p).value or 0


class Größe:
    def write(self, fuzzer, seed):
        with open(seed, "wb") as file:
            file.write(struct.pack("8Q", threading.get_ident(), *map(address, SYMBOLS)))
        yield os.system(f"PYTHON_FUZZ_SEED=1 exec '{fuzzer}' '{seed}' >>'{seed}'")


sys.exit(*Größe().write(*sys.argv[1:]))
