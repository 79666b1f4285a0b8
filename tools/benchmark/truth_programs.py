# SPDX-License-Identifier: GPL-2.0-only
"""The call paths of the programs in tests/workloads/truth, as their sources give them."""

from .call_paths import Call, Library, Path, Program

LIBC = Library(r"(libc\.so|ld-|\[vdso|linux-vdso).*|\w+!(.*@plt|\.plt|\[unknown\]|_start|_init)")
# musl sorts, formats and allocates without recursion.
IN_MUSL = r"libc\.so!(?!\[unknown\])"
NAMELESS_JIT = r"jit!(JIT_|\[unknown\]|\[not read|Interpreter)"


def calls(names: str, nameless: str = "$^") -> list[Call]:
    return [Call(name, nameless) for name in names.split()]


def c_program(*paths: Path, fibers: str = "") -> Program:
    """Each path starts in main(), or in one of the `fibers`. All of them may call decoy()."""
    starts: list[Path] = [[LIBC, start] for start in calls(f"main {fibers}")]
    whole: list[Path] = [[LIBC, *path] for path in paths]
    whole += [[*start, Library(r"\w+!decoy")] for start in starts]
    whole += [[*start, Library(r"\w+!has_time_left"), LIBC] for start in starts]
    return Program(whole, anchor="|".join(["main", *fibers.split()]), not_recursive=IN_MUSL)


def libc_program() -> Program:
    return c_program([*calls("main sorts"), LIBC, Call("_*qsort_r|__GI___qsort_r"), LIBC,
                      Call("compare")],
                     [*calls("main formats snprintf|_*snprintf"), LIBC],
                     [*calls("main formats"), LIBC],
                     [*calls("main allocates"), LIBC],
                     calls("main grows leaf"))


def assembly_program() -> Program:
    stripped = calls("middle inner", r"libassembly\.so!(libassembly|\[unknown\])")
    return c_program([*calls("main outer enter_assembly"), *stripped, Call("leaf")],
                     [*calls("main outer"), LIBC])


def fibers_program() -> Program:
    return c_program(calls("main leaf"), calls("first_fiber leaf"),
                     calls("second_fiber middle leaf"), fibers="first_fiber second_fiber")


def luajit_program() -> Program:
    """Lua's calls have no frames on the stack. The C library does not call back."""
    luajit = Library("(lib)?luajit")
    return Program([[LIBC, luajit, Call("lua_cpcall"), luajit, Call("lua_pcall"), luajit,
                     Library("jit!"), luajit, Library(r"libm[.-]"), LIBC],
                    [LIBC, luajit, Call("lua_cpcall"), luajit, LIBC]], anchor="lua_pcall")


def java_program() -> Program:
    start = [LIBC, Library(r"lib(jli|jvm)\.so"), Library(r"jit!(Stub|call_stub|JIT_|\[unknown\])")]
    return Program([[*start, *calls(f"main outer{chain} middle{chain} leaf{chain}", NAMELESS_JIT)]
                    for chain in "AB"], anchor="main", helpers=".")


def node_program() -> Program:
    nameless = rf"{NAMELESS_JIT}|.*!(Builtin:|Builtins_)(InterpreterEntry|Baseline)"
    wrapper = Library(rf"{NAMELESS_JIT}|.*(?i:wasm)")
    return Program([[Library(), *calls("chains outerA leafA", nameless)],
                    [Library(), *calls("chains outerB", nameless), wrapper,
                     *calls("wasmOuter wasmLeaf", nameless)],
                    [Library(), *calls("chains outerB", nameless), wrapper,
                     Call("wasmOuter", nameless), wrapper, Call("leafB", nameless)]],
                   anchor=r"node::Start|_ZN4node5Start\w+", helpers=".")


def dotnet_program() -> Program:
    return Program([[Library("(?!jit!)"), *calls(f"Main Outer{chain} Leaf{chain}", NAMELESS_JIT)]
                    for chain in "AB"], anchor="Main", helpers=".")


def python_program() -> Program:
    native = Library("(?!jit!)")
    outer: Path = [native, Library("jit!<module>"), Call("chains")]
    return Program([[*outer, *calls("outer_a leaf_a")],
                    [*outer, Call("outer_b"), native, Call("leaf_b")]],
                   anchor="chains", helpers="(?!jit!)", interpreter=".*!_PyEval_EvalFrameDefault")


# The name that tests/workloads/truth/prepare takes: what it needs, and what it calls.
PROGRAMS = {
    "glibc": ("cc", libc_program()),
    "musl": ("musl-gcc", libc_program()),
    "assembly": ("cc", assembly_program()),
    "fibers": ("cc", fibers_program()),
    "luajit": ("luajit", luajit_program()),
    "java": ("javac", java_program()),
    "node": ("node", node_program()),
    "dotnet": ("dotnet", dotnet_program()),
    "python": ("python3", python_program()),
}
