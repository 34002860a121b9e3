import os
import shutil

import pytest
from tables_for_play import SERVERS

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync"
)


@pytest.fixture(autouse=True)
def _servers_stop_last():
    with SERVERS:
        yield


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, [os.environ.get("AUTHORS_BROWSER", ""), *BROWSERS])), None)
    if path is None:
        give_up = pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip
        give_up("the browser tests need Chromium: install it, or set AUTHORS_BROWSER to its path")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=QUIET.split()) as one:
        yield one


@pytest.fixture
def complaints():
    """What the page logs as an error, or fetches from elsewhere. A test that expects some clears them."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def page(browser, complaints):
    with browser.new_context(viewport={"width": 1280, "height": 800}, reduced_motion="reduce") as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("console", lambda line: line.type in ("error", "warning") and complaints.append(line.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or complaints.append(sent.url))
        yield page
