"""Working the table's page, and reading it."""

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True}
SMALL_PHONE = {"viewport": {"width": 320, "height": 568}, "has_touch": True}


def open_table(page, address, pace="Instant"):
    page.goto(address)
    page.wait_for_selector("#felt[data-turn]")
    if pace != "On click":
        page.select_option("#pace", label=pace)


def wait_for_my_turn(page, after=None):
    """Returns the revision at which the person is next on turn, or the game is over."""
    felt = page.wait_for_selector(f'#felt:is([data-turn=mine], [data-turn=over]):not([data-revision="{after}"])')
    return felt.get_attribute("data-revision")


def click_move(page, rules, move):
    verb, first, *rest = move.split()
    if verb == "claim":
        page.click("[data-key=claim]")
        page.check(f"#claim input[name=book][value={first}]")
        for card, holder in zip(rules.deck.book_cards(rules.deck.book_index(first)), rest, strict=True):
            page.check(f'#claim input[name="{card}"][value="{holder}"]')
        page.click("#claim-submit")
        return
    if verb == "ask":
        only_target = page.locator(".seat[aria-pressed=true]").count()
        page.click(f"[data-key=want-{rest[0]}]")
        if only_target:
            return
    page.click(f"[data-key=seat-{first}]")


def shown(page):
    """The hand on the page, and the moves that its live buttons stand for."""
    return page.evaluate(
        """() => {
          const all = (query, read) => [...document.querySelectorAll(query)].map(read);
          const keys = (query) => all(query, (live) => live.dataset.key.split("-")[1]);
          const [seats, cards] = [keys(".seat:enabled"), keys(".want:enabled")];
          const moves = seats.flatMap((s) => cards.length ? cards.map((card) => `ask ${s} ${card}`) : `pass ${s}`);
          return [all("#hand .card", (card) => card.dataset.card), moves.sort()];
        }"""
    )


def cards_in(page, selector):
    return page.eval_on_selector_all(f"{selector} [data-card]", "(all) => all.map((card) => card.dataset.card)")


def claim_rows(page, selector):
    """The labelled rows of the claim that `selector` holds."""
    rows = page.locator(f"{selector} .holders tr:has([scope=row])")
    rows.first.wait_for()
    return rows.evaluate_all("(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))")
