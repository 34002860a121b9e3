"""The routes of the table and of the replay viewer."""

import secrets
import sys
import threading
from collections.abc import Callable
from typing import Any

from flask import Flask, Response, abort, redirect, request

from authors_env.errors import AuthorsError, IllegalMove
from authors_env.play.review import Review
from authors_env.play.scene import scene_of
from authors_env.play.server import guarded_app, json_fields
from authors_env.play.sitting import Sitting
from authors_env.replay import replay_text

Reply = dict[str, Any] | tuple[dict[str, Any], int]


class _Table:
    """A sitting behind a lock. Its `moment` changes with every move, and a request must name the current one."""

    def __init__(self, sitting: Sitting) -> None:
        self._sitting, self._lock = sitting, threading.Lock()
        self._run, self._changes = secrets.token_hex(4), 0
        self._review: Review | None = None

    @property
    def _moment(self) -> str:
        return f"{self._run}-{self._changes}"

    def _scene(self) -> dict[str, Any]:
        return {**scene_of(self._sitting.view, self._sitting.names, playing=True), "moment": self._moment}

    def _change(self, action: Callable[[dict[str, Any]], None]) -> Reply:
        fields = json_fields()
        with self._lock:
            if fields.get("moment") != self._moment:
                return {"error": "The game has moved on, so that was not played.", "scene": self._scene()}, 409
            try:
                action(fields)
            except AuthorsError as error:
                return {"error": str(error), "scene": self._scene()}, 422
            self._changes, self._review = self._changes + 1, None
            if self._sitting.game.over:
                self._sitting.save()
            return {"scene": self._scene()}

    def _let_agent_move(self, _fields: dict[str, Any]) -> None:
        sitting = self._sitting
        if sitting.game.over or sitting.my_turn:
            raise IllegalMove("no agent is on turn")
        try:
            sitting.advance()
        except AuthorsError as error:
            # The reason may name the agent's cards, so it stays out of the page.
            print(f"authors: {error}", file=sys.stderr)
            abort(500, f"The agent in seat {sitting.game.turn} failed to move. The terminal says why.")

    def _require_over(self) -> None:
        if not self._sitting.game.over:
            abort(409, "A replay shows every hand, so it is offered once the game is over.")

    def look(self) -> Reply:
        with self._lock:
            return {"scene": self._scene()}

    def move(self) -> Reply:
        return self._change(lambda fields: self._sitting.play(fields.get("move")))

    def advance(self) -> Reply:
        return self._change(self._let_agent_move)

    def again(self) -> Reply:
        return self._change(lambda _fields: self._sitting.deal_again())

    def hint(self) -> Reply:
        with self._lock:
            return {"hint": vars(self._sitting.hint()) if self._sitting.my_turn else None, "moment": self._moment}

    def replay_file(self) -> Response:
        with self._lock:
            self._require_over()
            text = replay_text(self._sitting.game, names=self._sitting.names)
        download = {"Content-Disposition": f"attachment; filename={self._sitting.rules.game}-replay.json"}
        return Response(text, headers=download, mimetype="application/json")

    def frame(self) -> Reply:
        with self._lock:
            self._require_over()
            self._review = self._review or self._sitting.review()
            return {**_asked_frame(self._review), "from_table": True}


def _asked_frame(review: Review) -> dict[str, Any]:
    return review.frame(request.args.get("step", 0), request.args.get("seat", 0))


def _app_with_viewer(frame: Callable[[], Reply]) -> Flask:
    app = guarded_app()
    app.add_url_rule("/replay", "viewer_page", lambda: app.send_static_file("index.html"))
    app.get("/api/frame")(frame)
    return app


def table_app(sitting: Sitting) -> Flask:
    table = _Table(sitting)
    app = _app_with_viewer(table.frame)
    app.add_url_rule("/", "table_page", lambda: app.send_static_file("index.html"))
    app.get("/api/table")(table.look)
    app.get("/api/hint")(table.hint)
    app.get("/api/replay-file")(table.replay_file)
    app.post("/api/move")(table.move)
    app.post("/api/advance")(table.advance)
    app.post("/api/again")(table.again)
    return app


def viewer_app(review: Review) -> Flask:
    lock = threading.Lock()

    def frame() -> Reply:
        with lock:
            return {**_asked_frame(review), "from_table": False}

    app = _app_with_viewer(frame)
    app.add_url_rule("/", "table_page", lambda: redirect("/replay"))
    return app
