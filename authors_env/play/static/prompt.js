// The line above the hand: what the player is to do next, and the buttons for it.

import { inline } from "./cards.js";
import { button, make } from "./dom.js";
import { theirTurn } from "./events.js";
import { proposal, who } from "./words.js";

function instruction(scene, { target, wanted, pointedAt }) {
  if (scene.passes.length) return "You have no cards left, so choose the player who gets the turn.";
  if (!scene.asks.targets.length) return "Your opponents have no cards left, so you must claim the remaining books.";
  if (wanted !== null) return ["Now choose the player to ask for ", inline(wanted), "."];
  if (pointedAt) return "You hold the big cards. Ask for a small one below, to fill that book.";
  const [whom, then] = target === null ? ["", ", and a player to ask"] : [[" ", who(scene, target, false)], ""];
  if (scene.rules.ask === "rank") return ["Choose one of your ranks to ask", whom, ` for${then}.`];
  return ["Choose a small card to ask", whom, ` for${then}.`, make("span.touch-only", {}, " Tap a big card to see the small cards of its book.")];
}

function hintBox(scene, hint, play) {
  return make(
    "div.hint",
    {},
    make("div", {}, make("small", {}, `${hint.agent} suggests:`), " ", proposal(scene, hint.move)),
    button("follow", "Play it", () => play(hint.move)),
    make("p.reason", {}, hint.reason),
  );
}

// `choice` is what has been picked so far, and `actions` are what the buttons do.
export function prompt(scene, { choice, hint }, actions) {
  if (scene.between_hands) return button("next-hand", "Next hand", actions.nextHand, true);
  if (scene.over) {
    return [
      button("again", "Play again", actions.again, true),
      make("a.button", { href: `/replay#seat=${scene.human}` }, "Review the game"),
      button("save", "Save replay", actions.save),
    ];
  }
  if (theirTurn(scene)) return make("p", {}, who(scene, scene.turn), " moves next.");
  return [
    make("p.instruction", {}, make("b.your-turn", {}, "Your turn. "), instruction(scene, choice)),
    scene.claims.books.length > 0 && button("claim", "Claim a book…", actions.claim, !scene.asks.targets.length),
    hint && hintBox(scene, hint, actions.play),
  ];
}
