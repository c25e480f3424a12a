"""The system's Firefox, driven by its Marionette protocol. Playwright drives only its own build."""

import json
import os
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

PROGRAM = shutil.which("firefox-esr") or shutil.which("firefox")
needs_firefox = pytest.mark.skipif(not PROGRAM, reason="needs Firefox")
# A free port; and Firefox's own value for fetching no remote settings.
PREFERENCES = {"marionette.port": 0, "services.settings.server": "data:,#remote-settings-dummy/v1"}


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()  # its greeting
        self.send("NewSession", timeouts={"implicit": 60_000})

    def send(self, command, **parameters):
        """Run a WebDriver command, such as Navigate, Back, Refresh or TakeScreenshot."""
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result.get("value") if isinstance(result, dict) else result

    def evaluate(self, expression):
        return self.send("ExecuteScript", script=f"return {expression}", args=[])

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({selector!r})].map(one => one.innerText)")

    def click(self, selector):
        self.send("ElementClick", id=self.find(selector))

    def type(self, selector, text):
        self.send("ElementSendKeys", id=self.find(selector), text=text)

    def find(self, selector):
        """Wait for an element, and return its id."""
        (found,) = self.send("FindElement", using="css selector", value=selector).values()
        return found

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1).strip(b":"), b""))
        return json.loads(self._stream.read(int(length)))


@contextmanager
def firefox(profile):
    """Start Firefox with a new profile in this folder. It may connect only to this machine."""
    profile.mkdir()
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    words = [PROGRAM, "--headless", "--marionette", "--no-remote", "--profile", profile]
    environment = os.environ | {"HOME": str(profile), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"}
    with subprocess.Popen(words, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            port = next(filter(None, (re.search(r"Listening on port (\d+)", one) for one in process.stdout)))
            address = "127.0.0.1", int(port[1])
            with socket.create_connection(address, 300) as connection, connection.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()
