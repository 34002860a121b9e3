import io
import json

import pytest

from authors_env import Game, Rules, View, make_agent
from authors_env.cli.main import main

START = ["game authors ranks=4", "names Ann Bob Cy", "seat Ann", "hand 2C 2D 3C 4C 5C 5D"]
ROUND = ["ask Bob 2H no", "Bob asks Cy 3D yes", "Bob asks Ann 4D no", "Cy asks Ann 5H no"]
COUNTING = """
class Bot:
    made = 0

    def act(self, view):
        self.made += 1
        return view.legal_moves()[self.made]
"""


@pytest.fixture
def advise(capsys, monkeypatch):
    def run(*words, typed=(), agent="counter"):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in typed)))
        status = main(["advise", *map(str, words), *(["--agent", agent] if agent else [])])
        return status, *capsys.readouterr()

    return run


def test_a_file_gives_the_move_the_next_best_and_what_is_certain(advise, tmp_path):
    (tmp_path / "game.txt").write_text("\n".join(START + ROUND), encoding="utf-16", newline="\r\n")
    status, out, _ = advise(tmp_path / "game.txt")
    assert status == 0
    assert out.startswith("counter plays:\n  ask ")
    assert "100% to hit" in out
    assert "Bob, 6 cards: holds 3D 5H" in out
    advice = json.loads(advise("-", "--json", typed=START + ROUND)[1])
    assert advice["chance"] == 1
    assert advice["reason"].startswith("It is certain to hit, since ")
    assert advice["reason"] in " ".join(out.split())
    for choice in [advice, *advice["next_best"]]:
        _, target, card = choice["move"].split()
        assert (choice["chance"] == 1) == (card in advice["certain"][int(target)]["holds"])
    assert len(advice["next_best"]) == 4
    assert "2H" in advice["certain"][2]["holds"]


def test_the_champion_advises_by_default_and_ranks_its_own_next_best(advise):
    pytest.importorskip("torch")
    view = Game(seed=4).view(0)
    advice = json.loads(advise("-", "--json", typed=[view.transcript()], agent=None)[1])
    champion = make_agent("champion")
    assert champion.probabilities(view)[view.to_actions(advice["move"])[0]] > 0
    preferences = [advice["preference"], *(choice["preference"] for choice in advice["next_best"])]
    assert preferences[1:] == sorted(preferences[1:], reverse=True)
    assert advice["preference"] >= preferences[1] or champion.sample
    _, target, card = advice["move"].split()
    assert advice["chance"] == pytest.approx(view.belief()[int(target), view.rules.deck.card_index(card)], abs=0.005)


def test_a_claim_is_advised_whole_even_once_it_is_open(advise):
    rules = Rules("literature", players=6, suits=2)
    game, agent, claims = Game(rules, seed=1), make_agent("counter", rules, seed=0), []
    while not (view := game.view(game.turn)).open_claim:
        game.play_action(agent.action(before := view))
    for position in (before, view):
        advice = json.loads(advise("-", "--json", typed=[position.transcript()])[1])
        claims.append((advice["move"], advice["chance"]))
    assert claims[0] == claims[1]
    assert len(before.to_actions(claims[0][0])) > 1
    assert claims[0][1] == 1


def test_an_agent_that_remembers_is_shown_the_earlier_decisions(advise, tmp_path):
    (tmp_path / "counting_adviser.py").write_text(COUNTING)
    out = advise("-", "--json", typed=START + ROUND, agent=f"{tmp_path}/counting_adviser.py:Bot")[1]
    assert json.loads(out)["move"] == View.from_transcript("\n".join(START + ROUND)).legal_moves()[2]


def test_off_turn_there_is_no_move(advise):
    assert advise("-", typed=START + ROUND[:1])[1].startswith("It is the turn of Bob.")
    advice = json.loads(advise("-", "--json", typed=START + ROUND[:1])[1])
    assert (advice["move"], advice["turn"]) == (None, 1)


def test_typing_takes_undo_and_a_second_try_and_saves_as_it_goes(advise, tmp_path):
    path = tmp_path / "friday night.txt"
    typed = ["undo", *START, "ask Bob 2C no", "ask Bob 2H yes", "UNDO", f"save {path}", *ROUND[:2], "Cy ask Ann 2C yes"]
    status, out, _ = advise(typed=typed)
    assert status == 0
    assert "Refused: there is no line to take back" in out
    assert "Refused: Ann cannot ask Bob for 2C" in out
    assert "Took back line 5: ask Bob 2H yes" in out
    assert "Refused: it is the turn of Bob, not of Cy" in out
    assert path.read_text().splitlines() == START + ROUND[:2]
    assert advise(path, "--resume", typed=[*ROUND[2:], "quit", "undo"])[1].count("counter plays:") == 1
    assert path.read_text().splitlines() == START + ROUND


def test_typing_waits_for_the_card_that_was_drawn(advise, tmp_path):
    typed = ["game go-fish players=2", "seat 0", "hand 2 2 3 4 10 j q", "ask 1 4 no", "ask 0 3 yes", "draw k"]
    out = advise("--save", tmp_path / "new.txt", typed=[*typed, "ask 0 2 yes 2", "show"])[1]
    assert "Next: after this you drew 1 card" in out
    assert "Refused: line 4: after this you drew 1 card" in out
    assert "seat 1, 9 cards: holds 2 2" in out
    assert View.from_transcript((tmp_path / "new.txt").read_text()).hand_sizes == (6, 9)


def test_no_file_is_overwritten_unasked(advise, tmp_path):
    (path := tmp_path / "old.txt").write_text("precious")
    assert advise("--save", path)[0] == 2
    assert "already exists" in advise(typed=[*START, f"save {path}", ROUND[0]])[1]
    assert path.read_text() == "precious"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-"], "standard input: line 5: it is the turn of Ann"),
        (["absent.txt"], "no such transcript file"),
        (["--json"], "needs a FILE"),
        (["--resume"], "needs the FILE"),
        (["-", "--serve"], "takes no FILE"),
    ],
)
def test_a_mistake_exits_with_status_2(advise, words, message):
    status, out, error = advise(*words, typed=START + ROUND[1:])
    assert (status, out) == (2, "")
    assert message in error
