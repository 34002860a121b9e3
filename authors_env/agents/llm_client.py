"""Requests to an OpenAI-compatible server. The key stays in this module."""

import os
from collections.abc import Iterator
from functools import cached_property
from multiprocessing.pool import ThreadPool
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from authors_env.agents.user import AgentFailure
from authors_env.errors import AuthorsError, brief, require

if TYPE_CHECKING:
    import openai

_KEY_VARIABLE, _URL_VARIABLE = "OPENAI_API_KEY", "OPENAI_BASE_URL"
_SHORTEST_SECRET = 8  # a shorter key, like "none", is a stand-in, and blanking it would garble ordinary words
_CONNECT_TIMEOUT = 10  # seconds


class ServerFailure(AgentFailure):
    """A model's server is down, refuses the request or keeps failing.

    Its text ends with the server's own words, which may quote a prompt. `cause` is the text without them.
    """

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(f"{cause}: {detail}" if detail else cause)
        self.cause = cause


class Reply(NamedTuple):
    """A model's text, whether a limit on tokens cut it off, and the tokens that the server counted."""

    text: str
    cut_off: bool
    prompt_tokens: int
    completion_tokens: int


def _key() -> str:
    key = os.environ.get(_KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise AuthorsError(f"{_KEY_VARIABLE} holds a line break or another character that no key has")
    return key


def _checked_url(url: object) -> str:
    """The message never repeats the address, which may hold a secret."""
    try:
        parts = urlsplit(str(url).strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise AuthorsError(f"the server's address (url or {_URL_VARIABLE}) must look like http://127.0.0.1:8000/v1")
    if "@" in parts.netloc or parts.query:
        raise AuthorsError(f"the server's address may hold no password or query; put the key in {_KEY_VARIABLE}")
    return parts.geturl()


def _parsed(body: object) -> Reply | None:
    """The reply in a chat completion, or None if the body is not one."""
    match body:
        case {"choices": [{"message": dict(message)} as choice, *_], **rest}:
            text, finish = message.get("content") or "", choice.get("finish_reason")
            if isinstance(text, str) and finish not in ("error", "abort"):
                return Reply(text, finish == "length", *_token_counts(rest.get("usage")))
    return None


def _token_counts(usage: object) -> tuple[int, int]:
    match usage:
        case {"prompt_tokens": int(sent), "completion_tokens": int(received)}:
            return sent, received
    return 0, 0


class ChatClient:
    """Gets one model's replies. Its pickle holds no key.

    Args:
        model: The model's name at the server.
        url: The server's address. With None it is that of OPENAI_BASE_URL, or else OpenAI's.
        temperature: None leaves it to the server.
        max_tokens: The longest reply. None leaves it to the server.
        concurrency: The most requests that are open at once.
        timeout: The seconds to wait for a reply.
        retries: How often a request that fails is sent again.
    """

    def __init__(
        self,
        model: str,
        url: str | None,
        *,
        temperature: float | None,
        max_tokens: int | None,
        concurrency: int,
        timeout: float,
        retries: int,
    ) -> None:
        require("openai", "llm", "a language model")
        url = (os.environ.get(_URL_VARIABLE) or None) if url is None else url
        if not _key() and url is None:
            raise AuthorsError(f"set {_KEY_VARIABLE}, or name a server with the option url or with {_URL_VARIABLE}")
        self._url = _checked_url("https://api.openai.com/v1" if url is None else url)
        self._model = model
        self._concurrency = concurrency
        self._timeout = timeout
        self._retries = retries
        # OpenAI's reasoning models refuse the older name, and many other servers ignore the newer one.
        limit = "max_completion_tokens" if urlsplit(self._url).hostname == "api.openai.com" else "max_tokens"
        settings = {"model": model, "temperature": temperature, limit: max_tokens}
        self._settings = {name: value for name, value in settings.items() if value is not None}

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_client"}

    @cached_property
    def _client(self) -> "openai.OpenAI":
        import openai

        timeout = openai.Timeout(self._timeout, connect=min(self._timeout, _CONNECT_TIMEOUT))
        # The library insists on a key, though local servers need none.
        return openai.OpenAI(api_key=_key() or "none", base_url=self._url, timeout=timeout, max_retries=self._retries)

    def close(self) -> None:
        """Close the connections. The next request opens new ones."""
        if client := vars(self).pop("_client", None):
            client.close()

    def replies(self, prompts: list[str]) -> Iterator[Reply]:
        """The reply to each prompt, in order. Raises `ServerFailure` at the first that the server does not give."""
        self._client  # noqa: B018 (made here, or each thread might make its own)
        # Unlike those of concurrent.futures, these threads do not make Ctrl-C wait for the open requests.
        with ThreadPool(min(self._concurrency, len(prompts))) as pool:
            yield from pool.imap(self._reply, prompts)

    def _reply(self, prompt: str) -> Reply:
        request: dict[str, object] = {**self._settings, "messages": [{"role": "user", "content": prompt}]}
        # The library retries a request that fails, but not one that succeeds with a body that is no completion.
        for _ in range(self._retries + 1):
            body = self._post(request)
            if reply := _parsed(body):
                return reply._replace(text=self._without_key(reply.text))
        raise self._failure("keeps answering with something that is no chat completion", body)

    def _post(self, request: dict[str, object]) -> object:
        import openai

        try:
            return self._client.post("/chat/completions", body=request, cast_to=object)
        except ValueError:
            return "invalid JSON"
        except openai.APITimeoutError:
            failure = self._failure(f"gave no answer within the timeout of {self._timeout:g} seconds")
        except openai.APIConnectionError as error:
            failure = self._failure("cannot be reached", error.__cause__)
        except openai.AuthenticationError:
            # What the server says here often quotes a part of the key.
            failure = self._failure(f"refuses the key in {_KEY_VARIABLE}" if _key() else f"wants {_KEY_VARIABLE} set")
        except openai.RateLimitError as error:
            failure = self._failure("keeps limiting the rate; lower concurrency, or check the quota", error.body)
        except openai.APIStatusError as error:
            failure = self._failure(f"answered with status {error.status_code}", error.body)
        # Raised out here, it carries no trace of the library's error, whose text may hold the key.
        raise failure

    def _without_key(self, text: str) -> str:
        key = self._client.api_key
        return text.replace(key, "[key]") if len(key) >= _SHORTEST_SECRET else text

    def _failure(self, what: str, said: object = None) -> ServerFailure:
        if isinstance(said, dict):
            said = said.get("message", said)
        detail = brief(self._without_key(str(said)), 300) if said else ""
        return ServerFailure(self._without_key(f"the server of llm:{self._model} at {self._url} {what}"), detail)
