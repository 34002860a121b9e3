"""Turns a config of format 1 into one of today's."""

from collections.abc import Mapping
from typing import Any

from authors_env.errors import AuthorsError
from authors_env.networks.factory import STORED_NETWORK
from authors_env.support.values import whole

_SIZES = {"network.width": 64, "network.action_width": 32, "network.depth": 0}
# With their defaults, which a run's own config spells out.
_RETIRED = {
    "self_play.critic_sees_hands": False,
    "self_play.predict_holders": 0,
    "self_play.precision": "float32",
    "lookahead.blocks": 2,
    "lookahead.lessons": 0.4,
    "lookahead.branches": 0,
    "lookahead.remove_luck": False,
    "lookahead.revision": 1,
    "lookahead.unread": 0.125,
    "lookahead.keep_strategist": False,
}
FORMAT_1_KEYS = (*_SIZES, *_RETIRED)


def is_format_1(values: Mapping[str, Any]) -> bool:
    """Whether these dotted keys are of format 1, which a config did not have to state."""
    old_keys = [key for key in FORMAT_1_KEYS if key in values]
    if "format" not in values:
        return bool(old_keys)
    stated = whole("format", values["format"])
    if old_keys and stated != 1:
        hint = "; a network's sizes go in [network.options]" if old_keys[0] in _SIZES else ""
        raise AuthorsError(f"{old_keys[0]} is a key of format 1, and this is format {stated}{hint}")
    return stated == 1


def migrate(values: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Return today's dotted keys for those of format 1, and a phrase for each change."""
    new = {key: value for key, value in values.items() if key not in FORMAT_1_KEYS}
    changes = []
    if "network.name" not in values:
        sizes = {key.removeprefix("network."): whole(key, values.get(key, size)) for key, size in _SIZES.items()}
        new["network.name"] = STORED_NETWORK
        new["network.options"] = sizes | values.get("network.options", {})
        changes.append(f"its network is {STORED_NETWORK!r}, with its sizes as network.options")
    if str(values.get("start_from")).lower() == "champion":
        new["start_from"] = "champion-v0"
        changes.append("start_from is 'champion-v0'")
    new["retired"] = {key: values[key] for key, default in _RETIRED.items() if values.get(key, default) != default}
    if new["retired"]:
        changes.append(f"no trainer reads {', '.join(new['retired'])} any more")
    return new, changes
