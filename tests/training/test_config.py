import random
import tomllib
import tracemalloc

import pytest
from small_runs import DATA

from authors_env import AuthorsError, Rules, load_checkpoint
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


def test_every_preset_has_a_quick_config():
    for preset in PRESETS:
        assert load_config("quick" if preset == "authors" else f"quick-{preset}").rules == Rules(preset)


def test_no_shipped_config_needs_migrating(capsys):
    assert "cards-v0" not in {load_config(name).network.name for name in shipped_configs()}
    assert not capsys.readouterr().err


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
        ("format = 4", "format is 4"),
        ("trust_code = true", "unknown key 'trust_code'"),
        ("format = 2\n[network]\nwidth = 8", r"format 1.*\[network.options\]"),
        ("steps = 0", "steps must be greater than or equal to 1, not 0"),
        ('[ppo]\noptimiser = "adm"', "ppo.optimiser.*did you mean 'adam'"),
        ("[env]\nopponents = [" + '"closer",' * 65 + "]", "at most 64 entries"),
        ('trainer = "imitation"', "needs imitation.teacher"),
        ('trainer = "imitation"\n[imitation]\nteacher = "os:getcwd"', "imitation.teacher.*--trust-code"),
        ('trainer = "self-play"\nhooks = "mine.py:Mine"', "hooks.*--trust-code"),
        ('hooks = "mine.py:Mine"', "hooks need trainer = 'self-play'.*callback"),
        ('start_from = "C:\\Users\\me"', "single quotes"),
        ('start_from = "runs\\new"', "single quotes"),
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
        (["quick", "--set", "check_against=counter."], "saving.check_against: counter."),
        (["quick", "--set", "options.widht=3"], "widht"),
        (["quick", "--set", "start_from=nowhere.safetensors"], "no such checkpoint"),
        (["quick", "--set", "network.name=mlp", "--set", f"start_from={DATA / 'run-v2'}"], "needs the network cards"),
        (["study", "--set", "hooks=nowhere.py:Mine"], "no such Python file"),
        (["study", "--set", "hooks=os:getcwd"], "subclass of authors_training.Hooks"),
        (["study", "--set", "trainer=imitation", "--set", "teacher=closr"], "did you mean 'closer'"),
    ],
)
@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_a_mistake_is_refused_by_the_run_and_the_dry_run_and_leaves_no_folder(tmp_path, capsys, words, named, flags):
    assert main(["train", *words, *flags, "--set", "games=16", "--out", str(tmp_path / "run")]) == 2
    assert named in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_changing_the_trainer_drops_the_other_ones_section():
    assert "maskable_ppo" not in load_config("quick", {"trainer": "self-play"}).to_dict()


def test_damaged_configs_raise_only_our_errors(tmp_path):
    rng, clean, refused = random.Random(0), load_config("league-authors").to_toml().encode(), 0
    for _ in range(300):
        data = bytearray(clean)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            junk = rng.choice([b"", b"[", b'"', b"\n", b"-", b"nan", b"e999", b"{a=1}", b"\xff", b"1979-05-27", b"."])
            data[at : at + rng.randint(0, 6)] = junk
        try:
            load_config(written(tmp_path, bytes(data)))
        except AuthorsError:
            refused += 1
    assert 150 < refused < 300


def test_a_dry_run_prints_a_config_that_reads_back(tmp_path, capsys):
    assert main(["train", "study", "--set", "recall=true", "--dry-run"]) == 0
    config = load_config(written(tmp_path, capsys.readouterr().out))
    assert config == load_config("study", {"env.recall": True})
    assert config.encoding.recall


def test_a_config_with_no_format_trains_todays_network(tmp_path, capsys):
    assert load_config(written(tmp_path, CLEAN)).network.name == "cards"
    assert not capsys.readouterr().err


@pytest.mark.parametrize("stated", ["format = 1", ""])
def test_a_format_1_config_is_migrated_with_a_line_that_says_how(tmp_path, capsys, stated):
    old = 'trainer = "self-play"\nstart_from = "champion"\n[network]\nwidth = 8\n[self_play]\npredict_holders = 10'
    config = load_config(written(tmp_path, f"{stated}\n{old}"))
    assert (config.network.name, config.network.options) == ("cards-v0", {"width": 8, "action_width": 32, "depth": 0})
    assert (config.start_from, config.retired) == ("champion-v0", {"self_play.predict_holders": 10})
    (line,) = capsys.readouterr().err.splitlines()
    assert all(word in line for word in ("format 1", "cards-v0", "champion-v0", "predict_holders"))
    assert load_config(written(tmp_path, config.to_toml())) == config
    assert not capsys.readouterr().err


def test_a_config_that_names_no_network_takes_that_of_its_start():
    config = load_config("quick", {"start_from": DATA / "run-v2"})
    assert config.network.options == {"width": 4, "action_width": 2}
    config = load_config("exploit", {"start_from": DATA / "checkpoint-v2.safetensors"})
    start = load_checkpoint(DATA / "checkpoint-v2.safetensors")
    assert (config.network.name, config.encoding) == ("cards-v0", start.encoding)


def test_refusing_an_untrusted_agent_does_not_repeat_its_options(tmp_path):
    (tmp_path / "a.toml").write_text('[env]\nopponents = ["llm:model,api_key=secret"]\n')
    with pytest.raises(AuthorsError, match="--trust-code") as refusal:
        load_config(tmp_path / "a.toml")
    assert "secret" not in str(refusal.value)
