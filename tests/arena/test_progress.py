import io
import sys
from types import SimpleNamespace

from authors_env.support import progress
from authors_env.support.progress import progress_bar


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_off_a_terminal_progress_is_whole_lines_and_no_bar(monkeypatch, capsys):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(progress, "time", clock)
    now = 0
    with progress_bar(2, "sweeping", "runs"), progress_bar(4000, "training", "steps", initial=1000) as bar:
        for now in (20, 40, 60, 80):
            bar.update(500)
            bar.set_postfix_str(f"wins {now}%")
    out, err = capsys.readouterr()
    first, second = err.splitlines()
    assert first.startswith("training: 50%, 2,000 of 4,000 steps")
    assert second.endswith(("wins 60%", "wins 80%"))
    assert not out
    assert not {"\r", "\x1b"} & set(err)


def test_quick_or_hidden_work_prints_nothing_and_still_counts(capsys):
    for show in (True, False):
        with progress_bar(10, "playing", "games", initial=2, show=show) as bar:
            bar.update(3)
            bar.set_postfix_str("going well")
            assert bar.n == 5
    assert capsys.readouterr() == ("", "")


def test_a_terminal_gets_a_bar(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with progress_bar(10, "playing", "games", initial=5) as bar:
        bar.refresh()
    assert "\rplaying:  50%" in terminal.getvalue()
