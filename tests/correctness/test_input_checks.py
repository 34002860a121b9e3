"""The shared checks of values and files, and the wording of errors."""

import os

import numpy as np
import pytest

from authors_env.errors import AuthorsError, MissingExtra, brief, require, unknown
from authors_env.support.files import read_text, user_path, write_atomically
from authors_env.support.values import choice, flag, is_none, real, whole


@pytest.mark.parametrize("value", [1000, 1e3, "1e3", " 1_000 ", "+1000.0", np.int16(1000)])
def test_whole_numbers_as_people_give_them(value):
    number = whole("games", value)
    assert (number, type(number)) == (1000, int)


@pytest.mark.parametrize(
    "value", [0, 11, 1.5, "1.5", "", "ten", "1,0", "1e999", float("nan"), float("inf"), True, None]
)
def test_what_is_no_whole_number_in_range_is_refused(value):
    with pytest.raises(AuthorsError, match="games must be a whole number from 1 to 10"):
        whole("games", value, 1, 10)


def test_real_numbers_are_finite_and_in_range():
    assert [real("rate", value) for value in (" 3e-4", 2, np.float32(0.5))] == [3e-4, 2.0, 0.5]
    for value in ("nan", "inf", -1, "fast", True, None, 10**400):
        with pytest.raises(AuthorsError, match="rate must be a number of 0 or more"):
            real("rate", value)


def test_flags_choices_and_none():
    assert [flag("bluff", value) for value in (" TRUE", "false", np.True_)] == [True, False, True]
    with pytest.raises(AuthorsError, match="bluff must be true or false, not 'no'"):
        flag("bluff", "no")
    assert choice("game", "Go Fish", ("authors", "go-fish")) == "go-fish"
    assert [is_none(value) for value in (None, " None", "null", 0, "")] == [True, True, True, False, False]


def test_errors_are_short_and_suggest_a_near_name():
    assert max(len(brief(value)) for value in ("x" * 10**6, 10**5000, list(range(1000)))) <= 60
    assert str(unknown("agent", "Closr", ["closer", "random"])) == (
        "unknown agent 'Closr'; did you mean 'closer'? Choose from: closer, random"
    )
    assert str(unknown("agent", 5, ["closer"])) == "unknown agent 5. Choose from: closer"
    with pytest.raises(MissingExtra, match=r'pip install "\.\[train\]"'):
        require("a_module_that_is_missing", "train", "training")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "a").write_bytes(f"J♣{newline}é{newline}".encode(encoding))
    assert read_text(tmp_path / "a", "config", 100) == "J♣\né\n"


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        ("a\né".encode("latin-1"), "line 2 is in an unknown encoding"),
        (b"ab\0\1\2", "binary data"),
        (b"x" * 101, "at most 100 bytes"),
        (None, "no such config file"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, data, reason):
    if data:
        (tmp_path / "a").write_bytes(data)
    with pytest.raises(AuthorsError, match=reason):
        read_text(tmp_path / "a", "config", 100)


def test_what_is_no_file_is_refused(tmp_path):
    with pytest.raises(AuthorsError, match="not a file"):
        read_text(tmp_path, "config", 100)
    for path in (3, "a\0b"):
        with pytest.raises(AuthorsError, match="not a path"):
            user_path(path)


def test_a_file_is_overwritten_only_when_asked(tmp_path):
    path = write_atomically(tmp_path / "new" / "a", "first")
    with pytest.raises(AuthorsError, match="already exists"):
        write_atomically(path, "second")
    assert path.read_text() == "first"
    assert write_atomically(path, b"third", overwrite=True).read_text() == "third"


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def full(_descriptor):
        raise OSError(28, "No space left on device")

    path = write_atomically(tmp_path / "a", "first")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(AuthorsError, match="No space left"):
        write_atomically(path, "second", overwrite=True)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("first", [path])
