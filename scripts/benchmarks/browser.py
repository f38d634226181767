"""An exported page in Chromium, at a phone's size. The tests use this too."""

import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
PHONE = {"viewport": {"width": 390, "height": 664}, "device_scale_factor": 2, "is_mobile": True, "has_touch": True}
_TRANSLATOR = """const settings = JSON.parse(document.querySelector("#settings").textContent);
    const translator = await (await import(settings.files.page.url)).translator;"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def hosted(folder, port=0):
    """Gives the address of a static host."""
    with ThreadingHTTPServer(("127.0.0.1", port), partial(QuietHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


def visit(page, url):
    """Gives what the page says once it has loaded, or has failed to."""
    page.goto(url)
    return page.locator("[role=status]", has_not_text="Loading").text_content(timeout=120_000)


def typed(page, text):
    """What the page shows for this text."""
    page.locator("#source").evaluate("(field, text) => { field.value = text }", text)  # `fill` is slow for many lines
    page.dispatch_event("#source", "input")
    return page.locator("#target[aria-busy=false]").text_content(timeout=600_000)


def token_ids(page, lines):
    return page.evaluate(f"async lines => {{ {_TRANSLATOR} return lines.map(translator.encode); }}", lines)
