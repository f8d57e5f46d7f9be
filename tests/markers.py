"""Runs `grade review`, and marks in it by keyboard."""

import http.client
import subprocess
from urllib.parse import urlsplit

from kit import GRADE


class Server:
    def __init__(self, out, *options):
        command = [GRADE, "review", out, "--no-browser", "--port", "0", *options]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        assert "Marking" in self.process.stdout.readline(), self.process.stderr.read()
        self.address = self.process.stdout.readline().strip()
        self.root, self.token = self.address.split("/?token=")

    def status(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection(urlsplit(self.root).netloc)
        connection.request(method, path, headers={name.replace("_", "-"): value for name, value in headers.items()})
        return connection.getresponse().status

    def stop(self, *, kill=False):
        if self.process.poll() is None:
            (self.process.kill if kill else self.process.terminate)()
            assert "Traceback" not in self.process.communicate(timeout=60)[1]


class Marker:
    def __init__(self, page, server, name):
        self.page, self.server = page, server
        page.goto(server.address)
        page.goto(f"{server.root}/who")
        page.keyboard.type(name)
        self.follow("Enter")

    def press(self, *keys):
        """With no pause between them. A key's name is a word, and text to type begins with a space."""
        for key in keys:
            self.page.keyboard.type(key[1:]) if key.startswith(" ") else self.page.keyboard.press(key)
        self.page.wait_for_selector("body:not([aria-busy])")

    def follow(self, *keys):
        """Each of these keys loads another page."""
        for key in keys:
            with self.page.expect_navigation():
                self.page.keyboard.press(key)

    def tab_to(self, text):
        for _ in range(60):
            self.page.keyboard.press("Tab")
            if (
                self.page.evaluate("document.activeElement.matches('a, button') && document.activeElement.innerText")
                == text
            ):
                return
        raise AssertionError(f"the Tab key never reaches {text!r}")

    def add_item(self, points, text):
        self.press("a", f" {points}", "Tab", f" {text}", "Enter")

    def open_student(self, search):
        self.follow("t")
        self.press("/", f" {search}")
        self.follow("Enter")

    def export(self, key):
        with self.page.expect_download() as download:
            self.page.keyboard.press(key)
        return download.value.path().read_bytes()

    def text(self, selector="main"):
        return self.page.inner_text(selector)
