import pytest


@pytest.fixture(autouse=True)
def _no_pictures(monkeypatch):
    """Drawing a learning curve takes longer than a small run does."""
    monkeypatch.setattr("authors_training.recorder.learning_curve", lambda *_: b"")
