"""A Flask app that answers this computer's own pages only, and the loop that serves it."""

import contextlib
import logging
import mimetypes
import socket
import sys
import threading
import webbrowser

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, make_server

from authors_env.errors import AuthorsError

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 8452
MAX_REQUEST_BYTES = 1024
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _refuse_strangers() -> None:
    # Any port will do, since a tunnel may change it. The name is what DNS rebinding cannot fake.
    if request.headers.get("Host", "").lower().partition(":")[0] not in (LOOPBACK, "localhost"):
        abort(403, f"this table answers only as {LOOPBACK} or localhost")
    follows_link = request.method == "GET" and request.endpoint in ("table_page", "start_page", "viewer_page")
    site = request.headers.get("Sec-Fetch-Site", "none")
    if request.origin not in (None, f"http://{request.host}") or not (site in ("same-origin", "none") or follows_link):
        abort(403, "this table answers only its own page")
    if max(request.content_length or 0, len(request.query_string)) > MAX_REQUEST_BYTES:
        abort(413, f"a request may have at most {MAX_REQUEST_BYTES:,} bytes")


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def guarded_app() -> Flask:
    """An app with the static files and the guards. Every refusal is JSON with an `error`."""
    # Windows may have another type on record, and browsers run modules of this type only.
    mimetypes.add_type("text/javascript", ".js")
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    app.before_request(_refuse_strangers)
    app.after_request(_with_headers)
    app.register_error_handler(HTTPException, lambda error: ({"error": error.description}, error.code))
    app.register_error_handler(AuthorsError, lambda error: ({"error": str(error)}, 422))
    return app


def json_fields() -> dict[str, object]:
    """The JSON object in the body of the present request."""
    try:
        fields = request.get_json()
    except RecursionError:
        fields = None
    if not isinstance(fields, dict):
        abort(400, "the body must be a JSON object")
    return fields


def _listener(port: int | None) -> socket.socket:
    wanted = DEFAULT_PORT if port is None else port
    try:
        return socket.create_server((LOOPBACK, wanted))
    except OSError as error:
        problem = f"port {wanted} is {'not open to this user' if isinstance(error, PermissionError) else 'busy'}"
    if port is not None:
        raise AuthorsError(f"{problem}; choose another with --port, or let --port 0 find a free one")
    print(f"authors: {problem}, so another is used", file=sys.stderr)
    return _listener(0)


def bound_server(app: Flask, port: int | None) -> BaseWSGIServer:
    """A server for `app` on a `port` of loopback. 0 takes any free port, and None prefers the default one."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    # Werkzeug exits the process on a busy port, so the socket is bound here.
    with _listener(port) as listener:
        return make_server(LOOPBACK, listener.getsockname()[1], app, threaded=True, fd=listener.fileno())


def serve(app: Flask, port: int | None, *, open_browser: bool) -> None:
    """Serve `app` on `port` until Ctrl+C. With `open_browser`, the page is opened too."""
    with bound_server(app, port) as server, contextlib.suppress(KeyboardInterrupt):
        address = f"http://{LOOPBACK}:{server.port}/"
        print(f"The table is at {address} (Ctrl+C closes it)", flush=True)
        if open_browser:
            # Some browsers do not return until they are closed, and they need the page before that.
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        server.serve_forever()
