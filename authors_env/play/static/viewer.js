// A finished game: step and scrub, from any seat.

import { clearError, request, showError } from "./api.js";
import { byId, changed, fill, keepingFocus, make, remembered } from "./dom.js";
import { drawGrid } from "./grid.js";
import { offerHelp } from "./help.js";
import { onKeys } from "./input.js";
import { drawOpinion } from "./opinion.js";
import { animateMove, drawTable } from "./table.js";
import { proposal, who } from "./words.js";

const KEYS = {
  "← →": "one move back or on",
  "Home, End": "the first or last move",
  Space: "play or pause",
  "0–7": "take that seat's view",
  F: "follow the turn, or stay with this seat",
  A: "all hands on or off",
};
const RUN_PAUSE = 1100;
const ON_TURN = "turn";

let frame = null;
let step = 0;
let seat = 0;
let loading = false;
let runner = null;

function situation({ scene, next_move: next, step: shown, steps }) {
  if (scene.over) return "The game is over.";
  if (shown === steps) return "The replay stops here, before the end of the game.";
  return [who(scene, scene.turn), " to move.", next && [" Next: ", proposal(scene, next)]];
}

function draw() {
  const { scene, truth, steps } = frame;
  const seats = scene.names.map((_, at) => at);
  const others = seats.filter((at) => at !== scene.seat);
  keepingFocus(() => {
    drawTable(scene, { liveSeats: others, onSeat: view, faceUp: truth, faceUpStock: truth?.at(-1) });
    drawOpinion(frame, () => view(ON_TURN));
  });
  drawGrid(scene, `What seat ${scene.seat} believes${truth ? ", against the truth" : ""}`, truth);
  fill("prompt", make("p", {}, situation(frame)));
  if (changed("viewpoint", seats)) fill("viewpoint", seats.map((at) => make("option", { value: at }, `Seat ${at}`)));
  byId("viewpoint").value = scene.seat;
  Object.assign(byId("scrub"), { max: steps, value: step });
  byId("back").hidden = !frame.from_table;
  fill("position", `Move ${frame.step} of ${steps}`);
}

const wish = () => String(new URLSearchParams({ step, seat, all_hands: byId("all-hands").checked }));

// One request at a time, always for the latest wish, so that fast scrubbing builds no queue.
async function load() {
  byId("follow").checked = seat === ON_TURN;
  if (loading) return;
  loading = true;
  const asked = wish();
  const reply = await request(`/api/frame?${asked}`);
  loading = false;
  if (reply.error) {
    pause();
    return showError(reply.error, () => (frame ? load() : location.assign("/")));
  }
  clearError();
  const oneOn = reply.step === frame?.step + 1;
  frame = reply;
  draw();
  if (asked !== wish()) return load();
  history.replaceState(null, "", `#${new URLSearchParams({ step, seat })}`);
  if (oneOn) animateMove(frame.scene);
}

function go(to) {
  step = Math.max(0, Math.min(to, frame?.steps ?? 0));
  if (step === frame?.steps) pause();
  load();
}

function view(chosen) {
  seat = chosen;
  load();
}

function pause() {
  clearInterval(runner);
  runner = null;
  fill("run", "Play");
}

function runOrPause() {
  if (runner !== null) return pause();
  runner = setInterval(() => go(step + 1), RUN_PAUSE);
  fill("run", "Pause");
  go(step === frame?.steps ? 0 : step + 1);
}

function jump(to) {
  pause();
  go(to);
}

// The address holds the step and the seat. Once the game's size is known, a number beyond it means the last.
function followAddress(address) {
  const wished = new URLSearchParams(new URL(address).hash.slice(1));
  const number = (name, most = Infinity) => Math.max(0, Math.min(Number.parseInt(wished.get(name), 10) || 0, most));
  step = number("step", frame?.steps);
  seat = wished.get("seat") === ON_TURN ? ON_TURN : number("seat", frame ? frame.scene.rules.players - 1 : Infinity);
  pause();
  load();
}

export function startViewer() {
  const moves = { first: () => jump(0), previous: () => jump(step - 1), next: () => jump(step + 1), last: () => jump(Infinity) };
  for (const [id, move] of Object.entries({ ...moves, run: runOrPause })) byId(id).addEventListener("click", move);
  byId("scrub").addEventListener("input", ({ target }) => jump(Number(target.value)));
  byId("viewpoint").addEventListener("change", ({ target }) => view(Number(target.value)));
  byId("follow").addEventListener("change", ({ target }) => view(target.checked ? ON_TURN : (frame?.scene.seat ?? 0)));
  // A frame that arrives before the event does rewrites `location`, so the edit is read from the event.
  window.addEventListener("hashchange", ({ newURL }) => followAddress(newURL));
  const allHands = remembered("all-hands", load);
  onKeys(() => ({
    ...Object.fromEntries((frame?.scene.names ?? []).map((_, at) => [at, () => view(at)])),
    ArrowLeft: moves.previous,
    ArrowRight: moves.next,
    Home: moves.first,
    End: moves.last,
    " ": runOrPause,
    f: () => byId("follow").click(),
    a: () => allHands.click(),
  }));
  offerHelp(() => frame?.scene, KEYS);
  followAddress(location.href);
}
