// The seat-by-card heat map of what one seat believes, with the truth on top in a replay.

import { colourOf, index, spoken } from "./cards.js";
import { byId, changed, fill, make, unseen } from "./dom.js";
import { isPlaying, latestAsk } from "./events.js";
import { who } from "./words.js";

// From this chance on, a cell is light enough to need dark text.
const BRIGHT = 53;

function cell(percent, classes, title) {
  const text = { 0: "", 100: "✓" }[percent] ?? percent;
  return make("td", { class: [classes, percent >= BRIGHT && "bright"], "--chance": percent / 100, title }, text);
}

function row(scene, place, books, truth) {
  const cards = scene.deck.flatMap((book) => book.cards);
  const cells = books.flatMap((book) => {
    const some = scene.holds_some[place].includes(book.name);
    const unplaced = some && !book.cards.some((card) => scene.holds[place].includes(card));
    return book.cards.map((card, at) => {
      const percent = scene.belief[place][cards.indexOf(card)];
      const really = truth?.[place].includes(card);
      const classes = [at === 0 && "first", unplaced && percent > 0 && "some", really && "true"];
      const drawn = cell(percent, classes, `${spoken(card)}: ${percent}%`);
      if (really) drawn.append(unseen(", held"));
      return drawn;
    });
  });
  return make("tr", {}, make("th", { scope: "row" }, place < scene.rules.players ? who(scene, place) : "Stock"), cells);
}

function drawLegend(truth, marked) {
  const entry = (classes, chance, text, meaning) =>
    make("span", {}, make("i.swatch", { class: classes, "--chance": chance }, text), meaning);
  fill(
    "legend",
    entry("bright", 1, "✓", "has it"),
    entry(null, 0.35, "35", "chance of having it, in %"),
    entry(null, 0, "", "cannot have it"),
    entry("some", 0.35, "", "has at least one of the underlined cards"),
    truth && entry("true", 0.35, "", "really has it"),
    marked && entry("asked", 0, "", marked),
  );
}

// A narrow screen shows only part of the map, so the columns of the card in question are brought to its middle.
function scrollToAsked() {
  const [grid, asked] = [byId("grid"), byId("grid").querySelectorAll("th.asked")];
  if (!asked.length) return;
  const box = (element) => element.getBoundingClientRect();
  const wanted = (box(asked[0]).left + box(asked[asked.length - 1]).right) / 2;
  const middle = (box(grid.querySelector("th")).right + box(grid).right) / 2;
  grid.scrollLeft += wanted - middle;
}

// `truth` lists the cards of each seat and of the stock. `asked` is the card or rank to mark; by default, the latest ask's.
export function drawGrid(scene, title, { truth = null, asked = null } = {}) {
  const books = scene.deck.filter(({ name }) => !(name in scene.owners));
  const wanted = asked ?? latestAsk(scene)?.wanted;
  const wasHidden = byId("grid-panel").hidden;
  byId("grid-panel").hidden = !isPlaying(scene);
  if (!changed("grid", scene.belief, scene.holds_some, books, title, truth, wanted) && !wasHidden) return;
  const heading = (book) => (card, at) => {
    const classes = [colourOf(card), at === 0 && "first", [card, book.name].includes(wanted) && "asked"];
    return make("th", { scope: "col", class: classes, "data-column": card }, index(card));
  };
  const head = make("tr", {}, make("th", {}, unseen("Holder")), books.map((book) => book.cards.map(heading(book))));
  const rows = Array.from({ length: scene.rules.players + scene.has_stock }, (_, place) => row(scene, place, books, truth));
  fill("grid-title", title);
  fill("grid", make("table", {}, make("thead", {}, head), make("tbody", {}, rows)));
  drawLegend(truth, byId("grid").querySelector(".asked") && (asked ? "the card you chose" : "last asked for"));
  scrollToAsked();
}
