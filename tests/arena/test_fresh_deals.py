"""No agent that could remember meets a deal twice in one command."""

import collections
import sys

import pytest
from arena_helpers import games_of, use_a_small_gauntlet

from authors_env import crossplay, evaluate, gauntlet, tournament

MEMORY = "seen = []\n"
BOT = '''
import pathlib
from authors_env import make_agent
from neighbour_with_a_memory import seen

class Rememberer:
    """Plays as `closer`, unless it has seen its hand before: then it plays otherwise, so that any use shows."""

    def __init__(self, rules, seed, memory=True):
        self.plain, self.memory, self.dealt = make_agent("closer", rules, seed), memory, None

    def act(self, view):
        if self.dealt is None:
            self.dealt = dealt_hand(view)
            known = sum(self.dealt == hand for hand in seen)
            seen.append(self.dealt)
            with open(pathlib.Path(__file__).with_name("hands.txt"), "a") as log:
                print(known, view.seat, *sorted(self.dealt), file=log)
            self.recognised = self.memory and known
        return view.legal_moves()[0] if self.recognised else self.plain.act(view)

def dealt_hand(view):
    hand = set(view.hand)
    for event in reversed(view.history):
        if getattr(event, "hit", False) and event.target == view.seat:
            hand.add(event.wanted)
    return frozenset(hand)
'''


@pytest.fixture
def bot(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "neighbour_with_a_memory", raising=False)
    (tmp_path / "neighbour_with_a_memory.py").write_text(MEMORY)
    (tmp_path / "bot.py").write_text(BOT)
    return f"{tmp_path}/bot.py:Rememberer"


def hands(folder):
    """For each seat that the bot took: how often its own memory held that hand already, and the hand."""
    lines = [line.split(maxsplit=2) for line in (folder / "hands.txt").read_text().splitlines()]
    return [int(known) for known, _, _ in lines], collections.Counter(hand for _, _, hand in lines)


COMMANDS = {
    "several opponents": lambda bot: evaluate(bot, ["closer", "counter"], games=4),
    "several agents": lambda bot: evaluate([bot, bot], games=4),
    "as the opponent of several": lambda bot: evaluate(["closer", "counter"], bot, games=4),
    "as the partner of several": lambda bot: evaluate(["closer", "counter"], "closer", "literature", 6, partner=bot),
    "tournament": lambda bot: tournament([bot, "closer", "counter"], games=4),
    "crossplay": lambda bot: crossplay([bot, "closer"], games=4, players=4),
    "gauntlet": lambda bot: gauntlet([bot, bot]),
}


@pytest.mark.parametrize("command", COMMANDS)
def test_no_hand_is_dealt_twice(command, bot, tmp_path, monkeypatch):
    if command == "gauntlet":
        use_a_small_gauntlet(monkeypatch, tmp_path / "panel", games=4)
    COMMANDS[command](bot)
    _, dealt = hands(tmp_path)
    assert len(dealt) >= 8
    assert set(dealt.values()) == {1}


@pytest.mark.parametrize("role", ["agent", "against"])
def test_compared_agents_share_their_deals_but_no_memory(role, bot, tmp_path):
    given = {"agent": bot, "compare": bot} if role == "agent" else {"agent": "closer", "compare": "closer", role: bot}
    (pair,) = evaluate(**given, games=4, report=tmp_path / "report").comparisons
    known, dealt = hands(tmp_path)
    assert (set(dealt.values()), set(known), pair.difference) == ({2}, {0}, 0)
    assert [row["deal"] for row in games_of(tmp_path / "report")] == list("00112233")


@pytest.mark.parametrize("role", ["agent", "against"])
def test_code_that_cannot_be_started_anew_is_compared_on_fresh_deals(role, bot, tmp_path):
    code = {"__file__": str(tmp_path / "bot.py")}
    exec(BOT, code)
    live = code["Rememberer"]
    given = (
        {"agent": live, "compare": live} if role == "agent" else {"agent": "closer", "compare": "closer", role: live}
    )
    evaluation = evaluate(**given, games=4)
    assert set(hands(tmp_path)[1].values()) == {1}
    assert "play different deals" in evaluation.notes[0]


def test_two_agents_of_one_imported_module_are_compared_on_fresh_deals(bot, tmp_path, monkeypatch):
    (tmp_path / "two_bots.py").write_text(f"{BOT}\nclass Twin(Rememberer): pass")
    monkeypatch.delitem(sys.modules, "two_bots", raising=False)
    evaluate("two_bots:Rememberer", compare="two_bots:Twin", games=4)
    assert list(hands(tmp_path)[1].values()) == [1] * 8


def test_agents_that_forget_are_measured_on_the_same_deals_in_any_company():
    together = evaluate(["greedy", "counter"], ["random", "closer"], games=40)
    assert together.results[2:] == evaluate("counter", ["random", "closer"], games=40).results


def test_games_have_the_same_number_only_if_they_have_the_same_deal(tmp_path):
    tournament(["random", "greedy", "counter"], games=8, report=tmp_path)
    assert len({row["deal"] for row in games_of(tmp_path)}) == 48


@pytest.mark.slow
@pytest.mark.parametrize("command", [evaluate, tournament, crossplay, gauntlet])
def test_a_memory_changes_no_figure(command, bot, tmp_path, monkeypatch):
    use_a_small_gauntlet(monkeypatch, tmp_path / "panel", games=40)
    settings = {} if command is gauntlet else {"games": 40, "players": 4}
    if command is evaluate:
        settings["against"] = ["closer", "counter"]
    forgetting = command([f"{bot},memory=false,name=bot", "closer"], explain=True, **settings)
    sys.modules["neighbour_with_a_memory"].seen.clear()  # as for a command of its own
    remembering = command([f"{bot},name=bot", "closer"], explain=True, **settings)
    assert remembering.results == forgetting.results
