// A game in progress: the player's choices, the hint, and the pace of the other seats.

import { clearError, request, showError } from "./api.js";
import { inline } from "./cards.js";
import { openClaim } from "./claim.js";
import { button, byId, byKey, changed, fill, keepingFocus, make, onKeys, remembered } from "./dom.js";
import { drawGrid } from "./grid.js";
import { offerHelp } from "./help.js";
import { chanceText, latestEvents } from "./seats.js";
import { animateMove, drawTable } from "./table.js";
import { proposal, who } from "./words.js";

const KEYS = {
  "← →": "move between the cards that you can ask for",
  Enter: "choose what has the focus",
  "0–7": "choose that seat",
  Esc: "undo a choice",
  C: "claim, in Literature",
  D: "deductions on or off",
  H: "hint on or off",
  N: "the next player's move, without waiting",
};

const switches = {};
let scene = null;
let hint = null;
let fresh = [];
let target = null;
let wanted = null;
let timer = null;
let waiting = false;
let usingKeys = false;

const myTurn = () => !scene.over && scene.turn === scene.human;
const theirTurn = () => !scene.over && !myTurn();
const liveSeats = () => [...scene.asks.targets, ...scene.passes];

function clearChoice() {
  wanted = null;
  target = scene.asks.targets.length === 1 ? scene.asks.targets[0] : null;
}

function take(next) {
  const moved = scene !== null && next.moment !== scene.moment;
  const dealt = latestEvents(next).some(({ kind }) => kind === "deal");
  fresh = moved && !dealt ? next.hand.filter((card) => !scene.hand.includes(card)) : [];
  [scene, hint] = [next, null];
  byId("claim").close();
  clearChoice();
  draw();
  if (moved && switches.pace.value !== "0") animateMove(scene);
  if (usingKeys && !scene.over && document.activeElement === document.body) {
    document.querySelector(".want:enabled, .seat:enabled, #prompt .primary")?.focus({ preventScroll: true });
  }
  fetchHint();
  pace();
}

async function load() {
  const reply = await request("/api/table");
  if (reply.error) showError(reply.error, load);
  else take(reply.scene);
}

// The moment names the position on this page, so the server can refuse a move meant for an older one.
async function send(action, fields = {}) {
  if (waiting) return;
  waiting = true;
  clearTimeout(timer);
  const reply = await request(`/api/${action}`, { moment: scene.moment, ...fields });
  waiting = false;
  if (!reply.scene) return showError(reply.error, load);
  // Another tab may have moved the opponents on first, which is nobody's mistake.
  if (reply.error && action !== "advance") showError(reply.error);
  else clearError();
  take(reply.scene);
}

const play = (move) => send("move", { move });
const advance = () => theirTurn() && send("advance");
const claim = () => scene.claims.books.length > 0 && openClaim(scene, switches.deductions.checked, play);

function pace() {
  clearTimeout(timer);
  if (!theirTurn() || switches.pace.value === "manual") return;
  const moreToRead = latestEvents(scene).some(({ kind }) => kind !== "ask");
  timer = setTimeout(advance, switches.pace.value * (moreToRead ? 1.6 : 1));
}

async function fetchHint() {
  if (!switches.hints.checked || !myTurn() || hint) return;
  const reply = await request("/api/hint");
  if (reply.error) return showError(reply.error);
  if (reply.moment !== scene.moment) return;
  hint = reply.hint;
  draw();
}

function askIfChosen() {
  if (target !== null && wanted !== null) play(`ask ${target} ${wanted}`);
  else draw();
}

function onSeat(seat) {
  if (scene.passes.includes(seat)) return play(`pass ${seat}`);
  target = seat === target && wanted === null ? null : seat;
  askIfChosen();
}

function onCard(card) {
  wanted = card === wanted ? null : card;
  askIfChosen();
}

function instruction() {
  if (scene.passes.length) return "You have no cards. Choose who gets the turn.";
  if (!scene.asks.targets.length) return "Nobody can be asked. Claim the remaining books.";
  if (wanted !== null) return ["Ask whom for ", inline(wanted), "?"];
  if (target !== null) return ["Ask ", who(scene, target, false), ` for which ${scene.rules.ask}?`];
  return `Your turn. Choose a player and a ${scene.rules.ask} to ask for.`;
}

function prompt(shownHint) {
  if (scene.over) {
    return [
      button("again", "Play again", () => send("again"), true),
      make("a.button", { href: `/replay#seat=${scene.human}` }, "Review the game"),
      make("a.button", { href: "/api/replay-file", download: true }, "Save replay"),
    ];
  }
  if (theirTurn()) {
    const next = switches.pace.value === "manual" && button("next", "Next move", advance, true);
    return [make("p.waiting", {}, who(scene, scene.turn), " to move"), next];
  }
  const odds = shownHint && shownHint.chance !== null && ` (${chanceText(shownHint.chance).replace("no", "0%")})`;
  return [
    make("p", {}, instruction()),
    scene.claims.books.length > 0 && button("claim", "Claim a book…", claim, !scene.asks.targets.length),
    shownHint &&
      make(
        "p.hint",
        {},
        make("span", {}, make("small", {}, `${shownHint.agent} suggests:`), " ", proposal(scene, shownHint.move), odds),
        button("follow", "Play it", () => play(shownHint.move)),
      ),
  ];
}

function draw() {
  if (!scene) return;
  const deductions = switches.deductions.checked;
  const shownHint = switches.hints.checked ? hint : null;
  const [verb, seat, card] = shownHint?.move.split(" ") ?? [];
  const hinted = verb !== "claim" && { seat: +seat, wanted: card };
  const choices = { liveSeats: liveSeats(), liveCards: scene.asks.wanted, target, wanted, onSeat, onCard };
  keepingFocus(() => {
    drawTable(scene, { ...choices, deductions, hinted, fresh, faceUp: deductions ? scene.holds : null });
    if (changed("prompt", scene.moment, target, wanted, shownHint, switches.pace.value)) fill("prompt", prompt(shownHint));
    if (deductions) drawGrid(scene, "What you can deduce");
    else byId("grid-panel").hidden = true;
  });
  byId("felt").dataset.moment = scene.moment;
  byId("felt").dataset.turn = scene.over ? "over" : myTurn() ? "mine" : "theirs";
}

function moveFocus(step) {
  const live = [...document.querySelectorAll(".want:enabled")];
  const at = live.indexOf(document.activeElement);
  live.at(at < 0 ? Math.min(step, 0) : (at + step) % live.length)?.focus();
}

function keyActions() {
  if (!scene) return {};
  const arrows = document.activeElement !== byId("grid") && { ArrowLeft: () => moveFocus(-1), ArrowRight: () => moveFocus(1) };
  return {
    ...Object.fromEntries(liveSeats().map((seat) => [seat, () => byKey(`seat-${seat}`).click()])),
    ...arrows,
    c: claim,
    d: () => switches.deductions.click(),
    h: () => switches.hints.click(),
    n: advance,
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
  document.addEventListener("keydown", () => (usingKeys = true));
  document.addEventListener("pointerdown", () => (usingKeys = false));
  onKeys(keyActions);
  offerHelp(() => scene, KEYS);
  load();
}
