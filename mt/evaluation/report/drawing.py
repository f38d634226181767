"""Matplotlib, set up so that users' text is drawn as typed, in a font that has its characters."""

import base64
import logging
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from io import BytesIO

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure

log = logging.getLogger(__name__)

_DEFAULT_FONT = "DejaVu Sans"
_MOST_MARKERS = 25  # more would hide the line
_LONGEST_NAME = 44  # in characters: a legend must fit in its chart


def _missing(characters: Iterable[str], font_file: str) -> set[str]:
    font = font_manager.get_font(font_file)
    return {character for character in characters if not font.get_char_index(ord(character))}


def _fonts_for(text: str) -> list[str]:
    """Installed fonts are searched afresh, since matplotlib's own list does not notice new ones."""
    names = [_DEFAULT_FONT]
    missing = _missing(filter(str.isprintable, set(text)), font_manager.findfont(_DEFAULT_FONT))
    files = font_manager.findSystemFonts() if missing else []
    for file in sorted(files, key=lambda name: ("Regular" not in name, "Sans" not in name, name)):
        with suppress(OSError, RuntimeError, NotImplementedError):
            if missing and "Color" not in file and (left := _missing(missing, file)) != missing:
                font_manager.fontManager.addfont(file)
                names, missing = [*names, font_manager.get_font(file).family_name], left
    if missing:
        log.warning(
            f"no installed font has {' '.join(sorted(missing)[:5])}, so boxes are drawn. Install Noto Sans CJK, or the "
            "Noto font of that script (on Debian and Ubuntu: apt install fonts-noto-cjk fonts-noto-core)."
        )
    return names


@contextmanager
def drawing(text: str | None = None) -> Iterator[None]:
    """Draw and save inside this. `text` is all that will be drawn; without it, SVG leaves fonts to the browser."""
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    fonts = {"svg.fonttype": "none"} if text is None else {"font.family": _fonts_for(text)}
    style = {
        "text.parse_math": False,
        "text.usetex": False,
        "figure.constrained_layout.use": True,
        "svg.hashsalt": "mt",
    }
    with matplotlib.rc_context(style | fonts), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else "\ufffd" for character in text)


def render(figure: Figure, format: str) -> bytes:
    content = BytesIO()
    figure.savefig(content, format=format, dpi=110, metadata={"Date": None} if format == "svg" else None)
    return content.getvalue()


def line_chart(
    title: str, x_label: str, lines: Mapping[str, Sequence[tuple[float, float]]], ticks: Sequence[str] = ()
) -> str:
    """An SVG chart as a data URL. `lines` has the points of each named line; `ticks` names x = 0, 1, 2…"""
    with drawing():
        figure = Figure(figsize=(5.4, 3.4))
        axes = figure.subplots()
        for points in lines.values():
            marker = "o" if len(points) < _MOST_MARKERS else ""
            axes.plot([x for x, _ in points], [y for _, y in points], marker=marker, markersize=4)
        axes.set(title=title, xlabel=x_label)
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
        if ticks:
            axes.set_xticks(range(len(ticks)), ticks)
        if len(lines) > 1:
            names = [name if len(name) <= _LONGEST_NAME else "…" + name[-_LONGEST_NAME:] for name in lines]
            axes.legend(axes.lines, list(map(printable, names)), fontsize=8)
        return "data:image/svg+xml;base64," + base64.b64encode(render(figure, "svg")).decode()
