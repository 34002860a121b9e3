import pytest


@pytest.fixture(autouse=True)
def no_outside_server(monkeypatch):
    """Whoever runs the tests may have a real key and address set."""
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
