"""The routes of the start page, the table and the replay viewer."""

import secrets
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from flask import Flask, Response, abort, redirect, request

from authors_env.agents.llm import ServerFailure
from authors_env.errors import AuthorsError, IllegalMove
from authors_env.play.lobby import Lobby
from authors_env.play.menu import chosen_setup, menu_of
from authors_env.play.review import Review
from authors_env.play.scene import Json, outline_of, scene_of
from authors_env.play.server import guarded_app, json_fields
from authors_env.play.table import Table
from authors_env.replay import replay_text
from authors_env.rules import RuleClash, Rules
from authors_env.support.values import flag

Reply = Json | tuple[Json, int]
_PAGE = "index.html"
_CANNOT_SEAT = (
    "The computer players that you chose cannot play at this table. "
    "Choose others, or change the game or its house rules. The terminal has the details."
)


class _Routes:
    """Takes one request at a time, and can tell a page that waits what the work is."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._work: str | None = None

    def _report(self, work: str | None) -> None:
        self._work = work

    @contextmanager
    def working(self, work: str) -> Iterator[None]:
        with self._lock:
            self._report(work)
            try:
                yield
            finally:
                self._report(None)

    def status(self) -> Json:
        """Answered at once, whatever is under way."""
        return {"waiting_for": self._work}


class _TableRoutes(_Routes):
    """The routes of a lobby's table. Its revision changes with every move, and a move must name the present one."""

    def __init__(self, lobby: Lobby) -> None:
        super().__init__()
        self._lobby = lobby
        self._run, self._changes = secrets.token_hex(4), 0
        # Whether the person has left the result of the hand that the latest move ended.
        self._result_seen = False
        self._review: Review | None = None

    @property
    def _revision(self) -> str:
        return f"{self._run}-{self._changes}"

    @property
    def _table(self) -> Table:
        """Whoever skips the start page gets the table that the command line implies."""
        return self._lobby.table or self._lobby.open(self._lobby.command_setup, self._report)

    def _scene(self) -> Json:
        table = self._table
        self._report("Working out what you can know of the other hands")
        scene = scene_of(table.view, table.names, playing=True)
        return {**scene, "revision": self._revision, "result_seen": self._result_seen, "agent_notes": table.notes()}

    def _changed(self, *, result_seen: bool = False) -> Reply:
        self._changes += 1
        self._result_seen, self._review = result_seen, None
        if self._table.game.over:
            self._table.save()
        return {"scene": self._scene()}

    def _change(self, action: Callable[[Json], None], *, result_seen: bool = False) -> Reply:
        fields = json_fields()
        with self.working("Moving the cards"):
            if fields.get("revision") != self._revision:
                stale = "The game has moved on, perhaps in another tab, so that was not played."
                return {"error": stale, "scene": self._scene()}, 409
            try:
                action(fields)
            except AuthorsError as error:
                return {"error": str(error), "scene": self._scene()}, 422
            return self._changed(result_seen=result_seen)

    def _let_agent_move(self, _fields: Json) -> None:
        table, seat = self._table, self._table.game.turn
        if table.game.over or table.my_turn:
            raise IllegalMove("no agent is on turn")
        self._report(f"Seat {seat} ({table.names[seat]}) is choosing a move")
        try:
            table.advance()
        except AuthorsError as error:
            # The whole reason may name the agent's cards, so it stays out of the page.
            print(f"authors: {error}", file=sys.stderr)
            if isinstance(error, ServerFailure):
                abort(502, f"The language model in seat {seat} could not move: {error.cause}.")
            abort(500, f"The agent in seat {seat} failed to move. The terminal says why.")

    def _require_over(self) -> None:
        if request.args.get("revision", self._revision) != self._revision:
            abort(409, "That game has left the table: a new one was dealt, perhaps in another tab.")
        if not self._table.game.over:
            abort(409, "A replay shows everyone's cards, so it is offered once the game is over.")

    def review(self) -> Review:
        self._require_over()
        self._review = self._review or self._table.review()
        return self._review

    def status(self) -> Json:
        return {**super().status(), "revision": self._lobby.table and self._revision}

    def menu(self) -> Reply:
        with self.working("Listing the games"):
            table = self._lobby.table
            state = table and ("over" if table.game.over else "playing")
            return {**menu_of(self._lobby), "table": state}

    def new(self) -> Reply:
        setup = chosen_setup(self._lobby, json_fields())
        with self.working("Setting the table"):
            try:
                self._lobby.open(setup, self._report)
            except AuthorsError as error:
                # The reason speaks of files, options and weights, which suits the terminal and not a player.
                print(f"authors: {error}", file=sys.stderr)
                abort(422, _CANNOT_SEAT)
            return self._changed()

    def look(self) -> Reply:
        with self.working("Setting the table"):
            return {"scene": self._scene()}

    def move(self) -> Reply:
        return self._change(lambda fields: self._table.play(fields.get("move")))

    def advance(self) -> Reply:
        return self._change(self._let_agent_move)

    def next_hand(self) -> Reply:
        return self._change(lambda _fields: None, result_seen=True)

    def again(self) -> Reply:
        return self._change(lambda _fields: self._table.deal_again())

    def hint(self) -> Reply:
        with self.working("Working out a hint"):
            hint = vars(self._table.hint()) if self._table.my_turn else None
            return {"hint": hint, "revision": self._revision}

    def replay_file(self) -> Response:
        with self.working("Writing the replay"):
            self._require_over()
            table = self._table
            text = replay_text(table.game, names=table.names)
        download = {"Content-Disposition": f"attachment; filename={table.rules.game}-replay.json"}
        return Response(text, headers=download, mimetype="application/json")


