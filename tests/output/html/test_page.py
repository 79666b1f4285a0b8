# SPDX-License-Identifier: GPL-2.0-only
"""The HTML page, used by mouse and keyboard in a real browser."""

import colorsys

import pytest

from browser import Browser
from support.script_text import (APP, HOSTILE_NAMES, IDLE, OTHER, WORKER, Script,
                                 hostile_script, random_stacks, script_of)
from support import need_program, report, tracedec

ROW_HEIGHT = 19


@pytest.fixture(scope="module")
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
    assert len(chromium.seen("Network.requestWillBeSent")) == 1


def page_of(trace, *arguments):
    tracedec("export", trace, "--format", "html", "-o", trace.with_suffix(".html"), *arguments)
    return trace.with_suffix(".html")


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    script = Script()
    script.switch(IDLE, APP)
    script.sample(("main", "parse", "read", "vfs_read_[k]"), 30)
    script.sample(("main", "parse", "parse"), 20)
    script.sample(("main", "run", "hot_[j]"), 25)
    script.wait(("main", "lock"), 40000, APP, WORKER, ("work", "unlock"))
    script.switch(APP, IDLE)
    script.sample(("work", "read"), 15, WORKER)
    script.sample(["deep"] * 127, 10, OTHER)
    trace = script.write(tmp_path_factory.mktemp("page") / "trace.txt")
    trace.write_text(trace.read_text() + "this is no event\n")
    return page_of(trace)


def table(browser):
    rows = browser.evaluate("[...document.querySelectorAll('#rows tr')]"
                            ".map(row => [...row.cells].map(cell => cell.textContent))")
    return {name: (own, total, amount) for own, total, amount, name, _ in rows}


def point(browser, share, depth):
    box = browser.evaluate("document.querySelector('canvas').getBoundingClientRect().toJSON()")
    return box["x"] + box["width"] * share, box["y"] + ROW_HEIGHT * (depth + 0.5) + 3


def color(browser, share, depth):
    """The hue in degrees, lightness and saturation of what is drawn there, clear of the text."""
    pixel = browser.evaluate(
        "(canvas => [...canvas.getContext('2d').getImageData("
        f"canvas.width * {share}, {ROW_HEIGHT * depth + 4}, 1, 1).data])"
        "(document.querySelector('canvas'))")
    hue, lightness, saturation = colorsys.rgb_to_hls(*(part / 255 for part in pixel[:3]))
    return hue * 360, lightness, saturation


def test_the_page_opens_with_counts_warnings_and_the_function_table(browser, page):
    browser.open(page)
    assert browser.text("#counts").startswith("100 samples of cpu-clock")
    assert "10.0% truncated" in browser.text("#verdicts")
    assert "lines-skipped" in browser.text("#health")
    rows = table(browser)
    assert rows["parse"] == ("20.0%", "50.0%", "20") and rows["read"] == ("15.0%", "45.0%", "15")


def test_kinds_of_code_and_cut_stacks_have_their_colours_in_both_themes(browser, page):
    for scheme in ("light", "dark"):
        browser.open(page, scheme)
        native, kernel, jit, mark = (color(browser, *at) for at in
                                     ((0.2, 3), (0.2, 5), (0.7, 4), (0.97, 2)))
        assert 10 < native[0] < 50 and 190 < kernel[0] < 230 and 115 < jit[0] < 160
        assert mark[0] > 345
        assert (native[1] > 0.5) == (scheme == "light")


def test_a_click_zooms_and_escape_resets(browser, page):
    browser.open(page)
    browser.click(*point(browser, 0.6, 3))
    assert browser.text("#details") == "run app 25 samples (25.0%)"
    browser.click(*point(browser, 0.02, 4))
    assert browser.text("#details").startswith("hot ")
    browser.press("Escape")
    browser.click(*point(browser, 0.02, 4))
    assert browser.text("#details").startswith("read ")


