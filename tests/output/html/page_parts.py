# SPDX-License-Identifier: GPL-2.0-only
"""Finds and reads the parts of a page."""

import colorsys
import json

from support import tracedec

ROW_HEIGHT = 19


def page_of(trace, *arguments):
    tracedec("export", trace, "-o", trace.with_suffix(".html"), *arguments)
    return trace.with_suffix(".html")


def table(browser):
    rows = browser.evaluate("[...document.querySelectorAll('#rows tr')]"
                            ".map(row => [...row.cells].map(cell => cell.textContent))")
    return {name: (own, total, amount) for own, total, amount, name, _ in rows}


def box_of(browser, selector):
    return browser.evaluate(f"document.querySelector({json.dumps(selector)})"
                            ".getBoundingClientRect().toJSON()")


def search(browser, text):
    """Returns what the page says of the matches, once a regular expression has ended."""
    browser.press("/", *text)
    browser.wait_until("!document.querySelector('#matched').textContent.startsWith('Searching')")
    return browser.text("#matched")


def point(browser, share, depth):
    box = box_of(browser, "#flame canvas")
    return box["x"] + box["width"] * share, box["y"] + ROW_HEIGHT * (depth + 0.5) + 3


def color(browser, share, depth):
    """The hue in degrees, lightness and saturation of what is drawn there, clear of the text."""
    pixel = browser.evaluate(
        "(canvas => [...canvas.getContext('2d').getImageData("
        f"canvas.width * {share}, {ROW_HEIGHT * depth + 4}, 1, 1).data])"
        "(document.querySelector('#flame canvas'))")
    hue, lightness, saturation = colorsys.rgb_to_hls(*(part / 255 for part in pixel[:3]))
    return hue * 360, lightness, saturation
