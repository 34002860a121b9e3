// The players around the table.

import { inline, miniCard } from "./cards.js";
import { fill, make } from "./dom.js";
import { isPlaying, latestEvents } from "./events.js";
import { counted, seatName, sideOf } from "./words.js";

// The chance, in percent, that asking `seat` for this card or rank hits.
export const hitChance = (scene, seat, wanted) => scene.hit_chances[seat][scene.askable.indexOf(wanted)];

export const chanceText = (percent) => ({ 0: "no", 100: "sure" })[percent] ?? `${percent}%`;

function bubble(scene, seat) {
  const [ask, ...after] = latestEvents(scene);
  if (ask.kind !== "ask" || !isPlaying(scene) || after.some(({ kind }) => kind === "deal")) return null;
  const said = (...words) => make("span.bubble", { "aria-hidden": "true" }, words);
  if (seat === ask.seat) return said(inline(ask.wanted), "?");
  return seat === ask.target && said(ask.given.length ? "Here!" : ask.drew ? "Go fish" : "No");
}

function fan(scene, seat, faceUp) {
  const backs = Array.from({ length: scene.hand_sizes[seat] - faceUp.length }, () => make("i.back"));
  return make("span.fan", {}, faceUp.map(miniCard), backs.length > 0 && make("span.backs", {}, backs));
}

function role(scene, seat) {
  if (scene.human === null) return `team ${sideOf(scene, seat)}`;
  return seat !== scene.human && sideOf(scene, seat) === sideOf(scene, scene.human) ? "teammate" : "";
}

// Each state of a seat has its own words as well as its own look.
function tag(scene, seat, chosen) {
  if (scene.over) return scene.winners.includes(sideOf(scene, seat)) && make("span.tag", {}, scene.winners.length > 1 ? "Tied" : "Winner");
  if (seat === scene.turn) return make("span.tag", {}, seat === scene.human ? "Your turn" : "Their turn");
  return chosen && make("span.tag.chosen", { "aria-hidden": "true" }, "Chosen");
}

function plate(scene, seat, options) {
  const side = sideOf(scene, seat);
  const detail = seat === scene.human ? `seat ${seat}` : scene.names[seat];
  const cards = !scene.between_hands && counted(scene.hand_sizes[seat], "card");
  const tally = [cards, scene.teams ? role(scene, seat) : counted(scene.hand_books[side], "book")];
  const live = options.liveSeats?.includes(seat);
  const asking = live && options.deductions && options.wanted;
  const lit = scene.over ? scene.winners.includes(side) : seat === scene.turn;
  return make(
    "button.seat",
    {
      type: "button",
      class: [lit && "lit", seat === options.hinted?.seat && "hinted", !scene.hand_sizes[seat] && isPlaying(scene) && "out"],
      disabled: !live,
      "aria-pressed": live && String(seat === options.target),
      "data-key": `seat-${seat}`,
      "data-side": side,
      onclick: () => options.onSeat(seat),
    },
    make("span.avatar", { "aria-hidden": "true" }, seat),
    make("span.name", { title: detail }, make("b", {}, seatName(scene, seat)), " ", make("small", {}, detail)),
    make("span.tally", {}, tally.filter(Boolean).map((part) => make("span", {}, part, " "))),
    seat !== scene.seat && fan(scene, seat, options.faceUp?.[seat] ?? []),
    asking && make("span.odds", {}, chanceText(hitChance(scene, seat, options.wanted))),
    tag(scene, seat, seat === options.target),
    bubble(scene, seat),
  );
}

// The viewer sits nearest; play goes clockwise from their left.
export function drawSeats(scene, options) {
  const { players } = scene.rules;
  const others = Array.from({ length: players - 1 }, (_, step) => plate(scene, (scene.seat + step + 1) % players, options));
  const flank = players < 3 ? 0 : players < 8 ? 1 : 2;
  fill("left", others.slice(0, flank));
  fill("top", others.slice(flank, others.length - flank));
  fill("right", others.slice(others.length - flank));
  fill("own", plate(scene, scene.seat, options));
}
