// Cards, ranks and books as elements. A suit is always a shape, and a word for screen readers.

import { make, unseen } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";
const SUITS = { C: "clubs", D: "diamonds", H: "hearts", S: "spades" };
const RANKS = { T: "10", J: "jack", Q: "queen", K: "king", A: "ace" };
const HALVES = { low: "Low", high: "High" };
// The names that are not a rank and a suit. Their mark is a star.
const STARRED = {
  BJ: { text: "BJ", words: "black joker" },
  RJ: { text: "RJ", words: "red joker", red: true },
  eights: { text: "8s", words: "eights and jokers" },
};

const suitOf = (name) => (name in STARRED ? "star" : name.length > 1 ? name.at(-1) : null);
export const colourOf = (name) => (STARRED[name]?.red || ["D", "H"].includes(suitOf(name)) ? "red" : "black");

// The words for a card ("JC"), a rank ("J") or a half-suit ("low-C").
export function spoken(name) {
  if (name in STARRED) return STARRED[name].words;
  if (name.includes("-")) return `${name.split("-")[0]} ${SUITS[suitOf(name)]}`;
  const rank = RANKS[name[0]] ?? name[0];
  return suitOf(name) ? `${rank} of ${SUITS[suitOf(name)]}` : `${rank}s`;
}

export function suitMark(suit, role = "mark") {
  const [mark, use] = ["svg", "use"].map((tag) => document.createElementNS(SVG, tag));
  use.setAttribute("href", `#${suit}`);
  mark.setAttribute("class", `suit ${role}`);
  mark.setAttribute("aria-hidden", "true");
  mark.append(use);
  return mark;
}

// The short form of any such name: its rank or half, then its suit.
export function index(name) {
  const text = STARRED[name]?.text ?? HALVES[name.split("-")[0]] ?? name[0].replace("T", "10");
  return [make("b", { "aria-hidden": "true" }, text), suitOf(name) && suitMark(suitOf(name)), unseen(spoken(name))];
}

export const inline = (name) => make("span.inline", { class: colourOf(name) }, index(name));

export const miniCard = (card) => make("span.mini", { class: colourOf(card), "data-card": card }, index(card));

export function fullCard(card, fresh) {
  const [corner, pip] = [make("span.corner", {}, index(card)), suitMark(suitOf(card), "pip")];
  return make("span.card", { class: [colourOf(card), fresh && "fresh", card in STARRED && "joker"], "data-card": card }, corner, pip);
}
