from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
from browsers import chromium
from clicking import open_table
from tables_for_play import SERVERS, app_of, serve

_CHROMIUM = ExitStack()


@pytest.fixture(autouse=True)
def _servers_stop_last():
    with SERVERS:
        yield


@cache
def _shared_browser():
    return _CHROMIUM.enter_context(chromium())


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(nextitem):
    """One Chromium serves this whole folder. Other tests must meet neither its processes nor its event loop."""
    if nextitem is None or nextitem.path.parent != Path(__file__).parent:
        _shared_browser.cache_clear()
        _CHROMIUM.close()


@pytest.fixture
def browser():
    return _shared_browser()


@pytest.fixture
def complaints():
    """What the page logs as an error, or fetches from elsewhere. A test that expects some clears them."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def page(browser, complaints, request):
    """A desktop's page. Indirect parameters are further options of its context."""
    options = {"viewport": {"width": 1280, "height": 800}, "reduced_motion": "reduce"} | getattr(request, "param", {})
    with browser.new_context(**options) as context:
        context.set_default_timeout(60_000)
        context.on("console", lambda line: line.type in ("error", "warning") and complaints.append(line.text))
        context.on("weberror", lambda error: complaints.append(str(error.error)))
        context.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or complaints.append(sent.url))
        # At the usual pace the other seats would move while a slow machine is still choosing the test's pace.
        context.add_init_script("""if (location.port) localStorage.pace ??= '"manual"'""")
        yield context.new_page()


@pytest.fixture
def sit(page):
    """Opens a table on the page, and returns that table."""

    def at(table, pace="On click"):
        open_table(page, serve(app_of(table)), pace)
        return table

    return at
