# SPDX-License-Identifier: GPL-2.0-only
"""Compares stacks with the call paths that a program's source fixes."""

import fnmatch

# A case should get 150 samples, but a hypervisor may take the CPU away for most of them.
ENOUGH_SAMPLES = 20


def count(stacks):
    return sum(stack.count for stack in stacks)


def in_burn(stacks):
    """The stacks whose leaf is burn(), the loop in which every workload uses CPU time."""
    return [stack for stack in stacks if stack.user[-1:] == ("burn",)]


def has_unreadable_user_stack(stack):
    """Whether it is marked as truncated, and is from one of two places that only an NMI samples.

    In the kernel's entry code the user's registers are not all saved yet. In a context switch the
    page tables are already those of the next task.
    """
    switching = "__schedule" in stack.kernel and not any(
        name.startswith("finish_task_switch") for name in stack.kernel)
    return stack.mark == "[truncated]" and (len(stack.kernel) == 1 or switching)


def reading_zeros(stacks):
    """On arm64 and RISC-V a chain skips the caller of frameless assembly, here read_zero()."""
    return [stack for stack in stacks
            if "read_zero" in stack.kernel or stack.has("vfs_read_[k]", "__arch_clear_user_[k]")
            or stack.has("vfs_read_[k]", "__clear_user_[k]")]


def follows(stack, path):
    """Whether the user frames are the C library's start-up code and then exactly `path`.

    `path` is "main;f;g" or "thread_routine;f", where a frame may be a shell pattern.
    """
    wanted = path.split(";")
    start, own = stack.user[:-len(wanted)], stack.user[-len(wanted):]
    if stack.mark or len(own) < len(wanted) or not all(map(fnmatch.fnmatchcase, own, wanted)):
        return False
    # The C library's own frames have names only where it has symbols.
    if wanted[0] == "main":
        return len(start) == 3 and start[0] == "_start"
    return len(start) == 2


def ends_path(stack, path):
    """Whether the user frames are the innermost ones of `path`, as far as both go."""
    return all(map(fnmatch.fnmatchcase, reversed(stack.user), reversed(path.split(";"))))


def assert_path(stacks, path):
    """Every sample in burn() has this path, and there are enough of them to tell."""
    stacks = in_burn(stacks)
    assert [stack for stack in stacks if not follows(stack, path)] == []
    assert count(stacks) >= ENOUGH_SAMPLES
