# SPDX-License-Identifier: GPL-2.0-only
"""Figures with their spread, and the Markdown tables that hold them."""

import math
import sys
from statistics import median, quantiles
from typing import Iterable, Sequence


def rounded(value: float) -> str:
    """Three significant digits, and never an exponent."""
    if value == 0:
        return "0"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"


class Figure:
    """The values that one quantity took over several runs.

    The spread is half their range, or from five runs on, half the range of their middle half.
    """

    def __init__(self, values: Iterable[float]) -> None:
        self.values = list(values)
        self.median = median(self.values)
        low, high = min(self.values), max(self.values)
        if len(self.values) >= 5:
            low, _, high = quantiles(self.values, method="inclusive")
        self.spread = (high - low) / 2

    def __str__(self) -> str:
        text = rounded(self.median)
        if len(self.values) == 1:
            return text
        if self.spread > abs(self.median):
            return "within the noise"
        return f"{text} ± {self.spread:,.{len(text.partition('.')[2])}f}"

    def over(self, other: "Figure") -> str:
        if self.spread > self.median or other.spread >= other.median:
            return "n/a"
        return rounded(self.median / other.median)


class Table:
    def __init__(self, title: str, columns: Sequence[str] = (), body: str = "") -> None:
        self.title = title
        self.columns = columns
        self.body = body
        self.rows: list[Sequence[object]] = []

    def add(self, *cells: object) -> None:
        self.rows.append(cells)
        print("   ", *cells, sep="  ", file=sys.stderr)

    def __str__(self) -> str:
        rule = ["---", *["---:"] * (len(self.columns) - 1)]
        rows = [self.columns, rule, *self.rows] if self.columns else []
        lines = "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)
        return f"### {self.title}\n\n{lines}{self.body}"
