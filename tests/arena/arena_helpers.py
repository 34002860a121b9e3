import csv
import hashlib
import json
import shutil
from pathlib import Path

from authors_env.arena import panel
from authors_env.networks.checkpoint import FORMAT
from authors_env.networks.tensor_file import read_tensor_file, write_tensor_file
from authors_env.support.seeds import stream_keys

DATA = Path(__file__).parents[1] / "data"
CHECKPOINT = DATA / "checkpoint-v1.safetensors"
VARYING = ("rules", "settings", "versions")  # their keys are options, config keys and libraries


def games_of(folder):
    with open(folder / "games.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def keys(stored):
    if isinstance(stored, list):
        return {key for item in stored for key in keys(item)}
    pairs = stored.items() if isinstance(stored, dict) else ()
    return {(key, *rest) for key, value in pairs for rest in {(), *keys(key not in VARYING and value)}}


def keeps_its_formats(folder, kind):
    """A program that read a report of any earlier version finds every key again. A new key needs a new version."""
    new = json.loads((folder / "results.json").read_text("utf-8"))
    first, second = (json.loads((DATA / f"{kind}-v{version}.json").read_text("utf-8")) for version in (1, 2))
    assert [(each["format"], each["version"]) for each in (first, second, new)] == [
        (f"authors-{kind}", version) for version in (1, 2, 2)
    ]
    assert keys(first) <= keys(new) == keys(second)
    return True


def deal_keys(seed, games, deal_set=0):
    return stream_keys(seed, f"arena deal/{deal_set}", range(games)).tolist()


def saved_with(path, scale=1.0, **training):
    """The stored small network, with its weights scaled and another record of its training."""
    tensors, description, _ = read_tensor_file(CHECKPOINT, "checkpoint", FORMAT)
    scaled = {name: tensor * scale for name, tensor in tensors.items()}
    write_tensor_file(path, "checkpoint", description["format"], scaled, description | {"training": training})
    return path


def use_a_small_gauntlet(monkeypatch, folder, games=8):
    """Few games, and stand-ins for the panel's networks at Authors."""
    folder.mkdir()
    shutil.copy(CHECKPOINT, folder / "authors-self-play.safetensors")
    saved_with(folder / "authors-sparring.safetensors", 0.9)
    pins = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.iterdir()}
    for name, value in (("FOLDER", folder), ("PINS", pins), ("GAMES", games)):
        monkeypatch.setattr(panel, name, value)
