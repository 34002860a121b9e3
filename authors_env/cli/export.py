"""`authors export`: write a network as an ONNX file."""

import argparse

from authors_env.cli.options import add_rules_flags, chosen_rules
from authors_env.errors import AuthorsError, require


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    add = parser.add_argument
    add("agent", metavar="AGENT", help="FILE.safetensors, a run's folder, or champion")
    add("file", metavar="FILE.onnx", help="the file to write")
    add_rules_flags(parser)
    add("--trust-code", action="store_true", help="run the network code that the checkpoint names")
    add("--overwrite", action="store_true", help="replace FILE.onnx if it exists")


def run(arguments: argparse.Namespace) -> int:
    """Export the agent that the `arguments` name, and return the exit status."""
    from authors_env.agents.names import make_agent, own_rules
    from authors_env.agents.specs import PICKLE, read_spec

    if not arguments.file.lower().endswith(".onnx"):
        raise AuthorsError(f"the file to write must end in .onnx, and {arguments.file} does not")
    if str(read_spec(arguments.agent).target).lower().endswith(PICKLE):
        raise AuthorsError(f"{arguments.agent}: make it a checkpoint first, with authors_env.save_checkpoint")
    require("torch", "export", "exporting to ONNX")
    from authors_env.networks.export import export_onnx

    rules = chosen_rules(arguments, None if arguments.game else own_rules([arguments.agent]))
    agent = make_agent(arguments.agent, rules, 0, trust_code=arguments.trust_code)
    if not (checkpoint := getattr(agent, "checkpoint", None)):
        raise AuthorsError(f"{agent.name} is not a network; give a .safetensors checkpoint or a run's folder")
    print(f"Saved {export_onnx(checkpoint, arguments.file, rules, overwrite=arguments.overwrite)}, for {rules}")
    return 0
