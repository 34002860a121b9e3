"""A bot for `program:`, in the standard library alone. It avoids asks that have missed, and goes for its longest rank.

authors eval "program:python examples/bot.py" --against random
"""

import json
import sys

for line in sys.stdin:
    request = json.loads(line)
    ranks = [card[0] for card in request["hand"]]
    transcript = request["transcript"]
    best, best_score = request["legal_moves"][0], None
    for move in request["legal_moves"]:
        if move.startswith("ask"):
            _, target, wanted = move.split()
            refused = transcript.count(f" ask {target} {wanted} no")
            score = (-refused, ranks.count(wanted[0]))
            if best_score is None or score > best_score:
                best, best_score = move, score
    print(json.dumps({"move": best}), flush=True)
