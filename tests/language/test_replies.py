"""`read_reply` finds the move in what models write, and refuses what has no single reading."""

import random

import pytest
from mixes import lively_action, mixes

from authors_env import Game, IllegalMove, MalformedMove, Rules
from authors_env.language.reply import MAX_REPLY_LENGTH


def view_holding(rules, *cards):
    """Seat 0's view at the start of a game in which it is dealt these cards first."""
    rest = [card for card in rules.deck.cards if card not in cards]
    deck = [dealt for card in cards for dealt in (card, *(rest.pop() for _ in range(rules.players - 1)))]
    return Game(rules, deck=deck + rest).view(0)


AUTHORS = view_holding(
    Rules.preset("authors"), "JS", "QS", "TS", "AC", "2D", "3D", "4D", "5D", "6D", "7D", "7C", "6C", "5C"
)
GO_FISH = view_holding(Rules.preset("go-fish"), "JS", "3D", "2D", "AC", "6C")
LITERATURE = view_holding(Rules.preset("literature", eights=True), "2C", "3C", "6C", "8C", "9H", "2D", "3D", "2H", "3H")
CLAIM = "claim low-C 0 0 2 4 0 2"


@pytest.mark.parametrize(
    "reply",
    [
        "ask 2 JC",
        "Move: ASK  2 jc.",
        "[ask 2 JC]",
        "**Move:** `ask 2 J♣️`",
        "```\r\nask 2 JC\r\n```",
        r"$\boxed{\text{ask } 2 \text{ JC}}$",
        '{"move": "ask 2 JC"}',
        "{'move': 'ask 2 JC'}",
        '{\n  "action": "ask",\n  "target": 2,\n  "card": "JC"\n}',
        "<answer>ask(2, JC)</answer>",
        "ａｓｋ\u00a0２ ＪＣ",
        "- ask 2 JC",
        "I’ll ask seat 2 for the Jack of Clubs.",
        "I am asking player two whether they have the jack of clubs!",
        "Ask player_2 for J of clubs",
        "I ask for the jack of clubs from seat 2.",
        "Seat 2, do you have the jack of clubs?",
        "Seat 1 asked seat 3 for QH, and seat 3 asks seat 1 for TD.\n\nMove: ask 2 JC",
        "<think>ask 1 QH</think>ask 2 JC",
        "ask 2 JC <THINKING>or rather ask 1 QH</THINKING>",
        "Move: ask 1 QH\n</think>\n\nask 2 JC",
        "ask 1 QH. No wait, seat 1 missed that. ask 2 JC",
        "I could ask 1 QH, but I will ask 2 JC.",
        "I could ask 1 QH. Actually, ask 2 JC",
        "ask 1 QH, no wait, ask 2 JC",
        "Move: ask 2 JC\nI will ask 1 QH next turn.",
        "Option A: ask 1 QH\nOption B: ask 2 JC\n\nThe best option is to ask 2 JC.",
        "I can ask 1 QH. Since seat 2 asked for JH earlier, I'll ask seat 2 for JC.",
        "ask 1 QH\nHmm, it is better to ask 2 JC.",
        "### Move\n\n**ask 2 JC**\n\n### Why\nAfter getting it, I can ask seat 1 for JD.",
        "Move: ask 2 JC\nThen I will ask 1 JD. It would be a mistake to ask 1 QH.",
        "I ask 2 JC. I will ask 1 QH if that hits.",
        "Move: ask seat #2 for the Jack of Clubs (JC)",
        "Action: ask\nSeat: 2\nCard: JC",
        '{"move": "ask 2 JC", "reasoning": "safer than to ask 1 QH"}',
        "~~ask 1 QH~~ ask 2 JC",
        "1. ask 1 QH\n2. ask 3 TD\n\nMove: ask 2 JC",
        "Maybe ask 2 JC?",
        "If seat 2 kept it, I should ask 2 JC.",
        "Seat 1 does not have it, so ask 2 JC",
        "Seat 1 doesn't have it and I will ask 2 JC",
        "I ask 2 JC instead of asking seat 1 for QH.",
        "Move: ask 2 JC\nI won't ask 1 QH, since seat 1 lacks it.",
        "Move: ask 2 JC\nIf that hits, I will ask 1 QH.",
        "Move: ask 2 JC\nThey may ask seat 0 for JS.",
        "Move: ask 2 JC\nAsking seat 1 for QH would give too much away.",
        "Move: ask 2 JC\nI ask seat 2 as they showed jacks, and I ask for a jack because I hold one.",
        "Move: ask 2 JC\n3 jacks are still out.",
    ],
)
def test_the_move_is_found(reply):
    assert AUTHORS.read_reply(reply) == "ask 2 JC"


