"""Faults that have been reported against other card environments, tried on each of our forms."""

import copy
import warnings

import numpy as np
import pytest
from env_helpers import (
    ROWS,
    assert_same,
    bare,
    batched_forms,
    every_copy,
    every_form,
    every_preset,
    pick,
    replacing,
    single_forms,
    started,
    states,
)

from authors_env import AuthorsError, IllegalMove, MalformedMove, Rules, observation_layout, state_layout


@every_preset
@every_form
@every_copy
def test_a_copy_made_in_mid_game_goes_on_identically_and_apart(form, game, clone):
    first = started(form, game, max_asks=30, reward="books")
    first.random_steps(4)
    second, before = clone(first), states(first)
    ahead = first.random_steps(45, seed=1)
    assert_same(states(second), before)
    assert_same(second.random_steps(45, seed=1), ahead)


@every_preset
@every_form
def test_what_the_caller_keeps_never_changes(form, game):
    made, rng = form(game, max_asks=15, reward="books"), np.random.default_rng(0)
    kept = [made.reset(0)]
    copies = [copy.deepcopy(kept[0])]
    for _ in range(25):
        kept.append(made.step(pick(made.mask, rng)))
        copies.append(copy.deepcopy(kept[-1]))
    made.reset(1)
    assert_same(kept, copies)


@every_preset
@single_forms
def test_a_refused_action_is_as_if_it_had_not_happened(form, game):
    made, control = (started(form, game, on_illegal="raise") for _ in range(2))

    def refuse_everything():
        for action in (made.mask.argmin(), -1, len(made.mask), 10**30, None, 1.5, "3", True, [0, 1]):
            with pytest.raises(IllegalMove):
                made.step(action)

    refuse_everything()
    assert_same(made.random_steps(5), control.random_steps(5))
    refuse_everything()
    assert_same(made.reset(42), form(game, on_illegal="raise").reset(42))
    control.reset(42)
    assert_same(made.random_steps(5), control.random_steps(5))


@every_preset
@single_forms
def test_numpy_integers_and_arrays_without_dimensions_are_actions(form, game):
    made, control = (started(form, game, on_illegal="raise") for _ in range(2))
    for kind in (np.int64, np.int32, np.uint16, np.array):
        action = int(made.mask.argmax())
        assert_same(made.step(kind(action)), control.step(action))


@single_forms
def test_a_masked_action_names_its_rule(form):
    made = form("authors", on_illegal="raise", **({"seat": 0} if form.__name__ == "OneSeat" else {}))
    made.reset(0)
    held = Rules.preset("authors").deck.cards.index(made.env.unwrapped.game.hand(0)[0])
    with pytest.raises(IllegalMove, match=r"seat 0 .*ask 1 .*hold"):
        made.step(held)


@every_preset
@batched_forms
def test_one_illegal_action_in_a_batch_names_its_env_and_moves_no_game(form, game):
    made, control = (started(form, game, on_illegal="raise") for _ in range(2))
    legal = made.mask.argmax(axis=1).tolist()
    for action in (int(made.mask[2].argmin()), -1, made.mask.shape[1], 10**30, None, 1.5):
        with pytest.raises(IllegalMove, match=r"^env 2: "):
            made.step([*legal[:2], action])
    for actions in (legal[:2], [legal], None, [legal, 1, 2]):
        with pytest.raises(MalformedMove):
            made.step(actions)
    assert_same(states(made), states(control))
    assert_same(made.random_steps(5), control.random_steps(5))


def flags(given):
    """Every `illegal_action` in the dicts of a step's results."""
    if isinstance(given, dict):
        own = np.ravel(given.get("illegal_action", [])).tolist()
        return own + flags(list(given.values()))
    return [flag for part in given for flag in flags(part)] if isinstance(given, list | tuple) else []


@every_preset
@every_form
def test_a_masked_action_is_replaced_by_a_seeded_one_with_a_single_warning(form, game):
    runs = []
    for _ in range(2):
        made = started(form, game, on_illegal="replace")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            runs.append([made.step(made.mask.argmin(axis=-1)) for _ in range(3)])
        assert ["replaced" in str(warning.message) for warning in caught] == [True]
    assert_same(*runs)
    assert any(runs[0][0][-1] if form.__name__ == "Batch" else flags(runs[0][0]))
    assert not any(flags(started(form, game, on_illegal="replace").random_steps(3)))
    with pytest.raises(MalformedMove):
        made.step([-1] * ROWS if form.batched else -1)


@every_preset
@every_form
def test_options_still_apply_after_a_seeded_reset(form, game):
    options = {"players": 8 if game == "literature" else 5, "max_asks": 7, "target_books": 3}
    keywords = {**options, "reward": "books", "observation": "history", "history_length": 3}
    made = started(form, game, seed=1, **keywords)
    made.random_steps(9)
    fresh = form(game, **keywords)
    assert_same(made.reset(5), fresh.reset(5))
    assert_same(made.random_steps(20), fresh.random_steps(20))
    settings = bare(made).settings
    assert (settings.rules, settings.book_weight) == (Rules.preset(game, **options), 1)
    assert "totals" in observation_layout(settings.rules, **vars(settings.encoding))


