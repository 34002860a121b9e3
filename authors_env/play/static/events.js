// What the latest move did, read from a scene's events.

const isMove = ({ kind, forced }) => kind === "ask" || kind === "claim" || (kind === "pass" && !forced);

// The latest move, and all that followed from it.
export const latestEvents = (scene) => scene.events.slice(Math.max(0, scene.events.findLastIndex(isMove)));

// The same, less what belongs to a hand that is gone.
export function latestInThisHand(scene) {
  const events = latestEvents(scene);
  return events.slice(Math.max(0, events.findLastIndex(({ kind }) => kind === "deal")));
}

// If the latest move ended a hand and dealt another: the table in between, with that hand's books and no cards.
export function betweenHands(scene) {
  const deal = latestEvents(scene).find(({ ended }) => ended);
  if (!deal) return null;
  return {
    ...scene,
    ...deal.ended,
    between_hands: true,
    events: scene.events.slice(0, scene.events.indexOf(deal)),
    turn: null,
    over: false,
    contenders: [],
    hand: [],
    hand_sizes: scene.hand_sizes.map(() => 0),
    holds: scene.holds.map(() => []),
    asks: { targets: [], wanted: [] },
    claims: { books: [], holders: [] },
    passes: [],
  };
}

// The latest ask of this hand, if there has been one.
export function latestAsk(scene) {
  const ask = scene.events.findLast(({ kind }) => kind === "ask" || kind === "deal");
  return ask?.kind === "ask" ? ask : null;
}

export const bookOf = (scene, wanted) => scene.deck.find(({ name, cards }) => name === wanted || cards.includes(wanted));

export const isPlaying = (scene) => !scene.over && !scene.between_hands;
export const myTurn = (scene) => isPlaying(scene) && scene.turn === scene.human;
export const theirTurn = (scene) => isPlaying(scene) && scene.turn !== scene.human;
