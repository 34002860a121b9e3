"""Where an environment's pictures go: an array, a window, or the terminal."""

import io
import sys
import threading
import time
import warnings

import numpy as np
from numpy.typing import NDArray

from authors_env.render.picture import draw_table
from authors_env.view import View


class _Window:
    """A Tk window. Opening one raises ImportError or OSError where that cannot be done."""

    def __init__(self, frames_per_second: float) -> None:
        import tkinter

        if sys.platform == "darwin" and threading.current_thread() is not threading.main_thread():
            raise OSError("macOS allows windows only on the main thread")
        try:
            self._root = tkinter.Tk()
        except tkinter.TclError as error:
            raise OSError(str(error)) from None
        self._root.title("authors-env")
        self._root.resizable(False, False)
        self._root.protocol("WM_DELETE_WINDOW", self.close)
        self._photo = tkinter.PhotoImage(master=self._root)
        tkinter.Label(self._root, image=self._photo, borderwidth=0).pack()
        self._frame_seconds = 1 / frames_per_second
        self._open = True
        self._due = 0.0  # when the next frame may be shown

    def show(self, view: View) -> None:
        """Hold the last frame for its time, so that people can follow. A window that was closed stays closed."""
        while self._open and time.monotonic() < self._due:
            time.sleep(0.02)
            self._root.update()
        if self._open:
            frame = io.BytesIO()
            draw_table(view).save(frame, "PPM")
            self._photo.configure(data=frame.getvalue(), format="PPM")
            self._root.update()
            self._due = time.monotonic() + self._frame_seconds

    def close(self) -> None:
        if self._open:
            self._open = False
            self._root.destroy()


class Screen:
    """Renders the views of one environment. Its window shows at most `frames_per_second`."""

    def __init__(self, frames_per_second: float) -> None:
        self._frames_per_second = frames_per_second
        self._window: _Window | None = None
        self._printing = False

    def picture(self, view: View) -> NDArray[np.uint8]:
        """The table as this seat sees it, as [height, width, 3]; the size is the same in every game."""
        return np.array(draw_table(view), dtype=np.uint8)

    def show(self, view: View) -> None:
        """Show the table in a window, or print it where none can be opened."""
        if self._window is None and not self._printing:
            try:
                self._window = _Window(self._frames_per_second)
            except (ImportError, OSError) as error:
                self._printing = True
                warnings.warn(f"cannot open a window ({error}), so the table is printed", stacklevel=2)
        if self._window is None:
            print(view, end="\n\n", flush=True)
        else:
            self._window.show(view)

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._window is not None:
            self._window.close()
            self._window = None

    def __reduce__(self) -> tuple[type["Screen"], tuple[float]]:
        # A window cannot be copied: the copy opens its own when it first needs one.
        return Screen, (self._frames_per_second,)
