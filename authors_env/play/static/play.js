// A game in progress: the player's choices, the hint, and the pace of the other seats.

import { clearError, download, request, showError, status } from "./api.js";
import { openClaim } from "./claim.js";
import { byId, byKey, changed, fill, keepingFocus, remembered } from "./dom.js";
import { betweenHands, bookOf, isPlaying, latestEvents, latestInThisHand, myTurn, theirTurn } from "./events.js";
import { drawGrid } from "./grid.js";
import { helpIsOpen, offerHelp } from "./help.js";
import { oneActionAGesture, onKeys, usingKeys } from "./input.js";
import { prompt } from "./prompt.js";
import { animateMove, drawTable } from "./table.js";

const CONTROLS = {
  "Your cards": "The big cards are yours. The small ones are those that you can ask for.",
  Deductions: "Shows what a perfect memory could tell you: the cards known to be in other hands, and the chance that each ask hits.",
  Hint: "Shows the move that a computer player would make with your cards, and what speaks for it.",
  Pace: "Sets how long the other players wait before each move.",
};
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
let hint = null;
let fresh = [];
let timer = null;
let waiting = false;
let offline = false;
// Presses of Next move that came while an earlier one was being answered.
let queuedMoves = 0;

const liveSeats = () => [...scene.asks.targets, ...scene.passes];
const liveCards = () => [...document.querySelectorAll(".want:enabled")].filter((card) => card.offsetParent);

function clearChoice() {
  const { targets } = scene.asks;
  Object.assign(choice, { target: targets.length === 1 ? targets[0] : null, wanted: null, pointedAt: false });
}

function refocus() {
  if (!isPlaying(scene)) document.querySelector(".outcome").focus();
  else if (usingKeys() && document.activeElement.matches("body, #advance[hidden]")) {
    (liveCards()[0] ?? document.querySelector(".seat:enabled, .near .primary:not([hidden])"))?.focus({ preventScroll: true });
  }
}

// A hand that has just ended stays on the table until the player asks for the next.
function show(latest) {
  const next = (!latest.result_seen && betweenHands(latest)) || latest;
  const moved = scene !== null && next.revision !== scene.revision;
  const dealt = latestEvents(next).some(({ kind }) => kind === "deal");
  fresh = scene && !dealt ? next.hand.filter((card) => fresh.includes(card) || !scene.hand.includes(card)) : [];
  [scene, hint] = [next, null];
  clearError();
  byId("claim").close();
  clearChoice();
  draw();
  if (moved && !dealt && switches.pace.value !== "0") animateMove(scene);
  refocus();
  fetchHint();
  pace();
}

// One exchange at a time, so that scenes arrive in order.
async function exchange(path, body) {
  waiting = true;
  clearTimeout(timer);
  const reply = await request(path, body);
  [waiting, offline] = [false, Boolean(reply.silent)];
  if (reply.scene) show(reply.scene);
  else {
    queuedMoves = 0;
    showError(reply.error, load);
  }
  return reply;
}

const load = () => waiting || exchange("/api/table");

// The revision names the position on this page, so the server can refuse a move meant for an older one.
async function send(action, fields = {}) {
  if (waiting) return;
  const reply = await exchange(`/api/${action}`, { revision: scene.revision, ...fields });
  // Another tab may have moved the opponents on, or gone to the next hand, first. That is nobody's mistake.
  if (reply.scene && reply.error && !["advance", "next-hand"].includes(action)) showError(reply.error);
}

// Another tab may have moved, or dealt again. With no revision, the command was started anew and has no table yet.
async function lookForNews() {
  if (!scene || waiting || document.hidden) return;
  const [shown, { revision, error }] = [scene.revision, await status()];
  if (error || shown !== scene.revision || (revision === shown && !offline)) return;
  if (revision === null) location.assign("/");
  else load();
}

const actions = {
  play(move) {
    fresh = [];
    send("move", { move });
  },
  advance() {
    if (!theirTurn(scene)) return;
    if (waiting) queuedMoves += 1;
    else send("advance");
  },
  nextHand: () => send("next-hand"),
  claim: () => scene.claims.books.length > 0 && openClaim(scene, switches.deductions.checked, actions.play),
  again: () => send("again"),
  save: () => download(`/api/replay-file?revision=${scene.revision}`, `${scene.rules.game}-replay.json`),
};

function pace() {
  clearTimeout(timer);
  if (!theirTurn(scene) || helpIsOpen()) {
    queuedMoves = 0;
    return;
  }
  // The answer that is on its way sets the pace again.
  if (waiting) return;
  if (queuedMoves > 0) {
    queuedMoves -= 1;
    return actions.advance();
  }
  if (switches.pace.value === "manual") return;
  const moreToRead = latestEvents(scene).some(({ kind, drawn }) => kind !== "ask" || drawn);
  timer = setTimeout(actions.advance, switches.pace.value * (moreToRead ? 1.6 : 1));
}

async function fetchHint() {
  if (!switches.hints.checked || !myTurn(scene) || hint) return;
  const reply = await request("/api/hint");
  if (reply.error) return showError(`There is no hint: ${reply.error}`, fetchHint);
  if (reply.revision !== scene.revision) return;
  hint = reply.hint;
  if (!choice.pointedAt && choice.wanted === null) choice.book = bookOf(scene, hint.move.split(" ")[2])?.name ?? choice.book;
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
  onCard: (card) => choose({ wanted: card === choice.wanted ? null : card, book: bookOf(scene, card).name }),
  onBook: (book) => choose({ book, wanted: null, pointedAt: true }),
};

function draw() {
  const deductions = switches.deductions.checked;
  const state = { choice, hint: switches.hints.checked ? hint : null };
  const [verb, seat, card] = state.hint?.move.split(" ") ?? [];
  const hinted = verb !== "claim" && { seat: +seat, wanted: card };
  const live = { liveSeats: liveSeats(), liveCards: scene.asks.wanted, ...choice, ...handlers };
  const shown = { deductions, hinted, fresh, faceUp: deductions ? scene.holds : null, news: latestInThisHand(scene) };
  byId("felt").dataset.revision = scene.revision;
  byId("felt").dataset.turn = scene.between_hands ? "dealer" : scene.over ? "over" : myTurn(scene) ? "mine" : "theirs";
  // This button is never redrawn, since a click is lost if its button is replaced while the mouse is down.
  byId("advance").hidden = !theirTurn(scene) || switches.pace.value !== "manual";
  keepingFocus(() => {
    drawTable(scene, { ...live, ...shown });
    if (changed("prompt", scene.revision, scene.between_hands, state)) fill("prompt", prompt(scene, state, actions));
    if (deductions) drawGrid(scene, "Who has which card, as far as you can tell", { asked: choice.wanted });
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
    n: scene.between_hands ? actions.nextHand : actions.advance,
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
  offerHelp(() => scene, { controls: CONTROLS, keys: KEYS, onToggle: pace });
  byId("advance").addEventListener("click", actions.advance);
  setInterval(lookForNews, NEWS_INTERVAL);
  document.addEventListener("visibilitychange", lookForNews);
  load();
}
