import pytest

from authors_env.networks.threads import one_thread


@pytest.fixture
def as_in_a_run():
    """For tests that call a network, a learner or an optimiser directly. A run gives those one torch thread."""
    with one_thread():
        yield


@pytest.fixture(autouse=True)
def _no_pictures(monkeypatch):
    """Drawing a learning curve takes longer than a small run does."""
    monkeypatch.setattr("authors_training.recorder.learning_curve", lambda *_: b"")