def _rules_outline() -> Reply:
    """The rules that the start page has so far. A clash between them is an answer, and no fault of the request."""
    try:
        return outline_of(Rules.from_dict(request.args.to_dict()))
    except RuleClash as clash:
        return {"clash": clash.plain}


def _app_with_viewer(routes: _Routes, review: Callable[[], Review], *, from_table: bool) -> Flask:
    app = guarded_app()
    app.add_url_rule("/replay", "viewer_page", lambda: app.send_static_file(_PAGE))
    app.get("/api/status")(routes.status)

    @app.get("/api/replay")
    def outline() -> Reply:
        with routes.working("Reading the replay"):
            return {**review().outline(), "from_table": from_table}

    @app.get("/api/frame")
    def frame() -> Reply:
        asked = request.args
        all_hands = flag("all_hands", asked.get("all_hands", True))
        with routes.working("Working out the position, and what the agent would play in it"):
            return review().frame(
                asked.get("step", 0), asked.get("seat", 0), all_hands=all_hands, agent=asked.get("agent")
            )

    return app


def table_app(lobby: Lobby) -> Flask:
    """The app of `authors play`. While `lobby` has no table, it opens on the start page."""
    routes = _TableRoutes(lobby)
    app = _app_with_viewer(routes, routes.review, from_table=True)
    app.add_url_rule("/", "table_page", lambda: app.send_static_file(_PAGE) if lobby.table else redirect("/start"))
    app.add_url_rule("/start", "start_page", lambda: app.send_static_file("start.html"))
    app.get("/api/menu")(routes.menu)
    app.get("/api/rules")(_rules_outline)
    app.get("/api/table")(routes.look)
    app.get("/api/hint")(routes.hint)
    app.get("/api/replay-file")(routes.replay_file)
    app.post("/api/new")(routes.new)
    app.post("/api/move")(routes.move)
    app.post("/api/advance")(routes.advance)
    app.post("/api/next-hand")(routes.next_hand)
    app.post("/api/again")(routes.again)
    return app


def viewer_app(review: Review) -> Flask:
    """The app of `authors replay`, which shows `review`."""
    app = _app_with_viewer(_Routes(), lambda: review, from_table=False)
    app.add_url_rule("/", "table_page", lambda: redirect("/replay"))
    return app
