"""Draws a run's `learning-curve.png`."""

import io
from collections.abc import Sequence

from authors_training.metrics import Row


def _column(rows: Sequence[Row], name: str) -> list[float]:
    return [row[name] for row in rows]


def learning_curve(rows: Sequence[Row], opponent: str, parity: float) -> bytes:
    """Return a PNG of the win share against `opponent` at each check, beside the entropy or a student's KL."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, PercentFormatter

    figure = Figure(figsize=(9, 3.4))
    strength, policy = figure.subplots(1, 2, width_ratios=(3, 2))
    figure.subplots_adjust(left=0.07, right=0.97, bottom=0.15, top=0.9, wspace=0.2)

    checks = [row for row in rows if "win_share" in row]
    steps = _column(checks, "steps")
    low, high = _column(checks, "win_share_low"), _column(checks, "win_share_high")
    strength.fill_between(steps, low, high, alpha=0.2, label="95% interval")
    strength.plot(steps, _column(checks, "win_share"), marker="o", markersize=4, clip_on=False)
    strength.axhline(parity, color="grey", linestyle="--", label="parity")
    strength.set_title(f"Win share against {opponent}", parse_math=False)
    strength.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    strength.legend(loc="lower right")

    name = "kl" if "agreement" in rows[-1] and "kl" in rows[-1] else "entropy"
    updates = [row for row in rows if name in row]
    policy.plot(_column(updates, "steps"), _column(updates, name))
    policy.set_title("KL from the teacher (nats)" if name == "kl" else "Entropy of the policy (nats)")

    for axes in (strength, policy):
        axes.set(xlabel="training steps", xlim=(0, 1.02 * max(rows[-1]["steps"], 1)), ylim=(0, None))
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.grid(alpha=0.3)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
