# SPDX-License-Identifier: GPL-2.0-only
"""A short, seeded round of every libFuzzer target. "make fuzz" runs long ones."""

import pytest

from support import ROOT, run

RUNS = 3000
# Each run of these reads the tables of a whole runtime.
FEWER_RUNS = {"hotspot": 500, "v8": 500}


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/fuzz/*.c")))
def test_a_seeded_round_finds_no_fault(name):
    if not (ROOT / "build/fuzz" / name).exists():
        pytest.skip('the fuzz targets are not built; run "make fuzzers"')
    assert "DONE" in run(ROOT / "tools/fuzz", "--runs", FEWER_RUNS.get(name, RUNS), name).stdout


@pytest.mark.parametrize("name, function", [("hotspot", "TwoChains.run"), ("v8", "alternate")])
def test_the_seeds_of_a_runtime_lead_its_reader_to_frames(name, function):
    fuzzer, seeds = ROOT / "build/fuzz" / name, list((ROOT / "tests/fuzz" / name).iterdir())
    if not fuzzer.exists():
        pytest.skip('the fuzz targets are not built; run "make fuzzers"')
    assert seeds
    for seed in seeds:
        assert function in run(fuzzer, seed, env={"FUZZ_PRINT_FRAMES": "1"}).stdout.split()
