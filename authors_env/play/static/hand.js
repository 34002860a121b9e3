// The viewer's cards by book, each book above a button for every card of it that can be asked for.

import { colourOf, fullCard, index, spoken } from "./cards.js";
import { byId, fill, make } from "./dom.js";
import { chanceText, hitChance } from "./seats.js";

function askButton(scene, wanted, options) {
  const live = options.liveCards?.includes(wanted);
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
      // The second half of a double click would land on the next position.
      onclick: ({ detail }) => detail < 2 && options.onCard(wanted),
    },
    index(wanted),
    odds && make("span.odds", {}, odds),
  );
}

function group(scene, book, options) {
  const held = book.cards.filter((card) => scene.hand.includes(card));
  if (!held.length) return null;
  const cards = make("div.held-cards", {}, held.map((card) => fullCard(card, options.fresh?.includes(card))));
  if (!options.onCard) return make("div.group", {}, cards);
  const missing = book.cards.filter((card) => scene.rules.bluff || !held.includes(card));
  const buttons = (scene.rules.ask === "rank" ? [book.name] : missing).map((wanted) => askButton(scene, wanted, options));
  // Where one button stands for the whole book, a click on its cards means the same.
  if (scene.rules.ask === "rank") cards.addEventListener("click", ({ detail }) => detail < 2 && buttons[0].click());
  return make("div.group", { class: scene.rules.ask === "rank" && "by-rank" }, cards, make("div.wants", {}, buttons));
}

export function drawHand(scene, options) {
  const groups = scene.deck.map((book) => group(scene, book, options));
  byId("hand").classList.toggle("wide", groups.filter(Boolean).length > 8);
  fill("hand", scene.hand.length ? groups : !scene.over && make("p.empty", {}, "No cards in hand"));
}