def test_the_keyboard_moves_zooms_and_inverts(browser, page):
    browser.open(page)
    browser.press("ArrowDown", "ArrowDown", "ArrowDown")
    assert browser.text("#details") == "parse app 50 samples (50.0%)"
    browser.press("ArrowRight", "Enter")
    assert 115 < color(browser, 0.02, 4)[0] < 160
    browser.press("i", "ArrowDown")
    assert browser.text("#details").startswith("vfs_read ")
    browser.press("ArrowDown", "ArrowDown")
    assert browser.text("#details") == "parse app 30 samples (30.0%)"


def test_search_counts_each_stack_once_and_filters_the_table(browser, page):
    browser.open(page)
    browser.press("/", *"READ")
    assert browser.text("#matched") == "45.0% matched"
    assert set(table(browser)) == {"read", "vfs_read"}
    assert color(browser, 0.7, 4)[2] < 0.2 < color(browser, 0.2, 5)[2]
    browser.press("Escape", "/", *"/^(hot|work)$/")
    assert browser.text("#matched") == "40.0% matched"
    browser.press("Escape", "/", *"/(/")
    assert browser.text("#matched") == "Not a regular expression"


def test_a_thread_and_a_kind_of_time_can_be_chosen(browser, page):
    browser.open(page)
    browser.evaluate("document.querySelector('#thread').focus()")
    browser.press("ArrowDown", "ArrowDown")
    assert browser.text("#details").endswith("75 samples (100.0%)")
    browser.press("Tab", "3")
    assert (table(browser)["lock"][2], table(browser)["hot"][2]) == ("40.00 ms", "25.00 ms")
    browser.press("2")
    browser.evaluate("document.querySelector('#wakers').click()")
    browser.press("Escape", "End")
    assert browser.text("#details").startswith("worker thread 40.00 ms")
    assert "unlock" not in table(browser)


def test_a_stack_deeper_than_the_window_scrolls(browser, tmp_path):
    stack = [f"f{depth}" for depth in range(2000)]
    browser.open(page_of(script_of({(APP, tuple(stack)): 1}, tmp_path / "deep.txt")))
    browser.press("End")
    browser.click(*point(browser, 0.5, 5))
    assert browser.text("#details").startswith("f19")


def test_a_kind_of_time_that_the_trace_lacks_says_why(browser, tmp_path):
    browser.open(page_of(script_of({(APP, ("main",)): 1}, tmp_path / "t.txt"), "--time", "blocked"))
    assert "no context switches" in browser.text("#note")


def test_hostile_names_stay_text(browser, tmp_path):
    browser.open(page_of(hostile_script(tmp_path / "t.txt"), "--title", HOSTILE_NAMES["markup"]))
    assert browser.text("h1") == HOSTILE_NAMES["markup"]
    assert {HOSTILE_NAMES["markup"], HOSTILE_NAMES["quotes"], "red\\x1b[31m\\x07\\x9b2J",
            "bad\ufffd\ufffd", "\\u202egnp.exe\\u2028"} <= set(table(browser))
    browser.click(*point(browser, 0.02, 3))
    assert browser.evaluate("document.querySelectorAll('img, select b').length") == 0


def test_100000_stacks_cost_only_what_is_on_the_screen(browser, tmp_path):
    stacks = random_stacks(2, 110000, [f"f{n}" for n in range(3000)], depth=8)
    assert len(stacks) > 100000
    trace = script_of(stacks, tmp_path / "large.txt")
    browser.open(page_of(trace))
    hottest = report(trace)["rows"][0]
    assert table(browser)[hottest["name"]][2] == str(hottest["self"])
    browser.evaluate("""window.drawn = 0;
        const fill = CanvasRenderingContext2D.prototype.fillRect;
        CanvasRenderingContext2D.prototype.fillRect = function (...area) {
            drawn++;
            fill.apply(this, area);
        }; 0""")
    browser.press("ArrowDown", "Enter", "i", "ArrowDown", "Enter")
    assert browser.text("#details").startswith("f")
    assert 0 < browser.evaluate("drawn") < 10000
