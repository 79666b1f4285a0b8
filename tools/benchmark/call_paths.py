# SPDX-License-Identifier: GPL-2.0-only
"""Judges a stack by the call paths that a program's source fixes. It takes no tool's word."""

import enum
import re
from dataclasses import dataclass
from typing import Sequence

from .stack_readers import MARK, Stack

# A stack is at its root if one of its outermost frames starts a thread or a fiber.
ROOT_FUNCTION = re.compile(r".*!(_start|__libc_start_(call_)?main\w*|_dl_start\w*|start_thread|"
                           r"thread_start|(__GI_)?_*clone3?|__start_context|\w+_fiber)(@.*)?$")
OUTERMOST = 3


class Judgement(enum.Enum):
    RIGHT = "wholly right"
    MARKED = "true, with an honest mark"
    UNMARKED = "true, but incomplete without a mark"
    FALSE = "with a false frame"


@dataclass(frozen=True)
class Call:
    """One frame of the function `name`. A frame that matches `nameless` may stand for it."""

    name: str
    nameless: str = "$^"


@dataclass(frozen=True)
class Library:
    """Any number of frames that match `frames`, and that are no Call of the program."""

    frames: str = ""


Path = Sequence[Call | Library]


class Program:
    """A stack is true if it is the start of a path, followed by frames that match `helpers`.

    A frame that matches `interpreter` stands for calls that it does not show. One that matches
    `not_recursive` is in no stack twice. The function `anchor` is near the root of most stacks, and
    tells whether a tool keeps their outer part.
    """

    def __init__(self, paths: Sequence[Path], anchor: str, helpers: str = "$^",
                 interpreter: str = "$^", not_recursive: str = "$^") -> None:
        self.paths = [[*path[:length], Library(helpers)]
                      for path in paths for length in range(1, len(path) + 1)]
        self.anchor = anchor
        self.interpreter = interpreter
        self.not_recursive = not_recursive
        names = {step.name for path in paths for step in path if isinstance(step, Call)}
        self.own = "|".join(sorted(names))

    @staticmethod
    def is_called(frame: str, names: str) -> bool:
        """The name may be qualified by a class, and followed by parameters or a tier."""
        return bool(re.search(rf"(!|!JS:\W?|Chains(\.|::))({names})(?![\w.])", frame))

    def holds_own_function(self, stack: Stack) -> bool:
        return any(self.is_called(frame, self.own) for frame in stack)

    def follows(self, path: Path, stack: Stack) -> bool:
        """Runs the path as a nondeterministic automaton, in which a mark may skip any steps."""
        places = {0}
        for frame in stack:
            if frame == MARK:
                places = set(range(min(places), len(path)))
                continue
            for place, step in enumerate(path[:-1]):
                if place in places and isinstance(step, Library):
                    places.add(place + 1)
            places = {place + isinstance(path[place], Call) for place in places
                      if self.fits(path[place], frame)}
            if not places:
                return False
        return True

    def fits(self, step: Call | Library, frame: str) -> bool:
        if isinstance(step, Call):
            return self.is_called(frame, step.name) or bool(re.match(step.nameless, frame))
        return bool(re.match(step.frames, frame)) and not self.is_called(frame, self.own)

    def judge(self, stack: Stack) -> Judgement | None:
        """None for a whole stack without a function of the program, of which we know nothing."""
        known = tuple(MARK if re.match(self.interpreter, frame) else frame for frame in stack)
        once = [frame for frame in stack if re.match(self.not_recursive, frame)]
        if len(set(once)) < len(once):
            return Judgement.FALSE
        if not is_at_root(stack):
            known = (MARK, *known)
        if not self.holds_own_function(stack):
            if MARK not in known or set(stack) <= {MARK}:
                return None
        elif not any(self.follows(path, known) for path in self.paths):
            return Judgement.FALSE
        if MARK in stack:
            return Judgement.MARKED
        return Judgement.UNMARKED if MARK in known else Judgement.RIGHT

    def keeps_outer_part(self, stack: Stack) -> bool:
        outer = stack[:stack.index(MARK)] if MARK in stack else stack
        return is_at_root(stack) and any(self.is_called(frame, self.anchor) for frame in outer)


def is_at_root(stack: Stack) -> bool:
    return MARK not in stack[:1] and any(map(ROOT_FUNCTION.match, stack[:OUTERMOST]))
