// A recorded game: step and scrub, from any seat.

import { ON_TURN, placeIn, showInAddress } from "./address.js";
import { clearError, request, showError, showNotice } from "./api.js";
import { button, byId, fill, keepingFocus, make, remembered } from "./dom.js";
import { betweenHands, latestInThisHand } from "./events.js";
import { drawGrid } from "./grid.js";
import { offerHelp } from "./help.js";
import { onKeys } from "./input.js";
import { drawRanking } from "./ranking.js";
import { animateMove, drawTable } from "./table.js";
import { proposal, who } from "./words.js";

const CONTROLS = {
  "See as": "Shows the table as that seat saw it: its own cards, and what it could work out.",
  "Follow the turn": "Always shows the table as the seat that moves next saw it.",
  "All hands": "Turns every card face up, and marks on the map where each card really was.",
  Agent: "Chooses the computer player whose moves are listed beside the move that was played.",
};
const KEYS = {
  "← →": "one move back or on",
  "Home, End": "the first or last move",
  Space: "play or pause",
  "0–7": "see as that seat",
  F: "follow the turn, or stay with this seat",
  A: "all hands on or off",
};
const RUN_PAUSE = 1100;

// A move that ends a hand of a match has two places: the finished table, and then, with `nextHand`, the new deal.
const place = { step: 0, seat: 0, nextHand: false };
let replay = null;
let frame = null;
let loading = false;
let runner = null;

const endsAHand = (step) => replay.hand_ends.includes(step);
const beforeADeal = () => endsAHand(place.step) && !place.nextHand;
const atTheEnd = () => place.step === replay.steps && !beforeADeal();

function situation(scene) {
  if (scene.between_hands) return button("next-hand", "Next hand", moves.next, true);
  if (scene.over) return make("p", {}, "The game is over.");
  if (frame.step === replay.steps) return make("p", {}, "The replay stops here, before the end of the game.");
  const next = frame.next_move ? [": ", proposal(scene, frame.next_move)] : ".";
  return make("div.next-move", {}, who(scene, scene.turn), " moves next", next);
}

function draw(nextHand) {
  const finished = !nextHand && betweenHands(frame.scene);
  const [scene, truth] = finished ? [finished, null] : [frame.scene, frame.truth];
  const others = scene.names.map((_, seat) => seat).filter((seat) => seat !== scene.seat);
  keepingFocus(() => {
    drawTable(scene, { liveSeats: others, onSeat: seeAs, faceUp: truth, faceUpStock: truth?.at(-1), news: latestInThisHand(scene) });
    drawRanking(scene, frame.ranking, () => seeAs(ON_TURN));
    fill("prompt", situation(scene));
  });
  drawGrid(scene, `Who has which card, as far as seat ${scene.seat} can tell`, { truth });
  byId("viewpoint").value = scene.seat;
  byId("scrub").value = place.step;
  fill("position", `Move ${frame.step} of ${replay.steps}`);
}

const query = () => ({ ...place, all_hands: byId("all-hands").checked, agent: byId("agent").value });

// One request at a time, always for the latest place, so that fast scrubbing builds no queue.
async function load() {
  byId("follow").checked = place.seat === ON_TURN;
  if (loading) return;
  loading = true;
  const asked = query();
  const reply = await request(`/api/frame?${new URLSearchParams(asked)}`);
  loading = false;
  if (reply.error) {
    pause();
    return showError(reply.error, () => location.reload());
  }
  clearError();
  const oneOn = reply.step === frame?.step + 1;
  frame = reply;
  draw(asked.nextHand);
  if (JSON.stringify(asked) !== JSON.stringify(query())) return load();
  showInAddress(place);
  if (oneOn) animateMove(frame.scene);
}

function go(changes) {
  Object.assign(place, changes);
  byId("notice").hidden = true;
  if (atTheEnd()) pause();
  load();
}

const seeAs = (seat) => go({ seat });
const goToStart = () => go({ step: 0, nextHand: false });

function goOn() {
  if (beforeADeal()) go({ nextHand: true });
  else if (!atTheEnd()) go({ step: place.step + 1, nextHand: false });
}

function goBack() {
  if (place.nextHand) go({ nextHand: false });
  else if (place.step > 0) go({ step: place.step - 1, nextHand: endsAHand(place.step - 1) });
}

function pause() {
  clearInterval(runner);
  runner = null;
  fill("run", "Play");
}

function runOrPause() {
  if (runner !== null) return pause();
  runner = setInterval(goOn, RUN_PAUSE);
  fill("run", "Pause");
  if (atTheEnd()) goToStart();
  else goOn();
}

const byHand = (move) => (event) => {
  pause();
  move(event);
};

const moves = {
  first: byHand(goToStart),
  previous: byHand(goBack),
  next: byHand(goOn),
  last: byHand(() => go({ step: replay.steps, nextHand: endsAHand(replay.steps) })),
};

function followAddress(address) {
  const { place: found, corrections } = placeIn(address, replay);
  pause();
  go(found);
  if (corrections.length) showNotice(corrections.join(" "));
}

function setUpControls() {
  const seats = Array.from({ length: replay.players }, (_, seat) => seat);
  fill("viewpoint", seats.map((seat) => make("option", { value: seat }, `Seat ${seat}`)));
  fill("agent", replay.agents.map(({ key, label }) => make("option", { value: key, selected: key === replay.opens_on }, label)));
  byId("scrub").max = replay.steps;
  byId("back").hidden = !replay.from_table;

  for (const [id, move] of Object.entries({ ...moves, run: runOrPause })) byId(id).addEventListener("click", move);
  byId("scrub").addEventListener("input", byHand(({ target }) => go({ step: Number(target.value), nextHand: false })));
  byId("viewpoint").addEventListener("change", ({ target }) => seeAs(Number(target.value)));
  byId("follow").addEventListener("change", ({ target }) => seeAs(target.checked ? ON_TURN : (frame?.scene.seat ?? 0)));
  byId("agent").addEventListener("change", load);
  // A frame that arrives before the event does rewrites `location`, so the edit is read from the event.
  window.addEventListener("hashchange", ({ newURL }) => followAddress(newURL));
  const allHands = remembered("all-hands", load);
  onKeys(() => ({
    ...Object.fromEntries(seats.map((seat) => [seat, () => seeAs(seat)])),
    ArrowLeft: moves.previous,
    ArrowRight: moves.next,
    Home: moves.first,
    End: moves.last,
    " ": runOrPause,
    f: () => byId("follow").click(),
    a: () => allHands.click(),
  }));
  offerHelp(() => frame?.scene, { controls: CONTROLS, keys: KEYS, onToggle: pause });
}

export async function startViewer() {
  replay = await request("/api/replay");
  if (replay.silent) return showError(replay.error, startViewer);
  if (replay.error) return showError(replay.error, () => location.assign("/"), "Back to the table");
  setUpControls();
  followAddress(location.href);
}
