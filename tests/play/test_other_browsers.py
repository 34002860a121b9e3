"""One game and one replay in Firefox and in WebKit, which `make test-browsers` runs.

They need `firefox` and `geckodriver`, and WebKitGTK's `WebKitWebDriver`, on PATH. WebKitGTK also needs a display.
"""

import shutil

import pytest
from tables_for_play import serve

from authors_env import Rules
from authors_env.play.lobby import Lobby, TableSetup
from authors_env.play.routes import table_app

pytestmark = [pytest.mark.slow, pytest.mark.browsers]

# Firefox would otherwise look for updates, experiments and a captive portal.
QUIET_FIREFOX = {
    "app.normandy.enabled": False,
    "dom.push.connection.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
}


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    if found is None:
        pytest.fail(f"{names[0]} is not on PATH; docs/play.md says how to install it")
    return found


def firefox(webdriver):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox", "firefox-esr")
    options.add_argument("-headless")
    for name, value in QUIET_FIREFOX.items():
        options.set_preference(name, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


def webkit(webdriver):
    return webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), webdriver.WebKitGTKService(program("WebKitWebDriver")))


class Page:
    """The few things that the test does, each after waiting until it can."""

    def __init__(self, driver):
        self.driver = driver

    def wait_for(self, condition):
        from selenium.common import StaleElementReferenceException
        from selenium.webdriver.support.wait import WebDriverWait

        waiting = WebDriverWait(self.driver, 60, 0.1, ignored_exceptions=[StaleElementReferenceException])
        return waiting.until(lambda _driver: condition())

    def find(self, selector):
        return self.wait_for(lambda: self.driver.find_element("css selector", selector))

    def click(self, selector):
        self.wait_for(lambda: self.find(selector).click() or True)

    def read(self, selector, expression="part.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map((part) => {expression})"
        return self.driver.execute_script(script, selector)

    def wait_for_text(self, selector, text):
        self.wait_for(lambda: any(text in found for found in self.read(selector)))

    def fits_the_window(self):
        return self.read("html", "part.scrollWidth <= part.clientWidth") == [True]


@pytest.fixture(params=[firefox, webkit])
def other_page(request):
    from selenium import webdriver

    with request.param(webdriver) as driver:
        driver.set_window_size(1280, 1000)
        yield Page(driver)


def click_move(page, rules, move):
    verb, first, *rest = move.split()
    if verb == "claim":
        page.click("[data-key=claim]")
        page.click(f"#claim input[name=book][value={first}]")
        for card, holder in zip(rules.deck.book_cards(rules.deck.book_index(first)), rest, strict=True):
            page.click(f'#claim input[name="{card}"][value="{holder}"]')
        page.click("#claim-submit")
        return
    only_target = page.read(".seat[aria-pressed=true]")
    if verb == "ask":
        page.click(f"[data-key=want-{rest[0]}]")
    if not only_target:
        page.click(f"[data-key=seat-{first}]")


def choose_a_small_game_of_literature(page):
    for choice in ("[name=game][value=literature]", "[name=players][value='4']", "[name=against][value=closer]"):
        page.click(choice)
    page.click("#house summary")
    page.click("[name=suits] option[value='2']")
    page.wait_for_text("#house-count", "1 changed")
    assert page.fits_the_window()
    page.click("#deal")
    page.find("#felt[data-turn]")


def click_the_hints_until_the_end(page, table):
    for control in ("#pace option[value='0']", "#deductions", "#hints"):
        page.click(control)
    clicked, revision = [], None
    while True:
        felt = page.find(f"#felt:is([data-turn=mine], [data-turn=over]):not([data-revision='{revision}'])")
        revision = felt.get_attribute("data-revision")
        if table.game.over:
            return clicked
        page.find(".hint")
        assert page.read(".hint .reason") == [table.hint().reason]
        assert page.read("#hand .card", "part.dataset.card") == table.view.hand
        assert page.fits_the_window()
        clicked.append(table.hint().move)
        click_move(page, table.rules, clicked[-1])


def test_a_game_is_chosen_played_and_reviewed(other_page):
    page, lobby = other_page, Lobby(TableSetup(adviser="closer"), seed=1)
    page.driver.get(serve(table_app(lobby)))
    choose_a_small_game_of_literature(page)
    table, game = lobby.table, lobby.table.game
    assert table.rules == Rules("literature", players=4, suits=2)

    clicked = click_the_hints_until_the_end(page, table)
    assert [event.move for event in game.history if event.seat == 0 and hasattr(event, "move")] == clicked
    assert {move.split()[0] for move in clicked} >= {"ask", "claim"}
    assert page.read("#score li > :last-child") == [str(books) for books in game.books]

    page.click("a[href^='/replay']")
    page.wait_for_text("#position", "Move 0 ")
    page.click("#all-hands")
    page.click("#follow")
    review = table.review()
    for step, move in enumerate(game.moves):
        page.wait_for_text("#position", f"Move {step} ")
        page.find(f".ranking .played[data-move='{move}']")
        position = review.game_after(step)
        assert page.read("#hand .card", "part.dataset.card") == position.hand(position.turn)
        page.click("#next")
    page.find(".outcome")
    assert page.fits_the_window()
    assert page.read("#alert:not([hidden])") == []
