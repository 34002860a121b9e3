// The line above the hand: what the player is to do next, and the buttons for it.

import { inline } from "./cards.js";
import { button, make } from "./dom.js";
import { theirTurn } from "./events.js";
import { chanceText } from "./seats.js";
import { proposal, who } from "./words.js";

function instruction(scene, { target, wanted, pointedAt }) {
  if (scene.passes.length) return "You have no cards: choose who gets the turn.";
  if (!scene.asks.targets.length) return "Nobody can be asked: claim the remaining books.";
  if (wanted !== null) return ["Now choose the player to ask for ", inline(wanted), "."];
  if (pointedAt) return "You hold the big cards. Ask for a small one below, to fill that book.";
  const [whom, then] = target === null ? ["", ", and a player"] : [[" ", who(scene, target, false)], ""];
  if (scene.rules.ask === "rank") return ["Choose one of your ranks to ask", whom, ` for${then}.`];
  return ["Choose a small card to ask", whom, ` for${then}.`, make("span.touch-only", {}, " Tap a big card to switch books.")];
}

function hintLine(scene, hint, play) {
  const odds = hint.chance !== null && ` (${chanceText(hint.chance).replace("no", "0%")})`;
  return make(
    "p.hint",
    {},
    make("span", {}, make("small", {}, `${hint.agent} suggests:`), " ", proposal(scene, hint.move), odds),
    button("follow", "Play it", () => play(hint.move)),
  );
}

// `choice` is what has been picked so far, and `actions` are what the buttons do.
export function prompt(scene, { choice, hint, onClick }, actions) {
  if (scene.between_hands) return button("next-hand", "Next hand", actions.next, true);
  if (scene.over) {
    return [
      button("again", "Play again", actions.again, true),
      make("a.button", { href: `/replay#seat=${scene.human}` }, "Review the game"),
      button("save", "Save replay", actions.save),
    ];
  }
  if (theirTurn(scene)) {
    return [make("p", {}, who(scene, scene.turn), " to move"), onClick && button("next", "Next move", actions.next, true)];
  }
  return [
    make("p.instruction", {}, make("b.your-turn", {}, "Your turn. "), instruction(scene, choice)),
    scene.claims.books.length > 0 && button("claim", "Claim a book…", actions.claim, !scene.asks.targets.length),
    hint && hintLine(scene, hint, actions.play),
  ];
}
