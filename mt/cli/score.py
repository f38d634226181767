"""`mt score`"""

import json
from pathlib import Path
from typing import Annotated

from mt.cli import options as o
from mt.cli.options import option


def score(
    models: o.Models,
    source: Annotated[Path, option("Text with one sentence on each line.")],
    target: Annotated[Path, option("The translations to score, line for line.")],
    to: o.To = None,
    source_lang: o.From = None,
    as_json: Annotated[bool, option("JSON Lines, with the number of tokens too.", "--json")] = False,
    encoding: o.Encoding = None,
    device: o.Device = None,
    threads: o.Threads = None,
) -> None:
    """Print the log-probability that a model gives to each pair."""
    from mt.evaluation.likelihood import score_files
    from mt.storage.config_file import gather
    from mt.translator.translator import Translator

    flags = {"device": device, "threads": threads, "decoding.source_lang": source_lang}
    translator = Translator.from_settings(models, gather(None, flags))
    for line, (total, tokens) in enumerate(score_files(translator, source, target, to, encoding or "utf-8"), start=1):
        record = {"line": line, "log_probability": total, "tokens": tokens}
        print(json.dumps(record) if as_json else "nan" if total is None else f"{total:.4f}")
