"""One headless Chromium, driven over the pipes of its DevTools protocol."""

import base64
import json
import os
import subprocess

QUIET = (
    "--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-sync "
    "--disable-background-networking --disable-component-update --disable-dev-shm-usage"
)
PHONE, DESKTOP = 390, 1280


class Browser:
    def __init__(self, folder):
        # Chromium reads commands from descriptor 3, and answers on 4.
        start = 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null'
        options = [*QUIET.split(), f"--user-data-dir={folder}", "--remote-debugging-pipe"]
        self._process = subprocess.Popen(
            ["sh", "-c", start, "sh", *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._unread, self._session = b"", {}
        target = self._call("Target.createTarget", url="about:blank")
        self._session = self._call("Target.attachToTarget", **target, flatten=True)
        self._call("Page.enable")

    def close(self):
        """It ends when its pipe closes."""
        self._process.communicate(timeout=60)

    def _send(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()

    def _receive(self):
        while b"\0" not in self._unread:
            more = os.read(self._process.stdout.fileno(), 1 << 20)
            assert more, "Chromium ended"
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def _call(self, method, until=None, **params):
        """Waits for the answer, and for the event `until`."""
        self._send(method, **params)
        answer = None
        while answer is None or until:
            message = self._receive()
            assert "error" not in message, message
            answer = message.get("result", answer)
            until = None if message.get("method") == until else until
        return answer

    def open(self, file, width=PHONE, scheme="light"):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width == PHONE}
        self._call("Emulation.setDeviceMetricsOverride", **size)
        self._call("Emulation.setTouchEmulationEnabled", enabled=width == PHONE)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self._call("Emulation.setEmulatedMedia", features=features)
        self._call("Page.navigate", until="Page.loadEventFired", url=file.as_uri())

    def evaluate(self, script):
        """`all(selector)` gives an array of elements."""
        script = f"var all = s => [...document.querySelectorAll(s)]; {script}"
        answer = self._call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def tap(self, selector):
        x, y = self.evaluate(
            f"var e = all({selector!r})[0]; e.scrollIntoView({{block: 'center'}});"
            "var r = e.getBoundingClientRect(); [r.x + r.width / 2, r.y + r.height / 2]"
        )
        self._wait_for("requestAnimationFrame(() => requestAnimationFrame(done))")
        self.evaluate("var tapped = new Promise(done => addEventListener('click', done))")
        self._call("Input.dispatchTouchEvent", type="touchStart", touchPoints=[{"x": x, "y": y}])
        self._call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        self._wait_for("tapped.then(done); setTimeout(done, 30000)")

    def _wait_for(self, script):
        """Until the script calls `done`."""
        promise = f"new Promise(done => {{ {script} }})"
        self._call("Runtime.evaluate", expression=promise, awaitPromise=True)

    def take_picture(self, x, y, width, height):
        """A part of the page, as PNG."""
        clip = {"x": x, "y": y, "width": width, "height": height, "scale": 1}
        answer = self._call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        return base64.b64decode(answer["data"])
