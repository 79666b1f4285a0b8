# SPDX-License-Identifier: GPL-2.0-only
"""Drives headless Chromium through its DevTools protocol, over a pair of pipes."""

import base64
import fcntl
import json
import os
import select
import subprocess

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync",
           "--disable-quic", "--no-first-run", "--host-resolver-rules=MAP * ~NOTFOUND"]
HANG_SECONDS = 600


class Browser:
    def __init__(self, program, profile):
        their_input, self.output = os.pipe()
        self.input, their_output = os.pipe()

        def move_pipes():
            moved = [fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in (their_input, their_output)]
            os.dup2(moved[0], 3)
            os.dup2(moved[1], 4)

        self.process = subprocess.Popen(
            [program, "--headless", "--disable-gpu", "--remote-debugging-pipe", *OFFLINE,
             f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else []),
             "about:blank"], preexec_fn=move_pipes, close_fds=False, stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(their_input)
        os.close(their_output)
        self.pending, self.events, self.calls, self.session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        os.close(self.output)  # which tells it to exit
        try:
            self.process.wait(30)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        os.close(self.input)

    def receive(self):
        while b"\0" not in self.pending:
            assert select.select([self.input], [], [], HANG_SECONDS)[0], "Chromium hangs"
            data = os.read(self.input, 1 << 20)
            assert data, "Chromium has exited"
            self.pending += data
        text, _, self.pending = self.pending.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params, **self.session}
        os.write(self.output, json.dumps(request).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.calls:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def open(self, path, scheme="light", width=1280, height=800, scale=1, view=""):
        self.events.clear()
        self.call("Page.navigate", url="about:blank")
        while not self.seen("Page.loadEventFired"):
            self.receive()
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=scale, mobile=False)
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri() + view)
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                          awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def wait_until(self, expression):
        self.evaluate(f"new Promise(done => (function check() {{ ({expression}) ? done() : "
                      "setTimeout(check, 10); })())")

    def text(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).textContent")

    def press(self, *keys):
        codes = {"Tab": 9, "Enter": 13, "Escape": 27, "ArrowDown": 40}
        for key in keys:
            text = {"text": key} if len(key) == 1 else {}
            code = codes.get(key, 0)
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key,
                      windowsVirtualKeyCode=code, **text)
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key, windowsVirtualKeyCode=code)

    def click(self, x, y):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def drag(self, start, end):
        for kind, (x, y) in (("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", buttons=1,
                      clickCount=1)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
