# SPDX-License-Identifier: GPL-2.0-only
"""The HTML page, used by mouse and keyboard in a real browser."""

import pytest

from page_parts import box_of, color, page_of, point, search, table
from support.script_text import (APP, HOSTILE_NAMES, IDLE, OTHER, WORKER, Script,
                                 hostile_script, random_stacks, script_of)
from support import compile_workload, need_privilege, record, report, tracedec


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
    browser.press("i")
    assert browser.text("#details").startswith("run ")
    browser.press("Escape", "Home", "ArrowDown")
    assert browser.text("#details").startswith("vfs_read ")
    browser.press("ArrowDown", "ArrowDown")
    assert browser.text("#details") == "parse app 30 samples (30.0%)"


def test_search_counts_each_stack_once_and_filters_the_table(browser, page):
    browser.open(page)
    browser.press("/", *"READ")
    assert browser.text("#matched") == "45.0% matched"
    assert set(table(browser)) == {"read", "vfs_read"}
    assert color(browser, 0.7, 4)[2] < 0.2 < color(browser, 0.2, 5)[2]
    browser.press("Escape")
    assert search(browser, "/^(hot|work)$/") == "40.0% matched"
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
    browser.press("ArrowDown", "ArrowDown", "Enter")
    browser.evaluate("""window.drawn = 0;
        const fill = CanvasRenderingContext2D.prototype.fillRect;
        CanvasRenderingContext2D.prototype.fillRect = function (...area) {
            drawn++;
            fill.apply(this, area);
        }; 0""")
    browser.press("i")
    assert browser.text("#details").startswith("f")
    assert 0 < browser.evaluate("drawn") < 10000


def calls(browser, selector):
    rows = browser.evaluate(f"[...document.querySelectorAll('{selector} tr')]"
                            ".map(row => [...row.cells].map(cell => cell.textContent))")
    return {name: amount for _, amount, name in rows}


def choose(browser, name):
    browser.evaluate("[...document.querySelectorAll('#rows button')]"
                     f".find(button => button.textContent == '{name}').click()")


def test_callers_and_callees_have_the_numbers_of_the_report(browser, tmp_path):
    trace = script_of(random_stacks(3, 900, list("abcdefgh")), tmp_path / "t.txt")
    browser.open(page_of(trace))
    for name in "abc":
        choose(browser, name)
        for tree in ("callers", "callees"):
            assert calls(browser, f"#{tree}") == {
                node["name"]: str(node["total"]) for node in report(trace, f"--{tree}", name)[tree]
                if node["depth"] == 1}


def state(browser):
    controls = browser.evaluate("[...document.querySelectorAll('#controls input, select')]"
                                ".map(control => [control.checked, control.value])")
    return controls, table(browser), browser.text("#counts"), browser.text("#panel")


def test_back_forward_and_a_link_give_the_same_view(browser, page):
    browser.open(page)
    states = [(browser.evaluate("location.hash"), state(browser))]
    for keys in (["3"], ["i"], ["ArrowDown", "Enter"], ["/", "r", "e"]):
        browser.press(*keys)
        states.append((browser.evaluate("location.hash"), state(browser)))
    assert len({address for address, _ in states}) == len(states)
    for move, expected in (("back", states[-2::-1]), ("forward", states[1:])):
        for address, seen in expected:
            browser.evaluate("new Promise(done => { addEventListener('popstate', () => done()); "
                             f"history.{move}(); }})")
            assert (browser.evaluate("location.hash"), state(browser)) == (address, seen)
    browser.open(page, view=states[-1][0])
    assert state(browser) == states[-1][1]


