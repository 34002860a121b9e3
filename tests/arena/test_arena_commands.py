import json
from pathlib import Path

import pytest
from arena_helpers import keeps_its_formats

from authors_env import evaluate
from authors_env.cli.main import main

DATA = Path(__file__).parent.parent / "data"


def printed_json(capsys, *words):
    assert main([*words, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_eval_prints_the_published_json_and_nothing_else(capsys, tmp_path):
    (tmp_path / "loud.py").write_text("print('hello')\ndef act(o, m):\n    print('hm')\n    return m.argmax(axis=1)\n")
    agent = f"{tmp_path}/loud.py:act"
    words = ["--against", "Random", "--against", "greedy", "--game", "Go Fish", "--set", "players=3", "--games", "1e1"]
    found = printed_json(capsys, "eval", agent, *words, "--seed", "4")
    assert list(found) == ["rules", "seed", "results"]
    assert (found["rules"]["game"], found["rules"]["players"], found["seed"]) == ("go-fish", 3, 4)
    assert [(one["agent"], one["against"], one["games"]) for one in found["results"]] == [
        (agent, "random", 12),
        (agent, "greedy", 12),
    ]
    assert " ".join(found["results"][0]) == "agent against games win_share interval parity books truncated"
    assert found == evaluate(agent, ["random", "greedy"], "go-fish", 10, 4, players=3).to_dict()


def test_eval_prints_tables(capsys):
    words = "eval counter --game literature --partner greedy --compare greedy --against random --games 12 --explain"
    assert main(words.split()) == 0
    text = capsys.readouterr().out
    for part in ("95% interval", "Difference in win share", "claims right", "seat 5", "greedy the others of its team"):
        assert part in text


@pytest.mark.parametrize(
    ("kind", "words"),
    [("evaluation", "eval greedy --against random --compare random"), ("tournament", "tournament greedy random")],
)
def test_a_report_keeps_every_field_of_its_formats(kind, words, tmp_path):
    assert main([*words.split(), "--games", "8", "--report", str(tmp_path)]) == 0
    assert keeps_its_formats(tmp_path, kind)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["games.csv", "report.html", "results.json"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("eval closr", "did you mean 'closer'"),
        ("eval closer --against gredy", "did you mean 'greedy'"),
        ("eval closer --game fish", "did you mean 'go-fish'"),
        ("eval closer --set player=3", "did you mean 'players'"),
        ("eval closer --set games=3", "unknown option 'games'"),
        ("eval closer --games=-5", "games must be"),
        ("eval closer --report=", "--report needs"),
        ("eval closer --report data/replay-v1.json", "cannot write a report"),
        ("tournament closer", "from 2 to 100"),
        ("tournament closer absent/*.zip", "found no"),
        ("tournament closer greedy --per-run 0", "per_run must be"),
    ],
)
def test_a_mistake_exits_with_status_2(words, message, capsys, monkeypatch):
    monkeypatch.chdir(DATA.parent)
    assert main(words.split()) == 2
    out, err = capsys.readouterr()
    assert not out
    assert message in err


def test_list_names_what_can_be_typed(capsys):
    found = printed_json(capsys, "list")
    assert {"authors", "literature"} <= set(found["games"])
    assert {"closer", "search", "champion"} <= set(found["agents"])
    assert set(found["configs"]) == {path.stem for path in (DATA.parent.parent / "configs").glob("*.toml")}
    assert main(["list"]) == 0
    assert "GoFish-v0" in capsys.readouterr().out
