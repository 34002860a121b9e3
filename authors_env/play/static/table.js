// Draws a scene: what playing and replaying have in common.

import { colourOf, index, miniCard } from "./cards.js";
import { byId, byKey, changed, fill, make, unseen } from "./dom.js";
import { latestEvents } from "./events.js";
import { drawHand } from "./hand.js";
import { drawLog, drawScore } from "./log.js";
import { drawSeats } from "./seats.js";
import { GAMES, handTally, outcome, sentence, sideName } from "./words.js";

function drawHeading(scene) {
  const { game, players, target_books: target } = scene.rules;
  const { title, variant } = GAMES[game];
  const hand = (target || scene.hand_number > 0) && `hand ${scene.hand_number + 1}`;
  document.title = scene.human === null ? `${title} replay` : title;
  fill("title", title);
  fill("subtitle", [scene.human === null && "replay", `${players} players`, variant, hand].filter(Boolean).join(" · "));
}

function bookTile(scene, { name }) {
  const owner = scene.owners[name];
  if (owner === undefined) return make("span.book", {}, make("span", {}, index(name)), unseen("in play"));
  const scorer = owner === null ? "Nobody" : sideName(scene, owner);
  const label = { "Your team": "Yours", "The other team": "Theirs" }[scorer] ?? scorer;
  const face = make("span", { class: colourOf(name) }, index(name));
  return make("span.book.laid", { "data-side": owner ?? "none" }, face, make("small", {}, label));
}

function drawBooks(scene, stockCards) {
  const stock = make("span.stock", { id: "stock", class: !scene.stock && "spent" }, make("b", {}, scene.stock), " in the stock");
  const tiles = scene.deck.map((book) => bookTile(scene, book));
  fill("books", make("div.tiles", { class: scene.teams && "halves" }, tiles), scene.has_stock && !scene.between_hands && stock);
  fill("stock-cards", stockCards?.length > 0 && [make("small", {}, "Stock, from the top"), stockCards.map(miniCard)]);
}

// The result takes the focus when it comes, which scrolls it into sight and has it read out.
function result(scene) {
  const headline = (text) => make("p.outcome", { tabindex: -1 }, text);
  const notes = [...scene.notes, ...(scene.agent_notes ?? [])];
  const why = notes.length > 0 && make("p.why", {}, notes.join(" "));
  if (scene.over) return [headline(outcome(scene)), why];
  if (!scene.between_hands) return null;
  return [headline(`Hand ${scene.hand_number + 1} is over`), make("p", {}, handTally(scene, scene.hand_books)), why];
}

function drawCallout(scene, news) {
  if (!changed("callout", scene.revision, scene.events_before, scene.events, news)) return;
  // A long run of events scrolls, so the keyboard must be able to reach it.
  fill("callout", make("div.news", { tabindex: news.length > 4 && 0 }, news.map((event) => make("p", {}, sentence(scene, event)))), result(scene));
}

function fly(card, from, to, order) {
  const [start, end] = [from, to].map((place) => {
    const box = place.getBoundingClientRect();
    return `${box.x + box.width / 2}px ${box.y + box.height / 2}px`;
  });
  const flyer = make("span.flyer", { "aria-hidden": "true" }, card ? miniCard(card) : make("i.back"));
  document.body.append(flyer);
  const path = { translate: [start, end], opacity: [0, 1, 1, 1, 0] };
  flyer.animate(path, { duration: 620, delay: 90 * order, easing: "ease-in-out" }).onfinish = () => flyer.remove();
}

// Show the cards of the latest ask changing hands.
export function animateMove(scene) {
  const [ask] = latestEvents(scene);
  if (ask.kind !== "ask" || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  const asker = byKey(`seat-${ask.seat}`);
  ask.given.forEach((card, order) => fly(card, byKey(`seat-${ask.target}`), asker, order));
  if (ask.drew && byId("stock")) fly(ask.lucky ?? ask.drawn?.[0], byId("stock"), asker, 0);
}

export function drawTable(scene, options) {
  byId("felt").dataset.players = scene.rules.players;
  drawHeading(scene);
  drawSeats(scene, options);
  drawBooks(scene, options.faceUpStock);
  drawCallout(scene, options.news ?? latestEvents(scene));
  drawHand(scene, options);
  drawScore(scene);
  drawLog(scene);
}
