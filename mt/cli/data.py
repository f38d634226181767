"""`mt data`"""

import json
import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from mt.cli import options as o
from mt.cli.options import option

_SAMPLE_PAIRS = 150_000
_REPETITIVE = 0.15  # from this fraction of near matches on, teaching them has paid


def data(
    config: o.ConfigArgument = None,
    out: Annotated[Path | None, option("Write the kept pairs here as TSV; - is stdout.", allow_dash=True)] = None,
    terms: Annotated[Path | None, option("Write a first glossary here, as TSV.")] = None,
    as_json: o.Json = False,
    source: o.Source = None,
    target: o.Target = None,
    corpus: o.Corpus = None,
    source_lang: o.SourceLang = None,
    target_lang: o.TargetLang = None,
    source_column: o.SourceColumn = None,
    target_column: o.TargetColumn = None,
    encoding: o.Encoding = None,
    assignments: o.Assignments = None,
    device: o.UnusedDevice = None,
    threads: o.UnusedThreads = None,
) -> None:
    """Show what training would see of a corpus, and what it would drop."""
    settings = o.corpus_settings(locals(), "out", "terms", "as_json")
    from mt.config.loading import build_config
    from mt.corpus.splits import read_splits
    from mt.corpus.summary import summarise
    from mt.errors import UserError
    from mt.files import STANDARD_STREAM, output_stream, refuse_to_overwrite
    from mt.languages import UNKNOWN
    from mt.memory.mining import find_terms, repetitiveness

    if terms and terms.is_file() and terms.stat().st_size:
        raise UserError(f"{terms} exists, and someone may have worked on it.", "Give --terms another name.")
    if terms and out and terms.resolve() == out.resolve():
        raise UserError(f"--out and --terms both name {out}.", "Give each its own file.")
    splits = read_splits(build_config(settings).data, hold_out=False)
    if out:
        refuse_to_overwrite(out, (path for each in splits.corpora for path in each.files))
        with output_stream(out) as stream:
            stream.writelines("\t".join(pair).encode() + b"\n" for pair in splits.train.texts(splits.train.rows()))
    sample = list(splits.train.texts(splits.train.sample(_SAMPLE_PAIRS)))
    if terms:
        if len(splits.train.directions) > 1:
            raise UserError("a glossary is for one pair of languages.", "Give corpora of one direction.")
        (direction,) = splits.train.directions
        header = ("source", "target") if UNKNOWN in direction else direction
        with output_stream(terms) as stream:
            stream.writelines("\t".join(row).encode() + b"\n" for row in (header, *find_terms(sample)))
    summary = summarise(splits.train)
    if any(UNKNOWN in direction for direction in splits.train.directions):
        summary["warnings"].append(
            f"The files do not name their languages ({UNKNOWN}). Give --source-lang and --target-lang."
        )
    summary["near_matches"] = round(repetitiveness([source for source, _ in sample]), 3)
    text = json.dumps(summary, ensure_ascii=False) if as_json else "\n".join(_lines(summary))
    print(text, file=sys.stderr if STANDARD_STREAM in (out, terms) else sys.stdout)
    for warning in summary["warnings"]:
        logging.getLogger(__name__).warning(warning)


def _lines(summary: dict[str, Any]) -> Iterator[str]:
    directions = ", ".join("→".join(direction) for direction in summary["directions"])
    yield f"{directions}: read {summary['read']:,}, kept {summary['kept']:,}"
    for reason, count in summary["dropped"].items():
        yield f"dropped as {reason}: {count:,}"
        for example in summary["examples"][reason]:
            source, target = example["source"][:60], example["target"][:60]
            yield f"  {example['file']}, line {example['line']}: {source!r} → {target!r}"
    for side, lengths in summary["characters"].items():
        yield f"{side} characters: " + ", ".join(f"{name} {value:,}" for name, value in lengths.items())
    yield f"{summary['near_matches']:.0%} of the sources have a near match of 70% or more among the others"
    if summary["near_matches"] >= _REPETITIVE:
        yield "  If new text resembles this too, train with --near-matches, and translate with this corpus as --memory."
