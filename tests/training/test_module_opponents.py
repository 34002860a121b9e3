"""A module that was built for another observation than the default can be an opponent."""

import pytest
from small_networks import Flat

from authors_env import AuthorsError, BatchEnv, Rules, make_agent, mixture, network_spec

RULES = Rules.preset("authors", players=3, ranks=4)
SPEC = network_spec(RULES, history_length=0)


@pytest.mark.parametrize("seated", [lambda agent: agent, lambda agent: mixture([agent, "closer"])])
def test_the_refusal_names_two_ways_that_work(seated):
    def play(agent):
        BatchEnv(RULES, num_envs=4, seed=0, opponents=seated(agent), history_length=0).reset()

    module = Flat(SPEC)
    with pytest.raises(AuthorsError, match=r"make_agent\(module, rules, \.\.\.\).*self\.spec"):
        play(module)
    play(make_agent(module, RULES, history_length=0))
    module.spec = SPEC
    play(module)
