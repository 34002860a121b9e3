// The viewer's panel: what an agent would play for the seat on turn, beside what was played.

import { button, byId, fill, make } from "./dom.js";
import { isPlaying } from "./events.js";
import { proposal, sideName, sideOf, verdict } from "./words.js";

function percent(probability) {
  if (probability === 0) return "0%";
  if (probability < 0.001) return "<0.1%";
  if (probability > 0.99 && probability < 0.9995) return ">99%";
  return `${(100 * probability).toFixed(probability < 0.1 ? 1 : 0)}%`;
}

// The agent's first move and the move played have their reasons under them.
function rows(scene, { move, chance, reason, probability, best, played }, place) {
  const badge = played && verdict(best, best ? "played" : "played instead");
  const figures = make(
    "tr",
    { "--share": probability ?? 0 },
    make("th", { scope: "row" }, proposal(scene, move, badge)),
    make("td.chance", {}, chance === null ? "–" : `${chance}%`),
    probability !== null && make("td.probability", {}, percent(probability)),
  );
  const why = (place === 0 || played) && make("tr", {}, make("td.reason", { colspan: figures.cells.length }, reason));
  return make("tbody", { "data-move": move, class: played && "played" }, figures, why);
}

function table(scene, { moves, ties, value }) {
  const onlyAsks = moves.every(({ move }) => move.startsWith("ask"));
  const headings = [
    "Move",
    onlyAsks ? "Chance to hit" : "Chance to work",
    ties !== null && (value === null ? "Agent picks it" : "Network prefers it"),
  ];
  const head = make("tr", {}, headings.map((heading) => heading && make("th", { scope: "col" }, heading)));
  return make("table.ranking", {}, make("thead", {}, head), moves.map((move, place) => rows(scene, move, place)));
}

function aboutTheChoice({ ties, moves, value }) {
  if (value !== null) return "The last column is how the network splits its preference among the moves, not their chance to work.";
  if (ties === null) return "This agent gives only one move. If it uses chance, it may choose another next time.";
  const listed = moves.filter(({ best }) => best).length;
  return ties > 1 && `It likes ${ties} moves equally, and picks one at random.${ties > listed ? ` ${listed} are shown.` : ""}`;
}

function expectation(scene, { value, unit }) {
  const signed = `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
  const side = sideName(scene, sideOf(scene, scene.turn)).toLowerCase();
  return [make("p.value", {}, `What the network expects for ${side} `, make("b", {}, signed)), make("p.note", {}, unit)];
}

// Without a ranking, another seat is on turn, and its choices would give its cards away.
export function drawRanking(scene, ranking, followTheTurn) {
  byId("ranking-panel").hidden = !isPlaying(scene);
  if (!isPlaying(scene)) return;
  if (!ranking) {
    const why = `Seat ${scene.turn} moves next. Its choices would show its cards, which seat ${scene.seat} cannot see.`;
    return fill("ranking", make("p.note", {}, why), button("follow-turn", "See as the seat that moves", followTheTurn));
  }
  if (ranking.error) return fill("ranking", make("p.note", {}, `This agent gave no move: ${ranking.error}`));
  const note = aboutTheChoice(ranking);
  fill(
    "ranking",
    make("h2", {}, `What ${ranking.agent} would play in seat ${scene.turn}`),
    ranking.stands_in && make("p.note.stands-in", {}, "No built-in agent played this seat, so this one stands in."),
    table(scene, ranking),
    note && make("p.note.ties", {}, note),
    ranking.value !== null && expectation(scene, ranking),
  );
}
