// Seats, events and moves as short sentences.

import { inline } from "./cards.js";
import { make } from "./dom.js";

export const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const sideOf = (scene, seat) => scene.sides[seat];
export const seatName = (scene, seat) => (seat === scene.human ? "You" : `Seat ${seat}`);

export function sideName(scene, side) {
  if (!scene.teams) return seatName(scene, side);
  if (scene.human === null) return `Team ${side}`;
  return side === sideOf(scene, scene.human) ? "Your team" : "The other team";
}

export function who(scene, seat, first = true) {
  const name = seatName(scene, seat);
  return make("b.who", { "data-side": sideOf(scene, seat) }, first ? name : name.toLowerCase());
}

const verdict = (good, text) => make("span.verdict", { class: good ? "good" : "bad" }, text);

function answer(scene, ask) {
  if (ask.given.length) return [verdict(true, "hit"), scene.rules.ask === "rank" && make("span.pair", {}, ask.given.map(inline))];
  if (ask.lucky) return [verdict(true, "lucky draw"), inline(ask.lucky)];
  return verdict(false, ask.drew ? "miss, drew" : "miss");
}

function holders(scene, book, seats, shown = () => true) {
  const { cards } = scene.deck.find(({ name }) => name === book);
  const pair = (card, at) => shown(at) && make("span.pair", {}, inline(card), " with ", who(scene, seats[at], false));
  return make("span.holders", {}, cards.map(pair));
}

function claimResult(scene, claim) {
  if (claim.outcome === "right") return verdict(true, "right");
  const misplaced = holders(scene, claim.book, claim.holders, (at) => claim.holders[at] !== claim.named[at]);
  return [verdict(false, claim.outcome === "lost" ? "wrong, book lost" : "wrong, book void"), " ", misplaced];
}

const SENTENCES = {
  deal: (scene, deal) => [deal.tiebreak ? "Tie-break hand. " : "New hand. ", who(scene, deal.seat), " to start."],
  ask: (scene, ask) => [
    [who(scene, ask.seat), " asked ", who(scene, ask.target, false), " for ", inline(ask.wanted), " "],
    answer(scene, ask),
  ],
  refill: (scene, refill) => [who(scene, refill.seat), ` ran out and drew ${counted(refill.count, "card")}`],
  booklaid: (scene, laid) => [who(scene, laid.seat), " laid down the book ", inline(laid.book)],
  claim: (scene, claim) => [who(scene, claim.seat), " claimed ", inline(claim.book), " ", claimResult(scene, claim)],
  pass: (scene, pass) => [
    [who(scene, pass.seat), pass.forced && " had nobody to ask and", " passed to ", who(scene, pass.target, false)],
  ],
};

export const sentence = (scene, event) => SENTENCES[event.kind](scene, event);

// A move that could be played, from its text: "ask 2 JC".
export function proposal(scene, move) {
  const [verb, first, ...rest] = move.split(" ");
  if (verb === "ask") return ["Ask ", who(scene, +first, false), " for ", inline(rest[0])];
  if (verb === "claim") return ["Claim ", inline(first), " ", rest.length > 0 && holders(scene, first, rest.map(Number))];
  return [verb === "pass" ? "Pass to " : "Name ", who(scene, +first, false)];
}

export function outcome(scene) {
  const names = scene.winners.map((side) => sideName(scene, side));
  const listed = new Intl.ListFormat("en").format(names.map((name, at) => (at ? name.toLowerCase() : name)));
  const result = names.length > 1 ? "share the win" : names[0] === "You" ? "win!" : "wins";
  return `${scene.truncated ? "Cut off. " : ""}${listed} ${result}`;
}
