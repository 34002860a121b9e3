"""Splits what people type for an agent into what it names and the options that follow."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from authors_env.errors import AuthorsError, brief
from authors_env.support.files import user_path
from authors_env.support.labels import printable

AGENTS = {
    "random": "asks at random",
    "greedy": "asks within the book of which it holds most; no memory",
    "forgetful": "as counter, from the last 8 events only",
    "counter": "makes the ask most likely to hit",
    "closer": "as counter, but weighs finishing the book and what the ask gives away",
    "search": "closer, improved by playing out sampled deals; option: samples",
    "planner": "a strong bot of another build, which no shipped network has trained against",
    "champion": "the latest shipped checkpoint for the rules; option: sample",
    "champion-v0": "the champion of release 0.1, which never changes; option: sample",
}
MAX_SPEC_LENGTH = 5000
CHECKPOINT, PICKLE = ".safetensors", ".zip"
FINAL = f"final{CHECKPOINT}"
_MODULE = re.compile(r"[\w.]+:[\w.]+")
_NAME_IN_FILE = re.compile(r"(?<=\.py):[\w.]+$", re.IGNORECASE)
# A path with commas that does not exist is known by how it ends.
_FILE = re.compile(r"(.*?(?:\.safetensors|\.zip|\.py:[\w.]+))\s*(?:,(.*))?", re.IGNORECASE | re.DOTALL)
PROGRAM, LANGUAGE_MODEL = "program:", "llm:"
# A command may hold commas too, so only these count as its options.
_PROGRAM_OPTION = re.compile(r",\s*(?:timeout|name)\s*=[^,\"']*$", re.IGNORECASE)


@dataclass(frozen=True)
class Command:
    """What follows `program:`. It is no `str`, so that nothing takes it for a path or a glob."""

    line: str


@dataclass(frozen=True)
class ModelName:
    """What follows `llm:`. It may hold slashes, colons and dots, and is still no path and no `module:name`."""

    name: str


@dataclass(frozen=True)
class Spec:
    """An agent as the user gave it, with its options split off.

    Attributes:
        target: A name or `module:name` as a `str`, a `Path`, a `Command`, a `ModelName`, or the user's own object.
        label: What results and error messages call the agent.
        options: The options that were typed after it, still as text.
    """

    target: object
    label: str
    options: dict[str, str] = field(default_factory=dict)


def _split(text: str) -> tuple[str, str]:
    """The target, and the text of the options. A path may hold commas, so the longest one that exists is taken."""
    for end in reversed([found.start() for found in re.finditer(",|$", text)]):
        head = text[:end].strip()
        path = _NAME_IN_FILE.sub("", head)
        if path and os.path.exists(user_path(path)):
            return head, text[end + 1 :]
    head, _, tail = (part.strip() for part in text.partition(","))
    is_name = head.lower() in AGENTS or _MODULE.fullmatch(head)
    if not is_name and (found := _FILE.fullmatch(text)):
        return found[1], found[2] or ""
    return head, tail


def _options(text: str, label: str) -> dict[str, str]:
    options: dict[str, str] = {}
    for pair in filter(str.strip, text.split(",")):
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not key or not equals:
            raise AuthorsError(
                f"{label}: options follow an agent as KEY=VALUE, like search,samples=64, not {brief(pair)}"
            )
        if key in options:
            raise AuthorsError(f"{label}: the option {key} is given twice")
        options[key] = value
    return options


def _program(text: str, label: str) -> Spec:
    line = text
    while found := _PROGRAM_OPTION.search(line):
        line = line[: found.start()]
    return Spec(Command(line.strip()), label, _options(text[len(line) :], label))


def _language_model(text: str) -> Spec:
    model, _, tail = (part.strip() for part in text.partition(","))
    # A key may have been typed among the options, so no message quotes them.
    label = printable(LANGUAGE_MODEL + model)
    try:
        return Spec(ModelName(model), label, _options(tail, label))
    except AuthorsError:
        raise AuthorsError(f"{label}: options follow as KEY=VALUE, each once, like {label},temperature=0") from None


def read_spec(agent: object) -> Spec:
    """Split `agent`, which is anything that `make_agent` takes, into its target and its options."""
    if isinstance(agent, Spec):
        return agent
    if isinstance(agent, os.PathLike):
        return Spec(user_path(agent), printable(os.fspath(agent)))
    if not isinstance(agent, str):
        names = [*(getattr(agent, field, None) for field in ("name", "__name__", "path")), type(agent).__name__]
        return Spec(agent, printable(next(str(name) for name in names if isinstance(name, str | Path) and name)))
    if len(agent) > MAX_SPEC_LENGTH or not agent.strip():
        raise AuthorsError(
            f"an agent is a name or a path of at most {MAX_SPEC_LENGTH:,} characters, not {brief(agent)}"
        )
    text = agent.strip()
    label = printable(text)
    if text.lower().startswith(PROGRAM):
        return _program(text[len(PROGRAM) :], label)
    if text.lower().startswith(LANGUAGE_MODEL):
        return _language_model(text[len(LANGUAGE_MODEL) :])
    head, tail = _split(text)
    is_file = Path(head).suffix.lower() in (CHECKPOINT, PICKLE)
    return Spec(user_path(head) if is_file else head, label, _options(tail, label))
