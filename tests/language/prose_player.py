"""A card counter that can be seated directly, or can read a prompt and answer in prose."""

import re

from authors_env import View
from authors_env.cards import RANK_WORDS, SUIT_WORDS

WORDS = {letter: word for word, letter in (RANK_WORDS | SUIT_WORDS).items()}
# From a sentence of the prompt's history to a line of a transcript.
LINES = {
    r"A new hand .* You are dealt (.*)\.": r"hand \1",
    r"Seat (\d) asks seat (\d) for (\w+) and gets it\.": r"\1 ask \2 \3 yes",
    r"Seat (\d) asks seat (\d) for (\w+) and gets (.*)\.": r"\1 ask \2 \3 yes \4",
    r"Seat (\d) asks seat (\d) for (\w+),.* You drew (.*)\.": r"\1 ask \2 \3 no\ndraw \4",
    r"Seat (\d) asks seat (\d) for (\w+).*misses.*": r"\1 ask \2 \3 no",
    r"Seat (\d) has no cards and draws (\d+) .* You drew (.*)\.": r"\1 refill \2\ndraw \3",
    r"Seat (\d) has no cards and draws (\d+) .*": r"\1 refill \2",
    r"Seat (\d) lays down the book (.*)\.": r"\1 book \2",
    r"Seat (\d) claims (\S+) with holders (.*) and is right\.": r"\1 claim \2 \3 yes",
    r"Seat (\d) claims (\S+) with holders (.*), but they are (.*):.*": r"\1 claim \2 \3 no \4",
    r"Seat (\d) .*passes the turn to seat (\d)\.": r"\1 pass \2",
}


class Counter:
    """Makes the move most likely to succeed, with no random choice."""

    def act(self, view):
        deck, belief = view.rules.deck, view.belief().round(3)
        team = [seat for seat in range(view.seat % 2, view.rules.players, 2) if view.hand_sizes[seat]]
        mates = [seat for seat in team if seat != view.seat] or [view.seat]

        def completed(move):
            if not move.startswith("claim"):
                return move
            cards = deck.book_cards(deck.book_index(move.split()[1]))
            likeliest = [max(mates, key=lambda seat: belief[seat, deck.card_index(card)]) for card in cards]
            holders = [view.seat if card in view.hand else mate for card, mate in zip(cards, likeliest, strict=True)]
            return " ".join([move, *map(str, holders)])

        def chance(move):
            verb, *words = move.split()
            if verb == "ask":
                return sum(belief[int(words[0]), at] for at, card in enumerate(deck.cards) if card.startswith(words[1]))
            return view.claim_chance(move) if verb == "claim" else 0

        return max(map(completed, view.legal_moves()), key=chance)


def view_in(prompt, game_line):
    """The view that a prompt describes, rebuilt from its sentences alone."""
    lines = [game_line, "seat " + re.search(r"You are seat (\d)", prompt)[1]]
    for sentence in prompt.partition("so far:\n")[2].partition("\n\n")[0].splitlines():
        pattern = next(pattern for pattern in LINES if re.fullmatch(pattern, sentence))
        lines.append(re.sub(pattern, LINES[pattern], sentence))
    return View.from_transcript("\n".join(lines))


def prose_reply(prompt, game_line):
    view = view_in(prompt, game_line)
    verb, first, *rest = Counter().act(view).split()
    if verb == "ask":
        wanted = " of ".join(WORDS.get(letter, letter) for letter in rest[0])
        answer = f"I'll **ask seat {first}** for {'the' if view.rules.ask == 'card' else 'any'} {wanted}."
    else:
        answer = f"I {verb} {'the turn to seat ' * (verb == 'pass')}{first} {', '.join(rest)}"
    return f"<think>Or {view.legal_moves()[-1]}?</think>I could {view.legal_moves()[0]}. On reflection, no.\n{answer}"
