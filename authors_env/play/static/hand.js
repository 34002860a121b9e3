// The viewer's cards by book, each book above a button for every card of it that can be asked for.

import { colourOf, fullCard, index, spoken } from "./cards.js";
import { byId, fill, make } from "./dom.js";
import { isPlaying } from "./events.js";
import { chanceText, hitChance } from "./seats.js";

function askButton(scene, wanted, options) {
  const live = options.liveCards.includes(wanted);
  const asking = live && options.deductions && options.target !== null;
  const odds = asking && chanceText(hitChance(scene, options.target, wanted));
  return make(
    "button.want",
    {
      type: "button",
      class: [colourOf(wanted), wanted === options.hinted?.wanted && "hinted", scene.hand.includes(wanted) && "held"],
      disabled: !live,
      "aria-pressed": String(wanted === options.wanted),
      "aria-label": `Ask for ${spoken(wanted)}${odds ? `: ${odds}` : ""}`,
      "data-key": `want-${wanted}`,
      onclick: () => options.onCard(wanted),
    },
    index(wanted),
    odds && make("span.odds", {}, odds),
  );
}

function group(scene, book, open, options) {
  const held = book.cards.filter((card) => scene.hand.includes(card));
  const cards = held.map((card) => fullCard(card, options.fresh?.includes(card)));
  if (!options.onCard) return make("div.group", {}, make("div.held-cards", {}, cards));
  const byRank = scene.rules.ask === "rank";
  const askable = byRank ? [book.name] : book.cards.filter((card) => scene.rules.bluff || !held.includes(card));
  const pile = {
    type: "button",
    disabled: !askable.some((wanted) => options.liveCards.includes(wanted)),
    // Where one button stands for the whole book, a click on its cards means the same.
    tabindex: byRank && -1,
    "data-key": `held-${book.name}`,
    onclick: () => (byRank ? options.onCard(book.name) : options.onBook(book.name)),
  };
  return make(
    "div.group",
    { class: [byRank ? "by-rank" : "by-card", open && "open", open && options.pointedAt && "pointed-at"] },
    make("button.held-cards", pile, cards),
    make("div.wants", {}, askable.map((wanted) => askButton(scene, wanted, options))),
  );
}

export function drawHand(scene, options) {
  const books = scene.deck.filter(({ cards }) => cards.some((card) => scene.hand.includes(card)));
  const open = books.find(({ name }) => name === options.book) ?? books[0];
  byId("hand").classList.toggle("wide", books.length > (scene.teams ? 4 : 8));
  const groups = books.map((book) => group(scene, book, book === open, options));
  fill("hand", books.length ? groups : isPlaying(scene) && make("p.empty", {}, "No cards in hand"));
}