@every_form
def test_recall_appends_its_parts_in_every_form(form):
    def first_vector(**keywords):
        seen = form("go-fish", **keywords).reset(0)
        while not isinstance(seen, np.ndarray):
            seen = next(iter(seen.values() if isinstance(seen, dict) else seen))
        return np.atleast_2d(seen)[0]

    plain, recalling = first_vector(), first_vector(recall=True)
    assert_same(recalling[: len(plain)], plain)
    assert recalling[observation_layout("go-fish", recall=True)["dealt"].slice].sum() == Rules("go-fish").hand_size


@every_form
def test_an_unseeded_reset_goes_on_from_the_seed(form):
    first, second = started(form, "authors"), started(form, "authors")
    before = states(first)
    assert_same(first.reset(), second.reset())
    assert not np.array_equal(states(first), before)
    assert not np.array_equal(states(started(form, "authors", None)), states(started(form, "authors", None)))


@every_preset
@batched_forms
@replacing
def test_batches_seeded_0_and_1_have_no_deal_in_common(form, game):
    keywords = {} if form.__name__ == "Batch" else {"seat": 0}
    hands, deals = state_layout(game)["hands"].slice, []
    for seed in (0, 1):
        made = started(form, game, seed, num_envs=32, **keywords)
        for _ in range(4):
            deals += [state[hands].tobytes() for state in states(made)]
            made.reset()
    assert len(set(deals)) == len(deals) == 256


@every_preset
@every_form
def test_a_given_deck_is_dealt_and_other_options_are_ignored(form, game):
    rules = Rules.preset(game)
    deck = np.random.default_rng(0).permutation(rules.deck.cards).tolist()
    made = form(game, **({"seat": 0} if form.__name__ in ("OneSeat", "Vector", "Sb3") else {}))
    made.reset(0, {"deck": [card.lower() for card in deck], "colour": "green"})
    for state in states(made):
        held = np.flatnonzero(state[: len(deck)])
        assert {rules.deck.cards[card] for card in held} == set(deck[: len(deck) - rules.stock_size : rules.players])
    with pytest.raises(AuthorsError, match="deck"):
        made.reset(0, {"deck": deck[1:]})


ENDS_AT_THE_DEAL = {"players": 3, "ranks": 2, "suits": 2, "end_on_empty_hand": True}


@every_form
def test_reset_deals_again_when_a_game_is_over_at_the_deal(form):
    made = form("authors", **ENDS_AT_THE_DEAL)
    for seed in range(30):
        made.reset(seed)
        assert made.mask.any(axis=-1).all()
    with pytest.raises(AuthorsError, match="with this deck the game is over before"):
        made.reset(0, {"deck": ["2C", "3C", "3D", "2D"]})
    made.reset(0)
    made.random_steps(5)


@every_form
def test_a_step_before_the_first_reset_is_refused(form):
    made = form("authors")
    made.mover, made.env = "player_0", bare(made)
    with pytest.raises(AuthorsError, match=r"call reset\(\) first"):
        made.step([0] * ROWS if form.batched else 0)


@every_form
@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"plyers": 4}, "did you mean 'players'"),
        ({"players": 9}, "players"),
        ({"reward": "wins"}, "did you mean 'win'"),
        ({"observation": "pixels"}, "observation"),
        ({"history_length": 513}, "history_length"),
        ({"on_illegal": "ignore"}, "on_illegal"),
        ({"version": 1}, "version 1 does not exist"),
    ],
)
def test_a_wrong_keyword_is_named(form, keywords, message):
    with pytest.raises(AuthorsError, match=message):
        form("authors", **keywords)


@batched_forms
def test_a_batch_too_large_for_memory_is_refused(form):
    with pytest.raises(AuthorsError, match="GiB of memory"):
        form("authors", num_envs=10**11)


@every_preset
@batched_forms
def test_the_thread_count_changes_no_result(form, game):
    keywords = {"num_envs": 400, "max_asks": 6, "observation": "knowledge", "reward": "books"}
    runs = [started(form, game, threads=threads, **keywords) for threads in (1, 3)]
    for _ in range(8):
        for made in runs:
            made.step(made.mask.argmax(axis=1))
        assert_same(*map(states, runs))
        assert_same(*(made.mask for made in runs))


@batched_forms
def test_reused_buffers_hold_the_same_results(form):
    reusing, control = (started(form, "authors", max_asks=12, reuse_buffers=reuse) for reuse in (True, False))
    assert_same(reusing.random_steps(20), control.random_steps(20))
    observations = []
    for _ in range(3):
        given = reusing.step(reusing.mask.argmax(axis=1))[0]
        observations.append(given[0] if isinstance(given, tuple) else given)
    assert np.shares_memory(observations[0], observations[2])
    # SB3 reads an observation after the step that follows it.
    assert np.shares_memory(observations[0], observations[1]) == (form.__name__ != "Sb3")


@every_form
def test_text_rendering_shows_one_hand(form):
    made = started(form, "authors", render_mode="ansi")
    made.random_steps(2)
    text = made.env.render()
    text = text[0] if isinstance(text, tuple) else text
    seat, hand = int(text.split("as seat ")[1][0]), text.split("hand: ")[1].split("\n")[0].split()
    cards = Rules.preset("authors").deck.cards
    assert hand == [cards[card] for card in np.flatnonzero(states(made)[0, 52 * seat : 52 * (seat + 1)])]
