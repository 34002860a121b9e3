// Seats, events and moves as short sentences.

import { inline } from "./cards.js";
import { make } from "./dom.js";

export const GAMES = {
  authors: { title: "Authors", about: "Ask for one exact card at a time. The whole deck is dealt." },
  "authors-asked": { title: "Authors", variant: "asked goes next", about: "If the player you ask lacks the card, the turn goes to them." },
  "authors-pool": { title: "Authors", variant: "with a stock", about: "Few cards are dealt. When an ask fails, you draw one." },
  "go-fish": { title: "Go Fish", about: "Ask for a rank, such as kings. The easiest to learn." },
  literature: { title: "Literature", about: "Two teams work out who holds what, with no talking." },
};

export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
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

export const verdict = (good, text) => make("span.verdict", { class: good ? "good" : "bad" }, text);

const cardsNamed = (cards) => make("span.cards", {}, cards.map(inline));

function answer(scene, ask) {
  if (ask.given.length) return [verdict(true, "hit"), scene.rules.ask === "rank" && cardsNamed(ask.given)];
  if (ask.lucky) return [verdict(true, "lucky draw"), inline(ask.lucky)];
  return [verdict(false, ask.drew ? (ask.drawn ? "miss, drew" : "miss, drew a card") : "miss"), ask.drawn && cardsNamed(ask.drawn)];
}

const cardsOf = (scene, book) => scene.deck.find(({ name }) => name === book).cards;

// A book's cards, above a labelled row of seats for each entry of `rows`. Where the rows differ, the column is marked.
function holders(scene, book, rows) {
  const differs = (at) => new Set(Object.values(rows).map((seats) => seats[at])).size > 1;
  const cell = (seat, at) =>
    make("td.who", { "data-side": sideOf(scene, seat), class: differs(at) && "wrong" }, seat === scene.human ? "you" : seat);
  return make(
    "table.holders",
    {},
    make("tr", {}, make("td"), cardsOf(scene, book).map((card) => make("th", { scope: "col" }, inline(card)))),
    Object.entries(rows).map(([label, seats]) => make("tr", {}, make("th", { scope: "row" }, label), seats.map(cell))),
  );
}

function claimResult(scene, claim) {
  if (claim.outcome === "right") return verdict(true, "right");
  const rows = { "Seat named": claim.named, "Held by": claim.holders };
  return [verdict(false, claim.outcome === "lost" ? "wrong: opponents score" : "wrong: nobody scores"), holders(scene, claim.book, rows)];
}

// Each side's books in one hand.
export function handTally(scene, books) {
  const entry = (count, side) => make("span.pair", {}, make("b.who", { "data-side": side }, sideName(scene, side)), ` ${counted(count, "book")}`);
  return make("span.hand-tally", {}, books.map(entry));
}

function handResult(scene, { hand_number: number, hand_books: books }) {
  return make("span.hand-result", {}, `Hand ${number + 1}: `, handTally(scene, books));
}

const SENTENCES = {
  deal: (scene, deal) => [
    deal.ended && handResult(scene, deal.ended),
    [deal.tiebreak ? "Tie-break hand dealt. " : "Cards dealt. ", who(scene, deal.seat), deal.seat === scene.human ? " start." : " starts."],
  ],
  ask: (scene, ask) => [
    [who(scene, ask.seat), " asked ", who(scene, ask.target, false), " for ", inline(ask.wanted), " "],
    answer(scene, ask),
  ],
  refill: (scene, refill) => [
    [who(scene, refill.seat), " ran out of cards and drew ", refill.drawn ? cardsNamed(refill.drawn) : counted(refill.count, "card")],
  ],
  booklaid: (scene, laid) => [who(scene, laid.seat), " completed the book ", inline(laid.book)],
  claim: (scene, claim) => [who(scene, claim.seat), " claimed ", inline(claim.book), " ", claimResult(scene, claim)],
  pass: (scene, pass) => [
    [who(scene, pass.seat), pass.forced && " had nobody to ask and", " passed the turn to ", who(scene, pass.target, false)],
  ],
};

export const sentence = (scene, event) => SENTENCES[event.kind](scene, event);

// A move that could be played, from its text: "ask 2 JC". A `badge` ends its first line.
export function proposal(scene, move, badge = null) {
  const [verb, first, ...rest] = move.split(" ");
  if (verb === "ask") return ["Ask ", who(scene, +first, false), " for ", inline(rest[0]), badge];
  if (verb === "claim") return ["Claim ", inline(first), badge, rest.length > 0 && holders(scene, first, { Seat: rest.map(Number) })];
  return [verb === "pass" ? "Pass the turn to " : "Name ", who(scene, +first, false), badge];
}

export function outcome(scene) {
  const names = scene.winners.map((side) => sideName(scene, side));
  if (names.length === 1) return names[0] === "You" ? "You win!" : `${names[0]} wins`;
  if (scene.teams) return "The teams tie";
  return `${new Intl.ListFormat("en").format(names.map((name, at) => (at ? name.toLowerCase() : name)))} tie`;
}
