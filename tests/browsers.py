"""Chromium for the tests of any page, and the checks that every page must pass."""

import os
import shutil
from contextlib import contextmanager

import pytest

# The headless shell draws the same pages without the browser's own window, for about a third of the CPU time.
NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync"
)


@contextmanager
def chromium():
    """A Playwright browser. Only one can be open at a time, and it costs a second, so share it among tests."""
    path = next(filter(None, map(shutil.which, [os.environ.get("AUTHORS_BROWSER", ""), *NAMES])), None)
    if path is None:
        give_up = pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip
        give_up("the browser tests need Chromium: install it, or set AUTHORS_BROWSER to its path")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=QUIET.split()) as found:
        yield found


def accessibility_faults(page):
    """What axe-core finds serious or critical on the page as it stands, as one line for each element."""
    from axe_playwright_python.sync_playwright import Axe

    return [
        f"{violation['id']}: {node['target']}: {node['failureSummary']}"
        for violation in Axe().run(page).response["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
