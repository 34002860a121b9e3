"""Whole games with a real small model behind a real OpenAI-compatible server. `make test-integrations` runs them."""

import json
import os
import shutil
import socket
import subprocess
import sysconfig
import time

import pytest

from authors_env import Rules, evaluate

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
STARTUP_SECONDS = 600  # the first run downloads the model
pytestmark = pytest.mark.slow


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def url(tmp_path, monkeypatch):
    """The address of `transformers serve`, which runs for the length of the test."""
    pytest.importorskip("openai")
    program = shutil.which("transformers", path=os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]))
    if not program:
        pytest.skip("transformers is not installed; `make test-integrations` installs it")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --device cpu --dtype float32".split()
    output = tmp_path / "server.txt"
    with (
        output.open("wb") as file,
        subprocess.Popen([program, "serve", MODEL, *options], stdout=file, stderr=file) as server,
    ):
        try:
            deadline = time.monotonic() + STARTUP_SECONDS
            while not is_listening(port):
                assert server.poll() is None, output.read_text(errors="replace")[-4000:]
                assert time.monotonic() < deadline, "the server did not start"
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def test_a_real_model_plays_whole_games(url, tmp_path):
    log = tmp_path / "replies.jsonl"
    rules = Rules.preset("go-fish", players=2, ranks=3, hand_size=3)
    agent = f"llm:{MODEL},url={url},temperature=0,max_tokens=24,retries=0,log={log}"
    [result] = evaluate(agent, against="random", game=rules, games=2)
    [usage] = result.usage.values()
    entries = [json.loads(line) for line in log.read_text(encoding="utf-8").splitlines()]
    print(*(f"{entry['messages'][1]['content']!r}: {entry['error'] or entry['move']}" for entry in entries), sep="\n")

    assert (result.games, result.truncated) == (2, 0)
    assert usage.requests == len(entries)
    assert usage.replaced == sum(entry["replaced"] for entry in entries)
    assert usage.moves == sum(entry["move"] is not None for entry in entries) > 0
    assert all(entry["messages"][1]["content"].strip() for entry in entries)
    assert usage.prompt_tokens > 300 * usage.requests
    assert 0 < usage.completion_tokens <= 24 * usage.requests
