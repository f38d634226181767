"""Plain text: streamed, in order, with exactly `n_best` lines out for each line in."""

import json
from collections.abc import Sequence
from pathlib import Path

from mt.files import STANDARD_STREAM, read_line_blocks
from mt.formats.suffixes import refuse_structured_lines
from mt.localise.summary import Summary
from mt.storage.output import Output
from mt.translator.texts import Translation
from mt.translator.translator import Translator


def translate_lines(
    translator: Translator, path: Path, output: Output, to: str | None, encoding: str, as_json: bool, is_plain: bool
) -> Summary:
    """With `is_plain` the user has said that the input is plain text, whatever it looks like."""
    output.refuse_inputs([path])
    name = "stdin" if path == STANDARD_STREAM else str(path)
    translator.encode_pairs([("", "")], to)  # refuses languages that do not fit, before any input is awaited
    summary = Summary()
    number = 0
    with output.replaced() as stream:
        for block in read_line_blocks(path, encoding):
            if not number and not is_plain:
                refuse_structured_lines(block, name, translator.metadata.direction(to))
            for line, translations in zip(block, translator.alternatives(block, to, number + 1), strict=True):
                number += 1
                summary.add(translations[0], f"line {number}")
                count = translator.decoding.n_best
                text = _as_json(number, line, translations) if as_json else _as_text(translations, count)
                stream.write(text.encode())
            stream.flush()
    return summary


def _as_text(translations: Sequence[Translation], count: int) -> str:
    """Where there are too few distinct translations the last is repeated, so that lines can be counted off."""
    return "".join(translations[min(rank, len(translations) - 1)].text + "\n" for rank in range(count))


def _as_json(number: int, source: str, translations: Sequence[Translation]) -> str:
    best, *others = ({key: value for key, value in vars(each).items() if key != "features"} for each in translations)
    record = json.dumps({"line": number, "source": source, **best, "alternatives": others}, ensure_ascii=False)
    # Many readers of JSON Lines take these for line ends.
    return record.translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}) + "\n"
