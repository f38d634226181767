"""Messages on stderr: a progress bar on a terminal, and plain lines elsewhere."""

import logging
import os
import sys
from typing import Any

from tqdm import tqdm

_SECONDS_BETWEEN_LINES = 10


class TerminalHandler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._bar: tqdm[Any] | None = None
        self._first: dict[str, Any] | None = None
        self._last_line = 0.0

    def emit(self, record: logging.LogRecord) -> None:
        try:
            if hasattr(record, "progress"):
                self._show_progress(record.progress)
            else:
                label = "warning: " if record.levelno >= logging.WARNING else ""
                tqdm.write(label + record.getMessage(), file=sys.stderr)
        except OSError:
            pass  # a closed terminal must not end a run before it has saved

    def _show_progress(self, entry: dict[str, Any]) -> None:
        first = self._first = self._first or entry
        gained = entry["progress"] - first["progress"]
        left = (1 - entry["progress"]) * (entry["seconds"] - first["seconds"]) / gained if gained > 0 else None
        text = (
            f"update {entry['update']:,}, epoch {entry['epoch']:.1f}, loss {entry['loss'] or float('nan'):.3f}, "
            f"{entry['tokens_per_second']:,.0f} tokens/s, {'?' if left is None else tqdm.format_interval(left)} left"
        )
        if sys.stderr.isatty():
            if self._bar is None:
                self._bar = tqdm(
                    total=1.0, bar_format="{percentage:3.0f}% |{bar}| {desc}", dynamic_ncols=True, leave=False
                )
            self._bar.n = entry["progress"]
            self._bar.set_description_str(text)
            if entry["progress"] >= 1:
                self.close()
        elif entry["seconds"] - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = entry["seconds"]
            print(f"{entry['progress']:4.0%} {text}", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = self._first = None


def show_log() -> TerminalHandler:
    """Of several processes under torchrun, only the first reports more than errors."""
    handler, logger = TerminalHandler(), logging.getLogger("mt")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    return handler
