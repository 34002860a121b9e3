"""How much sooner 32 `llm:` games finish side by side than one at a time, where each reply takes 200 ms.

python benchmarks/language_models.py [GAME]...
"""

import multiprocessing
import re
import sys
import time
import zlib
from multiprocessing.queues import Queue
from pathlib import Path

from authors_env import evaluate

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from chat_server import ChatServer, legal_moves

GAMES = 32
REPLY_SECONDS = 0.2


def slow_reply(prompt: str) -> str:
    """An ask that the prompt's deductions say is sure to hit, or else an arbitrary one."""
    time.sleep(REPLY_SECONDS)
    legal = legal_moves(prompt)
    held = re.findall(r"^Seat (\d) holds (?:the ranks )?([A-Z\d ]+)", prompt, re.MULTILINE)
    sure = {f"ask {seat} {item}" for seat, items in held for item in items.split()}
    moves = [move for move in legal if move in sure] or [move for move in legal if move.startswith("ask")] or legal
    return f"Move: {moves[zlib.crc32(prompt.encode()) % len(moves)]}"


def serve(addresses: "Queue[str]") -> None:
    server = ChatServer(slow_reply)
    addresses.put(server.url)
    server.serve_forever()


def seconds_to_play(agent: str, game: str, concurrency: int) -> float:
    start = time.perf_counter()
    [result] = evaluate(f"{agent},concurrency={concurrency}", "closer", game, GAMES, progress=False)
    seconds = time.perf_counter() - start
    requests = sum(usage.requests for usage in result.usage.values())
    print(f"{game}, concurrency {concurrency}: {requests:,} requests in {seconds:.1f} s")
    return seconds


def main(games: list[str]) -> None:
    # The server has a process of its own, as a real one would.
    addresses: Queue[str] = multiprocessing.Queue()
    multiprocessing.Process(target=serve, args=[addresses], daemon=True).start()
    agent = f"llm:slow,url={addresses.get()},legal_moves=true,deductions=true"
    evaluate(agent, games=1, max_asks=1, progress=False)  # loads the code
    for game in games:
        together = seconds_to_play(agent, game, GAMES)
        print(f"{game}: {seconds_to_play(agent, game, 1) / together:.1f} times as fast side by side")


if __name__ == "__main__":
    main(sys.argv[1:] or ["authors", "go-fish"])
