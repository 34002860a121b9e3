// A game in progress: the player's choices, the hint, and the pace of the other seats.

import { clearError, download, request, showError, status } from "./api.js";
import { openClaim } from "./claim.js";
import { byId, byKey, changed, fill, keepingFocus, remembered } from "./dom.js";
import { betweenHands, isPlaying, latestEvents, latestInThisHand, myTurn, theirTurn } from "./events.js";
import { drawGrid } from "./grid.js";
import { offerHelp } from "./help.js";
import { oneActionAGesture, onKeys, usingKeys } from "./input.js";
import { prompt } from "./prompt.js";
import { animateMove, drawTable } from "./table.js";

const KEYS = {
  "← →": "move between the cards that you can ask for",
  Enter: "choose what has the focus",
  "0–7": "choose that seat",
  Esc: "undo a choice",
  C: "claim, in Literature",
  D: "deductions on or off",
  H: "hint on or off",
  N: "the next player's move, or the next hand, without waiting",
};
const NEWS_INTERVAL = 1000;

const switches = {};
// `book` is the one whose small cards a phone shows, and `pointedAt` says that its big cards were just clicked.
const choice = { target: null, wanted: null, book: null, pointedAt: false };
let scene = null;
let nextHand = null;
let hint = null;
let fresh = [];
let timer = null;
let waiting = false;

const liveSeats = () => [...scene.asks.targets, ...scene.passes];
const liveCards = () => [...document.querySelectorAll(".want:enabled")].filter((card) => card.offsetParent);
const bookOf = (wanted) => scene.deck.find(({ cards }) => cards.includes(wanted))?.name;

function clearChoice() {
  const { targets } = scene.asks;
  Object.assign(choice, { target: targets.length === 1 ? targets[0] : null, wanted: null, pointedAt: false });
}

function refocus() {
  if (!isPlaying(scene)) document.querySelector(".outcome").focus();
  else if (usingKeys() && document.activeElement === document.body) {
    (liveCards()[0] ?? document.querySelector(".seat:enabled, #prompt .primary"))?.focus({ preventScroll: true });
  }
}

function show(next) {
  const moved = scene !== null && next.moment !== scene.moment;
  const dealt = latestEvents(next).some(({ kind }) => kind === "deal");
  fresh = scene && !dealt ? next.hand.filter((card) => fresh.includes(card) || !scene.hand.includes(card)) : [];
  [scene, hint] = [next, null];
  byId("claim").close();
  clearChoice();
  draw();
  if (moved && switches.pace.value !== "0") animateMove(scene);
  refocus();
  fetchHint();
  pace();
}

// A hand that has just ended stays on the table until the player asks for the next.
function take(next) {
  const seen = next.moment === scene?.moment && !scene.between_hands;
  const ended = !seen && betweenHands(next);
  nextHand = next;
  show(ended || next);
}

// One exchange at a time, so that scenes arrive in order.
async function exchange(path, body) {
  waiting = true;
  clearTimeout(timer);
  const reply = await request(path, body);
  waiting = false;
  if (reply.scene) take(reply.scene);
  else showError(reply.error, load);
  return reply;
}

const load = () => waiting || exchange("/api/table");

// The moment names the position on this page, so the server can refuse a move meant for an older one.
async function send(action, fields = {}) {
  if (waiting) return;
  const reply = await exchange(`/api/${action}`, { moment: scene.moment, ...fields });
  if (!reply.scene) return;
  // Another tab may have moved the opponents on first, which is nobody's mistake.
  if (reply.error && action !== "advance") showError(reply.error);
  else clearError();
}

// Another tab may have moved, or dealt again. With no moment, the command was started anew and has no table yet.
async function lookForNews() {
  if (!scene || waiting || document.hidden) return;
  const [shown, { moment, error }] = [scene.moment, await status()];
  if (error || shown !== scene.moment || moment === shown) return;
  if (moment === null) location.assign("/");
  else load();
}

