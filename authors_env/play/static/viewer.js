// A finished game: step and scrub, from any seat.

import { clearError, request, showError } from "./api.js";
import { byId, fill, keepingFocus, make, onKeys, remembered } from "./dom.js";
import { drawGrid } from "./grid.js";
import { offerHelp } from "./help.js";
import { animateMove, drawTable } from "./table.js";
import { proposal, who } from "./words.js";

const KEYS = {
  "← →": "one move back or on",
  "Home, End": "the first or last move",
  Space: "play or pause",
  "0–7": "take that seat's view",
  A: "all hands on or off",
};
const RUN_PAUSE = 1100;

let frame = null;
let step = 0;
let seat = 0;
let loading = false;
let runner = null;

function drawOpinion({ scene, opinion, next_move: played }) {
  byId("opinion").hidden = !opinion;
  if (!opinion) return;
  const line = ({ move, probability }) =>
    make(
      "li",
      { "--share": probability ?? 0 },
      make("span", {}, proposal(scene, move), `${played} `.startsWith(`${move} `) && make("span.verdict.good", {}, "played")),
      probability !== null && make("b", {}, `${(100 * probability).toFixed(probability < 0.1 ? 1 : 0)}%`),
    );
  const value = opinion.value !== null && `${opinion.value < 0 ? "−" : "+"}${Math.abs(opinion.value).toFixed(2)}`;
  fill(
    "opinion",
    make("h2", {}, make("span", { title: opinion.agent }, opinion.agent), make("small", {}, `would play, in seat ${scene.turn}`)),
    make("ol.likeliest", {}, opinion.moves.map(line)),
    value && make("p.value", {}, "Value of the position ", make("b", {}, value)),
  );
}

function draw() {
  if (!frame) return;
  const { scene, truth, steps, next_move: next } = frame;
  const seats = scene.names.map((_, at) => at);
  const others = seats.filter((at) => at !== scene.seat);
  keepingFocus(() => drawTable(scene, { liveSeats: others, onSeat: view, faceUp: byId("all-hands").checked ? truth : null }));
  drawGrid(scene, `What seat ${scene.seat} believes, against the truth`, truth);
  drawOpinion(frame);
  const ending = scene.over ? "The game is over." : "The replay stops here, before the end of the game.";
  fill("prompt", make("p", {}, next ? [who(scene, scene.turn), " to move. Next: ", proposal(scene, next)] : ending));
  if (!byId("viewpoint").length) fill("viewpoint", seats.map((at) => make("option", { value: at }, `Seat ${at}`)));
  byId("viewpoint").value = seat;
  Object.assign(byId("scrub"), { max: steps, value: step });
  byId("back").hidden = !frame.from_table;
  fill("position", `Move ${frame.step} of ${steps}`);
}

// One request at a time, always for the latest wish, so that fast scrubbing builds no queue.
async function load() {
  if (loading) return;
  loading = true;
  const asked = { step, seat };
  const reply = await request(`/api/frame?${new URLSearchParams(asked)}`);
  loading = false;
  if (reply.error) {
    pause();
    return showError(reply.error, () => (frame ? load() : location.assign("/")));
  }
  clearError();
  const [settled, oneOn] = [asked.step === step && asked.seat === seat, reply.step === frame?.step + 1];
  frame = reply;
  draw();
  if (!settled) return load();
  history.replaceState(null, "", `#${new URLSearchParams(asked)}`);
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

export function startViewer() {
  const wished = new URLSearchParams(location.hash.slice(1));
  [step, seat] = ["step", "seat"].map((name) => Number(wished.get(name)) || 0);
  const moves = { first: () => jump(0), previous: () => jump(step - 1), next: () => jump(step + 1), last: () => jump(Infinity) };
  for (const [id, move] of Object.entries({ ...moves, run: runOrPause })) byId(id).addEventListener("click", move);
  byId("scrub").addEventListener("input", ({ target }) => jump(Number(target.value)));
  byId("viewpoint").addEventListener("change", ({ target }) => view(Number(target.value)));
  const allHands = remembered("all-hands", draw);
  onKeys(() => ({
    ...Object.fromEntries((frame?.scene.names ?? []).map((_, at) => [at, () => view(at)])),
    ...(document.activeElement !== byId("grid") && { ArrowLeft: moves.previous, ArrowRight: moves.next }),
    Home: moves.first,
    End: moves.last,
    " ": runOrPause,
    a: () => allHands.click(),
  }));
  offerHelp(() => frame?.scene, KEYS);
  load();
}
