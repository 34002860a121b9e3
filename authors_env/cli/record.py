"""`authors record`: write an agent's decisions as a Minari dataset."""

import argparse

from authors_env.cli.measuring import AGENT_HELP
from authors_env.cli.options import add_rules_flags, chosen_rules
from authors_env.observation.layout import LEVELS

_PASSED_ON = (
    "games", "seed", "partner", "seat", "sample", "trust_pickle", "trust_code",
    "observation", "history_length", "recall", "reward",
)  # fmt: skip


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    add = parser.add_argument
    add("agent", metavar="AGENT", help=AGENT_HELP)
    add("--dataset", required=True, metavar="ID", help="its name for Minari, like authors/closer-v0")
    add("--against", action="append", metavar="AGENT", help="fills the other seats; repeat it to mix (default: closer)")
    add("--partner", action="append", metavar="AGENT", help="in Literature, the teammates (default: as --against)")
    add_rules_flags(parser)
    add("--games", metavar="N", help="games, one episode each (default: 1000)")
    add("--seed", metavar="S", help="fixes the deals and the agents' random choices (default: 0)")
    add("--seat", metavar="N", help="the agent's seat (default: drawn for each game)")
    add("--observation", metavar="LEVEL", help=f"what the dataset holds: {', '.join(LEVELS)} (default: belief)")
    add("--history-length", metavar="N", help="events in each observation (default: 16)")
    add("--recall", action="store_const", const=True, help="add the hand as dealt and the seat's own draws")
    add("--reward", metavar="KIND", help="win or books (default: win)")
    add("--sample", action="store_const", const=True, help="a network as AGENT draws its moves")
    add("--trust-pickle", action="store_true", help="load .zip saves, which can run any code")
    add("--trust-code", action="store_true", help="run the network code that a checkpoint names")


def run(arguments: argparse.Namespace) -> int:
    """Record the dataset, and say where it is."""
    from authors_env.agents.names import own_rules
    from authors_env.envs.dataset import record

    against = arguments.against or ["closer"]
    default = None if arguments.game else own_rules([arguments.agent, *against, *(arguments.partner or ())])
    given = {name: value for name in _PASSED_ON if (value := getattr(arguments, name)) is not None}
    dataset = record(arguments.agent, arguments.dataset, against, chosen_rules(arguments, default), **given)
    print(
        f"Saved {dataset.total_steps:,} decisions from {dataset.total_episodes:,} games "
        f"({dataset.storage.metadata['dataset_size']:,.1f} MB) in {dataset.storage.data_path.parent}\n"
        f"Open it with minari.load_dataset({dataset.id!r})"
    )
    return 0
