"""Pictures of the table, and the human render mode."""

import copy
import pickle
import sys

import gymnasium
import numpy as np
import pytest
from tables_for_play import finished_game

from authors_env import Game, Rules
from authors_env.render.recap import book_owners
from authors_env.render.screen import Screen
from authors_env.rules import PRESETS


@pytest.mark.parametrize("preset", PRESETS)
def test_every_table_has_a_picture_of_one_size_that_follows_the_game(preset):
    for players in PRESETS[preset].player_counts:
        dealt, over = Game(Rules.preset(preset, players=players), 1), finished_game(preset, players=players)
        pictures = [Screen(2).picture(view) for view in (dealt.view(0), dealt.view(1), over.view(0))]
        assert {(picture.shape, picture.dtype.name) for picture in pictures} == {((608, 960, 3), "uint8")}
        assert len({picture.tobytes() for picture in pictures}) == 3
        scorers = list(book_owners(over).values())
        assert tuple(map(scorers.count, range(over.rules.sides))) == over.books


def test_a_picture_shows_no_hidden_card():
    game = Game("authors", seed=1)
    deck = game.decks[0]
    deck[1], deck[2] = deck[2], deck[1]
    twin = Game("authors", deck=deck)
    assert np.array_equal(Screen(2).picture(game.view(0)), Screen(2).picture(twin.view(0)))
    assert not np.array_equal(Screen(2).picture(game.view(1)), Screen(2).picture(twin.view(1)))


def test_without_a_window_the_table_is_printed_and_the_screen_can_be_copied(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "tkinter", None)
    screen, view = Screen(2), Game(seed=1).view(0)
    with pytest.warns(UserWarning, match="cannot open a window"):
        screen.show(view)
    screen.show(view)
    assert capsys.readouterr().out == f"{view}\n\n" * 2
    for twin in (copy.deepcopy(screen), pickle.loads(pickle.dumps(screen))):
        assert np.array_equal(twin.picture(view), screen.picture(view))
    screen.close()


def test_record_video_writes_the_frames_of_a_game(tmp_path):
    from moviepy import VideoFileClip

    made = gymnasium.make("authors_env:Authors-v0", ranks=4, render_mode="rgb_array")
    with gymnasium.wrappers.RecordVideo(made, str(tmp_path / "videos")) as env:
        _, info = env.reset(seed=1)
        frames, over = [env.render()], False
        while not over:
            _, _, over, _, info = env.step(int(info["action_mask"].argmax()))
            frames.append(env.render())
    with VideoFileClip(str(tmp_path / "videos" / "rl-video-episode-0.mp4")) as video:
        recorded = np.array(list(video.iter_frames()), dtype=np.int16)
    assert recorded.shape == (len(frames), 608, 960, 3)
    assert np.abs(recorded - frames).mean() < 4
