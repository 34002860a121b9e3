import random
import tomllib
import tracemalloc
from pathlib import Path

import pytest

from authors_env import AuthorsError, Rules
from authors_env.cli.main import main
from authors_env.rules import PRESETS
from authors_training import load_config
from authors_training.config_file import MAX_CONFIG_BYTES, config_from, shipped_configs

CLEAN = 'steps = 1000000\n# é\n[rules]\ngame = "go-fish"\nplayers = 3\n[ppo]\nlearning_rate = 0.001\n'


def written(tmp_path, data, name="a config é.toml"):
    path = tmp_path / name
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


@pytest.mark.parametrize("name", shipped_configs())
def test_a_shipped_config_loads_by_name_and_survives_being_written(name):
    config = load_config(name)
    assert config_from(tomllib.loads(config.to_toml())) == config


def test_every_preset_has_a_quick_and_a_champion_config():
    for preset in PRESETS:
        assert load_config("quick" if preset == "authors" else f"quick-{preset}").rules == Rules(preset)
        champion = load_config(f"champion-{preset}")
        assert {rules.players for rules in champion.table_rules} <= set(PRESETS[preset].player_counts)
        assert not {"planner", "search"} & {*champion.env.opponents, champion.saving.check_against}


@pytest.mark.parametrize(
    "data",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        *(CLEAN.replace("go-fish", name) for name in ("Go Fish", "go_fish", "GoFish")),
        *(CLEAN.replace("1000000", count) for count in ("1e6", "1_000_000", '"1e6"')),
        CLEAN.replace("learning_rate", "Learning-Rate").replace("[ppo]", "[PPO]"),
    ],
)
def test_a_config_as_people_save_it_reads_as_the_clean_one(tmp_path, data):
    config = load_config(written(tmp_path, data))
    assert config == load_config(written(tmp_path, CLEAN, "clean.toml"))
    assert (config.steps, config.rules, config.ppo.learning_rate) == (10**6, Rules("go-fish", players=3), 0.001)


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    written(tmp_path, CLEAN, "mine.toml")
    assert load_config("~/mine.toml").rules.players == 3


@pytest.mark.parametrize(
    ("data", "named"),
    [
        ("stepz = 5", "did you mean 'steps'"),
        ("[ppo]\nlearning_rat = 1", "ppo.learning_rate"),
        ("learning_rate = 1", "ppo.learning_rate"),
        ("[pop]\nclip = 1", "did you mean 'ppo'"),
        ("steps = 5\nsteps = 6\n", "repeated.*steps"),
        ("steps = 5\nSteps = 6\n", "steps is given twice"),
        ('steps = "many"', "steps must be a whole number"),
        ("steps = -5", "steps must be"),
        ("steps = true", "steps must be"),
        ("[ppo]\nclip = nan", "ppo.clip"),
        ("[rules]\nplayers = 9", "players"),
        ("[env]\nopponents = []", "env.opponents"),
        ('[env]\nopponents = ["self"]', "self-play"),
        ("[self_play]\nsnapshots = 3", "self_play.snapshots does not apply"),
        ('trainer = "self-play"\n[self_play]\ntables = [8]', "self_play.tables"),
        ("# nothing\n", "empty"),
        ("format = 3", "format is 3"),
        (CLEAN.encode("cp1252"), "encoding"),
        ('[env]\nopponents = ["m.zip,Trust-Pickle=true"]', "--trust-code"),
        ("[env]\ngames = 171\n[ppo]\nrollout_steps = 3", "minibatch of one"),
        ('a = "' + '\\"' * 30_000, "not valid TOML"),
        ("a = " + "[" * 20_000, "nested"),
        ("a" + ".a" * 20_000 + " = 1", "nested"),
        ("#" * (MAX_CONFIG_BYTES + 1), "at most"),
        ('[env]\nopponents = ["os:getcwd"]', "--trust-code"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_a_bad_config_is_refused_with_the_file_and_the_cause(tmp_path, data, named):
    path = written(tmp_path, data)
    tracemalloc.start()
    with pytest.raises(AuthorsError, match=named) as refused:
        load_config(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert str(path) in str(refused.value)
    assert peak < 5_000_000


def test_overrides_may_leave_out_the_section_and_defaults_follow():
    overrides = {"game": "go-fish", "rules.players": "2", "epochs": "3", "opponents": "[closer, counter]"}
    config = load_config("quick", overrides)
    assert (config.rules.hand_size, config.ppo.epochs, config.env.opponents) == (7, 3, ("closer", "counter"))


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["quik"], "did you mean 'quick'"),
        (["quick", "--set", "stepz=3"], "did you mean 'steps'"),
        (["quick", "--set", "opponents=closr"], "did you mean 'closer'"),
        (["quick", "--set", "device=abacus"], "abacus"),
        (["x" * 300], "unknown config"),
        (["quick", "--resume"], "no run"),
    ],
)
def test_a_mistake_on_the_command_line_exits_2_and_leaves_no_folder(tmp_path, capsys, words, named):
    assert main(["train", *words, "--out", str(tmp_path / "run")]) == 2
    assert named in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_changing_the_trainer_drops_the_other_ones_section():
    assert "maskable_ppo" not in load_config("quick", {"trainer": "self-play"}).to_dict()


def test_damaged_configs_raise_only_our_errors(tmp_path):
    rng, clean, refused = random.Random(0), load_config("champion-authors").to_toml().encode(), 0
    for _ in range(600):
        data = bytearray(clean)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            junk = rng.choice([b"", b"[", b'"', b"\n", b"-", b"nan", b"e999", b"{a=1}", b"\xff", b"1979-05-27", b"."])
            data[at : at + rng.randint(0, 6)] = junk
        try:
            load_config(written(tmp_path, bytes(data)))
        except AuthorsError:
            refused += 1
    assert 300 < refused < 600


def test_the_stored_format_1_config_opens():
    config = load_config(Path(__file__).parents[1] / "data" / "run-v1" / "config.toml")
    assert (config.trainer, config.network.width) == ("self-play", 8)
