// The viewer's place in the page's address, like "#step=40&seat=2".

import { counted } from "./words.js";

export const ON_TURN = "turn";

function nearest(text, most) {
  const number = Math.max(0, Math.min(Math.round(Number.parseFloat(text)) || 0, most));
  return { number, exact: text === null || (text.trim() !== "" && Number(text) === number) };
}

// The valid place that is nearest to an address, and a sentence for each part that had to be changed.
export function placeIn(address, { steps, players, hand_ends: handEnds }) {
  const wished = new URLSearchParams(new URL(address).hash.slice(1));
  const follows = wished.get("seat")?.toLowerCase() === ON_TURN;
  const step = nearest(wished.get("step"), steps);
  const seat = follows ? { number: ON_TURN, exact: true } : nearest(wished.get("seat"), players - 1);
  const shown = step.number === 0 ? "the start" : step.number === steps ? "the last move" : `move ${step.number}`;
  const corrections = [
    !step.exact && `The link asks for a move that does not exist. This replay has ${counted(steps, "move")}, so you see ${shown}.`,
    !seat.exact && `The link asks for a seat that does not exist. The seats are 0 to ${players - 1}, so you see seat ${seat.number}.`,
  ];
  const nextHand = wished.get("hand") === "next" && handEnds.includes(step.number);
  return { place: { step: step.number, seat: seat.number, nextHand }, corrections: corrections.filter(Boolean) };
}

export function showInAddress({ step, seat, nextHand }) {
  history.replaceState(null, "", `#${new URLSearchParams({ step, seat, ...(nextHand && { hand: "next" }) })}`);
}
