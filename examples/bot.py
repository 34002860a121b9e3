"""A bot for `program:`, in the standard library alone. It avoids asks that have missed, and goes for its longest rank.

authors eval "program:python examples/bot.py" --against random
"""

import json
import sys
from collections import Counter

for line in sys.stdin:
    request = json.loads(line)
    ranks = Counter(card[0] for card in request["hand"])
    misses = Counter(
        f"ask {event['target']} {event['wanted']}"
        for event in request["events"]
        if event["kind"] == "ask" and not event["given"]
    )
    asks = [move for move in request["legal_moves"] if move.startswith("ask")]
    best = max(asks, key=lambda ask: (-misses[ask], ranks[ask.split()[2][0]]), default=request["legal_moves"][0])
    print(json.dumps({"move": best}), flush=True)
