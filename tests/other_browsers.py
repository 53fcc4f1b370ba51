"""Debian's Firefox and WebKit, which Playwright cannot drive, through WebDriver's commands."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess

import pytest
import requests

from clusters import until

ENTER = "\ue007"
# Without names and a proxy, Firefox reaches nothing but the address that it is given.
_FIREFOX_PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0}
_ROUTES = {
    "Navigate": "url",
    "ExecuteScript": "execute/sync",
    "FindElement": "element",
    "ElementSendKeys": "element/{id}/value",
    "ElementClick": "element/{id}/click",
}


class Browser:
    def __init__(self, command):
        self._command = command

    def goto(self, url):
        self._command("Navigate", url=url)

    def evaluate(self, script, *arguments):
        return self._command("ExecuteScript", script=script, args=arguments)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.evaluate(script, selector)

    def _element(self, selector):
        until(lambda: self.texts(selector))
        [key] = self._command("FindElement", using="css selector", value=selector).values()
        return key

    def type(self, selector, text):
        self._command("ElementSendKeys", id=self._element(selector), text=text)

    def click(self, selector):
        self._command("ElementClick", id=self._element(selector))


def _program(browser, package, *names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"the explorer was NOT tested in {browser}; install {package}")


@contextlib.contextmanager
def _running(command, home, environment=(), **options):
    unproxied = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    environment = unproxied | {"HOME": str(home)} | dict(environment)
    options |= {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, start_new_session=True, **options) as process:
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def firefox(folder):
    program = _program("Firefox", "firefox-esr", "firefox-esr", "firefox")
    lines = (f'user_pref("{k}", {json.dumps(v)});\n' for k, v in _FIREFOX_PREFERENCES.items())
    (folder / "user.js").write_text("".join(lines))
    port_file = folder / "MarionetteActivePort"
    with _running([program, "--headless", "--marionette", "--profile", folder], folder):
        port = int(until(lambda: port_file.exists() and port_file.read_text()))
        with socket.create_connection(("127.0.0.1", port)) as link, link.makefile("rb") as stream:

            def receive():
                return json.loads(stream.read(int(b"".join(iter(lambda: stream.read(1), b":")))))

            def command(name, **parameters):
                message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
                link.sendall(b"%d:%b" % (len(message), message))
                _, _, error, result = receive()
                assert error is None, error
                return result.get("value")

            receive()  # its greeting
            command("NewSession")
            yield Browser(command)


@contextlib.contextmanager
def _display(folder):
    program = _program("WebKit", "xvfb", "Xvfb")
    reading, writing = os.pipe()
    command = [program, "-displayfd", str(writing), "-nolisten", "tcp"]
    with _running(command, folder, pass_fds=[writing]), open(reading) as told:
        os.close(writing)
        yield f":{int(told.readline())}"


@contextlib.contextmanager
def webkit(folder):
    program = _program("WebKit", "webkit2gtk-driver", "WebKitWebDriver")
    # The driver cannot take any free port, so one is reserved for it while it starts.
    with socket.socket() as reserved, _display(folder) as display, requests.Session() as session:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        port, session.trust_env = reserved.getsockname()[1], False
        environment = {"DISPLAY": display, "WEBKIT_DISABLE_COMPOSITING_MODE": "1"}

        def send(path, body):
            reply = session.post(f"http://127.0.0.1:{port}/{path}", json=body)
            assert reply.ok, reply.text
            return reply.json()["value"]

        def is_listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        with _running([program, "--host=127.0.0.1", f"--port={port}"], folder, environment):
            until(is_listening)
            root = f"session/{send('session', {'capabilities': {}})['sessionId']}"
            yield Browser(lambda name, **body: send(f"{root}/{_ROUTES[name].format(**body)}", body))
