// The score and the log of events.

import { changed, fill, make } from "./dom.js";
import { counted, sentence, sideName } from "./words.js";

export function drawScore(scene) {
  const target = scene.rules.target_books;
  const tiebreak = scene.contenders.length > 0;
  const full = Math.max(target ?? Math.ceil(scene.deck.length / 2), ...scene.books);
  const row = (books, side) =>
    make(
      "li",
      { "data-side": side },
      make("b.who", {}, sideName(scene, side)),
      make("span.meter", { "--share": books / full }),
      make("span", {}, books, scene.contenders.includes(side) && ` (${scene.hand_books[side]})`),
    );
  fill("score-title", target ? `Match to ${counted(target, "book")}` : "Books", tiebreak && make("small", {}, "(tie-break)"));
  fill("score", scene.books.map(row));
}

export function drawLog(scene) {
  if (!changed("log", scene.events_before, scene.events, scene.human)) return;
  const lines = scene.events.map((event) => make("li", { class: event.kind !== "ask" && "notable" }, sentence(scene, event)));
  fill("log", lines.reverse(), scene.events_before > 0 && make("li", {}, `${counted(scene.events_before, "earlier event")}`));
}
