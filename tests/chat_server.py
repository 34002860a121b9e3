"""A local OpenAI-compatible server, whose answers a test scripts."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

PROMPT_TOKENS, COMPLETION_TOKENS = 100, 7


class Response(NamedTuple):
    """An answer other than a plain reply. With `missing` bytes, the connection drops before the body's end."""

    body: object
    status: int = 200
    missing: int = 0


def completion(text, finish_reason="stop"):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": PROMPT_TOKENS, "completion_tokens": COMPLETION_TOKENS}
    return Response({"object": "chat.completion", "choices": [choice], "usage": usage})


def failure(status, message):
    return Response({"error": {"message": message}}, status)


def legal_moves(prompt):
    """The moves in a prompt that lists them."""
    return prompt.partition("Your legal moves: ")[2].partition(".")[0].split(", ")


def first_legal_move(prompt):
    return f"Move: {legal_moves(prompt)[0]}"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # the client may have stopped waiting
            super().handle()

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({**request, "path": self.path, "authorization": self.headers["Authorization"]})
        answer = self.server.respond(request["messages"][-1]["content"])
        body, status, missing = answer if isinstance(answer, Response) else completion(answer)
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.close_connection = bool(missing)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data) + missing))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class ChatServer(ThreadingHTTPServer):
    """Serves within a `with` block. `respond(prompt)` gives a reply's text or a `Response`."""

    request_queue_size = 128
    block_on_close = False

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