def test_dragging_over_the_timeline_selects_what_from_and_to_do(browser, tmp_path):
    script = Script()
    for phase in range(20):
        script.sample(("main", f"phase{phase}"), 40)
        script.sample(("work", "step"), 10, WORKER)
    trace = script.write(tmp_path / "t.txt")
    browser.open(page_of(trace))
    box = box_of(browser, "#tracks")
    browser.drag(*((box["x"] + box["width"] * share, box["y"] + 30) for share in (0.4, 0.7)))
    start, end = (browser.evaluate(f"document.querySelector('#{edge}').value")
                  for edge in ("from", "to"))
    rows = report(trace, "--from", start, "--to", end)["rows"]
    assert 3 < len(rows) < 15
    assert {name: row[2] for name, row in table(browser).items()} == \
        {row["name"]: str(row["self"]) for row in rows}


def test_blocked_time_is_listed_by_the_function_that_waited_with_its_waker(browser, tmp_path):
    script = Script()
    script.switch(IDLE, APP)
    script.wait(("main", "lock", "read@libc.so.6", "schedule_[k]"), 9000, APP, WORKER, ("unlock",))
    browser.open(page_of(script.write(tmp_path / "t.txt"), "--time", "blocked"))
    assert next(iter(table(browser).items())) == ("lock", ("100.0%", "100.0%", "9.00 ms"))
    assert calls(browser, "#woken-by") == {"worker": "9.00 ms"}


def test_a_slow_expression_is_stopped_and_a_key_goes_to_the_next_match(browser, tmp_path):
    stacks = {(APP, ("main", "a" * 60 + "!")): 5000, (APP, ("main", "rare")): 1}
    browser.open(page_of(script_of(stacks, tmp_path / "t.txt")))
    assert "too slow" in search(browser, "/(a+)+$/")
    browser.press("Escape", "/", *"rare", "Enter")
    assert browser.text("#details").startswith("rare ")


def test_the_header_names_filters_and_other_events(browser, tmp_path):
    script = Script()
    script.sample(("main",), 9)
    script.sample(("main",), 4, event="page-faults", period=1)
    browser.open(page_of(script.write(tmp_path / "t.txt"), "--comm", "app"))
    assert "--comm app" in browser.text("#counts") and "4 of page-faults" in browser.text("#counts")


def test_a_narrow_window_shows_names_and_numbers(browser, tmp_path):
    browser.open(page_of(script_of({(APP, ("n" * 500,)): 1}, tmp_path / "t.txt")), width=390)
    browser.press("End")
    assert box_of(browser, "#rows button")["width"] > 100
    for part in ("#rows td", "#details .amount"):
        assert 0 <= box_of(browser, part)["left"] < box_of(browser, part)["right"] <= 390


def test_source_is_shown_as_text(browser, tmp_path):
    program = compile_workload("annotate/lines.c", tmp_path)
    trace = record(tmp_path / "t.tdc", [program, 500000], backend="perf")
    browser.open(page_of(trace, "--source"))
    choose(browser, "hot")
    assert "/* OWN */" in browser.text("#panel") and "<b>" in browser.text("#panel")


def test_a_differential_page_shows_what_grew_and_what_vanished(browser, tmp_path):
    before = script_of({(APP, ("main", "old")): 300, (APP, ("main", "same")): 700}, tmp_path / "a")
    after = script_of({(APP, ("main", "new")): 300, (APP, ("main", "same")): 700}, tmp_path / "b")
    tracedec("diff", before, after, "-o", tmp_path / "diff.html")
    browser.open(tmp_path / "diff.html")
    hues = {}
    for share in (0.2, 0.65, 0.9):
        hue = color(browser, share, 3)
        browser.click(*point(browser, share, 3))
        hues[browser.text("#details").split()[0]] = hue
        browser.press("Escape")
    assert hues["same"][2] < 0.2 and not 30 < hues["new"][0] < 330 and 160 < hues["old"][0] < 260


def test_the_hits_of_a_probe_are_headed_as_hits(browser, tmp_path):
    need_privilege()
    calls = compile_workload("probes/calls.c", tmp_path)
    browser.open(page_of(record(tmp_path / "trace.tdc", [calls, 10], "-e", f"uprobe:{calls}:leaf")))
    assert browser.text("#unit") == "Hits"
