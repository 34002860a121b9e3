"""The routes of the start page, the table and the replay viewer."""

import secrets
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from flask import Flask, Response, abort, redirect, request

from authors_env.errors import AuthorsError, IllegalMove
from authors_env.play.host import Host
from authors_env.play.menu import chosen_seating, menu_of
from authors_env.play.review import Review
from authors_env.play.scene import outline_of, scene_of
from authors_env.play.server import guarded_app, json_fields
from authors_env.play.sitting import Sitting
from authors_env.replay import replay_text
from authors_env.rules import Rules
from authors_env.support.values import flag

Reply = dict[str, Any] | tuple[dict[str, Any], int]
_PAGE = "index.html"
_REVIEWING = "Working out the position, and the agent's opinion of it"


class _Desk:
    """Takes one request at a time, and can tell those who wait what the work is."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._work: str | None = None

    def _tell(self, work: str | None) -> None:
        self._work = work

    @contextmanager
    def working(self, work: str) -> Iterator[None]:
        with self._lock:
            self._tell(work)
            try:
                yield
            finally:
                self._tell(None)

    def status(self) -> dict[str, Any]:
        """Answered at once, whatever is under way."""
        return {"waiting_for": self._work}


class _Table(_Desk):
    """A host's table. Its `moment` changes with every move, and a request to move must name the current one."""

    def __init__(self, host: Host) -> None:
        super().__init__()
        self._host, self._run, self._changes = host, secrets.token_hex(4), 0
        self._review: Review | None = None

    @property
    def _moment(self) -> str:
        return f"{self._run}-{self._changes}"

    @property
    def _sitting(self) -> Sitting:
        """Whoever skips the start page gets the table that the command line implies."""
        return self._host.sitting or self._host.open(self._host.asked_for, self._tell)

    def _scene(self) -> dict[str, Any]:
        sitting = self._sitting
        self._tell("Working out what you can know of the other hands")
        return {**scene_of(sitting.view, sitting.names, playing=True), "moment": self._moment}

    def _moved_on(self) -> Reply:
        self._changes, self._review = self._changes + 1, None
        if self._sitting.game.over:
            self._sitting.save()
        return {"scene": self._scene()}

    def _change(self, action: Callable[[dict[str, Any]], None]) -> Reply:
        fields = json_fields()
        with self.working("Moving the cards"):
            if fields.get("moment") != self._moment:
                return {"error": "The game has moved on, so that was not played.", "scene": self._scene()}, 409
            try:
                action(fields)
            except AuthorsError as error:
                return {"error": str(error), "scene": self._scene()}, 422
            return self._moved_on()

    def _let_agent_move(self, _fields: dict[str, Any]) -> None:
        sitting = self._sitting
        if sitting.game.over or sitting.my_turn:
            raise IllegalMove("no agent is on turn")
        self._tell(f"Seat {sitting.game.turn} ({sitting.names[sitting.game.turn]}) is choosing a move")
        try:
            sitting.advance()
        except AuthorsError as error:
            # The reason may name the agent's cards, so it stays out of the page.
            print(f"authors: {error}", file=sys.stderr)
            abort(500, f"The agent in seat {sitting.game.turn} failed to move. The terminal says why.")

    def _require_over(self) -> None:
        if request.args.get("moment", self._moment) != self._moment:
            abort(409, "That game has left the table: a new one was dealt, perhaps in another tab.")
        if not self._sitting.game.over:
            abort(409, "A replay shows every hand, so it is offered once the game is over.")

    def status(self) -> dict[str, Any]:
        return {**super().status(), "moment": self._host.sitting and self._moment}

    def menu(self) -> Reply:
        with self.working("Listing the games"):
            sitting = self._host.sitting
            table = sitting and ("over" if sitting.game.over else "playing")
            return {**menu_of(self._host), "table": table}

    def new(self) -> Reply:
        seating = chosen_seating(self._host, json_fields())
        with self.working("Setting the table"):
            self._host.open(seating, self._tell)
            return self._moved_on()

    def look(self) -> Reply:
        with self.working("Setting the table"):
            return {"scene": self._scene()}

    def move(self) -> Reply:
        return self._change(lambda fields: self._sitting.play(fields.get("move")))

    def advance(self) -> Reply:
        return self._change(self._let_agent_move)

    def again(self) -> Reply:
        return self._change(lambda _fields: self._sitting.deal_again())

    def hint(self) -> Reply:
        with self.working("Asking the adviser for a hint"):
            return {"hint": vars(self._sitting.hint()) if self._sitting.my_turn else None, "moment": self._moment}

    def replay_file(self) -> Response:
        with self.working("Writing the replay"):
            self._require_over()
            sitting = self._sitting
            text = replay_text(sitting.game, names=sitting.names)
        download = {"Content-Disposition": f"attachment; filename={sitting.rules.game}-replay.json"}
        return Response(text, headers=download, mimetype="application/json")

    def frame(self) -> Reply:
        with self.working(_REVIEWING):
            self._require_over()
            self._review = self._review or self._sitting.review()
            return {**_asked_frame(self._review), "from_table": True}


def _asked_frame(review: Review) -> dict[str, Any]:
    all_hands = flag("all_hands", request.args.get("all_hands", True))
    return review.frame(request.args.get("step", 0), request.args.get("seat", 0), all_hands=all_hands)


def _outline() -> Reply:
    """The rules that the start page has so far. A clash between them is an answer, and no fault of the request."""
    try:
        return outline_of(Rules.from_dict(request.args.to_dict()))
    except AuthorsError as error:
        return {"clash": str(error)}


def _app_with_viewer(desk: _Desk, frame: Callable[[], Reply]) -> Flask:
    app = guarded_app()
    app.add_url_rule("/replay", "viewer_page", lambda: app.send_static_file(_PAGE))
    app.get("/api/status")(desk.status)
    app.get("/api/frame")(frame)
    return app


def table_app(sitting: Sitting | Host) -> Flask:
    """The table of a sitting or of a host. A host that has none yet opens on the start page."""
    host = sitting if isinstance(sitting, Host) else Host.around(sitting)
    table = _Table(host)
    app = _app_with_viewer(table, table.frame)
    app.add_url_rule("/", "table_page", lambda: app.send_static_file(_PAGE) if host.sitting else redirect("/start"))
    app.add_url_rule("/start", "start_page", lambda: app.send_static_file("start.html"))
    app.get("/api/menu")(table.menu)
    app.get("/api/rules")(_outline)
    app.get("/api/table")(table.look)
    app.get("/api/hint")(table.hint)
    app.get("/api/replay-file")(table.replay_file)
    app.post("/api/new")(table.new)
    app.post("/api/move")(table.move)
    app.post("/api/advance")(table.advance)
    app.post("/api/again")(table.again)
    return app


def viewer_app(review: Review) -> Flask:
    desk = _Desk()

    def frame() -> Reply:
        with desk.working(_REVIEWING):
            return {**_asked_frame(review), "from_table": False}

    app = _app_with_viewer(desk, frame)
    app.add_url_rule("/", "table_page", lambda: redirect("/replay"))
    return app
