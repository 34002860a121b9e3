// The score and the log of events.

import { byId, fill, make } from "./dom.js";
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
  fill("score-title", target ? `Match to ${counted(target, "book")}` : "Books won", tiebreak && make("small", {}, "tie-break books in brackets"));
  fill("score", scene.books.map(row));
}

// The lines on the page, oldest first. Those that stay are left alone, so a reader keeps their place.
let lines = [];

export function drawLog(scene) {
  const keys = scene.events.map((event, at) => JSON.stringify([scene.events_before + at, event, scene.sides, scene.human]));
  const [wanted, drawn] = [new Set(keys), new Map(lines.map(({ key, element }) => [key, element]))];
  for (const { key, element } of lines) if (!wanted.has(key)) element.remove();
  let older = null;
  lines = scene.events.map((event, at) => {
    const element = drawn.get(keys[at]) ?? make("li", { class: event.kind !== "ask" && "notable" }, sentence(scene, event));
    if (!element.isConnected) byId("log").insertBefore(element, older);
    older = element;
    return { key: keys[at], element };
  });
  fill("log-note", scene.events_before > 0 ? `latest ${keys.length}, newest first` : "newest first");
}
