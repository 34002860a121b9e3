// The rules of the game on the table, for someone who has never played, and what the page's controls do.

import { byId, fill, make } from "./dom.js";
import { counted } from "./words.js";

export function claimRule({ misplaced }) {
  const slip = misplaced === "lost" ? "the other team wins it too" : "nobody wins it";
  return `If you are right about all six cards, your team wins the book. If an opponent holds one of them, the other team wins it. If your team holds them all but you name the wrong teammate, ${slip}.`;
}

function winningRule({ rules, teams }) {
  const most = teams ? "The team with the most books wins." : "The player with the most books wins.";
  const tie = rules.tiebreak
    ? "After a tie, one more hand is dealt to settle it."
    : teams
      ? "If both teams have the same number, it is a tie, and each gets half of the win."
      : "Players who tie for the most share the win.";
  return `${most} ${tie}`;
}

// Takes a scene, or the outline of one, and gives list items.
export function rulesInBrief(outline) {
  const { rules, teams, has_stock: hasStock } = outline;
  const whom = teams ? "an opponent" : "another player";
  const next = rules.after_miss === "asked" ? "the player you asked" : "the player on your left";
  const lines = [
    teams && "There are two teams: the even seats and the odd seats. Teammates cannot see each other's cards.",
    teams
      ? "You collect books. A book is the six low cards (2 to 7) or the six high cards (9 to ace) of one suit. If you hold all six, it is laid down at once."
      : `You collect books. A book is all ${rules.suits} cards of a rank, such as the 2s. It is laid down as soon as you hold it.`,
    rules.eights && "The four eights and the black and red jokers (BJ and RJ) are a ninth book.",
    rules.ask === "rank"
      ? `On your turn, ask ${whom} for a rank that you hold. If they have any, that is a hit: you get them all, and ask again.`
      : `On your turn, ask ${whom} for one card. You must already hold another card of its book. If they have it, that is a hit: you get it, and ask again.`,
    `If not, that is a miss: ${hasStock ? "you draw a card from the stock (the cards that were not dealt), and " : ""}the turn goes to ${next}.`,
    rules.lucky_draw && "If you draw what you asked for, that is a lucky draw: you show it and ask again.",
    rules.bluff && "You may bluff, by asking for a card that you hold.",
    hasStock && !rules.end_on_empty_hand && `If you run out of cards, you draw ${counted(rules.refill, "card")} from the stock.`,
    teams && "Instead of asking you may claim a book, by saying who in your team holds each of its cards.",
    teams && claimRule(rules),
    teams && "If you have no cards on your turn, you pass the turn to a teammate.",
    rules.end_on_empty_hand && "Play stops when someone runs out of cards.",
    rules.end_on_empty_stock && "Play stops when the stock runs out.",
    rules.target_books && `This is a match. Each deal is called a hand, and books add up over hands until someone has ${rules.target_books}.`,
    winningRule(outline),
    `So that no game goes on for ever, it is stopped after ${counted(rules.max_asks, "ask")} in one deal.`,
    "Everyone hears every ask, so each one tells the others something about your cards.",
  ];
  return lines.map((line) => line && make("li", {}, line));
}

export const helpIsOpen = () => byId("help").open;

// `controls` and `keys` map names to their meanings. `onToggle` is called when the dialog opens and when it closes.
export function offerHelp(currentScene, { controls, keys, onToggle }) {
  const entries = (meanings, tag) =>
    Object.entries(meanings).map(([name, meaning]) => [make("dt", {}, make(tag, {}, name)), make("dd", {}, meaning)]);
  fill("help-controls", entries(controls, "b"));
  fill("help-keys", entries(keys, "kbd"));
  byId("help").addEventListener("close", onToggle);
  byId("show-help").addEventListener("click", () => {
    if (!currentScene()) return;
    fill("help-rules", rulesInBrief(currentScene()));
    byId("help").showModal();
    onToggle();
  });
}
