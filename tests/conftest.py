# SPDX-License-Identifier: GPL-2.0-only
"""Makes pytest the one runner: it also collects the C unit tests, and ends with the totals."""

import os
import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import BUILD, ROOT, tiers  # noqa: E402

# A test that removes a binary wants it gone, and no test leaves files in the home directory.
os.environ["TRACEDEC_BUILDID_DIR"] = ""


class UnitTestFailure(Exception):
    pass


class UnitTest(pytest.Item):
    """One test of a program written with the kselftest harness."""

    def runtest(self):
        done = subprocess.run([self.parent.program, "-r", self.name], cwd=ROOT, text=True,
                              errors="replace", stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        results = [line for line in done.stdout.splitlines() if line.startswith("ok ")]
        if done.returncode or not results:
            raise UnitTestFailure(done.stdout)
        if "# SKIP" in results[0]:
            pytest.skip(results[0].partition("# SKIP")[2].strip())

    def repr_failure(self, excinfo):
        if isinstance(excinfo.value, UnitTestFailure):
            return str(excinfo.value)
        return super().repr_failure(excinfo)

    def reportinfo(self):
        return self.path, 0, self.name


class UnitProgram(pytest.File):
    """A file called test_*.c, which make has built into a program."""

    @property
    def program(self):
        return BUILD / self.path.relative_to(ROOT).with_suffix("")

    def collect(self):
        if not self.program.exists():
            raise self.CollectError(f'{self.program} is not built; run "make test"')
        listing = subprocess.run([self.program, "-l"], capture_output=True, text=True).stderr
        names = list(listed_tests(listing))
        if not names:
            raise self.CollectError(f"{self.program} lists no test:\n{listing}")
        return [UnitTest.from_parent(self, name=name) for name in names]


def listed_tests(listing):
    """Yields the full names in the harness's -l table.

    Under the heading, each fixture has a block whose columns are independent lists: the fixture,
    its variants and its tests. Every test runs in every variant.
    """
    fixture_width, variant_width = 20, 25
    for block in listing.partition("\n")[2].split("-" * 80 + "\n"):
        fixture = block.split()[0] if block.strip() else ""
        variants, tests = [], []
        for line in block.splitlines():
            start = max(len(fixture), fixture_width) if line[:1].strip() else fixture_width
            rest = line[start + 1:]
            words = rest.split()
            if rest[:variant_width].strip():
                variants.append(words.pop(0))
            tests += words
        for variant in variants or [""]:
            for test in tests:
                yield ".".join(filter(None, (fixture, variant, test)))


def pytest_collect_file(file_path, parent):
    if file_path.match("test_*.c"):
        return UnitProgram.from_parent(parent, path=file_path)
    return None


def pytest_addoption(parser):
    parser.addoption("--totals", type=Path, metavar="FILE",
                     help="add the totals of earlier runs in FILE, and store the sums there")


@pytest.hookimpl(hookwrapper=True)
def pytest_collection_modifyitems(items):
    for item in filter(tiers.is_quick, items):
        item.add_marker("quick")
    yield
    items.sort(key=tiers.start_order)


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if not reporter or hasattr(config, "workerinput"):
        return

    def count(*outcomes):
        return sum(len(reporter.stats.get(outcome, ())) for outcome in outcomes)

    totals = [count("passed"), count("failed", "error", "xpassed"), count("skipped", "xfailed")]
    if path := config.getoption("totals"):
        if path.exists():
            totals = [now + int(before) for now, before in zip(totals, path.read_text().split())]
        path.write_text(" ".join(map(str, totals)))
    print("{} passed, {} failed, {} skipped".format(*totals))
