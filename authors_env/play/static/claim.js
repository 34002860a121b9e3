// Literature's claim dialog: a book, then a holder for each of its cards.

import { inline, spoken } from "./cards.js";
import { byId, fill, make } from "./dom.js";
import { claimRule } from "./help.js";
import { chanceText } from "./seats.js";
import { seatName } from "./words.js";

function choice(name, value, checked, ...label) {
  return make("label.choice", {}, make("input", { type: "radio", name, value, checked, required: true }), label);
}

function cardRow(scene, card, deductions) {
  const holders = scene.hand.includes(card) ? [scene.seat] : scene.claims.holders;
  const at = scene.deck.flatMap((book) => book.cards).indexOf(card);
  const choices = holders.map((seat) => {
    const percent = scene.belief[seat][at];
    const odds = deductions && !scene.hand.includes(card) && make("small", {}, chanceText(percent));
    return choice(card, seat, holders.length === 1 || (deductions && percent === 100), seatName(scene, seat), odds);
  });
  return make("div.choices", { role: "radiogroup", "aria-label": `Holder of ${spoken(card)}` }, inline(card), choices);
}

export function openClaim(scene, deductions, play) {
  const [dialog, form] = [byId("claim"), byId("claim-form")];
  const books = scene.deck.filter(({ name }) => scene.claims.books.includes(name));
  const held = (book) => book.cards.filter((card) => scene.hand.includes(card)).length;
  let book = books.reduce((best, other) => (held(other) > held(best) ? other : best));

  const drawCards = () => fill("claim-cards", book.cards.map((card) => cardRow(scene, card, deductions)));
  const check = () => (byId("claim-submit").disabled = !form.checkValidity());
  form.onchange = ({ target }) => {
    if (target.name === "book") {
      book = books.find(({ name }) => name === target.value);
      drawCards();
    }
    check();
  };
  form.onsubmit = () => {
    const named = new FormData(form);
    play(`claim ${book.name} ${book.cards.map((card) => named.get(card)).join(" ")}`);
  };
  byId("claim-cancel").onclick = () => dialog.close();

  fill("claim-rule", claimRule(scene.rules));
  fill("claim-books", books.map(({ name }) => choice("book", name, name === book.name, inline(name))));
  drawCards();
  check();
  dialog.showModal();
  form.querySelector(":checked").focus();
}
