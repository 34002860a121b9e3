"""A run's metrics, as a CSV file and for TensorBoard."""

import csv
import io
import time
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from authors_env.errors import AuthorsError
from authors_env.support.files import read_text, write_atomically

TABLE = "metrics.csv"
MAX_METRICS_BYTES = 1 << 30
TIMING_COLUMNS = ("steps", "seconds", "steps_per_second", "environment_share", "inference_share", "update_share")
_PPO_COLUMNS = ("learning_rate", "policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")
CHECK_COLUMNS = ("win_share", "win_share_low", "win_share_high", "books")
_OURS = (*TIMING_COLUMNS, *_PPO_COLUMNS, *CHECK_COLUMNS)
Row = dict[str, float]


def _stand_in(path: Path) -> Path:
    return path.with_stem(f"{path.stem}.new")


def write_viewed_file(path: Path, data: bytes | str) -> None:
    """Replace a file that people look at while a run goes on.

    Windows refuses that while a spreadsheet or a viewer has the file open. Until then, `NAME.new.SUFFIX` stands in.
    """
    try:
        write_atomically(path, data, overwrite=True)
    except AuthorsError as error:
        if not isinstance(error.__context__, PermissionError):
            raise
        write_atomically(_stand_in(path), data, overwrite=True)
    else:
        try:
            _stand_in(path).unlink(missing_ok=True)
        except PermissionError:  # now that one is open; `read_metrics` takes the longer of the two
            return


def read_metrics(folder: Path) -> list[Row]:
    """Return the rows of a run's `metrics.csv`. An empty cell is left out of its row."""
    paths = folder / TABLE, _stand_in(folder / TABLE)
    return max((_read(path) for path in paths if path.exists()), key=len, default=[])


def _read(path: Path) -> list[Row]:
    lines = csv.DictReader(io.StringIO(read_text(path, "table of metrics", MAX_METRICS_BYTES)), skipinitialspace=True)
    # The file is written anew from these rows, so whatever is not understood here is refused, and not dropped.
    try:
        names = [name.strip() for name in lines.fieldnames or ()]
        lines.fieldnames = [name.lower() if name.lower() in _OURS else name for name in names]
        if "steps" not in lines.fieldnames or "seconds" not in lines.fieldnames:
            raise ValueError("it must name steps and seconds, between commas")
        rows = []
        for line in lines:
            if row := {name: float(text) for name, text in line.items() if text.strip()}:
                rows.append(row | {"steps": int(row["steps"]), "seconds": row["seconds"]})
        return rows
    except (ValueError, KeyError, OverflowError, AttributeError, csv.Error) as error:
        raise AuthorsError(f"{path}: line {lines.line_num} is damaged ({error}); mend or delete the file") from None


class Metrics:
    """Rows are kept in memory and written with each save, so the files never run ahead of what can be resumed.

    Args:
        folder: The run's folder.
        steps: The step that the run goes on from. Later rows in the folder are dropped.
    """

    def __init__(self, folder: Path, steps: int) -> None:
        self.folder = folder
        self.rows = [row for row in read_metrics(folder) if row["steps"] <= steps] if steps else []
        self._resumed_at = steps
        self._earlier_rows = len(self.rows)

    def write(self) -> None:
        """Write every row so far."""
        write_viewed_file(self.folder / TABLE, self._table())
        write_viewed_file(self.folder / "tensorboard" / f"events.out.tfevents.{self._resumed_at:015d}", self._events())

    def _table(self) -> str:
        used = dict.fromkeys(name for row in self.rows for name in row)
        columns = dict.fromkeys(
            [*TIMING_COLUMNS, *(name for name in _PPO_COLUMNS if name in used), *CHECK_COLUMNS, *used]
        )
        text = io.StringIO()
        table = csv.DictWriter(text, columns, lineterminator="\n")
        table.writeheader()
        for row in self.rows:
            table.writerow({name: int(value) if name == "steps" else f"{value:.6g}" for name, value in row.items()})
        return text.getvalue()

    def _events(self) -> bytes:
        """Written here and not by SummaryWriter, whose background thread would hide a full disk from us."""
        now = time.time()
        events = [Event(wall_time=now, file_version="brain.Event:2")]
        # TensorBoard then drops what an earlier file holds from this step on.
        events.append(Event(wall_time=now, step=self._resumed_at + 1, session_log=SessionLog(status=SessionLog.START)))
        for row in self.rows[self._earlier_rows :]:
            values = [Summary.Value(tag=name, simple_value=value) for name, value in row.items() if name != "steps"]
            ago = self.rows[-1]["seconds"] - row["seconds"]
            events.append(Event(wall_time=now - ago, step=int(row["steps"]), summary=Summary(value=values)))
        data = io.BytesIO()
        records = RecordWriter(data)
        for event in events:
            records.write(event.SerializeToString())
        return data.getvalue()
