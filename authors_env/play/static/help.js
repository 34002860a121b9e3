// The rules of the game on the table, in a few lines, and the keys.

import { byId, fill, make } from "./dom.js";
import { counted } from "./words.js";

export function claimRule({ misplaced }) {
  const slip = misplaced === "lost" ? "so it does if you misplace a card within your team" : "if you only misplace one within your team, nobody does";
  return `All six right, and your team scores. If an opponent holds one, the other team scores; ${slip}.`;
}

// Takes a scene, or the outline of one, and gives list items.
export function rulesInBrief({ rules, teams, has_stock: hasStock }) {
  const whom = teams ? "an opponent" : "another player";
  const next = rules.after_miss === "asked" ? "the player you asked" : "your left";
  const lines = [
    teams
      ? "Even seats play against odd seats. A book is half a suit: low is 2 to 7, high is 9 to ace."
      : `A book is all ${rules.suits} cards of a rank. It is laid down as soon as you hold it.`,
    rules.eights && "The four eights and the black and red jokers (BJ, RJ) are a ninth book.",
    rules.ask === "rank"
      ? `On your turn, ask ${whom} for a rank that you hold. On a hit you get all their cards of it, and ask again.`
      : `On your turn, ask ${whom} for one card of a book of which you hold part. On a hit you get it, and ask again.`,
    `On a miss ${hasStock ? "you draw from the stock, and " : ""}the turn goes to ${next}.`,
    rules.lucky_draw && "If you draw what you asked for, you show it and go on.",
    rules.bluff && "You may bluff, by asking for a card that you hold.",
    hasStock && !rules.end_on_empty_hand && `An empty hand draws ${counted(rules.refill, "card")} from the stock.`,
    teams && "Instead of asking you may claim a book, naming who in your team holds each card. With no cards, you pass.",
    teams && claimRule(rules),
    rules.end_on_empty_hand && "The hand ends when someone has no cards.",
    rules.end_on_empty_stock && "The hand ends when the stock runs out.",
    rules.target_books ? `Books add up over hands, until someone has ${rules.target_books}. Most books wins.` : "Most books wins.",
    rules.tiebreak && "A tie is settled by another hand.",
    "Everyone hears every ask, so each one gives something away.",
  ];
  return lines.map((line) => line && make("li", {}, line));
}

export function offerHelp(currentScene, keys) {
  fill("help-keys", Object.entries(keys).map(([key, meaning]) => [make("dt", {}, make("kbd", {}, key)), make("dd", {}, meaning)]));
  byId("show-help").addEventListener("click", () => {
    if (!currentScene()) return;
    fill("help-rules", rulesInBrief(currentScene()));
    byId("help").showModal();
  });
}
