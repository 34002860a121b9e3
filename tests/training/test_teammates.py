import copy
import math

import pytest
import torch

from authors_env import Game, Rules, make_agent
from authors_env.networks.checkpoint import untrained
from authors_env.networks.features import CERTAIN, describe
from authors_env.networks.planes import split_observation
from authors_env.networks.spec import NetworkSpec
from authors_env.networks.teammates import describe_team

pytestmark = pytest.mark.usefixtures("as_in_a_run")


def seen_on_turn(game):
    view = game.view(game.turn)
    return torch.as_tensor(view.observation())[None], torch.as_tensor(view.action_mask()).bool()[None]


def read(game):
    """The observation's beliefs as [seat, card], the common features, and the team's."""
    (observation, mask), spec = seen_on_turn(game), NetworkSpec(game.rules)
    planes = split_observation(spec, observation)
    common = describe(spec, planes, mask)
    beliefs = (planes.parts[name][..., 0] for name in ("belief", "table_belief"))
    return *beliefs, common, describe_team(spec, planes, common)


def positions(players):
    game = Game(Rules("literature", players=players), seed=2)
    closer = make_agent("closer", game.rules, seed=0)
    while not game.over:
        yield game
        game.play(closer.act(game.view(game.turn)))


@pytest.mark.parametrize("players", [4, 6])
def test_teammates_and_asks_are_what_the_beliefs_say(players):
    sure_claims = 0
    for game in positions(players):
        belief, public, common, team = read(game)
        ours = belief[:players:2].view(players // 2, -1, 6)[:, common.book_number]
        sizes = [len(game.hand((game.turn + seat) % players)) for seat in range(2, players, 2)]
        torch.testing.assert_close(team.teammates[0], ours[1:].sum(2) / 3)
        assert (10 * team.teammates[-1, :, 0]).round().tolist() == sizes
        assert team.books[3].bool().tolist() == (ours.amax(0).prod(1) >= CERTAIN).tolist()
        sure_claims += int(team.books[3].sum())
        cards = common.ask_place % 48
        torch.testing.assert_close(team.asks, torch.stack([public[0, cards], belief[2:players:2, cards].amax(0)]))
    assert sure_claims


def test_an_open_claim_shows_its_book_and_the_chance_of_the_holders_named():
    generator, chances = torch.Generator().manual_seed(0), set()
    for game in [copy.deepcopy(each) for each in positions(6) if not each.view(each.turn).open_claim][::4]:
        belief, _, common, team = read(game)
        assert not team.books[:2].any()
        ours = belief[:6].view(6, -1, 6) * torch.tensor([1, 0] * 3)[:, None, None]
        book = int(ours.amax(0).prod(1).argmax())
        if (claim := f"claim {game.rules.deck.books[book]}") not in game.view(game.turn).legal_moves():
            continue
        claimer = game.turn
        game.play(claim)
        while not game.over and (naming := game.view(claimer).open_claim):
            _, _, common, team = read(game)
            expected = math.prod(
                float(ours[:, book, card].max() if holder is None else ours[(holder - claimer) % 6, book, card])
                for card, holder in enumerate(naming.holders)
            )
            claimed = (common.book_number == book).float()
            torch.testing.assert_close(team.books[:2], torch.stack([claimed, claimed * expected]))
            chances.add(math.ceil(expected) + math.floor(expected + 1e-4))
            game.play_action(int(seen_on_turn(game)[1].float().multinomial(1, generator=generator)))
    assert chances == {0, 1, 2}  # no chance, some chance, and certain


@pytest.mark.parametrize("read_team", [False, True])
def test_only_a_network_that_reads_its_team_values_a_claim_as_it_opens(read_team):
    game = Game("literature", seed=2)
    network = untrained(game.rules, "deep-cards", {"read_team": read_team}).network
    before = network(*seen_on_turn(game))[1]
    game.play("claim low-C")
    assert bool((network(*seen_on_turn(game))[1] - before).abs() > 1e-5) == read_team
