"""Whether line N of one file still translates line N of the other, judged by the lines' lengths."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mt.errors import UserError
from mt.files import read_lines

_WINDOW = (
    100  # lines. Over so many, unrelated lengths correlate by about 0.1, and those of translations by 0.8 or more.
)
_LEAST_CORRELATION, _LEAST_LEAD = 0.6, 0.4  # of the shifted lines, and over the unshifted: several times that 0.1
_SHIFTS = (-3, -2, -1, 1, 2, 3)


def first_shift(source_lengths: ArrayLike, target_lengths: ArrayLike) -> int | None:
    """The index near which lengths begin to match a neighbouring line better than their own."""
    source, target = (np.log1p(np.asarray(each, np.float32)) for each in (source_lengths, target_lengths))
    windows = min(len(source), len(target)) // _WINDOW
    if not windows:
        return None

    def standardised(lengths: NDArray[np.float32]) -> NDArray[np.float32]:
        grid = lengths[: windows * _WINDOW].reshape(windows, _WINDOW)
        return np.asarray((grid - grid.mean(1, keepdims=True)) / (grid.std(1, keepdims=True) + 1e-6))

    reference = standardised(source)
    own, *others = ((reference * standardised(np.roll(target, shift))).mean(1) for shift in (0, *_SHIFTS))
    best = np.max(others, axis=0)
    shifted = np.flatnonzero((best > _LEAST_CORRELATION) & (best > own + _LEAST_LEAD))
    return int(shifted[0]) * _WINDOW if len(shifted) else None


def unequal_lengths(first: Path, second: Path, encoding: str) -> UserError:
    """The message for two files that should have had the same number of lines."""
    lengths = [np.fromiter(map(len, read_lines(path, encoding)), np.int32) for path in (first, second)]
    shift = first_shift(*lengths)
    return UserError(
        f"{first} has {len(lengths[0]):,} lines but {second} has {len(lengths[1]):,}.",
        "Line N of one file must translate line N of the other."
        + ("" if shift is None else f" Lengths stop matching near line {shift + 1:,}.")
        + " To train on documents whose lines do not match, use $data.align.",
    )
