"""What the manual shows of real tables and programs is what happens."""

import io
import json
import re
from pathlib import Path

from authors_env.cli.main import main

ROOT = Path(__file__).parents[2]


def text_of(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_the_game_of_authors_goes_as_it_is_told(monkeypatch, capsys):
    start, advice, own_turn, refusal, mended, end = re.findall(r"(?s)```text\n(.*?)```", text_of("docs/real-tables.md"))
    assert start + own_turn + mended in text_of("examples/real_table.txt")
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{start}{own_turn}Cy asks Dee 7H no\n{mended}"))
    assert main(["advise", "--agent", "closer"]) == 0
    printed = capsys.readouterr().out
    assert advice in printed
    assert refusal in printed
    assert printed.count("Refused") == 1
    assert main(["advise", str(ROOT / "examples" / "real_table.txt")]) == 0
    assert capsys.readouterr().out == end


def test_the_bot_on_the_page_is_the_example():
    shown = re.search(r"(?s)no-run -->\n```python\n(.*?)```", text_of("docs/own-agents.md"))[1]
    assert text_of("examples/bot.py").endswith(shown)


def test_the_request_on_the_page_is_answered(monkeypatch, capsys):
    request = re.search(r"'(\{.*\})' \| authors advise --serve", text_of("docs/own-agents.md"))[1]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(request.encode())))
    assert main(["advise", "--serve", "--agent", "closer"]) == 0
    assert re.fullmatch(r"ask [123] [49JK]", json.loads(capsys.readouterr().out)["move"])
