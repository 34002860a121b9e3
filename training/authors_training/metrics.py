"""A run's metrics: CSV, TensorBoard and the learning curve."""

import csv
import io
import math
import time
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from authors_env.errors import AuthorsError, brief
from authors_env.support.files import read_text, write_atomically

COLUMNS = (
    "steps", "seconds", "steps_per_second", "environment_share", "inference_share", "update_share",
    "learning_rate", "policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction",
    "win_share", "win_share_low", "win_share_high", "books",
)  # fmt: skip
MAX_METRICS_BYTES = 1 << 30
Row = dict[str, float]


class Metrics:
    """Rows are kept in memory and written with each save, so the files never run ahead of what can be resumed."""

    def __init__(self, folder: Path, steps: int) -> None:
        self.folder, self.rows = folder, self._read(folder / "metrics.csv", steps) if steps else []
        self._resumed_at, self._charted = steps, len(self.rows)

    @staticmethod
    def _read(path: Path, steps: int) -> list[Row]:
        if not path.exists():
            return []
        lines = csv.DictReader(
            io.StringIO(read_text(path, "table of metrics", MAX_METRICS_BYTES)), skipinitialspace=True
        )
        lines.fieldnames = [name.strip().lower() for name in lines.fieldnames or ()]
        # The file is written anew from these rows, so what is not understood here would be lost.
        if missing := [name for name in COLUMNS if name not in lines.fieldnames]:
            raise AuthorsError(
                f"{path}: its first line lacks {', '.join(missing)}, between commas; mend or delete the file"
            )
        if others := [name for name in lines.fieldnames if name and name not in COLUMNS]:
            raise AuthorsError(f"{path}: resuming would lose the column {brief(others[0])}; move that to another file")
        try:
            rows = [{name: float(text) for name in COLUMNS if (text := line[name].strip())} for line in lines]
            return [row for row in rows if row and row["steps"] <= steps]
        except (ValueError, KeyError, AttributeError, csv.Error) as error:
            raise AuthorsError(f"{path}: line {lines.line_num} is damaged ({error}); mend or delete the file") from None

    def write(self) -> None:
        text = io.StringIO()
        columns = dict.fromkeys([*COLUMNS, *(name for row in self.rows for name in row)])
        table = csv.DictWriter(text, columns, lineterminator="\n")
        table.writeheader()
        for row in self.rows:
            table.writerow({name: int(value) if name == "steps" else f"{value:.6g}" for name, value in row.items()})
        write_atomically(self.folder / "metrics.csv", text.getvalue(), overwrite=True)
        self._write_events()

    def _write_events(self) -> None:
        """Written here and not by SummaryWriter, whose background thread would hide a full disk from us."""
        data = io.BytesIO()
        records, now = RecordWriter(data), time.time()
        restart = SessionLog(status=SessionLog.START)
        events = [Event(wall_time=now, file_version="brain.Event:2")]
        events.append(Event(wall_time=now, step=self._resumed_at + 1, session_log=restart))
        for row in self.rows[self._charted :]:
            values = [Summary.Value(tag=name, simple_value=value) for name, value in row.items() if name != "steps"]
            ago = self.rows[-1]["seconds"] - row["seconds"]
            events.append(Event(wall_time=now - ago, step=int(row["steps"]), summary=Summary(value=values)))
        for event in events:
            records.write(event.SerializeToString())
        name = f"events.out.tfevents.{self._resumed_at:015d}"
        write_atomically(self.folder / "tensorboard" / name, data.getvalue(), overwrite=True)

    def draw(self, against: str, parity: float) -> None:
        from matplotlib.figure import Figure
        from matplotlib.ticker import EngFormatter, PercentFormatter

        figure = Figure(figsize=(9, 3.4), layout="constrained")
        strength, entropy = figure.subplots(1, 2, width_ratios=(3, 2))
        checked = [row for row in self.rows if "win_share" in row]
        steps, share, low, high = (
            [row[name] for row in checked] for name in ("steps", "win_share", "win_share_low", "win_share_high")
        )
        strength.fill_between(steps, low, high, alpha=0.2, label="95% interval")
        strength.plot(steps, share, marker="o", markersize=4)
        strength.axhline(parity, color="grey", linestyle="--", label="parity")
        strength.set_title(f"Win share against {against}", parse_math=False)
        strength.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        strength.legend(loc="best")
        entropy.plot([row["steps"] for row in self.rows], [row.get("entropy", math.nan) for row in self.rows])
        entropy.set_title("Entropy of the policy (nats)")
        for axes in (strength, entropy):
            axes.set(xlabel="training steps", xlim=(0, None), ylim=(0, None))
            axes.xaxis.set_major_formatter(EngFormatter())
            axes.grid(alpha=0.3)
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=110)
        write_atomically(self.folder / "learning-curve.png", picture.getvalue(), overwrite=True)
