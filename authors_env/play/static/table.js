// Draws a scene: what playing and replaying have in common.

import { colourOf, index, miniCard } from "./cards.js";
import { byId, byKey, changed, fill, make, unseen } from "./dom.js";
import { drawHand } from "./hand.js";
import { drawLog, drawScore } from "./log.js";
import { drawSeats, latestEvents } from "./seats.js";
import { outcome, sentence, sideName } from "./words.js";

const TITLES = { "go-fish": "Go Fish", literature: "Literature" };

function drawHeading(scene) {
  const { game, players, target_books: target } = scene.rules;
  const title = TITLES[game] ?? "Authors";
  const variant = { "authors-asked": "turn to the player asked", "authors-pool": "with a stock" }[game];
  const hand = (target || scene.hand_number > 0) && `hand ${scene.hand_number + 1}`;
  document.title = scene.human === null ? `${title} replay` : title;
  fill("title", title);
  fill("subtitle", [scene.human === null && "replay", `${players} players`, variant, hand].filter(Boolean).join(" · "));
}

function bookTile(scene, { name }) {
  const owner = scene.owners[name];
  if (owner === undefined) return make("span.book", {}, make("span", {}, index(name)), unseen("in play"));
  const scorer = owner === null ? "void" : sideName(scene, owner);
  const label = { "Your team": "Yours", "The other team": "Theirs" }[scorer] ?? scorer;
  const face = make("span", { class: colourOf(name) }, index(name));
  return make("span.book.laid", { "data-side": owner ?? "none" }, face, make("small", {}, label));
}

function drawMiddle(scene) {
  const stock = make("span.stock", { id: "stock", class: !scene.stock && "spent" }, make("b", {}, scene.stock), " in stock");
  const tiles = make("div.tiles", { class: scene.teams && "halves" }, scene.deck.map((book) => bookTile(scene, book)));
  fill("books", tiles, scene.has_stock && stock);
  if (!changed("callout", scene.events_before, scene.events, scene.human)) return;
  const lines = latestEvents(scene).slice(-3).map((event) => make("p", {}, sentence(scene, event)));
  fill("callout", lines, scene.over && make("p.outcome", {}, outcome(scene)));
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
  if (ask.drew) fly(ask.lucky, byId("stock"), asker, 0);
}

export function drawTable(scene, options) {
  byId("felt").dataset.players = scene.rules.players;
  drawHeading(scene);
  drawSeats(scene, options);
  drawMiddle(scene);
  drawHand(scene, options);
  drawScore(scene);
  drawLog(scene);
}
