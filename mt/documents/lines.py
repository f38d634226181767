"""Plain text: streamed, in order, with exactly `n_best` lines out for each line in."""

import json
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from mt.files import output_stream, read_line_blocks, refuse_to_overwrite
from mt.translator.translator import Translation, Translator

log = logging.getLogger(__name__)

_MOST_NAMED_LINES = 10


def note_warnings(counts: Counter[str], translation: Translation, place: str) -> None:
    """Count a translation's warnings, and name the first few places."""
    if translation.warnings and counts.total() < _MOST_NAMED_LINES:
        log.warning(f"{place}: {', '.join(translation.warnings)}")
    counts.update(translation.warnings)


def translate_lines(
    translator: Translator, path: Path, output: Path, to: str | None, encoding: str, as_json: bool
) -> Counter[str]:
    """Gives the number of lines with each kind of warning."""
    refuse_to_overwrite(output, [path])
    translator.metadata.target_lang(to)
    counts: Counter[str] = Counter()
    number = 0
    with output_stream(output) as stream:
        for block in read_line_blocks(path, encoding):
            for line, translations in zip(block, translator.alternatives(block, to, number + 1), strict=True):
                number += 1
                note_warnings(counts, translations[0], f"line {number}")
                text = (
                    _as_json(number, line, translations)
                    if as_json
                    else _as_text(translations, translator.decoding.n_best)
                )
                stream.write(text.encode())
            stream.flush()
    return counts


def _as_text(translations: Sequence[Translation], count: int) -> str:
    """Where there are too few distinct translations the last is repeated, so that lines can be counted off."""
    return "".join(translations[min(rank, len(translations) - 1)].text + "\n" for rank in range(count))


def _as_json(number: int, source: str, translations: Sequence[Translation]) -> str:
    best, *others = map(asdict, translations)
    record = json.dumps({"line": number, "source": source, **best, "alternatives": others}, ensure_ascii=False)
    # Many readers of JSON Lines take these for line ends.
    return record.translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}) + "\n"