@pytest.mark.parametrize(
    ("view", "reply", "move"),
    [
        (AUTHORS, "ask 1 10h", "ask 1 TH"),
        (AUTHORS, "ask 3 10 of hearts", "ask 3 TH"),
        (AUTHORS, "ask 2 of clubs from seat 3", "ask 3 2C"),
        (AUTHORS, "ask 1 as", "ask 1 AS"),
        (AUTHORS, "ask 1 for AS because I hold AC", "ask 1 AS"),
        (GO_FISH, "Move: Ask 1 2.", "ask 1 2"),
        (GO_FISH, "ask 1 3", "ask 1 3"),
        (GO_FISH, "ask for 3s from seat 1", "ask 1 3"),
        (GO_FISH, "I ask seat 1 for all their 3's.", "ask 1 3"),
        (GO_FISH, "Ask seat 2 for a jack", "ask 2 J"),
        (GO_FISH, "ask 2 a", "ask 2 A"),
        (GO_FISH, "ask 2 A since I hold one", "ask 2 A"),
        (GO_FISH, "ask 3 6C", "ask 3 6"),
        (GO_FISH, "Player 3, do you have any sixes?", "ask 3 6"),
        (LITERATURE, "ask 1 for the red joker", "ask 1 RJ"),
        (LITERATURE, "Move: " + CLAIM, CLAIM),
        (LITERATURE, "I claim the low clubs with holders [0, 0, 2, 4, 0, 2].", CLAIM),
        (
            LITERATURE,
            "Claim low-C:\n- 7C: seat 2\n- 2C: me\n- 3C: me\n- 4C: seat 2\n- 5C -> 4\n- 6C is with seat 0",
            CLAIM,
        ),
        (LITERATURE, f"Move: {CLAIM}\nI claim low-C because I have seen it all.", CLAIM),
        (LITERATURE, "claim low-C\n0 0 2 4 0 2", CLAIM),
        (LITERATURE, "Move: ask 1 4C\nThis helps us claim low-C. A miss will pass the turn to seat 1.", "ask 1 4C"),
        (LITERATURE, "claim eights", "claim eights"),
        (LITERATURE, "ask 1 4C. I can't claim low-C yet.", "ask 1 4C"),
    ],
)
def test_cards_ranks_and_claims_are_read_in_words(view, reply, move):
    assert view.read_reply(reply) == move


@pytest.mark.parametrize(
    ("view", "reply", "reason"),
    [
        (AUTHORS, "", "states no move"),
        (AUTHORS, None, "is text"),
        (AUTHORS, "The task 2 JC", "states no move"),
        (AUTHORS, "<think>I will ask 2 JC", "states no move"),
        (AUTHORS, "<think>ask 2 JC</think>", "states no move"),
        (AUTHORS, "Do not ask 2 JC.", "states no move"),
        (AUTHORS, "I ask 2 JC. Hmm, I should not ask 2 JC.", "states no move"),
        (AUTHORS, "ask 2 JC or JD", "more than one"),
        (AUTHORS, "ask 2 for the JC and the JD", "more than one"),
        (AUTHORS, "ask 2 JC or ask 1 QH", "more than one"),
        (AUTHORS, "ask seat 1 or seat 2 for JC", "more than one"),
        (AUTHORS, "ask 2 JC, then ask 1 QH", "more than one"),
        (AUTHORS, "ask 2 JC, ask 2 JD, ask 2 JH", "more than one"),
        (AUTHORS, "1. ask 2 JC\n2. ask 1 QH\nThe first is best.", "more than one"),
        (AUTHORS, "Move: ask 2 JC\nI could also ask 1 QH.", "more than one"),
        (AUTHORS, "I ask 2 JC. Wait, if seat 2 missed it, I should ask 1 JC.", "more than one"),
        (AUTHORS, "I can ask 1 QH. If seat 2 has jacks, the best is to ask 2 JC.", "more than one"),
        (AUTHORS, "I ask 1 QH. It is safe to ask 2 JC.", "more than one"),
        (AUTHORS, "ask 1 QH\nIt is wise to ask 2 JC.", "more than one"),
        (AUTHORS, "ask 1 QH. Why not ask 2 JC?", "more than one"),
        (AUTHORS, "I will ask 1 QH.\nMove: ask Bob JC", "takes its last move back"),
        (AUTHORS, "ask 2 JC. Actually, make that JD.", "takes its last move back"),
        (AUTHORS, "ask 1 QH. No, I ask seat 2 as it is likelier.", "not complete"),
        (AUTHORS, "ask 1 QH. No, I ask for the jack of clubs.", "not complete"),
        (AUTHORS, "ask 2 for a heart", "not complete"),
        (AUTHORS, "ask 2 for jacks", "'J' is no card"),
        (AUTHORS, "ask 2 JC\nask 2 ZZ", "'ZZ' is no card"),
        (AUTHORS, "ask 2 JC\nask 9 JC", "'9' is no seat"),
        (GO_FISH, "ask 1 for 2 jacks", "more than one"),
        (GO_FISH, "ask seat 1 for a card", "not complete"),
        (LITERATURE, "claim low-C 0 0 2", "a holder for each"),
        (LITERATURE, "claim low-C: 2C me, 3C me, 4C 2, 4C 4, 6C me, 7C 2", "not complete"),
    ],
)
def test_a_reply_without_one_clear_move_is_refused_with_the_form_of_an_answer(view, reply, reason):
    with pytest.raises(MalformedMove, match=f'{reason}.*Answer with "Move: ask SEAT'):
        view.read_reply(reply)


