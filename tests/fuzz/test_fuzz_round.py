# SPDX-License-Identifier: GPL-2.0-only
"""A short, seeded round of every libFuzzer target. "make fuzz" runs long ones."""

import pytest

from support import ROOT, run

RUNS = 3000


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/fuzz/*.c")))
def test_a_seeded_round_finds_no_fault(name):
    if not (ROOT / "build/fuzz" / name).exists():
        pytest.skip('the fuzz targets are not built; run "make fuzzers"')
    assert "DONE" in run(ROOT / "tools/fuzz", "--runs", RUNS, name).stdout
