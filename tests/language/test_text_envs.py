"""`text_env` and the TextArena form, against PettingZoo's tests and the real TextArena."""

import copy
import random

import pytest
from chat_server import ChatServer, first_legal_move
from pettingzoo.test import api_test, seed_test

import authors_env
from authors_env import AuthorsError, Game, IllegalMove, MalformedMove, make_agent
from authors_env.rules import PRESETS

SMALL = {"players": 3, "ranks": 4}


def whole_move(agent, game):
    """The agent's next move, with a claim whole."""
    game = game.copy()
    game.play(agent.act(game.view(game.turn)))
    while game.view(game.turn).open_claim:
        game.play(agent.act(game.view(game.turn)))
    return game.moves[-1]


@pytest.mark.filterwarnings("ignore:Action space for each agent probably")
@pytest.mark.parametrize("preset", PRESETS)
def test_pettingzoos_own_tests_pass(preset):
    api_test(authors_env.text_env(game=preset, max_asks=25, retries=1, reward="books"), num_cycles=60)
    seed_test(lambda: authors_env.text_env(game=preset), num_cycles=12)


@pytest.mark.parametrize("preset", ["go-fish", "literature"])
def test_replies_play_the_same_game_for_the_same_rewards_as_actions(preset):
    text, numeric = (make(game=preset, reward="books") for make in (authors_env.text_env, authors_env.env))
    text.reset(seed=2)
    numeric.reset(seed=2)
    closer = make_agent("closer", preset, seed=0)
    while not text.game.over:
        view, move = text.game.view(text.game.turn), whole_move(closer, text.game)
        assert text.last()[0] == view.prompt()
        text.step(f"Let me think.\n**Move: {move}**")
        assert text.infos[f"player_{view.seat}"] == {"move": move, "error": None, "illegal_action": False}
        for action in view.to_actions(move):
            numeric.step(action)
        assert text.rewards == numeric.rewards
    assert text.game.history == numeric.game.history
    assert text.terminations == numeric.terminations


def test_a_bad_reply_gets_the_reason_and_then_a_seeded_random_move():
    def replacement(seed):
        env = authors_env.text_env(retries=2)
        env.reset(seed=seed, options={"deck": Game("authors", seed=0).decks[0]})
        for reply, reason, left in (("Hello ♣", "states no move", 2), ("ask 0 2C", "cannot ask oneself", 1)):
            assert env.action_space("player_0").contains(reply)
            env.step(reply)
            prompt, _, _, _, info = env.last()
            assert (env.agent_selection, env.game.moves, info["move"]) == ("player_0", [], None)
            assert reason in info["error"]
            assert prompt.endswith(f"{info['error']} Tries left: {left}.")
            assert "refused" not in env.observe("player_1")
        env.step("")
        assert env.infos["player_0"]["illegal_action"]
        assert env.game.moves == [env.infos["player_0"]["move"]]
        assert "refused" not in env.last()[0]
        return env.game.moves[0]

    assert replacement(0) == replacement(0)
    assert len({replacement(seed) for seed in range(5)}) > 1


def test_mistakes_of_the_caller_are_refused():
    with pytest.raises(AuthorsError, match="does not apply to prompts"):
        authors_env.text_env(observation="belief")
    with pytest.raises(AuthorsError, match="retries must be"):
        authors_env.text_env(retries=-1)
    env = authors_env.text_env(on_illegal="raise")
    with pytest.raises(AuthorsError, match="reset"):
        env.observe("player_0")
    env.reset(seed=0)
    with pytest.raises(MalformedMove, match="a reply as text"):
        env.step(3)
    with pytest.raises(IllegalMove, match="oneself"):
        env.step("ask 0 2C")
    assert not env.game.moves


@pytest.fixture(scope="module")
def ta():
    textarena = pytest.importorskip("textarena")
    assert issubclass(authors_env.textarena.TextArenaEnv, textarena.Env)
    return textarena


def test_textarenas_own_agent_plays_the_game_of_text_env(ta):
    pytest.importorskip("openai")
    env = authors_env.textarena.make(game="authors", ranks=4, legal_moves=True, max_asks=15)
    twin = authors_env.text_env(**SMALL, legal_moves=True, max_asks=15)
    global_state = random.getstate()
    env.reset(num_players=3, seed=5)
    assert random.getstate() == global_state
    twin.reset(seed=5)
    with ChatServer(first_legal_move) as server:
        agent, done = ta.agents.OpenAIAgent("model", api_key="none", base_url=server.url), False
        while not done:
            player, observation = env.get_observation()
            assert (f"player_{player}", observation) == (twin.agent_selection, twin.last()[0])
            reply = agent(observation)
            done, _ = env.step(action=reply)
            twin.step(reply)
    rewards, game_info = env.close()
    assert rewards == dict(enumerate(twin.rewards.values()))
    assert sum(info["turn_count"] for info in game_info.values()) == len(twin.game.moves)
    assert not any(info["invalid_move"] for info in game_info.values())


@pytest.mark.parametrize("wrapper", ["LLM", "GameMessages", "GameMessagesAndCurrentBoard"])
def test_textarenas_wrappers_show_each_player_only_its_own_view(ta, wrapper):
    raw = ta.make("authors/Literature-v0-raw", suits=2, legal_moves=True, retries=1, max_asks=12)
    env = ta.wrappers.ActionFormattingWrapper(getattr(ta.wrappers, f"{wrapper}ObservationWrapper")(raw))
    env.reset(num_players=4, seed=1)
    env.get_observation()
    assert env.step(action="I hold a secret")[1]["move"] is None
    assert "states no move" in env.get_observation()[1]
    done, info = env.step(action="I hold a secret")
    assert info["illegal_action"]
    while not done:
        player, observation = env.get_observation()
        view = raw.text_env.game.view(player)
        for line in view.prompt(legal_moves=True).splitlines():
            assert line in observation or line == "What has happened so far:"
        assert observation.count("You are dealt") == 1
        assert player == 0 or "secret" not in observation
        done, _ = env.step(action=view.legal_moves()[-1])
    rewards, game_info = env.close()
    assert rewards[0] == rewards[2] == -rewards[1]
    assert [info["invalid_move"] for info in game_info.values()] == [True, False, False, False]


def test_a_textarena_game_is_rendered_copied_and_dealt_again(ta, capsys):
    env = ta.wrappers.SimpleRenderWrapper(ta.make("authors/GoFish-v0-train", players=2, legal_moves=True))
    with pytest.raises(AuthorsError, match="made for 2"):
        env.reset(num_players=3)
    env.reset(num_players=2, seed=0)
    twin, (_, first) = copy.deepcopy(env.env), env.get_observation()
    env.step(action=first_legal_move(first))
    assert "books by seat" in capsys.readouterr().out
    assert twin.get_observation()[1] == first != env.get_observation()[1]
    env.reset(num_players=2, seed=0)
    assert env.get_observation()[1] == first