const actions = {
  play(move) {
    fresh = [];
    send("move", { move });
  },
  next: () => (scene.between_hands ? show(nextHand) : theirTurn(scene) && send("advance")),
  claim: () => scene.claims.books.length > 0 && openClaim(scene, switches.deductions.checked, actions.play),
  again: () => send("again"),
  save: () => download(`/api/replay-file?moment=${scene.moment}`, `${scene.rules.game}-replay.json`),
};

function pace() {
  clearTimeout(timer);
  if (!theirTurn(scene) || switches.pace.value === "manual") return;
  const moreToRead = latestEvents(scene).some(({ kind, drawn }) => kind !== "ask" || drawn);
  timer = setTimeout(actions.next, switches.pace.value * (moreToRead ? 1.6 : 1));
}

async function fetchHint() {
  if (!switches.hints.checked || !myTurn(scene) || hint) return;
  const reply = await request("/api/hint");
  if (reply.error) return showError(reply.error);
  if (reply.moment !== scene.moment) return;
  hint = reply.hint;
  if (!choice.pointedAt && choice.wanted === null) choice.book = bookOf(hint.move.split(" ")[2]) ?? choice.book;
  draw();
}

function choose(changes) {
  Object.assign(choice, { pointedAt: false }, changes);
  if (choice.target !== null && choice.wanted !== null) actions.play(`ask ${choice.target} ${choice.wanted}`);
  else draw();
}

const handlers = {
  onSeat(seat) {
    if (scene.passes.includes(seat)) return actions.play(`pass ${seat}`);
    // The only player who can be asked stays chosen.
    const undo = seat === choice.target && scene.asks.targets.length > 1;
    choose({ target: undo ? null : seat });
  },
  onCard: (card) => choose({ wanted: card === choice.wanted ? null : card, book: bookOf(card) }),
  onBook: (book) => choose({ book, wanted: null, pointedAt: true }),
};

function draw() {
  const deductions = switches.deductions.checked;
  const state = { choice, hint: switches.hints.checked ? hint : null, onClick: switches.pace.value === "manual" };
  const [verb, seat, card] = state.hint?.move.split(" ") ?? [];
  const hinted = verb !== "claim" && { seat: +seat, wanted: card };
  const live = { liveSeats: liveSeats(), liveCards: scene.asks.wanted, ...choice, ...handlers };
  const shown = { deductions, hinted, fresh, faceUp: deductions ? scene.holds : null, news: latestInThisHand(scene) };
  byId("felt").dataset.moment = scene.moment;
  byId("felt").dataset.turn = scene.between_hands ? "dealer" : scene.over ? "over" : myTurn(scene) ? "mine" : "theirs";
  keepingFocus(() => {
    drawTable(scene, { ...live, ...shown });
    if (changed("prompt", scene.moment, scene.between_hands, state)) fill("prompt", prompt(scene, state, actions));
    if (deductions) drawGrid(scene, "What you can deduce");
    else byId("grid-panel").hidden = true;
  });
}

function moveFocus(step) {
  const live = liveCards();
  const at = live.indexOf(document.activeElement);
  live.at(at < 0 ? Math.min(step, 0) : (at + step) % live.length)?.focus();
}

function keyActions() {
  if (!scene) return {};
  return {
    ...Object.fromEntries(liveSeats().map((seat) => [seat, () => byKey(`seat-${seat}`).click()])),
    ArrowLeft: () => moveFocus(-1),
    ArrowRight: () => moveFocus(1),
    c: actions.claim,
    d: () => switches.deductions.click(),
    h: () => switches.hints.click(),
    n: actions.next,
    Escape: () => {
      clearChoice();
      draw();
    },
  };
}

export function startPlay() {
  const refresh = () => {
    if (!scene) return;
    draw();
    fetchHint();
    pace();
  };
  for (const id of ["deductions", "hints", "pace"]) switches[id] = remembered(id, refresh);
  oneActionAGesture();
  onKeys(keyActions);
  offerHelp(() => scene, KEYS);
  setInterval(lookForNews, NEWS_INTERVAL);
  document.addEventListener("visibilitychange", lookForNews);
  load();
}
