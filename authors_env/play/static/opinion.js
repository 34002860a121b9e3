// The viewer's panel: what an agent would play for the seat on turn, beside what was played.

import { button, byId, fill, make } from "./dom.js";
import { proposal, sideName, sideOf, verdict } from "./words.js";

function percent(probability) {
  if (probability < 0.001) return "<0.1%";
  return probability > 0.99 && probability < 0.9995 ? ">99%" : `${(100 * probability).toFixed(probability < 0.1 ? 1 : 0)}%`;
}

function line(scene, { move, probability, favoured, played }) {
  return make(
    "li",
    { "--share": probability ?? 0, "data-move": move, class: played && "played" },
    make("span", {}, proposal(scene, move, played && verdict(favoured, favoured ? "played" : "played instead"))),
    probability !== null && make("b", {}, percent(probability)),
  );
}

function onTies({ ties, moves, value }) {
  if (ties > 1) {
    const listed = moves.filter(({ favoured }) => favoured).length;
    return `A tie: it picks at random among ${ties} moves${ties > listed ? `, of which ${listed} are shown` : ""}.`;
  }
  const differs = moves.some(({ played, favoured }) => played && !favoured);
  return ties === null && value === null && differs && "An agent that uses chance may choose otherwise another time.";
}

function worth(scene, { seat, value, unit }) {
  const signed = `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
  const owner = sideName(scene, sideOf(scene, seat)).toLowerCase();
  return [make("p.value", {}, `Value to ${owner} `, make("b", {}, signed)), make("p.note", {}, unit)];
}

function body(scene, opinion) {
  if (opinion.error) return make("p.note", {}, opinion.error);
  const ties = onTies(opinion);
  return [
    make("ol.likeliest", {}, opinion.moves.map((move) => line(scene, move))),
    ties && make("p.note.ties", {}, ties),
    opinion.value !== null && worth(scene, opinion),
  ];
}

// Without an opinion, another seat is on turn, and its options would give its hand away.
export function drawOpinion({ scene, opinion }, follow) {
  byId("opinion").hidden = scene.over;
  if (!opinion) {
    const why = `Seat ${scene.turn} is on turn, and seat ${scene.seat} cannot see its options.`;
    return fill("opinion", make("p.note", {}, why), button("follow-turn", "See as the seat on turn", follow));
  }
  const agent = make("span", { title: opinion.agent }, opinion.agent);
  fill("opinion", make("h2", {}, agent, make("small", {}, `would play, in seat ${scene.turn}`)), body(scene, opinion));
}