@pytest.mark.parametrize(
    "reply",
    [
        'Move: Ask SEAT RANK, like "Move: ask 1 2".',
        "You have a 3D 4C 5C.\n\nYou are asked seat 0.\n\nYou may think first. End",
        "You have a 2C 2S 3S 4H 2D 3H 4C 2D 3H 4S 2D 3H ",
        "You are currently asking seat 1 for 2 and gets 2C.",
        "You are 0.\n\nYour turn: Ask seat 1 for 2 and gets 2H.\n",
        "Move: 2 3 4.",
        "The game is over. The game is won by the books as they stand.",
    ],
)
def test_a_small_models_echo_of_the_prompt_is_no_move(reply):
    """These are replies of SmolLM2-135M-Instruct."""
    with pytest.raises(MalformedMove, match="states no move"):
        GO_FISH.read_reply(reply)


def test_an_illegal_last_move_gives_the_rule_and_no_earlier_move_is_played():
    with pytest.raises(IllegalMove, match=r"^Seat 0 cannot play 'ask 2 JS': one may not ask for a card that one holds"):
        AUTHORS.read_reply("ask 2 JC\nask 2 JS")
    with pytest.raises(IllegalMove, match="not its turn"):
        Game("authors", seed=0).view(1).read_reply("ask 2 JC")


def test_every_legal_move_reads_as_itself_under_any_rules():
    verbs = set()
    for game, rng in mixes(40, "replies"):
        while not game.over:
            view = game.view(game.turn)
            action = lively_action(game, rng)
            move = view.describe(action)
            assert view.read_reply(f"Move: {move}") == move
            verbs.add(move.split()[0])
            game.play_action(action)
    assert verbs == {"ask", "claim", "name", "pass"}


def test_any_text_gives_a_legal_move_or_a_refusal():
    words = ["ask", "claim", "name", "pass", "low-C", "seat", "for", "the", "or", "not", "0", "1", "2", "10", "999"]
    words += ["JC", "4C", "a", "♣", "ſ", "İ", "٣", "\ud800", "<think>", "</think>", ".", "\n"]
    rng, found = random.Random(0), 0
    for view in (AUTHORS, GO_FISH, LITERATURE):
        for _ in range(1500):
            try:
                move = view.read_reply(" ".join(["ask", *rng.choices(words, k=rng.randrange(8))]))
            except IllegalMove:
                continue
            assert view.to_actions(move)
            found += 1
    assert found


@pytest.mark.parametrize("unit", ["<think>", " ", "\n", "for the ", "ask 2 JC or claim low-C 0 0 0 or ", "\\text"])
def test_the_longest_reply_is_read_and_a_longer_one_is_refused(unit):
    ending = "</think>\nask 1 4C"
    reply = (unit * MAX_REPLY_LENGTH)[: MAX_REPLY_LENGTH - len(ending)] + ending
    assert LITERATURE.read_reply(reply if unit == "<think>" else reply.replace("</think>", "")) == "ask 1 4C"
    with pytest.raises(MalformedMove, match="at most 200,000 characters"):
        LITERATURE.read_reply(" " + reply)
