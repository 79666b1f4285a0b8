# SPDX-License-Identifier: GPL-2.0-only
"""The browser that the tests of the pages share."""

import pytest

from browser import Browser
from support import need_program


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    started = Browser(need_program("chromium"), tmp_path_factory.mktemp("chromium"))
    yield started
    started.close()


@pytest.fixture
def browser(chromium):
    """Fails a test whose page throws, complains, or asks for anything but itself."""
    yield chromium
    chromium.evaluate("0")
    assert not chromium.seen("Runtime.exceptionThrown")
    assert not [log for log in chromium.seen("Log.entryAdded") if log["entry"]["level"] == "error"]
    assert len({sent["request"]["url"] for sent in chromium.seen("Network.requestWillBeSent")
                if not sent["request"]["url"].startswith("blob:")}) == 1
